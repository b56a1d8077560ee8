//! Tunnels through an HTTP proxy. Only `https` goes through one, so the proxy sees no credentials,
//! and the metadata server and emulators are always reached directly.

use std::fmt;

use bigquery_auth::BoxError;
use bigquery_resultset::{Error, ErrorKind, Result};
use bytes::Bytes;
use http::header::{HOST, PROXY_AUTHORIZATION, USER_AGENT};
use http::{Request, StatusCode, Uri};
use http_body_util::Empty;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tower_service::Service;

use super::root_cause;
use crate::config::Config;

pub struct Proxies {
    matcher: Matcher,
    /// The proxy's URL, and the hosts that bypass it.
    pub settings: [String; 2],
}

#[derive(Debug)]
pub struct ProxyFailure {
    message: String,
    /// Asking again would get the same answer.
    pub is_final: bool,
}

impl Proxies {
    pub fn new(config: &Config) -> Result<Self> {
        let variable = |name: &str| {
            let set = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
            set(name)
                .or_else(|| set(&name.to_lowercase()))
                .unwrap_or_default()
        };
        let (setting, url) = match &config.proxy {
            Some(url) if url.expose().eq_ignore_ascii_case("none") => ("proxy", String::new()),
            Some(url) => ("proxy", url.expose().to_owned()),
            None => ("HTTPS_PROXY", variable("HTTPS_PROXY")),
        };
        let url = url.trim().trim_end_matches('/');
        // With one of these in a password, a part of it would be taken for the host, and shown.
        let authority = url.split_once("://").map_or(url, |(_, rest)| rest);
        let is_plain = !authority.contains(['/', '?', '#']) && authority.matches('@').count() < 2;
        let settings = [url.to_owned(), variable("NO_PROXY")];
        let matcher = Matcher::builder()
            .https(url)
            .no(&settings[1])
            .build_strict();
        let matcher = matcher.ok().filter(|_| is_plain);
        matcher
            .map(|matcher| Self { matcher, settings })
            .ok_or_else(|| {
                let form = "http://[USER:PASSWORD@]HOST:PORT, with the password percent-encoded";
                Error::new(ErrorKind::Config, format!("{setting} must be {form}"))
            })
    }

    /// A socket whose other end is `target`.
    pub async fn reach(&self, target: Uri, mut tcp: HttpConnector) -> Result<TcpStream, BoxError> {
        let Some(proxy) = self.matcher.intercept(&target) else {
            return Ok(tcp.call(target).await?.into_inner());
        };
        let address = proxy.uri().authority().map_or("", |it| it.as_str());
        let (what, is_final) = if proxy.uri().scheme_str() == Some("http") {
            match tunnel(&proxy, &target, tcp).await {
                Ok(stream) => return Ok(stream),
                Err(error) => match error.downcast::<ProxyFailure>() {
                    Ok(refusal) => (refusal.message, refusal.is_final),
                    Err(error) => (format!("failed: {}", root_cause(&*error)), false),
                },
            }
        } else {
            (
                "is not an http:// proxy, the only kind supported".to_owned(),
                true,
            )
        };
        let message = format!("the proxy {address} {what}");
        Err(ProxyFailure { message, is_final }.into())
    }
}

/// hyper-util's own tunnel hides the proxy's status, which tells a ban from an outage.
async fn tunnel(
    proxy: &Intercept,
    target: &Uri,
    mut tcp: HttpConnector,
) -> Result<TcpStream, BoxError> {
    let host = target.host().unwrap_or_default();
    let authority = format!("{host}:{}", target.port_u16().unwrap_or(443));
    let mut request = Request::connect(&authority)
        .header(HOST, &authority)
        .header(USER_AGENT, super::USER_AGENT);
    if let Some(password) = proxy.basic_auth() {
        request = request.header(PROXY_AUTHORIZATION, password);
    }
    let request = request.body(Empty::<Bytes>::new())?;

    let socket = tcp.call(proxy.uri().clone()).await?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(socket).await?;
    // It ends when it has handed the socket over, or when `sender` is dropped.
    tokio::spawn(connection.with_upgrades());
    let response = sender.send_request(request).await?;
    if !response.status().is_success() {
        return Err(ProxyFailure::refusal(response.status()).into());
    }
    let upgraded = hyper::upgrade::on(response).await?;
    let parts = upgraded.downcast::<TokioIo<TcpStream>>();
    Ok(parts
        .map_err(|_| "the tunnel is no socket")?
        .io
        .into_inner())
}

impl ProxyFailure {
    fn refusal(status: StatusCode) -> Self {
        Self {
            message: format!("refused the tunnel with HTTP {status}"),
            is_final: !matches!(status.as_u16(), 408 | 429 | 500 | 502..=504),
        }
    }
}

impl fmt::Display for ProxyFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ProxyFailure {}
