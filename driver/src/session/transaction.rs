//! A `Transaction` on a borrowed session.

use std::sync::{Arc, Mutex};

use bigquery_resultset::sql::TransactionUse;
use bigquery_resultset::{
    Error, ErrorKind, OpenTransaction, QueryOptions, Result, ResultSet, Statement, Transaction,
    async_trait,
};
use tokio::sync::MutexGuard;
use tracing::Instrument;

use super::Session;
use super::state::{State, already_in_transaction};
use crate::job::Run;
use crate::lock;

struct Borrowed {
    session: Arc<Session>,
    defaults: QueryOptions,
    /// What the session's `borrower` points to, until the transaction ends.
    hold: Mutex<Option<Arc<()>>>,
}

impl Session {
    /// A second transaction at the same time gets a session of its own.
    pub async fn begin(self: &Arc<Self>, defaults: &QueryOptions) -> Result<Transaction> {
        self.check_open()?;
        let state = self.turn().await?;
        if !self.is_lent() {
            return self.lend(state, defaults).await;
        }
        drop(state);
        let own = Self::new(&self.client);
        own.lend(own.state.lock().await, defaults).await
    }

    async fn lend(
        self: &Arc<Self>,
        mut state: MutexGuard<'_, State>,
        defaults: &QueryOptions,
    ) -> Result<Transaction> {
        if state.in_transaction() {
            return Err(already_in_transaction());
        }
        let hold = Arc::new(());
        *lock(&self.borrower) = Some(Arc::downgrade(&hold));
        // It exists before BEGIN is sent, so that its drop undoes a BEGIN that fails half way.
        let borrowed = Borrowed {
            session: Arc::clone(self),
            defaults: defaults.clone(),
            hold: Mutex::new(Some(hold)),
        };
        state.begin(defaults).await?;
        Ok(Transaction::new(borrowed))
    }
}

impl Borrowed {
    async fn turn(&self) -> Result<MutexGuard<'_, State>> {
        let state = self.session.state.lock().await;
        match *lock(&self.hold) {
            Some(_) => Ok(state),
            None => Err(Error::new(ErrorKind::Closed, "the transaction has ended")),
        }
    }

    /// Gives the session back. If a transaction is still in it, the next turn rolls that back.
    async fn release(&self, mut state: MutexGuard<'_, State>) {
        lock(&self.hold).take();
        if self.session.check_open().is_err()
            && let Err(error) = state.end().await
        {
            tracing::warn!(%error, "a closed connection's session could not be ended");
        }
    }
}

#[async_trait]
impl OpenTransaction for Borrowed {
    async fn run(&self, statement: Statement) -> Result<ResultSet> {
        let statement = &crate::connection::prepare(statement, &self.defaults)?;
        if statement.shape().changes.transaction != TransactionUse::None {
            let message =
                "a Transaction takes no BEGIN, COMMIT or ROLLBACK; call its commit or rollback";
            return Err(Error::new(ErrorKind::Usage, message));
        }
        let run = Run::new(&self.session.client, statement);
        let result = async {
            let mut state = run.stop().or(self.turn()).await??;
            if statement.is_dry_run() {
                return state.dry_run(run).await;
            }
            let finished = state.finish(run).await?;
            drop(state);
            run.open(finished).await
        };
        result.instrument(run.span()).await
    }

    async fn commit(&self) -> Result<()> {
        let mut state = self.turn().await?;
        let outcome = state.commit().await;
        self.release(state).await;
        outcome
    }

    async fn rollback(&self) -> Result<()> {
        let Ok(mut state) = self.turn().await else {
            return Ok(());
        };
        let outcome = state.rollback().await;
        self.release(state).await;
        outcome
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        let was_unfinished = lock(&self.hold).take().is_some();
        // Without a runtime, the connection's next statement or its close rolls back.
        if let (true, Ok(runtime)) = (was_unfinished, tokio::runtime::Handle::try_current()) {
            let session = Arc::clone(&self.session);
            runtime.spawn(async move {
                let rolled_back = match session.check_open() {
                    Ok(()) => session.turn().await.map(drop),
                    Err(_) => session.close().await,
                };
                if let Err(error) = rolled_back {
                    tracing::warn!(%error, "a dropped transaction could not be rolled back yet");
                }
            });
        }
    }
}
