//! What is in a session: temporary objects, and a transaction.
//!
//! A transaction is marked as failed before each step, and as open again only once the step has
//! succeeded. So neither an error nor a dropped future can leave one that commits half its work,
//! or whose later statements commit on their own.

use bigquery_resultset::sql::TransactionUse;
use bigquery_resultset::{Error, ErrorKind, QueryOptions, Result, ResultSet, Statement};

use super::link::{Link, location_for};
use crate::Client;
use crate::job::{Finished, Run};

const BEGIN: &str = "BEGIN TRANSACTION";
const COMMIT: &str = "COMMIT TRANSACTION";
const ROLLBACK: &str = "ROLLBACK TRANSACTION";
const ABORT: &str = "CALL BQ.ABORT_SESSION()";

pub struct State {
    client: Client,
    link: Option<Link>,
    /// Variables or temporary objects may exist, so every statement runs in the session.
    holds_objects: bool,
    transaction: Phase,
}

#[derive(PartialEq)]
enum Phase {
    None,
    /// Begun by the caller. BigQuery is told with the first statement, which shows the location.
    Deferred,
    Open,
    /// It can only be rolled back, for this reason.
    Failed(String),
}

impl State {
    pub fn new(client: &Client) -> Self {
        Self {
            client: client.clone(),
            link: None,
            holds_objects: client.config().session,
            transaction: Phase::None,
        }
    }

    pub fn id(&self) -> Option<&str> {
        self.link.as_ref().map(|link| link.id.as_str())
    }

    pub fn holds_objects(&self) -> bool {
        self.holds_objects
    }

    pub fn in_transaction(&self) -> bool {
        self.transaction != Phase::None
    }

    pub fn is_in_use(&self) -> bool {
        self.holds_objects || self.in_transaction()
    }

    pub async fn open_for_objects(&mut self, options: &QueryOptions) -> Result<()> {
        if self.link.is_none() {
            let location = super::link::known_location(&self.client, options).await;
            self.link = Some(Link::open(&self.client, location, options).await?);
        }
        self.holds_objects = true;
        Ok(())
    }

    /// Begins now if the session's location is settled, and otherwise with the first statement.
    pub async fn begin(&mut self, options: &QueryOptions) -> Result<()> {
        if self.link.is_none() {
            let Some(location) = super::link::known_location(&self.client, options).await else {
                self.transaction = Phase::Deferred;
                return Ok(());
            };
            self.link = Some(Link::open(&self.client, Some(location), options).await?);
        }
        self.send_begin().await
    }

    /// Manual-commit mode: the first statement that may change rows begins a transaction.
    pub fn begin_if_it_writes(&mut self, statement: &Statement) -> Result<()> {
        let changes = statement.shape().changes;
        if !self.in_transaction() && changes.rows && changes.transaction == TransactionUse::None {
            if changes.schema {
                let message = "with autocommit off, a script can't mix DDL with DML, because \
                               BigQuery allows no DDL in a transaction; run them apart";
                return Err(Error::new(ErrorKind::Usage, message));
            }
            self.transaction = Phase::Deferred;
        }
        Ok(())
    }

    async fn send_begin(&mut self) -> Result<()> {
        self.transaction = Phase::Failed("its BEGIN was interrupted".to_owned());
        let begun = self.execute(BEGIN).await;
        self.transaction = match &begun {
            Ok(()) => Phase::Open,
            Err(error) => Phase::Failed(error.message().to_owned()),
        };
        begun
    }

    async fn execute(&mut self, sql: &str) -> Result<()> {
        match &mut self.link {
            Some(link) => link.execute(&self.client, sql).await,
            None => Ok(()),
        }
    }

    pub async fn dry_run(&self, run: Run<'_>) -> Result<ResultSet> {
        match &self.link {
            Some(link) => link.dry_run(run).await,
            None => run.dry_run().await,
        }
    }

    /// Runs a statement in the session, which it opens if need be.
    pub async fn finish(&mut self, run: Run<'_>) -> Result<Finished> {
        let (statement, shape) = (run.statement, run.statement.shape());
        let control = shape.changes.transaction;
        let is_lone_control =
            shape.statements == 1 && !shape.changes.rows && control != TransactionUse::None;
        if is_lone_control {
            return self
                .control(control, statement.options())
                .await
                .map(|()| Finished::nothing());
        }
        self.check_allowed(statement)?;

        let was_in_transaction = self.in_transaction();
        if let Err(error) = run.stop().or(self.prepare_for(statement)).await.flatten() {
            if was_in_transaction {
                self.transaction = Phase::Failed(error.message().to_owned());
            }
            return Err(error);
        }
        let Some(link) = &mut self.link else {
            return Err(Error::new(ErrorKind::Other, "the session was not opened"));
        };
        link.wait_for_turn(run).await?;

        let touches_transaction = was_in_transaction || control != TransactionUse::None;
        if touches_transaction {
            self.transaction = Phase::Failed("a statement in it was interrupted".to_owned());
        }
        self.holds_objects |= shape.changes.session;
        let finished = link.finish(run, touches_transaction).await;
        match (&finished, control) {
            (Ok(_), TransactionUse::Opens) => self.transaction = Phase::Open,
            (Ok(_), TransactionUse::None) if was_in_transaction => self.transaction = Phase::Open,
            (Ok(_), _) => self.transaction = Phase::None,
            (Err(error), _) if touches_transaction => {
                self.transaction = Phase::Failed(error.message().to_owned());
                // Outside a session BigQuery would undo such a script's transaction by itself.
                if !was_in_transaction && control == TransactionUse::Whole {
                    self.rollback().await.ok();
                }
            }
            (Err(_), _) => {}
        }
        finished
    }

