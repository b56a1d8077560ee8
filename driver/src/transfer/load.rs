//! Load jobs.

use std::fmt;
use std::sync::Arc;

use bigquery_resultset::{Destination, Error, Result, TableName, WriteDisposition};
use derive_setters::Setters;
use serde_json::{Value as Json, json};

use super::load_schema::{self, Known};
use super::source::{Input, Local, Place};
use super::{
    Common, CsvOptions, FileFormat, HivePartitioning, LoadSource, check_uris, common_setters,
};
use crate::catalog::TableSchema;
use crate::core::Core;
use crate::job::{Launch, Submission};
use crate::rest::request::{destination_fields, key_fields, merge};
use crate::rest::upload::{Progress, Upload};
use crate::scope::Scope;

/// Every chunk but the last is a multiple of this.
const CHUNK_UNIT: usize = 256 << 10;
const DEFAULT_CHUNK: usize = 8 << 20;
const LARGEST_CHUNK: usize = 1 << 30;

/// How files become a table's rows. A load is all or nothing.
///
/// ```no_run
/// # async fn example(client: bigquery_driver::Client) -> bigquery_driver::Result<()> {
/// use bigquery_driver::{FileFormat, Load, LoadSource};
///
/// let load = Load::new("shop.orders".parse()?, FileFormat::Parquet);
/// client.load(&load, LoadSource::file("orders.parquet")).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Setters)]
#[must_use]
#[setters(strip_option)]
pub struct Load {
    #[setters(skip)]
    destination: Destination,
    #[setters(skip)]
    format: FileFormat,
    /// The data's schema. A table that exists, and a Parquet, Avro or ORC file, have their own.
    schema: Option<TableSchema>,
    /// Whether BigQuery guesses the schema of CSV or JSON from a sample of the rows.
    autodetect: bool,
    /// Whether values that have no column are dropped. By default they make their row bad.
    ignore_unknown_values: bool,
    /// How many bad rows of CSV or JSON may be left out. By default one fails the load.
    max_bad_records: u32,
    /// How CSV is read.
    csv: CsvOptions,
    /// Takes columns from the paths of files in Cloud Storage.
    hive_partitioning: Option<HivePartitioning>,
    /// How CSV or JSON spells a `DATE`, in SQL's format elements: `MM/DD/YYYY`.
    #[setters(into)]
    date_format: Option<String>,
    /// The same for a `DATETIME`.
    #[setters(into)]
    datetime_format: Option<String>,
    /// The same for a `TIME`.
    #[setters(into)]
    time_format: Option<String>,
    /// The same for a `TIMESTAMP`.
    #[setters(into)]
    timestamp_format: Option<String>,
    /// The zone of a timestamp that names none, in place of UTC.
    #[setters(into)]
    time_zone: Option<String>,
    /// The schema and disposition have been worked out from the table already.
    #[setters(skip)]
    is_planned: bool,
    #[setters(skip)]
    chunk_bytes: usize,
    #[setters(skip)]
    progress: Option<Progress>,
    #[setters(skip)]
    common: Common,
}

impl Load {
    /// Appends to `table`, and creates it if it is missing.
    pub fn new(table: TableName, format: FileFormat) -> Self {
        Self::to(
            Destination::new(table).write(WriteDisposition::Append),
            format,
        )
    }

    /// Writes as `destination` says, with its dispositions, layout and schema updates.
    ///
    /// Only BigQuery sees the columns of files in `gs://`, or with `autodetect`. When those replace
    /// a table that has policy tags, row access policies or constraints, it keeps its schema unless
    /// `drop_policies` is set. Any other table takes the files' schema.
    pub fn to(destination: Destination, format: FileFormat) -> Self {
        Self {
            destination,
            format,
            schema: None,
            autodetect: false,
            ignore_unknown_values: false,
            max_bad_records: 0,
            csv: CsvOptions::new(),
            hive_partitioning: None,
            date_format: None,
            datetime_format: None,
            time_format: None,
            timestamp_format: None,
            time_zone: None,
            is_planned: false,
            chunk_bytes: DEFAULT_CHUNK,
            progress: None,
            common: Common::default(),
        }
    }

    /// A load whose job gets this schema and disposition as they are.
    pub(crate) fn planned(
        destination: Destination,
        format: FileFormat,
        schema: TableSchema,
    ) -> Self {
        Self {
            is_planned: true,
            ..Self::to(destination, format).schema(schema)
        }
    }

    /// The size of an upload's requests, rounded up to a multiple of 256 KiB, and at most 1 GiB.
    /// By default it is 8 MiB. An upload holds about three chunks in memory.
    ///
    /// If the server forgets an upload, it starts again, at most twice, but only if no byte has
    /// left memory.
    pub fn chunk_bytes(mut self, bytes: usize) -> Self {
        self.chunk_bytes = bytes.clamp(1, LARGEST_CHUNK).next_multiple_of(CHUNK_UNIT);
        self
    }

    /// Calls `report` after each chunk, with the bytes that BigQuery has and the total, if known.
    pub fn on_progress(
        mut self,
        report: impl Fn(u64, Option<u64>) + Send + Sync + 'static,
    ) -> Self {
        self.progress = Some(Arc::new(report));
        self
    }

    common_setters!();

