//! Reading a table without a query.

use std::collections::HashSet;

use bigquery_resultset::{
    CancellationToken, Columns, Error, ErrorKind, QueryOptions, ReadPath, Result, ResultSet,
    Statistics, TableName,
};

use super::pages::Pager;
use super::plan::Plan;
use super::streams::SessionRequest;
use crate::Client;
use crate::rest::TableRef;
use crate::rest::model::Table;
use crate::stop::Stop;

/// A read of a table's rows that runs no query. The rows come in no particular order.
///
/// ```no_run
/// # async fn example(conn: bigquery_driver::BigQueryConnection) -> bigquery_driver::Result<()> {
/// use bigquery_driver::TableRead;
///
/// let words = TableRead::new("bigquery-public-data.samples.shakespeare".parse()?)
///     .columns(["word", "word_count"])
///     .filter("word_count > 100");
/// let mut rows = conn.read_table(words).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct TableRead {
    table: TableName,
    columns: Vec<String>,
    filter: Option<String>,
    max_rows: Option<u64>,
    cancel: CancellationToken,
}

impl TableRead {
    /// All of the table.
    pub fn new(table: TableName) -> Self {
        Self {
            table,
            columns: Vec::new(),
            filter: None,
            max_rows: None,
            cancel: CancellationToken::new(),
        }
    }

    /// Only these top-level columns, in this order.
    #[must_use]
    pub fn columns(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.columns = names.into_iter().map(Into::into).collect();
        self
    }

    /// Only the rows that meet this condition, written as in a `WHERE` clause. It needs Storage
    /// Read, and takes no parameters: don't build it from text that you don't trust.
    #[must_use]
    pub fn filter(mut self, condition: impl Into<String>) -> Self {
        self.filter = Some(condition.into());
        self
    }

    /// At most this many rows.
    #[must_use]
    pub fn max_rows(mut self, rows: u64) -> Self {
        self.max_rows = Some(rows);
        self
    }

    /// Stops the read when `token` is cancelled.
    #[must_use]
    pub fn with_cancel(mut self, token: CancellationToken) -> Self {
        self.cancel = token;
        self
    }

    /// Where the chosen columns stand in the table.
    fn positions(&self, all: &Columns) -> Result<Vec<usize>> {
        if self.columns.is_empty() {
            return Ok((0..all.len()).collect());
        }
        let mut seen = HashSet::new();
        let position = |name: &String| match all.position(name) {
            Some(position) if seen.insert(position) => Ok(position),
            Some(_) => Err(Error::new(
                ErrorKind::Usage,
                format!("column `{name}` is chosen twice"),
            )),
            None => Err(all.not_found(name)),
        };
        self.columns.iter().map(position).collect()
    }
}

pub async fn table(client: &Client, read: TableRead, defaults: &QueryOptions) -> Result<ResultSet> {
    let stop = Stop::new(&read.cancel, defaults.timeout);
    stop.or(open(client, &read, defaults)).await?
}

async fn open(client: &Client, read: &TableRead, defaults: &QueryOptions) -> Result<ResultSet> {
    let table = TableRef::resolve(&read.table, client.project(), defaults)?;
    let details: Table = client.rest().call(&table.get()).await?;
    if let Some(kind @ ("VIEW" | "MATERIALIZED_VIEW" | "EXTERNAL")) = details.kind.as_deref() {
        let message = format!("`{table}` is of type {kind}, which only a query can read");
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let all = details
        .schema
        .as_ref()
        .map(|schema| schema.columns())
        .transpose()?
        .unwrap_or_default();
    let positions = read.positions(&all)?;
    let columns: Columns = positions
        .iter()
        .map(|&position| all[position].clone())
        .collect();
    let limit = read.max_rows.or(defaults.max_rows);
    if columns.is_empty() || limit == Some(0) {
        return Ok(ResultSet::without_rows(columns));
    }

    let selected: Vec<String> = match read.columns.is_empty() {
        true => Vec::new(),
        false => columns
            .iter()
            .map(|column| column.name().to_owned())
            .collect(),
    };
    // `tabledata.list` has no filter, and gives the chosen columns in the table's order.
    let paging = read.filter.is_none().then(|| {
        let fields = (!selected.is_empty()).then(|| selected.join(","));
        let mut in_table_order = positions.clone();
        in_table_order.sort_unstable();
        let sent: Columns = in_table_order
            .iter()
            .map(|&position| all[position].clone())
            .collect();
        let order = positions
            .iter()
            .map(|position| in_table_order.partition_point(|other| other < position));
        Pager::new(
            client,
            table.data().with_some("selectedFields", fields),
            &sent,
        )
        .reordered(order.collect())
        .by_token(None, limit)
    });
    // It can also miss rows that were streamed in just now, and `numRows` leaves those out.
    let stored = details
        .num_rows
        .filter(|_| details.streaming_buffer.is_none());
    let remaining = stored.map(|rows| {
        let row_bytes = details.num_bytes.unwrap_or_default().0 / rows.0.max(1);
        let rows = rows.0.min(limit.unwrap_or(u64::MAX));
        (rows, rows.saturating_mul(row_bytes))
    });
    let session = SessionRequest::of_table(
        table,
        selected,
        read.filter.clone(),
        remaining.map(|(rows, _)| rows),
    );
    let plan = Plan {
        columns,
        session: Ok(session),
        paging,
        remaining,
        total_rows: None,
        limit,
    };
    let rows = plan
        .start(client, Statistics::default(), &read.cancel)
        .await?;
    let mut statistics = rows.statistics().clone();
    if details.streaming_buffer.is_some() && statistics.read_path == Some(ReadPath::RestPages) {
        let warning = "REST may not show the rows that were streamed in last; a query does";
        statistics.warnings.push(warning.to_owned());
    }
    Ok(rows.with_statistics(statistics))
}
