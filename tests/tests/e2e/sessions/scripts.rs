//! A script's results, one by one.

use bigquery_conformance::server::{Call, Fault};
use bigquery_driver::ReadPath::{FirstPage, StorageRead};
use bigquery_driver::{ErrorKind, Statement};

use super::*;
use crate::harness::*;

const SCRIPT: &str = "SELECT 1;\nDELETE t WHERE a;\nSELECT 2";

fn serving(statements: impl IntoIterator<Item = Outcome>) -> Server {
    let server = Server::start().page_jobs(2);
    server.on(
        SCRIPT,
        Outcome::script(statements.into_iter().map(|outcome| ("child", outcome))),
    );
    server
}

#[tokio::test]
async fn each_statement_has_its_own_result_in_order() {
    for options in ["", "location=europe-west2", "session=true"] {
        let server = serving([
            ids(1).into(),
            Outcome::rows(ids(9)).expression(),
            Outcome::delete(4).schema("a INT64"),
            ids(60_000).into(),
            division_by_zero().caught(),
            Outcome::ddl("CREATE_TABLE").schema("a INT64"),
            ids(0).into(),
            ids(2).into(),
        ]);
        let conn = connect(&server, options).await;
        let mut result = run(&conn, SCRIPT).await;
        let mut jobs = std::collections::HashSet::new();
        for (at, (kind, rows, affected)) in [
            ("SELECT", Some((1, FirstPage)), None),
            ("DELETE", None, Some(4)),
            ("SELECT", Some((60_000, StorageRead)), None),
            ("CREATE_TABLE", None, None),
            ("SELECT", Some((0, FirstPage)), None),
            ("SELECT", Some((2, FirstPage)), None),
        ]
        .into_iter()
        .enumerate()
        {
            assert!(at == 0 || result.next_result().await.unwrap());
            assert_eq!(result.statistics().statement_type.as_deref(), Some(kind));
            assert_eq!(result.rows_affected(), affected);
            assert_eq!(result.columns().is_empty(), rows.is_none());
            assert!(jobs.insert(result.statistics().job_id.clone().unwrap()));
            if let Some((count, path)) = rows {
                expect_id_set(&mut result, count, path).await;
            }
        }
        assert!(!result.next_result().await.unwrap() && !result.next_result().await.unwrap());
        assert_eq!(
            (server.requests(Call::ListJobs).len(), server.runs(SCRIPT)),
            (4, 1)
        );
    }
}

#[tokio::test]
async fn unread_rows_are_skipped_and_their_reader_stops() {
    let server = serving([ids(100_000_000).into(), ids(2).into()]);
    let mut result = run(&connect(&server, "").await, SCRIPT).await;
    assert!(result.next().await.unwrap() && result.next_result().await.unwrap());
    server.wait_until(|s| s.stats().open_streams == 0).await;
    expect_ids(&mut result, 2, FirstPage).await;
}

#[tokio::test]
async fn the_last_result_can_come_alone() {
    let server = serving([ids(1).into(), Outcome::delete(4), ids(2).into()]);
    let conn = connect(&server, "").await;
    let mut last = conn
        .run(Statement::new(SCRIPT).last_result_only())
        .await
        .unwrap();
    expect_ids(&mut last, 2, FirstPage).await;
    assert!(!last.next_result().await.unwrap());
}

#[tokio::test]
async fn a_script_without_results_gives_one_that_is_empty() {
    let server = serving([]);
    let mut result = run(&connect(&server, "").await, SCRIPT).await;
    assert!(result.columns().is_empty() && !result.next_result().await.unwrap());
}

#[tokio::test]
async fn a_failure_names_its_statement_and_is_never_run_again() {
    for (reason, message, kind, named) in [
        (
            "invalidQuery",
            "Unrecognized name: a at [2:16]",
            ErrorKind::InvalidQuery,
            "`DELETE t WHERE a`",
        ),
        (
            "invalidQuery",
            "division by zero",
            ErrorKind::InvalidQuery,
            "`child`",
        ),
        (
            "jobBackendError",
            "try again",
            ErrorKind::Unavailable,
            "`child`",
        ),
        (
            "rateLimitExceeded",
            "slow down",
            ErrorKind::RateLimited,
            "`child`",
        ),
    ] {
        for polls in [0, 2] {
            let server = Server::start();
            let failure = Outcome::failure(400, reason, message);
            server.on(
                SCRIPT,
                Outcome::script([("SELECT 1", ids(1).into()), ("child", failure)]).pending(polls),
            );
            let failed = connect(&server, "").await.execute(SCRIPT, &[]).await;
            let error = assert_error(failed, kind, named);
            assert!(error.message().contains(message) && error.job_id().is_some());
            assert_eq!(server.runs(SCRIPT), 1);
        }
    }
}

#[tokio::test]
async fn a_listing_that_lags_is_asked_for_again_and_never_passes_for_all() {
    let server = serving([ids(1).into(), ids(2).into()]);
    let lag = Fault::edit(|list| drop(list["jobs"].as_array_mut().unwrap().pop()));
    server.fault(Call::ListJobs, lag.clone());
    let conn = connect(&server, "max_retries=2").await;
    expect_ids(&mut run(&conn, SCRIPT).await, 1, FirstPage).await;

    server.always(Call::ListJobs, lag);
    assert_error(
        conn.execute(SCRIPT, &[]).await,
        ErrorKind::Protocol,
        "the statement succeeded",
    );
    assert_eq!(server.runs(SCRIPT), 2);
}

#[tokio::test]
async fn a_result_that_cannot_be_read_is_an_error_and_not_the_end() {
    let server = serving([ids(1).into(), ids(2).into(), ids(3).into()]);
    let mut result = run(&connect(&server, "").await, SCRIPT).await;
    server.fault(
        Call::GetJob,
        Fault::error(404, "notFound", "Not found: Job"),
    );
    for _ in 0..2 {
        assert_error(
            result.next_result().await,
            ErrorKind::NotFound,
            "the script succeeded",
        );
    }
}
