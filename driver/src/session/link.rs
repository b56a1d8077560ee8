//! A session on the server: opening it in the right location, and taking turns in it.

use bigquery_resultset::{
    CancellationToken, Error, ErrorKind, Intent, QueryOptions, Result, ResultSet, Statement,
};

use crate::Client;
use crate::job::{Finished, Run, SessionUse};
use crate::rest::Call;
use crate::rest::model::Dataset;

pub struct Link {
    pub id: String,
    location: Option<String>,
    /// Those of the statement that opened it, for the driver's own statements.
    options: QueryOptions,
    /// Cancelled once the latest job has ended, also one that its caller gave up.
    free: Option<CancellationToken>,
}

/// One of the driver's own statements. It is labelled as the caller's are, and otherwise plain.
fn own_statement(sql: &str, like: &QueryOptions, location: Option<String>) -> Statement {
    let mut options = QueryOptions::new();
    options.labels.clone_from(&like.labels);
    options.location = location;
    Statement::new(sql).with_options(options)
}

/// The location that `options` name or imply.
pub async fn known_location(client: &Client, options: &QueryOptions) -> Option<String> {
    if options.location.is_some() {
        return options.location.clone();
    }
    let name = options.default_dataset.as_ref()?;
    let call = Call::get(&[
        name.project().unwrap_or(client.project()),
        "datasets",
        name.dataset(),
    ]);
    client.rest().call::<Dataset>(&call).await.ok()?.location
}

/// Where a session must be for `first` to run in it. A session stays where its first job ran, and
/// `BEGIN` names no table for BigQuery to go by.
pub async fn location_for(client: &Client, first: &Statement) -> Option<String> {
    if first.options().location.is_none() {
        // If the SQL is wrong, the statement itself says so.
        let plan = Run::new(client, first).plan().await.ok();
        if let Some(plan) = plan.filter(|plan| plan.reads_tables()) {
            return plan.job_reference.location;
        }
    }
    known_location(client, first.options()).await
}

impl Link {
    pub async fn open(
        client: &Client,
        location: Option<String>,
        options: &QueryOptions,
    ) -> Result<Self> {
        let statement = own_statement("SELECT 1", options, location);
        let (id, location) = Run::new(client, &statement).open_session().await?;
        tracing::debug!(location, "opened a session");
        Ok(Self {
            id,
            location,
            options: options.clone(),
            free: None,
        })
    }

    fn enter<'a>(&'a self, run: Run<'a>, in_transaction: bool) -> Result<Run<'a>> {
        if let (Some(asked), Some(home)) = (&run.statement.options().location, &self.location)
            && !asked.eq_ignore_ascii_case(home)
        {
            let message = format!(
                "the connection's session is in {home}, so a statement can't run in {asked}"
            );
            return Err(Error::new(ErrorKind::Usage, message));
        }
        let location = self.location.as_deref();
        Ok(run.within(SessionUse::Join {
            id: &self.id,
            location,
            in_transaction,
        }))
    }

    /// Fails without running anything if the statement can't run here.
    pub async fn wait_for_turn(&self, run: Run<'_>) -> Result<()> {
        self.enter(run, false)?;
        match &self.free {
            Some(free) => run.stop().or(free.cancelled()).await,
            None => Ok(()),
        }
    }

    pub async fn finish(&mut self, run: Run<'_>, in_transaction: bool) -> Result<Finished> {
        self.wait_for_turn(run).await?;
        let turn = self
            .free
            .insert(CancellationToken::new())
            .clone()
            .drop_guard();
        self.enter(run, in_transaction)?
            .finish_in_turn(Some(turn))
            .await
    }

    pub async fn dry_run(&self, run: Run<'_>) -> Result<ResultSet> {
        self.wait_for_turn(run).await?;
        self.enter(run, false)?.dry_run().await
    }

    /// Runs one of the driver's own statements.
    pub async fn execute(&mut self, client: &Client, sql: &str) -> Result<()> {
        let statement = own_statement(sql, &self.options, None).with_intent(Intent::Update);
        self.finish(Run::new(client, &statement), true)
            .await
            .map(drop)
    }
}
