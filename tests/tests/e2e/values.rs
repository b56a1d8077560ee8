//! Values are exact on every path, or an error that names the column.

use bigquery_conformance::server::Value::{Interval, Null, Struct};
use bigquery_conformance::server::{Call, Fault, Server, Table, Value, row};
use bigquery_driver::ReadPath::{FirstPage, RestPages, StorageRead};
use bigquery_driver::chrono::{DateTime, NaiveDate, Utc};
use bigquery_driver::{BigNumeric, ErrorKind, Numeric, Range, Record, Row, SqlType, TableRead};
use serde_json::json;

use crate::harness::*;

/// The table's rows from the first page, from later pages and from Storage Read.
async fn on_every_path(server: Server, table: Table) -> Vec<Vec<Row>> {
    server.on_any(table);
    server.fault(Call::Query, Fault::Pass);
    server.fault(Call::Query, Fault::ShortPage(0));
    let mut readings = Vec::new();
    for (options, path) in [
        ("", FirstPage),
        ("", RestPages),
        ("read_api=storage", StorageRead),
    ] {
        let rows = select(&server, options, SQL).await.unwrap();
        assert_path(&rows, path);
        readings.push(all_rows(rows).await);
    }
    readings
}

/// The table's rows as a query's result and as a stored table, under each `read_api`.
async fn always_over_rest(table: Table, why: &str) -> Vec<Vec<Row>> {
    let server = Server::start().page_rows(1);
    server.on_any(table.clone()).table("ds.t", table);
    let mut readings = Vec::new();
    for options in ["read_api=auto", "read_api=storage"] {
        let read = TableRead::new("ds.t".parse().unwrap());
        let stored = connect(&server, options).await.read_table(read).await;
        for rows in [
            select(&server, options, SQL).await.unwrap(),
            stored.unwrap(),
        ] {
            assert_path(&rows, RestPages);
            let reason = rows.statistics().read_reason.as_deref().unwrap();
            assert!(reason.contains(why), "{reason}");
            readings.push(all_rows(rows).await);
        }
    }
    assert!(!server.calls().into_iter().any(Call::is_grpc));
    readings
}

fn texts(rows: &[Row], column: &str) -> Vec<String> {
    let text = |row: &Row| row.get_value(column).unwrap().to_string();
    rows.iter().map(text).collect()
}

#[tokio::test]
async fn a_large_integer_is_the_same_by_name_and_position_and_no_i32() {
    let numbers = [
        3_000_000_000,
        -2_147_483_649,
        (1 << 53) + 1,
        i64::MIN,
        i64::MAX,
    ];
    let table = Table::new("big INT64", numbers.map(|n| row![n]));
    for rows in on_every_path(Server::start(), table).await {
        assert_eq!(rows.len(), numbers.len());
        for (row, number) in rows.iter().zip(numbers) {
            assert_eq!(
                (row.get_i64("BIG").unwrap(), row.get_i64(0).unwrap()),
                (number, number)
            );
            let words = "column `big` (INT64) can't be read as i32";
            assert_error(row.get::<i32>("big"), ErrorKind::Conversion, words);
            assert_error(row.get::<i32>(0), ErrorKind::Conversion, words);
            assert_error(row.get_i64("bog"), ErrorKind::ColumnNotFound, "`big`");
        }
    }
}

#[tokio::test]
async fn timestamps_are_exact_as_integers_and_as_exponent_text() {
    let instants = [
        "1337-01-02 03:04:05.678901",
        "9999-12-31 23:59:59.999999",
        "0001-01-01 00:00:00.000001",
        "1969-12-31 23:59:59.999999",
        "1970-01-01 00:00:00",
        "1970-01-01 00:00:00.000001",
        "1970-01-01 00:00:07",
        "2262-04-12 00:00:00.000001",
    ];
    let schema = "at TIMESTAMP, list ARRAY<TIMESTAMP>, span RANGE<TIMESTAMP>";
    let table = Table::new(
        schema,
        instants.map(|at| row![at, [at], Value::range(at, Null)]),
    );
    for server in [Server::start(), Server::start().exponent_timestamps()] {
        for rows in on_every_path(server, table.clone()).await {
            assert_eq!(texts(&rows, "at"), instants);
            for (row, text) in rows.iter().zip(instants) {
                let at: DateTime<Utc> = format!("{text}Z").parse().unwrap();
                assert_eq!(row.get_timestamp("at").unwrap(), at);
                assert_eq!(row.get::<Vec<DateTime<Utc>>>("list").unwrap(), [at]);
                let span: Range<DateTime<Utc>> = row.get("span").unwrap();
                assert_eq!((span.start, span.end), (Some(at), None));
            }
        }
    }
}

