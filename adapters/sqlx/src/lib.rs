//! BigQuery as a [sqlx](https://docs.rs/sqlx) database.
//!
//! ```no_run
//! use sqlx_bigquery::BigQueryPool;
//!
//! #[derive(sqlx::FromRow)]
//! struct Word { word: String, word_count: i64 }
//!
//! # async fn example() -> sqlx::Result<()> {
//! let pool = BigQueryPool::connect("bigquery://my-project/plays").await?;
//! let words: Vec<Word> = sqlx::query_as("SELECT word, word_count FROM words WHERE corpus = ?")
//!     .bind("hamlet")
//!     .fetch_all(&pool)
//!     .await?;
//! # Ok(()) }
//! ```
//!
//! Placeholders are `?`, `$1`, or `@name` with [`Named`]. [`types`] lists the types, and [`any`] has
//! the driver for `AnyPool`. Take `query!` and its kin from this crate, and `migrate!` and
//! `#[sqlx::test]` from sqlx.
//!
//! `$1` is sent as `@p1`, which an error's position counts. `fetch_one` downloads one row, but the
//! query runs in full. Each statement of a script gives its rows and then its outcome, and
//! `execute` adds up `rows_affected`. `prepare` and `describe` are dry runs; the emulator needs
//! `prepare_with` for parameters. Behind `Any`, column names must match in letter case.
//!
//! `#[derive(sqlx::Type)]` works for newtypes and integer enums. The macros build the driver a
//! second time, for the compiler, and `default-features = false` leaves them out.

#[cfg(feature = "macros")]
mod queries;
mod sqlx_type;

pub use sqlx_bigquery_core::*;

// What the macros expand to.
#[doc(hidden)]
pub use sqlx as __sqlx;
#[doc(hidden)]
pub use sqlx_bigquery_core::checked::{
    query as __query_with_result, query_scalar as __query_scalar_with_result,
};
#[cfg(feature = "macros")]
#[doc(hidden)]
pub use sqlx_bigquery_macros::expand_query as __expand_query;
