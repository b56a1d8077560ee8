use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bigquery_auth::{Authenticator, ErrorKind, Settings};
use serde_json::json;
use tempfile::NamedTempFile;

use crate::keys::{EMAIL, KEY, assert_holds_no_key, generate, key_json, with_json, with_pair};
use crate::token_server::{Grant, TokenServer, bearer};

pub fn file_holding(contents: impl ToString) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, contents.to_string()).unwrap();
    file
}

pub fn with_file(path: impl Into<PathBuf>) -> Settings {
    Settings {
        credentials_file: Some(path.into()),
        ..Settings::default()
    }
}

pub async fn sign_in(settings: &Settings) -> Grant {
    let server = TokenServer::issuing(3600);
    let authenticator = Authenticator::new(settings, server.clone()).await.unwrap();
    assert_eq!(bearer(&authenticator).await, "token-1");
    let shown = format!("{settings:?} {authenticator:?}");
    assert_holds_no_key(&shown);
    assert!(!shown.contains("token-1"));
    server.grants().remove(0)
}

#[tokio::test]
async fn a_key_file_may_be_saved_as_powershell_saves_it() {
    let (file, text) = (file_holding(""), format!("\u{feff}{}\r\n", key_json("a@p")));
    let saved = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    std::fs::write(&file, saved).unwrap();
    assert_eq!(sign_in(&with_file(file.path())).await.claims["iss"], "a@p");
}

/// Returns all that a user could print about the failure.
pub async fn assert_invalid(settings: &Settings, cause: &str) -> String {
    let outcome = Authenticator::new(settings, TokenServer::issuing(3600)).await;
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert!(
        error.to_string().contains(cause),
        "no {cause:?} in: {error}"
    );
    let shown = format!("{error} {error:?} {settings:?}");
    assert_holds_no_key(&shown);
    shown
}

