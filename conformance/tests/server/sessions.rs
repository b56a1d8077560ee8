use bigquery_conformance::server::{Fate, Outcome, Server};
use serde_json::{Value as Json, json};

use crate::client::{get, post, query};

const WRITE: &str = "DELETE t WHERE TRUE";

/// The options that put a query into a new session.
async fn session(server: &Server) -> Json {
    server.on(WRITE, Outcome::delete(1));
    let (_, reply) = query(
        server,
        "SELECT 1",
        json!({ "createSession": true, "location": "EU" }),
    )
    .await;
    let property = json!({ "key": "session_id", "value": reply["sessionInfo"]["sessionId"] });
    json!({ "connectionProperties": [property], "location": "EU" })
}

async fn expect(server: &Server, sql: &str, options: &Json, refusal: Option<&str>) -> Json {
    let (status, reply) = query(server, sql, options.clone()).await;
    match refusal {
        None => assert_eq!(status, 200, "{sql}: {reply}"),
        Some(words) => assert!(
            reply["error"]["message"].to_string().contains(words),
            "{sql}: {reply}"
        ),
    }
    reply
}

#[tokio::test]
async fn a_transaction_keeps_bigquerys_rules() {
    let server = Server::start();
    server.on_any(Outcome::ddl("CREATE_TABLE"));
    let inside = session(&server).await;
    expect(
        &server,
        "BEGIN",
        &json!({}),
        Some("only in scripts or sessions"),
    )
    .await;
    for (sql, refusal) in [
        (WRITE, None),
        ("COMMIT", Some("no active transaction")),
        ("BEGIN TRANSACTION", None),
        (WRITE, None),
        ("BEGIN", Some("Nested")),
        ("CREATE TABLE p (a INT64)", Some("permanent")),
        ("DROP TABLE p", Some("permanent")),
        ("CREATE TEMP TABLE t (a INT64)", None),
        ("DROP TABLE t", None),
        ("COMMIT", None),
        ("BEGIN", None),
        (WRITE, None),
        ("CALL BQ.ABORT_SESSION()", None),
        (WRITE, Some("Invalid input session id.")),
    ] {
        expect(&server, sql, &inside, refusal).await;
    }
    assert_eq!(
        server.fates(WRITE),
        [Fate::Autocommitted, Fate::Committed, Fate::RolledBack]
    );
}

#[tokio::test]
async fn a_session_runs_one_job_at_a_time_in_one_location() {
    let server = Server::start();
    server.on("slow", Outcome::delete(1).until_cancelled().slow_to_stop(1));
    let mut inside = session(&server).await;
    inside["timeoutMs"] = 0.into();
    let reply = expect(&server, "slow", &inside, None).await;
    let job = reply["jobReference"]["jobId"].as_str().unwrap();
    expect(&server, WRITE, &inside, Some("Concurrent jobs")).await;
    post(
        &server,
        &format!("jobs/{job}/cancel?location=EU"),
        json!({}),
    )
    .await;
    expect(&server, WRITE, &inside, Some("Concurrent jobs")).await;
    get(&server, &format!("jobs/{job}?location=EU")).await;
    expect(&server, WRITE, &inside, None).await;

    inside["location"] = "US".into();
    expect(&server, WRITE, &inside, Some("Not found: Session")).await;
}
