//! Values: the types that Rust lacks, owned and borrowed dynamic values, and their spellings.

mod as_text;
mod borrowed;
mod decimal;
mod interval;
mod json;
mod owned;
mod parse;
mod plain;
mod range;
pub mod spelling;
pub(crate) mod temporal;
mod text;

pub use borrowed::{RangeRef, ValueRef};
pub use decimal::{BigNumeric, Numeric};
pub use interval::Interval;
pub use owned::Value;
pub use range::Range;
