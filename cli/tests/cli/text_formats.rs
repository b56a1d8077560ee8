use bigquery_conformance::server::{Table, Value, ids, row};
use bigquery_driver::serde_json::{self, Value as Json, json};

use crate::fixture::{every_type, printed, query, run, serving};

fn strings<const N: usize>(values: [Option<&str>; N]) -> Table {
    Table::new("s STRING", values.map(|value| row![value]))
}

#[test]
fn csv_spells_every_type() {
    let expected = concat!(
        "b,i,f,n,bn,s,y,d,t,dt,ts,iv,g,j,r,a,st\n",
        "true,-9223372036854775808,1.5,-0.000000001,1.00000000000000000000000000000000000001,",
        "é,AP8=,0001-01-01,23:59:59.000001,2024-01-31T12:30:00,9999-12-31 23:59:59.999999,",
        r#"1-2 -3 0:0:0.000001,POINT(1 2),"{""k"":1}","[2024-01-01, UNBOUNDED)","[1,2]","#,
        r#""{""x"":null,""spans"":[""0-0 1 0:0:0""]}""#,
        "\n,,,,,,,,,,,,,,,[],\n",
    );
    assert_eq!(printed(every_type(), "csv"), expected);
}

#[test]
fn csv_quotes_and_tells_null_from_empty() {
    let rows = [
        row!["", Vec::<u8>::new()],
        row![Value::Null, Value::Null],
        row!["say \"a\"", Value::Null],
        row!["a\nb", Value::Null],
        row!["a\r", Value::Null],
        row!["\x1b[2J", Value::Null],
    ];
    assert_eq!(
        printed(Table::new("s STRING, y BYTES", rows), "csv"),
        "s,y\n\"\",\"\"\n,\n\"say \"\"a\"\"\",\n\"a\nb\",\n\"a\r\",\n\x1b[2J,\n"
    );
}

#[test]
fn csv_has_no_blank_line() {
    let csv = printed(strings([None, Some(" "), Some("a")]), "csv");
    assert_eq!(csv, "s\n\"\"\n\" \"\na\n");
}

#[test]
fn json_has_text_for_scalars() {
    let rows: Json = serde_json::from_str(&printed(every_type(), "json")).unwrap();
    let values = json!({
        "b": "true", "i": "-9223372036854775808", "f": "1.5", "n": "-0.000000001",
        "bn": "1.00000000000000000000000000000000000001", "s": "é", "y": "AP8=",
        "d": "0001-01-01", "t": "23:59:59.000001", "dt": "2024-01-31T12:30:00",
        "ts": "9999-12-31 23:59:59.999999", "iv": "1-2 -3 0:0:0.000001", "g": "POINT(1 2)",
        "j": "{\"k\":1}", "r": "[2024-01-01, UNBOUNDED)", "a": ["1", "2"],
        "st": {"x": null, "spans": ["0-0 1 0:0:0"]},
    });
    let keys = values.as_object().unwrap().keys();
    let mut nulls: Json = keys.map(|key| (key, Json::Null)).collect();
    nulls["a"] = json!([]);
    assert_eq!(rows, json!([values, nulls]));
}

#[test]
fn jsonl_is_typed() {
    let text = printed(every_type(), "jsonl");
    let parse = |line| serde_json::from_str(line).unwrap();
    let rows: Vec<Json> = text.lines().map(parse).collect();
    let values = json!({
        "b": true, "i": i64::MIN, "f": 1.5, "n": "-0.000000001",
        "bn": "1.00000000000000000000000000000000000001", "s": "é", "y": "AP8=",
        "d": "0001-01-01", "t": "23:59:59.000001", "dt": "2024-01-31T12:30:00",
        "ts": "9999-12-31T23:59:59.999999Z", "iv": "1-2 -3 0:0:0.000001", "g": "POINT(1 2)",
        "j": {"k": 1}, "r": {"start": "2024-01-01", "end": null}, "a": [1, 2],
        "st": {"x": null, "spans": ["0-0 1 0:0:0"]},
    });
    assert_eq!((rows.len(), &rows[0]), (2, &values));
    assert_eq!(rows[1].get("i"), Some(&Json::Null));
    assert_eq!(rows[1].get("j"), None);
}

#[test]
fn table_aligns_and_escapes() {
    let rows = [
        row!["日本語", 1],
        row!["a\n\x1b", 1000],
        row!["NULL", -5],
        row![Value::Null, Value::Null],
    ];
    let expected = r#"+-----------+------+
|     s     |  n   |
+-----------+------+
| 日本語    |    1 |
| a\n\u001b | 1000 |
| "NULL"    |   -5 |
| NULL      | NULL |
+-----------+------+
"#;
    let table = Table::new("s STRING, n INT64", rows);
    assert_eq!(printed(table, "table"), expected);
}

#[test]
fn table_shows_every_type() {
    let table = printed(every_type(), "table");
    let lines = Vec::from_iter(table.lines());
    assert!(lines[3].contains("| 1-2 -3 0:0:0.000001 | POINT(1 2) | {\"k\":1} |"));
    assert_eq!(lines[4].matches("NULL").count(), 16);
    let is_aligned = |line: &&str| line.chars().count() == lines[0].len();
    assert!(lines.iter().all(is_aligned), "{table}");
}

#[test]
fn table_never_cuts_a_late_or_huge_value() {
    assert!(printed(ids(1001), "table").ends_with("| 999 |\n| 1000 |\n+------+\n"));
    let huge = "x".repeat(100_000);
    let table = printed(strings([Some(&huge), Some("a")]), "table");
    assert!(table.contains(&huge) && table.len() < huge.len() + 1000);
}

#[test]
fn picoseconds_are_kept() {
    let table = Table::new(
        "p TIMESTAMP(12)",
        [row!["2024-01-31 00:00:00.000000000001"]],
    );
    let server = serving(table);
    let csv = run(&mut query(&server, "csv", "auto")).ok();
    assert_eq!(csv, "p\n2024-01-31 00:00:00.000000000001\n");
}

#[test]
fn no_rows_still_give_the_frame() {
    assert_eq!(printed(ids(0), "csv"), "id\n");
    assert_eq!(printed(ids(0), "json"), "[]\n");
    assert_eq!(printed(ids(0), "jsonl"), "");
    assert_eq!(printed(ids(0), "table"), "+----+\n| id |\n+----+\n+----+\n");
}

#[test]
fn many_batches_give_every_row_once() {
    let expected: String = (0..30_000).map(|id| format!("{id}\n")).collect();
    assert_eq!(printed(ids(30_000), "csv"), format!("id\n{expected}"));
    let rows: Vec<Json> = serde_json::from_str(&printed(ids(30_000), "json")).unwrap();
    let expected = (0..30_000).map(|id| json!({"id": id.to_string()}));
    assert!(rows.into_iter().eq(expected));
}

#[test]
fn cells_of_every_length_stay_in_their_rows() {
    let text = |row: usize| "é\"x".chars().cycle().skip(row % 3).take(row % 70);
    let cells = move |row: usize| {
        row![
            row as i64,
            "y".repeat(row % 41),
            String::from_iter(text(row))
        ]
    };
    let table = Table::generate("id INT64, a STRING, b STRING", 20_000, cells);
    let lines = printed(table, "jsonl");
    let found = lines.lines().map(|line| line.parse::<Json>().unwrap());
    let expected = (0..20_000).map(
        |row| json!({"id": row, "a": "y".repeat(row % 41), "b": String::from_iter(text(row))}),
    );
    assert!(found.eq(expected));
}
