use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bigquery_auth::{Error, ErrorKind, is_safe_for_credentials};
use serde_json::json;

use crate::keys::{EMAIL, TOKEN_URL};
use crate::token_server::{TokenServer, bearer, reply, token};

#[tokio::test(start_paused = true)]
async fn the_assertion_has_the_claims_that_google_expects() {
    let unix_time = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
    let server = TokenServer::issuing(3600);
    let before = unix_time().as_secs();
    bearer(&server.authenticator().await).await;

    let grant = &server.grants()[0];
    assert_eq!(grant.url, TOKEN_URL);
    let header = json!({ "alg": "RS256", "typ": "JWT", "kid": "key-1" });
    assert_eq!(grant.header, header);
    let issued = grant.claims["iat"].as_u64().unwrap();
    assert!((before..=unix_time().as_secs()).contains(&issued));
    let claims = json!({
        "iss": EMAIL,
        "scope": "https://www.googleapis.com/auth/bigquery",
        "aud": "https://oauth2.googleapis.com/token",
        "iat": issued,
        "exp": issued + 3600,
    });
    assert_eq!(grant.claims, claims);
}

#[tokio::test(start_paused = true)]
async fn passing_faults_are_retried() {
    let server = TokenServer::new(|number, _| match number {
        1 => Err("connection reset".into()),
        2 => reply(429, "<html>"),
        3 => reply(400, json!({ "error": "temporarily_unavailable" })),
        4 => reply(200, r#"{"access_token": "cu"#),
        _ => token(number, 3600),
    });
    assert_eq!(bearer(&server.authenticator().await).await, "token-5");
}

#[tokio::test(start_paused = true)]
async fn retries_are_bounded_in_number_and_in_time() {
    for (latency, tries) in [(0, 5), (30, 1)] {
        let latency = Duration::from_secs(latency);
        let server = TokenServer::with_latency(latency, |_, _| reply(503, ""));
        let error = server.authenticator().await.headers().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unavailable);
        let message = format!("no access token for {EMAIL} from 127.0.0.1: HTTP 503");
        assert_eq!(error.to_string(), message);
        assert_eq!(server.grants().len(), tries);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_is_final_and_is_quoted_safely() {
    let server = TokenServer::new(|_, grant| {
        let said = format!("Bad\x1bJWT {} {}", grant.assertion, "x".repeat(9000));
        let body = json!({ "error": "invalid_grant", "error_description": said });
        reply(400, body)
    });
    let error = server.authenticator().await.headers().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Refused);
    let message = error.to_string();
    assert!(message.contains("HTTP 400: invalid_grant: Bad JWT <redacted> x"));
    assert!(message.len() < 500);
    assert_eq!(server.grants().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn our_own_error_from_the_client_is_passed_on() {
    let server =
        TokenServer::new(|_, _| Err(Error::new(ErrorKind::Unavailable, "bad certificate").into()));
    let error = server.authenticator().await.headers().await.unwrap_err();
    assert_eq!(error.to_string(), "bad certificate");
    assert_eq!(server.grants().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_malformed_reply_is_described_but_not_quoted() {
    for (body, cause) in [
        (json!("hush"), "not a JSON object"),
        (json!({ "id_token": "hush" }), "access_token"),
        (json!({ "access_token": "hush\r\nx: y" }), "access_token"),
        (
            json!({ "access_token": "hush", "expires_in": -1 }),
            "expires_in",
        ),
    ] {
        let server = TokenServer::new(move |_, _| reply(200, &body));
        let error = server.authenticator().await.headers().await.unwrap_err();
        let message = error.to_string();
        assert!(
            message.contains(cause) && !message.contains("hush"),
            "{message}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn unusual_lifetimes_are_accepted() {
    for (lifetime, fetches) in [
        (json!(null), 1),
        (json!("3600"), 1),
        (json!(i64::MAX), 1),
        (json!(0), 2),
    ] {
        let body = json!({ "access_token": "t", "expires_in": lifetime });
        let server = TokenServer::new(move |_, _| reply(200, &body));
        let authenticator = server.authenticator().await;
        assert_eq!(bearer(&authenticator).await, "t");
        assert_eq!(bearer(&authenticator).await, "t");
        assert_eq!(server.grants().len(), fetches, "{lifetime}");
    }
}

#[test]
fn clear_text_is_safe_only_to_loopback() {
    for (url, safe) in [
        ("https://example.invalid/token", true),
        ("http://LOCALHOST:1", true),
        ("http://127.8.9.1:1", true),
        ("http://[::1]:1", true),
        ("http://[::ffff:127.0.0.1]", true),
        ("http://example.invalid", false),
        ("http://localhost.example.invalid", false),
        ("http://127.0.0.1@example.invalid", false),
        ("http://192.0.2.1", false),
        ("ftp://localhost", false),
        ("localhost:1", false),
    ] {
        assert_eq!(
            is_safe_for_credentials(&url.parse().unwrap()),
            safe,
            "{url}"
        );
    }
}
