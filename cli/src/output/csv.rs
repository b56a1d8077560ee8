//! CSV with a header and the quoting of RFC 4180.

use std::io;

use bigquery_driver::{Cell, Columns, ValueRef};

use super::lines::LineFormat;

pub struct Csv(pub Columns);

impl LineFormat for Csv {
    fn begin(&self, text: &mut Vec<u8>) {
        let push_name = |name: &str, text: &mut Vec<u8>| push_field(name.as_bytes(), text);
        push_header(&self.0, push_name, text);
    }

    #[inline(always)]
    fn cell(&self, _: usize, cell: Cell<'_>, text: &mut Vec<u8>) -> io::Result<()> {
        match cell.value() {
            ValueRef::Null => {}
            ValueRef::String(string) => push_field(string.as_bytes(), text),
            // These never need quotes.
            value @ (ValueRef::Bool(_)
            | ValueRef::Int64(_)
            | ValueRef::Float64(_)
            | ValueRef::Numeric(_)
            | ValueRef::Date(_)
            | ValueRef::Time(_)
            | ValueRef::DateTime(_)
            | ValueRef::Timestamp(_)) => value.push_text(text)?,
            value => push_field(value.to_string().as_bytes(), text),
        }
        text.push(b',');
        Ok(())
    }

    fn finish_line(&self, start: usize, text: &mut Vec<u8>) {
        end_line(start, text);
    }
}

/// For spreadsheets, which need a byte order mark to read UTF-8, and run what looks like a formula.
pub struct ExcelCsv(pub Columns);

impl LineFormat for ExcelCsv {
    fn begin(&self, text: &mut Vec<u8>) {
        text.extend_from_slice("\u{feff}".as_bytes());
        push_header(&self.0, push_inert, text);
    }

    fn cell(&self, _: usize, cell: Cell<'_>, text: &mut Vec<u8>) -> io::Result<()> {
        match cell.value() {
            ValueRef::Null => {}
            value @ (ValueRef::Int64(_) | ValueRef::Numeric(_) | ValueRef::BigNumeric(_)) => {
                value.push_text(text)?
            }
            value @ ValueRef::Float64(number) if number.is_finite() => value.push_text(text)?,
            value => push_inert(&value.to_string(), text),
        }
        text.push(b',');
        Ok(())
    }

    fn finish_line(&self, start: usize, text: &mut Vec<u8>) {
        end_line(start, text);
    }
}

fn push_header(columns: &Columns, push_name: fn(&str, &mut Vec<u8>), text: &mut Vec<u8>) {
    let start = text.len();
    for column in columns {
        push_name(column.name(), text);
        text.push(b',');
    }
    end_line(start, text);
}

/// An apostrophe marks a cell as text. The quotes keep a spreadsheet that splits at `;` from finding
/// a formula further on.
fn push_inert(field: &str, text: &mut Vec<u8>) {
    let is_formula = field.starts_with(['\t', '\r'])
        || field
            .trim_start()
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    push_quoted(if is_formula { "'" } else { "" }, field.as_bytes(), text);
}

fn push_field(field: &[u8], text: &mut Vec<u8>) {
    // A fold has no early exit, which lets the compiler test many bytes at once.
    let is_special = |byte| matches!(byte, b',' | b'"' | b'\n' | b'\r');
    let has_special = field.iter().fold(false, |any, &b| any | is_special(b));
    if !has_special && !field.is_empty() {
        return text.extend_from_slice(field);
    }
    push_quoted("", field, text);
}

fn push_quoted(prefix: &str, field: &[u8], text: &mut Vec<u8>) {
    text.push(b'"');
    text.extend_from_slice(prefix.as_bytes());
    let mut start = 0;
    for quote in memchr::memchr_iter(b'"', field) {
        // The quote ends this piece, and starts the next.
        text.extend_from_slice(&field[start..=quote]);
        start = quote;
    }
    text.extend_from_slice(&field[start..]);
    text.push(b'"');
}

/// Replaces the last comma. Most readers skip a blank line, so one is quoted even if it is a NULL.
#[inline]
fn end_line(start: usize, text: &mut Vec<u8>) {
    text.truncate(start.max(text.len().saturating_sub(1)));
    if text[start..].iter().all(u8::is_ascii_whitespace) {
        text.insert(start, b'"');
        text.push(b'"');
    }
    text.push(b'\n');
}
