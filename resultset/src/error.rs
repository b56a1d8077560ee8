//! The one error type.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The SQLSTATE of a call that the state of the transaction doesn't allow.
const TRANSACTION_STATE: &str = "25000";

/// What went wrong, for a program to branch on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A connection URL or option is wrong.
    Config,
    /// The API was misused: a getter with no current row, a write given to `execute_select`, a
    /// malformed name or parameter. Nothing was run.
    Usage,
    /// There is no column of that name or position.
    ColumnNotFound,
    /// A result that should have one row has none.
    RowNotFound,
    /// A result that should have at most one row has more.
    TooManyRows,
    /// A value has no exact form in the type asked for.
    Conversion,
    /// Credentials are missing, malformed or refused.
    Authentication,
    /// The caller is known, but may not do this.
    PermissionDenied,
    /// A table, dataset or job does not exist.
    NotFound,
    /// A table, dataset or job of that name exists already.
    AlreadyExists,
    /// The SQL did not compile, or failed as it ran.
    InvalidQuery,
    /// The server refused the request for a reason other than its SQL.
    InvalidRequest,
    /// The object is in use, or another statement changed it at the same time.
    Conflict,
    /// A rate limit outlasted the retries.
    RateLimited,
    /// A quota is used up.
    QuotaExceeded,
    /// The statement would bill more than its maximum bytes billed.
    BytesBilledLimitExceeded,
    /// The statement or its result is too large for the server.
    ResourcesExceeded,
    /// The statement outlived its timeout.
    Timeout,
    /// The statement was cancelled.
    Cancelled,
    /// The server could not be reached, or kept failing.
    Unavailable,
    /// A secure connection could not be made, for instance because of a bad certificate.
    Tls,
    /// A reply was malformed, or did not hold the rows that it should.
    Protocol,
    /// A statement that writes was sent, and whether it took effect could not be learned.
    OutcomeUnknown,
    /// A statement in the transaction failed, so it can only be rolled back.
    TransactionFailed,
    /// The connection's session has ended, and its temporary tables and variables with it.
    SessionLost,
    /// The backend can't do this.
    Unsupported,
    /// The connection is closed.
    Closed,
    /// None of the above.
    Other,
}

impl ErrorKind {
    fn sqlstate(self) -> &'static str {
        match self {
            Self::InvalidQuery | Self::PermissionDenied => "42000",
            Self::ColumnNotFound => "42S22",
            Self::RowNotFound => "02000",
            Self::TooManyRows => "21000",
            Self::NotFound => "42S02",
            Self::AlreadyExists => "42S01",
            Self::Conversion => "22018",
            Self::Authentication => "28000",
            Self::Config | Self::Tls => "08001",
            Self::Closed => "08003",
            Self::Unavailable | Self::Protocol | Self::SessionLost => "08S01",
            Self::Conflict => "40001",
            Self::OutcomeUnknown => "40003",
            Self::TransactionFailed => TRANSACTION_STATE,
            Self::Timeout => "HYT00",
            Self::Cancelled => "HY008",
            Self::Unsupported => "HYC00",
            _ => "HY000",
        }
    }
}

/// A place in the SQL text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
}

