//! Rows as the REST API spells them.

use arrow_buffer::i256;
use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::DateTime;

use super::schema::{Field, Type};
use super::value::Value;

/// The spelling of TIMESTAMP cells.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Timestamps {
    /// BigQuery's default: seconds as a double, which loses microseconds far from 1970.
    Float,
    /// The same notation with every digit.
    ExactFloat,
    Int64,
    Iso8601,
}

pub(super) fn write_row<'a>(
    out: &mut Vec<u8>,
    cells: impl Iterator<Item = (&'a Field, &'a Value)>,
    timestamps: Timestamps,
) {
    out.extend_from_slice(b"{\"f\":");
    write_list(
        out,
        cells.map(|(field, value)| (&field.kind, value)),
        timestamps,
    );
    out.push(b'}');
}

fn write_list<'a>(
    out: &mut Vec<u8>,
    cells: impl Iterator<Item = (&'a Type, &'a Value)>,
    timestamps: Timestamps,
) {
    out.push(b'[');
    for (at, (kind, value)) in cells.enumerate() {
        out.extend_from_slice(if at == 0 { b"{\"v\":" } else { b",{\"v\":" });
        match (kind, value) {
            (_, Value::Null) => out.extend_from_slice(b"null"),
            (_, Value::Array(elements)) => write_array(out, kind, elements, timestamps),
            (Type::Struct(fields), Value::Struct(values)) => {
                write_row(out, fields.iter().zip(values), timestamps);
            }
            (_, Value::Text(text)) => {
                serde_json::to_writer(&mut *out, text).expect("a Vec takes every write");
            }
            _ => {
                out.push(b'"');
                out.extend_from_slice(scalar(kind, value, timestamps).as_bytes());
                out.push(b'"');
            }
        }
        out.push(b'}');
    }
    out.push(b']');
}

fn write_array(out: &mut Vec<u8>, kind: &Type, elements: &[Value], timestamps: Timestamps) {
    write_list(
        out,
        elements.iter().map(|element| (kind, element)),
        timestamps,
    );
}

fn scalar(kind: &Type, value: &Value, timestamps: Timestamps) -> String {
    match (kind, value) {
        (Type::Int64, Value::Int(number)) => number.to_string(),
        (Type::Date, Value::Int(days)) => civil(days * 86_400_000_000, "%Y-%m-%d"),
        (Type::Time, Value::Int(micros)) => civil(*micros, "%H:%M:%S") + &fraction(*micros),
        (Type::DateTime, Value::Int(micros)) => civil(*micros, ISO_SECONDS) + &fraction(*micros),
        (Type::Timestamp, Value::Int(micros)) => timestamp(*micros, timestamps),
        (_, Value::Picos(picos)) if timestamps == Timestamps::Iso8601 => {
            let seconds = civil(truncate_picos(*picos), ISO_SECONDS);
            format!("{seconds}.{:012}Z", picos.rem_euclid(1_000_000_000_000))
        }
        (_, Value::Picos(picos)) => timestamp(truncate_picos(*picos), timestamps),
        (_, Value::Bool(truth)) => truth.to_string(),
        (_, Value::Float(number)) => java_double(*number),
        (_, Value::Bytes(bytes)) => BASE64_STANDARD.encode(bytes),
        (_, Value::Decimal(unscaled)) => {
            let (_, scale) = kind
                .decimal()
                .expect("values are checked against their column");
            let text = fixed_point(*unscaled, scale.into());
            text.trim_end_matches('0').trim_end_matches('.').to_owned()
        }
        (_, Value::Interval(months, days, micros)) => interval(*months, *days, *micros),
        (Type::Range(kind), Value::Range(start, end)) => {
            let bound = |bound: &Value| match (&**kind, bound, timestamps) {
                (_, Value::Null, _) => "UNBOUNDED".to_owned(),
                (Type::Timestamp, Value::Int(at), Timestamps::Float | Timestamps::ExactFloat) => {
                    fixed_point(i256::from(*at), 6)
                }
                _ => scalar(kind, bound, timestamps),
            };
            format!("[{}, {})", bound(start), bound(end))
        }
        _ => unreachable!("values are checked against their column"),
    }
}

const ISO_SECONDS: &str = "%Y-%m-%dT%H:%M:%S";

pub(super) fn truncate_picos(picos: i128) -> i64 {
    picos.div_euclid(1_000_000) as i64
}

fn civil(micros: i64, format: &str) -> String {
    let instant = DateTime::from_timestamp_micros(micros).expect("a year from 1 to 9999");
    instant.format(format).to_string()
}

fn fraction(micros: i64) -> String {
    match micros.rem_euclid(1_000_000) {
        0 => String::new(),
        micros => format!(".{micros:06}"),
    }
}

fn timestamp(micros: i64, timestamps: Timestamps) -> String {
    match timestamps {
        Timestamps::Int64 => micros.to_string(),
        Timestamps::Iso8601 => civil(micros, "%Y-%m-%dT%H:%M:%S%.6fZ"),
        Timestamps::ExactFloat if micros != 0 => {
            let digits = micros.unsigned_abs().to_string();
            java_notation(micros < 0, &digits, digits.len() as i32 - 7)
        }
        Timestamps::Float | Timestamps::ExactFloat => java_double(micros as f64 / 1e6),
    }
}

/// Always has a point, even at scale 0.
fn fixed_point(unscaled: i256, scale: usize) -> String {
    let text = unscaled.to_string();
    let digits = format!("{:0>1$}", text.trim_start_matches('-'), scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    format!("{}{whole}.{fraction}", sign(unscaled.is_negative()))
}

fn sign(negative: bool) -> &'static str {
    if negative { "-" } else { "" }
}

fn java_double(number: f64) -> String {
    if number.is_nan() {
        return "NaN".to_owned();
    }
    if number.is_infinite() {
        return format!("{}Infinity", sign(number < 0.0));
    }
    let shortest = format!("{:e}", number.abs());
    let (mantissa, exponent) = shortest.split_once('e').expect("`{:e}` writes an exponent");
    let exponent = exponent.parse().expect("`{:e}` writes an integer exponent");
    java_notation(
        number.is_sign_negative(),
        &mantissa.replace('.', ""),
        exponent,
    )
}

/// Spells `d.ddd × 10^exponent` as Java's `Double.toString` does.
fn java_notation(negative: bool, digits: &str, exponent: i32) -> String {
    let (digits, point, suffix) = match exponent {
        -3..0 => (
            "0".repeat(exponent.unsigned_abs() as usize) + digits,
            1,
            String::new(),
        ),
        0..7 => (
            format!("{digits:0<7}"),
            exponent as usize + 1,
            String::new(),
        ),
        _ => (digits.to_owned(), 1, format!("E{exponent}")),
    };
    let (whole, fraction) = digits.split_at(point);
    format!(
        "{}{whole}.{:0<1}{suffix}",
        sign(negative),
        fraction.trim_end_matches('0')
    )
}

fn interval(months: i32, days: i32, micros: i64) -> String {
    let (month_sign, time_sign) = (sign(months < 0), sign(micros < 0));
    let (months, micros) = (months.unsigned_abs(), micros.unsigned_abs());
    let (years, months) = (months / 12, months % 12);
    let seconds = micros / 1_000_000;
    let (hours, minutes, seconds) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
    let fraction = fraction((micros % 1_000_000) as i64);
    let fraction = fraction.strip_suffix("000").unwrap_or(&fraction);
    format!("{month_sign}{years}-{months} {days} {time_sign}{hours}:{minutes}:{seconds}{fraction}")
}
