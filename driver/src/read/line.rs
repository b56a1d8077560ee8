//! Whether the line is so slow that ZSTD would beat LZ4. ZSTD sends about a third fewer bytes, and
//! takes about twice the CPU time to decode.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::storage::Channel;

/// Enough that the server's limit on each stream isn't taken for the line's.
pub const TIMED_STREAMS: usize = 8;

const SLOW_BYTES_A_SECOND: f64 = 50e6;
const JSON_BYTES_A_LZ4_BYTE: u64 = 4;
const SHARE_SAVED: f64 = 1.0 / 3.0;
/// More than it costs to make another session.
const LEAST_SECONDS_SAVED: f64 = 1.5;
const LEAST_LZ4_BYTES: u64 = 32 << 20;

/// Headers and pings stay below this, so more means that rows have begun to flow.
const FLOWING_BYTES: u64 = 16 << 10;
const LONGEST_WAIT: Duration = Duration::from_secs(2);
const LONGEST_TIMING: Duration = Duration::from_millis(200);
const TICK: Duration = Duration::from_millis(2);

pub fn is_worth_timing(json_bytes: u64) -> bool {
    json_bytes / JSON_BYTES_A_LZ4_BYTE >= LEAST_LZ4_BYTES
}

/// Times the bytes that arrive while `streams` unread streams fill half of their windows.
pub async fn is_slow(channel: &Channel, streams: usize, json_bytes: u64) -> bool {
    let before = channel.bytes_received();
    let received = || channel.bytes_received().saturating_sub(before);
    let enough = streams as u64 * u64::from(channel.stream_window()) / 2;
    time_until(|| received() >= FLOWING_BYTES, LONGEST_WAIT).await;
    let first_burst = received();
    let elapsed = TICK + time_until(|| received() >= enough, LONGEST_TIMING).await;

    let rate = received() as f64 / elapsed.as_secs_f64();
    let seconds_saved = (json_bytes / JSON_BYTES_A_LZ4_BYTE) as f64 * SHARE_SAVED / rate;
    // With no flow at all, it is the server that pauses.
    let kept_flowing = first_burst >= FLOWING_BYTES && received() >= first_burst + FLOWING_BYTES;
    kept_flowing && rate < SLOW_BYTES_A_SECOND && seconds_saved > LEAST_SECONDS_SAVED
}

async fn time_until(done: impl Fn() -> bool, longest: Duration) -> Duration {
    let started = Instant::now();
    while !done() && started.elapsed() < longest {
        sleep(TICK).await;
    }
    started.elapsed()
}
