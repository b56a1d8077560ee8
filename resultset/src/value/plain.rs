//! The text of numbers and times. It is short and ASCII, so it is made without `core::fmt`, which
//! would take most of an export's time.

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

use crate::{BigNumeric, Numeric, ValueRef};

/// Takes ASCII.
pub trait Ink {
    fn put(&mut self, ascii: &[u8]);
}

impl Ink for Vec<u8> {
    #[inline(always)]
    fn put(&mut self, ascii: &[u8]) {
        self.extend_from_slice(ascii);
    }
}

/// Room for the longest plain text, a `BIGNUMERIC`'s 77 digits with a sign and a point.
pub struct Short([u8; 80], usize);

impl Short {
    #[inline]
    pub fn new() -> Self {
        Self([0; 80], 0)
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0[..self.1]).unwrap_or_default()
    }
}

impl Ink for Short {
    #[inline(always)]
    fn put(&mut self, ascii: &[u8]) {
        self.0[self.1..][..ascii.len()].copy_from_slice(ascii);
        self.1 += ascii.len();
    }
}

/// Puts nothing, and says so, for a value of another type.
#[inline(always)]
pub fn put_value(out: &mut impl Ink, value: &ValueRef<'_>) -> bool {
    match *value {
        ValueRef::Bool(true) => out.put(b"true"),
        ValueRef::Bool(false) => out.put(b"false"),
        ValueRef::Int64(number) => out.put(itoa::Buffer::new().format(number).as_bytes()),
        ValueRef::Float64(number) => put_float(out, number),
        ValueRef::Numeric(number) => put_numeric(out, number),
        ValueRef::BigNumeric(number) => put_big_numeric(out, number),
        ValueRef::Date(date) => put_date(out, date),
        ValueRef::Time(time) => put_time(out, time),
        ValueRef::DateTime(at) => put_datetime(out, at, b'T'),
        ValueRef::Timestamp(at) => put_datetime(out, at.naive_utc(), b' '),
        _ => return false,
    }
    true
}

/// The shortest digits that read back as `value`, laid out as BigQuery's REST API lays them out.
#[inline]
fn put_float(out: &mut impl Ink, value: f64) {
    if value == 0.0 || (1e-3..1e7).contains(&value.abs()) {
        out.put(zmij::Buffer::new().format_finite(value).as_bytes());
    } else if value.is_nan() {
        out.put(b"NaN");
    } else {
        out.put(if value < 0.0 { b"-" } else { b"" });
        match value.is_infinite() {
            true => out.put(b"Infinity"),
            false => put_scientific(out, zmij::Buffer::new().format_finite(value.abs())),
        }
    }
}

/// `shortest` is a positive number in any layout, such as `0.00012`, `120000000.0` or `1.2e+30`.
fn put_scientific(out: &mut impl Ink, shortest: &str) {
    let (mantissa, exponent) = shortest.split_once('e').unwrap_or((shortest, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut all = Short::new();
    all.put(whole.as_bytes());
    all.put(fraction.as_bytes());
    let digits = all.as_str().trim_start_matches('0');
    let places = digits.len() as i32 - fraction.len() as i32 - 1;
    let (first, rest) = digits.trim_end_matches('0').as_bytes().split_at(1);
    out.put(first);
    out.put(b".");
    out.put(if rest.is_empty() { b"0" } else { rest });
    out.put(b"E");
    let exponent = exponent.parse().unwrap_or(0) + places;
    out.put(itoa::Buffer::new().format(exponent).as_bytes());
}

#[inline]
pub fn put_numeric(out: &mut impl Ink, number: Numeric) {
    let mut digits = itoa::Buffer::new();
    // Most fit 64 bits, whose division is much quicker.
    let units = match i64::try_from(number.0) {
        Ok(units) => digits.format(units),
        Err(_) => digits.format(number.0),
    };
    put_scaled(out, units, Numeric::SCALE);
}

pub fn put_big_numeric(out: &mut impl Ink, number: BigNumeric) {
    put_scaled(out, &number.0.to_string(), BigNumeric::SCALE);
}

/// An integer's text with the point `scale` digits from its end, and no trailing zeros.
#[inline]
fn put_scaled(out: &mut impl Ink, units: &str, scale: u8) {
    let (mut digits, scale) = (units.as_bytes(), usize::from(scale));
    if let [b'-', rest @ ..] = digits {
        out.put(b"-");
        digits = rest;
    }
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    out.put(if whole.is_empty() { b"0" } else { whole });
    if let Some(last) = fraction.iter().rposition(|&digit| digit != b'0') {
        out.put(b".");
        (fraction.len()..scale).for_each(|_| out.put(b"0"));
        out.put(&fraction[..=last]);
    }
}

#[inline(always)]
fn two_digits(number: u32) -> [u8; 2] {
    [b'0' + (number / 10) as u8, b'0' + (number % 10) as u8]
}

#[inline]
fn put_date(out: &mut impl Ink, date: NaiveDate) {
    let Ok(year @ ..=9999) = u32::try_from(date.year()) else {
        return out.put(date.to_string().as_bytes());
    };
    let [[a, b], [c, d], [e, f], [g, h]] =
        [year / 100, year % 100, date.month(), date.day()].map(two_digits);
    out.put(&[a, b, c, d, b'-', e, f, b'-', g, h]);
}

#[inline]
fn put_time(out: &mut impl Ink, time: NaiveTime) {
    let [[a, b], [c, d], [e, f]] = [time.hour(), time.minute(), time.second()].map(two_digits);
    out.put(&[a, b, b':', c, d, b':', e, f]);
    let micros = time.nanosecond() / 1000;
    if micros > 0 {
        let [[a, b], [c, d], [e, f]] =
            [micros / 10_000 % 100, micros / 100 % 100, micros % 100].map(two_digits);
        out.put(&[b'.', a, b, c, d, e, f]);
    }
}

#[inline]
pub fn put_datetime(out: &mut impl Ink, at: NaiveDateTime, separator: u8) {
    put_date(out, at.date());
    out.put(&[separator]);
    put_time(out, at.time());
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The standard library's digits, in the same layout.
    fn expected(value: f64) -> String {
        if value == 0.0 || (1e-3..1e7).contains(&value.abs()) {
            return format!("{value:?}");
        }
        let text = format!("{value:E}");
        match text.contains('.') {
            true => text,
            false => text.replace('E', ".0E"),
        }
    }

    #[test]
    fn floats_have_the_shortest_digits_at_every_size() {
        let sizes = (-323..=307).map(|power| format!("1e{power}").parse::<f64>().unwrap());
        let values = sizes.flat_map(|size| [size, -1.25 * size, 1.234_567_890_123_456_7 * size]);
        for value in values.chain([0.0, -0.0, f64::MAX, f64::MIN_POSITIVE, 5e-324]) {
            let mut text = Short::new();
            put_float(&mut text, value);
            assert_eq!(text.as_str().parse(), Ok(value));
            // Of two that are equally near, the libraries may pick another last digit.
            assert_eq!(text.as_str().len(), expected(value).len(), "{value:e}");
        }
    }
}