/// A failure, with its [kind](Self::kind) and whatever the server said about it.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    sqlstate: Option<Cow<'static, str>>,
    reason: Option<String>,
    job_id: Option<String>,
    position: Option<Position>,
    bars_retry: bool,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// An error of any kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            sqlstate: None,
            reason: None,
            job_id: None,
            position: None,
            bars_retry: false,
            source: None,
        }))
    }

    /// An error of the kind [`Usage`](ErrorKind::Usage).
    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    /// A [`Usage`](ErrorKind::Usage) error with the SQLSTATE 25000, for a statement that no
    /// transaction can hold. The transaction goes on.
    pub fn not_in_transaction(message: impl Into<String>) -> Self {
        Self::usage(message).with_sqlstate(TRANSACTION_STATE)
    }

    pub(crate) fn conversion(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Conversion, message)
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The message, without the job id that `Display` adds.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The five characters by which ODBC, JDBC and ADBC class the error, such as `42S02`. BigQuery
    /// has none of its own, so there they follow from the kind and the server's words.
    pub fn sqlstate(&self) -> &str {
        self.0.sqlstate.as_deref().unwrap_or(self.0.kind.sqlstate())
    }

    /// Whether a statement that fails so keeps its transaction from committing. Every failure does,
    /// whether or not the statement was sent, but for a refusal that is about the transaction itself.
    pub fn bars_commit(&self) -> bool {
        self.kind() != ErrorKind::Closed && self.sqlstate() != TRANSACTION_STATE
    }

    /// Whether the same call may well succeed later, and is safe to make: the server was out of reach
    /// or busy, or a concurrent update got in the way.
    ///
    /// It is never true of a write that may have committed, in whole or in part. Nor is it true of
    /// a timeout, a commit, or a statement that has taken its transaction down with it.
    ///
    /// A lone DML statement is retryable if BigQuery turned it away, or its job failed. A script,
    /// DDL, a load, a copy, an extract or a change to the catalogue is only if BigQuery turned it
    /// away. An ingest, a failed job's `wait` and the reading of a write's result never are.
    pub fn is_retryable(&self) -> bool {
        use ErrorKind::{Conflict, RateLimited, Unavailable};
        matches!(self.kind(), Unavailable | RateLimited | Conflict) && !self.0.bars_retry
    }

    /// The server's own code, such as `invalidQuery`.
    pub fn reason(&self) -> Option<&str> {
        self.0.reason.as_deref()
    }

    /// The job that failed, if there was one.
    pub fn job_id(&self) -> Option<&str> {
        self.0.job_id.as_deref()
    }

    /// Where in the SQL the fault lies, if the server said.
    pub fn position(&self) -> Option<Position> {
        self.0.position
    }

    /// Replaces the kind. A SQLSTATE that refined another kind goes with it.
    #[must_use]
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.sqlstate.take_if(|_| self.0.kind != kind);
        self.0.kind = kind;
        self
    }

    /// Makes [`is_retryable`](Self::is_retryable) false, whatever the kind is or becomes. A backend
    /// must do this to any error of a call that may have changed something.
    #[must_use]
    pub fn not_retryable(mut self) -> Self {
        self.0.bars_retry = true;
        self
    }

    /// Sets a SQLSTATE that says more than the kind's own.
    #[must_use]
    pub fn with_sqlstate(mut self, sqlstate: impl Into<Cow<'static, str>>) -> Self {
        self.0.sqlstate = Some(sqlstate.into());
        self
    }

    /// Puts `context` and a colon before the message.
    #[must_use]
    pub fn with_context(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// Replaces the message.
    #[must_use]
    pub fn with_message(mut self, message: impl Into<String>) -> Self {
        self.0.message = message.into();
        self
    }

    /// Sets the server's code.
    #[must_use]
    pub fn with_reason(mut self, reason: impl Into<String>) -> Self {
        self.0.reason = Some(reason.into());
        self
    }

    /// Sets the job id.
    #[must_use]
    pub fn with_job_id(mut self, job_id: impl Into<String>) -> Self {
        self.0.job_id = Some(job_id.into());
        self
    }

    /// Sets the place in the SQL.
    #[must_use]
    pub fn with_position(mut self, position: Position) -> Self {
        self.0.position = Some(position);
        self
    }

    /// Sets the underlying cause.
    #[must_use]
    pub fn with_source(
        mut self,
        source: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        self.0.source = Some(source.into().into());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        match &self.0.job_id {
            Some(job_id) => write!(f, " (job {job_id})"),
            None => Ok(()),
        }
    }
}

// `main` prints a returned error with `Debug`, so absent details are left out.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Error");
        out.field("kind", &self.0.kind)
            .field("message", &self.0.message);
        if let Some(reason) = &self.0.reason {
            out.field("reason", reason);
        }
        if let Some(job_id) = &self.0.job_id {
            out.field("job_id", job_id);
        }
        if let Some(position) = &self.0.position {
            out.field("position", position);
        }
        out.finish()
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

/// Quotes text for a message, clipped so that a huge value can't flood a log.
pub(crate) fn excerpt(text: &str) -> String {
    const SHOWN: usize = 100;
    match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
