//! A long-lived streaming insert. Each request has a task, which waits until the request is full or
//! due, and then sends it.

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::sync::{Arc, Mutex};

use bigquery_resultset::{CancellationToken, Error, ErrorKind, Result};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tracing::Instrument;

use super::prepare::{Prepared, Tables, Target};
use super::request::Request;
use super::shapes::KnownShapes;
use super::{FailedRow, InsertError, InsertOptions, IntoInsertRow};
use crate::core::Core;
use crate::lock;

/// Streams rows in batches, for as long as a program runs. Its clones share one queue.
///
/// One bad row never holds up another. A row is stored once a later [`flush`](Self::flush) of the
/// same clone has succeeded, unless [`next_failure`](Self::next_failure) gave it to somebody. When
/// the last clone is dropped, what is queued is still sent, unless the program ends first, and
/// failures go to the log.
///
/// It trusts a table's schema for 5 minutes. The timeout bounds a schema's fetch, and each batch
/// from when it is due. Once `buffer_bytes` of failed rows have piled up, `insert` fails until they
/// are taken.
///
/// ```no_run
/// # async fn example(client: bigquery_driver::Client) -> bigquery_driver::Result<()> {
/// let inserter = client.inserter("web.visits");
/// inserter.insert(serde_json::json!({"page": "/"})).await?;
/// inserter.close().await?;
/// # Ok(()) }
/// ```
pub struct Inserter {
    handle: Arc<Handle>,
    taken_by_others: Arc<TakenByOthers>,
}

/// The failures of one clone's rows that another clone's `flush` has reported, without the rows.
pub type TakenByOthers = Mutex<Vec<FailedRow>>;
/// A clone that never flushes must not collect them for ever.
const MOST_TAKEN_BY_OTHERS: usize = 1000;

impl Clone for Inserter {
    fn clone(&self) -> Self {
        Self {
            handle: Arc::clone(&self.handle),
            taken_by_others: Arc::default(),
        }
    }
}

/// Tasks hold the queue without this, so that it is dropped with the last clone.
struct Handle(Arc<Queue>);

struct Queue {
    tables: Tables,
    /// The bytes of rows that may wait or be in flight, and as many again of failed rows.
    capacity: u32,
    room: Arc<Semaphore>,
    senders: Semaphore,
    state: Mutex<State>,
    settled: Notify,
}

#[derive(Default)]
struct State {
    rows_taken: u64,
    /// By the index of their first row.
    batches: HashMap<u64, Batch>,
    /// The batch that takes a target's next row.
    open: HashMap<Target, u64>,
    failures: VecDeque<FailedRow>,
    failure_bytes: usize,
    closed: bool,
}

struct Batch {
    /// `None` once it is being sent.
    waiting: Option<(Request, OwnedSemaphorePermit)>,
    due: CancellationToken,
    done: CancellationToken,
}

impl Inserter {
    pub(crate) fn new(core: &Core, shapes: &KnownShapes, options: Result<InsertOptions>) -> Self {
        let options = options.map(|options| options.skip_invalid_rows(true));
        let tables = Tables::new(core, shapes, options);
        let capacity = core.config().buffer_bytes.min(1 << 28) as u32;
        let handle = Arc::new(Handle(Arc::new(Queue {
            capacity,
            room: Arc::new(Semaphore::new(capacity as usize)),
            senders: Semaphore::new(tables.options.concurrency),
            tables,
            state: Mutex::default(),
            settled: Notify::new(),
        })));
        Self {
            handle,
            taken_by_others: Arc::default(),
        }
    }

    /// Queues a row, and gives its number, counted from 0. It waits while the queue holds
    /// `buffer_bytes`. After an error, or if the future is dropped, the row isn't queued.
    pub async fn insert(&self, row: impl IntoInsertRow) -> Result<u64> {
        let queue = &self.handle.0;
        lock(&queue.state).check_open()?;
        let budget = &mut queue.tables.core.budget();
        let row = queue.tables.prepare(row.into_insert_row(), budget).await;
        self.push(row.map_err(|unready| unready.error)?).await
    }

    /// Queues a failed row again, for the same table and under the same insert id.
    pub async fn resend(&self, failed: &FailedRow) -> Result<u64> {
        let row = failed.row.clone().ok_or_else(|| failed.error.clone())?;
        self.push(row).await
    }

    async fn push(&self, mut row: Prepared) -> Result<u64> {
        row.queued_by = Arc::downgrade(&self.taken_by_others);
        self.handle.0.push(row).await
    }

    /// Waits for a row to fail, and takes it. `None` once the inserter is closed and has no more.
    pub async fn next_failure(&self) -> Option<FailedRow> {
        let queue = &self.handle.0;
        loop {
            let settled = queue.settled.notified();
            {
                let mut state = lock(&queue.state);
                if let Some(failed) = state.failures.pop_front() {
                    state.failure_bytes -= weight(&failed);
                    return Some(failed);
                }
                if state.closed && state.batches.is_empty() {
                    return None;
                }
            }
            settled.await;
        }
    }

    /// Sends the rows that are queued now, and waits for their fates. It reports every failure that
    /// nobody has taken, whichever clone queued the row. It also reports this clone's own rows that
    /// another's `flush` has taken, up to 1,000 and without their JSON.
    pub async fn flush(&self) -> Result<(), InsertError> {
        let queue = &self.handle.0;
        let pending = Vec::from_iter(lock(&queue.state).batches.values().map(|batch| {
            batch.due.cancel();
            batch.done.clone()
        }));
        for done in pending {
            done.cancelled().await;
        }
        let mut state = lock(&queue.state);
        state.failure_bytes = 0;
        let mut failures = Vec::from(std::mem::take(&mut state.failures));
        for failed in &failures {
            let owner = failed.row.as_ref().and_then(|row| row.queued_by.upgrade());
            if let Some(owner) = owner.filter(|owner| !Arc::ptr_eq(owner, &self.taken_by_others)) {
                let mut taken = lock(&owner);
                if taken.len() < MOST_TAKEN_BY_OTHERS {
                    taken.push(FailedRow::without_row(
                        failed.index,
                        failed.fate,
                        failed.error.clone(),
                    ));
                }
            }
        }
        failures.append(&mut lock(&self.taken_by_others));
        InsertError::unless_empty(failures, 0)
    }

