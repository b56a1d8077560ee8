//! A fast, exact BigQuery driver over REST and the Storage Read API.
