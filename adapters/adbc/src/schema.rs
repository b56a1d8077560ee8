//! The Arrow schemas of results and tables, with the metadata that the Go driver's users read.
//!
//! A decimal has its type's full width, so `NUMERIC(10,2)` is `decimal128(38, 9)`, with the
//! declaration in its metadata.

use std::collections::HashMap;

use bigquery_driver::arrow_schema::{Field, Schema};
use bigquery_driver::serde_json::json;
use bigquery_driver::{ArrowStyle, Column, Columns, Result, Statistics, TableInfo};
use bigquery_xdbc::Connection;

pub fn style(conn: &Connection) -> ArrowStyle {
    ArrowStyle {
        extensions: conn.options.arrow_extensions == Some(true),
        adbc: true,
    }
}

/// What isn't known has no key.
pub fn of_result(
    style: ArrowStyle,
    columns: &Columns,
    of: &Statistics,
    rows: Option<u64>,
) -> Schema {
    let number = |count: Option<u64>| count.map(|count| count.to_string());
    let dml = of.dml.map(|it| {
        json!({"InsertedRowCount": it.inserted, "DeletedRowCount": it.deleted, "UpdatedRowCount": it.updated})
    });
    let keys = [
        ("total_rows", number(rows)),
        ("query_id", of.job_id.clone().or(of.query_id.clone())),
        ("Statistics:TotalBytesProcessed", number(of.bytes_processed)),
        (
            "Statistics:Query:TotalBytesProcessed",
            number(of.bytes_processed),
        ),
        ("Statistics:Query:TotalBytesBilled", number(of.bytes_billed)),
        (
            "Statistics:Query:CacheHit",
            of.cache_hit.map(|it| it.to_string()),
        ),
        ("Statistics:Query:StatementType", of.statement_type.clone()),
        (
            "Statistics:Query:NumDMLAffectedRows",
            number(of.rows_affected),
        ),
        ("Statistics:Query:DMLStats", dml.map(|it| it.to_string())),
    ];
    let known = |(key, value): (_, Option<_>)| Some((format!("BIGQUERY:{key}"), value?));
    let metadata = HashMap::from_iter(keys.into_iter().filter_map(known));
    Schema::new_with_metadata(style.fields(columns), metadata)
}

/// What holds for all of several rows of parameters. The rest is told of one statement only.
pub fn of_several(one: &Statistics) -> Statistics {
    let mut all = Statistics::default();
    all.statement_type.clone_from(&one.statement_type);
    all.rows_affected = one.rows_affected;
    all
}

pub fn of_table(style: ArrowStyle, info: &TableInfo) -> Result<Schema> {
    let table = info.schema()?;
    let field = |column: &Column| -> Field {
        let field = style.field(column);
        let mut metadata = field.metadata().clone();
        for (key, text) in [
            ("Description", table.description(column.name())),
            (
                "DefaultValueExpression",
                table.default_value_expression(column.name()),
            ),
        ] {
            metadata.insert(key.to_owned(), text.unwrap_or_default().to_owned());
        }
        field.with_metadata(metadata)
    };
    let fields = Vec::from_iter(table.columns()?.iter().map(field));
    let details = [
        ("Description", info.description()),
        ("ViewQuery", info.view_sql()),
    ];
    let details = details.map(|(key, text)| (key.to_owned(), text.unwrap_or_default().to_owned()));
    Ok(Schema::new_with_metadata(fields, HashMap::from(details)))
}
