//! A connection with autocommit off.

use bigquery_conformance::server::Call;
use bigquery_conformance::server::Fate::{Autocommitted, Committed, Pending, RolledBack};
use bigquery_driver::{BigQueryConnection, Destination, ErrorKind, Statement};

use super::*;
use crate::harness::*;

async fn manual(server: &Server) -> BigQueryConnection {
    let conn = connect(server, "").await;
    assert!(conn.autocommit());
    conn.set_autocommit(false).await.unwrap();
    assert!(!conn.autocommit());
    conn
}

#[tokio::test]
async fn reads_are_one_request_unless_a_change_is_pending() {
    let server = server();
    let conn = manual(&server).await;
    run(&conn, SQL).await;
    conn.commit().await.unwrap();
    conn.rollback().await.unwrap();
    run(&conn, "COMMIT").await;
    assert_eq!(server.calls(), [Call::Query]);

    run(&conn, WRITE).await;
    run(&conn, SQL).await;
    assert_eq!(server.fates(WRITE), [Pending]);
    conn.commit().await.unwrap();
    let sent = server.calls().len();
    run(&conn, SQL).await;
    assert_eq!(server.calls()[sent..], [Call::Query]);

    run(&conn, WRITE).await;
    conn.rollback().await.unwrap();
    assert_eq!(
        in_session(&server),
        [OPEN, BEGIN, WRITE, SQL, COMMIT, BEGIN, WRITE, ROLLBACK]
    );
    assert_eq!(server.fates(WRITE), [Committed, RolledBack]);
}

#[tokio::test]
async fn ddl_runs_at_once_unless_a_change_is_pending() {
    let server = server();
    let conn = manual(&server).await;
    let copy = || Statement::new(SQL).with_destination(Destination::new("ds.p".parse().unwrap()));
    run(&conn, DDL).await;
    conn.run(copy()).await.unwrap();
    run(&conn, WRITE).await;
    assert_error(
        conn.execute(DDL, &[]).await,
        ErrorKind::Usage,
        "commit or roll back",
    );
    assert_error(
        conn.run(copy()).await,
        ErrorKind::Usage,
        "commit or roll back",
    );
    run(&conn, TEMP).await;
    conn.commit().await.unwrap();
    run(&conn, DDL).await;
    assert_eq!(server.fates(DDL), [Autocommitted; 2]);
    assert_eq!(server.fates(WRITE), [Committed]);
}

#[tokio::test]
async fn a_script_whose_dml_would_escape_the_transaction_is_refused() {
    let server = server();
    let conn = manual(&server).await;
    for other in [DDL, "DROP TABLE p", "ROLLBACK", "COMMIT"] {
        for sql in [format!("{WRITE}; {other}"), format!("{other}; {WRITE}")] {
            assert_error(
                conn.execute(&sql, &[]).await,
                ErrorKind::Usage,
                "run them apart",
            );
        }
    }
    assert_eq!(server.calls(), []);
    run(&conn, DDL).await;
}

#[tokio::test]
async fn a_call_begins_the_transaction_and_a_mistyped_query_does_not() {
    let server = server();
    server.on(
        "CALL ds.p()",
        Outcome::script([(WRITE, Outcome::delete(1))]),
    );
    server.on(
        "SLECT 1",
        Outcome::failure(400, "invalidQuery", "Syntax error"),
    );
    let conn = manual(&server).await;
    assert_error(
        conn.execute_select("SLECT 1", &[]).await,
        ErrorKind::InvalidQuery,
        "Syntax",
    );
    run(&conn, "CALL ds.p()").await;
    conn.rollback().await.unwrap();
    assert_eq!(server.fates(WRITE), [RolledBack]);
}

#[tokio::test]
async fn turning_autocommit_on_commits_and_closing_rolls_back() {
    let server = server();
    let conn = manual(&server).await;
    run(&conn, WRITE).await;
    conn.set_autocommit(true).await.unwrap();
    run(&conn, WRITE).await;
    conn.set_autocommit(false).await.unwrap();
    run(&conn, WRITE).await;
    conn.close().await.unwrap();
    assert_eq!(server.fates(WRITE), [Committed, Autocommitted, RolledBack]);
    assert!(all_ended(&server));
}

#[tokio::test]
async fn a_failure_blocks_the_connection_until_its_transaction_ends() {
    let server = server();
    let conn = manual(&server).await;
    run(&conn, WRITE).await;
    conn.execute(BAD_WRITE, &[]).await.unwrap_err();
    for sql in [SQL, WRITE, DDL] {
        assert_error(
            conn.execute(sql, &[]).await,
            ErrorKind::TransactionFailed,
            "roll it back",
        );
    }
    assert_error(
        conn.set_autocommit(true).await,
        ErrorKind::TransactionFailed,
        "nothing was committed",
    );
    assert!(!conn.autocommit());
    run(&conn, WRITE).await;
    conn.commit().await.unwrap();
    assert_eq!(server.fates(WRITE), [RolledBack, Committed]);
}

#[tokio::test]
async fn a_write_beside_a_transaction_is_refused() {
    let server = server();
    let conn = manual(&server).await;
    let _tx = conn.begin().await.unwrap();
    run(&conn, SQL).await;
    assert_error(
        conn.execute(WRITE, &[]).await,
        ErrorKind::Usage,
        "Transaction is using",
    );
}