    /// A lone `BEGIN`, `COMMIT` or `ROLLBACK` does what the method of that name does.
    async fn control(&mut self, control: TransactionUse, options: &QueryOptions) -> Result<()> {
        match control {
            TransactionUse::Opens if self.in_transaction() => Err(already_in_transaction()),
            TransactionUse::Opens => self.begin(options).await,
            TransactionUse::Commits if !self.in_transaction() => Err(Error::new(
                ErrorKind::Usage,
                "there is no transaction to commit",
            )),
            TransactionUse::Commits => self.commit().await,
            _ => self.rollback().await,
        }
    }

    fn check_allowed(&self, statement: &Statement) -> Result<()> {
        let changes = statement.shape().changes;
        let is_ddl = changes.schema || (changes.drops_bare_name && !self.holds_objects);
        match &self.transaction {
            Phase::Failed(why) => Err(failed(why, "roll it back first")),
            Phase::Open | Phase::Deferred if is_ddl || statement.destination().is_some() => {
                Err(Error::new(
                    ErrorKind::Usage,
                    "BigQuery allows no DDL on permanent objects, and no destination table, in a \
                 transaction; commit or roll back first",
                ))
            }
            _ => Ok(()),
        }
    }

    async fn prepare_for(&mut self, statement: &Statement) -> Result<()> {
        if self.link.is_none() {
            let location = location_for(&self.client, statement).await;
            self.link = Some(Link::open(&self.client, location, statement.options()).await?);
        }
        match self.transaction {
            Phase::Deferred => self.send_begin().await,
            _ => Ok(()),
        }
    }

    pub async fn commit(&mut self) -> Result<()> {
        let error = match &self.transaction {
            Phase::None | Phase::Deferred => None,
            Phase::Failed(why) => Some(failed(why, "nothing was committed")),
            Phase::Open => {
                self.transaction = Phase::Failed(
                    "its COMMIT was interrupted, and may have gone through".to_owned(),
                );
                self.execute(COMMIT).await.err()
            }
        };
        let Some(error) = error else {
            self.transaction = Phase::None;
            return Ok(());
        };
        // The commit's error is the one to report. If this fails too, the transaction stays failed.
        self.rollback().await.ok();
        Err(error)
    }

    pub async fn rollback(&mut self) -> Result<()> {
        let was_sound = self.transaction == Phase::Open;
        if was_sound {
            self.transaction = Phase::Failed("its ROLLBACK didn't go through".to_owned());
        }
        if matches!(self.transaction, Phase::Failed(_)) {
            match self.execute(ROLLBACK).await {
                Ok(()) => {}
                // The transaction went with the session. If nothing else did, a new one may follow.
                Err(error) if error.kind() == ErrorKind::SessionLost => {
                    self.link.take_if(|_| !self.holds_objects);
                }
                // BigQuery has rolled back by itself, or never began.
                Err(error)
                    if !was_sound
                        && matches!(
                            error.kind(),
                            ErrorKind::InvalidQuery | ErrorKind::Conflict
                        ) => {}
                Err(error) => return Err(error),
            }
        }
        self.transaction = Phase::None;
        Ok(())
    }

    /// Ends the session, whose temporary tables are billed until then.
    pub async fn end(&mut self) -> Result<()> {
        // Ending the session rolls back too, so a failure here decides nothing.
        self.rollback().await.ok();
        let ended = self.execute(ABORT).await;
        self.link = None;
        ended.or_else(|error| {
            if error.kind() == ErrorKind::SessionLost {
                Ok(())
            } else {
                Err(error)
            }
        })
    }
}

fn failed(why: &str, consequence: &str) -> Error {
    Error::new(
        ErrorKind::TransactionFailed,
        format!("the transaction has failed ({why}); {consequence}"),
    )
}

pub fn already_in_transaction() -> Error {
    Error::new(
        ErrorKind::Usage,
        "the connection is in a transaction already, and they don't nest",
    )
}