#[tokio::test]
async fn decimals_keep_every_digit() {
    let numerics = [
        "9007199254740993.000000001",
        "-99999999999999999999999999999.999999999",
        "-0.000000001",
    ];
    let big_numerics = [
        "578960446186580977117854925043439539266.34992332820282019728792003956564819967",
        "-578960446186580977117854925043439539266.34992332820282019728792003956564819968",
        "0.00000000000000000000000000000000000001",
    ];
    let cells = numerics
        .into_iter()
        .zip(big_numerics)
        .map(|(n, b)| row![n, b]);
    for rows in on_every_path(
        Server::start(),
        Table::new("n NUMERIC, b BIGNUMERIC", cells),
    )
    .await
    {
        assert_eq!(texts(&rows, "n"), numerics);
        assert_eq!(texts(&rows, "b"), big_numerics);
        assert_eq!(rows[0].get::<BigNumeric>("b").unwrap(), BigNumeric::MAX);
        assert_eq!(rows[1].get::<BigNumeric>("b").unwrap(), BigNumeric::MIN);
        assert_eq!(rows[1].get::<Numeric>("n").unwrap(), Numeric::MIN);
        assert_error(rows[0].get::<Numeric>("b"), ErrorKind::Conversion, "`b`");
        assert_error(rows[0].get::<i64>("n"), ErrorKind::Conversion, "`n`");
    }
}

#[tokio::test]
async fn null_is_never_zero_false_or_empty() {
    let schema = "i INT64, b BOOL, f FLOAT64, s STRING, y BYTES, n NUMERIC, d DATE, j JSON";
    let zeros = row![0, false, 0.0, "", Vec::new(), "0", 0, "null"];
    for rows in on_every_path(Server::start(), Table::new(schema, [vec![Null; 8], zeros])).await {
        let (nulls, zeros) = (&rows[0], &rows[1]);
        assert!((0..8).all(|at| nulls.is_null(at).unwrap() && !zeros.is_null(at).unwrap()));
        assert_eq!(nulls.get::<Option<i64>>("i").unwrap(), None);
        assert_eq!(nulls.get::<Option<bool>>("b").unwrap(), None);
        assert_eq!(zeros.get::<Option<i64>>("i").unwrap(), Some(0));
        assert_eq!(zeros.get::<Option<bool>>("b").unwrap(), Some(false));
        assert_error(nulls.get_i64("i"), ErrorKind::Conversion, "NULL");
        assert_error(nulls.get_bool("b"), ErrorKind::Conversion, "NULL");
        assert_error(nulls.get_str("s"), ErrorKind::Conversion, "NULL");
    }
}

