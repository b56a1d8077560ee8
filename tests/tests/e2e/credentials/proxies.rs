//! One proxy and trust setting for tokens, REST and gRPC.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::{Arc, Mutex};

use bigquery_conformance::server::{Call, Server, ids};

use super::cloud::{Asked, TOKEN, listen};
use super::{ROWS, World};

#[derive(Clone, Copy, PartialEq)]
pub enum Policy {
    Open,
    /// Answers an offer of HTTP/2 with a TLS alert, as an inspecting proxy does.
    AlertOnHttp2,
    HangUpOnHttp2,
}

/// A CONNECT proxy that wants a password, and reaches only loopback.
pub struct Proxy {
    pub url: String,
    targets: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    pub fn start(policy: Policy) -> Self {
        let targets = Arc::<Mutex<Vec<String>>>::default();
        let log = targets.clone();
        let address = listen(move |client| {
            let asked = Asked::read(&client)?;
            log.lock().unwrap().push(asked.target.clone());
            relay(client, &asked, policy).ok()
        });
        Self {
            url: format!("http://me:hush%40proxy@{address}"),
            targets,
        }
    }

    /// What was asked for since the last call.
    pub fn targets(&self) -> BTreeSet<String> {
        self.targets.lock().unwrap().drain(..).collect()
    }
}

fn relay(mut client: TcpStream, asked: &Asked, policy: Policy) -> io::Result<()> {
    const NO_APPLICATION_PROTOCOL: [u8; 7] = [21, 3, 3, 0, 2, 2, 120];
    const OFFER_OF_HTTP2: &[u8] = b"\0\x03\x02h2";

    if asked.basic_auth("proxy-authorization") != "me:hush@proxy" {
        return client.write_all(b"HTTP/1.1 407 hush\r\nconnection: close\r\n\r\n");
    }
    let target: SocketAddr = asked.target.parse().unwrap();
    assert!(asked.method == "CONNECT" && target.ip().is_loopback());
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let mut hello = vec![0; 5];
    client.read_exact(&mut hello)?;
    hello.resize(5 + usize::from(u16::from_be_bytes([hello[3], hello[4]])), 0);
    client.read_exact(&mut hello[5..])?;
    match (policy, hello.windows(5).any(|it| it == OFFER_OF_HTTP2)) {
        (Policy::AlertOnHttp2, true) => return client.write_all(&NO_APPLICATION_PROTOCOL),
        (Policy::HangUpOnHttp2, true) => return Ok(()),
        _ => {}
    }
    let mut server = TcpStream::connect(target)?;
    server.write_all(&hello)?;
    let pipe = |mut from: &TcpStream, mut to: &TcpStream| {
        io::copy(&mut from, &mut to).ok();
        to.shutdown(Shutdown::Write)
    };
    std::thread::scope(|scope| {
        scope.spawn(|| pipe(&client, &server));
        pipe(&server, &client)
    })
}

fn host(origin: &str) -> String {
    origin.trim_start_matches("https://").to_owned()
}

pub fn hosts(world: &World) -> BTreeSet<String> {
    [world.server.endpoint(), world.server.storage_endpoint()]
        .map(host)
        .into()
}

#[test]
fn tokens_rest_and_grpc_take_the_same_way() {
    let (world, proxy) = (World::start(), Proxy::start(Policy::Open));
    // Tokens have a host of their own, so that the proxy can tell them from REST.
    let tokens = Server::start_tls();
    let world = World {
        server: Server::start_tls().page_rows(40),
        ..world
    };
    world.server.on_any(ids(100));
    let roots = world.file(
        "roots.pem",
        [tokens.ca_pem(), world.server.ca_pem()].concat(),
    );
    let mut all = hosts(&world);
    all.insert(host(tokens.endpoint()));

    let (key, url, none) = (tokens.key_json(), &*proxy.url, BTreeSet::new());
    for (option, variables, expected) in [
        (url, &[("HTTPS_PROXY", "http://127.0.0.1:0")][..], &all),
        ("", &[("HTTPS_PROXY", url), ("NO_PROXY", ".invalid")], &all),
        ("", &[("https_proxy", url)], &all),
        (
            "",
            &[("HTTPS_PROXY", url), ("NO_PROXY", "a.invalid, 127.0.0.0/8")],
            &none,
        ),
        ("none", &[("HTTPS_PROXY", url)], &none),
    ] {
        let options = [
            ("credentials_json", &*key),
            ("ca_file", &roots),
            ("proxy", option),
        ];
        world.expect(&options, variables, ROWS);
        assert_eq!(proxy.targets(), *expected);
    }
}

#[test]
fn a_refusal_or_a_bad_certificate_fails_at_the_first_try() {
    let (world, proxy) = (World::start(), Proxy::start(Policy::Open));
    let (key, wrong) = (world.server.key_json(), proxy.url.replace("%40", "-"));
    for credentials in [("access_token", TOKEN), ("credentials_json", &key)] {
        for (options, words) in [
            (
                [("proxy", &*wrong), ("read_api", "")],
                "refused the tunnel with HTTP 407",
            ),
            ([("proxy", &*proxy.url), ("ca_file", "")], "certificate"),
        ] {
            world.expect(&[credentials, options[0], options[1]], &[], words);
            assert_eq!(proxy.targets.lock().unwrap().drain(..).count(), 1);
        }
    }
    assert_eq!(world.server.calls(), []);
}

#[test]
fn a_bad_proxy_setting_is_explained() {
    let world = World::start();
    for (url, words) in [
        (
            "http://me:a@hush@127.0.0.1:0",
            "Config: proxy must be http://",
        ),
        ("http://hush:1/a@127.0.0.1:0", "percent-encoded"),
        ("socks5://me:hush@127.0.0.1:0", "is not an http:// proxy"),
        ("me:hush@127.0.0.1:0", "the proxy 127.0.0.1:0 failed"),
    ] {
        world.expect(
            &[
                ("access_token", TOKEN),
                ("retry_delay", "1ms"),
                ("proxy", url),
            ],
            &[],
            words,
        );
    }
}

#[test]
fn where_http2_is_barred_auto_reads_over_rest() {
    let world = World::start();
    // With no count of rows, the result may be large.
    world.server.hook(|request| {
        (request.call == Call::Query).then(|| {
            bigquery_conformance::server::Fault::edit(|reply| {
                reply.as_object_mut().unwrap().remove("totalRows");
            })
        })
    });
    for policy in [Policy::AlertOnHttp2, Policy::HangUpOnHttp2] {
        let proxy = Proxy::start(policy);
        let options = [
            ("access_token", TOKEN),
            ("proxy", &proxy.url),
            ("read_api", "auto"),
            ("retry_delay", "1ms"),
        ];
        let outcome = world.expect(&options, &[], "100 rows over Some(RestPages)");
        assert!(
            outcome.contains("Storage Read was unavailable"),
            "{outcome}"
        );
        assert_eq!(proxy.targets(), hosts(&world));
    }
}
