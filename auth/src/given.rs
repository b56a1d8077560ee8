//! Tokens that the caller supplies.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::{Instant, timeout};

use crate::endpoint::{quote, with_causes};
use crate::token::{Credentials, Token, bearer};
use crate::{BoxError, Error, ErrorKind, HttpClient, Secret};

/// Every request waits on the one fetch, so a source that hangs would hang them all for good.
const DEADLINE: Duration = Duration::from_secs(60);

/// Access tokens from somewhere of your own, such as a vault.
#[async_trait]
pub trait TokenSource: Send + Sync + 'static {
    /// Gets a new token, within a minute.
    ///
    /// It is called by one task at a time: at the first request, shortly before the last token
    /// expires, and when a server has refused that token. An error's text is shown and logged.
    async fn token(&self) -> Result<AccessToken, BoxError>;
}

/// What a [`TokenSource`] gives.
#[derive(Clone, Debug)]
pub struct AccessToken {
    token: Secret,
    lifetime: Duration,
}

impl AccessToken {
    /// An OAuth access token that has `lifetime` left.
    pub fn new(token: impl Into<Secret>, lifetime: Duration) -> Self {
        let token = token.into();
        Self { token, lifetime }
    }

    pub(crate) fn issued(&self, at: Instant) -> Result<Token, Error> {
        let authorization = bearer(self.token.expose().trim()).ok_or_else(|| {
            Error::invalid("the access token is empty, or is not one word of printable ASCII")
        })?;
        Ok(Token::new(authorization, at, self.lifetime))
    }
}

#[async_trait]
impl Credentials for AccessToken {
    async fn fetch(&self, _: &dyn HttpClient) -> Result<Token, Error> {
        self.issued(Instant::now())
    }
}

pub(crate) struct CallersSource(pub Arc<dyn TokenSource>);

#[async_trait]
impl Credentials for CallersSource {
    async fn fetch(&self, _: &dyn HttpClient) -> Result<Token, Error> {
        let requested_at = Instant::now();
        let token = match timeout(DEADLINE, self.0.token()).await {
            Ok(Ok(token)) => token.issued(requested_at),
            Ok(Err(error)) => Err(Error::new(
                ErrorKind::Refused,
                quote(with_causes(&*error), &[]),
            )),
            Err(_) => Err(Error::new(
                ErrorKind::Unavailable,
                format!("no answer within {DEADLINE:?}"),
            )),
        };
        token.map_err(|error| error.about("the token source"))
    }
}

impl fmt::Debug for CallersSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TokenSource")
    }
}
