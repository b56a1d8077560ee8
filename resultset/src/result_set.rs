//! The cursor.

use std::fmt;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use serde::de::Deserialize;
use sync_wrapper::SyncWrapper;

use crate::row::{Batch, named_getters};
use crate::{
    BatchSource, ColumnIndex, Columns, Error, ErrorKind, FromRow, FromSql, Record, Result, Row,
    Statistics,
};

/// The outcome of a statement, and a forward-only cursor over its rows.
///
/// It starts before the first row. [`next`](Self::next) moves it, and the getters read the current
/// row in place. A failure never looks like the end of the rows: once a call to move the cursor has
/// failed, every later one fails too.
///
/// Dropping the cursor stops the work that feeds it. Dropping a future of `next` or `next_batch`
/// loses no row.
pub struct ResultSet {
    /// The batch that holds the current row. It has no columns when there is no current row, so a
    /// getter's one bounds check covers both mistakes.
    current: Arc<Batch>,
    row: usize,
    rows_in_batch: usize,
    /// The same batch as Arrow has it, for `next_batch`.
    arrow: Option<RecordBatch>,
    feed: Feed,
    rows_received: u64,
    total_rows: Option<u64>,
    columns: Columns,
    schema: SchemaRef,
    statistics: Statistics,
    later_results: Result<Option<SyncWrapper<BoxStream<'static, Result<ResultSet>>>>>,
}

enum Feed {
    Open(SyncWrapper<Box<dyn BatchSource>>),
    Ended,
    Failed(Error),
}

impl ResultSet {
    /// A cursor over the batches of `source`.
    pub fn new(columns: Columns, source: impl BatchSource) -> Self {
        Self {
            current: Arc::default(),
            row: 0,
            rows_in_batch: 0,
            arrow: None,
            feed: Feed::Open(SyncWrapper::new(Box::new(source))),
            rows_received: 0,
            total_rows: None,
            schema: columns.to_arrow(),
            columns,
            statistics: Statistics::default(),
            later_results: Ok(None),
        }
    }

    /// A result with these columns and no rows.
    pub fn without_rows(columns: Columns) -> Self {
        Self::new(columns, stream::empty()).with_total_rows(0)
    }

    /// The outcome of a statement that changed this many rows.
    pub fn from_rows_affected(rows_affected: u64) -> Self {
        let mut result = Self::without_rows(Columns::default());
        result.statistics.rows_affected = Some(rows_affected);
        result
    }

    /// A cursor over batches that all have this schema.
    pub fn from_batches(
        schema: SchemaRef,
        batches: impl IntoIterator<Item = RecordBatch>,
    ) -> Result<Self> {
        let batches = Vec::from_iter(batches);
        if batches
            .iter()
            .any(|batch| batch.schema_ref().fields() != schema.fields())
        {
            return Err(Error::usage("a batch differs from the schema given"));
        }
        let total_rows = batches.iter().map(|batch| batch.num_rows() as u64).sum();
        let columns = Columns::from_arrow(schema.fields())?;
        let mut result = Self::new(columns, stream::iter(batches.into_iter().map(Ok)));
        result.schema = schema;
        Ok(result.with_total_rows(total_rows))
    }

    /// Says how many rows the source must give. Any other number is an error.
    #[must_use]
    pub fn with_total_rows(mut self, total_rows: u64) -> Self {
        self.total_rows = Some(total_rows);
        self
    }

    /// Sets the statistics.
    #[must_use]
    pub fn with_statistics(mut self, statistics: Statistics) -> Self {
        self.statistics = statistics;
        self
    }

    /// Sets the results that [`next_result`](Self::next_result) steps through.
    #[must_use]
    pub fn with_more_results(
        mut self,
        results: impl Stream<Item = Result<Self>> + Send + 'static,
    ) -> Self {
        self.later_results = Ok(Some(SyncWrapper::new(results.boxed())));
        self
    }

    /// The columns. They are known before the first row.
    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    /// The schema of the batches.
    pub fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    /// The number of rows that the cursor gives in all, if that is known beforehand.
    pub fn total_rows(&self) -> Option<u64> {
        self.total_rows
    }

    /// The rows that a DML statement changed. `None` for any other statement.
    pub fn rows_affected(&self) -> Option<u64> {
        self.statistics.rows_affected
    }

    /// The job id, bytes processed, DML counts, read path and more.
    pub fn statistics(&self) -> &Statistics {
        &self.statistics
    }

    /// Moves to the next row. `false` means that every row has been read.
    #[inline]
    pub async fn next(&mut self) -> Result<bool> {
        if self.next_buffered() {
            return Ok(true);
        }
        poll_fn(|context| self.poll_first_of_batch(context)).await
    }

    /// Moves to the next row if that needs no waiting. After `false`, call [`next`](Self::next).
    #[inline]
    pub fn next_buffered(&mut self) -> bool {
        let in_batch = self.row + 1 < self.rows_in_batch;
        self.row += usize::from(in_batch);
        in_batch
    }

