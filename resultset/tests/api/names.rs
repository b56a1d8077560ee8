use bigquery_resultset::{DatasetName, TableName};

use crate::{assert_fails, parsed};

#[test]
fn table_names_parse_in_every_spelling() {
    for (text, parts) in [
        ("t", (None, None, "t")),
        ("d.t$20240101", (None, Some("d"), "t$20240101")),
        ("my-p.d.t", (Some("my-p"), Some("d"), "t")),
        ("my-p:d.étude 1", (Some("my-p"), Some("d"), "étude 1")),
        ("`my-p`.`d`.`t`", (Some("my-p"), Some("d"), "t")),
        ("example.com:p.d.t", (Some("example.com:p"), Some("d"), "t")),
        ("example.com:p:d.t", (Some("example.com:p"), Some("d"), "t")),
    ] {
        let name: TableName = parsed(text);
        assert_eq!((name.project(), name.dataset(), name.table()), parts);
        assert_eq!(parsed::<TableName>(&name.quoted()), name);
    }
}

#[test]
fn malformed_names_are_refused() {
    for text in [
        "",
        "d.",
        ".t",
        "p..t",
        "p:d",
        "a.b.c.d",
        "example.com:p.t",
        "d.a/b",
        "../d.t",
        "d.a\nb",
    ] {
        assert_fails(text.parse::<TableName>(), &["not a table name"]);
    }
    assert_fails("a.b.c".parse::<DatasetName>(), &["not a dataset name"]);
}
