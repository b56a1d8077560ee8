//! Rows on standard output. Each format streams, writes nothing until the first row or the end has
//! come, and writes its ending only after the last row.

mod arrow;
mod csv;
mod json;
mod parquet;
mod parquet_types;
mod table;
mod text;

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

use bigquery_driver::ResultSet;
use clap::builder::EnumValueParser;
use clap::{Arg, ArgMatches, ValueEnum};

use crate::failure::Failure;

/// As much as a Linux pipe holds.
const CHUNK_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Json,
    Jsonl,
    Arrow,
    Parquet,
}

impl Format {
    const FLAG: &str = "format";

    pub fn flag() -> Arg {
        Arg::new(Self::FLAG)
            .long(Self::FLAG)
            .value_name("FORMAT")
            .value_parser(EnumValueParser::<Self>::new())
            .help("How rows are written [default: table]")
            .global(true)
    }

    pub fn chosen(matches: &ArgMatches) -> Self {
        matches.get_one(Self::FLAG).copied().unwrap_or_default()
    }
}

pub struct Output {
    format: Format,
    out: BufWriter<StdoutLock<'static>>,
    is_terminal: bool,
}

impl Output {
    /// Call this before running a statement, so that a refusal costs nothing.
    pub fn stdout(format: Format) -> Result<Self, Failure> {
        let is_terminal = io::stdout().is_terminal();
        if is_terminal && matches!(format, Format::Arrow | Format::Parquet) {
            let message = "this format is binary: send it to a file or a pipe, not to a terminal";
            return Err(Failure::Usage(message.to_owned()));
        }
        Ok(Self {
            format,
            out: BufWriter::with_capacity(CHUNK_BYTES, io::stdout().lock()),
            is_terminal,
        })
    }

    pub async fn write(mut self, rows: &mut ResultSet) -> Result<(), Failure> {
        let columns = &rows.columns().clone();
        match self.format {
            Format::Table => text::write(table::Table::new(columns), rows, &mut self).await,
            Format::Csv => text::write(csv::Csv::new(columns), rows, &mut self).await,
            Format::Json => text::write(json::JsonArray::new(columns), rows, &mut self).await,
            Format::Jsonl => text::write(json::JsonLines, rows, &mut self).await,
            Format::Arrow => arrow::write(rows, &mut self.out).await,
            // Parquet's writer has a buffer of its own, and needs a sink that is `Send`. The lock
            // is re-entrant, so this thread may write through a second handle.
            Format::Parquet => parquet::write(rows, io::stdout()).await,
        }?;
        Ok(self.out.flush()?)
    }
}
