//! The JSON form of each value. No two values of one type share a form.

use serde::ser::{Error, Serialize, SerializeMap, Serializer};
use serde_json::value::RawValue;

use super::plain::{self, Ink, Short};
use crate::{Record, Row, SqlType, Value, ValueRef};

impl Serialize for ValueRef<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Null => serializer.serialize_none(),
            Self::Bool(value) => serializer.serialize_bool(value),
            Self::Int64(value) => serializer.serialize_i64(value),
            Self::Float64(value) if value.is_finite() => serializer.serialize_f64(value),
            Self::String(text) | Self::Geography(text) | Self::TimestampPicos(text) => {
                serializer.serialize_str(text)
            }
            Self::Timestamp(at) => {
                let mut text = Short::new();
                plain::put_datetime(&mut text, at.naive_utc(), b'T');
                text.put(b"Z");
                serializer.serialize_str(text.as_str())
            }
            // The text is passed on, not parsed into numbers that might round. In valid JSON a
            // line break can only be spacing, and a row must fit on one line.
            Self::Json(text) => match serde_json::from_str::<&RawValue>(text) {
                Ok(raw) if !text.contains(['\n', '\r']) => raw.serialize(serializer),
                Ok(_) => RawValue::from_string(text.replace(['\n', '\r'], " "))
                    .map_err(S::Error::custom)?
                    .serialize(serializer),
                Err(_) => serializer.serialize_str(text),
            },
            Self::Range(range) => range.0.serialize(serializer),
            Self::Array(array) => serializer.collect_seq(array.iter().map(|cell| cell.value())),
            Self::Struct(record) => record.serialize(serializer),
            _ => {
                let mut text = Short::new();
                match plain::put_value(&mut text, self) {
                    true => serializer.serialize_str(text.as_str()),
                    false => serializer.collect_str(self),
                }
            }
        }
    }
}

impl Serialize for Record<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        for (column, cell) in self.iter() {
            // In a JSON column `null` is a value, so SQL NULL is the absence of the key.
            if !(cell.is_null() && *column.sql_type() == SqlType::Json) {
                object.serialize_entry(column.name(), &cell.value())?;
            }
        }
        object.end()
    }
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.record().serialize(serializer)
    }
}

/// As a [`ValueRef`] is, but that bytes stay bytes. So a struct's value is a row for any write.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Bytes(bytes) => serializer.serialize_bytes(bytes),
            Self::Array(_, items) => serializer.collect_seq(items),
            Self::Range(_, range) => range.serialize(serializer),
            Self::Struct(fields) => {
                let mut object = serializer.serialize_map(Some(fields.len()))?;
                for (name, value) in fields {
                    match value {
                        // A JSON column takes only a string type for JSON text.
                        Self::String(text) => object.serialize_entry(name, text)?,
                        value => object.serialize_entry(name, value)?,
                    }
                }
                object.end()
            }
            scalar => {
                let mut cut = scalar.clone();
                cut.cut_times();
                cut.check(&cut.sql_type()).map_err(S::Error::custom)?;
                cut.as_scalar().serialize(serializer)
            }
        }
    }
}
