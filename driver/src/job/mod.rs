//! A statement's way from text to result: `submit`, `wait`, then `outcome`. `flight` stops the job
//! if the caller stops first.

mod dry_run;
mod flight;
mod outcome;
mod script;
mod submit;
mod wait;

use std::time::Duration;

use bigquery_resultset::sql::Effect;
use bigquery_resultset::{Error, ErrorKind, Intent, Result, ResultSet, Statement};
use tracing::Instrument;
use tracing::field::Empty;

use crate::decode::Page;
use crate::rest::model::Job;
use crate::rest::request::FirstPage;
use crate::rest::{JobRef, is_job_failure_passing};
use crate::retry::{Fault, Retry};
use crate::stop::Stop;
use crate::{Client, Partitions, ReadApi};
use flight::Flight;
use submit::Submitted;

/// More would delay a large result, whose first page is thrown away.
const FIRST_PAGE_ROWS: u64 = 1000;

/// A statement, with its connection's options merged in, on a client.
#[derive(Clone, Copy)]
struct Run<'a> {
    client: &'a Client,
    statement: &'a Statement,
    /// The rows are going to be split, so none are fetched here.
    for_partitions: bool,
}

/// A statement that has succeeded. At least one of `page` and `details` is there.
struct Finished {
    job: Option<JobRef>,
    page: Option<Page>,
    details: Option<Job>,
}

/// Why a statement has no result.
enum Failure {
    /// The server turned the request down.
    Refused(Error),
    /// The job's own status says that it failed.
    JobFailed(Error),
    /// It succeeded, and its rows are out of reach.
    Unreadable(Error),
    /// It may have run, or be running still.
    Unknown(Error),
}

pub async fn run(client: &Client, statement: &Statement) -> Result<ResultSet> {
    let run = Run {
        client,
        statement,
        for_partitions: false,
    };
    run.to_result().instrument(run.span()).await
}

pub async fn partition(client: &Client, statement: &Statement, most: usize) -> Result<Partitions> {
    let run = Run {
        client,
        statement,
        for_partitions: true,
    };
    let split = async { run.split(run.until_stopped(&run.stop()).await?, most).await };
    split.instrument(run.span()).await
}

impl<'a> Run<'a> {
    fn span(self) -> tracing::Span {
        tracing::info_span!(
            "bigquery.job",
            project = self.client.project(),
            job_id = Empty
        )
    }

    fn stop(self) -> Stop<'a> {
        Stop::new(
            self.statement.cancel_token(),
            self.statement.options().timeout,
        )
    }

    async fn to_result(self) -> Result<ResultSet> {
        if self.statement.is_dry_run() {
            return self.stop().or(self.dry_run()).await?;
        }
        // Once the job has succeeded, the time that it took is no reason to say otherwise.
        self.open(self.until_stopped(&self.stop()).await?).await
    }

    async fn until_stopped(self, stop: &Stop<'_>) -> Result<Finished> {
        let mut flight = Flight::new(self.client.rest().clone());
        let outcome = stop.or(self.with_new_jobs(&mut flight)).await;
        let may_have_committed = flight.has_started() && self.writes();
        // Dropping it would cancel too, but a program may exit as soon as it has the error.
        let job = flight.cancel().await;
        outcome.map_err(|mut stopped| {
            if let Some(job) = job {
                stopped = stopped.with_job_id(job.job_id);
            }
            match may_have_committed {
                true => stopped.with_context("the statement may have committed"),
                false => stopped,
            }
        })?
    }

    /// Runs the statement, and again where a job is known to have failed for a passing reason.
    async fn with_new_jobs(self, flight: &mut Flight) -> Result<Finished> {
        let statement = self.statement;
        if statement.intent() == Intent::Select && statement.shape().effect == Effect::Unknown {
            self.require_query().await?;
        }
        let mut needs_job = self.skips_first_page();
        let mut new_jobs = self.client.rest().retry.brief().backoff();
        loop {
            let error = match self.to_finish(flight, needs_job).await {
                Ok(finished) if !needs_job && finished.needs_job_to_be_read() => {
                    needs_job = true;
                    continue;
                }
                Ok(finished) => return Ok(finished),
                Err(Failure::Unreadable(error)) => return Err(self.unreadable(error)),
                Err(Failure::Unknown(error)) if self.writes() => {
                    let context = "the statement was sent, and may or may not have taken effect";
                    return Err(error
                        .with_kind(ErrorKind::OutcomeUnknown)
                        .with_context(context));
                }
                Err(Failure::JobFailed(error)) if is_job_failure_passing(&error, true) => error,
                Err(Failure::Refused(error)) if is_job_failure_passing(&error, false) => error,
                Err(
                    Failure::Refused(error) | Failure::JobFailed(error) | Failure::Unknown(error),
                ) => {
                    return Err(error);
                }
            };
            let retry = if self.may_run_anew() {
                Retry::Patiently(None)
            } else {
                Retry::Never
            };
            new_jobs.pause(Fault::new(error, retry)).await?;
        }
    }

    async fn to_finish(self, flight: &mut Flight, needs_job: bool) -> Result<Finished, Failure> {
        let submitted = flight
            .submit(self.submission(needs_job).map_err(Failure::Refused)?)
            .await;
        let finished = match submitted {
            Ok(Submitted::Finished(finished)) => Ok(*finished),
            Ok(Submitted::Running(job)) => self.wait(job).await,
            Ok(Submitted::Adopted(job)) => self.wait_for_adopted(job).await,
            Err(failure) => Err(failure),
        };
        if let Some(job) = flight.job() {
            tracing::Span::current().record("job_id", &job.job_id);
        }
        // A write that we lost sight of is left to finish. A query is of no use any more.
        if self.writes() || !matches!(finished, Err(Failure::Unknown(_))) {
            flight.land();
        }
        finished
    }

    fn writes(self) -> bool {
        let statement = self.statement;
        let reads =
            statement.shape().effect == Effect::Query || statement.intent() == Intent::Select;
        !reads || statement.destination().is_some()
    }

    /// A failed query or DML statement has changed nothing. A failed script may have.
    fn may_run_anew(self) -> bool {
        let shape = self.statement.shape();
        self.statement.job_id().is_none() && (shape.is_lone_query() || shape.is_lone_dml())
    }

    fn wants_rows(self) -> bool {
        self.statement.intent() != Intent::Update && self.statement.destination().is_none()
    }

    fn skips_first_page(self) -> bool {
        self.for_partitions || self.client.config().read_api == ReadApi::Storage
    }

    fn first_page(self, wait: Duration) -> FirstPage {
        let config = self.client.config();
        let rows = match self.wants_rows() && !self.skips_first_page() {
            true => FIRST_PAGE_ROWS.min(self.statement.options().max_rows.unwrap_or(u64::MAX)),
            false => 0,
        };
        let wait = wait.min(config.request_timeout);
        FirstPage { rows, wait }
    }
}