    /// Stops waiting for BigQuery, for a program that has to end. Rows in flight fail as
    /// [`Unknown`](super::Fate::Unknown), and all others from now on as [`NotSent`](super::Fate::NotSent).
    pub fn abandon(&self) {
        self.handle.0.tables.abandoned.cancel();
    }

    /// Refuses further rows from every clone, and flushes.
    pub async fn close(&self) -> Result<(), InsertError> {
        let queue = &self.handle.0;
        lock(&queue.state).closed = true;
        queue.settled.notify_waiters();
        self.flush().await
    }
}

impl Queue {
    async fn push(self: &Arc<Self>, row: Prepared) -> Result<u64> {
        let room = self.room_for(&row).await?;
        let most_rows = self.tables.options.batch_rows;
        let state = &mut *lock(&self.state);
        state.check_open()?;
        if state.failure_bytes > self.capacity as usize {
            let message = "failed rows fill buffer_bytes: take them with next_failure or flush";
            return Err(Error::new(ErrorKind::ResourcesExceeded, message));
        }
        let index = state.rows_taken;
        state.rows_taken += 1;

        // Without room, other callers may be waiting for this batch to go.
        let is_crowded = self.room.available_permits() == 0;
        let open = state
            .open
            .get(&row.target)
            .and_then(|first| state.batches.get_mut(first));
        if let Some(Batch {
            waiting: Some((request, held)),
            due,
            ..
        }) = open
        {
            let fits = request.has_room(&row, most_rows);
            if !fits || is_crowded || request.len() + 1 == most_rows {
                due.cancel();
            }
            if fits {
                request.push(index, row);
                held.merge(room);
                return Ok(index);
            }
        }
        let (due, done) = (CancellationToken::new(), CancellationToken::new());
        if most_rows == 1 || is_crowded {
            due.cancel();
        }
        let target = row.target.clone();
        let waiting = Some((Request::of(index, row), room));
        state.open.insert(target.clone(), index);
        state.batches.insert(
            index,
            Batch {
                waiting,
                due: due.clone(),
                done,
            },
        );
        tokio::spawn(Arc::clone(self).send_when_due(target, index, due));
        Ok(index)
    }

    async fn room_for(&self, row: &Prepared) -> Result<OwnedSemaphorePermit> {
        let bytes = row.weight().min(self.capacity as usize) as u32;
        if let Ok(room) = Arc::clone(&self.room).try_acquire_many_owned(bytes) {
            return Ok(room);
        }
        // The rows that take up the room may be waiting for this one.
        lock(&self.state).hurry();
        let room = Arc::clone(&self.room).acquire_many_owned(bytes).await;
        room.map_err(|_| closed())
    }

    async fn send_when_due(self: Arc<Self>, target: Target, first: u64, due: CancellationToken) {
        let options = &self.tables.options;
        tokio::time::timeout(options.batch_delay, due.cancelled())
            .await
            .ok();
        // The wait for a sender counts, or a flush would take the timeout for each batch.
        self.tables.core.bounded(self.send(target, first)).await;
    }

    async fn send(&self, target: Target, first: u64) {
        // While every sender is busy, the batch goes on filling.
        let _sender = self.senders.acquire().await;
        let waiting = {
            let mut state = lock(&self.state);
            if state.open.get(&target) == Some(&first) {
                state.open.remove(&target);
            }
            state
                .batches
                .get_mut(&first)
                .and_then(|batch| batch.waiting.take())
        };
        let Some((request, _room)) = waiting else {
            return;
        };
        let (span, rows) = (super::span(Some(&target)), request.len() as u64);
        let failures = request.send(&self.tables).instrument(span.clone()).await;
        super::record(&span, rows, &failures);

        let mut state = lock(&self.state);
        state.failure_bytes += failures.iter().map(weight).sum::<usize>();
        state.failures.extend(failures);
        if let Some(batch) = state.batches.remove(&first) {
            batch.done.cancel();
        }
        self.settled.notify_waiters();
    }
}

impl State {
    fn check_open(&self) -> Result<()> {
        if self.closed { Err(closed()) } else { Ok(()) }
    }

    fn hurry(&self) {
        for batch in self
            .open
            .values()
            .filter_map(|first| self.batches.get(first))
        {
            batch.due.cancel();
        }
    }
}

fn closed() -> Error {
    Error::new(ErrorKind::Closed, "the inserter is closed")
}

fn weight(failed: &FailedRow) -> usize {
    failed.row.as_ref().map_or(0, Prepared::weight)
}

impl Drop for Handle {
    fn drop(&mut self) {
        lock(&self.0.state).hurry();
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if let Err(error) = InsertError::unless_empty(std::mem::take(&mut self.failures).into(), 0)
        {
            tracing::error!(%error, "an inserter was dropped with failures that nobody took");
        }
        if !self.batches.is_empty() {
            tracing::error!(
                batches = self.batches.len(),
                "the runtime ended before an inserter's rows were sent"
            );
        }
    }
}

impl fmt::Debug for Inserter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inserter")
            .field("options", &self.handle.0.tables.options)
            .finish_non_exhaustive()
    }
}
