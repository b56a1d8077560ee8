//! Types and columns, with their spellings in GoogleSQL and in Arrow.

mod arrow;
mod column;
pub mod extension;
mod label;
mod layout;
mod parse;
mod sql_type;
mod style;

pub(crate) use arrow::range_bounds;
pub(crate) use column::compare_folded;
pub use column::{Column, Columns, Mode};
pub use label::TYPE_KEY;
pub(crate) use layout::Layout;
pub use sql_type::SqlType;
pub use style::ArrowStyle;
