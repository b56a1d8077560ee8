//! A database-neutral connection trait and typed row cursor over Arrow batches.
