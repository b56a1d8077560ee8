//! Every method of `Client`. The work is done in the layers below.

use std::fmt;

use bigquery_resultset::{DatasetName, IntoTableName, Result, ResultSet, Statement, TableName};
use futures_util::Stream;
use serde::Serialize;

use crate::catalog::{
    self, Contents, DatasetInfo, DatasetSettings, Found, ProjectInfo, RoutineInfo, Search,
    TableInfo, TableSettings, change,
};
use crate::config::Config;
use crate::connection::BigQueryConnection;
use crate::core::Core;
use crate::job::{Job, JobFilter, JobId, JobStatus};
use crate::read::{Partition, TableRead};
use crate::rest::Listing;
use crate::scope::Scope;
use crate::transfer::{self, Extract, Load, LoadSource, TableCopy};
use crate::write::{
    self, Delivery, InsertError, Inserter, IntoBatch, IntoInsertOptions, IntoInsertRow, IntoRows,
    WriteError, Writer,
};
use crate::write::{Batches, Ingest, Ingested, Ingestion};

/// Credentials and network connections, shared by all its clones and by the connections that it
/// opens. Make one for each program.
///
/// A name that lacks its project or dataset is completed by [`scope`](Self::scope). Where the reply
/// to a change is lost and what happened can't be learned, the error is
/// [`OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown).
#[derive(Clone)]
pub struct Client {
    pub(crate) core: Core,
    shapes: write::KnownShapes,
}

impl Client {
    /// Checks the options and finds the credentials.
    pub async fn new(config: Config) -> Result<Self> {
        let core = Core::new(config).await?;
        let shapes = write::KnownShapes::default();
        Ok(Self { core, shapes })
    }

    /// A new connection, with the client's query options as its defaults. It costs no request.
    pub fn connection(&self) -> BigQueryConnection {
        BigQueryConnection::new(self.clone())
    }

    /// The project that runs, and pays for, the jobs and reads.
    pub fn project(&self) -> &str {
        self.core.project()
    }

