use std::fmt;

/// Any error that an [`HttpClient`](crate::HttpClient) can report.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why there are no headers to send. The message never holds a secret.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The credentials are missing or malformed.
    Invalid,
    /// The token server said no.
    Refused,
    /// Passing faults outlasted the retries.
    Unavailable,
    /// The [`HttpClient`](crate::HttpClient) could make no secure connection.
    Tls,
}

impl Error {
    /// Makes an error. The message is shown as it is.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// Names the file, setting or server that the message is about.
    pub(crate) fn about(self, subject: impl fmt::Display) -> Self {
        Self::new(self.kind, format!("{subject}: {}", self.message))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
