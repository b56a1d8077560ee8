use std::env;
use std::process::Command;

use bigquery_auth::Settings;

use crate::credentials::{assert_invalid, file_holding, sign_in, with_file};
use crate::keys::key_json;

const VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
const CASE: &str = "BIGQUERY_AUTH_TEST_CASE";

/// A process cannot safely change its own environment, so each case runs this test in a child.
#[tokio::test(start_paused = true)]
async fn the_environment_is_the_last_resort() {
    if let Ok(case) = env::var(CASE) {
        return check(&case).await;
    }
    let file = file_holding(key_json("ambient@p"));
    let home = tempfile::tempdir().unwrap();
    for (case, path) in [
        ("key", Some(file.path().to_owned())),
        ("absent", Some(home.path().join("absent.json"))),
        ("unset", Some("".into())),
        ("unset", None),
    ] {
        let mut child = Command::new(env::current_exe().unwrap());
        child
            .args(["--exact", "ambient::the_environment_is_the_last_resort"])
            .env(CASE, case)
            .env("GCE_METADATA_HOST", "127.0.0.1:0")
            .env("CLOUDSDK_CONFIG", home.path())
            .env("BQSQL_CONFIG_DIR", home.path())
            .env("NO_GCE_CHECK", "true")
            .env_remove(VARIABLE)
            .envs(path.map(|path| (VARIABLE, path)));
        let report = String::from_utf8(child.output().unwrap().stdout).unwrap();
        assert!(report.contains("ok. 1 passed"), "{case}: {report}");
    }
}

async fn check(case: &str) {
    let nothing = Settings::default();
    match case {
        "key" => {
            assert_eq!(sign_in(&nothing).await.claims["iss"], "ambient@p");
            let file = file_holding(key_json("given@p"));
            assert_eq!(
                sign_in(&with_file(file.path())).await.claims["iss"],
                "given@p"
            );
            let email_alone = Settings {
                client_email: Some("ambient@p".to_owned()),
                ..nothing
            };
            assert_invalid(&email_alone, "without its private key").await;
        }
        "absent" => {
            let shown = assert_invalid(&nothing, "absent.json\": cannot be read").await;
            assert!(shown.starts_with(VARIABLE));
        }
        _ => {
            assert_invalid(&nothing, &format!("{VARIABLE} is not set")).await;
        }
    }
}
