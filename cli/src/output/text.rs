//! The loop that all text formats share.

use std::io::{self, Write};

use bigquery_driver::{Record, ResultSet};

use super::{CHUNK_BYTES, Output};
use crate::escape;
use crate::failure::Failure;

/// A format that appends UTF-8 to a buffer.
pub trait TextFormat {
    fn begin(&mut self, _text: &mut Vec<u8>) {}
    fn row(&mut self, row: Record<'_>, text: &mut Vec<u8>) -> io::Result<()>;
    fn end(&mut self, _text: &mut Vec<u8>) {}
}

pub async fn write(
    mut format: impl TextFormat,
    rows: &mut ResultSet,
    output: &mut Output,
) -> Result<(), Failure> {
    let mut text = Vec::with_capacity(2 * CHUNK_BYTES);
    let mut has_row = rows.next().await?;
    format.begin(&mut text);
    while has_row {
        format.row(rows.record()?, &mut text)?;
        has_row = rows.next_buffered();
        // The next batch may be long in coming, so this one is shown first.
        if !has_row || text.len() >= CHUNK_BYTES {
            send(&mut text, output)?;
        }
        has_row = has_row || rows.next().await?;
    }
    format.end(&mut text);
    Ok(send(&mut text, output)?)
}

fn send(text: &mut Vec<u8>, output: &mut Output) -> io::Result<()> {
    if output.is_terminal {
        let text = String::from_utf8_lossy(text);
        let shown = escape::controls_except(&text, &['\n', '\t']);
        output.out.write_all(shown.as_bytes())?;
    } else {
        output.out.write_all(text)?;
    }
    text.clear();
    output.out.flush()
}
