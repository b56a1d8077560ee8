//! Ingests into a session's temporary tables.

use bigquery_conformance::server::{Fault, Outcome};
use bigquery_driver::{Connection, ErrorKind};

use super::*;
use crate::harness::*;

const LOOK: &str = "SELECT * FROM _SESSION.`t` LIMIT 0";

async fn fill(conn: &BigQueryConnection, mode: IngestMode, batch: RecordBatch) -> Result<u64> {
    let ingest = into("t", mode).temporary(true);
    Ok(conn.ingest(&ingest, batches(batch)).await?.rows)
}

async fn in_session(server: &Server) -> BigQueryConnection {
    let conn = connect(server, "dataset=d").await;
    conn.open_session().await.unwrap();
    conn
}

/// The temporary `t` has these columns, and a query on it names `_hidden.t`.
fn with_temporary(columns: &str) -> Server {
    let server = with_people();
    server.on(LOOK, Table::new(columns, Vec::<Vec<_>>::new()));
    let hidden = json!({"projectId": "test-project", "datasetId": "_hidden", "tableId": "t"});
    let refer =
        move |job: &mut Json| job["statistics"]["query"]["referencedTables"] = json!([hidden]);
    server.always(Call::GetJob, Fault::edit(refer));
    server
}

fn prices() -> RecordBatch {
    frame([("price", texts(&["1.5", "1.25"]))])
}

async fn stored(conn: &BigQueryConnection) -> Json {
    let rows = conn
        .execute_select("SELECT * FROM t ORDER BY id", &[])
        .await;
    json!(all_rows(rows.unwrap()).await)
}

#[tokio::test]
async fn declared_sizes_come_from_the_hidden_table() {
    let server = with_temporary("price NUMERIC");
    server.table("_hidden.t", Table::new("price NUMERIC", [row!["1"]]));
    let sized = json!([{"name": "price", "type": "NUMERIC", "precision": "4", "scale": "1"}]);
    server.describe("_hidden.t", json!({"schema": {"fields": sized}}));
    let conn = in_session(&server).await;
    let refused = fill(&conn, IngestMode::Append, prices()).await.unwrap_err();
    assert!(refused.message().contains("row 1"), "{refused}");
    let append = into("t", IngestMode::Append).temporary(true);
    let sessionless = conn.client().ingest(&append, batches(prices())).await;
    assert_error(sessionless, ErrorKind::Usage, "needs a connection");
    assert_unchanged(&server);
    assert_eq!(table_count(&conn).await, 1);
}

#[tokio::test]
async fn a_decimal_whose_scale_is_unknown_is_refused() {
    for (status, reason, columns) in [
        (403, "accessDenied", "id INT64, Price NUMERIC"),
        (404, "notFound", "price ARRAY<STRUCT<net BIGNUMERIC>>"),
    ] {
        let server = with_temporary(columns);
        server.always(Call::GetTable, Fault::error(status, reason, "no"));
        let conn = in_session(&server).await;
        let refused = fill(&conn, IngestMode::Append, prices()).await;
        assert_error(refused, ErrorKind::Unsupported, "might be rounded");
        assert!(server.requests(Call::StartUpload).is_empty());
    }
}

#[tokio::test]
async fn a_permanent_namesake_is_no_stand_in() {
    let server = with_people();
    server.on(
        LOOK,
        Outcome::failure(404, "notFound", "Not found: Table t"),
    );
    let conn = in_session(&server).await;
    let refused = fill(&conn, IngestMode::Append, people(&[3], &["cy"])).await;
    assert_error(refused, ErrorKind::NotFound, "no temporary table");
    assert_unchanged(&server);
}

#[tokio::test]
async fn an_upsert_makes_the_table_and_then_merges() {
    let Some(conn) = emulator("").await else {
        return;
    };
    let upsert =
        async |ids: &[i64], names: &[&str]| fill(&conn, by(&["id"]), people(ids, names)).await;
    let twice = upsert(&[1, 1], &["a", "b"]).await;
    assert_error(twice, ErrorKind::Usage, "several");
    assert_eq!(upsert(&[1, 2], &["ann", "bob"]).await.unwrap(), 2);
    assert_eq!(upsert(&[2, 3], &["bo", "cy"]).await.unwrap(), 2);
    let expected =
        json!([{"id": 1, "name": "ann"}, {"id": 2, "name": "bo"}, {"id": 3, "name": "cy"}]);
    assert_eq!(stored(&conn).await, expected);
}

/// The emulator's transaction doesn't see a table that was made after its first statement.
#[tokio::test]
async fn a_transaction_that_cant_see_the_staged_rows_takes_them_as_values() {
    let Some(conn) = emulator("").await else {
        return;
    };
    let table = "CREATE OR REPLACE TABLE fixes_the_snapshot (id INT64)";
    conn.execute(table, &[]).await.unwrap();
    conn.set_autocommit(false).await.unwrap();
    let first = "INSERT INTO fixes_the_snapshot VALUES (0)";
    conn.execute(first, &[]).await.unwrap();
    let (ann, mark) = (
        json!({"id": 1, "name": "ann"}),
        json!({"id": 2, "name": "?"}),
    );
    for (mode, batch, expected) in [
        (IngestMode::Create, people(&[], &[]), json!([])),
        (IngestMode::Replace, people(&[1], &["ann"]), json!([ann])),
        (IngestMode::Append, people(&[2], &["?"]), json!([ann, mark])),
        (IngestMode::ReplaceRows, people(&[2], &["?"]), json!([mark])),
    ] {
        fill(&conn, mode.clone(), batch).await.unwrap();
        assert_eq!(stored(&conn).await, expected, "{mode:?}");
    }
    // This shows that the staged rows are out of sight, since an upsert has no other way.
    let upsert = into("fixes_the_snapshot", by(&["id"]));
    let rows = batches(frame([("id", ints(vec![1]))]));
    let upsert = conn.ingest(&upsert, rows).await;
    assert_error(upsert, ErrorKind::Unsupported, "can't join");
    conn.commit().await.unwrap();
    assert_eq!(stored(&conn).await, json!([mark]));
}
