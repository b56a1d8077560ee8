//! The background reader. `query` and `table` say what there is to read, `plan` chooses the path,
//! `pages` and `streams` fetch, and `buffer` hands the batches to the cursor.

mod buffer;
mod pages;
mod plan;
mod query;
mod streams;
mod table;

pub use query::QueryRows;
pub use table::{TableRead, table};
