//! Tokens over time and among tasks, and TLS in an application with its own ideas.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use bigquery_conformance::server::{Call, Code, Fault, Outcome, Server, Table, ids, row};
use bigquery_driver::{
    AccessToken, BoxError, Client, Config, Connection, ErrorKind, ReadPath, TokenSource,
    async_trait,
};

use super::World;
use super::cloud::TOKEN;
use crate::harness::*;

async fn client_of(server: &Server, options: &str) -> Client {
    let config = Config::from_url(&format!("{}&{options}", server.url_for_sign_in())).unwrap();
    Client::new(config.credentials_json(server.key_json()))
        .await
        .unwrap()
}

#[tokio::test]
async fn tokens_that_live_two_seconds_outlast_a_longer_job_and_read() {
    let longer = Duration::from_millis(2200);
    let server = Server::start()
        .require_auth()
        .token_lifetime(Duration::from_secs(2));
    let server = server.message_rows(10).delay_stream(0, longer);
    server.on_any(Outcome::rows(ids(100)).runs_for(longer));
    server.fault(Call::ReadRows, Fault::Reset.after(2));
    let conn = client_of(&server, "read_api=storage").await.connection();
    let mut rows = conn.execute_select(SQL, &[]).await.unwrap();
    expect_ids(&mut rows, 100, ReadPath::StorageRead).await;

    let token = |call, at: usize| server.requests(call)[at].headers["authorization"].clone();
    assert_ne!(token(Call::Query, 0), token(Call::ReadRows, 0));
    assert_ne!(token(Call::ReadRows, 0), token(Call::ReadRows, 1));
    assert_eq!(server.runs(SQL), 1);
}

#[tokio::test]
async fn a_refused_token_is_replaced_once_on_each_transport() {
    for call in [Call::Query, Call::CreateReadSession, Call::ReadRows] {
        let server = Server::start().require_auth().page_rows(10);
        server.on_any(ids(100));
        let refusal = match call.is_grpc() {
            true => Fault::status(Code::Unauthenticated, "stale"),
            false => Fault::error(401, "authError", "stale"),
        };
        let conn = client_of(&server, "read_api=storage").await.connection();
        let read = async || read_ids(&mut conn.execute_select(SQL, &[]).await?).await;
        server.fault(call, refusal.clone());
        assert_counts_up(&read().await.unwrap(), 100);
        assert_eq!(server.stats().token_fetches, 2);

        server.always(call, refusal);
        assert_error(read().await, ErrorKind::Authentication, "stale");
        assert_eq!(server.requests(call).len(), 4, "{call:?}");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn two_hundred_queries_at_once_get_their_own_rows_with_one_token() {
    let server = Server::start().require_auth().page_rows(2);
    let own = |n: i64| [n, n + 1000, n + 2000];
    for n in 0..200 {
        server.on(
            &format!("SELECT {n}"),
            Table::new("id INT64", own(n).map(|id| row![id])),
        );
    }
    let client = client_of(&server, "").await;
    let tasks = (0..200).map(|n| {
        let conn = client.connection();
        tokio::spawn(async move {
            let mut rows = conn
                .execute_select(&format!("SELECT {n}"), &[])
                .await
                .unwrap();
            assert_eq!(read_ids(&mut rows).await.unwrap(), own(n));
        })
    });
    futures_util::future::try_join_all(tasks).await.unwrap();
    assert_eq!(server.requests(Call::Token).len(), 1);
}

/// Gives a stale token, then a good one, and then fails.
struct Vault(Arc<AtomicUsize>);

#[async_trait]
impl TokenSource for Vault {
    async fn token(&self) -> Result<AccessToken, BoxError> {
        let token = ["hush-stale", TOKEN]
            .get(self.0.fetch_add(1, SeqCst))
            .copied();
        Ok(AccessToken::new(
            token.ok_or("sealed")?,
            Duration::from_secs(3600),
        ))
    }
}

#[tokio::test]
async fn the_callers_token_source_is_cached_and_asked_again_after_a_refusal() {
    let (world, calls) = (World::start(), Arc::new(AtomicUsize::new(0)));
    let config = Config::from_url(&world.url(&[("proxy", "none")])).unwrap();
    let config = config.token_source(Vault(calls.clone()));
    let conn = config.clone().connect().await.unwrap();
    for _ in 0..3 {
        let mut rows = conn.execute_select(SQL, &[]).await.unwrap();
        expect_ids(&mut rows, 100, ReadPath::StorageRead).await;
    }
    assert_eq!(calls.load(SeqCst), 2);
    assert!(!format!("{config:?} {conn:?}").contains("hush"));

    let sealed = config
        .connect()
        .await
        .unwrap()
        .execute_select(SQL, &[])
        .await;
    assert_error(
        sealed,
        ErrorKind::Authentication,
        "the token source: sealed",
    );
}

/// This package enables both back ends of rustls and both of jsonwebtoken, so each panics if it is
/// left to choose.
#[tokio::test]
async fn the_applications_crypto_providers_are_neither_used_nor_set() {
    use jsonwebtoken::crypto::{CryptoProvider as JwtProvider, KeyUtils};
    use rustls::crypto::CryptoProvider;

    static USELESS_FOR_JWTS: JwtProvider = JwtProvider {
        signer_factory: |_, _| panic!("the application's signer was used"),
        verifier_factory: |_, _| panic!("the application's verifier was used"),
        key_utils: KeyUtils::new_unimplemented(),
    };

    if child_case().is_none() {
        let test =
            "credentials::refreshing::the_applications_crypto_providers_are_neither_used_nor_set";
        return run_in_child(test, "alone", &[]);
    }
    let world = World::start();
    let url = world.url(&[
        ("credentials_json", &world.server.key_json()),
        ("proxy", "none"),
    ]);
    // Another deadline keeps the second from sharing the first one's token and TLS.
    let read = async |deadline: &str| {
        let url = format!("{url}&request_timeout={deadline}");
        let conn = bigquery_driver::connect(&url).await.unwrap();
        let mut rows = conn.execute_select(SQL, &[]).await.unwrap();
        expect_ids(&mut rows, 100, ReadPath::StorageRead).await;
    };
    assert!(world.server.endpoint().starts_with("https://"));
    #[allow(deprecated, reason = "this is the call that leaves rustls to choose")]
    let chosen = std::panic::catch_unwind(rustls::ClientConfig::builder);
    assert!(chosen.is_err());
    assert!(JwtProvider::try_get_default().is_none());
    read("60s").await;
    let mut useless = rustls::crypto::aws_lc_rs::default_provider();
    useless.cipher_suites.clear();
    assert!(CryptoProvider::install_default(useless).is_ok());
    assert!(USELESS_FOR_JWTS.install_default().is_ok());
    read("61s").await;
    assert_eq!(world.server.stats().token_fetches, 2);
}
