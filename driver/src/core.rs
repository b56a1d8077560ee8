//! What every operation needs of a client: its settings, and its two ways to the server.

use std::sync::Arc;

use bigquery_resultset::{Error, ErrorKind, Result, check_project_id};

use crate::config::Config;
use crate::net::deadline::{Budget, within};
use crate::net::{Identity, shared};
use crate::rest::Rest;
use crate::scope::Scope;
use crate::storage::Storage;

#[derive(Clone)]
pub struct Core(Arc<Shared>);

struct Shared {
    project: String,
    config: Config,
    rest: Rest,
    storage: Option<Storage>,
}

impl Core {
    pub async fn new(config: Config) -> Result<Self> {
        let endpoints = config.check()?;
        let http = shared::http(&config)?;
        let connector = http.connector().clone();
        let identity = Identity::new(&config, &http).await?;
        let project = find_project(&config, &identity).await?;
        let storage = endpoints
            .storage
            .map(|origin| Storage::new(origin, connector, identity.clone(), &config));
        Ok(Self(Arc::new(Shared {
            rest: Rest::new(&endpoints.rest, http, identity, config.retry),
            storage,
            project,
            config,
        })))
    }

    pub fn project(&self) -> &str {
        &self.0.project
    }

    pub fn scope(&self) -> Scope<'_> {
        Scope::new(self.project(), &self.config().query)
    }

    pub fn config(&self) -> &Config {
        &self.0.config
    }

    /// Runs one of the user's calls [`within`] the client's `timeout`.
    pub async fn bounded<T>(&self, call: impl Future<Output = T>) -> T {
        within(self.config().query.timeout, call).await
    }

    /// The client's `timeout`, for a call that also waits for its caller.
    pub fn budget(&self) -> Budget {
        Budget::new(self.config().query.timeout)
    }

    pub fn rounds_values(&self) -> bool {
        self.config().query.round_values == Some(true)
    }

    pub fn rest(&self) -> &Rest {
        &self.0.rest
    }

    /// `None` where a custom REST endpoint has no Storage endpoint beside it.
    pub fn storage(&self) -> Option<&Storage> {
        self.0.storage.as_ref()
    }
}

async fn find_project(config: &Config, identity: &Identity) -> Result<String> {
    let variable = |name| std::env::var(name).ok().filter(|id| !id.is_empty());
    let named = config.project.clone();
    let project = match named
        .or_else(|| variable("GOOGLE_CLOUD_PROJECT").or_else(|| variable("GCLOUD_PROJECT")))
    {
        Some(project) => project,
        None => identity.project_id().await.ok_or_else(|| {
            Error::new(
                ErrorKind::Config,
                "no project: name one in the URL (bigquery://PROJECT), set GOOGLE_CLOUD_PROJECT, \
                 or use credentials that have one; for bqsql, run `bqsql init`",
            )
        })?,
    };
    check_project_id(&project).map_err(|error| error.with_kind(ErrorKind::Config))?;
    Ok(project)
}
