//! Types as text and through serde.

use bigquery_resultset::{Column, Columns, SqlType};

use crate::{assert_fails, parsed};

#[test]
fn a_type_reads_back_from_its_text() {
    for text in [
        "INT64",
        "TIMESTAMP(12)",
        "STRUCT<>",
        "ARRAY<STRUCT<é RANGE<DATE>, struct STRUCT<at TIMESTAMP(12)>, j JSON>>",
        r"STRUCT<`a, b>` BOOL, `` BYTES, `\`\\\u000a` TIME>",
    ] {
        assert_eq!(parsed::<SqlType>(text).to_string(), text);
    }
    assert_eq!(
        parsed::<SqlType>(" array < Integer > "),
        SqlType::array(SqlType::Int64)
    );
    for text in [
        "",
        "INT",
        "INT64 x",
        "NUMERIC(10, 2)",
        "STRUCT<a DATE NOT NULL>",
        "ARRAY",
        "ARRAY<>",
        "ARRAY<DATE",
        "ARRAY<DATE>>",
        "STRUCT<",
        "STRUCT<DATE>",
        "STRUCT<a DATE,>",
        "STRUCT<a DATE b DATE>",
        "STRUCT<'a' DATE>",
        r"STRUCT<`\u0` DATE>",
    ] {
        assert_fails(text.parse::<SqlType>(), &["no type"]);
    }
}

#[test]
fn a_column_list_has_sizes_and_modes_at_any_depth() {
    let text =
        "a numeric(10) NOT NULL, `b c` ARRAY<STRUCT<d ARRAY<BYTES(5)>, e BIGNUMERIC(76, 38)>>";
    let fields = vec![
        Column::new("d", SqlType::array(SqlType::Bytes)).with_max_length(5),
        Column::new("e", SqlType::BigNumeric).with_digits(76, 38),
    ];
    let expected = [
        (Column::new("a", SqlType::Numeric).with_digits(10, 0)).with_nullable(false),
        Column::new("b c", SqlType::array(SqlType::Struct(fields.into()))),
    ];
    assert_eq!(Columns::from_sql(text).unwrap()[..], expected);
    for (text, words) in [
        ("", "needs a name"),
        ("a VECTOR", "needs a type"),
        ("a DATE(1)", "needs a comma"),
        ("a STRING(0)", "needs a length"),
        ("a STRING(5, 1)", "needs )"),
        ("a NUMERIC(0)", "29 digits"),
        ("a NUMERIC(30)", "29 digits"),
        ("a NUMERIC(2, 3)", "29 digits"),
        ("a BIGNUMERIC(255, 255)", "38 after"),
    ] {
        assert_fails(Columns::from_sql(text), &[words]);
    }
}

#[test]
fn nesting_has_a_limit() {
    let nested = |depth| format!("{}DATE{}", "STRUCT<a ".repeat(depth), ">".repeat(depth));
    parsed::<SqlType>(&nested(SqlType::MAX_NESTING));
    for depth in [SqlType::MAX_NESTING + 1, 100_000] {
        assert_fails(nested(depth).parse::<SqlType>(), &["nested"]);
    }
}

#[test]
fn serde_keeps_all_of_a_type() {
    let fields = vec![
        Column::new("price", SqlType::Numeric).with_digits(10, 2),
        Column::new("new", SqlType::Other("VECTOR".into())).with_nullable(false),
    ];
    let sql_type = SqlType::array(SqlType::Struct(fields.into()));
    let json = serde_json::to_string(&sql_type).unwrap();
    assert_eq!(serde_json::from_str::<SqlType>(&json).unwrap(), sql_type);
}

#[test]
fn the_marks_of_earlier_releases_and_of_google_still_name_a_type() {
    use arrow_schema::{DataType, Field, Fields};
    let list = DataType::new_list(DataType::Utf8, true);
    let bounds = ["start", "end"].map(|name| Field::new(name, DataType::Date32, true));
    let bounds = DataType::Struct(Fields::from_iter(bounds));
    let extension = "ARROW:extension:name";
    for (data_type, key, mark, expected) in [
        (
            &list,
            "bigquery:type",
            "TIMESTAMP(12)",
            "ARRAY<TIMESTAMP(12)>",
        ),
        (&DataType::Utf8, "bigquery:type", "VECTOR", "VECTOR"),
        (&list, extension, "google:sqlType:json", "ARRAY<JSON>"),
        (&bounds, "google:sqlType", "range", "RANGE<DATE>"),
        (&bounds, "BIGQUERY:type", "RANGE", "RANGE<DATE>"),
        (&list, "BIGQUERY:type", "ARRAY<VECTOR>", "ARRAY<VECTOR>"),
        (&DataType::Utf8, "BIGQUERY:type", "BIGINT", "STRING"),
    ] {
        let metadata = std::collections::HashMap::from([(key.to_owned(), mark.to_owned())]);
        let field = Field::new("v", data_type.clone(), true).with_metadata(metadata);
        for read in [Columns::from_arrow, Columns::holding] {
            let columns = read(&Fields::from(vec![field.clone()])).unwrap();
            assert_eq!(columns[0].sql_type().to_string(), expected);
        }
    }
}
