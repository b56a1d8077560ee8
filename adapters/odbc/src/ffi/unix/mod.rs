//! unixODBC and iODBC.

mod installer;
mod manager;

pub use installer::data_source;
pub use manager::{admit_caller, wide_bytes};
