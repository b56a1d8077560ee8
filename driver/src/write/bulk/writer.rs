//! A bulk write that is fed a little at a time.

use std::fmt;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::Schema;
use bigquery_resultset::{Error, ErrorKind, QueryOptions, Result, TableName};
use futures_util::Stream;
use serde::Serialize;
use tracing::field::Empty;

use super::append::{AppendEncoder, MAX_BYTES, arrow_error, too_large};
use super::stream::{Waits, WriteStream};
use super::{Delivery, WriteError, picoseconds};
use crate::core::Core;
use crate::fit::arrow_sink::{ArrowSink, fixed_bytes, wire_field};
use crate::fit::cast::{self, Unfit};
use crate::fit::encode::Encoder;
use crate::fit::shape::{Node, Shape};
use crate::fit::slicing::{USUAL_BYTES, rows_per_slice};
use crate::rest::TableRef;
use crate::scope::Scope;
use crate::write::IntoRows;

/// A bulk write over the Storage Write API. It holds at most `buffer_bytes` of rows.
///
/// Any failure ends it, and so does dropping one of its futures: every later call gives the same
/// error. If it is dropped unfinished, an all-or-nothing write stores nothing, and the others may
/// lack the rows since the last [`flush`](Self::flush).
///
/// Appends of about 1 MiB are pipelined. The stream reconnects whenever the rows change which
/// columns they leave to defaults, so keep such rows together. A `TIMESTAMP(12)` can have at most
/// nine decimals here.
///
/// ```no_run
/// # use bigquery_driver::{Client, Delivery, RecordBatch, Result};
/// # async fn example(client: Client, batch: RecordBatch) -> Result<()> {
/// let mut writer = client.writer("taxi.trips", Delivery::ExactlyOnce).await?;
/// writer.write_batch(&batch).await?;
/// let rows = writer.finish().await?;
/// # Ok(()) }
/// ```
#[must_use = "rows are stored only once the writer is flushed or finished"]
pub struct Writer {
    shape: Arc<Shape>,
    stream: WriteStream,
    appends: AppendEncoder,
    encoder: Encoder<ArrowSink>,
    /// The serde rows in `encoder`, in runs that leave the same columns to their defaults.
    runs: Vec<Run>,
    buffered_rows: usize,
    row_bytes: usize,
    state: State,
}

struct Run {
    end: usize,
    left_to_default: Vec<usize>,
}

enum State {
    Ready,
    /// If a call finds this, the one before it was dropped.
    Busy,
    Failed(WriteError),
}

impl Writer {
    /// `options` complete the table's name, and give `timeout` and `round_values`.
    pub(crate) async fn open(
        core: &Core,
        table: &TableName,
        delivery: Delivery,
        options: &QueryOptions,
    ) -> Result<Self> {
        let table = TableRef::resolve(table, Scope::new(core.project(), options))?;
        let waits = Waits {
            span: tracing::info_span!("bigquery.write", %table, ?delivery, rows = Empty),
            timeout: options.timeout,
        };
        let open = async {
            let shape = Shape::fetch(core.rest(), &table).await?;
            let stream = WriteStream::open(core, &table, delivery, waits.clone()).await?;
            Result::<_>::Ok((shape.rounding(options.round_values == Some(true)), stream))
        };
        let (shape, stream) = waits.clone().on(open).await?;
        Ok(Self {
            stream,
            appends: AppendEncoder::default(),
            encoder: Encoder::new(&shape, ArrowSink::new(&shape), false).cutting_times(),
            runs: Vec::new(),
            buffered_rows: 0,
            row_bytes: fixed_bytes(&shape.row),
            state: State::Ready,
            shape: Arc::new(shape),
        })
    }

    /// Adds a serde struct, a map, a `serde_json::Value` or JSON text as a `RawValue`.
    pub async fn write_row(&mut self, row: impl Serialize) -> Result<(), WriteError> {
        self.write_rows([row]).await
    }

    /// Adds many such rows, from an iterator or a `Stream`.
    pub async fn write_rows<S: Stream<Item = impl Serialize>>(
        &mut self,
        rows: impl IntoRows<S>,
    ) -> Result<(), WriteError> {
        self.write_stream(rows.into_rows()).await
    }

    pub(super) async fn write_stream(
        &mut self,
        rows: impl Stream<Item = impl Serialize>,
    ) -> Result<(), WriteError> {
        self.begin()?;
        let mut rows = pin!(rows);
        let write = async {
            loop {
                match poll_fn(|context| self.buffer(rows.as_mut(), context)).await {
                    Ok(false) => return Ok(()),
                    Ok(true) => self.send_buffered().await?,
                    Err(error) => {
                        let index = self.stream.rows_queued + self.buffered_rows as u64;
                        return Err(self.give_up(WriteError::of_row(index, error)).await);
                    }
                }
            }
        };
        let outcome = write.await;
        self.end(outcome)
    }

    /// Adds a batch. Its columns are matched by name, in any letter case, and cast exactly. Those
    /// that it lacks get their default values, or NULL.
    pub async fn write_batch(&mut self, batch: &RecordBatch) -> Result<(), WriteError> {
        self.begin()?;
        let outcome = self.cast_and_send(batch).await;
        self.end(outcome)
    }

    /// Waits until every row so far is acknowledged. Unless the write is all or nothing, they are
    /// then stored.
    pub async fn flush(&mut self) -> Result<(), WriteError> {
        self.begin()?;
        let outcome = self.drain().await;
        self.end(outcome)
    }

