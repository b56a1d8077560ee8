//! Values out of PostgreSQL's binary forms. sqlx's own decoders round some, and panic on others.
//!
//! A domain reads as its base type. These are a `Conversion` error: a `numeric` that is NaN,
//! infinite or past `BIGNUMERIC`'s digits; `infinity`, `24:00` and years outside 1 to 9999; an
//! array that has several dimensions or doesn't count from 1; a range that is empty or not `[start,
//! end)`.

use std::fmt::Write;

use bigquery_driver::chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use bigquery_driver::{Error, ErrorKind, Interval, Range, Result, SqlType, Value};
use sqlx::postgres::{PgTypeInfo, PgTypeKind};

use crate::shared::unfit;

/// PostgreSQL counts from 2000-01-01, which is this long after 1970 began.
pub const EPOCH_DAYS: i32 = 10_957;
pub const EPOCH_MICROS: i64 = EPOCH_DAYS as i64 * 86_400_000_000;

pub const RANGE_EMPTY: u8 = 1;
pub const START_INCLUDED: u8 = 2;
const END_INCLUDED: u8 = 4;
pub const NO_START: u8 = 8;
pub const NO_END: u8 = 16;

type Read = fn(&mut Bytes<'_>) -> Result<Value>;

pub enum Decoder {
    Scalar(SqlType, Read),
    Array(Box<Decoder>),
    Range(Box<Decoder>),
}

impl Decoder {
    pub fn of(info: &PgTypeInfo) -> Result<Self> {
        let refusal = || {
            let message = format!("PostgreSQL's {info} has no counterpart; cast it to text");
            Error::new(ErrorKind::Unsupported, message)
        };
        let string: Read = |bytes| bytes.text().map(Value::String);
        let (sql_type, read): (_, Read) = match info.oid().ok_or_else(refusal)?.0 {
            16 => (SqlType::Bool, |bytes| {
                Ok(Value::Bool(bytes.take::<1>()? != [0]))
            }),
            17 => (SqlType::Bytes, |bytes| Ok(Value::Bytes(bytes.0.to_vec()))),
            20 => (SqlType::Int64, |bytes| bytes.i64().map(Value::Int64)),
            21 => (SqlType::Int64, |bytes| {
                Ok(i16::from_be_bytes(bytes.take()?).into())
            }),
            23 => (SqlType::Int64, |bytes| Ok(bytes.i32()?.into())),
            26 => (SqlType::Int64, |bytes| {
                Ok(Value::Int64(u32::from_be_bytes(bytes.take()?).into()))
            }),
            700 => (SqlType::Float64, |bytes| {
                Ok(f64::from(f32::from_be_bytes(bytes.take()?)).into())
            }),
            701 => (SqlType::Float64, |bytes| {
                Ok(f64::from_be_bytes(bytes.take()?).into())
            }),
            1700 => (SqlType::BigNumeric, numeric),
            // "char", name, text, xml, unknown, char and varchar
            18 | 19 | 25 | 142 | 705 | 1042 | 1043 => (SqlType::String, string),
            // void
            2278 => (SqlType::String, |_| Ok(Value::Null(SqlType::String))),
            2950 => (SqlType::String, uuid),
            114 => (SqlType::Json, |bytes| bytes.text().map(Value::Json)),
            3802 => (SqlType::Json, |bytes| {
                bytes
                    .take::<1>()
                    .and_then(|_| bytes.text())
                    .map(Value::Json)
            }),
            1082 => (SqlType::Date, date),
            1083 => (SqlType::Time, time),
            1114 => (SqlType::DateTime, |bytes| {
                Ok(instant(bytes)?.naive_utc().into())
            }),
            1184 => (SqlType::Timestamp, |bytes| {
                instant(bytes).map(Value::Timestamp)
            }),
            1186 => (SqlType::Interval, |bytes| {
                let (micros, days, months) = (bytes.i64()?, bytes.i32()?, bytes.i32()?);
                Ok(Value::Interval(Interval {
                    months,
                    days,
                    micros,
                }))
            }),
            _ => match info.kind() {
                PgTypeKind::Enum(_) => (SqlType::String, string),
                PgTypeKind::Simple if info.to_string() == "citext" => (SqlType::String, string),
                PgTypeKind::Domain(base) => return Self::of(base),
                PgTypeKind::Array(element) => match Self::of(element)? {
                    Self::Array(_) => return Err(refusal()),
                    element => return Ok(Self::Array(element.into())),
                },
                PgTypeKind::Range(bound) => match Self::of(bound)? {
                    bound @ Self::Scalar(
                        SqlType::Date | SqlType::DateTime | SqlType::Timestamp,
                        _,
                    ) => {
                        return Ok(Self::Range(bound.into()));
                    }
                    _ => return Err(refusal()),
                },
                _ => return Err(refusal()),
            },
        };
        Ok(Self::Scalar(sql_type, read))
    }

    pub fn sql_type(&self) -> SqlType {
        match self {
            Self::Scalar(sql_type, _) => sql_type.clone(),
            Self::Array(element) => SqlType::array(element.sql_type()),
            Self::Range(bound) => SqlType::range(bound.sql_type()),
        }
    }

    pub fn read(&self, bytes: Option<&[u8]>) -> Result<Value> {
        match (self, bytes.map(Bytes)) {
            (_, None) => Ok(Value::Null(self.sql_type())),
            (Self::Scalar(_, read), Some(mut bytes)) => read(&mut bytes),
            (Self::Array(element), Some(bytes)) => array(element, bytes),
            (Self::Range(bound), Some(bytes)) => range(bound, bytes),
        }
    }
}

pub struct Bytes<'a>(&'a [u8]);

