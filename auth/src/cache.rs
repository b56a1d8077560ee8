use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use http::HeaderValue;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::token::{Credentials, Token};
use crate::{Error, ErrorKind, HttpClient};

/// The longest pause between a failed early refresh and the next.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(10);

/// Holds `None` until the refresh ends.
type Refresh = watch::Receiver<Option<Result<HeaderValue, Error>>>;

/// One token, refreshed by at most one task at a time.
pub(crate) struct TokenCache {
    source: Box<dyn Credentials>,
    http: Arc<dyn HttpClient>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    token: Option<Token>,
    refresh: Option<Refresh>,
}

impl TokenCache {
    pub fn new(source: Box<dyn Credentials>, http: Arc<dyn HttpClient>) -> Arc<Self> {
        Arc::new(Self {
            source,
            http,
            state: Mutex::default(),
        })
    }

    pub async fn project_id(&self) -> Option<String> {
        self.source.project_id(&*self.http).await
    }

    /// Waits only when there is no usable token: an early refresh runs in the background.
    pub async fn authorization(self: &Arc<Self>) -> Result<HeaderValue, Error> {
        let mut refresh = {
            let mut state = self.lock();
            let now = Instant::now();
            match state.token.clone() {
                Some(token) if now < token.usable_until => {
                    if now >= token.refresh_at {
                        self.join_or_start_refresh(&mut state);
                    }
                    return Ok(token.authorization);
                }
                _ => self.join_or_start_refresh(&mut state),
            }
        };
        let outcome = refresh.wait_for(Option::is_some).await;
        outcome.ok().and_then(|o| o.clone()).unwrap_or_else(|| {
            let message = "the task that was fetching an access token was stopped";
            Err(Error::new(ErrorKind::Unavailable, message))
        })
    }

    /// Forgets the cached token if it is the refused one.
    pub fn forget(&self, refused: &HeaderValue) {
        let token = &mut self.lock().token;
        token.take_if(|token| token.authorization == refused);
    }

    fn join_or_start_refresh(self: &Arc<Self>, state: &mut State) -> Refresh {
        // A closed channel means that the task panicked or its runtime was shut down.
        if let Some(running) = &state.refresh
            && running.has_changed().is_ok()
        {
            return running.clone();
        }
        let (sender, refresh) = watch::channel(None);
        let cache = Arc::clone(self);
        // In a task of its own, the refresh outlives a caller that is dropped.
        tokio::spawn(async move {
            let fetched = cache.source.fetch(&*cache.http).await;
            sender.send_replace(Some(cache.finish_refresh(fetched)));
        });
        state.refresh.insert(refresh).clone()
    }

    fn finish_refresh(&self, fetched: Result<Token, Error>) -> Result<HeaderValue, Error> {
        let outcome = fetched.clone().map(|token| token.authorization);
        match &outcome {
            Ok(_) => tracing::debug!("fetched an access token"),
            Err(error) => tracing::warn!(%error, "could not fetch an access token"),
        }
        let mut state = self.lock();
        state.refresh = None;
        if let Ok(token) = fetched {
            state.token = Some(token);
        } else if let Some(old) = &mut state.token {
            // Without a pause, every request would ask the failing server again.
            let now = Instant::now();
            let remaining = old.usable_until.saturating_duration_since(now);
            old.refresh_at = now + PAUSE_AFTER_FAILURE.min(remaining / 2);
        }
        outcome
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for TokenCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}
