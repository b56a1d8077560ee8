//! What small work costs in requests, and what a large result throws away.

use bigquery_conformance::server::{Call, Fault, Outcome, Server, Table, ids, row};
use bigquery_driver::ReadPath::{FirstPage, RestPages, StorageRead};
use bigquery_driver::{Config, Connection};

use crate::harness::*;

fn wide(rows: usize) -> Table {
    let row = |at| row![at as i64, "x".repeat(10_000)];
    Table::generate("id INT64, s STRING", rows, row)
}

#[tokio::test]
async fn the_first_page_follows_what_the_text_hints() {
    let many = format!("SELECT {} FROM t", ["a"; 400].join(", "));
    for (sql, options, rows) in [
        ("SELECT a, b FROM t", "", 1000),
        ("SELECT * FROM t", "", 100),
        (&many, "", 50),
        ("SELECT * FROM t LIMIT 1000", "", 1000),
        ("SELECT * FROM t LIMIT 1001", "", 100),
        ("SELECT * FROM t", "max_rows=300", 300),
        ("SELECT * FROM t", "max_rows=3000", 100),
    ] {
        let server = Server::start();
        server.on_any(ids(1));
        let mut result = select(&server, options, sql).await.unwrap();
        expect_ids(&mut result, 1, FirstPage).await;
        let asked = &last_request(&server, Call::Query).body["maxResults"];
        assert_eq!(asked, rows, "{sql} {options}");
    }
}

#[tokio::test]
async fn the_rest_of_a_small_result_is_asked_for_at_once() {
    let server = Server::start();
    server.on_any(ids(5000));
    let mut rows = select(&server, "", SQL).await.unwrap();
    expect_ids(&mut rows, 5000, RestPages).await;
    assert_eq!(server.calls()[1..], [Call::GetQueryResults; 4]);
}

#[tokio::test]
async fn a_row_too_large_for_the_job_comes_from_its_table() {
    let server = Server::start();
    let refusal = Fault::error(403, "responseTooLarge", "a row is too large");
    server.on_any(ids(5000));
    server.fault(Call::GetQueryResults, refusal);
    let mut rows = select(&server, "", SQL).await.unwrap();
    expect_ids(&mut rows, 5000, RestPages).await;
    assert_eq!(server.requests(Call::TableData).len(), 1);
}

#[tokio::test]
async fn a_first_page_that_is_much_of_the_result_is_kept() {
    let server = Server::start();
    server.on_any(wide(2000));
    let mut rows = select(&server, "", SQL).await.unwrap();
    expect_ids(&mut rows, 2000, RestPages).await;
}

#[tokio::test]
async fn few_wide_rows_get_streams_by_their_bytes() {
    let server = Server::start();
    server.on_any(wide(2000));
    let mut rows = select(&server, "", "SELECT * FROM t").await.unwrap();
    expect_id_set(&mut rows, 2000, StorageRead).await;
    let session = last_request(&server, Call::CreateReadSession).body;
    assert_eq!(session["preferred_min_stream_count"], 4);
}

#[tokio::test]
async fn dml_that_is_done_in_its_first_reply_costs_one_request() {
    let server = Server::start();
    server.on_any(Outcome::update(3));
    let conn = connect(&server, "").await;
    let changed = conn.execute_update("UPDATE t SET a = 1 WHERE TRUE", &[]);
    assert_eq!(changed.await.unwrap().statistics().rows_affected, Some(3));
    assert_eq!(server.calls(), [Call::InsertJob]);
}

#[tokio::test]
async fn connections_that_are_set_up_alike_share_a_token_and_sockets() {
    let server = Server::start().require_auth();
    server.on_any(ids(1));
    let folder = tempfile::tempdir().unwrap();
    let key_file = folder.path().join("key.json");
    let mut open = Vec::new();
    let mut query = async |options: &str| {
        let url = format!("{}&{options}", server.url_for_sign_in());
        let config = Config::from_url(&url).unwrap().credentials_file(&key_file);
        let conn = config.connect().await.unwrap();
        conn.execute_select(SQL, &[]).await.unwrap();
        open.push(conn);
        let stats = server.stats();
        (stats.token_fetches, stats.open_connections)
    };

    std::fs::write(&key_file, server.key_json()).unwrap();
    let (_, sockets) = query("").await;
    assert_eq!(query("max_rows=5").await, (1, sockets));
    assert_eq!(query("scopes=cloud-platform").await, (2, sockets));
    assert_eq!(query("request_timeout=9s").await, (3, 2 * sockets));

    // The same path may hold another account by now.
    let other = server.key_json().replacen('{', r#"{"client_id": "2","#, 1);
    std::fs::write(&key_file, other).unwrap();
    assert_eq!(query("").await, (4, 2 * sockets));
}
