//! The blocking API, with and without a runtime around it.

use std::time::Duration;

use bigquery_conformance::server::Fate::{Committed, Failed, Pending, RolledBack};
use bigquery_driver::{CancellationToken, ErrorKind, Result, Statement, blocking};

use super::*;
use crate::harness::{PATHS, assert_counts_up, assert_error, assert_path};

pub fn connect(server: &Server, options: &str) -> blocking::Connection {
    blocking::connect(&format!("{}&retry_delay=1ms&{options}", server.url())).unwrap()
}

pub fn read_ids(rows: &mut blocking::ResultSet) -> Result<Vec<i64>> {
    let mut ids = Vec::new();
    while rows.next()? {
        ids.push(rows.get(0)?);
    }
    Ok(ids)
}

fn wait_until(server: &Server, condition: impl Fn(&Server) -> bool) {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build();
    runtime.unwrap().block_on(server.wait_until(condition));
}

/// More batches than a Tokio task's budget, which nothing would refill.
fn read_many_batches() {
    let server = Server::start().page_rows(10).message_rows(10);
    server.on_any(ids(3000));
    for (options, path) in PATHS {
        let conn = connect(&server, options);
        let mut rows = conn.execute_select(SQL, &[]).unwrap();
        assert_counts_up(&read_ids(&mut rows).unwrap(), 3000);
        assert_path(&rows, path);
        assert!(conn.execute_select(SQL, &[]).unwrap().next().unwrap());
    }
}

#[test]
fn it_works_without_a_runtime() {
    read_many_batches();
}

#[tokio::test]
async fn it_works_inside_a_current_thread_runtime() {
    read_many_batches();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn it_works_on_the_threads_of_a_multi_thread_runtime() {
    tokio::spawn(async { read_many_batches() }).await.unwrap();
    tokio::task::spawn_blocking(read_many_batches)
        .await
        .unwrap();
}

#[test]
fn rows_come_as_batches_through_serde_and_by_iterator() {
    let server = server();
    let results = [3, 4, 5].map(|count| (SQL, ids(count).into()));
    server.on_any(Outcome::script(results));
    let mut rows = connect(&server, "")
        .execute("SELECT 3; SELECT 4; SELECT 5", &[])
        .unwrap();
    assert_eq!(rows.next_batch().unwrap().unwrap().num_rows(), 3);
    assert!(rows.next_result().unwrap());
    assert_counts_up(&rows.fetch_all::<i64>().unwrap(), 4);
    assert!(rows.next_result().unwrap() && !rows.next_result().unwrap());
    let last = rows.into_iter().map(|row| row.unwrap().get(0).unwrap());
    assert_counts_up(&Vec::from_iter(last), 5);
}

#[test]
fn another_thread_can_cancel() {
    let server = server();
    let (conn, token) = (connect(&server, ""), CancellationToken::new());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_until(&server, |s| s.runs(ENDLESS) == 1);
            token.cancel();
        });
        let stopped = conn.run(Statement::new(ENDLESS).with_cancel(token.clone()));
        assert_error(stopped, ErrorKind::Cancelled, "by the caller");
    });
    assert!(
        server
            .calls()
            .contains(&bigquery_conformance::server::Call::CancelJob)
    );
}

#[test]
fn a_timeout_needs_no_runtime_of_the_callers() {
    let server = server();
    let conn = connect(&server, "session=true");
    conn.open_session().unwrap();
    let mut options = bigquery_driver::QueryOptions::new();
    options.timeout = Some(Duration::from_millis(200));
    assert_error(
        conn.run(Statement::new(ENDLESS).with_options(options)),
        ErrorKind::Timeout,
        "200ms",
    );
    conn.close().unwrap();
    assert_eq!(server.fates(ENDLESS), [Failed]);
}

#[test]
fn transactions_commit_and_roll_back_and_a_drop_cleans_up() {
    let server = server();
    let conn = connect(&server, "");
    let changed = || {
        let tx = conn.begin().unwrap();
        assert_eq!(
            tx.execute_update(WRITE, &[]).unwrap().rows_affected(),
            Some(2)
        );
        tx
    };
    changed().commit().unwrap();
    changed().rollback().unwrap();
    drop(changed());
    wait_until(&server, |s| !s.fates(WRITE).contains(&Pending));

    conn.set_autocommit(false).unwrap();
    conn.execute(WRITE, &[]).unwrap();
    conn.commit().unwrap();
    conn.execute(WRITE, &[]).unwrap();
    drop(conn);
    wait_until(&server, all_ended);
    assert_eq!(
        server.fates(WRITE),
        [Committed, RolledBack, RolledBack, Committed, RolledBack]
    );
}
