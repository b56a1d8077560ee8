use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use http::HeaderValue;
use tokio::time::Instant;

use crate::{Error, HttpClient};

/// One kind of credentials that can be exchanged for access tokens.
#[async_trait]
pub(crate) trait Credentials: fmt::Debug + Send + Sync + 'static {
    /// Gets a new token, retrying passing faults.
    async fn fetch(&self, http: &dyn HttpClient) -> Result<Token, Error>;

    /// The project that the credentials belong to.
    async fn project_id(&self, _: &dyn HttpClient) -> Option<String> {
        None
    }
}

/// An access token and the times that rule its use.
#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub authorization: HeaderValue,
    pub refresh_at: Instant,
    pub usable_until: Instant,
}

impl Token {
    /// `requested_at` is the earliest moment at which the server can have issued the token.
    pub fn new(authorization: HeaderValue, requested_at: Instant, lifetime: Duration) -> Self {
        const REFRESH_MARGIN: Duration = Duration::from_secs(225);
        // A request needs time to reach the server that checks its token.
        const TRAVEL_MARGIN: Duration = Duration::from_secs(10);
        // Google's limit. It also keeps an absurd lifetime from overflowing the clock.
        const LONGEST_LIFETIME: Duration = Duration::from_secs(12 * 3600);

        let lifetime = lifetime.min(LONGEST_LIFETIME);
        let expires_at = requested_at + lifetime;
        Self {
            authorization,
            refresh_at: expires_at - REFRESH_MARGIN.min(lifetime / 2),
            usable_until: expires_at - TRAVEL_MARGIN.min(lifetime / 4),
        }
    }
}

/// The `authorization` value for an access token, if the text can be one.
pub(crate) fn bearer(token: &str) -> Option<HeaderValue> {
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return None;
    }
    sensitive(&format!("Bearer {token}"))
}

/// A header value that `Debug` and errors never show.
pub(crate) fn sensitive(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}
