//! The terminal's modes. The editor puts them back after each entry, but not if the process has to
//! end while it waits for a key.

#[cfg(unix)]
use std::io::{self, Write};

#[cfg(windows)]
pub use bigquery_os::ConsoleMode as Modes;
#[cfg(unix)]
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};

#[cfg(unix)]
#[derive(Clone)]
pub struct Modes(Termios);

#[cfg(unix)]
impl Modes {
    pub fn save() -> Option<Self> {
        tcgetattr(io::stdin()).ok().map(Self)
    }

    /// The terminal may be gone, so errors count for nothing.
    pub fn restore(&self) {
        const END_BRACKETED_PASTE: &str = "\x1b[?2004l";
        tcsetattr(io::stdin(), OptionalActions::Now, &self.0).ok();
        writeln!(io::stderr(), "{END_BRACKETED_PASTE}").ok();
    }
}