    /// Flushes, commits an all-or-nothing write, and gives the number of rows.
    pub async fn finish(mut self) -> Result<u64, WriteError> {
        self.flush().await?;
        self.stream.finish().await
    }

    #[inline]
    fn begin(&mut self) -> Result<(), WriteError> {
        match &self.state {
            State::Ready => {
                self.state = State::Busy;
                Ok(())
            }
            State::Failed(failure) => Err(failure.clone()),
            State::Busy => {
                let error = Error::new(ErrorKind::Cancelled, "an earlier call was dropped halfway");
                self.end(Err(self.stream.failure(error)))
            }
        }
    }

    #[inline]
    fn end(&mut self, outcome: Result<(), WriteError>) -> Result<(), WriteError> {
        self.state = outcome
            .clone()
            .map_or_else(State::Failed, |()| State::Ready);
        outcome
    }

    /// `true` if it has stopped because there is enough for a request.
    fn buffer(
        &mut self,
        mut rows: Pin<&mut impl Stream<Item = impl Serialize>>,
        context: &mut Context<'_>,
    ) -> Poll<Result<bool>> {
        while let Some(row) = ready!(rows.as_mut().poll_next(context)) {
            let bytes_before = self.encoder.sink.extra_bytes;
            self.encoder.put(&self.shape.row, &row)?;
            let sink = &mut self.encoder.sink;
            if sink.extra_bytes - bytes_before > 8 * MAX_BYTES {
                return Poll::Ready(Err(too_large()));
            }
            self.buffered_rows += 1;
            let (end, left) = (self.buffered_rows, &mut sink.left_to_default);
            match self.runs.last_mut() {
                Some(run) if run.left_to_default.iter().eq(&*left) => run.end = end,
                _ => self.runs.push(Run {
                    end,
                    left_to_default: left.clone(),
                }),
            }
            left.clear();
            if sink.extra_bytes + end * self.row_bytes >= USUAL_BYTES {
                return Poll::Ready(Ok(true));
            }
        }
        Poll::Ready(Ok(false))
    }

    async fn send_buffered(&mut self) -> Result<(), WriteError> {
        let shape = Arc::clone(&self.shape);
        let rows = std::mem::take(&mut self.buffered_rows);
        if rows == 0 {
            return Ok(());
        }
        let sink = &mut self.encoder.sink;
        sink.extra_bytes = 0;
        let arrays = shape
            .row
            .children
            .iter()
            .map(|column| sink.take(column, rows));
        let arrays: Vec<ArrayRef> = match arrays.collect() {
            Ok(arrays) => arrays,
            Err(why) => return Err(self.stream.failure(arrow_error(why))),
        };
        let mut start = 0;
        for Run {
            end,
            left_to_default,
        } in std::mem::take(&mut self.runs)
        {
            // BigQuery applies a default only to a column that the batch lacks.
            let columns = shape.row.children.iter().zip(&arrays);
            let columns = columns.filter(|(column, _)| !left_to_default.contains(&column.id));
            let columns = columns.map(|(column, array)| (column, array.slice(start, end - start)));
            self.send(columns.collect(), end - start).await?;
            start = end;
        }
        Ok(())
    }

    async fn cast_and_send(&mut self, batch: &RecordBatch) -> Result<(), WriteError> {
        self.send_buffered().await?;
        let shape = Arc::clone(&self.shape);
        let (rows, step) = (batch.num_rows(), rows_per_slice(batch));
        // A batch without rows still has its columns checked.
        for start in (0..rows.max(1)).step_by(step) {
            let slice = batch.slice(start, step.min(rows - start));
            match cast::batch(&shape, &slice) {
                Ok(columns) => self.send(columns, slice.num_rows()).await?,
                Err(Unfit { row, error }) => {
                    let failure = match row {
                        Some(row) => {
                            WriteError::of_row(self.stream.rows_queued + row as u64, error)
                        }
                        None => error.into(),
                    };
                    return Err(self.give_up(failure).await);
                }
            }
        }
        Ok(())
    }

    /// Halves the rows until each part can go as one request.
    async fn send(
        &mut self,
        columns: Vec<(&Node, ArrayRef)>,
        rows: usize,
    ) -> Result<(), WriteError> {
        let (nodes, arrays): (Vec<_>, _) = columns.into_iter().unzip();
        let fields = Vec::from_iter(nodes.iter().copied().map(wire_field));
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let batch =
            RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options);
        let mut parts = vec![batch.map_err(|why| self.stream.failure(arrow_error(why)))?];
        while let Some(part) = parts.pop().filter(|_| rows > 0) {
            let append = picoseconds::as_timestamps(&nodes, &part);
            match (
                append.and_then(|part| self.appends.encode(&part)),
                part.num_rows() / 2,
            ) {
                (Ok(append), _) => self.stream.append(append).await?,
                (Err(error), 0) => {
                    let failure = WriteError::of_row(self.stream.rows_queued, error);
                    return Err(self.stream.settle(failure).await);
                }
                (Err(_), half) => parts.extend([
                    part.slice(half, part.num_rows() - half),
                    part.slice(0, half),
                ]),
            }
        }
        Ok(())
    }

    async fn drain(&mut self) -> Result<(), WriteError> {
        self.send_buffered().await?;
        self.stream.drain().await
    }

    /// Where rows are stored as they come, those before a bad one still are.
    async fn give_up(&mut self, failure: WriteError) -> WriteError {
        if self.stream.stores_at_once()
            && let Err(earlier) = self.send_buffered().await
        {
            return earlier;
        }
        self.stream.settle(failure).await
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer")
            .field("rows_acknowledged", &self.stream.rows_acknowledged)
            .finish_non_exhaustive()
    }
}
