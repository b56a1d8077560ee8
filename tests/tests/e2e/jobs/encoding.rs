//! The file that an ingest uploads.

use std::sync::Arc;
use std::time::Duration;

use bigquery_conformance::server::{Call, Server, Table, Value, row};
use bigquery_driver::arrow_array::{
    ArrayRef, Float32Array, Float64Array, Int32Array, Int64Array, StringArray,
};
use bigquery_driver::{
    Batches, Error, Ingest, IngestMode, Ingested, RecordBatch, Result, TableRead,
};
use futures_util::stream::{self, StreamExt};

use super::{client, table};

const PARQUET: &[u8] = b"PAR1";
const GZIP: &[u8] = &[0x1f, 0x8b];

fn server_with(columns: &str) -> Server {
    let server = Server::start();
    server.table("d.t", Table::new(columns, Vec::<Vec<Value>>::new()));
    server
}

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true)))
        .unwrap()
}

fn ids(ids: impl IntoIterator<Item = i64>) -> RecordBatch {
    batch([("id", Arc::new(Int64Array::from_iter_values(ids)))])
}

async fn send(server: &Server, rows: Batches<'_>) -> Result<Ingested> {
    let ingest = Ingest::new(table("d.t"), IngestMode::Append);
    client(server, "").await.ingest(&ingest, rows).await
}

async fn append(server: &Server, batches: Vec<Result<RecordBatch>>) -> Result<Ingested> {
    let schema = batches[0].as_ref().unwrap().schema();
    send(server, Batches::new(schema, stream::iter(batches))).await
}

