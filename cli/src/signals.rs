//! The signals that ask the process to stop.

use std::io;

use futures_util::stream::{self, Stream, StreamExt};

/// Each has the same number on every Unix.
#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    Hangup = 1,
    /// Ctrl-C.
    Interrupt = 2,
    Terminate = 15,
}

impl Signal {
    /// What a shell reports for a process that the signal has killed.
    pub fn exit_code(self) -> u8 {
        128 + self as u8
    }
}

/// From now on the signals arrive here, and don't kill the process.
#[cfg(unix)]
pub fn catch() -> io::Result<impl Stream<Item = Signal> + Unpin> {
    use tokio::signal::unix::{self, SignalKind};

    // Catching it would undo `nohup`.
    let hangup = (!bigquery_os::is_hangup_ignored()).then_some(Signal::Hangup);
    let mut caught = Vec::new();
    for signal in [Signal::Interrupt, Signal::Terminate]
        .into_iter()
        .chain(hangup)
    {
        let mut arrivals = unix::signal(SignalKind::from_raw(signal as i32))?;
        caught.push(stream::poll_fn(move |task| arrivals.poll_recv(task)).map(move |()| signal));
    }
    Ok(stream::select_all(caught))
}

/// The console's events, each as the signal that it is most like.
#[cfg(windows)]
pub fn catch() -> io::Result<impl Stream<Item = Signal> + Unpin> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};

    // Each kind of event has a type of its own.
    macro_rules! caught {
        ($listen:ident, $signal:expr) => {{
            let mut arrivals = $listen()?;
            stream::poll_fn(move |task| arrivals.poll_recv(task))
                .map(|()| $signal)
                .boxed()
        }};
    }
    Ok(stream::select_all([
        caught!(ctrl_c, Signal::Interrupt),
        caught!(ctrl_break, Signal::Terminate),
        caught!(ctrl_shutdown, Signal::Terminate),
        caught!(ctrl_close, Signal::Hangup),
    ]))
}
