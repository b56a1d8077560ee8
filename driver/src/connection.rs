//! `Connection` over BigQuery.

use std::sync::atomic::{AtomicBool, Ordering};

use bigquery_resultset::{
    Connection, Error, ErrorKind, Intent, QueryOptions, Result, ResultSet, Statement, async_trait,
};

use crate::{Client, Partitions, TableRead, job, read};

/// A [`Client`] with default options. Its statements may run at the same time.
#[derive(Debug)]
pub struct BigQueryConnection {
    client: Client,
    defaults: QueryOptions,
    closed: AtomicBool,
}

impl BigQueryConnection {
    pub(crate) fn new(client: Client) -> Self {
        Self {
            defaults: client.config().query.clone(),
            client,
            closed: AtomicBool::new(false),
        }
    }

    /// Overrides the client's query options, for this connection alone.
    #[must_use]
    pub fn with_options(mut self, options: &QueryOptions) -> Self {
        self.defaults = options.or(&self.defaults);
        self
    }

    /// The client, which can open more connections.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Reads a table without running a query.
    pub async fn read_table(&self, table: TableRead) -> Result<ResultSet> {
        self.check_open()?;
        table.open(&self.client, &self.defaults).await
    }

    /// Runs a read-only query, and splits its rows into at most `most` partitions for other
    /// processes to read. A sorted result, or one that `max_rows` cuts short, stays in one.
    pub async fn partition_query(&self, statement: Statement, most: usize) -> Result<Partitions> {
        read::check_count(most)?;
        if statement.is_dry_run() {
            return Err(Error::new(
                ErrorKind::Usage,
                "a dry run has no rows to split",
            ));
        }
        let statement = self.prepare(statement.with_intent(Intent::Select))?;
        job::partition(&self.client, &statement, most).await
    }

    /// Splits a table's rows into at most `most` partitions for other processes to read. Without
    /// Storage Read they stay in one.
    pub async fn partition_table(&self, table: TableRead, most: usize) -> Result<Partitions> {
        self.check_open()?;
        table.partition(&self.client, &self.defaults, most).await
    }

    fn prepare(&self, statement: Statement) -> Result<Statement> {
        self.check_open()?;
        statement.check()?;
        let options = statement.options().or(&self.defaults);
        Ok(statement.with_options(options))
    }

    fn check_open(&self) -> Result<()> {
        if self.closed.load(Ordering::Relaxed) {
            return Err(Error::new(ErrorKind::Closed, "the connection is closed"));
        }
        Ok(())
    }
}

#[async_trait]
impl Connection for BigQueryConnection {
    async fn run(&self, statement: Statement) -> Result<ResultSet> {
        job::run(&self.client, &self.prepare(statement)?).await
    }

    async fn close(&self) -> Result<()> {
        self.closed.store(true, Ordering::Relaxed);
        Ok(())
    }
}
