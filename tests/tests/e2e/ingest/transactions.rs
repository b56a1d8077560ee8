//! An ingest that joins a connection's transaction.

use bigquery_conformance::server::{Fate, Outcome};
use bigquery_driver::{Config, Connection, ErrorKind, blocking};

use super::*;
use crate::harness::*;

const DML: &str = "DELETE FROM d.other WHERE TRUE";

async fn in_transaction(server: &Server) -> BigQueryConnection {
    server.on(DML, Outcome::delete(1));
    let conn = connect(server, "dataset=d").await;
    conn.set_autocommit(false).await.unwrap();
    conn.execute_update(DML, &[]).await.unwrap();
    conn
}

#[tokio::test]
async fn the_rows_share_the_transactions_fate() {
    for (mode, committed) in [
        (
            IngestMode::Append,
            vec![row![1, "ann"], row![2, "bob"], row![2, "bo"]],
        ),
        (IngestMode::Replace, vec![row![2, "bo"]]),
        (IngestMode::ReplaceRows, vec![row![2, "bo"]]),
        (by(&["id"]), vec![row![1, "ann"], row![2, "bo"]]),
    ] {
        let server = with_people();
        for commits in [false, true] {
            let conn = in_transaction(&server).await;
            let done = conn
                .ingest(&into("t", mode.clone()), batches(people(&[2], &["bo"])))
                .await;
            assert_eq!((done.unwrap().rows, table_count(&conn).await), (1, 1));
            assert_unchanged(&server);
            match commits {
                true => conn.commit().await.unwrap(),
                false => conn.rollback().await.unwrap(),
            }
        }
        assert_eq!(server.rows("d.t"), committed, "{mode:?}");
    }
}

#[tokio::test]
async fn a_failure_before_the_statement_leaves_the_transaction_unharmed() {
    let server = with_people();
    let conn = in_transaction(&server).await;
    let other = frame([("age", ints(vec![1]))]);
    assert_error(
        ingest(&conn, IngestMode::Replace, other.clone()).await,
        ErrorKind::Usage,
        "pending",
    );
    let create = conn
        .ingest(&into("new", IngestMode::Create), batches(other))
        .await;
    assert_error(create, ErrorKind::Usage, "pending");
    let null_id = frame([("id", ints(vec![None::<i64>]))]);
    ingest(&conn, IngestMode::ReplaceRows, null_id)
        .await
        .unwrap_err();
    let twice = ingest(&conn, by(&["id"]), people(&[3, 3], &["a", "b"])).await;
    assert_error(twice, ErrorKind::Usage, "several");
    server.data_job(Outcome::failure(403, "quotaExceeded", "too many loads"));
    let unloaded = ingest(&conn, IngestMode::Append, people(&[3], &["cy"])).await;
    assert_error(unloaded, ErrorKind::QuotaExceeded, "unchanged");

    conn.commit().await.unwrap();
    assert_eq!(server.fates(DML), [Fate::Committed]);
    assert_unchanged(&server);
    assert_eq!(table_count(&conn).await, 1);
}

#[tokio::test]
async fn a_failed_transaction_takes_no_upload() {
    let server = with_people();
    let conn = in_transaction(&server).await;
    conn.set_rollback_only("a test").await.unwrap();
    let refused = ingest(&conn, IngestMode::Append, people(&[3], &["cy"])).await;
    assert_error(refused, ErrorKind::TransactionFailed, "roll it back");
    assert!(server.requests(Call::StartUpload).is_empty());
}

#[test]
fn a_blocking_ingest_reads_its_rows_on_the_callers_thread() {
    let server = with_people();
    let conn = blocking::Connection::new(Config::from_url(&server.url()).unwrap()).unwrap();
    let caller = std::thread::current().id();
    let batch = people(&[3], &["cy"]);
    let schema = batch.schema();
    let rows = futures_util::stream::once(async move {
        assert_eq!(std::thread::current().id(), caller);
        Ok(batch)
    });
    conn.ingest(&into("d.t", by(&["id"])), Batches::new(schema, rows))
        .unwrap();
    assert_eq!(server.rows("d.t").len(), 3);
}
