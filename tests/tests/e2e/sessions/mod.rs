//! Sessions, transactions, scripts and the blocking API.
