//! A scripted loopback BigQuery server for testing clients.
