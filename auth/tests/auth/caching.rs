use std::time::Duration;

use bigquery_auth::ErrorKind;
use futures_util::future::join_all;
use serde_json::json;
use tokio::runtime::Builder;
use tokio::time::{Instant, sleep, timeout};

use crate::token_server::{LATENCY, TokenServer, bearer, reply, token};

#[tokio::test(start_paused = true)]
async fn many_callers_share_one_fetch() {
    let server = TokenServer::issuing(3600);
    let authenticator = server.authenticator().await;
    assert_eq!(server.grants().len(), 0);

    let clones = vec![authenticator; 50];
    assert_eq!(join_all(clones.iter().map(bearer)).await, ["token-1"; 50]);
    sleep(Duration::from_secs(3000)).await;
    assert_eq!(bearer(&clones[0]).await, "token-1");
    sleep(LATENCY * 2).await;
    assert_eq!(server.grants().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn waiting_callers_share_a_failure_and_later_ones_try_again() {
    let server = TokenServer::new(|number, _| match number {
        1 => reply(400, json!({ "error": "invalid_grant" })),
        _ => token(number, 3600),
    });
    let authenticator = server.authenticator().await;
    for outcome in join_all((0..20).map(|_| authenticator.headers())).await {
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Refused);
    }
    assert_eq!(bearer(&authenticator).await, "token-2");
}

#[tokio::test(start_paused = true)]
async fn dropping_the_caller_that_began_a_fetch_leaves_it_to_the_others() {
    let authenticator = TokenServer::issuing(3600).authenticator().await;
    let (dropped, kept) = tokio::join!(
        timeout(LATENCY / 2, authenticator.headers()),
        bearer(&authenticator)
    );
    assert!(dropped.is_err());
    assert_eq!(kept, "token-1");
}

#[test]
fn a_fetch_that_died_with_its_runtime_is_begun_again() {
    let runtime = || {
        let mut builder = Builder::new_current_thread();
        builder.enable_time().start_paused(true).build().unwrap()
    };
    let authenticator = runtime().block_on(async {
        let authenticator = TokenServer::issuing(3600).authenticator().await;
        assert!(timeout(LATENCY / 2, authenticator.headers()).await.is_err());
        authenticator
    });
    assert_eq!(runtime().block_on(bearer(&authenticator)), "token-2");
}

#[tokio::test(start_paused = true)]
async fn an_early_refresh_happens_once_and_delays_nobody() {
    let server = TokenServer::issuing(3600);
    let authenticator = server.authenticator().await;
    bearer(&authenticator).await;
    sleep(Duration::from_secs(3400)).await;

    let tokens = join_all((0..20).map(|_| bearer(&authenticator))).await;
    assert_eq!(tokens, ["token-1"; 20]);
    sleep(LATENCY * 2).await;
    assert_eq!(bearer(&authenticator).await, "token-2");
    assert_eq!(server.grants().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn two_second_tokens_are_reused_but_never_stale() {
    let start = Instant::now();
    let server = TokenServer::new(move |_, _| {
        let issued = start.elapsed().as_millis().to_string();
        reply(200, json!({ "access_token": issued, "expires_in": 2 }))
    });
    let authenticator = server.authenticator().await;
    for pause in [[100; 100].as_slice(), &[1900, 5000, 0]].concat() {
        let issued: u128 = bearer(&authenticator).await.parse().unwrap();
        assert!(start.elapsed().as_millis() - issued <= 1500);
        sleep(Duration::from_millis(pause)).await;
    }
    assert!((10..=13).contains(&server.grants().len()));
}

#[tokio::test(start_paused = true)]
async fn a_failed_early_refresh_fails_no_request_until_the_token_ends() {
    let server = TokenServer::new(|number, _| match number {
        1 => token(number, 3600),
        _ => reply(400, json!({ "error": "invalid_grant" })),
    });
    let authenticator = server.authenticator().await;
    bearer(&authenticator).await;
    sleep(Duration::from_secs(3400)).await;

    for _ in 0..15 {
        assert_eq!(bearer(&authenticator).await, "token-1");
        sleep(Duration::from_secs(1)).await;
    }
    assert_eq!(server.grants().len(), 3, "one try every ten seconds");

    sleep(Duration::from_secs(200)).await;
    let error = authenticator.headers().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Refused);
}

#[tokio::test(start_paused = true)]
async fn a_rejected_token_is_replaced_once() {
    let authenticator = TokenServer::issuing(3600).authenticator().await;
    let first = authenticator.headers().await.unwrap();
    for _ in 0..2 {
        assert!(authenticator.reject(&first));
        assert_eq!(bearer(&authenticator).await, "token-2");
    }
}
