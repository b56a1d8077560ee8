//! `Transaction`, and the same as text on a connection.

use bigquery_conformance::server::Fate::{Autocommitted, Committed, Failed, Pending, RolledBack};
use bigquery_driver::{Destination, ErrorKind, Statement};

use super::*;
use crate::harness::*;

#[tokio::test]
async fn only_a_commit_keeps_the_changes() {
    for options in ["", "location=EU"] {
        let server = server();
        let conn = connect(&server, options).await;
        for ending in ["commit", "rollback", "close", "drop"] {
            let tx = conn.begin().await.unwrap();
            assert_eq!(run(&tx, WRITE).await.rows_affected(), Some(2));
            assert_eq!(server.fates(WRITE).last(), Some(&Pending));
            match ending {
                "commit" => tx.commit().await.unwrap(),
                "rollback" => tx.rollback().await.unwrap(),
                "close" => {
                    tx.close().await.unwrap();
                    assert_error(tx.execute(WRITE, &[]).await, ErrorKind::Closed, "ended");
                    assert_error(tx.commit().await, ErrorKind::Closed, "ended");
                }
                _ => drop(tx),
            }
        }
        server
            .wait_until(|s| !s.fates(WRITE).contains(&Pending))
            .await;
        run(&conn, WRITE).await;
        assert_eq!(
            server.fates(WRITE),
            [Committed, RolledBack, RolledBack, RolledBack, Autocommitted]
        );
        assert_eq!(in_session(&server).len(), 1 + 4 * 3);
    }
}

#[tokio::test]
async fn a_failed_statement_fails_the_transaction_and_gets_no_new_job() {
    for (failure, kind) in [
        (division_by_zero(), ErrorKind::InvalidQuery),
        (
            Outcome::failure(400, "jobBackendError", "try again"),
            ErrorKind::Unavailable,
        ),
    ] {
        let server = server();
        server.once(OTHER_WRITE, failure);
        let conn = connect(&server, "").await;
        let tx = conn.begin().await.unwrap();
        run(&tx, WRITE).await;
        let why = assert_error(tx.execute(OTHER_WRITE, &[]).await, kind, "");
        assert_error(
            tx.execute(WRITE, &[]).await,
            ErrorKind::TransactionFailed,
            why.message(),
        );
        assert_error(
            tx.commit().await,
            ErrorKind::TransactionFailed,
            "nothing was committed",
        );
        assert_eq!(server.fates(WRITE), [RolledBack]);
        assert_eq!(server.fates(OTHER_WRITE), [Failed]);
    }
}

#[tokio::test]
async fn a_commit_that_clashes_is_a_conflict_and_rolls_back() {
    let server = server();
    let clash = "Transaction is aborted due to concurrent update against table t";
    server.once(COMMIT, Outcome::failure(400, "invalidQuery", clash));
    let conn = connect(&server, "").await;
    let tx = conn.begin().await.unwrap();
    run(&tx, WRITE).await;
    assert_error(tx.commit().await, ErrorKind::Conflict, clash);
    run(&conn, WRITE).await;
    assert_eq!(server.fates(WRITE), [RolledBack, Autocommitted]);
}

#[tokio::test]
async fn a_rollback_that_fails_is_made_up_for_before_the_next_transaction() {
    let server = server();
    server.once(ROLLBACK, Outcome::failure(400, "jobBackendError", "oops"));
    let conn = connect(&server, "location=US").await;
    let tx = conn.begin().await.unwrap();
    run(&tx, WRITE).await;
    assert_error(tx.rollback().await, ErrorKind::Unavailable, "oops");
    let tx = conn.begin().await.unwrap();
    run(&tx, WRITE).await;
    tx.commit().await.unwrap();
    assert_eq!(server.fates(WRITE), [RolledBack, Committed]);
}

#[tokio::test]
async fn a_failed_transaction_ends_however_its_rollback_is_refused() {
    for reason in ["invalidQuery", "invalid"] {
        let server = server();
        server.on(
            ROLLBACK,
            Outcome::failure(400, reason, "nothing to roll back"),
        );
        let conn = connect(&server, "location=US").await;
        let tx = conn.begin().await.unwrap();
        tx.execute(BAD_WRITE, &[]).await.unwrap_err();
        tx.rollback().await.unwrap();
        run(&conn, WRITE).await;
        assert_eq!(server.fates(WRITE), [Autocommitted]);
    }
}

#[tokio::test]
async fn what_a_transaction_cannot_hold_is_refused_and_it_goes_on() {
    let server = server();
    let staged = format!("{TEMP}; DROP TABLE recent");
    server.on(
        &staged,
        Outcome::script([
            (TEMP, Outcome::ddl("CREATE_TABLE")),
            ("DROP TABLE recent", Outcome::ddl("DROP_TABLE")),
        ]),
    );
    let tx = connect(&server, "").await.begin().await.unwrap();
    run(&tx, WRITE).await;
    let sent = server.calls().len();
    for sql in [DDL, "DROP TABLE p", "ALTER TABLE ds.p ADD COLUMN b INT64"] {
        assert_error(tx.execute(sql, &[]).await, ErrorKind::Usage, "no DDL");
    }
    let copy = Statement::new(SQL).with_destination(Destination::new("ds.p".parse().unwrap()));
    assert_error(tx.run(copy).await, ErrorKind::Usage, "destination");
    for sql in ["BEGIN", "COMMIT", "DELETE t WHERE TRUE; ROLLBACK"] {
        assert_error(
            tx.execute(sql, &[]).await,
            ErrorKind::Usage,
            "call its commit",
        );
    }
    assert_error(tx.begin().await, ErrorKind::Unsupported, "inside another");
    assert_eq!(server.calls().len(), sent);
    run(&tx, &staged).await;
    tx.commit().await.unwrap();
    assert_eq!(server.fates(WRITE), [Committed]);
}

