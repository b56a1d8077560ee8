//! A finished job as a `ResultSet`: its counts, or a cursor over its rows.

use bigquery_resultset::sql::Effect;
use bigquery_resultset::{Columns, Error, Result, ResultSet, Statistics};

use super::{Finished, Run};
use crate::read::{Partitions, QueryRows};
use crate::rest::model::Job;
use crate::rest::request::fits_jobs_query;
use crate::rest::{JobRef, TableRef, parse_json};
use crate::retry::Fault;
use crate::stop::Stop;

impl Finished {
    /// Picoseconds come only if they are asked for, which takes a job to ask again.
    pub(super) fn needs_job_to_be_read(&self) -> bool {
        self.job.is_none()
            && self
                .page
                .as_ref()
                .is_some_and(|page| page.lacks_picoseconds)
    }
}

impl Run<'_> {
    /// A schema proves nothing: `CREATE TABLE` and DML have their target's.
    pub(super) fn may_have_rows(self, details: &Job) -> bool {
        self.wants_rows()
            && matches!(
                details.statement_type(),
                None | Some("SELECT" | "SCRIPT" | "CALL")
            )
    }

    /// Keeps a caller from running a write again because only its rows were lost.
    pub(super) fn unreadable(self, error: Error) -> Error {
        match self.writes() {
            true => error.with_context("the statement succeeded, but its result can't be read"),
            false => error,
        }
    }

    pub(super) async fn open(self, finished: Finished) -> Result<ResultSet> {
        let (job, cancel) = (finished.job.clone(), self.statement.cancel_token());
        let opened = match self.outcome(finished).await {
            Ok((statistics, Some(rows))) => Stop::new(cancel, None)
                .or(rows.open(self.client, statistics, cancel))
                .await
                .flatten(),
            Ok((statistics, None)) => {
                Ok(ResultSet::without_rows(Columns::default()).with_statistics(statistics))
            }
            Err(error) => Err(error),
        };
        opened.map_err(|error| of_job(self.unreadable(error), job))
    }

    pub(super) async fn split(self, finished: Finished, most: usize) -> Result<Partitions> {
        let job = finished.job.clone();
        let split = async {
            let (statistics, rows) = self.outcome(finished).await?;
            let plan = rows.ok_or_else(no_schema)?.plan(self.client).await?;
            plan.partition(self.client, statistics, most).await
        };
        let split = Stop::new(self.statement.cancel_token(), None)
            .or(split)
            .await;
        split.flatten().map_err(|error| of_job(error, job))
    }

    async fn outcome(self, finished: Finished) -> Result<(Statistics, Option<QueryRows>)> {
        let Finished {
            job,
            page,
            mut details,
        } = finished;
        let (rest, statement) = (self.client.rest(), self.statement);
        let mut statistics = page
            .as_ref()
            .map(|page| page.header.statistics())
            .unwrap_or_default();
        if let Some(job) = &job {
            statistics.job_id = Some(job.job_id.clone());
            statistics.location = job.location.clone().or(statistics.location);
        }

        if fits_jobs_query(statement) {
            statistics.statement_type = Some("SELECT".to_owned());
        } else if let (Some(job), None) = (&job, &details) {
            // The statement has succeeded, which must not turn into an error for want of figures.
            let get = job.get();
            match rest
                .retry
                .brief()
                .run(|| rest.attempt(&get, parse_json))
                .await
            {
                Ok(fetched) => details = Some(fetched),
                Err(fault) => warn(&mut statistics, &fault.error),
            }
        }
        let table = match &details {
            Some(details) => self.describe(details, &mut statistics).await,
            None => None,
        };

        let is_query = statement.shape().effect == Effect::Query && self.wants_rows();
        let may_have_rows = match &details {
            Some(details) => self.may_have_rows(details),
            None => {
                // A script has a schema only if it ends in a query.
                let is_script = statement.shape().statements > 1;
                let has_rows = page
                    .as_ref()
                    .is_some_and(|page| page.header.total_rows() > Some(0));
                is_query || (self.wants_rows() && (is_script || has_rows))
            }
        };
        match page.filter(|page| may_have_rows && !page.columns.is_empty()) {
            Some(first) => {
                statistics.rows_affected = None;
                let rows = QueryRows {
                    job,
                    table,
                    first,
                    ordered: statement.shape().ordered,
                    limit: statement.options().max_rows,
                };
                Ok((statistics, Some(rows)))
            }
            None if is_query => Err(no_schema()),
            None => Ok((statistics, None)),
        }
    }

    /// Fills in the job's figures, and finds the table that holds its rows.
    async fn describe(self, details: &Job, statistics: &mut Statistics) -> Option<TableRef> {
        details.describe(statistics);
        if details.statement_type() != Some("SCRIPT") {
            return details.destination().cloned();
        }
        match super::script::last_statement(self.client.rest(), &details.job_reference).await {
            Ok(Some(last)) => {
                last.describe_changes(statistics);
                let of_last = last
                    .destination()
                    .filter(|_| last.statement_type() == Some("SELECT"));
                details.destination().or(of_last).cloned()
            }
            Ok(None) => details.destination().cloned(),
            Err(error) => {
                warn(statistics, &error);
                details.destination().cloned()
            }
        }
    }
}

fn warn(statistics: &mut Statistics, error: &Error) {
    statistics
        .warnings
        .push(format!("the job's statistics are incomplete: {error}"));
}

fn no_schema() -> Error {
    Fault::malformed("the query's result has no schema").into()
}

fn of_job(error: Error, job: Option<JobRef>) -> Error {
    match job {
        Some(job) => error.with_job_id(job.job_id),
        None => error,
    }
}
