//! A table for people. The first rows size its columns, and no value is ever cut.

use std::borrow::Cow;
use std::fmt::Write;
use std::io;

use bigquery_driver::{Columns, Record, SqlType, ValueRef};
use unicode_width::UnicodeWidthStr;

use super::text::TextFormat;
use crate::escape;

const SIZING_ROWS: usize = 1000;
/// Ends the sizing early when rows are large, or have thousands of columns.
const SIZING_BYTES: usize = 1 << 20;
/// A longer value juts out, so that one huge cell doesn't pad every row.
const MAX_WIDTH: usize = 120;

pub struct Table {
    columns: Vec<Layout>,
    /// The text of the cells that are not yet written, end to end.
    held: String,
    cells: Vec<HeldCell>,
    has_header: bool,
}

struct Layout {
    title: String,
    width: usize,
    aligns_right: bool,
}

struct HeldCell {
    end: usize,
    width: usize,
}

impl Table {
    pub fn new(columns: &Columns) -> Self {
        let columns = columns.iter().map(|column| {
            let title = escape::controls(column.name()).into_owned();
            Layout {
                width: title.width(),
                title,
                aligns_right: matches!(
                    column.sql_type(),
                    SqlType::Int64 | SqlType::Float64 | SqlType::Numeric | SqlType::BigNumeric
                ),
            }
        });
        Self {
            columns: columns.collect(),
            held: String::new(),
            cells: Vec::new(),
            has_header: false,
        }
    }

    fn hold(&mut self, row: Record<'_>) -> io::Result<()> {
        for (column, (_, cell)) in self.columns.iter_mut().zip(row.iter()) {
            let start = self.held.len();
            match cell.value() {
                ValueRef::String("NULL") => self.held.push_str("\"NULL\""),
                value => write!(self.held, "{value}").map_err(io::Error::other)?,
            }
            let spelled = &self.held[start..];
            let width = if spelled.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
                spelled.len()
            } else {
                if let Cow::Owned(escaped) = escape::controls(spelled) {
                    self.held.replace_range(start.., &escaped);
                }
                self.held[start..].width()
            };
            column.width = column.width.max(width.min(MAX_WIDTH));
            let end = self.held.len();
            self.cells.push(HeldCell { end, width });
        }
        Ok(())
    }

    fn release(&mut self, text: &mut Vec<u8>) {
        if !std::mem::replace(&mut self.has_header, true) {
            self.header(text);
        }
        let mut start = 0;
        for row in self.cells.chunks(self.columns.len()) {
            for (column, cell) in self.columns.iter().zip(row) {
                let spare = column.width.saturating_sub(cell.width);
                let left = if column.aligns_right { spare } else { 0 };
                push_cell(left, &self.held[start..cell.end], spare - left, text);
                start = cell.end;
            }
            text.extend_from_slice(b"|\n");
        }
        self.held.clear();
        self.cells.clear();
    }

    fn header(&self, text: &mut Vec<u8>) {
        self.rule(text);
        for column in &self.columns {
            let spare = column.width - column.title.width();
            push_cell(spare / 2, &column.title, spare.div_ceil(2), text);
        }
        text.extend_from_slice(b"|\n");
        self.rule(text);
    }

    fn rule(&self, text: &mut Vec<u8>) {
        for column in &self.columns {
            text.push(b'+');
            text.resize(text.len() + column.width + 2, b'-');
        }
        text.extend_from_slice(b"+\n");
    }
}

fn push_cell(left: usize, value: &str, right: usize, text: &mut Vec<u8>) {
    text.push(b'|');
    text.resize(text.len() + left + 1, b' ');
    text.extend_from_slice(value.as_bytes());
    text.resize(text.len() + right + 1, b' ');
}

impl TextFormat for Table {
    fn row(&mut self, row: Record<'_>, text: &mut Vec<u8>) -> io::Result<()> {
        self.hold(row)?;
        if self.has_header
            || self.cells.len() >= SIZING_ROWS * self.columns.len()
            || self.held.len() + size_of_val(&self.cells[..]) >= SIZING_BYTES
        {
            self.release(text);
        }
        Ok(())
    }

    fn end(&mut self, text: &mut Vec<u8>) {
        self.release(text);
        self.rule(text);
    }
}
