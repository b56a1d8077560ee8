//! `Connection` over BigQuery.

use std::sync::atomic::{AtomicBool, Ordering};

use bigquery_resultset::{
    Connection, Error, ErrorKind, QueryOptions, Result, ResultSet, Statement, async_trait,
};

use crate::{Client, TableRead, job, read};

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
        read::table(&self.client, table, &self.defaults).await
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
        self.check_open()?;
        statement.check()?;
        let options = statement.options().or(&self.defaults);
        job::run(&self.client, &statement.with_options(options)).await
    }

    async fn close(&self) -> Result<()> {
        self.closed.store(true, Ordering::Relaxed);
        Ok(())
    }
}
