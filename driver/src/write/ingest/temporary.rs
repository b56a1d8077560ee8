//! Rows into a temporary table. They are staged in the default dataset, and one statement in the
//! session makes the table from them, or moves them into it.

use arrow_array::RecordBatch;
use arrow_schema::Fields;
use bigquery_resultset::sql::quote_identifier;
use bigquery_resultset::{Column, Columns, Error, ErrorKind, Result, Statement};
use serde::Deserialize;

use super::dml::{ByValues, Change, Layout};
use super::run::held;
use super::{Batches, IngestMode, Ingested, Ingestion, Staged};
use crate::catalog::{TableInfo, TableSchema};
use crate::job::JobStatus;
use crate::rest::TableRef;
use crate::rest::model::Job;
use crate::scope::Scope;

impl Ingestion<'_> {
    pub fn is_temporary(&self) -> bool {
        self.ingest.temporary
    }

    /// `look` runs a query in the session, if there is one, and gives its columns and its job.
    pub async fn run_temporary<P, F>(
        &self,
        rows: Batches<'_>,
        in_transaction: bool,
        look: impl FnOnce(Statement) -> P,
        execute: impl FnOnce(Staged) -> F,
    ) -> Result<Ingested>
    where
        P: Future<Output = Result<Option<(Columns, Job)>>>,
        F: Future<Output = Result<JobStatus>>,
    {
        self.whole(Box::pin(async {
            let (beside, mode) = (self.place_to_stage()?, &self.ingest.mode);
            let name = quote_identifier(self.ingest.table.table());
            // With its bare name, a permanent table would stand in for a missing one.
            let table = format!("_SESSION.{name}");
            let columns = RecordBatch::new_empty(rows.schema.clone());
            let offer = self.offer(&columns)?;
            let options = self.staging_options(None);
            let must_exist = matches!(mode, IngestMode::Append | IngestMode::ReplaceRows);
            let old = match mode {
                IngestMode::Create | IngestMode::Replace => None,
                _ => {
                    // A result from the cache names no table.
                    let mut query = Statement::new(format!("SELECT * FROM {table} LIMIT 0"))
                        .with_options(options.clone().use_query_cache(false));
                    if in_transaction && !must_exist {
                        // A real query that finds no table would end the transaction.
                        query = query.dry_run();
                    }
                    let given = columns.schema_ref().fields();
                    let look = async { self.temporary_schema(look(query).await, given).await };
                    self.stop().or(Box::pin(look)).await??
                }
            };
            let schema = match &old {
                Some(old) => (offer.merged_with(old, &[]))
                    .and_then(|it| it.schema.fit(columns, 0).map(|_| it.schema))
                    .map_err(|why| {
                        let context = format!("the rows don't match the temporary table {name}");
                        why.with_context(context).with_sqlstate("21S01")
                    })?,
                None if must_exist => {
                    let message = format!("the connection has no temporary table {name}");
                    return Err(Error::new(ErrorKind::NotFound, message));
                }
                None => offer.in_place_of(&TableSchema::default())?,
            };
            let schema = held(&schema, &rows)?;
            let layout = Layout {
                partitioning: None,
                needs_filter: false,
            };
            let change = Change::new(mode, &schema.columns()?, layout)?;
            let definition = schema.to_sql()?;
            let verb = match mode {
                IngestMode::Replace => "CREATE OR REPLACE",
                _ => "CREATE",
            };
            let create = format!("{verb} TEMP TABLE {name} ({definition})");
            let moves = |staged: String| {
                let (change, table, options) = (&change, &table, &options);
                let create = old.is_none().then_some(create);
                async move {
                    let ask = |sql| self.ask(sql, options);
                    let mut moves = change.sql(table, &staged, ask).await?;
                    if let Some(create) = create {
                        let select = format!("SELECT * FROM {staged}");
                        moves.sql = format!("{create} AS {select}");
                        moves.by_values = Some(ByValues {
                            select,
                            clear: create,
                            must_clear: true,
                            insert: format!("INSERT INTO {table} VALUES"),
                        });
                    }
                    Ok(moves)
                }
            };
            (self.through_staging(&beside, schema, &options, rows, moves, execute)).await
        }))
        .await
    }

    /// Refuses what a temporary table can't have.
    fn place_to_stage(&self) -> Result<TableRef> {
        let ingest = self.ingest;
        let has_layout = ingest.partitioning.is_some() || !ingest.clustering.is_empty();
        if has_layout || !ingest.schema_updates.is_empty() {
            let message = "an ingest can't partition or cluster a temporary table, or add columns";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        if ingest.table.parent().is_some() || ingest.table.table().contains('$') {
            return Err(Error::usage("a temporary table has only a bare name"));
        }
        if self.options.default_dataset.is_none() {
            return Err(Error::usage(
                "a temporary table's rows pass through the default dataset, and there is none",
            ));
        }
        let scope = Scope::new(self.core.project(), &self.options);
        TableRef::resolve(&ingest.table, scope)
    }

    /// A query's columns lack their declared sizes, and the hidden table that holds the rows has
    /// them. Where it can't be read, BigQuery still refuses a long text, but would round a decimal.
    async fn temporary_schema(
        &self,
        seen: Result<Option<(Columns, Job)>>,
        given: &Fields,
    ) -> Result<Option<TableSchema>> {
        let (columns, query) = match seen {
            Ok(Some((columns, job))) => (columns, job.statistics.query),
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => return Ok(None),
        };
        let mut tables = query.referenced_tables.iter().flatten();
        if let Some(table) = tables.find_map(|table| TableRef::deserialize(table).ok()) {
            match self.core.rest().call::<TableInfo>(&table.get()).await {
                Ok(info) => return info.schema().map(Some),
                Err(fault) => match fault.error.kind() {
                    ErrorKind::NotFound | ErrorKind::PermissionDenied => {}
                    _ => return Err(fault.error),
                },
            }
        }
        let mut filled = given.iter().filter_map(|it| columns.position(it.name()));
        if let Some(position) = filled.find(|&position| has_decimal(&columns[position])) {
            let message = format!(
                "the declared scale of the temporary table's column {:?} can't be read, so its \
                 values might be rounded; ingest into a new temporary table, and insert from that",
                columns[position].name()
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        TableSchema::from_columns(&columns).map(Some)
    }
}

fn has_decimal(column: &Column) -> bool {
    column.scale().is_some() || column.children().iter().any(has_decimal)
}
