//! A command line for BigQuery.
