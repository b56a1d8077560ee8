//! A transaction that is interrupted at any step never commits, and never lapses into autocommit.

use std::time::Duration;

use bigquery_conformance::server::Fate::{Autocommitted, Committed, Failed, RolledBack};
use bigquery_conformance::server::{Call, Fault};
use bigquery_driver::{CancellationToken, ErrorKind, QueryOptions, Statement};
use futures_util::FutureExt;

use super::*;
use crate::harness::*;

/// Holds back the first submission of `sql`, or its reply.
fn delay(server: &Server, sql: &'static str, only_reply: bool) {
    let fault = Fault::Delay(Duration::from_millis(150));
    let mut fault = Some(if only_reply {
        fault.after_processing()
    } else {
        fault
    });
    server.hook(move |request| fault.take_if(|_| submits(request, sql)));
}

#[tokio::test]
async fn a_statement_that_is_given_up_at_any_step_fails_the_transaction() {
    for step in [OPEN, BEGIN, WRITE] {
        for (only_reply, by_token) in [(true, true), (true, false), (false, true), (false, false)] {
            let server = server();
            delay(&server, step, only_reply);
            let (conn, token) = (connect(&server, "").await, CancellationToken::new());
            let tx = conn.begin().await.unwrap();
            let mut running = tx.run(Statement::new(WRITE).with_cancel(token.clone()));
            until_sent(&server, step, &mut running).await;
            if by_token {
                token.cancel();
                assert_error(running.await, ErrorKind::Cancelled, "by the caller");
            } else {
                drop(running);
            }
            assert_error(
                tx.execute(OTHER_WRITE, &[]).await,
                ErrorKind::TransactionFailed,
                "",
            );
            assert_error(
                tx.commit().await,
                ErrorKind::TransactionFailed,
                "nothing was committed",
            );
            assert_eq!(
                server.fates(WRITE),
                Vec::from_iter((step == WRITE).then_some(RolledBack))
            );

            let tx = conn.begin().await.unwrap();
            run(&tx, OTHER_WRITE).await;
            tx.commit().await.unwrap();
            assert_eq!(server.fates(OTHER_WRITE), [Committed]);
        }
    }
}

#[tokio::test]
async fn a_statement_that_is_dropped_while_it_waits_for_its_turn_fails_the_transaction() {
    let server = server();
    delay(&server, WRITE, true);
    let tx = connect(&server, "").await.begin().await.unwrap();
    let mut first = tx.execute(WRITE, &[]);
    until_sent(&server, WRITE, &mut first).await;
    assert!(tx.execute(OTHER_WRITE, &[]).now_or_never().is_none());
    first.await.unwrap();
    assert_error(
        tx.commit().await,
        ErrorKind::TransactionFailed,
        "interrupted",
    );
    assert_eq!(server.fates(WRITE), [RolledBack]);
}

#[tokio::test]
async fn a_timeout_fails_the_transaction() {
    let server = server();
    let tx = connect(&server, "").await.begin().await.unwrap();
    run(&tx, WRITE).await;
    let mut options = QueryOptions::new();
    options.timeout = Some(Duration::from_millis(200));
    let late = tx.run(Statement::new(ENDLESS).with_options(options)).await;
    let late = assert_error(late, ErrorKind::Timeout, "200ms");
    assert!(!late.message().contains("committed"), "{late}");
    assert_error(tx.commit().await, ErrorKind::TransactionFailed, "200ms");
    assert_eq!(
        [WRITE, ENDLESS].map(|sql| server.fates(sql)),
        [[RolledBack], [Failed]]
    );
}

#[tokio::test]
async fn a_dropped_begin_or_rollback_leaves_no_transaction() {
    for step in [OPEN, BEGIN, ROLLBACK] {
        for only_reply in [true, false] {
            let server = server();
            delay(&server, step, only_reply);
            let conn = connect(&server, "location=US&session=true").await;
            let undone = async {
                let tx = conn.begin().await.unwrap();
                run(&tx, WRITE).await;
                tx.rollback().await
            };
            until_sent(&server, step, undone).await;
            run(&conn, OTHER_WRITE).await;
            assert_eq!(server.fates(OTHER_WRITE), [Autocommitted]);
            assert_eq!(
                server.fates(WRITE),
                Vec::from_iter((step == ROLLBACK).then_some(RolledBack))
            );
        }
    }
}

