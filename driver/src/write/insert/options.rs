//! Where rows go and how: for all of them, and for one.

use std::str::FromStr;
use std::time::Duration;

use bigquery_resultset::{DatasetName, Error, Result, TableName};
use derive_setters::Setters;
use serde::Serialize;

use super::request::MAX_ROWS;

/// The table of a streaming insert, and how rows get there.
///
/// It parses from a table's name, or from Apache Camel's endpoint form
/// `google-bigquery://PROJECT:DATASET[:TABLE]?useAsInsertId=FIELD`.
#[derive(Clone, Debug, Setters)]
#[must_use]
pub struct InsertOptions {
    #[setters(skip)]
    pub(super) table: Option<TableName>,
    #[setters(skip)]
    pub(super) dataset: Option<DatasetName>,
    /// Where insert ids come from.
    pub(super) ids: InsertIds,
    /// Writes the good rows of a call that has bad ones. The bad ones are still an error. An
    /// [`Inserter`](crate::Inserter) always does this.
    pub(super) skip_invalid_rows: bool,
    /// Drops the fields that the table lacks, in place of refusing the row.
    ///
    /// With a suffix, only the fields that the template lacks are dropped. A row with a column that
    /// an older suffix's table lacks is refused.
    pub(super) ignore_unknown_values: bool,
    #[setters(skip)]
    pub(super) concurrency: usize,
    #[setters(skip)]
    pub(super) batch_rows: usize,
    /// How long an `Inserter` lets a row wait for others. The default is 100 ms.
    pub(super) batch_delay: Duration,
}

/// The insert id of a row that isn't given one. BigQuery drops a row whose id it has seen in the
/// last minute, as best it can.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum InsertIds {
    /// A random one, which guards against the driver's own retries.
    #[default]
    Generated,
    /// The value of this top-level column. A row in which it is NULL or empty gets a random one.
    FromField(String),
    /// None. BigQuery's quota is then higher, and a retry may store a row twice.
    None,
}

impl InsertOptions {
    /// Rows go to this table, unless they name another.
    pub fn new(table: TableName) -> Self {
        Self {
            table: Some(table),
            ..Self::by_row(None)
        }
    }

    /// Each row names its table, which is in `dataset` unless the name says otherwise. With `None`,
    /// that is the client's default dataset.
    pub fn by_row(dataset: Option<DatasetName>) -> Self {
        Self {
            table: None,
            dataset,
            ids: InsertIds::default(),
            skip_invalid_rows: false,
            ignore_unknown_values: false,
            concurrency: 8,
            batch_rows: 500,
            batch_delay: Duration::from_millis(100),
        }
    }

    /// The most requests in flight, from 1 to 1,000. The default is 8.
    pub fn concurrency(mut self, requests: usize) -> Self {
        self.concurrency = requests.clamp(1, 1000);
        self
    }

    /// The rows at which an `Inserter` sends a request, from 1 to 50,000. The default is 500.
    pub fn batch_rows(mut self, rows: usize) -> Self {
        self.batch_rows = rows.clamp(1, MAX_ROWS);
        self
    }
}

impl FromStr for InsertOptions {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        super::camel::parse(text).unwrap_or_else(|| text.parse().map(Self::new))
    }
}

/// Where an insert goes: [`InsertOptions`], text that parses as them, or a [`TableName`].
pub trait IntoInsertOptions {
    /// The options, or why the text gives none.
    fn into_insert_options(self) -> Result<InsertOptions>;
}

macro_rules! into_insert_options {
    ($($given:ty => $convert:expr),*) => {$(
        impl IntoInsertOptions for $given {
            fn into_insert_options(self) -> Result<InsertOptions> {
                Ok(self).and_then($convert)
            }
        }
    )*};
}

into_insert_options! {
    InsertOptions => Ok,
    &InsertOptions => |options| Ok(options.clone()),
    TableName => |table| Ok(InsertOptions::new(table)),
    &TableName => |table| Ok(InsertOptions::new(table.clone())),
    &str => str::parse,
    String => |text| text.parse(),
    &String => |text| text.parse()
}

/// A row with an id or a destination of its own.
///
/// ```
/// # use bigquery_driver::InsertRow;
/// let row = InsertRow::new(serde_json::json!({"page": "/"})).id("visit-1").suffix("_eu");
/// ```
#[derive(Clone, Debug, Setters)]
#[must_use]
#[setters(strip_option)]
pub struct InsertRow<T> {
    #[setters(skip)]
    pub(super) values: T,
    /// The insert id, of 1 to 128 characters.
    #[setters(into)]
    pub(super) id: Option<String>,
    /// The table. A bare name is in the dataset of the options.
    pub(super) table: Option<TableName>,
    /// Sends the row to the table of this suffix, which BigQuery creates with the schema of the
    /// table without it.
    #[setters(into)]
    pub(super) suffix: Option<String>,
    /// Sends the row to one partition, named as after a `$`: `20240131`.
    #[setters(into)]
    pub(super) partition: Option<String>,
}

impl<T: Serialize> InsertRow<T> {
    /// A row that goes as the options say.
    pub fn new(values: T) -> Self {
        Self {
            values,
            id: None,
            table: None,
            suffix: None,
            partition: None,
        }
    }
}

/// Anything that serde can serialize, or an [`InsertRow`] around it.
pub trait IntoInsertRow {
    /// The row's values.
    type Values: Serialize;

    /// The row, with what it says about itself.
    fn into_insert_row(self) -> InsertRow<Self::Values>;
}

impl<T: Serialize> IntoInsertRow for T {
    type Values = T;

    fn into_insert_row(self) -> InsertRow<T> {
        InsertRow::new(self)
    }
}

impl<T: Serialize> IntoInsertRow for InsertRow<T> {
    type Values = T;

    fn into_insert_row(self) -> Self {
        self
    }
}
