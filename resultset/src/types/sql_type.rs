//! Types, and their GoogleSQL spelling.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Columns;
use crate::sql;

/// The type of a column, field or parameter. `Display` and `FromStr` use its GoogleSQL spelling.
/// Serde also keeps what that leaves out, such as a field's mode.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum SqlType {
    /// `BOOL`
    Bool,
    /// `INT64`
    Int64,
    /// `FLOAT64`
    Float64,
    /// `NUMERIC`
    Numeric,
    /// `BIGNUMERIC`
    BigNumeric,
    /// `STRING`
    String,
    /// `BYTES`
    Bytes,
    /// `DATE`
    Date,
    /// `TIME`
    Time,
    /// `DATETIME`
    DateTime,
    /// `TIMESTAMP`
    Timestamp,
    /// `TIMESTAMP(12)`, held as RFC 3339 text because no Arrow type has picoseconds.
    TimestampPicos,
    /// `INTERVAL`
    Interval,
    /// `GEOGRAPHY`, held as well-known text.
    Geography,
    /// `JSON`
    Json,
    /// `RANGE<T>`
    Range(Box<SqlType>),
    /// `ARRAY<T>`
    Array(Box<SqlType>),
    /// `STRUCT<…>`
    Struct(Columns),
    /// A type that this crate doesn't know, by the server's name for it. Its values are raw text.
    Other(String),
}

impl SqlType {
    /// How deep a type that is read from text or from Arrow may be nested. It spares the stack, and
    /// leaves room for BigQuery's 15 levels of repeated structs.
    pub const MAX_NESTING: usize = 32;

    /// The scalar type of this name, in GoogleSQL's or the legacy spelling and any letter case.
    /// A name that isn't known gives [`SqlType::Other`].
    pub fn from_name(name: &str) -> Self {
        match name.to_ascii_uppercase().as_str() {
            "BOOL" | "BOOLEAN" => Self::Bool,
            "INT64" | "INTEGER" => Self::Int64,
            "FLOAT64" | "FLOAT" => Self::Float64,
            "NUMERIC" | "DECIMAL" => Self::Numeric,
            "BIGNUMERIC" | "BIGDECIMAL" => Self::BigNumeric,
            "STRING" => Self::String,
            "BYTES" => Self::Bytes,
            "DATE" => Self::Date,
            "TIME" => Self::Time,
            "DATETIME" => Self::DateTime,
            "TIMESTAMP" => Self::Timestamp,
            "TIMESTAMP(12)" => Self::TimestampPicos,
            "INTERVAL" => Self::Interval,
            "GEOGRAPHY" => Self::Geography,
            "JSON" => Self::Json,
            _ => Self::Other(name.to_owned()),
        }
    }

    /// `ARRAY<element>`
    pub fn array(element: Self) -> Self {
        Self::Array(Box::new(element))
    }

    /// `RANGE<element>`
    pub fn range(element: Self) -> Self {
        Self::Range(Box::new(element))
    }

    /// The name without its elements or fields: `INT64`, `ARRAY`, `STRUCT`.
    pub fn name(&self) -> &str {
        match self {
            Self::Bool => "BOOL",
            Self::Int64 => "INT64",
            Self::Float64 => "FLOAT64",
            Self::Numeric => "NUMERIC",
            Self::BigNumeric => "BIGNUMERIC",
            Self::String => "STRING",
            Self::Bytes => "BYTES",
            Self::Date => "DATE",
            Self::Time => "TIME",
            Self::DateTime => "DATETIME",
            Self::Timestamp => "TIMESTAMP",
            Self::TimestampPicos => "TIMESTAMP(12)",
            Self::Interval => "INTERVAL",
            Self::Geography => "GEOGRAPHY",
            Self::Json => "JSON",
            Self::Range(_) => "RANGE",
            Self::Array(_) => "ARRAY",
            Self::Struct(_) => "STRUCT",
            Self::Other(name) => name,
        }
    }

    /// The name in a table's schema: `INTEGER`, `FLOAT`, `BOOLEAN`, `RECORD`, or else [`name`](Self::name).
    pub(super) fn rest_name(&self) -> &str {
        match self {
            Self::Bool => "BOOLEAN",
            Self::Int64 => "INTEGER",
            Self::Float64 => "FLOAT",
            Self::Struct(_) => "RECORD",
            other => other.name(),
        }
    }

    /// The type of an array's elements; any other type is its own.
    pub fn element(&self) -> &Self {
        match self {
            Self::Array(element) => element,
            other => other,
        }
    }
}

impl fmt::Display for SqlType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        match self {
            Self::Range(element) | Self::Array(element) => write!(f, "<{element}>"),
            Self::Struct(fields) => {
                f.write_str("<")?;
                for (position, field) in fields.iter().enumerate() {
                    let separator = if position == 0 { "" } else { ", " };
                    let name = match sql::is_word(field.name()) {
                        true => field.name(),
                        false => &sql::quote_identifier(field.name()),
                    };
                    write!(f, "{separator}{name} {}", field.sql_type())?;
                }
                f.write_str(">")
            }
            _ => Ok(()),
        }
    }
}
