//! An ODBC 3.8 driver for BigQuery. It has no Rust interface.
//!
//! Imports run down these layers:
//!
//! 1. `exports` takes each call, and finds its object in `handle`.
//! 2. Connections, statements and descriptors do the work, with values that `convert` makes.
//!    On Windows, `setup` keeps data sources.
//! 3. `ffi` has every type that touches the application's memory.
//! 4. `codes` and `diagnostics` serve them all.
//!
//! Only `exports` and `ffi` have `unsafe`.

mod catalog;
mod codes;
mod connection;
mod convert;
mod descriptor;
mod diagnostics;
mod environment;
#[allow(unsafe_code, reason = "it vouches for the pointers that C passes")]
mod exports;
#[allow(unsafe_code, reason = "it follows those pointers")]
mod ffi;
mod handle;
#[cfg(windows)]
mod setup;
mod statement;

use bigquery_xdbc::lock;
