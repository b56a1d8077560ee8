//! A value whose type is learned at run time, borrowed from its batch.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};

use crate::{Array, BigNumeric, Interval, Numeric, Record};

/// Any value, for programs that learn types at run time: `rows.get::<ValueRef>(0)`.
///
/// `Display` gives the value's text form, and `Serialize` its JSON form.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ValueRef<'a> {
    /// NULL, of any type.
    Null,
    /// A `BOOL`.
    Bool(bool),
    /// An `INT64`.
    Int64(i64),
    /// A `FLOAT64`.
    Float64(f64),
    /// A `NUMERIC`.
    Numeric(Numeric),
    /// A `BIGNUMERIC`.
    BigNumeric(BigNumeric),
    /// A `STRING`, or the raw text of a type that isn't known.
    String(&'a str),
    /// `BYTES`.
    Bytes(&'a [u8]),
    /// A `DATE`.
    Date(NaiveDate),
    /// A `TIME`.
    Time(NaiveTime),
    /// A `DATETIME`.
    DateTime(NaiveDateTime),
    /// A `TIMESTAMP`.
    Timestamp(DateTime<Utc>),
    /// A `TIMESTAMP(12)`, as RFC 3339 text with twelve decimals.
    TimestampPicos(&'a str),
    /// An `INTERVAL`.
    Interval(Interval),
    /// A `GEOGRAPHY`, as well-known text.
    Geography(&'a str),
    /// A `JSON` value's text.
    Json(&'a str),
    /// A `RANGE`.
    Range(RangeRef<'a>),
    /// An `ARRAY`.
    Array(Array<'a>),
    /// A `STRUCT`.
    Struct(Record<'a>),
}

/// A `RANGE` whose element type is learned at run time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RangeRef<'a>(pub(crate) Record<'a>);

impl<'a> RangeRef<'a> {
    /// The first value inside the range, or [`ValueRef::Null`] if that side is unbounded.
    pub fn start(&self) -> ValueRef<'a> {
        self.0.get(0).unwrap_or(ValueRef::Null)
    }

    /// The first value past the range, or [`ValueRef::Null`] if that side is unbounded.
    pub fn end(&self) -> ValueRef<'a> {
        self.0.get(1).unwrap_or(ValueRef::Null)
    }
}
