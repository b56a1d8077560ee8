//! `RANGE` values.

use serde::{Deserialize, Serialize};

/// A `RANGE` of dates, datetimes or timestamps. `None` is an unbounded side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Range<T> {
    /// The first value inside the range.
    pub start: Option<T>,
    /// The first value past it.
    pub end: Option<T>,
}

impl<T> From<std::ops::Range<T>> for Range<T> {
    fn from(range: std::ops::Range<T>) -> Self {
        Self {
            start: Some(range.start),
            end: Some(range.end),
        }
    }
}
