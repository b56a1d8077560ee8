//! A connection: transactions, the catalogue, and the defaults of its statements.
//!
//! `bigquery.in_transaction` tells whether changes are pending. Setting the current catalog moves
//! the names that lack a project, and jobs still run in the connection's own.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use adbc_core::error::Result;
use adbc_core::options::{InfoCode, ObjectDepth, OptionConnection, OptionValue};
use adbc_core::{CancelHandle, Optionable, constants, schemas};
use bigquery_driver::arrow_schema::Schema;
use bigquery_driver::{Partition, Pattern, Search, TableKind};
use bigquery_xdbc::{self as xdbc, Canceller};

use crate::error::{ToAdbc, out_of_order, unsupported};
use crate::options::{self, Given, RunOptions};
use crate::{Batches, Statement, info, objects, reader, schema};

/// A connection. Dropping it rolls back what is pending, and ends its session.
pub struct Connection {
    shared: Arc<Shared>,
    given: Given,
}

/// What a connection's statements need of it.
pub(crate) struct Shared {
    pub canceller: Canceller,
    defaults: Mutex<RunOptions>,
}

impl Shared {
    pub fn defaults(&self) -> RunOptions {
        crate::lock(&self.defaults).clone()
    }
}

/// A [`Canceller`] as ADBC's handle.
pub(crate) struct Cancel(pub Canceller);

impl CancelHandle for Cancel {
    fn try_cancel(&self) -> Result<()> {
        self.0.cancel();
        Ok(())
    }
}

impl Connection {
    pub(crate) fn new(defaults: RunOptions) -> Self {
        let shared = Shared {
            canceller: Canceller::default(),
            defaults: Mutex::new(defaults),
        };
        Self {
            shared: Arc::new(shared),
            given: Given::new(),
        }
    }

    /// The connection, for a call that begins now.
    fn begin(&self) -> xdbc::Connection {
        let token = self.shared.canceller.begin();
        self.shared.defaults().conn.with_cancel(token)
    }

    fn manual_commit(&self) -> Result<xdbc::Connection> {
        let conn = self.begin();
        match conn.driver().autocommit().adbc()? {
            true => Err(out_of_order(
                "autocommit is on, so there is no transaction to end",
            )),
            false => Ok(conn),
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // In the background, a program that exits at once would cut this short.
        self.begin().driver().close().ok();
    }
}

impl Optionable for Connection {
    type Option = OptionConnection;

    fn set_option(&mut self, key: OptionConnection, value: OptionValue) -> Result<()> {
        let (name, mut run) = (key.as_ref(), self.shared.defaults());
        let value = options::text(name, value)?;
        match key {
            OptionConnection::AutoCommit => run
                .conn
                .driver()
                .set_autocommit(options::boolean(name, &value)?)
                .adbc()?,
            OptionConnection::ReadOnly => run.conn.is_read_only = options::boolean(name, &value)?,
            OptionConnection::CurrentCatalog => {
                run.conn.set_current_catalog(&value).adbc()?;
                objects::require_catalog(&self.begin(), &value).adbc()?;
            }
            OptionConnection::CurrentSchema => {
                run.conn.set_current_schema(&value).adbc()?;
                let conn = run.conn.with_cancel(self.shared.canceller.begin());
                objects::require_current_schema(&conn).adbc()?;
            }
            OptionConnection::IsolationLevel => match value.as_str() {
                constants::ADBC_OPTION_ISOLATION_LEVEL_DEFAULT
                | constants::ADBC_OPTION_ISOLATION_LEVEL_READ_COMMITTED => {}
                _ => return Err(unsupported("the only isolation level is read_committed")),
            },
            _ => run.set(&options::short_key(name), &value)?,
        }
        let conn = &run.conn;
        conn.driver()
            .set_session_timeout(conn.options.timeout)
            .adbc()?;
        *crate::lock(&self.shared.defaults) = run;
        self.given.insert(options::short_key(name), value);
        Ok(())
    }

