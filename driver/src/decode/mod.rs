//! Bytes from the wire to Arrow batches. `page` reads REST's JSON, `ipc` reads Storage Read's
//! messages, and both give the schema of `Columns::to_arrow`.

mod builder;
mod cell_text;
mod conform;
mod inflate;
mod ipc;
mod page;
mod pool;
mod rows;
mod scanner;
#[cfg(test)]
mod tests;

use std::num::NonZero;
use std::sync::Arc;

use bigquery_resultset::{Columns, Error, ErrorKind, Result, SqlType};
use futures_util::future::{BoxFuture, ready};
use tokio::sync::Semaphore;

pub use ipc::{IpcDecoder, IpcMessage};
pub use page::Page;
pub use pool::{Block, Pool};

/// Less input than this is decoded sooner than another thread would wake.
const INLINE_BYTES: usize = 16 << 10;

/// Runs decoding off the runtime's workers, on at most one thread a core.
#[derive(Clone)]
pub struct Decoders(Arc<Semaphore>);

impl Decoders {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self(Arc::new(Semaphore::new(cores)))
    }

    /// Waits for a free core and starts `decode` on it. The future that it gives has the result.
    pub async fn start<T: Send + 'static>(
        &self,
        input_bytes: usize,
        decode: impl FnOnce() -> T + Send + 'static,
    ) -> BoxFuture<'static, Result<T>> {
        if input_bytes < INLINE_BYTES {
            return Box::pin(ready(Ok(decode())));
        }
        let core = Arc::clone(&self.0).acquire_owned().await;
        let task = tokio::task::spawn_blocking(move || {
            let _core = core;
            decode()
        });
        Box::pin(async {
            let failed = |why| Error::new(ErrorKind::Other, format!("decoding ended early: {why}"));
            task.await.map_err(failed)
        })
    }
}

/// Whether any column, at any depth, is a picosecond timestamp.
pub fn has_picoseconds(columns: &Columns) -> bool {
    columns
        .iter()
        .any(|column| match column.sql_type().element() {
            SqlType::Struct(fields) => has_picoseconds(fields),
            other => *other == SqlType::TimestampPicos,
        })
}
