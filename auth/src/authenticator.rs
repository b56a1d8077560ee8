use std::sync::Arc;

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue};

use crate::cache::TokenCache;
use crate::token::bearer;
use crate::{Error, HttpClient, Settings, discovery};

/// Supplies the headers that authenticate a request. Clones share one token.
#[derive(Clone, Debug)]
pub struct Authenticator(Tokens);

#[derive(Clone, Debug)]
enum Tokens {
    Given(HeaderValue),
    Fetched(Arc<TokenCache>),
}

impl Authenticator {
    /// Finds and validates credentials, in the order that [`Settings`] describes.
    ///
    /// No token is fetched yet.
    pub async fn new(settings: &Settings, http: Arc<dyn HttpClient>) -> Result<Self, Error> {
        Ok(Self(match &settings.access_token {
            Some(token) => Tokens::Given(bearer(token.expose().trim()).ok_or_else(|| {
                Error::invalid("the access token is empty, or is not one word of printable ASCII")
            })?),
            None => Tokens::Fetched(TokenCache::new(discovery::find(settings).await?, http)),
        }))
    }

    /// The headers for one request: `authorization`, marked sensitive.
    ///
    /// A token near its end is still returned at once, while its successor is fetched in the
    /// background. Callers that must wait share one fetch and its outcome, and dropping one of
    /// them does not disturb the others.
    pub async fn headers(&self) -> Result<HeaderMap, Error> {
        let authorization = match &self.0 {
            Tokens::Given(authorization) => authorization.clone(),
            Tokens::Fetched(cache) => cache.authorization().await?,
        };
        Ok(HeaderMap::from_iter([(AUTHORIZATION, authorization)]))
    }

    /// Reports that a server refused these headers. Their token is forgotten, unless it was
    /// already replaced.
    ///
    /// Returns whether trying again can give another token.
    pub fn reject(&self, headers: &HeaderMap) -> bool {
        let Tokens::Fetched(cache) = &self.0 else {
            return false;
        };
        if let Some(refused) = headers.get(AUTHORIZATION) {
            cache.forget(refused);
        }
        true
    }

    /// The credentials' own project: the key's `project_id`, or else the project in an address
    /// of the form `NAME@PROJECT.iam.gserviceaccount.com`.
    pub async fn project_id(&self) -> Option<String> {
        match &self.0 {
            Tokens::Given(_) => None,
            Tokens::Fetched(cache) => cache.source().project_id().await,
        }
    }
}
