//! Signing in over TLS. The server checks each JWT's signature and claims, and each bearer token.

use std::fs;

use bigquery_conformance::server::{Call, Code, Fault, Server, ids};
use bigquery_driver::{Config, Connection, ErrorKind, ReadPath, Result, ResultSet};
use rsa::pkcs8::{EncodePrivateKey, LineEnding};
use tempfile::TempDir;

use crate::harness::*;

struct Secured {
    server: Server,
    folder: TempDir,
}

impl Secured {
    fn start() -> Self {
        let server = Server::start_tls().streams(2).allow_token("given-token");
        server.on_any(ids(100));
        let folder = tempfile::tempdir().unwrap();
        Self { server, folder }
    }

    fn file(&self, name: &str, contents: &str) -> String {
        let path = self.folder.path().join(name);
        fs::write(&path, contents).unwrap();
        path.to_str().unwrap().to_owned()
    }

    /// A key file for an account that the server doesn't know.
    fn strangers_key(&self) -> String {
        self.server.key_json().replace("tester@", "stranger@")
    }

    fn untrusting(&self, options: &[(&str, &str)]) -> Config {
        let (url, tokens) = (self.server.url_for_sign_in(), self.server.token_url());
        let url = format!("{url}&token_endpoint={tokens}&read_api=storage");
        let set = |config: Config, (key, value): &(&str, &str)| config.set(key, value).unwrap();
        options.iter().fold(url.parse().unwrap(), set)
    }

    fn config(&self, options: &[(&str, &str)]) -> Config {
        let ca_file = self.file("ca.pem", self.server.ca_pem());
        self.untrusting(options).set("ca_file", &ca_file).unwrap()
    }
}

async fn query(config: Config) -> Result<ResultSet> {
    config.connect().await?.execute_select(SQL, &[]).await
}

async fn expect_rows(config: Config) {
    expect_id_set(
        &mut query(config).await.unwrap(),
        100,
        ReadPath::StorageRead,
    )
    .await;
}

#[tokio::test]
async fn each_kind_of_credentials_signs_in() {
    let secured = Secured::start();
    let (server, key) = (&secured.server, secured.server.key_json());
    let file = secured.file("key.json", &key);
    for (options, fetches) in [
        (&[("credentials_file", &*file)][..], 1),
        // The same key has its token already.
        (&[("credentials_json", &*key)], 0),
        (
            &[
                ("client_email", server.client_email()),
                ("private_key", server.private_key_pem()),
            ],
            1,
        ),
        (&[("access_token", "given-token")], 0),
    ] {
        let before = server.stats().token_fetches;
        expect_rows(secured.config(options)).await;
        assert_eq!(server.stats().token_fetches - before, fetches);
    }
}

#[tokio::test]
async fn one_token_serves_rest_and_grpc_for_every_task() {
    let secured = Secured::start();
    let server = &secured.server;
    let config = secured.config(&[("credentials_json", &server.key_json())]);
    let conn = config.connect().await.unwrap();
    let read = || async {
        let mut rows = conn
            .client()
            .connection()
            .execute_select(SQL, &[])
            .await
            .unwrap();
        expect_id_set(&mut rows, 100, ReadPath::StorageRead).await;
    };
    futures_util::future::join_all((0..8).map(|_| read())).await;
    assert_eq!(server.requests(Call::Token).len(), 1);
    for request in server
        .log()
        .iter()
        .filter(|request| request.call != Call::Token)
    {
        assert_eq!(
            request.header("authorization"),
            Some("Bearer scripted-access-token-1")
        );
    }

    server.expire_tokens();
    read().await;
    assert_eq!(server.requests(Call::Token).len(), 2);
}

#[tokio::test]
async fn an_email_and_key_win_over_a_key_file() {
    let secured = Secured::start();
    let server = &secured.server;
    let key = ("private_key", server.private_key_pem());
    let (good, bad) = (server.key_json(), secured.strangers_key());
    let (good, bad) = (
        secured.file("good.json", &good),
        secured.file("bad.json", &bad),
    );

    let email = ("client_email", server.client_email());
    expect_rows(secured.config(&[email, key, ("credentials_file", &bad)])).await;
    let email = ("client_email", "stranger@example.com");
    let refused = query(secured.config(&[email, key, ("credentials_file", &good)])).await;
    assert_error(refused, ErrorKind::Authentication, "iss names no account");
}