    fn fields(&self, core: &Core, uris: Option<&[String]>) -> Result<Json> {
        // BigQuery's defaults turn a list into a record, a timestamp into an integer, and every
        // decimal into a NUMERIC.
        let decimals = json!({"decimalTargetTypes": ["NUMERIC", "BIGNUMERIC"]});
        let of_format = match self.format {
            FileFormat::Csv => self.csv.fields()?,
            format if self.csv != CsvOptions::new() => {
                let format = format.name();
                return Err(Error::usage(format!("CSV options don't apply to {format}")));
            }
            FileFormat::JsonLines => Json::Null,
            FileFormat::Parquet => merge([
                decimals,
                json!({"parquetOptions": {"enableListInference": true}}),
            ]),
            FileFormat::Avro => merge([decimals, json!({"useAvroLogicalTypes": true})]),
            FileFormat::Orc => decimals,
        };
        let own = json!({
            "sourceFormat": self.format.name(),
            "sourceUris": uris,
            "schema": self.schema,
            "autodetect": self.autodetect.then_some(true),
            "ignoreUnknownValues": self.ignore_unknown_values.then_some(true),
            "maxBadRecords": Some(self.max_bad_records).filter(|&rows| rows > 0),
            "hivePartitioningOptions": self.hive_partitioning,
            "dateFormat": self.date_format,
            "datetimeFormat": self.datetime_format,
            "timeFormat": self.time_format,
            "timestampFormat": self.timestamp_format,
            "timeZone": self.time_zone,
        });
        let options = self.common.options(core);
        let destination =
            destination_fields(&self.destination, Scope::new(core.project(), &options))?;
        Ok(merge([destination, own, of_format, key_fields(&options)]))
    }

    pub(crate) fn launch<'a>(
        &'a self,
        core: &'a Core,
        source: LoadSource<'_>,
    ) -> Launch<'a, impl Future<Output = Result<Submission>>> {
        self.common.launch(core, self.submission(core, source))
    }

    async fn submission(&self, core: &Core, source: LoadSource<'_>) -> Result<Submission> {
        let (uris, path) = match &source.place {
            Place::Uris(uris) => check_uris(uris).map(|()| (Some(uris.clone()), None))?,
            Place::Local(_) if self.hive_partitioning.is_some() => {
                return Err(Error::usage(
                    "Hive partitioning is for files in Cloud Storage",
                ));
            }
            Place::Local(Local::File(path)) => (None, Some(path.clone())),
            Place::Local(_) => (None, None),
        };
        let mut fields = self.fields(core, uris.as_deref())?;
        if !self.is_planned {
            let known = match (&self.schema, self.format, path) {
                // The paths add columns of their own.
                _ if self.hive_partitioning.is_some() => Known::Partly(self.schema.as_ref()),
                (Some(schema), ..) => Known::Stated(schema),
                (None, FileFormat::Csv | FileFormat::JsonLines, _) if self.autodetect => {
                    Known::Partly(None)
                }
                (None, FileFormat::Csv | FileFormat::JsonLines, _) => Known::AsTheTable,
                (None, FileFormat::Parquet, Some(path)) => Known::InParquet(path),
                (None, ..) => Known::InTheFiles,
            };
            let options = self.common.options(core);
            let plan = load_schema::plan(core, &self.destination, known, &options);
            if let Some((write, schema)) = Box::pin(plan).await? {
                fields["writeDisposition"] = json!(write);
                fields["schema"] = json!(schema);
            }
        }
        let job = self.common.submission(core, "load", merge([fields]))?;
        match source.place {
            Place::Uris(_) => Ok(job),
            Place::Local(local) => {
                self.upload(core, job, local, source.length, source.is_sent_as_it_comes)
                    .await
            }
        }
    }

    /// Uploads all but the last chunk, which is the job's submission.
    async fn upload(
        &self,
        core: &Core,
        job: Submission,
        local: Local<'_>,
        length: Option<u64>,
        is_sent_as_it_comes: bool,
    ) -> Result<Submission> {
        let (mut input, own_length) = local.open().await?;
        let length = length.or(own_length);
        let mut upload = Upload::new(core.rest(), job.call(), length, self.progress.clone());
        let least = match is_sent_as_it_comes {
            true => CHUNK_UNIT,
            false => self.chunk_bytes,
        };
        let mut ahead = Vec::new();
        loop {
            // A byte more shows that a chunk isn't the last.
            input
                .fill(upload.held(), least + 1, self.chunk_bytes + 1)
                .await?;
            let read = upload.received();
            let has_ended = matches!(input, Input::Ended);
            if let Some(length) = length
                && (read > length || (read < length && has_ended))
            {
                let found = if read > length { "more" } else { "fewer" };
                return Err(Error::usage(format!(
                    "the input should have {length} bytes, and has {found}, so nothing was loaded"
                )));
            }
            let held = upload.held().len();
            if has_ended && held <= self.chunk_bytes {
                return Ok(job.ending(upload));
            }
            let chunk = self.chunk_bytes.min((held - 1) / CHUNK_UNIT * CHUNK_UNIT);
            let room = self.chunk_bytes.saturating_sub(held - chunk);
            // The next chunk is read while this one is on the line.
            let mut read_ahead = Ok(());
            let reading = async {
                read_ahead = input.fill(&mut ahead, room, room).await;
                std::future::pending().await
            };
            tokio::select! {
                biased;
                sent = upload.advance(chunk) => sent?,
                () = reading => {}
            }
            read_ahead?;
            upload.held().append(&mut ahead);
        }
    }
}

impl fmt::Debug for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Load")
            .field("destination", &self.destination)
            .field("format", &self.format)
            .finish_non_exhaustive()
    }
}
