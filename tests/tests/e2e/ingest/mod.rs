//! Ingests, and the rules for schemas and replacing that loads and queries share with them.

mod emulator;
mod job_options;
mod replace;
mod schemas;
mod seeded;
mod staged;
mod temporary;
mod transactions;

use std::sync::Arc;

use bigquery_conformance::server::{Call, Server, Table, row};
use bigquery_driver::arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use bigquery_driver::{Batches, BigQueryConnection, Ingest, IngestMode, Ingested, Result};
use parquet::arrow::ArrowWriter;
use serde_json::{Value as Json, json};

use crate::harness::last_request;

fn ints<T>(values: Vec<T>) -> ArrayRef
where
    Int64Array: From<Vec<T>>,
{
    Arc::new(Int64Array::from(values))
}

fn texts(values: &[&str]) -> ArrayRef {
    Arc::new(StringArray::from(values.to_vec()))
}

/// Every column is nullable, as a frame's are.
fn frame<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    let columns = columns.map(|(name, array)| (name, array, true));
    RecordBatch::try_from_iter_with_nullable(columns).unwrap()
}

fn people(ids: &[i64], names: &[&str]) -> RecordBatch {
    frame([("id", ints(ids.to_vec())), ("name", texts(names))])
}

fn batches(batch: RecordBatch) -> Batches<'static> {
    Batches::new(batch.schema(), futures_util::stream::iter([Ok(batch)]))
}

fn into(table: &str, mode: IngestMode) -> Ingest {
    Ingest::new(table.parse().unwrap(), mode)
}

fn by(keys: &[&str]) -> IngestMode {
    IngestMode::Upsert(keys.iter().map(|&key| key.to_owned()).collect())
}

async fn ingest(
    conn: &BigQueryConnection,
    mode: IngestMode,
    batch: RecordBatch,
) -> Result<Ingested> {
    conn.ingest(&into("d.t", mode), batches(batch)).await
}

/// `d.t`, with the people 1 and 2.
fn with_people() -> Server {
    let server = Server::start();
    let rows = [row![1, "ann"], row![2, "bob"]];
    server.table("d.t", Table::new("id INT64 NOT NULL, name STRING", rows));
    server
}

#[track_caller]
fn assert_unchanged(server: &Server) {
    assert_eq!(server.rows("d.t"), [row![1, "ann"], row![2, "bob"]]);
}

fn tags() -> Json {
    json!({"names": ["projects/p/locations/us/taxonomies/1/policyTags/2"]})
}

fn tag_names(server: &Server) {
    let fields = json!([
        {"name": "id", "type": "INTEGER", "mode": "REQUIRED", "description": "Who"},
        {"name": "name", "type": "STRING", "policyTags": tags()},
    ]);
    server.describe("d.t", json!({"schema": {"fields": fields}}));
}

async fn fields(conn: &BigQueryConnection) -> Json {
    let table = conn.client().get_table(&"d.t".parse().unwrap()).await;
    table.unwrap().schema().unwrap().fields().into()
}

fn uploaded(server: &Server) -> Json {
    last_request(server, Call::StartUpload).body["configuration"]["load"].clone()
}

async fn table_count(conn: &BigQueryConnection) -> usize {
    let tables = conn.client().list_tables(&"d".parse().unwrap());
    tables.fetch_all().await.unwrap().len()
}

fn parquet_file(batch: &RecordBatch) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut writer = ArrowWriter::try_new(file.reopen().unwrap(), batch.schema(), None).unwrap();
    writer.write(batch).unwrap();
    writer.close().unwrap();
    file
}
