//! Rows into tables. Once they have been fitted, `insert` sends them as JSON to `insertAll`, `bulk`
//! as Arrow to Storage Write, and `ingest` as a file to a load job.

mod bulk;
mod ingest;
mod insert;
mod parquet_column;
mod rows;

pub use bulk::{Delivery, WriteError, Writer, write_batches, write_rows};
pub use ingest::{Batches, Ingest, IngestMode, Ingested};
pub(crate) use ingest::{ByValues, Ingestion, Staged};
pub use insert::{
    FailedRow, Fate, InsertError, InsertIds, InsertOptions, InsertRow, Inserter, IntoInsertOptions,
    IntoInsertRow, KnownShapes, insert,
};
pub use parquet_column::encode_parquet_column;
pub use rows::{IntoBatch, IntoRows};
