//! Encoding on all cores, with the results in order.

use std::num::NonZero;

use bigquery_driver::RecordBatch;
use futures_util::{Stream, StreamExt};

use crate::failure::Failure;

/// More than this would wait for the network or the disk, and each holds rows in memory.
const MOST_JOBS: usize = 16;

/// A failure comes in its place, after the results of the jobs before it.
pub fn on_all_cores<T, Job>(
    jobs: impl Stream<Item = Result<Job, Failure>>,
) -> impl Stream<Item = Result<T, Failure>>
where
    T: Send + 'static,
    Job: FnOnce() -> Result<T, Failure> + Send + 'static,
{
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let run = |job: Result<Job, Failure>| async {
        let ended = tokio::task::spawn_blocking(job?).await;
        ended.map_err(|why| Failure::Other(format!("encoding the rows ended early: {why}")))?
    };
    jobs.map(run).buffered(MOST_JOBS.min(cores + 1))
}

/// The size of its values. Its arrays may share one larger block.
pub fn bytes_of(batch: &RecordBatch) -> usize {
    let sizes = batch.columns().iter();
    let sizes = sizes.map(|column| column.to_data().get_slice_memory_size());
    sizes.flatten().sum()
}
