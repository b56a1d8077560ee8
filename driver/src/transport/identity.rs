//! The credentials that REST and gRPC both send.

use std::sync::Arc;

use bigquery_auth::Authenticator;
use bigquery_resultset::{Error, ErrorKind, Result};
use http::HeaderMap;

use super::Http;
use crate::Config;
use crate::retry::Retry;

/// `None` is `auth=none`.
#[derive(Clone)]
pub struct Identity(Option<Authenticator>);

impl Identity {
    pub async fn new(config: &Config, http: &Http) -> Result<Self> {
        if config.anonymous {
            return Ok(Self(None));
        }
        let found = Authenticator::new(&config.credentials, Arc::new(http.clone())).await;
        Ok(Self(Some(found.map_err(sign_in_error)?)))
    }

    pub async fn headers(&self) -> Result<HeaderMap> {
        match &self.0 {
            Some(authenticator) => authenticator.headers().await.map_err(sign_in_error),
            None => Ok(HeaderMap::new()),
        }
    }

    /// Forgets headers that the server refused, and says whether others can be had.
    pub fn refused(&self, headers: &HeaderMap) -> Retry {
        match &self.0 {
            Some(authenticator) if authenticator.reject(headers) => Retry::WithNewToken,
            _ => Retry::Never,
        }
    }

    pub async fn project_id(&self) -> Option<String> {
        self.0.as_ref()?.project_id().await
    }
}

fn sign_in_error(error: bigquery_auth::Error) -> Error {
    let kind = match error.kind() {
        bigquery_auth::ErrorKind::Tls => ErrorKind::Tls,
        bigquery_auth::ErrorKind::Unavailable => ErrorKind::Unavailable,
        _ => ErrorKind::Authentication,
    };
    Error::new(kind, error.to_string())
}
