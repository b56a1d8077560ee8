//! The metadata that tells an Arrow field's BigQuery type. Frame libraries keep metadata that they
//! don't understand, so a label only chooses among the types that the field's Arrow type stands for.

use std::collections::HashMap;

use arrow_schema::{DataType, Field};

use super::parse;
use crate::sql::quote_identifier;
use crate::{Column, SqlType};

/// The key of an Arrow field's metadata that names its BigQuery type.
///
/// Its values are such as `INTEGER`, `FLOAT`, `BOOLEAN` and `RANGE<DATE>`; GoogleSQL's spellings
/// are read too. It counts only where the Arrow type agrees: text can be `JSON`, `GEOGRAPHY`,
/// `INTERVAL` or `TIMESTAMP(12)`, a decimal `BIGNUMERIC`, a struct of `start` and `end` a `RANGE`,
/// and Arrow's null type anything.
pub const TYPE_KEY: &str = "BIGQUERY:type";
/// Saved partitions and files may have this one. On a list, it names the elements' type.
const FORMER_TYPE_KEY: &str = "bigquery:type";
const PRECISION: &str = "BIGQUERY:precision";
const SCALE: &str = "BIGQUERY:scale";
const MAX_LENGTH: &str = "BIGQUERY:max_length";
/// Names that [`SqlType::from_name`] doesn't know, but that are no new type held as text.
const NOT_TEXT: [&str; 9] = [
    "ARRAY", "RANGE", "RECORD", "STRUCT", "INT", "BIGINT", "SMALLINT", "TINYINT", "BYTEINT",
];

pub(super) fn metadata(column: &Column) -> HashMap<String, String> {
    let mut pairs = HashMap::from([(TYPE_KEY.to_owned(), spelling(column.sql_type()))]);
    if let Some((precision, scale)) = column.declared_digits() {
        pairs.insert(PRECISION.to_owned(), precision.to_string());
        pairs.insert(SCALE.to_owned(), scale.to_string());
    }
    if let Some(length) = column.max_length() {
        pairs.insert(MAX_LENGTH.to_owned(), length.to_string());
    }
    pairs
}

/// As the Go ADBC driver spells it: REST's names, and every field's name quoted.
fn spelling(sql_type: &SqlType) -> String {
    match sql_type {
        SqlType::Array(element) => format!("ARRAY<{}>", spelling(element)),
        SqlType::Range(element) => format!("RANGE<{}>", spelling(element)),
        SqlType::Struct(fields) => {
            let field = |it: &Column| {
                let name = quote_identifier(it.name());
                format!("{name} {}", spelling(it.sql_type()))
            };
            let fields = Vec::from_iter(fields.iter().map(field));
            format!("STRUCT<{}>", fields.join(", "))
        }
        scalar => scalar.rest_name().to_owned(),
    }
}

/// What a field's metadata says that it is.
pub(super) struct Label {
    pub sql_type: SqlType,
    pub digits: Option<(u8, u8)>,
    pub max_length: Option<u64>,
}

impl Label {
    pub fn of(field: &Field) -> Option<Self> {
        let get = |key: &str| field.metadata().get(key).map(|text| text.trim());
        let Some(text) = get(TYPE_KEY) else {
            let element = SqlType::from_name(get(FORMER_TYPE_KEY)?);
            return Some(Self::from(match field.data_type() {
                DataType::List(_) | DataType::LargeList(_) => SqlType::array(element),
                _ => element,
            }));
        };
        let byte = |key| get(key)?.parse().ok();
        let own = parse::label(text)?;
        Some(Self {
            digits: own.declared_digits().or(byte(PRECISION).zip(byte(SCALE))),
            max_length: own.max_length().or_else(|| get(MAX_LENGTH)?.parse().ok()),
            sql_type: own.sql_type,
        })
    }

    pub fn is_range(&self) -> bool {
        self.sql_type.element().name() == "RANGE"
    }

    /// What a struct's label says of one of its fields.
    pub fn member(&self, name: &str) -> Option<Self> {
        let SqlType::Struct(fields) = self.sql_type.element() else {
            return None;
        };
        Some(fields[fields.position(name)?].sql_type().clone().into())
    }

    /// The type of text under this label. Parquet holds an `INTERVAL` as text.
    pub fn of_text(&self) -> SqlType {
        use SqlType::*;
        match self.sql_type.element() {
            Other(name) if NOT_TEXT.contains(&name.to_ascii_uppercase().as_str()) => String,
            text @ (Json | Geography | TimestampPicos | Interval | Other(_)) => text.clone(),
            _ => String,
        }
    }

    /// The column with the declared sizes, if it is of the type that they were declared for, and
    /// `held`, the digits of its Arrow type, are still those that the type is read with.
    pub fn size(&self, column: Column, held: Option<(u8, u8)>) -> Column {
        let element = self.sql_type.element();
        if element != column.sql_type().element() {
            return column;
        }
        match (element, self.digits, self.max_length, column.digits()) {
            (SqlType::String | SqlType::Bytes, _, Some(length @ 1..), _) => {
                column.with_max_length(length)
            }
            (_, Some(digits @ (precision, scale)), _, Some(full))
                if parse::digits_fit(digits, full)
                    && held.is_none_or(|held| held == full || held == digits) =>
            {
                column.with_digits(precision, scale)
            }
            _ => column,
        }
    }
}

impl From<SqlType> for Label {
    fn from(sql_type: SqlType) -> Self {
        Self {
            sql_type,
            digits: None,
            max_length: None,
        }
    }
}
