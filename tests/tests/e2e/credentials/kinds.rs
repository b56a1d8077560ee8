//! Each kind of credentials, from the first token request to the last row.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use bigquery_conformance::server::{Call, Server, ids};
use serde_json::{Value, json};

use super::cloud::{REFRESH_TOKEN, ROBOT, SCOPE, SOURCE_TOKEN, TOKEN};
use super::{ROWS, World};
use crate::harness::*;

fn with(mut json: Value, field: &str, value: impl Into<Value>) -> Value {
    json[field] = value.into();
    json
}

fn key(world: &World) -> Value {
    serde_json::from_str(&world.server.key_json()).unwrap()
}

fn claims(jwt: &str) -> Value {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(jwt.split('.').nth(1).unwrap());
    serde_json::from_slice(&claims.unwrap()).unwrap()
}

fn aws(world: &World) -> Value {
    world.external(json!({
        "environment_id": "aws1",
        "region_url": world.cloud.url("/aws/zone"),
        "url": world.cloud.url("/aws/roles"),
        "imdsv2_session_token_url": world.cloud.url("/aws/session"),
        "regional_cred_verification_url": "https://sts.{region}.invalid?Action=GetCallerIdentity",
    }))
}

/// Each file, and the targets to which it sends a secret.
pub fn all(world: &World) -> Vec<(Value, Vec<&'static str>)> {
    let cloud = &world.cloud;
    let federated = with(world.user(""), "type", "external_account_authorized_user");
    let impersonated = json!({
        "type": "impersonated_service_account",
        "source_credentials": world.user("/source"),
        "service_account_impersonation_url": world.impersonation_url(),
    });
    let file = world.external(json!({ "file": world.file("subject", "hush-subject\n") }));
    let url = world.external(json!({
        "url": cloud.url("/subject"),
        "headers": { "X-Key": "hush-header" },
        "format": { "type": "json", "subject_token_field_name": "value" },
    }));
    let url = with(
        url,
        "service_account_impersonation_url",
        world.impersonation_url(),
    );
    vec![
        (
            with(key(world), "token_uri", cloud.url("/jwt")),
            vec!["/jwt"],
        ),
        (world.user("/oauth"), vec!["/oauth"]),
        (
            with(federated, "token_url", cloud.url("/federated")),
            vec!["/federated"],
        ),
        (impersonated, vec!["/source", ":generate"]),
        (file, vec!["/sts"]),
        (url, vec!["/subject", "/sts", ":generate"]),
        (aws(world), vec!["/aws/zone", "/sts"]),
    ]
}

#[test]
fn each_type_of_file_signs_in_to_rest_and_grpc() {
    let world = World::start();
    for (json, _) in all(&world) {
        world.expect_json(&json, &[], ROWS);
    }
    let bearer = format!("Bearer {TOKEN}");
    let log = world.server.log();
    assert!(
        log.iter()
            .all(|it| it.header("authorization") == Some(&bearer))
    );
}

#[test]
fn a_refresh_token_needs_its_client() {
    let world = World::start();
    let options = [
        ("token_endpoint", &*world.cloud.url("/oauth")),
        ("refresh_token", REFRESH_TOKEN),
        ("client_id", "app"),
        ("client_secret", "hush-client"),
    ];
    world.expect(&options, &[], ROWS);
    world.expect(&options[..3], &[], "must be given together");
    world.cloud.state.lock().unwrap().refusal = Some(("/oauth", 400));
    world.expect(&options, &[], "log in again");
}

#[test]
fn any_credentials_can_impersonate() {
    let world = World::start();
    let (origin, user) = (world.cloud.url(""), world.user("/source"));
    let user = with(user, "quota_project_id", "users-own").to_string();
    for source in [("access_token", SOURCE_TOKEN), ("credentials_json", &user)] {
        let options = [
            source,
            ("impersonation_endpoint", &origin),
            ("impersonate", ROBOT),
            ("delegates", "a@p, b@p"),
            ("drive", "true"),
            ("project", ""),
        ];
        world.expect(&options, &[], ROWS);
    }
    let asked = world.cloud.last(":generate");
    let body = json!({
        "delegates": ["projects/-/serviceAccounts/a@p", "projects/-/serviceAccounts/b@p"],
        "lifetime": "3600s",
        "scope": [format!("{SCOPE}bigquery"), format!("{SCOPE}drive.readonly")],
    });
    assert_eq!(asked.json(), body);
    assert_eq!(asked.header("x-goog-user-project"), "users-own");
    assert_eq!(
        last_request(&world.server, Call::Query).header("x-goog-user-project"),
        None
    );
    let options = [
        ("impersonation_endpoint", &*origin),
        ("impersonate", "a@p/../b"),
    ];
    world.expect(&options, &[], "neither an email address");
    world.expect(&[("delegates", "a@p")], &[], "without an account");
}

