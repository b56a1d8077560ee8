//! What a `tracing` subscriber sees.

use std::fs;

use bigquery_conformance::server::{Server, ids};
use bigquery_driver::{Connection, params};
use tracing_subscriber::fmt::format::FmtSpan;

use crate::harness::*;

#[tokio::test]
async fn jobs_and_reads_have_spans_that_hold_no_secret() {
    // A subscriber belongs to the whole process.
    if child_case().is_none() {
        return run_in_child(
            "spans::jobs_and_reads_have_spans_that_hold_no_secret",
            "log",
            &[],
        );
    }
    let log = tempfile::NamedTempFile::new().unwrap();
    tracing_subscriber::fmt()
        .with_max_level(tracing::Level::TRACE)
        .with_span_events(FmtSpan::NEW | FmtSpan::CLOSE)
        .with_writer(log.reopen().unwrap())
        .init();

    let server = Server::start().page_rows(2).allow_token("secret-token");
    server.on_any(ids(5));
    let mut expected = Vec::new();
    for (options, path) in PATHS {
        let url = format!(
            "{}&access_token=secret-token&{options}",
            server.url_for_sign_in()
        );
        let conn = bigquery_driver::connect(&url).await.unwrap();
        let mut rows = conn
            .execute_select("SELECT ?", params!["secret-value"])
            .await
            .unwrap();
        expect_ids(&mut rows, 5, path).await;
        let job = rows.statistics().job_id.as_deref().unwrap();
        expected.push(format!(
            r#"bigquery.job{{project="test-project" job_id="{job}"}}:bigquery.read{{total_rows=5 path={path:?}}}"#
        ));
    }
    expected.push("bigquery.stream{".into());
    let log = fs::read_to_string(log.path()).unwrap();
    let ours = Vec::from_iter(log.lines().filter(|line| line.contains(" bigquery_"))).join("\n");
    for spans in expected {
        assert!(ours.contains(&spans), "no {spans} in {ours}");
    }
    assert!(!ours.contains("secret-"));
}