impl<'a> Bytes<'a> {
    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (taken, rest) = self.0.split_first_chunk().ok_or_else(cut_short)?;
        self.0 = rest;
        Ok(*taken)
    }

    fn i32(&mut self) -> Result<i32> {
        self.take().map(i32::from_be_bytes)
    }

    fn i64(&mut self) -> Result<i64> {
        self.take().map(i64::from_be_bytes)
    }

    fn text(&self) -> Result<String> {
        String::from_utf8(self.0.to_vec()).map_err(unfit)
    }

    /// A value with its length before it, which is negative for NULL.
    fn nested(&mut self) -> Result<Option<&'a [u8]>> {
        match usize::try_from(self.i32()?) {
            Ok(length) => self.0.split_off(..length).ok_or_else(cut_short).map(Some),
            Err(_) => Ok(None),
        }
    }
}

fn cut_short() -> Error {
    Error::new(ErrorKind::Protocol, "a value is cut short")
}

fn no_counterpart(what: &str) -> Error {
    unfit(format_args!("{what} has no counterpart; cast it to text"))
}

fn date(bytes: &mut Bytes<'_>) -> Result<Value> {
    let date = bytes
        .i32()?
        .checked_add(EPOCH_DAYS)
        .and_then(NaiveDate::from_epoch_days);
    date.map(Value::Date)
        .ok_or_else(|| no_counterpart("a date of infinity, or past the year 9999,"))
}

fn time(bytes: &mut Bytes<'_>) -> Result<Value> {
    match bytes.i64()? {
        micros @ 0..86_400_000_000 => Ok(Value::Time(
            NaiveTime::MIN + std::time::Duration::from_micros(micros.unsigned_abs()),
        )),
        _ => Err(no_counterpart("the time 24:00:00")),
    }
}

fn instant(bytes: &mut Bytes<'_>) -> Result<DateTime<Utc>> {
    let micros = bytes.i64()?.checked_add(EPOCH_MICROS);
    let instant = micros.and_then(DateTime::from_timestamp_micros);
    instant.ok_or_else(|| no_counterpart("a timestamp of infinity, or past the year 9999,"))
}

fn uuid(bytes: &mut Bytes<'_>) -> Result<Value> {
    let mut text = format!("{:032x}", u128::from_be_bytes(bytes.take()?));
    for at in [20, 16, 12, 8] {
        text.insert(at, '-');
    }
    Ok(Value::String(text))
}

/// Digits of base 10,000, and the power of the first.
fn numeric(bytes: &mut Bytes<'_>) -> Result<Value> {
    let count = u16::from_be_bytes(bytes.take()?);
    let power = i16::from_be_bytes(bytes.take()?);
    let mut text = match bytes.take::<4>()? {
        [0, 0, _, _] => String::from("0"),
        [0x40, 0, _, _] => String::from("-0"),
        _ => return Err(no_counterpart("a numeric NaN or infinity")),
    };
    for _ in 0..count {
        let _ = write!(text, "{:04}", u16::from_be_bytes(bytes.take()?));
    }
    let _ = write!(text, "e{}", 4 * (i32::from(power) + 1 - i32::from(count)));
    let too_long = |_| no_counterpart("a numeric with more than 38 digits on a side of its point");
    text.parse().map(Value::BigNumeric).map_err(too_long)
}

fn array(element: &Decoder, mut bytes: Bytes<'_>) -> Result<Value> {
    let (dimensions, _flags_and_type) = (bytes.i32()?, bytes.take::<8>()?);
    let (length, first_index) = match dimensions {
        0 => (0, 1),
        1 => (bytes.i32()?, bytes.i32()?),
        _ => return Err(no_counterpart("an array of several dimensions")),
    };
    if first_index != 1 {
        return Err(no_counterpart("an array that doesn't count from 1"));
    }
    let items = (0..length).map(|_| element.read(bytes.nested()?));
    Ok(Value::Array(
        element.sql_type(),
        items.collect::<Result<_>>()?,
    ))
}

fn range(bound: &Decoder, mut bytes: Bytes<'_>) -> Result<Value> {
    let [flags] = bytes.take::<1>()?;
    if flags & (RANGE_EMPTY | END_INCLUDED) != 0 || flags & (START_INCLUDED | NO_START) == 0 {
        return Err(no_counterpart(
            "a range that is empty, or not of the form [start, end),",
        ));
    }
    let mut side = |absent: u8| {
        (flags & absent == 0)
            .then(|| bound.read(bytes.nested()?))
            .transpose()
    };
    let (start, end) = (side(NO_START)?, side(NO_END)?);
    Ok(Value::Range(
        bound.sql_type(),
        Box::new(Range { start, end }),
    ))
}
