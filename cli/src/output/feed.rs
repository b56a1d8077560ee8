//! A result's rows on their way to a format, counted for the progress bar.

use bigquery_driver::arrow_schema::{Schema, SchemaRef};
use bigquery_driver::{ArrowStyle, Columns, Record, RecordBatch, Result, ResultSet};
use futures_util::{Stream, stream};

use crate::failure::Failure;
use crate::progress::Progress;

pub struct Feed<'a> {
    rows: &'a mut ResultSet,
    schema: SchemaRef,
    given: u64,
    total: Option<u64>,
    progress: Progress,
}

impl<'a> Feed<'a> {
    pub async fn new(
        rows: &'a mut ResultSet,
        start_row: u64,
        style: ArrowStyle,
        progress: Progress,
    ) -> Result<Self> {
        let mut skipped = 0;
        while skipped < start_row && rows.next().await? {
            skipped += 1;
        }
        let total = rows.total_rows().map(|total| total.saturating_sub(skipped));
        Ok(Self {
            schema: Schema::new(style.fields(rows.columns())).into(),
            rows,
            given: 0,
            total,
            progress,
        })
    }

    pub fn rows_given(&self) -> u64 {
        self.given
    }

    pub fn columns(&self) -> &Columns {
        self.rows.columns()
    }

    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    pub async fn next(&mut self) -> Result<bool> {
        self.progress.set(self.given, self.total);
        let has_row = self.rows.next().await?;
        self.given += u64::from(has_row);
        Ok(has_row)
    }

    #[inline]
    pub fn next_buffered(&mut self) -> bool {
        let has_row = self.rows.next_buffered();
        self.given += u64::from(has_row);
        has_row
    }

    #[inline]
    pub fn record(&self) -> Result<Record<'_>> {
        self.rows.record()
    }

    /// The next batch, in the [schema](Self::schema) that Arrow's readers get.
    pub async fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let batch = self.next_as_read().await?;
        batch
            .map(|batch| ArrowStyle::apply(&batch, &self.schema))
            .transpose()
    }

    /// The batches as the cursor gives them.
    pub fn batches(&mut self) -> impl Stream<Item = Result<RecordBatch, Failure>> {
        stream::try_unfold(self, |feed| async {
            Ok(feed.next_as_read().await?.map(|batch| (batch, feed)))
        })
    }

    async fn next_as_read(&mut self) -> Result<Option<RecordBatch>> {
        self.progress.set(self.given, self.total);
        let batch = self.rows.next_batch().await?;
        self.given += batch.as_ref().map_or(0, |batch| batch.num_rows() as u64);
        Ok(batch)
    }
}
