//! The formats with a line for each row. They are made on all cores, a column at a time, so that each
//! loop sees one type and reads its values in order.

use std::io;
use std::ops::Range;
use std::pin::pin;
use std::sync::Arc;

use bigquery_driver::{Cell, RecordBatch, RowBatch};
use futures_util::{TryStreamExt, stream};

use super::Feed;
use super::cores::{bytes_of, on_all_cores};
use super::text::TextOut;
use crate::failure::Failure;

/// So much is formatted at once, which keeps its text in the processor's cache.
const BLOCK_CELLS: usize = 32 << 10;
const BLOCK_BYTES: usize = 256 << 10;
/// Copying a fixed length needs no call, so a short cell is copied with what follows it.
const SHORT_CELL: usize = 32;

pub trait LineFormat: Send + Sync + Sized + 'static {
    /// What stands before each line but the first.
    const BETWEEN: &'static [u8] = b"";

    fn begin(&self, _text: &mut Vec<u8>) {}
    /// The cell, with any punctuation that parts it from its neighbour.
    fn cell(&self, position: usize, cell: Cell<'_>, text: &mut Vec<u8>) -> io::Result<()>;
    /// Makes a line of the cells from `start` on.
    fn finish_line(&self, start: usize, text: &mut Vec<u8>);
    fn end(&self, _has_rows: bool, _text: &mut Vec<u8>) {}

    async fn write(self, rows: &mut Feed<'_>, mut out: TextOut<'_>) -> Result<(), Failure> {
        let (format, columns) = (Arc::new(self), rows.columns().clone());
        let jobs = rows.batches().and_then(|batch| {
            let rows = RowBatch::new(&columns, &batch).map(Arc::new);
            let format = Arc::clone(&format);
            let jobs = rows.map_err(Failure::from).map(|rows| {
                stream::iter(blocks(&batch).map(move |block| {
                    let (format, rows) = (Arc::clone(&format), Arc::clone(&rows));
                    Ok(move || Ok(lines(&*format, &rows, block)?))
                }))
            });
            std::future::ready(jobs)
        });
        let mut blocks = pin!(on_all_cores(jobs.try_flatten()));
        let (mut edge, mut has_rows) = (Vec::new(), false);
        format.begin(&mut edge);
        while let Some(mut text) = blocks.try_next().await? {
            if !std::mem::replace(&mut has_rows, true) {
                text.splice(..Self::BETWEEN.len(), edge.drain(..));
            }
            out.send(&mut text)?;
            // Lets the caller give up, though the next block is ready.
            tokio::task::yield_now().await;
        }
        format.end(has_rows, &mut edge);
        Ok(out.send(&mut edge)?)
    }
}

fn blocks(batch: &RecordBatch) -> impl Iterator<Item = Range<usize>> + use<> {
    let rows = batch.num_rows();
    let count = (rows * batch.num_columns()).div_ceil(BLOCK_CELLS);
    let step = rows.div_ceil(count.max(bytes_of(batch) / BLOCK_BYTES).max(1));
    (0..rows)
        .step_by(step.max(1))
        .map(move |start| start..rows.min(start + step))
}

fn lines<F: LineFormat>(format: &F, batch: &RowBatch, rows: Range<usize>) -> io::Result<Vec<u8>> {
    let (height, width) = (rows.len(), batch.columns().len());
    let mut cells = Vec::with_capacity(16 * height * width);
    let mut ends = Vec::with_capacity(height * width + 1);
    ends.push(0);
    for position in 0..width {
        for cell in batch.cells(position, rows.clone()) {
            format.cell(position, cell, &mut cells)?;
            ends.push(cells.len());
        }
    }
    cells.extend_from_slice(&[0; SHORT_CELL]);

    let mut text = Vec::with_capacity(cells.len() + 4 * height);
    for row in 0..height {
        text.extend_from_slice(F::BETWEEN);
        let line_start = text.len();
        for place in (0..width).map(|position| position * height + row) {
            let (start, end) = (ends[place], ends[place + 1]);
            if end - start <= SHORT_CELL {
                let length = text.len() + end - start;
                text.extend_from_slice(&cells[start..start + SHORT_CELL]);
                text.truncate(length);
            } else {
                text.extend_from_slice(&cells[start..end]);
            }
        }
        format.finish_line(line_start, &mut text);
    }
    Ok(text)
}