    /// What completes the names that its calls are given.
    pub fn scope(&self) -> Scope<'_> {
        self.core.scope()
    }

    /// The settings that it was made with.
    pub fn config(&self) -> &Config {
        self.core.config()
    }

    fn bounded_list<T: Send + 'static>(&self, list: Listing<T>) -> Listing<T> {
        list.within(self.config().query.timeout)
    }

    // Reading rows

    /// Reads a table without running a query.
    pub async fn read_table(&self, table: TableRead) -> Result<ResultSet> {
        table.open(&self.core, &self.config().query).await
    }

    /// Reads one part of a result that this or another process has split.
    pub async fn read_partition(&self, partition: &Partition) -> Result<ResultSet> {
        partition.open(&self.core)
    }

    // Jobs

    /// Starts a statement as a job, outside any session, and doesn't wait for it. A job that has
    /// failed by the time BigQuery answers is an error.
    ///
    /// Dropping this future cancels the job, whose id nobody would learn. The statement's timeout
    /// goes with the job. Its cancel token stops the submission and the reading of rows.
    pub async fn submit(&self, statement: Statement) -> Result<Job> {
        transfer::submit_query(&self.core, statement).await
    }

    /// Attaches to a job that this or another process has made.
    pub async fn job(&self, id: &JobId) -> Result<Job> {
        Job::attach(&self.core, id).await
    }

    /// The project's jobs, newest first. BigQuery keeps six months of them.
    pub fn jobs(&self, filter: &JobFilter) -> Listing<JobStatus> {
        self.bounded_list(filter.list(&self.core))
    }

    // Loading, copying and extracting

    /// Loads `source`, and waits for the job. Dropping this future cancels it.
    pub async fn load(&self, load: &Load, source: LoadSource<'_>) -> Result<JobStatus> {
        load.launch(&self.core, source).complete().await
    }

    /// Uploads `source` if it is local, and starts the job without waiting for it.
    pub async fn submit_load(&self, load: &Load, source: LoadSource<'_>) -> Result<Job> {
        load.launch(&self.core, source).start().await
    }

    /// Fits `rows` to the table, uploads them, and waits until they are stored: all, or none.
    pub async fn ingest(&self, ingest: &Ingest, rows: Batches<'_>) -> Result<Ingested> {
        Box::pin(Ingestion::new(&self.core, ingest, &self.config().query).run(rows)).await
    }

    /// The same, but gives the job that changes the table without waiting for it. An upsert or a
    /// replace of partitions does wait, so that it can remove its staging table.
    pub async fn submit_ingest(&self, ingest: &Ingest, rows: Batches<'_>) -> Result<Job> {
        Box::pin(Ingestion::new(&self.core, ingest, &self.config().query).submit(rows)).await
    }

    /// Copies tables, and waits for the job. Dropping this future cancels it.
    pub async fn copy(&self, copy: &TableCopy) -> Result<JobStatus> {
        copy.launch(&self.core).complete().await
    }

    /// Starts a copy, and doesn't wait for it.
    pub async fn submit_copy(&self, copy: &TableCopy) -> Result<Job> {
        copy.launch(&self.core).start().await
    }

    /// Exports a table, and waits for the job. Dropping this future cancels it.
    pub async fn extract(&self, extract: &Extract) -> Result<JobStatus> {
        extract.launch(&self.core).complete().await
    }

    /// Starts an export, and doesn't wait for it.
    pub async fn submit_extract(&self, extract: &Extract) -> Result<Job> {
        extract.launch(&self.core).start().await
    }

    // Writing rows

    /// Streams rows into a table, and gives their number. For one row, pass `[row]`. `to` is a
    /// table's name, or [`InsertOptions`](crate::InsertOptions).
    ///
    /// A row is a serde struct, a map, a `serde_json::Value`, JSON text as a `RawValue`, or an
    /// [`InsertRow`](crate::InsertRow) around one of them. Each is stored at least once. The
    /// call holds all its rows in memory, and sends none before the last has come, so a `Stream`
    /// that goes on for long needs an [`Inserter`].
    ///
    /// The timeout bounds its waits for BigQuery, added up, and not the wait for its rows. A
    /// table's schema serves the client's next calls for 10 seconds, unless the client runs a job
    /// or changes a table meanwhile, or a row doesn't fit it.
    ///
    /// ```no_run
    /// # async fn example(client: bigquery_driver::Client) -> bigquery_driver::Result<()> {
    /// let rows = [serde_json::json!({"word": "love", "word_count": 66})];
    /// client.insert("plays.words", rows).await?;
    /// # Ok(()) }
    /// ```
    pub async fn insert<S: Stream<Item = impl IntoInsertRow>>(
        &self,
        to: impl IntoInsertOptions,
        rows: impl IntoRows<S>,
    ) -> Result<u64, InsertError> {
        let options = to.into_insert_options();
        write::insert(&self.core, &self.shapes, options, rows.into_rows()).await
    }

    /// Opens an [`Inserter`]. It makes no request before its first row. If `to` is malformed, it
    /// refuses every row.
    pub fn inserter(&self, to: impl IntoInsertOptions) -> Inserter {
        Inserter::new(&self.core, &self.shapes, to.into_insert_options())
    }

    /// Starts a bulk write to a table that exists.
    pub async fn writer(&self, table: impl IntoTableName, delivery: Delivery) -> Result<Writer> {
        let (table, options) = (table.into_table_name()?, &self.config().query);
        Writer::open(&self.core, &table, delivery, options).await
    }

    /// Writes serde rows to a table, all or nothing, and gives their number. Memory stays bounded,
    /// however many there are.
    pub async fn write_rows<S: Stream<Item = impl Serialize>>(
        &self,
        table: impl IntoTableName,
        rows: impl IntoRows<S>,
    ) -> Result<u64, WriteError> {
        let (table, options) = (table.into_table_name()?, &self.config().query);
        write::write_rows(&self.core, table, options, rows.into_rows()).await
    }

    /// Writes record batches to a table, all or nothing, and gives the number of rows. An `Err`
    /// among them ends the write, and nothing is stored.
    pub async fn write_batches<S: Stream<Item = impl IntoBatch>>(
        &self,
        table: impl IntoTableName,
        batches: impl IntoRows<S>,
    ) -> Result<u64, WriteError> {
        let (table, options) = (table.into_table_name()?, &self.config().query);
        write::write_batches(&self.core, table, options, batches.into_rows()).await
    }

    // The catalogue

    /// The projects in which the caller has a role.
    pub fn list_projects(&self) -> Listing<ProjectInfo> {
        self.bounded_list(catalog::list_projects(&self.core))
    }

    /// The datasets of a project, or of the default one, less the hidden ones.
    pub fn list_datasets(&self, project: Option<&str>) -> Listing<DatasetInfo> {
        self.bounded_list(catalog::list_datasets(&self.core, project, false))
    }

    /// The same, with the hidden datasets, whose names start with `_`.
    pub fn list_all_datasets(&self, project: Option<&str>) -> Listing<DatasetInfo> {
        self.bounded_list(catalog::list_datasets(&self.core, project, true))
    }

    /// A dataset's tables and views. A listed table has no schema, size, description, keys or SQL;
    /// [`get_table`](Self::get_table) gives those.
    pub fn list_tables(&self, dataset: &DatasetName) -> Listing<TableInfo> {
        self.bounded_list(catalog::list_inside(&self.core, dataset, "tables"))
    }

    /// A dataset's functions and procedures.
    pub fn list_routines(&self, dataset: &DatasetName) -> Listing<RoutineInfo> {
        self.bounded_list(catalog::list_inside(&self.core, dataset, "routines"))
    }

    /// All that BigQuery tells of a dataset.
    pub async fn get_dataset(&self, name: &DatasetName) -> Result<DatasetInfo> {
        self.core
            .bounded(catalog::get_dataset(&self.core, name))
            .await
    }

    /// All that BigQuery tells of a table or view.
    pub async fn get_table(&self, name: &TableName) -> Result<TableInfo> {
        self.core
            .bounded(catalog::get_table(&self.core, name))
            .await
    }

    /// All that BigQuery tells of a function or procedure. A listed one has no arguments.
    pub async fn get_routine(&self, dataset: &DatasetName, routine: &str) -> Result<RoutineInfo> {
        self.core
            .bounded(catalog::get_routine(&self.core, dataset, routine))
            .await
    }

    /// Walks the client's project, its `default_project` and its `additional_projects`, depth first,
    /// with each level sorted by name. It runs no query.
    ///
    /// What is denied, or vanishes meanwhile, is left out. Any other failure is an error, and the
    /// list's last item.
    pub fn search(&self, search: Search) -> Listing<Found> {
        self.bounded_list(catalog::search(&self.core, search))
    }

    // Changes to the catalogue

    /// Creates a dataset, or fails with `AlreadyExists`.
    ///
    /// After a lost reply the request is sent again. If the dataset then exists, nothing shows who
    /// made it, so the error is `OutcomeUnknown` unless it is over an hour old.
    pub async fn create_dataset(
        &self,
        name: &DatasetName,
        settings: &DatasetSettings,
    ) -> Result<DatasetInfo> {
        self.core
            .bounded(change::create_dataset(&self.core, name, settings))
            .await
    }

    /// Creates a table or view, or fails with `AlreadyExists`.
    ///
    /// A lost reply is dealt with as in `create_dataset`.
    pub async fn create_table(
        &self,
        name: &TableName,
        settings: &TableSettings,
    ) -> Result<TableInfo> {
        self.core
            .bounded(change::create_table(&self.core, name, settings))
            .await
    }

    /// Changes the settings that are named, and keeps the others.
    ///
    /// After a lost reply the request is sent again. With `if_match`, a changed etag is then
    /// `OutcomeUnknown`.
    pub async fn update_dataset(
        &self,
        name: &DatasetName,
        settings: &DatasetSettings,
    ) -> Result<DatasetInfo> {
        self.core
            .bounded(change::update_dataset(&self.core, name, settings))
            .await
    }

    /// Changes the settings that are named, and keeps the others.
    ///
    /// A lost reply is dealt with as in `update_dataset`.
    pub async fn update_table(
        &self,
        name: &TableName,
        settings: &TableSettings,
    ) -> Result<TableInfo> {
        self.core
            .bounded(change::update_table(&self.core, name, settings))
            .await
    }

    /// Deletes a dataset, or fails with `NotFound`.
    pub async fn delete_dataset(&self, name: &DatasetName, contents: Contents) -> Result<()> {
        self.core
            .bounded(change::delete_dataset(&self.core, name, contents))
            .await
    }

    /// Deletes a table, a view, or the partition that a `$` decorator names, or fails with
    /// `NotFound`.
    ///
    /// After a lost reply, a newer table of the same name is left alone. A partition's delete is
    /// not sent again, since it may have new rows by then, so that error is `OutcomeUnknown`.
    pub async fn delete_table(&self, name: &TableName) -> Result<()> {
        self.core
            .bounded(change::delete_table(&self.core, name))
            .await
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("project", &self.project())
            .finish_non_exhaustive()
    }
}
