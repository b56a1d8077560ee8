//! The one Arrow form of each type, and the way back. It is the form that Storage Read sends, so
//! that its batches pass through untouched.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, IntervalUnit, Schema, SchemaRef, TimeUnit};

use crate::{Column, Columns, Error, ErrorKind, Result, SqlType};

const EXTENSION: &str = "ARROW:extension:name";
const EXTENSION_METADATA: &str = "ARROW:extension:metadata";
const GEOGRAPHY: &str = "google:sqlType:geography";
const JSON: &str = "google:sqlType:json";
const RANGE_KEY: &str = "google:sqlType";
/// Names the type of a text column that Google has no marker for.
const TYPE_KEY: &str = "bigquery:type";

impl Columns {
    /// The schema of the batches that hold these columns.
    pub fn to_arrow(&self) -> SchemaRef {
        Arc::new(Schema::new(arrow_fields(self)))
    }

    /// The columns of a schema in the form that [`Columns::to_arrow`] gives.
    pub fn from_arrow(fields: &Fields) -> Result<Self> {
        fields.iter().map(|field| column(field)).collect()
    }
}

impl Column {
    /// The Arrow field that holds this column.
    pub fn to_arrow(&self) -> Field {
        let data_type = data_type(self.sql_type(), self.digits().unwrap_or_default());
        // As in Storage Read, an array's marker sits on the list and not on its items.
        Field::new(self.name(), data_type, self.is_nullable())
            .with_metadata(markers(self.sql_type().element()))
    }
}

fn arrow_fields(columns: &Columns) -> Fields {
    columns.iter().map(Column::to_arrow).collect()
}

fn data_type(sql_type: &SqlType, digits: (u8, u8)) -> DataType {
    let (precision, scale) = (digits.0, digits.1.cast_signed());
    match sql_type {
        SqlType::Bool => DataType::Boolean,
        SqlType::Int64 => DataType::Int64,
        SqlType::Float64 => DataType::Float64,
        SqlType::Numeric => DataType::Decimal128(precision, scale),
        SqlType::BigNumeric => DataType::Decimal256(precision, scale),
        SqlType::Bytes => DataType::Binary,
        SqlType::Date => DataType::Date32,
        SqlType::Time => DataType::Time64(TimeUnit::Microsecond),
        SqlType::DateTime => DataType::Timestamp(TimeUnit::Microsecond, None),
        SqlType::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        SqlType::Interval => DataType::Interval(IntervalUnit::MonthDayNano),
        SqlType::String
        | SqlType::Geography
        | SqlType::Json
        | SqlType::TimestampPicos
        | SqlType::Other(_) => DataType::Utf8,
        SqlType::Range(element) => DataType::Struct(arrow_fields(&range_bounds(element))),
        SqlType::Struct(fields) => DataType::Struct(arrow_fields(fields)),
        SqlType::Array(element) => DataType::new_list(data_type(element, digits), true),
    }
}

/// A range is stored as a struct of these two fields, each NULL where it is unbounded.
pub(crate) fn range_bounds(element: &SqlType) -> Columns {
    ["start", "end"]
        .into_iter()
        .map(|name| Column::new(name, element.clone()))
        .collect()
}

fn markers(sql_type: &SqlType) -> HashMap<String, String> {
    let pairs: &[(&str, &str)] = match sql_type {
        SqlType::DateTime => &[(EXTENSION, "google:sqlType:datetime")],
        SqlType::Interval => &[(EXTENSION, "google:sqlType:interval")],
        SqlType::Json => &[(EXTENSION, JSON)],
        SqlType::Geography => &[
            (EXTENSION, GEOGRAPHY),
            (EXTENSION_METADATA, r#"{"encoding": "WKT"}"#),
        ],
        SqlType::Range(_) => &[(RANGE_KEY, "range")],
        SqlType::TimestampPicos | SqlType::Other(_) => &[(TYPE_KEY, sql_type.name())],
        _ => &[],
    };
    pairs
        .iter()
        .map(|&(key, value)| (key.to_owned(), value.to_owned()))
        .collect()
}

fn column(field: &Field) -> Result<Column> {
    let column = Column::new(field.name(), sql_type(field, field.data_type())?)
        .with_nullable(field.is_nullable());
    let element = match field.data_type() {
        DataType::List(item) => item.data_type(),
        other => other,
    };
    Ok(match *element {
        DataType::Decimal128(precision, scale) | DataType::Decimal256(precision, scale)
            if column.digits() != Some((precision, scale.cast_unsigned())) =>
        {
            column.with_digits(precision, scale.cast_unsigned())
        }
        _ => column,
    })
}

fn sql_type(field: &Field, data_type: &DataType) -> Result<SqlType> {
    let marker = |key: &str| field.metadata().get(key).map(String::as_str);
    Ok(match data_type {
        DataType::Boolean => SqlType::Bool,
        DataType::Int64 => SqlType::Int64,
        DataType::Float64 => SqlType::Float64,
        DataType::Decimal128(_, 0..=9) => SqlType::Numeric,
        DataType::Decimal256(_, 0..=38) => SqlType::BigNumeric,
        DataType::Binary => SqlType::Bytes,
        DataType::Date32 => SqlType::Date,
        DataType::Time64(TimeUnit::Microsecond) => SqlType::Time,
        DataType::Timestamp(TimeUnit::Microsecond, None) => SqlType::DateTime,
        DataType::Timestamp(TimeUnit::Microsecond, Some(_)) => SqlType::Timestamp,
        DataType::Interval(IntervalUnit::MonthDayNano) => SqlType::Interval,
        DataType::Utf8 => match (marker(EXTENSION), marker(TYPE_KEY)) {
            (Some(JSON), _) => SqlType::Json,
            (Some(GEOGRAPHY), _) => SqlType::Geography,
            (_, Some(name)) => SqlType::from_name(name),
            _ => SqlType::String,
        },
        DataType::Struct(bounds) if marker(RANGE_KEY) == Some("range") && bounds.len() == 2 => {
            SqlType::range(sql_type(&bounds[0], bounds[0].data_type())?)
        }
        DataType::Struct(fields) => SqlType::Struct(Columns::from_arrow(fields)?),
        DataType::List(item) if !matches!(item.data_type(), DataType::List(_)) => {
            SqlType::array(sql_type(field, item.data_type())?)
        }
        other => {
            let name = field.name();
            return Err(Error::new(
                ErrorKind::Unsupported,
                format!("column `{name}`: the Arrow type {other} is not one that a result holds"),
            ));
        }
    })
}
