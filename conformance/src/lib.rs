//! Means to test BigQuery clients without the cloud: see [`server`].

pub mod server;
