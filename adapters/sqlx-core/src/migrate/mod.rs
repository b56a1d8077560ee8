//! sqlx's migrations. `history` keeps runners apart, and `script` is what each of their jobs runs.
//!
//! A migration runs in the dataset's location and outside any session, and may hold a whole
//! transaction of its own. In an error, a column of line 1 also counts the bookkeeping before it.
//! Runners that bill different projects, or may not see each other's jobs, repeat no migration, but
//! may fail with `Dirty` if they overlap.
//!
//! After a down migration has failed, finish it by hand and delete its row, or restore what it
//! removed and set the row's `success` to `TRUE`.

mod dataset;
mod history;
mod script;

use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use sqlx_core::migrate::{AppliedMigration, Migrate, MigrateError, Migration};

use crate::BigQueryConnection;
use crate::error::{to_sqlx, usage};
use history::History;
use script::Change;

type Migrated<T> = Result<T, MigrateError>;

fn failed(error: bigquery_driver::Error) -> MigrateError {
    MigrateError::Execute(to_sqlx(error))
}

impl BigQueryConnection {
    async fn history(&self, table: &str) -> Migrated<History<'_>> {
        if self.transaction.is_some() {
            let why = "BigQuery's DDL can't be rolled back, so migrations run outside transactions";
            return Err(usage(why).into());
        }
        History::open(self.client(), table).await.map_err(failed)
    }

    async fn change(
        &mut self,
        table: &str,
        change: Change,
        what: &Migration,
    ) -> Migrated<Duration> {
        let start = Instant::now();
        self.history(table).await?.make(change, what).await?;
        Ok(start.elapsed())
    }
}

impl Migrate for BigQueryConnection {
    fn create_schema_if_not_exists<'e>(&'e mut self, name: &'e str) -> BoxFuture<'e, Migrated<()>> {
        Box::pin(async move {
            let name = name.parse().map_err(failed)?;
            dataset::ensure(self.client(), &name).await.map_err(failed)
        })
    }

    fn ensure_migrations_table<'e>(&'e mut self, table: &'e str) -> BoxFuture<'e, Migrated<()>> {
        Box::pin(async move { self.history(table).await.map(drop) })
    }

    fn dirty_version<'e>(&'e mut self, table: &'e str) -> BoxFuture<'e, Migrated<Option<i64>>> {
        Box::pin(async move { Ok(self.history(table).await?.at_rest().await?.dirty) })
    }

    fn list_applied_migrations<'e>(
        &'e mut self,
        table: &'e str,
    ) -> BoxFuture<'e, Migrated<Vec<AppliedMigration>>> {
        Box::pin(async move {
            let state = self.history(table).await?.at_rest().await?;
            let applied = state.applied.into_iter().map(|(version, checksum)| {
                let checksum = checksum.into();
                AppliedMigration { version, checksum }
            });
            Ok(applied.collect())
        })
    }

    /// Each change excludes the others by its job's id, so there is nothing to hold between them.
    fn lock(&mut self) -> BoxFuture<'_, Migrated<()>> {
        ready(Ok(())).boxed()
    }

    fn unlock(&mut self) -> BoxFuture<'_, Migrated<()>> {
        ready(Ok(())).boxed()
    }

    fn apply<'e>(
        &'e mut self,
        table: &'e str,
        migration: &'e Migration,
    ) -> BoxFuture<'e, Migrated<Duration>> {
        self.change(table, Change::Apply, migration).boxed()
    }

    fn revert<'e>(
        &'e mut self,
        table: &'e str,
        migration: &'e Migration,
    ) -> BoxFuture<'e, Migrated<Duration>> {
        self.change(table, Change::Revert, migration).boxed()
    }

    fn skip<'e>(
        &'e mut self,
        table: &'e str,
        migration: &'e Migration,
    ) -> BoxFuture<'e, Migrated<()>> {
        Box::pin(async move { self.change(table, Change::Skip, migration).await.map(drop) })
    }
}
