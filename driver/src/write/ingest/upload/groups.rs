//! Batches of any size, cut and gathered into groups of about one size.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Fields, SchemaRef};
use bigquery_resultset::{Error, Result};
use futures_util::stream::{BoxStream, Fuse, Stream, StreamExt, unfold};

use super::Batches;
use super::parquet::short_type;
use crate::fit::arrow_sink::fixed_bytes;
use crate::fit::shape::Shape;
use crate::fit::slicing::sum_of_bytes;

/// The first groups are smaller, so that the line has work early.
const FIRST_BYTES: usize = 2 << 20;
/// But in a wide table they have this much of each column, to be worth compressing.
const FIRST_BYTES_A_COLUMN: usize = 16 << 10;
/// What an array takes beside its values. It bounds a group of very small batches.
const ARRAY_BYTES: usize = 128;

pub struct Group {
    pub first_row: u64,
    pub batches: Vec<RecordBatch>,
}

struct Gatherer<'a> {
    schema: SchemaRef,
    stream: Fuse<BoxStream<'a, Result<RecordBatch>>>,
    /// What the last group had no room for, or the failure that ended it.
    left: Option<Result<RecordBatch>>,
    rows: u64,
    /// The least that a row takes once it is cast.
    row_bytes: usize,
    group_bytes: usize,
    most_bytes: usize,
}

/// A failure comes after the rows before it, one of which may be bad, and is the last item.
pub fn gather<'a>(
    rows: Batches<'a>,
    shape: &Shape,
    most_bytes: usize,
) -> impl Stream<Item = Result<Group>> + Send + use<'a> {
    let first_bytes = FIRST_BYTES.max(shape.nodes * FIRST_BYTES_A_COLUMN);
    let gatherer = Gatherer {
        schema: Arc::clone(&rows.schema),
        stream: rows.stream.fuse(),
        left: None,
        rows: 0,
        row_bytes: fixed_bytes(&shape.row),
        group_bytes: first_bytes.min(most_bytes),
        most_bytes,
    };
    unfold(Some(gatherer), |gatherer| async move {
        let mut gatherer = gatherer?;
        let group = gatherer.next_group().await.transpose()?;
        let gatherer = group.is_ok().then_some(gatherer);
        Some((group, gatherer))
    })
}

impl Gatherer<'_> {
    async fn next_group(&mut self) -> Result<Option<Group>> {
        let first_row = self.rows;
        let mut batches = Vec::new();
        let mut room = self.group_bytes;
        while room > 0 {
            let batch = match self.next_batch().await {
                None => break,
                Some(Ok(batch)) if batch.num_rows() == 0 => continue,
                Some(Ok(batch)) => batch,
                Some(Err(failure)) if batches.is_empty() => return Err(failure),
                failure => {
                    self.left = failure;
                    break;
                }
            };
            let (head, bytes) = self.head(&batch, room);
            let taken = head.num_rows();
            room = room.saturating_sub(bytes + ARRAY_BYTES * head.num_columns());
            self.rows += taken as u64;
            batches.push(head);
            if taken < batch.num_rows() {
                self.left = Some(Ok(batch.slice(taken, batch.num_rows() - taken)));
                break;
            }
        }
        self.group_bytes = self.most_bytes.min(2 * self.group_bytes);
        Ok((!batches.is_empty()).then_some(Group { first_row, batches }))
    }

    async fn next_batch(&mut self) -> Option<Result<RecordBatch>> {
        if self.left.is_some() {
            return self.left.take();
        }
        // A source that blocks is never pending, and would keep the call from sending or stopping.
        tokio::task::yield_now().await;
        let batch = self.stream.next().await?;
        Some(batch.and_then(|batch| {
            match outline(batch.schema_ref().fields()).eq(outline(self.schema.fields())) {
                true => Ok(batch),
                false => Err(Error::usage(format!(
                    "the batch at row {} has other columns than the schema of its stream",
                    self.rows
                ))),
            }
        }))
    }

    /// The first rows that about fill `room`, at least one, and their size.
    fn head(&self, batch: &RecordBatch, room: usize) -> (RecordBatch, usize) {
        let mut rows = batch.num_rows().min(room.div_ceil(self.row_bytes));
        loop {
            let head = batch.slice(0, rows);
            let bytes = sum_of_bytes(head.columns()).max(rows * self.row_bytes);
            if rows == 1 || bytes <= room + room / 4 {
                return (head, bytes);
            }
            // Rows differ in size, so the guess is weighed again.
            rows = ((rows as u128 * room as u128 / bytes as u128) as usize).max(1);
        }
    }
}

/// What the file's own schema depends on. Other types may vary, since each batch is cast.
fn outline(fields: &Fields) -> impl Iterator<Item = (&String, Option<DataType>)> {
    (fields.iter()).map(|field| (field.name(), short_type(field.data_type())))
}