#[tokio::test]
async fn the_parents_statements_neither_join_nor_wait() {
    let server = server();
    let conn = connect(&server, "").await;
    let tx = conn.begin().await.unwrap();
    run(&tx, WRITE).await;
    let mut running = tx.execute(ENDLESS, &[]);
    until_sent(&server, ENDLESS, &mut running).await;

    run(&conn, OTHER_WRITE).await;
    run(&conn, SQL).await;
    for sql in [TEMP, "BEGIN", "COMMIT", "ROLLBACK"] {
        assert_error(
            conn.execute(sql, &[]).await,
            ErrorKind::Usage,
            "Transaction is using",
        );
    }
    assert_error(
        conn.commit().await,
        ErrorKind::Usage,
        "Transaction is using",
    );
    assert_eq!(in_session(&server), [OPEN, BEGIN, WRITE, ENDLESS]);
    drop(running);
    tx.rollback().await.unwrap();
    assert_eq!(server.fates(OTHER_WRITE), [Autocommitted]);
}

#[tokio::test]
async fn a_parent_with_temporary_tables_is_refused_meanwhile() {
    let server = server();
    let conn = connect(&server, "").await;
    run(&conn, TEMP).await;
    let tx = conn.begin().await.unwrap();
    assert_error(
        conn.execute(SQL, &[]).await,
        ErrorKind::Usage,
        "Transaction is using",
    );
    drop(tx);
    run(&conn, WRITE).await;
    assert_eq!(in_session(&server), [OPEN, TEMP, BEGIN, ROLLBACK, WRITE]);
}

#[tokio::test]
async fn two_transactions_at_once_have_a_session_each() {
    let server = server();
    let conn = connect(&server, "").await;
    let (first, second) = (conn.begin().await.unwrap(), conn.begin().await.unwrap());
    run(&first, WRITE).await;
    run(&second, OTHER_WRITE).await;
    second.commit().await.unwrap();
    let ended = Vec::from_iter(server.sessions().iter().map(|session| session.ended));
    assert_eq!(
        (ended, server.fates(WRITE)),
        (vec![false, true], vec![Pending])
    );
    first.rollback().await.unwrap();
    assert_eq!(
        [WRITE, OTHER_WRITE].map(|sql| server.fates(sql)),
        [[RolledBack], [Committed]]
    );
}

#[tokio::test]
async fn a_transaction_outlives_its_connection_and_then_ends_the_session() {
    for (closes, commits) in [(true, true), (true, false), (false, true), (false, false)] {
        let server = server();
        let conn = connect(&server, "").await;
        let tx = conn.begin().await.unwrap();
        let _kept = match closes {
            true => conn.close().await.map(|()| Some(conn)).unwrap(),
            false => {
                drop(conn);
                None
            }
        };
        run(&tx, WRITE).await;
        match commits {
            true => tx.commit().await.unwrap(),
            false => drop(tx),
        }
        server.wait_until(all_ended).await;
        assert_eq!(
            server.fates(WRITE),
            [if commits { Committed } else { RolledBack }]
        );
    }
}

#[tokio::test]
async fn text_begins_commits_and_rolls_back() {
    let server = server();
    let conn = connect(&server, "").await;
    assert_error(
        conn.execute("COMMIT", &[]).await,
        ErrorKind::Usage,
        "no transaction",
    );
    for sql in [
        "begin;",
        WRITE,
        "COMMIT TRANSACTION",
        WRITE,
        BEGIN,
        WRITE,
        "/* no */ rollback",
        BEGIN,
        WRITE,
    ] {
        conn.execute_update(sql, &[]).await.unwrap();
    }
    assert_error(
        conn.execute(BEGIN, &[]).await,
        ErrorKind::Usage,
        "don't nest",
    );
    assert_error(conn.begin().await, ErrorKind::Usage, "don't nest");
    conn.execute(BAD_WRITE, &[]).await.unwrap_err();
    assert_error(
        conn.execute(WRITE, &[]).await,
        ErrorKind::TransactionFailed,
        "roll it back",
    );
    assert_error(
        conn.execute(COMMIT, &[]).await,
        ErrorKind::TransactionFailed,
        "division",
    );
    for sql in [BEGIN, WRITE] {
        run(&conn, sql).await;
    }
    conn.close().await.unwrap();
    assert_eq!(
        server.fates(WRITE),
        [Committed, Autocommitted, RolledBack, RolledBack, RolledBack]
    );
    assert!(all_ended(&server));
}

#[tokio::test]
async fn a_script_may_leave_a_transaction_open_but_not_by_failing() {
    let server = server();
    let start = [
        (BEGIN, Outcome::ddl("BEGIN_TRANSACTION")),
        (WRITE, Outcome::delete(1)),
    ];
    let (opens, fails) = (
        format!("BEGIN; {WRITE}"),
        format!("BEGIN; {WRITE}; {BAD_WRITE}; COMMIT"),
    );
    server.on(&opens, Outcome::script(start.clone()));
    server.on(
        &fails,
        Outcome::script(start.into_iter().chain([(BAD_WRITE, division_by_zero())])),
    );
    let conn = connect(&server, "session=true").await;
    for sql in [&opens, WRITE, COMMIT] {
        run(&conn, sql).await;
    }
    assert_error(
        conn.execute(&fails, &[]).await,
        ErrorKind::InvalidQuery,
        BAD_WRITE,
    );
    run(&conn, WRITE).await;
    assert_eq!(
        server.fates(WRITE),
        [Committed, Committed, RolledBack, Autocommitted]
    );
}