#[tokio::test]
async fn the_environment_gives_credentials_and_a_project_where_the_url_has_none() {
    if let Some(case) = child_case() {
        let config = Config::from_url("").unwrap();
        return match &*case {
            "rows" => expect_rows(config).await,
            "no project" => drop(assert_error(query(config).await, ErrorKind::Config, &case)),
            _ => drop(assert_error(
                query(config).await,
                ErrorKind::Authentication,
                &case,
            )),
        };
    }
    let secured = Secured::start();
    let server = &secured.server;
    let good = secured.file("good.json", &server.key_json());
    let bad = secured.file("bad.json", &secured.strangers_key());
    let elsewhere = server
        .key_json()
        .replace("\"test-project\"", "\"elsewhere\"");
    let elsewhere = secured.file("elsewhere.json", &elsewhere);
    let ca_file = secured.file("ca.pem", server.ca_pem());
    let url = format!(
        "{}&read_api=storage&ca_file={ca_file}",
        server.url_for_sign_in()
    );
    let without_project = url.replace("//test-project", "//");

    for (case, url, key_file, project) in [
        ("rows", &without_project, &*good, ""),
        ("rows", &without_project, &elsewhere, "test-project"),
        ("rows", &url, &elsewhere, "elsewhere"),
        ("rows", &format!("{url}&credentials_file={good}"), &bad, ""),
        (
            "iss names no account",
            &format!("{url}&credentials_file={bad}"),
            &good,
            "",
        ),
        (
            "no project",
            &format!("{without_project}&access_token=given-token"),
            "",
            "",
        ),
    ] {
        run_in_child(
            "sign_in::the_environment_gives_credentials_and_a_project_where_the_url_has_none",
            case,
            &[
                ("BIGQUERY_URL", url),
                ("GOOGLE_APPLICATION_CREDENTIALS", key_file),
                ("GOOGLE_CLOUD_PROJECT", project),
            ],
        );
    }
    assert_eq!(server.runs(SQL), 4);
}

#[tokio::test]
async fn an_untrusted_certificate_fails_without_a_retry() {
    let (secured, stranger) = (Secured::start(), Secured::start());
    let (key, token) = (secured.server.key_json(), ("access_token", "given-token"));
    // A single retry would outlast the timeout, and fail as that.
    let slow = [("retry_delay", "1h"), ("timeout", "30s")];
    let untrusted_storage = ("storage_endpoint", stranger.server.storage_endpoint());
    for config in [
        secured.untrusting(&[token, slow[0], slow[1]]),
        secured.untrusting(&[("credentials_json", &key), slow[0], slow[1]]),
        secured.config(&[token, untrusted_storage, slow[0], slow[1]]),
    ] {
        assert_error(query(config).await, ErrorKind::Tls, "certificate");
    }
    assert_eq!(secured.server.calls(), [Call::Query, Call::GetJob]);
    assert_eq!(stranger.server.calls(), []);
}

#[tokio::test]
async fn wrong_credentials_are_refused_once_and_never_shown() {
    let secured = Secured::start();
    let key = rsa::PrivateKey::new(&mut getrandom::SysRng, 2048).unwrap();
    let pem = key.to_pkcs8_pem(LineEnding::LF).unwrap();
    let email = ("client_email", secured.server.client_email());
    for (options, secret, words) in [
        (
            &[email, ("private_key", &pem)][..],
            &pem[200..220],
            "Invalid JWT Signature",
        ),
        (
            &[("access_token", "stale-token")],
            "stale-token",
            "invalid authentication",
        ),
    ] {
        let config = secured.config(options);
        let error = assert_error(
            query(config.clone()).await,
            ErrorKind::Authentication,
            words,
        );
        assert!(!format!("{config:?} {error:?}").contains(secret));
    }
    assert_eq!(secured.server.calls(), [Call::Token, Call::Query]);
    assert_eq!(secured.server.runs(SQL), 0);
}

#[tokio::test]
async fn a_token_that_an_error_quotes_is_not_shown() {
    const TOKEN: &str = "ya29.a-token-that-is-long-and-secret";
    let echo = format!("bad header: Bearer {TOKEN}");
    for (call, fault) in [
        (
            Call::Query,
            Fault::reply(400, format!("<html>{}{echo}", " ".repeat(250))),
        ),
        (Call::Query, Fault::error(403, "accessDenied", &echo)),
        (
            Call::CreateReadSession,
            Fault::status(Code::PermissionDenied, &echo),
        ),
    ] {
        let server = Server::start();
        server.on_any(ids(1)).always(call, fault);
        let url = format!(
            "{}&read_api=storage&access_token={TOKEN}",
            server.url_for_sign_in()
        );
        let conn = bigquery_driver::connect(&url).await.unwrap();
        let error = conn.execute_select(SQL, &[]).await.unwrap_err();
        assert!(error.message().ends_with("Bearer <redacted>"), "{error}");
    }
}
