//! The driver's `Connection` over other databases, chosen by URL.
//!
//! SQLite and PostgreSQL are behind the features `sqlite` and `postgres`. SQL is never translated.
//!
//! A URL's `timeout` bounds statements, `begin`, `commit`, `rollback` and `close`. A commit that
//! outlasts it gives `OutcomeUnknown`, as does a write or commit that finds the connection broken.
//! Up to 8 MiB of a cursor's rows wait in memory. The rest go to a temporary file if another
//! statement or `close` comes first, and for a script or `RETURNING`.
//!
//! `ROLLBACK TO` can't revive a transaction that has failed. A transaction's parent, or a second
//! `begin`, runs on another session, and is refused if the connection has temporary tables or
//! settings. SQLite's transaction holds its lock once it has written, or has read a file that isn't
//! in WAL mode.
//!
//! An error's `sqlstate()` is PostgreSQL's own, and SQLite gives the same for a broken constraint.
//! `reason()` is the SQLSTATE, or SQLite's extended code. Only PostgreSQL gives a position, or
//! finds the types of parameters in a dry run.
//!
//! The functions of a PostgreSQL `SELECT` through `execute` may write, and that commits after its
//! last row. Dropping its cursor stops it only if it has written nothing yet and is outside a
//! transaction. Stopping a statement needs room for one more connection.

#[cfg(feature = "postgres")]
mod postgres;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod shared;
#[cfg(feature = "sqlite")]
mod sqlite;

use bigquery_driver::{Connection, Error, ErrorKind, Result};

/// Connects to the database that the URL's scheme names: `bigquery`, `sqlite`, `postgres` or
/// `postgresql`. An empty `url` stands for the environment's `BIGQUERY_URL`.
pub async fn connect(url: &str) -> Result<Box<dyn Connection>> {
    let url = url.trim();
    let (scheme, rest) = url.split_once(':').unwrap_or_default();
    let refusal = match scheme.to_ascii_lowercase().as_str() {
        name if name == "bigquery" || url.is_empty() => {
            return Ok(Box::new(bigquery_driver::connect(url).await?));
        }
        #[cfg(feature = "postgres")]
        "postgres" | "postgresql" => return shared::connect(rest, postgres::Server::new).await,
        #[cfg(feature = "sqlite")]
        "sqlite" => return shared::connect(rest, sqlite::File::new).await,
        name if ["postgres", "postgresql", "sqlite"].contains(&name) => {
            let feature = name.trim_end_matches("ql");
            format!("{name} URLs need the feature `{feature}` of bigquery-backends")
        }
        // Anything but a plain scheme may be part of a secret.
        name if rest.starts_with("//") && name.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
            format!("the scheme `{name}` is unknown; {SCHEMES}")
        }
        _ => format!("the URL has no known scheme; {SCHEMES}"),
    };
    Err(Error::new(ErrorKind::Config, refusal))
}

const SCHEMES: &str = "use bigquery://, postgres:// or sqlite:";
