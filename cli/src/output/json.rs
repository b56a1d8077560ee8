//! `json` and `prettyjson`, which are shaped as bq's, and `jsonl`, which is typed.

use std::io;

use bigquery_driver::{Cell, Columns, Record, SqlType, ValueRef, serde_json};
use serde::{Serialize, Serializer};

use super::lines::LineFormat;
use super::text::TextFormat;

/// Each column's name, escaped once, between a comma and a colon.
struct Keys(Vec<String>);

impl Keys {
    fn new(columns: &Columns) -> Self {
        let key = |name| format!(",{}:", serde_json::Value::from(name));
        Self(columns.iter().map(|column| key(column.name())).collect())
    }

    #[inline(always)]
    fn push(&self, position: usize, text: &mut Vec<u8>) {
        text.extend_from_slice(self.0[position].as_bytes());
    }
}

/// Puts braces around the members from `start` on, in place of the first one's comma.
#[inline]
fn close_object(start: usize, text: &mut Vec<u8>) {
    match text.get_mut(start) {
        Some(comma) => *comma = b'{',
        None => text.push(b'{'),
    }
    text.push(b'}');
}

#[inline]
fn push_string(string: &str, text: &mut Vec<u8>) -> io::Result<()> {
    // A fold has no early exit, which lets the compiler test many bytes at once.
    let is_escaped = |byte| matches!(byte, ..b' ' | b'"' | b'\\');
    if string.bytes().fold(false, |any, b| any | is_escaped(b)) {
        return Ok(serde_json::to_writer(text, string)?);
    }
    text.push(b'"');
    text.extend_from_slice(string.as_bytes());
    text.push(b'"');
    Ok(())
}

pub struct JsonLines(Keys);

impl JsonLines {
    pub fn new(columns: &Columns) -> Self {
        Self(Keys::new(columns))
    }
}

impl LineFormat for JsonLines {
    /// As a `Record` is serialised, with the commonest values spared the way through serde.
    #[inline(always)]
    fn cell(&self, position: usize, cell: Cell<'_>, text: &mut Vec<u8>) -> io::Result<()> {
        let value = cell.value();
        if matches!(value, ValueRef::Null) && *cell.sql_type() == SqlType::Json {
            return Ok(());
        }
        self.0.push(position, text);
        match value {
            ValueRef::Null => text.extend_from_slice(b"null"),
            ValueRef::Int64(_) | ValueRef::Bool(_) => value.push_text(text)?,
            ValueRef::String(string) => push_string(string, text)?,
            _ => serde_json::to_writer(text, &value)?,
        }
        Ok(())
    }

    fn finish_line(&self, start: usize, text: &mut Vec<u8>) {
        close_object(start, text);
        text.push(b'\n');
    }
}

pub struct JsonArray(Keys);

impl JsonArray {
    pub fn new(columns: &Columns) -> Self {
        Self(Keys::new(columns))
    }
}

impl LineFormat for JsonArray {
    const BETWEEN: &'static [u8] = b",\n";

    fn begin(&self, text: &mut Vec<u8>) {
        text.extend_from_slice(b"[\n");
    }

    fn cell(&self, position: usize, cell: Cell<'_>, text: &mut Vec<u8>) -> io::Result<()> {
        self.0.push(position, text);
        match cell.value() {
            ValueRef::String(string) => push_string(string, text),
            value => Ok(serde_json::to_writer(text, &ScalarsAsText(value))?),
        }
    }

    fn finish_line(&self, start: usize, text: &mut Vec<u8>) {
        close_object(start, text);
    }

    fn end(&self, has_rows: bool, text: &mut Vec<u8>) {
        // With no row, the beginning is still there.
        text.clear();
        text.extend_from_slice(if has_rows { b"\n]\n" } else { b"[]\n" });
    }
}

#[derive(Default)]
pub struct PrettyJson {
    has_rows: bool,
}

impl TextFormat for PrettyJson {
    fn begin(&mut self, text: &mut Vec<u8>) {
        text.push(b'[');
    }

    fn row(&mut self, row: Record<'_>, text: &mut Vec<u8>) -> io::Result<()> {
        if std::mem::replace(&mut self.has_rows, true) {
            text.push(b',');
        }
        let object = serde_json::to_vec_pretty(&ScalarsAsText(ValueRef::Struct(row)))?;
        for line in object.split(|&byte| byte == b'\n') {
            text.extend_from_slice(b"\n  ");
            text.extend_from_slice(line);
        }
        Ok(())
    }

    fn end(&mut self, text: &mut Vec<u8>) {
        text.extend_from_slice(if self.has_rows { b"\n]\n" } else { b"]\n" });
    }
}

struct ScalarsAsText<'a>(ValueRef<'a>);

impl Serialize for ScalarsAsText<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            ValueRef::Null => serializer.serialize_none(),
            ValueRef::String(string) => serializer.serialize_str(string),
            ValueRef::Array(array) => {
                serializer.collect_seq(array.iter().map(|cell| Self(cell.value())))
            }
            ValueRef::Struct(record) => {
                let fields = record.iter();
                serializer
                    .collect_map(fields.map(|(field, cell)| (field.name(), Self(cell.value()))))
            }
            scalar => serializer.collect_str(&scalar),
        }
    }
}
