//! The credentials that REST and gRPC both send.

use std::sync::Arc;

use bigquery_auth::Authenticator;
use bigquery_resultset::{Error, ErrorKind, Result};
use http::HeaderMap;
use http::header::AUTHORIZATION;

use super::deadline::in_time;
use super::{Http, shared};
use crate::config::Config;
use crate::net::retry::{Fault, Retry};

const TOKEN_START: usize = 16;
/// A shorter one is an emulator's stand-in, which ordinary words could match.
const SHORTEST_TOKEN: usize = 8;

/// `None` is `auth=none`.
#[derive(Clone)]
pub struct Identity(Option<Authenticator>);

impl Identity {
    pub async fn new(config: &Config, http: &Http) -> Result<Self> {
        if config.anonymous {
            return Ok(Self(None));
        }
        let found = Authenticator::new(&config.credentials, Arc::new(http.clone())).await;
        let found = found.map_err(sign_in_error)?;
        Ok(Self(Some(shared::account(http, found))))
    }

    /// A token server that is down is a passing fault of the request that needs the token. Every
    /// request begins here, so none is sent once the caller's limit has run out.
    pub async fn headers(&self) -> Result<HeaderMap, Fault> {
        let Some(authenticator) = &self.0 else {
            return Ok(in_time(async { HeaderMap::new() }).await?);
        };
        in_time(authenticator.headers())
            .await?
            .map_err(|error| match sign_in_error(error) {
                error if error.kind() == ErrorKind::Unavailable => {
                    Fault::new(error, Retry::Briefly)
                }
                error => error.into(),
            })
    }

    /// Finishes a fault that a server answered these headers with. A token that was refused is
    /// replaced for the next try, and one that an error page quotes is blanked out.
    pub fn review(&self, mut fault: Fault, sent: &HeaderMap) -> Fault {
        if fault.error.kind() == ErrorKind::Authentication {
            fault.retry = match &self.0 {
                Some(authenticator) if authenticator.reject(sent) => Retry::WithNewToken,
                _ => Retry::Never,
            };
        }
        match token_start(sent) {
            Some(start) => fault.redacted(start),
            None => fault,
        }
    }

    pub async fn project_id(&self) -> Option<String> {
        self.0.as_ref()?.project_id().await
    }
}

/// An excerpt of a page may end inside the token, so its start is what is looked for.
fn token_start(sent: &HeaderMap) -> Option<&str> {
    let token = sent
        .get(AUTHORIZATION)?
        .to_str()
        .ok()?
        .strip_prefix("Bearer ")?;
    (token.len() >= SHORTEST_TOKEN).then(|| token.get(..TOKEN_START).unwrap_or(token))
}

pub fn sign_in_error(error: bigquery_auth::Error) -> Error {
    let kind = match error.kind() {
        bigquery_auth::ErrorKind::Tls => ErrorKind::Tls,
        bigquery_auth::ErrorKind::Unavailable => ErrorKind::Unavailable,
        _ => ErrorKind::Authentication,
    };
    Error::new(kind, error.to_string())
}
