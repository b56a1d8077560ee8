//! The loop of the formats that people read, which go a row at a time.

use std::io::{self, Write};

use bigquery_driver::Record;

use super::{CHUNK_BYTES, Feed};
use crate::escape;
use crate::failure::Failure;

/// A format that appends UTF-8 to a buffer.
pub trait TextFormat: Sized {
    fn begin(&mut self, _text: &mut Vec<u8>) {}
    fn row(&mut self, row: Record<'_>, text: &mut Vec<u8>) -> io::Result<()>;
    fn end(&mut self, _text: &mut Vec<u8>) {}

    async fn write(mut self, rows: &mut Feed<'_>, mut out: TextOut<'_>) -> Result<(), Failure> {
        let mut text = Vec::with_capacity(2 * CHUNK_BYTES);
        let mut has_row = rows.next().await?;
        self.begin(&mut text);
        while has_row {
            self.row(rows.record()?, &mut text)?;
            has_row = rows.next_buffered();
            // The next batch may be long in coming, so this one is shown first.
            if !has_row || text.len() >= CHUNK_BYTES {
                out.send(&mut text)?;
                // Lets the caller give up in the middle of a large batch.
                tokio::task::yield_now().await;
            }
            has_row = has_row || rows.next().await?;
        }
        self.end(&mut text);
        Ok(out.send(&mut text)?)
    }
}

pub struct TextOut<'a> {
    pub out: &'a mut dyn Write,
    pub is_terminal: bool,
}

impl TextOut<'_> {
    pub fn send(&mut self, text: &mut Vec<u8>) -> io::Result<()> {
        if self.is_terminal {
            let text = String::from_utf8_lossy(text);
            self.out
                .write_all(escape::controls_except(&text, &['\n', '\t']).as_bytes())?;
        } else {
            self.out.write_all(text)?;
        }
        text.clear();
        self.out.flush()
    }
}
