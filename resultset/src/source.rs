//! Where a cursor's batches come from.

use std::pin::Pin;
use std::task::{Context, Poll};

use arrow_array::RecordBatch;
use futures_util::Stream;

use crate::{Result, Statistics};

/// What a backend puts behind a [`ResultSet`](crate::ResultSet). Any pinned `Stream` of batches is
/// one. It is polled rather than awaited, so that a dropped `next()` future can't lose a batch.
///
/// The cursor drops its source at the end of the rows or on the first error. That must stop
/// whatever work feeds it.
pub trait BatchSource: Send + 'static {
    /// The next batch, in the schema of [`Columns::to_arrow`](crate::Columns::to_arrow), or `None`
    /// after the last. What the source learns as it reads goes into `statistics`.
    fn poll_batch(
        &mut self,
        context: &mut Context<'_>,
        statistics: &mut Statistics,
    ) -> Poll<Result<Option<RecordBatch>>>;
}

impl<S: Stream<Item = Result<RecordBatch>> + Unpin + Send + 'static> BatchSource for S {
    fn poll_batch(
        &mut self,
        context: &mut Context<'_>,
        _: &mut Statistics,
    ) -> Poll<Result<Option<RecordBatch>>> {
        Pin::new(self).poll_next(context).map(Option::transpose)
    }
}
