//! How far a bulk write got.

use std::fmt;

use bigquery_resultset::Error;

/// A bulk write has failed. With `?` it becomes an [`Error`] that sums this up.
///
/// Of the rows in the order given, the first [`stored`](Self::stored) are in the table, the next
/// [`unknown`](Self::unknown) may be, and the others are not.
///
/// A failed all-or-nothing write has stored none, unless its kind is `OutcomeUnknown`. Then the
/// commit went unanswered, and all rows are stored or none.
#[derive(Clone, Debug)]
pub struct WriteError {
    pub(super) error: Error,
    pub(super) stored: u64,
    pub(super) unknown: u64,
    pub(super) refused: Vec<(u64, String)>,
}

impl WriteError {
    /// The cause.
    pub fn error(&self) -> &Error {
        &self.error
    }

    /// Whether the whole write may well succeed later, and is safe to start again: no row is stored
    /// or may be, and the cause is a passing one.
    pub fn is_retryable(&self) -> bool {
        self.error.is_retryable()
    }

    /// The number of rows that are stored.
    pub fn stored(&self) -> u64 {
        self.stored
    }

    /// The number of rows after those, any of which may be stored.
    pub fn unknown(&self) -> u64 {
        self.unknown
    }

    /// The rows at fault, by their position among all that the writer was given, from 0, and why.
    pub fn refused(&self) -> &[(u64, String)] {
        &self.refused
    }

    pub(super) fn of_row(index: u64, error: Error) -> Self {
        Self {
            refused: vec![(index, error.message().to_owned())],
            ..error.with_context(format_args!("row {index}")).into()
        }
    }
}

/// A failure that has stored nothing.
impl From<Error> for WriteError {
    fn from(error: Error) -> Self {
        Self {
            error,
            stored: 0,
            unknown: 0,
            refused: Vec::new(),
        }
    }
}

impl From<WriteError> for Error {
    fn from(failure: WriteError) -> Self {
        let message = failure.to_string();
        failure.error.with_message(message)
    }
}

impl fmt::Display for WriteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let error = &self.error;
        match (self.stored, self.unknown) {
            (0, 0) => write!(f, "{error} (no row is stored)"),
            (0, unknown) => write!(f, "{error} (the first {unknown} rows may be stored)"),
            (stored, 0) => write!(f, "{error} (the first {stored} rows are stored)"),
            (stored, unknown) => {
                write!(
                    f,
                    "{error} (the first {stored} rows are stored, and {unknown} more may be)"
                )
            }
        }
    }
}

impl std::error::Error for WriteError {}