#[tokio::test]
async fn a_dropped_text_begin_does_not_lapse_into_autocommit() {
    for step in [OPEN, BEGIN] {
        let server = server();
        delay(&server, step, true);
        let conn = connect(&server, "location=US").await;
        until_sent(&server, step, conn.execute(BEGIN, &[])).await;
        assert_error(
            conn.execute(WRITE, &[]).await,
            ErrorKind::TransactionFailed,
            "interrupted",
        );
        run(&conn, ROLLBACK).await;
        run(&conn, WRITE).await;
        assert_eq!(server.fates(WRITE), [Autocommitted]);
    }
}

#[tokio::test]
async fn an_interrupted_commit_is_never_said_to_have_failed() {
    for by_token in [true, false] {
        let server = server();
        delay(&server, COMMIT, true);
        let (conn, token) = (connect(&server, "").await, CancellationToken::new());
        conn.set_autocommit(false).await.unwrap();
        run(&conn, WRITE).await;
        let mut committing = conn.run(Statement::new("COMMIT").with_cancel(token.clone()));
        until_sent(&server, COMMIT, &mut committing).await;
        if by_token {
            token.cancel();
            assert_error(committing.await, ErrorKind::Cancelled, "may have committed");
        } else {
            drop(committing);
        }
        assert_error(
            conn.commit().await,
            ErrorKind::OutcomeUnknown,
            "may have gone through",
        );
        run(&conn, WRITE).await;
        conn.rollback().await.unwrap();
        assert_eq!(server.fates(WRITE), [Committed, RolledBack]);
    }
}

#[tokio::test]
async fn lost_replies_run_each_step_once() {
    let server = server();
    let mut seen = std::collections::HashSet::new();
    server.hook(move |request| {
        let is_new = request.call == Call::InsertJob && seen.insert(request.body.to_string());
        is_new.then(|| Fault::Disconnect.after_processing())
    });
    let tx = connect(&server, "").await.begin().await.unwrap();
    run(&tx, WRITE).await;
    tx.commit().await.unwrap();
    assert_eq!(in_session(&server)[..4], [OPEN, BEGIN, WRITE, COMMIT]);
    assert_eq!(server.fates(WRITE), [Committed]);
}

#[tokio::test]
async fn a_commit_whose_fate_cannot_be_learned_says_so() {
    let server = server();
    let conn = connect(&server, "max_retries=1").await;
    let tx = conn.begin().await.unwrap();
    run(&tx, WRITE).await;
    server.hook(|_| Some(Fault::Disconnect.after_processing()));
    assert_error(
        tx.commit().await,
        ErrorKind::OutcomeUnknown,
        "may or may not",
    );
    server.clear_faults();
    run(&conn, WRITE).await;
    assert_eq!(server.fates(WRITE), [Committed, Autocommitted]);
}

#[tokio::test]
async fn a_request_that_may_yet_arrive_finds_no_session_to_commit_in() {
    let server = server();
    let conn = connect(&server, "location=US&max_retries=1").await;
    let tx = conn.begin().await.unwrap();
    run(&tx, OTHER_WRITE).await;
    server.hook(|request| submits(request, WRITE).then_some(Fault::Disconnect));
    assert_error(tx.execute(WRITE, &[]).await, ErrorKind::OutcomeUnknown, "");
    tx.rollback().await.unwrap();
    assert_eq!(in_session(&server), [OPEN, BEGIN, OTHER_WRITE, ABORT]);

    let tx = conn.begin().await.unwrap();
    run(&tx, OTHER_WRITE).await;
    tx.commit().await.unwrap();
    assert_eq!(server.fates(OTHER_WRITE), [RolledBack, Committed]);
}

#[tokio::test]
async fn such_a_request_costs_the_temporary_tables_too_and_says_so() {
    let server = server();
    let conn = connect(&server, "location=US&max_retries=1&session=true").await;
    let tx = conn.begin().await.unwrap();
    server.hook(|request| submits(request, WRITE).then_some(Fault::Disconnect));
    assert_error(tx.execute(WRITE, &[]).await, ErrorKind::OutcomeUnknown, "");
    tx.rollback().await.unwrap();
    assert_eq!(in_session(&server)[..3], [OPEN, BEGIN, ABORT]);
    assert_error(
        conn.execute(OTHER_WRITE, &[]).await,
        ErrorKind::SessionLost,
        "session",
    );
}