#[tokio::test]
async fn a_null_record_a_record_of_nulls_and_a_record_of_zeros_differ() {
    let records = [Null, Struct(row![Null, Null]), Struct(row![0, false])];
    let table = Table::new(
        "r STRUCT<i INT64, b BOOL>, outer STRUCT<r STRUCT<i INT64, b BOOL>>",
        records.map(|record| row![record.clone(), Struct(vec![record])]),
    );
    let expected = [r#"{"i":null,"b":null}"#, r#"{"i":0,"b":false}"#];
    for rows in on_every_path(Server::start(), table).await {
        assert_eq!(rows[0].get::<Option<Record>>("r").unwrap(), None);
        assert_eq!(texts(&rows, "r")[1..], expected);
        let nested = ["null", expected[0], expected[1]].map(|r| format!(r#"{{"r":{r}}}"#));
        assert_eq!(texts(&rows, "outer"), nested);
    }
}

#[tokio::test]
async fn a_nested_values_text_has_its_own_names_and_not_the_wires() {
    let table = Table::new(
        "s STRUCT<id INT64, tags ARRAY<STRUCT<k STRING>>>, wire ARRAY<STRUCT<f STRING, v JSON>>",
        [row![
            Struct(row![1, [Struct(row!["a"])]]),
            [Struct(row!["\"", r#"{"v":1}"#])]
        ]],
    );
    for rows in on_every_path(Server::start(), table).await {
        assert_eq!(texts(&rows, "s"), [r#"{"id":1,"tags":[{"k":"a"}]}"#]);
        assert_eq!(texts(&rows, "wire"), [r#"[{"f":"\"","v":{"v":1}}]"#]);
    }
}

#[tokio::test]
async fn an_unknown_type_gives_its_raw_text_and_harms_no_other_column() {
    let table = Table::new(
        "a INT64, new VECTOR, s STRUCT<deep ARRAY<VECTOR>>, z DATE",
        [
            row![1, "<1 2>", Struct(row![["x"]]), "2024-01-31"],
            row![2, Null, Null, Null],
        ],
    );
    for rows in always_over_rest(table, "`new` is of an unknown type").await {
        assert_eq!(
            rows[0].columns()[1].sql_type(),
            &SqlType::Other("VECTOR".into())
        );
        assert_eq!(rows[0].get_str("new").unwrap(), "<1 2>");
        let expected = json!([
            {"a": 1, "new": "<1 2>", "s": {"deep": ["x"]}, "z": "2024-01-31"},
            {"a": 2, "new": null, "s": null, "z": null},
        ]);
        assert_eq!(json!(rows), expected);
    }
}

#[tokio::test]
async fn picoseconds_come_whole_over_rest() {
    let instants = [
        "2024-01-31 12:30:00.123456789012",
        "1969-12-31 23:59:59.999999999999",
    ];
    let micros = "9999-12-31 23:59:59.999999";
    let table = Table::new(
        "s STRUCT<at TIMESTAMP(12)>, plain TIMESTAMP, span RANGE<TIMESTAMP>",
        instants.map(|at| row![Struct(row![at]), micros, Value::range(Null, micros)]),
    );
    let mut readings = always_over_rest(table.clone(), "`at` has picoseconds").await;
    // A result that fits one page has no job to ask again.
    let server = Server::start();
    server.on_any(table);
    readings.push(all_rows(select(&server, "", SQL).await.unwrap()).await);
    for rows in readings {
        let at = |row: &Row| {
            row.get_record("s")
                .unwrap()
                .get_value(0)
                .unwrap()
                .to_string()
        };
        assert_eq!(Vec::from_iter(rows.iter().map(at)), instants);
        assert_eq!(texts(&rows, "plain"), [micros; 2]);
        assert_eq!(texts(&rows, "span")[0], format!("[UNBOUNDED, {micros})"));
    }
}

#[tokio::test]
async fn a_required_range_keeps_its_open_bounds_over_rest() {
    let ranges = [
        Value::range(Null, "1970-01-01"),
        Value::range("1970-01-01", Null),
    ];
    let table = Table::new("stay RANGE<DATE> NOT NULL", ranges.map(|range| row![range]));
    let epoch = NaiveDate::from_ymd_opt(1970, 1, 1);
    for rows in always_over_rest(table, "`stay` is a REQUIRED RANGE").await {
        let stays = rows
            .iter()
            .map(|row| row.get::<Range<NaiveDate>>(0).unwrap());
        let bounds = Vec::from_iter(stays.map(|stay| (stay.start, stay.end)));
        assert_eq!(bounds, [(None, epoch), (epoch, None)]);
    }
}

#[tokio::test]
async fn an_interval_past_arrows_range_names_its_column() {
    // In the first row, and then after other rows have reached the cursor.
    for (count, bad_row) in [(1, 0), (60_000, 1500), (60_000, 59_000)] {
        let server = Server::start();
        let schema = "id INT64, s STRUCT<wait INTERVAL>";
        server.on_any(Table::generate(schema, count, move |at| {
            let hours = if at == bad_row { 2_562_048 } else { 1 };
            row![
                at as i64,
                Struct(row![Interval(0, 0, hours * 3_600_000_000)])
            ]
        }));
        for options in ["read_api=auto", "read_api=rest", "read_api=storage"] {
            let read = async { read_ids(&mut select(&server, options, SQL).await?).await };
            assert_error(read.await, ErrorKind::Conversion, "column `s.wait`");
        }
    }
}
