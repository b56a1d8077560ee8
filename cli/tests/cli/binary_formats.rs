use arrow_ipc::reader::StreamReader;
use bigquery_conformance::server::{Field, Mode, Schema, Table, Type, Value, i256, ids, row};
use bigquery_driver::arrow_array::RecordBatchReader;
use bigquery_driver::{ResultSet, SqlType, serde_json};
use bytes::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::Compression;

use crate::fixture::{every_type, printed, query, run, serving};

fn read_back(table: Table, format: &str, read_api: &str) -> ResultSet {
    let bytes = run(&mut query(&serving(table), format, read_api)).ok_bytes();
    let reader: Box<dyn RecordBatchReader> = if format == "arrow" {
        assert!(bytes.ends_with(&[0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0]));
        Box::new(StreamReader::try_new(std::io::Cursor::new(bytes), None).unwrap())
    } else {
        let file = ParquetRecordBatchReaderBuilder::try_new(Bytes::from(bytes)).unwrap();
        Box::new(file.build().unwrap())
    };
    let schema = reader.schema();
    ResultSet::from_batches(schema, reader.map(Result::unwrap)).unwrap()
}

async fn as_jsonl(mut rows: ResultSet) -> String {
    let mut lines = String::new();
    while rows.next().await.unwrap() {
        lines += &serde_json::to_string(&rows.record().unwrap()).unwrap();
        lines.push('\n');
    }
    lines
}

fn extreme_big_numeric() -> Table {
    let prices = [Value::Struct(row![i256::MAX])];
    Table::new("prices ARRAY<STRUCT<most BIGNUMERIC>>", [row![prices]])
}

fn empty_struct() -> Table {
    let field = Field {
        name: "nothing".to_owned(),
        kind: Type::Struct(Vec::new()),
        mode: Mode::Nullable,
    };
    Table::new(Schema(vec![field]), [row![Value::Struct(Vec::new())]])
}

#[tokio::test]
async fn every_type_reads_back() {
    let expected = printed(every_type(), "jsonl");
    for (format, interval) in [("arrow", SqlType::Interval), ("parquet", SqlType::String)] {
        for read_api in ["rest", "storage"] {
            let rows = read_back(every_type(), format, read_api);
            let position = rows.columns().position("iv").unwrap();
            assert_eq!(*rows.columns()[position].sql_type(), interval);
            assert_eq!(as_jsonl(rows).await, expected, "{format} {read_api}");
        }
    }
}

#[test]
fn no_rows_still_give_the_schema() {
    for format in ["arrow", "parquet"] {
        let rows = read_back(ids(0), format, "auto");
        assert_eq!(rows.total_rows(), Some(0));
        assert_eq!(rows.columns()[0].name(), "id");
    }
}

#[tokio::test]
async fn what_parquet_cannot_hold_is_named_and_arrow_keeps_it() {
    let cases = [
        (extreme_big_numeric(), "column `prices.most`"),
        (empty_struct(), "column `nothing`"),
    ];
    for (table, column) in cases {
        let ended = run(&mut query(&serving(table.clone()), "parquet", "rest")).fails(1, column);
        assert!(ended.stdout.len() <= "PAR1".len());
        let rows = read_back(table.clone(), "arrow", "rest");
        let expected = run(&mut query(&serving(table), "jsonl", "rest")).ok();
        assert_eq!(as_jsonl(rows).await, expected);
    }
}

#[test]
fn parquet_row_groups_are_bounded_and_compressed() {
    const ROWS: i64 = 1_100_000;
    let server = serving(ids(ROWS as usize));
    let bytes = run(&mut query(&server, "parquet", "storage")).ok_bytes();
    let file = ParquetRecordBatchReaderBuilder::try_new(Bytes::from(bytes)).unwrap();
    let groups = file.metadata().row_groups();
    let rows = Vec::from_iter(groups.iter().map(|group| group.num_rows()));
    assert!(matches!(rows[..], [first, last] if first >= 1 << 20 && first + last == ROWS));
    assert_eq!(groups[0].column(0).compression(), Compression::SNAPPY);
}

#[tokio::test]
async fn parquet_keeps_the_order_of_columns_that_are_encoded_apart() {
    let schema = Vec::from_iter((0..37).map(|at| format!("c{at} INT64"))).join(", ");
    let cells = |row: usize| Vec::from_iter((0..37).map(|at| (37 * row as i64 + at).into()));
    let table = Table::generate(schema.as_str(), 3000, cells);
    let found = as_jsonl(read_back(table.clone(), "parquet", "rest")).await;
    assert_eq!(found, printed(table, "jsonl"));
}