    /// The next rows as a batch, from the one after the current row. It is never empty, and
    /// leaves the cursor with no current row.
    pub async fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let unread = self.row + 1;
        match self.leave_batch() {
            Some(batch) if unread < batch.num_rows() => {
                Ok(Some(batch.slice(unread, batch.num_rows() - unread)))
            }
            _ => poll_fn(|context| self.poll_batch(context)).await,
        }
    }

    /// Becomes the result of the script's next statement, with that one's columns, rows and
    /// statistics. Rows that weren't read are skipped. `false` means that this is the last result.
    ///
    /// A statement in a loop has a result for each turn. A failure that the script catches has
    /// none.
    pub async fn next_result(&mut self) -> Result<bool> {
        let Some(later) = self.later_results.as_mut().map_err(|error| error.clone())? else {
            return Ok(false);
        };
        match later.get_mut().next().await {
            Some(Ok(next)) => {
                self.later_results = std::mem::replace(self, next).later_results;
                Ok(true)
            }
            Some(Err(error)) => {
                self.later_results = Err(error.clone());
                Err(error)
            }
            None => {
                self.later_results = Ok(None);
                Ok(false)
            }
        }
    }

    /// False if [`next_result`](Self::next_result) is sure to find nothing.
    pub fn may_have_more_results(&self) -> bool {
        !matches!(self.later_results, Ok(None))
    }

    /// A value of the current row, by position from 0 or by name in any letter case. [`FromSql`]
    /// lists the types.
    #[inline(always)]
    pub fn get<'a, T: FromSql<'a>>(&'a self, column: impl ColumnIndex) -> Result<T> {
        match Record::new(&self.current, self.row).cell(&column) {
            Some(cell) => T::from_sql(cell),
            None => Err(self.no_such_cell(&column)),
        }
    }

    #[cold]
    fn no_such_cell(&self, column: &impl ColumnIndex) -> Error {
        self.record()
            .map_or_else(|error| error, |record| record.not_found(column))
    }

    named_getters!('_);

    /// The current row.
    #[inline]
    pub fn record(&self) -> Result<Record<'_>> {
        match &self.feed {
            _ if self.rows_in_batch > 0 => Ok(Record::new(&self.current, self.row)),
            Feed::Open(_) => Err(Error::usage("there is no current row: call `next` first")),
            Feed::Ended => Err(Error::usage("there is no current row: all have been read")),
            Feed::Failed(error) => Err(error.clone()),
        }
    }

    /// The current row as one that outlives the cursor.
    pub fn to_row(&self) -> Result<Row> {
        self.record()
            .map(|_| Row::new(Arc::clone(&self.current), self.row))
    }

    /// The current row through serde, as [`Record::deserialize`] reads it.
    #[inline]
    pub fn deserialize<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        self.record()?.deserialize()
    }

    /// The current row as a [`FromRow`].
    #[inline(always)]
    pub fn read<'a, T: FromRow<'a>>(&'a self) -> Result<T> {
        T::from_row(self.record()?)
    }

    fn leave_batch(&mut self) -> Option<RecordBatch> {
        let batch = self.arrow.take()?;
        self.current = Arc::default();
        (self.row, self.rows_in_batch) = (0, 0);
        Some(batch)
    }

    pub(crate) fn poll_first_of_batch(&mut self, context: &mut Context<'_>) -> Poll<Result<bool>> {
        self.leave_batch();
        let Some(batch) = ready!(self.poll_batch(context))? else {
            return Poll::Ready(Ok(false));
        };
        let resolved = Batch::resolve(&self.columns, &batch).map_err(|error| self.fail(error))?;
        self.current = Arc::new(resolved);
        self.rows_in_batch = batch.num_rows();
        self.arrow = Some(batch);
        Poll::Ready(Ok(true))
    }

    fn poll_batch(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<RecordBatch>>> {
        loop {
            let source = match &mut self.feed {
                Feed::Open(source) => source.get_mut(),
                Feed::Ended => return Poll::Ready(Ok(None)),
                Feed::Failed(error) => return Poll::Ready(Err(error.clone())),
            };
            let polled = ready!(source.poll_batch(context, &mut self.statistics));
            match polled.and_then(|batch| self.count(batch)) {
                Ok(Some(batch)) if batch.num_rows() == 0 => {}
                Ok(Some(batch)) => return Poll::Ready(Ok(Some(batch))),
                Ok(None) => self.feed = Feed::Ended,
                Err(error) => return Poll::Ready(Err(self.fail(error))),
            }
        }
    }

    fn count(&mut self, batch: Option<RecordBatch>) -> Result<Option<RecordBatch>> {
        self.rows_received += batch.as_ref().map_or(0, |batch| batch.num_rows() as u64);
        let received = self.rows_received;
        match self.total_rows {
            Some(total) if received > total || (batch.is_none() && received < total) => {
                let message = format!("the result has {total} rows, but {received} arrived");
                Err(Error::new(ErrorKind::Protocol, message))
            }
            _ => Ok(batch),
        }
    }

    fn fail(&mut self, error: Error) -> Error {
        let error = match &self.statistics.job_id {
            Some(job_id) if error.job_id().is_none() => error.with_job_id(job_id),
            _ => error,
        };
        self.feed = Feed::Failed(error.clone());
        error
    }
}

impl fmt::Debug for ResultSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResultSet")
            .field("columns", &self.columns)
            .field("total_rows", &self.total_rows)
            .field("statistics", &self.statistics)
            .finish_non_exhaustive()
    }
}