    fn get_option_string(&self, key: OptionConnection) -> Result<String> {
        let run = self.shared.defaults();
        let short = options::short_key(key.as_ref());
        let value = match key {
            OptionConnection::AutoCommit => {
                Some(run.conn.driver().autocommit().adbc()?.to_string())
            }
            OptionConnection::ReadOnly => Some(run.conn.is_read_only.to_string()),
            OptionConnection::CurrentCatalog => Some(run.conn.current_catalog().adbc()?.to_owned()),
            OptionConnection::CurrentSchema => run.conn.current_schema().map(str::to_owned),
            OptionConnection::IsolationLevel => {
                Some(constants::ADBC_OPTION_ISOLATION_LEVEL_READ_COMMITTED.to_owned())
            }
            _ if short == "in_transaction" => {
                Some(run.conn.driver().in_transaction().adbc()?.to_string())
            }
            _ => run.get(&short, self.given.get(&short)),
        };
        value.ok_or_else(|| options::not_set(key.as_ref()))
    }

    options::typed_getters!();
}

impl adbc_core::Connection for Connection {
    type StatementType = Statement;

    fn new_statement(&mut self) -> Result<Statement> {
        Ok(Statement::new(Arc::clone(&self.shared)))
    }

    fn get_cancel_handle(&self) -> Box<dyn CancelHandle> {
        Box::new(Cancel(self.shared.canceller.clone()))
    }

    fn get_info(&self, codes: Option<HashSet<InfoCode>>) -> Result<Batches> {
        Ok(reader::of_batch(info::batch(codes.as_ref())?))
    }

    fn get_objects(
        &self,
        depth: ObjectDepth,
        catalog: Option<&str>,
        db_schema: Option<&str>,
        table_name: Option<&str>,
        table_types: Option<Vec<&str>>,
        column_name: Option<&str>,
    ) -> Result<Batches> {
        let like = |filter: Option<&str>| filter.map(Pattern::like).unwrap_or_default();
        let depth = objects::depth(depth);
        let conn = self.begin();
        let mut search = Search::new(depth)
            .also_in(conn.current_catalog().adbc()?)
            .project(like(catalog))
            .dataset(like(db_schema))
            .table(like(table_name))
            .column(like(column_name));
        if let Some(kinds) = table_types {
            search = search.kinds(kinds.into_iter().map(TableKind::from_name));
        }
        let found = conn.call(async |client| client.search(search).fetch_all().await);
        Ok(reader::of_batch(objects::batch(found.adbc()?, depth)?))
    }

    fn get_table_schema(
        &self,
        catalog: Option<&str>,
        db_schema: Option<&str>,
        table_name: &str,
    ) -> Result<Schema> {
        let conn = self.begin();
        let name = conn.table(catalog, db_schema, table_name).adbc()?;
        let table = conn.call(async |client| client.get_table(&name).await);
        schema::of_table(schema::style(&conn), &table.adbc()?).adbc()
    }

    fn get_table_types(&self) -> Result<Batches> {
        Ok(reader::of_batch(objects::table_types()?))
    }

    fn get_statistic_names(&self) -> Result<Batches> {
        Ok(reader::empty(schemas::GET_STATISTIC_NAMES_SCHEMA.clone()))
    }

    fn get_statistics(
        &self,
        _: Option<&str>,
        _: Option<&str>,
        _: Option<&str>,
        _: bool,
    ) -> Result<Batches> {
        Err(unsupported(
            "this driver has no statistics; query INFORMATION_SCHEMA",
        ))
    }

    fn commit(&mut self) -> Result<()> {
        self.manual_commit()?.driver().commit().adbc()
    }

    fn rollback(&mut self) -> Result<()> {
        self.manual_commit()?.driver().rollback().adbc()
    }

    fn read_partition(&self, partition: impl AsRef<[u8]>) -> Result<Batches> {
        let partition = Partition::from_bytes(partition.as_ref()).adbc()?;
        let conn = self.begin();
        let partition = partition.with_cancel(conn.cancel.clone());
        let rows = conn.driver().read_partition(&partition).adbc()?;
        let schema = Schema::new(schema::style(&conn).fields(rows.columns()));
        Ok(reader::of_results(
            schema,
            rows,
            std::iter::empty(),
            conn.cancel,
        ))
    }
}