#[tokio::test(start_paused = true)]
async fn each_credential_wins_over_the_next() {
    let file = file_holding(format!("\u{feff}{}", key_json("file@p")));
    let mut settings = with_file(file.path());
    assert_eq!(sign_in(&settings).await.claims["iss"], "file@p");

    settings.credentials_json = with_json(key_json("json@p")).credentials_json;
    assert_eq!(sign_in(&settings).await.claims["iss"], "json@p");

    settings.client_email = Some("pair@p".to_owned());
    settings.private_key = Some(KEY.pkcs8.as_str().into());
    settings.token_endpoint = Some("http://localhost/pair".to_owned());
    assert_eq!(sign_in(&settings).await.claims["iss"], "pair@p");

    settings.access_token = Some("hush\n".into());
    let server = TokenServer::issuing(3600);
    let given = Authenticator::new(&settings, server.clone()).await.unwrap();
    assert_eq!(bearer(&given).await, "hush");
    assert!(!given.reject(&given.headers().await.unwrap()));
    assert_eq!(given.project_id().await, None);
    assert!(!format!("{settings:?} {given:?}").contains("hush"));
    assert_eq!(server.grants().len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_private_key_is_read_however_it_was_pasted() {
    for pem in [
        KEY.pkcs8.clone(),
        KEY.pkcs1.clone(),
        KEY.pkcs8.replace('\n', "\\n"),
        KEY.pkcs1.replace('\n', "\\r\\n"),
        format!(" {}", KEY.pkcs8.replace('\n', "\r\n")),
    ] {
        let header = sign_in(&with_pair(EMAIL, &pem)).await.header;
        assert_eq!(header, json!({ "alg": "RS256", "typ": "JWT" }));
    }
}

#[tokio::test]
async fn a_bad_private_key_is_explained() {
    for (pem, cause) in [
        (KEY.pkcs8[28..].to_owned(), "not PEM"),
        (KEY.pkcs8[..900].to_owned(), "damaged PEM"),
        (KEY.pkcs8.replace('\n', " "), "damaged PEM"),
        (
            KEY.pkcs8.replace("PRIVATE", "ENCRYPTED PRIVATE"),
            "encrypted",
        ),
        (KEY.pkcs8.replace("PRIVATE", "EC PRIVATE"), "not an RSA key"),
        (generate(1024).pkcs8, "2048"),
    ] {
        assert_invalid(&with_pair(EMAIL, &pem), cause).await;
    }
    assert_invalid(&with_pair(&KEY.pkcs8, EMAIL), "not an email address").await;
}

#[tokio::test(start_paused = true)]
async fn half_a_pair_needs_a_key_file_that_completes_it() {
    let mut email = Settings::default();
    let mut key = Settings::default();
    (email.client_email, key.private_key) = (Some(EMAIL.into()), Some(KEY.pkcs1.as_str().into()));
    assert_invalid(&email, "without its private key").await;
    assert_invalid(&key, "without its client email").await;

    email.credentials_json = with_json(key_json(EMAIL)).credentials_json;
    assert_eq!(sign_in(&email).await.claims["iss"], EMAIL);

    let mut other = key_json("other@p");
    other["private_key"] = json!("replaced by the given key");
    email.credentials_json = with_json(&other).credentials_json;
    assert_invalid(&email, "belongs to \"other@p\"").await;
    key.credentials_json = email.credentials_json;
    assert_eq!(sign_in(&key).await.claims["iss"], "other@p");
}

#[tokio::test]
async fn bad_json_names_the_file_and_the_field() {
    for (field, value, cause) in [
        ("type", json!(null), "`type` is missing"),
        ("type", json!("api_key"), "\"api_key\" is not supported"),
        ("type", json!(KEY.pkcs8), "is not supported"),
        ("client_email", json!(""), "`client_email` is missing"),
        (
            "private_key",
            json!([KEY.pkcs8]),
            "`private_key` is not a string",
        ),
        ("private_key", json!("x"), "private key is not PEM"),
        (
            "token_uri",
            json!(KEY.pkcs8),
            "`token_uri`: not an absolute URL",
        ),
        (
            "token_uri",
            json!("http://a.invalid"),
            "a.invalid must use https",
        ),
    ] {
        let mut json = key_json(EMAIL);
        json[field] = value;
        let file = file_holding(json);
        let shown = assert_invalid(&with_file(file.path()), cause).await;
        assert!(shown.starts_with(&format!("credentials file {:?}: ", file.path())));
    }
    let cut = &key_json(EMAIL).to_string()[..900];
    assert_invalid(&with_json(cut), "credentials JSON: not valid JSON").await;
    assert_invalid(&with_json(json!(KEY.pkcs8)), "not a JSON object").await;
    assert_invalid(&with_json(&KEY.pkcs8), "PEM, not JSON").await;
}

#[tokio::test]
async fn a_file_that_cannot_be_a_key_is_explained() {
    let directory = tempfile::tempdir().unwrap();
    let absent = with_file(directory.path().join("absent.json"));
    assert_invalid(&absent, "absent.json\": cannot be read").await;
    assert_invalid(&with_file(directory.path()), "cannot be read").await;
    let huge = file_holding(" ".repeat(64 * 1024 + 1));
    assert_invalid(&with_file(huge.path()), "larger than 64 KiB").await;
}

#[tokio::test]
async fn a_secret_given_as_a_path_is_not_shown() {
    let json = key_json(EMAIL).to_string();
    let short = json!({ "refresh_token": "hush" }).to_string();
    for secret in [
        &json,
        &STANDARD.encode(&json),
        &KEY.pkcs8,
        &short,
        "ya29.hush",
    ] {
        let shown = assert_invalid(&with_file(secret), "expected a path").await;
        assert!(
            !shown.contains("hush") && !shown.contains(&secret[..9]),
            "{shown}"
        );
    }
}

#[tokio::test]
async fn an_access_token_must_fit_in_a_header() {
    for token in ["", "hush\r\nx: y", "Bearer hush"] {
        let settings = Settings {
            access_token: Some(token.into()),
            ..Settings::default()
        };
        let shown = assert_invalid(&settings, "access token").await;
        assert!(!shown.contains("hush"));
    }
}

#[tokio::test(start_paused = true)]
async fn the_token_endpoint_replaces_the_keys_own_and_must_be_safe() {
    let mut settings = with_json(key_json(EMAIL));
    settings.token_endpoint = Some("http://localhost/other".to_owned());
    assert_eq!(sign_in(&settings).await.url, "http://localhost/other");
    settings.token_endpoint = Some("http://me:pw@a.invalid/".to_owned());
    assert_invalid(&settings, "token endpoint: a.invalid must use https").await;
}

#[tokio::test]
async fn the_project_comes_from_the_key_or_else_the_email() {
    let pair = |email| with_pair(email, &KEY.pkcs8);
    for (settings, project) in [
        (with_json(key_json(EMAIL)), Some("from-key")),
        (pair(EMAIL), Some("from-email")),
        (
            pair("a@p.example.com.iam.gserviceaccount.com"),
            Some("example.com:p"),
        ),
        (pair("1-compute@developer.gserviceaccount.com"), None),
    ] {
        let authenticator = Authenticator::new(&settings, TokenServer::issuing(1)).await;
        assert_eq!(
            authenticator.unwrap().project_id().await.as_deref(),
            project
        );
    }
}
