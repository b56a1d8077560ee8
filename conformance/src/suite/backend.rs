//! What a backend declares about itself.

use std::time::Duration;

use bigquery_driver::sql::Dialect;
use bigquery_driver::{CancellationToken, ReadPath};
use derive_setters::Setters;

/// Something that a backend may lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// Values of the type that [`SqlType::name`](bigquery_driver::SqlType::name) calls this. As a
    /// parameter, such a value must still come back unchanged or as text, or be refused.
    Type(&'static str),
    /// That type for a literal or a parameter, and not only for a table's column.
    Expression(&'static str),
    /// Decimals of more than 15 digits.
    LongDecimals,
    /// A float that is not a number.
    NotANumber,
    /// The character U+0000 in a string.
    NulInText,
    /// Several statements in one text.
    Scripts,
    /// [`begin`](bigquery_driver::Connection::begin).
    Transactions,
    /// Statements on a connection while its transaction is open.
    WorkBesideTransaction,
    /// Further connections that see the same tables.
    SharedDatabase,
    /// [`append`](bigquery_driver::Connection::append).
    Append,
}

/// A backend's dialect and what it lacks, and the limits of a run.
#[derive(Clone, Debug, Setters)]
#[setters(generate = false, strip_option)]
pub struct Backend {
    pub(super) dialect: Dialect,
    lacks: Vec<(Feature, String)>,
    /// Declares the BigQuery emulator, so that cases where it departs from BigQuery are skipped.
    #[setters(generate, rename = "emulator", bool)]
    pub(super) is_emulator: bool,
    /// Requires that large results come this way.
    #[setters(generate, rename = "reads_over")]
    pub(super) read_path: Option<ReadPath>,
    /// How long a case may take, and then as long again to drop its table. Default: 2 minutes.
    /// After three cases in a row have run out of time, the others fail without being run.
    #[setters(generate)]
    pub(super) deadline: Duration,
    /// Ends the run, after cleaning up, when `token` is cancelled. The cases that are left fail.
    #[setters(generate, rename = "stop_on")]
    pub(super) stop: CancellationToken,
    /// Calls `announce` with the name of each case as it starts.
    #[setters(generate, rename = "before_each")]
    pub(super) announce: fn(&str),
}

impl Backend {
    /// A backend that speaks `dialect`, and lacks nothing.
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            lacks: Vec::new(),
            is_emulator: false,
            read_path: None,
            deadline: Duration::from_secs(120),
            stop: CancellationToken::new(),
            announce: |_| {},
        }
    }

    /// The declaration of this project's own backend for `dialect`.
    pub fn of(dialect: Dialect) -> Self {
        use Feature::{Expression, LongDecimals, NotANumber, NulInText, Type};
        let backend = Self::new(dialect);
        match dialect {
            Dialect::Postgres => backend
                .lacks(NulInText, "PostgreSQL's text can't hold U+0000")
                .lacks(Type("GEOGRAPHY"), "PostgreSQL needs an extension for it")
                .lacks(
                    Type("STRUCT"),
                    "PostgreSQL's anonymous records have no field names",
                ),
            Dialect::Sqlite => {
                let absent = [
                    "BIGNUMERIC",
                    "INTERVAL",
                    "GEOGRAPHY",
                    "RANGE",
                    "ARRAY",
                    "STRUCT",
                ];
                let declared = [
                    "BOOL",
                    "NUMERIC",
                    "DATE",
                    "TIME",
                    "DATETIME",
                    "TIMESTAMP",
                    "JSON",
                ];
                let absent = absent.map(|name| (Type(name), "SQLite has no such type"));
                let declared = declared
                    .map(|name| (Expression(name), "in SQLite only a column has this type"));
                let lacks = absent.into_iter().chain(declared);
                lacks
                    .fold(backend, |backend, (feature, why)| {
                        backend.lacks(feature, why)
                    })
                    .lacks(NotANumber, "SQLite has no NaN")
                    .lacks(LongDecimals, "SQLite keeps 15 digits of a decimal")
            }
            _ => backend,
        }
    }

    /// Makes the cases that need `feature` not applicable, for this reason.
    #[must_use]
    pub fn lacks(mut self, feature: Feature, reason: impl Into<String>) -> Self {
        self.lacks.push((feature, reason.into()));
        self
    }

    /// Declares a SQLite database in memory.
    #[must_use]
    pub fn in_memory(self) -> Self {
        self.lacks(
            Feature::SharedDatabase,
            "a database in memory is one connection's own",
        )
    }

    pub(super) fn lack_of(&self, feature: &Feature) -> Option<&str> {
        let lack = self.lacks.iter().find(|(lacked, _)| lacked == feature);
        lack.map(|(_, why)| why.as_str())
    }
}
