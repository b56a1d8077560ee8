//! Connecting, draining cursors, and finding what a test needs from outside.

use std::io::Write;
use std::process::Command;

use bigquery_conformance::server::{Call, Request, Server};
use bigquery_driver::{
    BigQueryConnection, Connection, Error, ErrorKind, ReadPath, Result, ResultSet, Row,
};

pub const SQL: &str = "SELECT id FROM t";

/// The option that forces each path, for a result of more than one page.
pub const PATHS: [(&str, ReadPath); 2] = [
    ("read_api=rest", ReadPath::RestPages),
    ("read_api=storage", ReadPath::StorageRead),
];

pub async fn connect(server: &Server, options: &str) -> BigQueryConnection {
    let url = format!("{}&retry_delay=1ms&{options}", server.url());
    bigquery_driver::connect(&url).await.unwrap()
}

pub async fn select(server: &Server, options: &str, sql: &str) -> Result<ResultSet> {
    let conn = connect(server, options).await;
    conn.execute_select(sql, &[]).await
}

pub async fn emulator(options: &str) -> Option<BigQueryConnection> {
    let url = variable_or_skip("BIGQUERY_EMULATOR_URL")?;
    let conn = bigquery_driver::connect(&format!("{url}&{options}")).await;
    Some(conn.unwrap())
}

pub fn variable_or_skip(name: &str) -> Option<String> {
    let value = std::env::var(name).ok().filter(|value| !value.is_empty());
    if value.is_none() {
        let thread = std::thread::current();
        let test = thread.name().unwrap_or("a test");
        // `eprintln!` would be captured, and hidden when the test passes.
        let notice = format!("skipped {test}: {name} is not set\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    value
}

pub async fn all_rows(rows: ResultSet) -> Vec<Row> {
    let rows = futures_util::TryStreamExt::try_collect(rows.into_stream());
    rows.await.unwrap()
}

/// The first column of the rows that are left.
pub async fn read_ids(rows: &mut ResultSet) -> Result<Vec<i64>> {
    let mut ids = Vec::new();
    while rows.next().await? {
        ids.push(rows.get(0)?);
    }
    Ok(ids)
}

/// Checks that the rows are `0..count` in order, and that they came over `path`.
pub async fn expect_ids(rows: &mut ResultSet, count: usize, path: ReadPath) {
    assert_counts_up(&read_ids(rows).await.unwrap(), count);
    assert_path(rows, path);
}

/// The same, in any order.
pub async fn expect_id_set(rows: &mut ResultSet, count: usize, path: ReadPath) {
    let mut ids = read_ids(rows).await.unwrap();
    ids.sort_unstable();
    assert_counts_up(&ids, count);
    assert_path(rows, path);
}

#[track_caller]
pub fn assert_counts_up(ids: &[i64], count: usize) {
    let misplaced = (0..).zip(ids).find(|(at, id)| at != *id);
    assert_eq!((ids.len(), misplaced), (count, None));
}

#[track_caller]
pub fn assert_path(rows: &ResultSet, path: ReadPath) {
    let statistics = rows.statistics();
    let reason = &statistics.read_reason;
    assert_eq!(statistics.read_path, Some(path), "{reason:?}");
}

#[track_caller]
pub fn assert_error<T>(result: Result<T>, kind: ErrorKind, words: &str) -> Error {
    let Err(error) = result else {
        panic!("expected {kind:?} with {words:?}, and got a success");
    };
    assert!(
        error.kind() == kind && error.message().contains(words),
        "expected {kind:?} with {words:?}, and got {error:?}"
    );
    error
}

#[track_caller]
pub fn last_request(server: &Server, call: Call) -> Request {
    let request = server.requests(call).pop();
    request.unwrap_or_else(|| panic!("no {call:?} among {:?}", server.calls()))
}

const CHILD_CASE: &str = "BIGQUERY_TEST_CHILD_CASE";

/// What [`run_in_child`] asked this process to check, if it is such a child.
pub fn child_case() -> Option<String> {
    std::env::var(CHILD_CASE).ok()
}

/// Runs one test in a process of its own, which has no Google settings but `variables`.
pub fn run_in_child(test: &str, case: &str, variables: &[(&str, &str)]) {
    let empty = tempfile::tempdir().unwrap();
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", test])
        .env_remove("BIGQUERY_URL")
        .env_remove("GCLOUD_PROJECT")
        .env_remove("GOOGLE_APPLICATION_CREDENTIALS")
        .env_remove("GOOGLE_CLOUD_PROJECT")
        .env("CLOUDSDK_CONFIG", empty.path())
        .env("BQSQL_CONFIG_DIR", empty.path())
        .env("GCE_METADATA_HOST", "127.0.0.1:0")
        .env("NO_GCE_CHECK", "true")
        .env(CHILD_CASE, case)
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{case}: {report}");
}
