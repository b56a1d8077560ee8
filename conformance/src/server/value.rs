//! The values that tests put in tables.

use arrow_buffer::i256;
use chrono::{NaiveDate, NaiveDateTime, NaiveTime};

use super::schema::{Field, Mode, Type};

/// One cell. The column's type says what it means.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// NULL, or an open bound of a range. A NULL array comes out empty.
    Null,
    /// `BOOL`
    Bool(bool),
    /// `INT64`; `DATE` as days since 1970; `TIME` as microseconds since midnight; `DATETIME` and
    /// `TIMESTAMP` as microseconds since 1970.
    Int(i64),
    /// `FLOAT64`
    Float(f64),
    /// `STRING`, `JSON`, `GEOGRAPHY` and unknown types. Also a literal for a decimal (`"-1.5"`),
    /// date, time, datetime or UTC timestamp (`"2024-01-31 12:30:00.5"`).
    Text(String),
    /// `BYTES`
    Bytes(Vec<u8>),
    /// `NUMERIC` or `BIGNUMERIC`, times ten to the column's scale.
    Decimal(i256),
    /// `TIMESTAMP(12)`, as picoseconds since 1970.
    Picos(i128),
    /// `INTERVAL`, as months, days and microseconds.
    Interval(i32, i32, i64),
    /// `RANGE`, as start and end.
    Range(Box<Value>, Box<Value>),
    /// The elements of a repeated field.
    Array(Vec<Value>),
    /// The fields of a struct, in order.
    Struct(Vec<Value>),
}

/// A row or the fields of a struct, as a `Vec` of [`Value`](crate::server::Value)s:
/// `row![1, "a", Value::Null, [1.5, 2.5], Value::Struct(row![true])]`.
#[macro_export]
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($crate::server::Value::from($cell)),*] };
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Value::$variant(value.into())
            }
        }
    )*};
}
value_from!(bool => Bool, i32 => Int, i64 => Int, f64 => Float, &str => Text, String => Text,
    &[u8] => Bytes, Vec<u8> => Bytes, i256 => Decimal);

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Value::Null, Into::into)
    }
}

impl<T: Into<Value>, const N: usize> From<[T; N]> for Value {
    fn from(elements: [T; N]) -> Self {
        Value::Array(elements.map(Into::into).into())
    }
}

impl Value {
    /// A range; pass [`Value::Null`] for an open bound.
    pub fn range(start: impl Into<Value>, end: impl Into<Value>) -> Self {
        Value::Range(Box::new(start.into()), Box::new(end.into()))
    }
}

/// Parses the row's literals, and panics on a value that its field can't hold.
pub(super) fn conform(fields: &[Field], row: Vec<Value>) -> Vec<Value> {
    assert_eq!(
        row.len(),
        fields.len(),
        "{row:?} needs one value for each of {fields:?}"
    );
    let cell = |(field, value): (&Field, Value)| match (field.mode, value) {
        (Mode::Nullable, Value::Null) => Value::Null,
        (Mode::Repeated, Value::Null) => Value::Array(Vec::new()),
        (Mode::Repeated, Value::Array(elements)) => {
            let element = |value| typed(&field.name, &field.kind, value);
            Value::Array(elements.into_iter().map(element).collect())
        }
        (Mode::Repeated, value) => panic!("{} needs an array, not {value:?}", field.name),
        (_, value) => typed(&field.name, &field.kind, value),
    };
    fields.iter().zip(row).map(cell).collect()
}

fn typed(name: &str, kind: &Type, value: Value) -> Value {
    use Type as T;
    match (kind, value) {
        (T::Bool, value @ Value::Bool(_))
        | (T::Int64 | T::Date | T::Time | T::DateTime | T::Timestamp, value @ Value::Int(_))
        | (T::Float64, value @ Value::Float(_))
        | (T::String | T::Json | T::Geography | T::Unknown(_), value @ Value::Text(_))
        | (T::Bytes, value @ Value::Bytes(_))
        | (T::Numeric(_) | T::BigNumeric(_), value @ Value::Decimal(_))
        | (T::TimestampPicos, value @ Value::Picos(_))
        | (T::Interval, value @ Value::Interval(..)) => value,
        (T::TimestampPicos, Value::Int(micros)) => Value::Picos(i128::from(micros) * 1_000_000),
        (T::Struct(fields), Value::Struct(values)) => Value::Struct(conform(fields, values)),
        // A range that came from an Arrow batch.
        (T::Range(_), Value::Struct(bounds)) if bounds.len() == 2 => typed(
            name,
            kind,
            Value::range(bounds[0].clone(), bounds[1].clone()),
        ),
        (T::Range(kind), Value::Range(start, end)) => {
            let bound = |bound| match bound {
                Value::Null => Value::Null,
                bound => typed(name, kind, bound),
            };
            Value::range(bound(*start), bound(*end))
        }
        (_, Value::Text(text)) => {
            literal(kind, &text).unwrap_or_else(|| panic!("{name}: {text:?} is no {kind:?}"))
        }
        (_, value) => panic!("{name}: {value:?} is no {kind:?}"),
    }
}

fn literal(kind: &Type, text: &str) -> Option<Value> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let padded =
        |digits: usize| (fraction.len() <= digits).then(|| format!("{fraction:0<digits$}"));
    let micros = || padded(6)?.parse::<i64>().ok();
    let seconds = || {
        let civil = NaiveDateTime::parse_from_str(&whole.replace('T', " "), "%Y-%m-%d %H:%M:%S");
        Some(civil.ok()?.and_utc().timestamp())
    };
    Some(match kind {
        Type::Date => {
            let midnight = text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN);
            Value::Int(midnight.and_utc().timestamp() / 86_400)
        }
        Type::Time => {
            let since_midnight = whole.parse::<NaiveTime>().ok()? - NaiveTime::MIN;
            Value::Int(since_midnight.num_microseconds()? + micros()?)
        }
        Type::DateTime | Type::Timestamp => Value::Int(seconds()? * 1_000_000 + micros()?),
        Type::TimestampPicos => Value::Picos(
            i128::from(seconds()?) * 1_000_000_000_000 + padded(12)?.parse::<i128>().ok()?,
        ),
        _ => {
            let fraction = padded(kind.decimal()?.1.into())?;
            Value::Decimal(i256::from_string(&format!("{whole}{fraction}"))?)
        }
    })
}
