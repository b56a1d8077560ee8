//! Getting a statement to BigQuery once, however often the request has to be sent.

use std::time::Duration;

use bigquery_resultset::{CancellationToken, Error, ErrorKind, Result};

use super::{Failure, Finished, Run};
use crate::decode::Page;
use crate::rest::model::Job;
use crate::rest::{Call, JobRef, Rest, duplicate_job, is_job_failure_passing, parse_json, request};
use crate::retry::Fault;

/// Until `jobs.query` answers there is no job id to cancel, so it isn't allowed to wait for long.
const FIRST_WAIT: Duration = Duration::from_secs(2);

/// `jobs.query` words a failed job as it does a failed request, and replays that failure for as
/// long as the request id stays. So after these counts of such errors, a query takes a new id.
const NEW_REQUEST_ID_AFTER: [usize; 2] = [2, 4];

/// A request whose resends carry the same job or request id.
pub struct Submission {
    call: Call,
    route: Route,
    wants_rows: bool,
    /// A second job for it would do no harm.
    only_reads: bool,
}

enum Route {
    /// `jobs.query`, where the server names the job.
    Query {
        project: String,
        location: Option<String>,
    },
    /// `jobs.insert`, under an id made here or by the caller.
    Insert { job: JobRef, id_is_ours: bool },
}

pub enum Submitted {
    Finished(Box<Finished>),
    Running(JobRef),
    /// An earlier send made this job, though its reply was lost.
    Adopted(JobRef),
}

impl Run<'_> {
    pub(super) fn submission(self, needs_job: bool) -> Result<Submission> {
        let (statement, project) = (self.statement, self.client.project());
        let location = self.location();
        let (call, route) = if request::fits_jobs_query(statement, self.session) {
            let call =
                request::jobs_query(statement, project, self.first_page(FIRST_WAIT), needs_job);
            let project = project.to_owned();
            (call, Route::Query { project, location })
        } else {
            let job_id = match statement.job_id() {
                Some(chosen) => checked_job_id(chosen)?,
                None => format!("job_{}", uuid::Uuid::new_v4().simple()),
            };
            let job = JobRef {
                project_id: project.to_owned(),
                job_id,
                location,
            };
            let id_is_ours = statement.job_id().is_none();
            (
                request::jobs_insert(statement, &job, self.session)?,
                Route::Insert { job, id_is_ours },
            )
        };
        let wants_rows = self.wants_rows();
        Ok(Submission {
            call,
            route,
            wants_rows,
            only_reads: !self.writes() && self.may_run_anew(),
        })
    }
}

fn checked_job_id(id: &str) -> Result<String> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    if (1..=1024).contains(&id.len()) && id.bytes().all(allowed) {
        return Ok(id.to_owned());
    }
    let message = format!("the job id {id:?} must be 1 to 1,024 letters, digits, _ and -");
    Err(Error::new(ErrorKind::Usage, message))
}

impl Submission {
    /// The job, if its name is known before the reply and can be nobody else's.
    pub fn own_job(&self) -> Option<&JobRef> {
        match &self.route {
            Route::Insert {
                job,
                id_is_ours: true,
            } => Some(job),
            _ => None,
        }
    }

    /// Sends until there is an answer. Once `abandoned` is cancelled, it still waits for the reply
    /// to a send in flight, but makes no other.
    pub async fn send(
        mut self,
        rest: Rest,
        abandoned: CancellationToken,
    ) -> Result<Submitted, Failure> {
        let (mut backoff, mut replays) = (rest.retry.backoff(), 0);
        loop {
            let fault = match self.attempt(&rest).await {
                Ok(answer) => return answer,
                Err(fault) => fault,
            };
            let last_error = fault.error.clone();
            let pause = match backoff.next_pause(fault) {
                Ok(pause) => pause,
                Err(fault) => return self.settle(&rest, fault).await,
            };
            if tokio::time::timeout(pause, abandoned.cancelled())
                .await
                .is_ok()
            {
                return Err(self.failure(last_error, backoff.in_doubt()));
            }
            if self.only_reads && is_job_failure_passing(&last_error, true) {
                replays += 1;
                if NEW_REQUEST_ID_AFTER.contains(&replays) {
                    self.call.renew_request_id();
                }
            }
        }
    }

    async fn attempt(&self, rest: &Rest) -> Result<Result<Submitted, Failure>, Fault> {
        match &self.route {
            Route::Query { .. } => {
                let page = rest.attempt(&self.call, Page::first).await?;
                let job = page.header.job_reference.clone();
                match job
                    .filter(|job| !job.job_id.is_empty())
                    .map(|job| self.completed(job))
                {
                    job if page.header.is_complete() => {
                        let finished = Finished {
                            job,
                            page: Some(page),
                            details: None,
                        };
                        Ok(Ok(Submitted::Finished(Box::new(finished))))
                    }
                    Some(job) => Ok(Ok(Submitted::Running(job))),
                    None => Err(Fault::malformed("the query is unfinished, and has no job")),
                }
            }
            Route::Insert { .. } => Ok(self.inserted(rest.attempt(&self.call, parse_json).await?)),
        }
    }

    fn inserted(&self, details: Job) -> Result<Submitted, Failure> {
        let job = self.completed(details.job_reference.clone());
        if let Some(failure) = &details.status.error_result {
            return Err(Failure::JobFailed(
                failure.to_error().with_job_id(job.job_id),
            ));
        }
        if !details.is_done() || self.wants_rows {
            return Ok(Submitted::Running(job));
        }
        let finished = Finished {
            job: Some(job),
            page: None,
            details: Some(details),
        };
        Ok(Submitted::Finished(Box::new(finished)))
    }

    /// The job that a reply names, with what the reply leaves out taken from the request.
    fn completed(&self, named: JobRef) -> JobRef {
        match &self.route {
            Route::Query { project, location } => JobRef {
                project_id: project.clone(),
                job_id: named.job_id,
                location: named.location.or(location.clone()),
            },
            Route::Insert { job, .. } => JobRef {
                location: named.location.or(job.location.clone()),
                ..job.clone()
            },
        }
    }

    /// Works out what became of a submission that ended in a fault.
    async fn settle(&self, rest: &Rest, fault: Fault) -> Result<Submitted, Failure> {
        let chosen_by_caller = matches!(
            self.route,
            Route::Insert {
                id_is_ours: false,
                ..
            }
        );
        if let Some(job) = duplicate_job(&fault.error).filter(|_| !chosen_by_caller) {
            return Ok(Submitted::Adopted(self.completed(job)));
        }
        if let Some(job) = self.own_job().filter(|_| fault.in_doubt)
            && let Ok(details) = rest.attempt(&job.get(), parse_json).await
        {
            return self.inserted(details);
        }
        Err(self.failure(fault.error, fault.in_doubt))
    }

    fn failure(&self, error: Error, in_doubt: bool) -> Failure {
        match &self.route {
            Route::Insert { job, .. } if in_doubt => {
                Failure::Unknown(error.with_job_id(&job.job_id))
            }
            _ => Failure::Refused(error),
        }
    }
}