#[test]
fn scopes_reach_the_assertion() {
    let world = World::start();
    let key = key(&world).to_string();
    let scopes = ("scopes", "cloud-platform,https://other.example/x");
    world.expect(&[("credentials_json", &key), scopes], &[], ROWS);
    let grant = last_request(&world.server, Call::Token).body;
    let scope = &claims(grant["assertion"].as_str().unwrap())["scope"];
    assert_eq!(
        *scope,
        format!("{SCOPE}cloud-platform https://other.example/x")
    );
}

#[test]
fn the_quota_project_is_neither_the_payer_nor_the_datas() {
    let world = World::start();
    let user = with(world.user("/oauth"), "quota_project_id", "file").to_string();
    for (option, variable, quota) in [("", "", "file"), ("", "env", "env"), ("own", "env", "own")] {
        let before = world.server.log().len();
        let options = [
            ("credentials_json", &*user),
            ("quota_project", option),
            ("dataset", "data.d"),
        ];
        world.expect(&options, &[("GOOGLE_CLOUD_QUOTA_PROJECT", variable)], ROWS);
        for request in &world.server.log()[before..] {
            assert_eq!(request.header("x-goog-user-project"), Some(quota));
        }
    }
    let query = last_request(&world.server, Call::Query);
    assert!(query.path.contains("/projects/test-project/"));
    assert_eq!(query.body["defaultDataset"]["projectId"], "data");
    let session = last_request(&world.server, Call::CreateReadSession);
    assert_eq!(session.body["parent"], "projects/test-project");
}

#[test]
fn another_universe_must_match_and_gets_a_self_signed_jwt() {
    let world = World {
        server: Server::start_tls().page_rows(40),
        ..World::start()
    };
    world.server.on_any(ids(100));
    let universe = [("GOOGLE_CLOUD_UNIVERSE_DOMAIN", "cloud.invalid")];
    let foreign = with(key(&world), "universe_domain", "cloud.invalid");
    world.expect_json(
        &key(&world),
        &universe,
        "belong to the universe \"googleapis.com\"",
    );
    world.expect_json(&foreign, &[], "belong to the universe \"cloud.invalid\"");
    assert_eq!(world.server.calls(), []);

    world.expect_json(&foreign, &universe, ROWS);
    assert!(!world.server.calls().contains(&Call::Token));
    let claims = claims(
        last_request(&world.server, Call::ReadRows)
            .header("authorization")
            .unwrap(),
    );
    assert_eq!(claims["sub"], world.server.client_email());
    assert_eq!(claims["scope"], format!("{SCOPE}bigquery"));
    assert_eq!(claims.get("aud"), None);
}

#[test]
fn aws_keys_come_from_the_environment_or_else_the_machine() {
    let world = World::start();
    let keys = [
        ("AWS_REGION", "eu-west-1"),
        ("AWS_ACCESS_KEY_ID", "ENV"),
        ("AWS_SECRET_ACCESS_KEY", "hush"),
    ];
    for (variables, id, region) in [(&keys[..], "ENV", "eu-west-1"), (&[], "AKID", "us-east-2")] {
        world.expect_json(&aws(&world), variables, ROWS);
        let token = world.cloud.last("/sts").field("subject_token");
        let request = form_urlencoded::parse(token.as_bytes()).next().unwrap().0;
        for part in [
            format!("Credential={id}/"),
            format!("/{region}/sts/aws4_request"),
            format!("https://sts.{region}.invalid"),
        ] {
            assert!(request.contains(&part), "no {part} in {request}");
        }
        assert_eq!(request.contains("hush-session"), variables.is_empty());
    }
}

