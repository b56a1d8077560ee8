use std::collections::BTreeMap;

use bigquery_resultset::{ErrorKind, Numeric, Range, Value};
use chrono::{DateTime, NaiveDate, Utc};
use serde::Deserialize;
use serde_json::json;

use crate::{assert_fails, cell, parsed, row};

#[derive(Debug, Deserialize, PartialEq)]
enum Status {
    Open,
}

#[derive(Debug, Deserialize, PartialEq)]
struct Line {
    price: Numeric,
}

#[derive(Debug, Deserialize, PartialEq)]
struct Order<'a> {
    id: u32,
    note: Option<&'a str>,
    absent: Option<i64>,
    status: Status,
    at: DateTime<Utc>,
    stay: Range<NaiveDate>,
    blob: Vec<u8>,
    lines: Vec<Line>,
    extra: BTreeMap<String, i64>,
}

#[test]
fn a_struct_reads_by_name_in_any_case() {
    let (at, price) = (parsed("9999-12-31T23:59:59.999999Z"), Numeric::MAX);
    let stay = Range {
        start: Some(parsed("0001-01-01")),
        end: None,
    };
    let line = Value::record([("Price", price.into())]);
    let row = row([
        ("unused", 1.into()),
        ("note", "hi".into()),
        ("ID", 7.into()),
        ("status", "Open".into()),
        ("at", Value::Timestamp(at)),
        ("stay", stay.into()),
        ("blob", [1_u8, 2].into()),
        ("lines", Value::Array(line.sql_type(), vec![line])),
        ("extra", json!({"a": 1}).into()),
    ]);
    let expected = Order {
        id: 7,
        note: Some("hi"),
        absent: None,
        status: Status::Open,
        at,
        stay,
        blob: vec![1, 2],
        lines: vec![Line { price }],
        extra: [("a".into(), 1)].into(),
    };
    assert_eq!(row.deserialize::<Order>().unwrap(), expected);
    assert_eq!(
        row.deserialize::<serde_json::Value>().unwrap(),
        serde_json::to_value(&row).unwrap()
    );
}

#[test]
fn a_tuple_reads_by_position_and_takes_every_column() {
    let row = row([("a", 1.into()), ("b", "x".into())]);
    assert_eq!(row.deserialize::<(i64, String)>().unwrap(), (1, "x".into()));
    assert_fails(row.deserialize::<(i64,)>(), &["2 values"]);
    assert_fails(row.deserialize::<i64>(), &["2 columns"]);
}

#[test]
fn one_column_reads_as_its_value() {
    assert_eq!(cell(5).deserialize::<i64>().unwrap(), 5);
    assert_eq!(cell([1, 2]).deserialize::<Vec<i64>>().unwrap(), [1, 2]);
    assert_eq!(cell([1, 2]).deserialize::<(Vec<i64>,)>().unwrap().0, [1, 2]);
    let line = cell(Value::record([("price", 5.into())]));
    assert_eq!(
        line.deserialize::<Line>().unwrap(),
        Line { price: 5.into() }
    );
    assert_eq!(
        cell(None::<&str>).deserialize::<Option<String>>().unwrap(),
        None
    );
    assert_eq!(
        cell(Numeric::MIN).deserialize::<Numeric>().unwrap(),
        Numeric::MIN
    );
    assert_eq!(cell(5).deserialize::<Numeric>().unwrap(), 5.into());
}

#[test]
fn what_would_change_is_an_error_that_names_the_column() {
    assert_fails(
        cell((1_i64 << 53) + 1).deserialize::<(f64,)>(),
        &["`c`", "rounded"],
    );
    assert_fails(cell(0.1).deserialize::<(f32,)>(), &["`c`", "rounded"]);
    assert_fails(cell(256).deserialize::<(u8,)>(), &["`c`", "out of range"]);
    assert_fails(cell(None::<i64>).deserialize::<(i64,)>(), &["`c`", "NULL"]);
    assert_fails(cell("Shut").deserialize::<(Status,)>(), &["`c`", "Shut"]);
    assert_fails(
        cell(1).deserialize::<(String,)>(),
        &["`c` (INT64)", "as String"],
    );
    assert_eq!(
        cell(f64::NAN).deserialize::<serde_json::Value>().unwrap(),
        json!({"c": "NaN"})
    );
    assert_eq!(
        cell(1).deserialize::<Line>().unwrap_err().kind(),
        ErrorKind::ColumnNotFound
    );
    assert_fails(cell(1).deserialize::<Line>(), &["`price`"]);
}
