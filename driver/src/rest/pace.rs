//! Keeps a client's page requests within BigQuery's quota of 100 a second for each user.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::lock;

/// With the burst, no second has more than 95 requests.
const INTERVAL: Duration = Duration::from_millis(16);
const BURST: u32 = 32;

/// When the requests so far would have been sent, had each waited its interval.
#[derive(Clone)]
pub struct Pace(Arc<Mutex<Instant>>);

impl Pace {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(Instant::now())))
    }

    pub async fn wait(&self) {
        let now = Instant::now();
        let ahead = {
            let mut schedule = lock(&self.0);
            *schedule = now.max(*schedule) + INTERVAL;
            (*schedule - now).saturating_sub(INTERVAL * BURST)
        };
        if !ahead.is_zero() {
            sleep_until(now + ahead).await;
        }
    }
}
