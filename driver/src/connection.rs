//! `Connection` over BigQuery.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bigquery_resultset::{
    Connection, Error, ErrorKind, Intent, QueryOptions, Result, ResultSet, Rows, Statement,
    Transaction, async_trait,
};
use tracing::Instrument;

use crate::job::Run;
use crate::session::{Session, Steps};
use crate::transfer::guard_replace;
use crate::write::Ingestion;
use crate::{Batches, Client, Ingest, Ingested, Partitions, Scope, TableRead, read};

/// A [`Client`] with default options and at most one BigQuery session.
///
/// Its statements run at the same time, until it needs its session. That is for a transaction, or
/// for text that is pointless without one: only `DECLARE`, `SET` or `CREATE TEMP` statements. Once
/// it has run such text, every statement runs in the session, one at a time.
///
/// [`close`](Connection::close) ends the session. Dropping does so in the background.
///
/// A script that makes temporary objects and also uses them needs no session, and they end with it.
/// If it runs in the session anyway, as in a transaction, they stay, and so does the connection.
///
/// In a session, a `CALL` or a script with branches or blocks is followed by a `ROLLBACK`, and it
/// is an error if that finds a transaction left open. If a statement in a transaction was never
/// answered, it could arrive after a `ROLLBACK` and commit by itself. So the driver ends the
/// session instead, and its temporary tables go with it.
pub struct BigQueryConnection {
    client: Client,
    defaults: QueryOptions,
    session: Arc<Session>,
}

impl BigQueryConnection {
    pub(crate) fn new(client: Client) -> Self {
        Self {
            defaults: client.config().query.clone(),
            session: Session::new(&client.core),
            client,
        }
    }

    /// Overrides the client's query options, for this connection alone.
    #[must_use]
    pub fn with_options(mut self, options: &QueryOptions) -> Self {
        self.defaults = options.or(&self.defaults);
        self.set_session_timeout(self.defaults.timeout);
        self
    }

    /// Bounds `begin`, `commit`, `rollback` and `close` by this, in place of the options' timeout.
    pub fn set_session_timeout(&self, timeout: Option<Duration>) {
        self.session.set_timeout(timeout);
    }

    /// The options of a statement that sets none.
    pub fn options(&self) -> &QueryOptions {
        &self.defaults
    }