#[tokio::test]
async fn each_type_goes_in_a_form_that_holds_it() {
    let plain = "n INT64, x FLOAT64, yes BOOL, s STRING, b BYTES, price NUMERIC, day DATE, \
                 clock TIME, seen DATETIME, at TIMESTAMP, place GEOGRAPHY, tags ARRAY<STRING>, \
                 events ARRAY<STRUCT<k STRING, v ARRAY<INT64>>>";
    let values = row![
        i64::MIN,
        f64::NEG_INFINITY,
        true,
        "a\n\"\u{1f600}",
        &b"\0\xff"[..],
        "-99999999999999999999999999999.999999999",
        "0001-01-01",
        "23:59:59.999999",
        "9999-12-31 23:59:59.999999",
        "1969-12-31 23:59:59.999999",
        "POINT(1 2)",
        ["a", ""],
        [Value::Struct(row![Value::Null, [1, 2]])]
    ];
    let widest = "578960446186580977117854925043439539266.34992332820282019728792003956564819967";
    let stay = Value::range("2024-01-31", Value::Null);
    for (last, value, form) in [
        ("INT64", Value::from(1), PARQUET),
        ("BIGNUMERIC(40, 2)", "1.25".into(), PARQUET),
        ("BIGNUMERIC", widest.into(), GZIP),
        ("JSON", r#"{"a":[1]}"#.into(), GZIP),
        ("STRUCT<doc JSON>", Value::Struct(row!["1"]), GZIP),
        ("INTERVAL", Value::Interval(14, -3, 789), GZIP),
        ("RANGE<DATE>", stay, GZIP),
    ] {
        let columns = format!("{plain}, last {last}");
        let server = server_with(&columns);
        let rows = [[&values[..], &[value]].concat(), vec![Value::Null; 14]];
        server.table("d.source", Table::new(columns.as_str(), rows));
        let client = client(&server, "").await;
        let read = async |name| {
            let rows = client.read_table(TableRead::new(table(name))).await;
            rows.unwrap().next_batch().await.unwrap().unwrap()
        };
        let source = read("d.source").await;
        append(&server, vec![Ok(source.clone())]).await.unwrap();
        assert!(server.uploads()[0].starts_with(form), "{last}");
        assert_eq!(read("d.t").await, source, "{last}");
    }
}

#[tokio::test]
async fn batches_of_any_size_arrive_in_order_and_may_lack_columns() {
    const ROWS: i64 = 100_000;
    for other in ["ARRAY<INT64>", "JSON"] {
        let server = server_with(&format!("id INT64, price NUMERIC, s STRING, other {other}"));
        let small = (0..300).map(|id| ids([id]));
        let batches = small.chain([ids([]), ids(300..ROWS)]).map(Ok).collect();
        assert_eq!(append(&server, batches).await.unwrap().rows, ROWS as u64);
        let stored = server.rows("d.t").into_iter().map(|row| row[0].clone());
        assert!(stored.eq((0..ROWS).map(Value::from)), "{other}");
        assert!(server.uploads()[0].len() < 4 * ROWS as usize, "{other}");
    }
}

#[tokio::test]
async fn a_source_of_no_rows_loads() {
    for columns in ["id INT64", "id INT64, doc JSON"] {
        let server = server_with(columns);
        let rows = Batches::new(ids([]).schema(), stream::empty());
        assert_eq!(send(&server, rows).await.unwrap().rows, 0);
    }
}

#[tokio::test]
async fn the_error_names_the_first_bad_row() {
    let numbers = |bad: usize| -> ArrayRef {
        let text = |row| if row < bad { "1" } else { "x" };
        Arc::new(StringArray::from_iter_values((0..400_000).map(text)))
    };
    let server = server_with("a INT64, b INT64");
    let rows = batch([("a", numbers(200_005)), ("b", numbers(200_001))]);
    let later = Error::usage("a later failure");
    let error = append(&server, vec![Ok(rows), Err(later)])
        .await
        .unwrap_err();
    assert!(
        error.message().contains("row 200001: column `b`"),
        "{error}"
    );
    assert!(server.rows("d.t").is_empty());
}

#[tokio::test]
async fn a_batch_with_other_columns_is_refused() {
    let server = server_with("id INT64, n INT64");
    let other = batch([("n", Arc::new(Int64Array::from(vec![1])))]);
    let error = append(&server, vec![Ok(ids([1])), Ok(other)]).await;
    assert!(error.unwrap_err().message().contains("other columns"));
    assert!(server.rows("d.t").is_empty());
}

#[tokio::test]
async fn short_floats_keep_their_value_and_never_shorten_others() {
    let server = server_with("x FLOAT64");
    let short = batch([("x", Arc::new(Float32Array::from(vec![0.1])))]);
    let long = batch([("x", Arc::new(Float64Array::from(vec![0.1])))]);
    let mixed = append(&server, vec![Ok(short.clone()), Ok(long)]).await;
    assert!(mixed.unwrap_err().message().contains("other columns"));
    append(&server, vec![Ok(short)]).await.unwrap();
    assert_eq!(server.rows("d.t"), [row![f64::from(0.1_f32)]]);
}

#[tokio::test]
async fn short_integers_keep_their_value_in_a_column_of_any_number() {
    let server = server_with("n INT64, x FLOAT64");
    let least = || Arc::new(Int32Array::from(vec![i32::MIN + 1])) as ArrayRef;
    let short = batch([("n", least()), ("x", least())]);
    append(&server, vec![Ok(short)]).await.unwrap();
    assert_eq!(server.rows("d.t"), [row![-2_147_483_647, -2_147_483_647.0]]);
}

#[tokio::test]
async fn bytes_leave_before_a_slow_source_has_made_a_whole_chunk() {
    let server = server_with("id INT64");
    let scattered = ids((0..300_000_i64).map(|id| id.wrapping_mul(0x5851_f42d_4c95_7f2d)));
    let last = stream::once(async {
        while !server.calls().contains(&Call::UploadChunk) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        Err(Error::usage("the upload has begun"))
    });
    let rows = Batches::new(
        scattered.schema(),
        stream::iter([Ok(scattered)]).chain(last),
    );
    let sent = tokio::time::timeout(Duration::from_secs(60), send(&server, rows)).await;
    assert!(sent.unwrap().unwrap_err().message().contains("has begun"));
}
