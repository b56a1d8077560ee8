//! Transactions that begin or end where the text doesn't show it.

use bigquery_conformance::server::Fate::{Autocommitted, Committed, RolledBack};
use bigquery_conformance::server::Fault;
use bigquery_driver::{CancellationToken, ErrorKind, Statement};

use super::*;
use crate::harness::*;

const CALL: &str = "CALL d.p()";

fn procedure(statements: [&str; 2]) -> Outcome {
    Outcome::script(statements.map(|sql| match sql {
        BEGIN => (sql, Outcome::ddl("BEGIN_TRANSACTION")),
        COMMIT => (sql, Outcome::ddl("COMMIT_TRANSACTION")),
        _ => (sql, Outcome::insert(1)),
    }))
}

#[tokio::test]
async fn a_conditional_rollback_is_refused_and_the_transaction_goes_on() {
    let server = server();
    let conn = connect(&server, "").await;
    run(&conn, BEGIN).await;
    run(&conn, WRITE).await;
    let conditional = conn
        .execute("IF FALSE THEN ROLLBACK TRANSACTION; END IF", &[])
        .await;
    assert_error(conditional, ErrorKind::Usage, "can't tell");
    conn.commit().await.unwrap();
    assert_eq!(server.fates(WRITE), [Committed]);
}

#[tokio::test]
async fn a_transaction_that_a_procedure_leaves_open_swallows_no_later_write() {
    let server = server();
    server
        .once(CALL, procedure([OTHER_WRITE, OTHER_WRITE]))
        .once(CALL, procedure([BEGIN, OTHER_WRITE]));
    let conn = connect(&server, "session=true&location=US").await;
    run(&conn, CALL).await;
    assert_error(
        conn.execute(CALL, &[]).await,
        ErrorKind::TransactionFailed,
        "left a transaction open",
    );
    run(&conn, WRITE).await;
    assert_eq!(
        server.fates(OTHER_WRITE),
        [Autocommitted, Autocommitted, RolledBack]
    );
    assert_eq!(server.fates(WRITE), [Autocommitted]);
}

#[tokio::test]
async fn a_procedure_that_commits_fails_the_transaction_around_it() {
    let server = server();
    server.on(CALL, procedure([OTHER_WRITE, COMMIT]));
    let tx = connect(&server, "").await.begin().await.unwrap();
    assert_error(
        tx.execute(CALL, &[]).await,
        ErrorKind::TransactionFailed,
        "a procedure ended",
    );
    assert_error(
        tx.execute(WRITE, &[]).await,
        ErrorKind::TransactionFailed,
        "",
    );
    assert_eq!(server.runs(WRITE), 0);
}

#[tokio::test]
async fn a_rollback_that_is_refused_for_another_reason_is_no_success() {
    let server = server();
    let conn = connect(&server, "session=true&location=US").await;
    run(&conn, BEGIN).await;
    assert_error(
        conn.execute(BAD_WRITE, &[]).await,
        ErrorKind::InvalidQuery,
        "zero",
    );
    let busy = Fault::error(
        400,
        "resourceInUse",
        "Concurrent jobs in the same session are not allowed",
    );
    server.hook(move |request| submits(request, ROLLBACK).then(|| busy.clone()));
    assert_error(
        conn.rollback().await,
        ErrorKind::Conflict,
        "Concurrent jobs",
    );
    assert_error(
        conn.execute(WRITE, &[]).await,
        ErrorKind::TransactionFailed,
        "",
    );
}

#[tokio::test]
async fn a_write_cancelled_before_its_turn_fails_a_manual_commit() {
    let server = server();
    let (conn, token) = (connect(&server, "").await, CancellationToken::new());
    conn.set_autocommit(false).await.unwrap();
    run(&conn, WRITE).await;
    token.cancel();
    assert_error(
        conn.run(Statement::new(OTHER_WRITE).with_cancel(token))
            .await,
        ErrorKind::Cancelled,
        "",
    );
    assert_error(
        conn.commit().await,
        ErrorKind::TransactionFailed,
        "interrupted",
    );
    assert_eq!(server.fates(WRITE), [RolledBack]);
}
