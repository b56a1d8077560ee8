//! The rows of a finished query.

use bigquery_resultset::{CancellationToken, ReadPath, Result, ResultSet, Statistics};
use futures_util::{StreamExt, stream};

use super::pages::Pager;
use super::plan::Plan;
use super::streams::SessionRequest;
use crate::Client;
use crate::decode::Page;
use crate::rest::model::Job;
use crate::rest::{JobRef, TableRef};
use crate::retry::Fault;
use crate::stop::cancelled;

pub struct QueryRows {
    pub job: Option<JobRef>,
    /// The table that holds the result, if the job has been asked already.
    pub table: Option<TableRef>,
    pub first: Page,
    pub ordered: bool,
    pub limit: Option<u64>,
}

impl QueryRows {
    pub async fn open(
        self,
        client: &Client,
        mut statistics: Statistics,
        cancel: &CancellationToken,
    ) -> Result<ResultSet> {
        let Self {
            job,
            table,
            first,
            ordered,
            limit,
        } = self;
        let (held, total_rows) = (first.rows(), first.header.total_rows());
        let is_last_page = first.header.page_token().is_none() && !first.lacks_picoseconds;
        let wanted = match total_rows.or(is_last_page.then_some(held)) {
            Some(total) if held > total => {
                return Err(Fault::malformed(format_args!("it has {held} rows of {total}")).into());
            }
            Some(total) => Some(total.min(limit.unwrap_or(total))),
            None => limit.filter(|&limit| limit <= held),
        };
        if let Some(wanted) = wanted.filter(|&wanted| wanted <= held) {
            statistics.read_path = Some(ReadPath::FirstPage);
            statistics.read_reason = Some("the first reply held every row".to_owned());
            let cancel = cancel.clone();
            let batches =
                stream::iter([first.batch.slice(0, wanted as usize)]).map(
                    move |batch| match cancel.is_cancelled() {
                        true => Err(cancelled()),
                        false => Ok(batch),
                    },
                );
            return Ok(ResultSet::new(first.columns, batches)
                .with_total_rows(wanted)
                .with_statistics(statistics));
        }
        let Some(job) = job else {
            let why = format!("it has {held} rows, and names no job to fetch the rest from");
            return Err(Fault::malformed(why).into());
        };

        let table = match table {
            Some(table) => Some(table),
            None => client
                .rest()
                .call::<Job>(&job.get())
                .await?
                .destination()
                .cloned(),
        };
        let columns = first.columns.clone();
        let remaining = wanted.map(|wanted| wanted - held);
        let remaining = remaining.map(|rows| (rows, rows.saturating_mul(Pager::row_bytes(&first))));
        let session = match &table {
            Some(table) => Ok(SessionRequest::of_result(table.clone(), ordered, wanted)),
            None => Err("the result has no table".to_owned()),
        };
        // Only a result that can't change, and whose size is known, can be fetched by position.
        let paging = match (table.filter(TableRef::is_anonymous), wanted) {
            (Some(table), Some(end)) => {
                Pager::new(client, table.data(), &columns).by_position(first, end)
            }
            _ => Pager::new(client, job.results(), &columns).by_token(Some(first), limit),
        };
        let paging = Some(paging);
        let plan = Plan {
            columns,
            session,
            paging,
            remaining,
            total_rows,
            limit,
        };
        plan.start(client, statistics, cancel).await
    }
}
