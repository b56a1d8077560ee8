//! SQLite. Its calls block, so each runs on one of Tokio's blocking threads.
//!
//! Dates, times, intervals and JSON are held as text, and a timestamp with no offset is in UTC.
//! Text that is no time is refused, and so are arithmetic on a time and BigQuery's own forms of
//! `DATE`, such as `DATE(ts, 'UTC')` and `DATE(2024, 1, 31)`.
//!
//! A decimal is held as an integer or a double. One that neither gives back digit for digit can be
//! a query's result, but is refused where it would be bound, stored, compared, sorted or passed on.
//! NaN is refused too. With a `FLOAT64` operand the result is one too. Beside a decimal, `(1 +
//! 0.1)` and `(id / 100.0)` are decimals, but `(1.0 / 3)` is a `FLOAT64`.
//!
//! An expression of no known type takes that of its first 1,000 values (or 1 MiB of rows), or of up
//! to 8 MiB of rows while they are all NULL. If a file's own schema says `STRING`, as when another
//! program made it, SQLite would make a number of text such as `007`, so storing that is refused.

mod errors;
mod file;
mod functions;
mod run;
mod tables;
mod typing;
mod values;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use bigquery_driver::{Columns, Error, ErrorKind, Result, SqlType, Value, async_trait};
use rusqlite::Connection;
use tokio::sync::mpsc;

use crate::shared::{Brake, Engine, Piece, Sink};
use errors::failure;
pub use file::File;
use run::Output;

/// How many rows SQLite may be ahead of their reader.
const ROWS_AHEAD: usize = 64;

#[derive(Default)]
struct Flag(AtomicBool);

#[async_trait]
impl Brake for Flag {
    async fn apply(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    fn release(&self) {
        self.0.store(false, Ordering::SeqCst);
    }
}

struct Sqlite {
    connection: Arc<Mutex<Connection>>,
    brake: Arc<Flag>,
    was_read_only: bool,
    /// Dropped after the connection, since Windows can't delete a database that is open.
    _scratch: Option<Arc<tempfile::TempDir>>,
}

/// `work` starts at once.
fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> impl Future<Output = Result<T>> {
    let task = tokio::task::spawn_blocking(work);
    let lost = |why: tokio::task::JoinError| Error::new(ErrorKind::Unavailable, why.to_string());
    async move { task.await.map_err(lost)? }
}

impl Sqlite {
    fn new(
        mut connection: Connection,
        scratch: Option<Arc<tempfile::TempDir>>,
    ) -> rusqlite::Result<Self> {
        let brake = Arc::new(Flag::default());
        let must_stop = |flag: Arc<Flag>| Some(move || flag.0.load(Ordering::SeqCst));
        connection.progress_handler(1000, must_stop(Arc::clone(&brake)))?;
        // A short write that was stopped as it waited for a lock never meets the progress handler.
        connection.commit_hook(must_stop(Arc::clone(&brake)))?;
        functions::register(&connection)?;
        Ok(Self {
            connection: Arc::new(Mutex::new(connection)),
            brake,
            was_read_only: false,
            _scratch: scratch,
        })
    }

    fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> impl Future<Output = Result<T>> {
        let connection = Arc::clone(&self.connection);
        blocking(move || work(&connection.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

/// A statement that nobody waits for would keep its thread, and the runtime from ending.
impl Drop for Sqlite {
    fn drop(&mut self) {
        self.brake.0.store(true, Ordering::SeqCst);
    }
}

#[async_trait]
impl Engine for Sqlite {
    async fn control(&mut self, sql: &'static str) -> Result<()> {
        self.with(|it| it.execute_batch(sql).map_err(failure)).await
    }

    async fn forbid_writes(&mut self, _: bool) -> Result<()> {
        let setting = |it: &Connection| it.query_row("PRAGMA query_only", [], |row| row.get(0));
        self.was_read_only = self.with(move |it| setting(it).map_err(failure)).await?;
        self.control("PRAGMA query_only = ON").await
    }

    async fn allow_writes(&mut self, _: bool) -> Result<()> {
        match self.was_read_only {
            true => Ok(()),
            false => self.control("PRAGMA query_only = OFF").await,
        }
    }

    async fn describe(&mut self, piece: &Piece) -> Result<(Columns, Vec<SqlType>)> {
        if matches!(piece.verb.as_str(), "PRAGMA" | "EXPLAIN") {
            let message = "a PRAGMA has no dry run, since SQLite runs it as it checks it";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let work = run::Work::of(piece);
        let columns = self.with(move |it| work.describe(it)).await?;
        Ok((columns, piece.values.iter().map(Value::sql_type).collect()))
    }

    async fn run(&mut self, piece: &Piece, sink: &mut Sink) -> Result<u64> {
        let (work, (sender, mut outputs)) = (run::Work::of(piece), mpsc::channel(ROWS_AHEAD));
        let running = self.with(move |it| work.run(it, &sender));
        while let Some(output) = outputs.recv().await {
            match output {
                Output::Columns(columns) => sink.start(columns),
                Output::Row(row) => sink.push(|| row).await,
            }
        }
        running.await
    }

    fn brake(&self) -> Arc<dyn Brake> {
        self.brake.clone()
    }

    async fn close(self: Box<Self>) {
        let close = move || {
            drop(self);
            Ok(())
        };
        let _ = blocking(close).await;
    }
}
