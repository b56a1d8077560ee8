//! A connection's one BigQuery session: which statements need it, and whose turn it is.
//!
//! `link` has the session's own statements, `state` follows the transaction in it, and
//! `transaction` lends it to a `Transaction`.

mod link;
mod state;
mod transaction;

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};

use bigquery_resultset::sql::TransactionUse;
use bigquery_resultset::{Error, ErrorKind, Result, ResultSet, Statement};
use tokio::sync::{Mutex, MutexGuard};

use crate::Client;
use crate::job::{Finished, Run};
use state::State;

pub struct Session {
    client: Client,
    state: Mutex<State>,
    /// Alive while a `Transaction` has the session. Its drop can't wait for the state's lock.
    borrower: std::sync::Mutex<Option<Weak<()>>>,
    manual_commit: AtomicBool,
    closed: AtomicBool,
}

impl Session {
    /// Costs no request. The session on the server is opened when a statement needs it.
    pub fn new(client: &Client) -> Arc<Self> {
        Arc::new(Self {
            client: client.clone(),
            state: Mutex::new(State::new(client)),
            borrower: std::sync::Mutex::default(),
            manual_commit: AtomicBool::new(false),
            closed: AtomicBool::new(false),
        })
    }

    pub fn check_open(&self) -> Result<()> {
        match self.closed.load(SeqCst) {
            true => Err(Error::new(ErrorKind::Closed, "the connection is closed")),
            false => Ok(()),
        }
    }

    fn is_lent(&self) -> bool {
        crate::lock(&self.borrower)
            .as_ref()
            .is_some_and(|borrower| borrower.strong_count() > 0)
    }

    /// Takes the connection's turn, after rolling back what a dropped `Transaction` left.
    async fn turn(&self) -> Result<MutexGuard<'_, State>> {
        let mut state = self.state.lock().await;
        let was_dropped = crate::lock(&self.borrower)
            .as_ref()
            .is_some_and(|borrower| borrower.strong_count() == 0);
        if was_dropped {
            state.rollback().await?;
            *crate::lock(&self.borrower) = None;
        }
        Ok(state)
    }

    /// The turn for something that can't be done beside a `Transaction`.
    async fn own_turn(&self) -> Result<MutexGuard<'_, State>> {
        self.check_open()?;
        let state = self.turn().await?;
        match self.is_lent() {
            true => Err(lent()),
            false => Ok(state),
        }
    }

    /// Runs one of the connection's statements to its end, in the session if it needs that.
    pub async fn finish(&self, run: Run<'_>) -> Result<Finished> {
        let Some(mut state) = run.stop().or(self.turn_if_needed(run.statement)).await?? else {
            return run.finish().await;
        };
        if self.manual_commit.load(SeqCst) {
            state.begin_if_it_writes(run.statement)?;
        }
        state.finish(run).await
    }

    pub async fn dry_run(&self, run: Run<'_>) -> Result<ResultSet> {
        let state = run.stop().or(self.turn()).await??;
        if self.is_lent() || !state.is_in_use() {
            drop(state);
            return run.dry_run().await;
        }
        state.dry_run(run).await
    }

    async fn turn_if_needed(&self, statement: &Statement) -> Result<Option<MutexGuard<'_, State>>> {
        let (state, changes) = (self.turn().await?, statement.shape().changes);
        self.check_open()?;
        let asks_for_it = changes.session_only
            || !matches!(
                changes.transaction,
                TransactionUse::None | TransactionUse::Whole
            )
            || (changes.rows
                && changes.transaction == TransactionUse::None
                && self.manual_commit.load(SeqCst));
        if self.is_lent() {
            return if asks_for_it || state.holds_objects() {
                Err(lent())
            } else {
                Ok(None)
            };
        }
        Ok((asks_for_it || state.is_in_use()).then_some(state))
    }

    pub async fn open(&self, options: &bigquery_resultset::QueryOptions) -> Result<()> {
        self.own_turn().await?.open_for_objects(options).await
    }

    pub async fn id(&self) -> Option<String> {
        self.state.lock().await.id().map(str::to_owned)
    }

    /// Doesn't wait: a session that is busy is in use.
    pub fn may_be_in_use(&self) -> bool {
        let in_use = |state: MutexGuard<'_, State>| {
            state.in_transaction() || (state.holds_objects() && state.id().is_some())
        };
        self.state.try_lock().map_or(true, in_use)
    }

    pub fn is_manual_commit(&self) -> bool {
        self.manual_commit.load(SeqCst)
    }

    pub async fn set_manual_commit(&self, manual: bool) -> Result<()> {
        let mut state = self.own_turn().await?;
        if self.is_manual_commit() && !manual {
            state.commit().await?;
        }
        self.manual_commit.store(manual, SeqCst);
        Ok(())
    }

    pub async fn commit(&self) -> Result<()> {
        self.own_turn().await?.commit().await
    }

    pub async fn rollback(&self) -> Result<()> {
        self.own_turn().await?.rollback().await
    }

    /// A `Transaction` that has the session ends it later, when it lets go.
    pub async fn close(&self) -> Result<()> {
        self.closed.store(true, SeqCst);
        let mut state = self.state.lock().await;
        match self.is_lent() {
            true => Ok(()),
            false => state.end().await,
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let mut state = std::mem::replace(self.state.get_mut(), State::new(&self.client));
        if let (Some(_), Ok(runtime)) = (state.id(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(async move {
                if let Err(error) = state.end().await {
                    tracing::warn!(%error, "a dropped connection's session could not be ended");
                }
            });
        }
    }
}

fn lent() -> Error {
    Error::new(
        ErrorKind::Usage,
        "this needs the connection's session, which a Transaction is using; run it on the \
         transaction or on another connection",
    )
}