#[test]
fn a_source_that_cannot_serve_is_named() {
    let world = World::start();
    let json = json!({ "type": "json", "subject_token_field_name": "value" });
    for (source, words) in [
        (
            json!({ "certificate": {} }),
            "certificates are not supported",
        ),
        (json!({}), "it has no `file`"),
        (json!({ "file": world.path("absent") }), "cannot be read"),
        (
            json!({ "file": world.file("text", "hush"), "format": json }),
            "not valid JSON",
        ),
    ] {
        world.expect_json(&world.external(source), &[], words);
    }
}

#[cfg(unix)]
#[test]
fn an_executable_runs_only_if_allowed_and_within_its_time() {
    let world = World::start();
    let allowed = [("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1")];
    let running = |script: &str, millis: u64| {
        let command = format!("sh {} hush-argument", world.file("token.sh", script));
        let executable = json!({ "command": command, "timeout_millis": millis, "output_file": world.path("kept") });
        world.external(json!({ "executable": executable }))
    };
    let answer = json!({ "version": 1, "success": true, "id_token": "hush-subject" });
    let good = format!("echo $GOOGLE_EXTERNAL_ACCOUNT_AUDIENCE > ~/ran; echo '{answer}'");
    let audience = || std::fs::read_to_string(world.path("ran")).ok();
    world.expect_json(&running(&good, 30_000), &[], "ALLOW_EXECUTABLES=1");
    assert_eq!(audience(), None);
    world.expect_json(&running(&good, 30_000), &allowed, ROWS);
    assert_eq!(audience().unwrap(), "//pool\n");

    let refusal = json!({ "version": 1, "success": false, "code": "401", "message": "no" });
    let expired = with(answer.clone(), "expiration_time", 1);
    for (script, millis, words) in [
        ("exec sleep 600", 100, "no answer within 100ms"),
        ("echo hush; exit 3", 30_000, "exit status: 3"),
        (
            &format!("echo '{refusal}'; exit 1"),
            30_000,
            "it failed: 401: no",
        ),
        (&format!("echo '{expired}'"), 30_000, "has expired"),
    ] {
        world.expect_json(&running(script, millis), &allowed, words);
    }
    world.file("kept", with(answer, "expiration_time", 1_u64 << 40));
    world.expect_json(&running("exit 1", 30_000), &allowed, ROWS);
}

#[cfg(windows)]
#[test]
fn an_executable_may_be_a_batch_file_with_a_space_in_its_path() {
    let world = World::start();
    let allowed = [("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1")];
    let answer = json!({ "version": 1, "success": true, "id_token": "hush-subject" });
    let script = world.file(r"my tools\token.cmd", format!("@echo {answer}\r\n"));
    let source = json!({ "executable": { "command": format!(r#""{script}" a"#) } });
    world.expect_json(&world.external(source), &allowed, ROWS);
}

#[cfg(unix)]
#[test]
fn an_executables_command_is_split_as_a_shell_does() {
    let world = World::start();
    let allowed = [("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1")];
    let running = |command: &str| world.external(json!({ "executable": { "command": command } }));
    let answer = json!({ "version": 1, "success": true, "id_token": "hush-subject" });
    let script = format!(r#"printf '%s|' "$@" > ~/ran; echo '{answer}'"#);
    let script = world.file("my tools/token.sh", script);
    let command = format!(r#"sh "{script}" 'a  b' c\ d "" --e="f g" $HOME"#);
    world.expect_json(&running(&command), &allowed, ROWS);
    let arguments = std::fs::read_to_string(world.path("ran")).unwrap();
    assert_eq!(arguments, "a  b|c d||--e=f g|$HOME|");
    world.expect_json(&running("sh 'hush"), &allowed, "ends inside a quote");
}

#[test]
fn an_impersonated_login_has_its_own_scopes_unless_others_are_chosen() {
    let world = World::start();
    let login = json!({
        "type": "impersonated_service_account",
        "source_credentials": world.user("/source"),
        "service_account_impersonation_url": world.impersonation_url(),
    });
    let drive = format!("{SCOPE}drive");
    for (own, chosen, asked) in [
        (json!([drive]), "", "drive"),
        (json!([drive]), "cloud-platform", "cloud-platform"),
        (json!([]), "", "bigquery"),
    ] {
        let login = with(login.clone(), "scopes", own).to_string();
        world.expect(
            &[("credentials_json", &login), ("scopes", chosen)],
            &[],
            ROWS,
        );
        let scope = &world.cloud.last(":generate").json()["scope"];
        assert_eq!(*scope, json!([format!("{SCOPE}{asked}")]));
    }
}