    /// What completes a name as its SQL would.
    pub fn scope(&self) -> Scope<'_> {
        Scope::new(self.client.project(), &self.defaults)
    }

    /// The client, which can open more connections.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Opens the session now, and runs every later statement in it.
    pub async fn open_session(&self) -> Result<()> {
        self.session.open(&self.defaults).await
    }

    /// The session's id, once there is one.
    pub async fn session_id(&self) -> Option<String> {
        self.session.id().await
    }

    /// With `false`, the first DML statement begins a transaction, which lasts until
    /// [`commit`](Self::commit) or [`rollback`](Self::rollback). Reads before it run outside, so
    /// this is READ COMMITTED. DDL runs at once if no change is pending. Otherwise it is refused,
    /// unless [`ddl_commits`](crate::Config::ddl_commits) is set.
    ///
    /// Turning autocommit back on commits what is pending.
    ///
    /// A block or `CALL` that may hold DML begins a transaction too. A script is refused if it
    /// mixes DML with DDL on a permanent object, or with the end of a transaction that it didn't
    /// begin.
    pub async fn set_autocommit(&self, autocommit: bool) -> Result<()> {
        self.session.set_manual_commit(!autocommit).await
    }

    /// Whether each statement commits by itself, as it does at first.
    pub fn autocommit(&self) -> bool {
        !self.session.is_manual_commit()
    }

    /// Whether SQL or manual commit has begun a transaction that is still open. This first finishes
    /// the rollback of a [`Transaction`] that was dropped.
    pub async fn in_transaction(&self) -> Result<bool> {
        self.session.in_transaction().await
    }

    /// Commits the connection's pending changes, if it has any. If a statement among them failed,
    /// this rolls back and returns an error. A commit that outlasts the timeout is
    /// [`OutcomeUnknown`](ErrorKind::OutcomeUnknown).
    pub async fn commit(&self) -> Result<()> {
        self.session.commit().await
    }

    /// Keeps the pending changes, if there are any, from being committed. Until a rollback,
    /// statements fail with `why`.
    pub async fn set_rollback_only(&self, why: &str) -> Result<()> {
        self.session.set_rollback_only(why)
    }

    /// Discards the connection's pending changes, if it has any.
    pub async fn rollback(&self) -> Result<()> {
        self.session.rollback().await
    }

    /// [`Client::ingest`], under this connection's options.
    ///
    /// While [`in_transaction`](Self::in_transaction), the rows join that transaction through a
    /// staging table, and a failure while they are checked and staged leaves it unharmed.
    /// No permanent table can be created, or get other columns, then. At other times an ingest commits by
    /// itself, even with autocommit off.
    pub async fn ingest(&self, ingest: &Ingest, rows: Batches<'_>) -> Result<Ingested> {
        let core = &self.client.core;
        let ingestion = Ingestion::new(core, ingest, &self.defaults);
        let session = &*self.session;
        let in_transaction = ingestion
            .stop()
            .or(session.has_sound_transaction())
            .await??;
        if ingestion.is_temporary() {
            let look = |query| session.look(query);
            let fill = |staged| session.fill_temporary(staged);
            return Box::pin(ingestion.run_temporary(rows, in_transaction, look, fill)).await;
        }
        if !in_transaction {
            return Box::pin(ingestion.run(rows)).await;
        }
        let steps: &dyn Steps = session;
        Box::pin(ingestion.join(rows, |staged| steps.move_staged(staged))).await
    }

    /// Reads a table without running a query. It sees only what has been committed.
    pub async fn read_table(&self, table: TableRead) -> Result<ResultSet> {
        self.session.check_open()?;
        table.open(&self.client.core, &self.defaults).await
    }

    /// Runs a read-only query, and splits its rows into at most `most` partitions for other
    /// processes to read. A sorted result, or one that `max_rows` cuts short, stays in one.
    ///
    /// Without Storage Read, the result splits by row numbers.
    pub async fn partition_query(&self, statement: Statement, most: usize) -> Result<Partitions> {
        read::check_count(most)?;
        if statement.is_dry_run() {
            return Err(Error::usage("a dry run has no rows to split"));
        }
        let options = statement.options().or(&self.defaults);
        let statement = statement.with_intent(Intent::Select).with_options(options);
        let run = Run::new(&self.client.core, &statement).for_partitions();
        let split = async {
            statement.check()?;
            run.split(self.session.finish(run).await?, most).await
        };
        let outcome = split.instrument(run.span()).await;
        outcome.inspect_err(|error| self.note_failure(&statement, error))
    }

    /// Splits a table's rows into at most `most` partitions for other processes to read. Without
    /// Storage Read they stay in one.
    pub async fn partition_table(&self, table: TableRead, most: usize) -> Result<Partitions> {
        self.session.check_open()?;
        table
            .partition(&self.client.core, &self.defaults, most)
            .await
    }

    async fn check_and_run(&self, statement: &Statement) -> Result<ResultSet> {
        statement.check()?;
        let core = &self.client.core;
        let dry_run = |query| async move { self.session.dry_run(Run::new(core, &query)).await };
        // A copy is spared where it can be, since parameters may take megabytes.
        let guarded = match statement.destination() {
            Some(_) => Some(guard_replace(core, statement.clone(), dry_run).await?),
            None => None,
        };
        let run = Run::new(core, guarded.as_ref().unwrap_or(statement));
        let result = async {
            match statement.is_dry_run() {
                true => self.session.dry_run(run).await,
                false => {
                    let finished = Box::pin(self.session.finish(run)).await?;
                    Box::pin(run.open(finished)).await
                }
            }
        };
        result.instrument(run.span()).await
    }

    /// A connection like this one on a new client, for a forked child.
    pub(crate) async fn reconnect(&self) -> Result<Self> {
        self.session.check_open()?;
        if self.session.may_be_in_use() {
            let message = "the connection's session stays with the process that this one was \
                           forked from; open a new connection";
            return Err(Error::new(ErrorKind::SessionLost, message));
        }
        let connection = self
            .client
            .config()
            .clone()
            .connect()
            .await?
            .with_options(&self.defaults);
        connection.set_session_timeout(self.session.timeout());
        connection.set_autocommit(self.autocommit()).await?;
        Ok(connection)
    }
}

#[async_trait]
impl Connection for BigQueryConnection {
    async fn run(&self, statement: Statement) -> Result<ResultSet> {
        self.session.check_open()?;
        let options = statement.options().or(&self.defaults);
        let statement = statement.with_options(options);
        let outcome = self.check_and_run(&statement).await;
        outcome.inspect_err(|error| self.note_failure(&statement, error))
    }

    /// Outside a transaction this is a bulk write over Storage Write, or a load job if there is no
    /// Storage endpoint. Inside one, or with autocommit off, it is an [`ingest`](Self::ingest).
    async fn append(&self, table: &str, rows: &dyn Rows) -> Result<u64> {
        self.session.append(table, rows, &self.defaults).await
    }

    fn note_failure(&self, statement: &Statement, error: &Error) {
        self.session.note_failure(statement, error);
    }

    /// The transaction uses the connection's session, and sees its temporary tables. Meanwhile the
    /// connection's own statements run outside it, or are refused if they need the session.
    async fn begin(&self) -> Result<Transaction> {
        let begin = self.session.begin(&self.defaults);
        self.session.stop().or(begin).await?
    }

    async fn close(&self) -> Result<()> {
        self.session.stop().or(self.session.close()).await?
    }
}

impl fmt::Debug for BigQueryConnection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BigQueryConnection")
            .field("client", &self.client)
            .field("options", &self.defaults)
            .finish_non_exhaustive()
    }
}
