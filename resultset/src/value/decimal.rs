//! Exact decimals.

use std::fmt;
use std::str::FromStr;

use arrow_buffer::i256;

use super::as_text::spelled_as_text;
use super::plain::{self, Short};
use crate::error::excerpt;
use crate::{Error, Result};

/// A `NUMERIC`: 29 digits before the point and 9 after. Serde spells it as a string.
///
/// ```
/// let price: bigquery_resultset::Numeric = "19.990".parse()?;
/// assert_eq!(price.to_string(), "19.99");
/// # Ok::<(), bigquery_resultset::Error>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Numeric(pub(crate) i128);

/// A `BIGNUMERIC`: a 256-bit integer with 38 digits after the point. Serde spells it as a string.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BigNumeric(pub(crate) i256);

const TEN: i256 = i256::from_i128(10);

impl Numeric {
    /// The digits after the point.
    pub const SCALE: u8 = 9;
    /// The greatest value.
    pub const MAX: Self = Self(10_i128.pow(38) - 1);
    /// The least value.
    pub const MIN: Self = Self(-Self::MAX.0);
    const ONE: i128 = 10_i128.pow(Self::SCALE as u32);

    /// The number `units` × 10⁻⁹, if it is in range.
    #[inline]
    pub fn from_units(units: i128) -> Option<Self> {
        (Self::MIN.0..=Self::MAX.0)
            .contains(&units)
            .then_some(Self(units))
    }

    /// The value × 10⁹.
    #[inline]
    pub const fn units(self) -> i128 {
        self.0
    }

    /// The nearest `f64`.
    #[inline]
    pub fn to_f64(self) -> f64 {
        // With both operands exact, the division rounds once.
        match i64::try_from(self.0) {
            Ok(units) if units.unsigned_abs() <= 1 << 53 => units as f64 / Self::ONE as f64,
            _ => BigNumeric::from(self).to_f64(),
        }
    }

    fn parse_any(text: &str) -> Result<Self> {
        parse_units(text, Self::SCALE, "NUMERIC")?
            .to_i128()
            .and_then(Self::from_units)
            .ok_or_else(|| does_not_fit(text, "NUMERIC"))
    }

    /// Most cells are short and plain, and need no wide arithmetic.
    #[inline(always)]
    fn parse_short(text: &str) -> Option<Self> {
        const POWERS: [u32; 10] = [
            1_000_000_000,
            100_000_000,
            10_000_000,
            1_000_000,
            100_000,
            10_000,
            1_000,
            100,
            10,
            1,
        ];
        let digits = text.strip_prefix('-').unwrap_or(text);
        if digits.len() > 19 || !digits.as_bytes().first()?.is_ascii_digit() {
            return None;
        }
        let (mut number, mut decimals) = (0_u64, None);
        for (at, byte) in digits.bytes().enumerate() {
            match byte {
                b'0'..=b'9' => number = number * 10 + u64::from(byte - b'0'),
                b'.' if decimals.is_none() => decimals = Some(digits.len() - at - 1),
                _ => return None,
            }
        }
        let units = i128::from(number) * i128::from(*POWERS.get(decimals.unwrap_or(0))?);
        let negative = digits.len() < text.len();
        Some(Self(if negative { -units } else { units }))
    }
}

impl BigNumeric {
    /// The digits after the point.
    pub const SCALE: u8 = 38;
    /// The greatest value.
    pub const MAX: Self = Self(i256::MAX);
    /// The least value.
    pub const MIN: Self = Self(i256::MIN);

    /// The number `units` × 10^-`scale`, if it has an exact form.
    pub fn from_scaled(units: i256, scale: i8) -> Option<Self> {
        shift(units, i64::from(Self::SCALE) - i64::from(scale)).map(Self)
    }

    /// The value × 10^`scale`, if that is a whole number.
    pub fn to_scaled(self, scale: i8) -> Option<i256> {
        shift(self.0, i64::from(scale) - i64::from(Self::SCALE))
    }

    /// The value × 10³⁸.
    #[inline]
    pub const fn units(self) -> i256 {
        self.0
    }

    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        self.to_string().parse().unwrap_or(f64::NAN)
    }
}

/// `units` × 10^`places`, unless that overflows or drops a digit.
fn shift(units: i256, places: i64) -> Option<i256> {
    if places == 0 || units == i256::ZERO {
        return Some(units);
    }
    let factor = TEN.checked_pow(u32::try_from(places.unsigned_abs()).ok()?)?;
    if places > 0 {
        return units.checked_mul(factor);
    }
    let (quotient, remainder) = units.checked_div_rem(factor)?;
    (remainder == i256::ZERO).then_some(quotient)
}

fn parse_units(text: &str, scale: u8, type_name: &str) -> Result<i256> {
    let malformed = || Error::conversion(format!("{} is not a decimal number", excerpt(text)));
    let (mantissa, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, exponent.parse().map_err(|_| malformed())?),
        None => (text, 0_i32),
    };
    let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = || whole.bytes().chain(fraction.bytes());
    if digits().next().is_none() || !digits().all(|byte| byte.is_ascii_digit()) {
        return Err(malformed());
    }
    // Trailing zeros go into the exponent, where they can't overflow. Digits are added with their
    // sign, because the least value has no positive twin.
    let zeros = digits().rev().take_while(|&byte| byte == b'0').count();
    let sign = if mantissa.starts_with('-') { -1 } else { 1 };
    let places = i64::from(exponent) + i64::from(scale) + zeros as i64 - fraction.len() as i64;
    digits()
        .take(whole.len() + fraction.len() - zeros)
        .try_fold(i256::ZERO, |units, byte| {
            let digit = i256::from_i128(sign * i128::from(byte - b'0'));
            units.checked_mul(TEN)?.checked_add(digit)
        })
        .and_then(|units| shift(units, places))
        .ok_or_else(|| does_not_fit(text, type_name))
}

fn does_not_fit(text: &str, type_name: &str) -> Error {
    let text = excerpt(text);
    Error::conversion(format!("{text} has more digits than {type_name} holds"))
}

impl FromStr for Numeric {
    type Err = Error;

    #[inline(always)]
    fn from_str(text: &str) -> Result<Self> {
        Self::parse_short(text).map_or_else(|| Self::parse_any(text), Ok)
    }
}

impl FromStr for BigNumeric {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse_units(text, Self::SCALE, "BIGNUMERIC").map(Self)
    }
}

fn pad(f: &mut fmt::Formatter<'_>, put: impl FnOnce(&mut Short)) -> fmt::Result {
    let mut text = Short::new();
    put(&mut text);
    let text = text.as_str();
    f.pad_integral(!text.starts_with('-'), "", text.trim_start_matches('-'))
}

impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        pad(f, |text| plain::put_numeric(text, *self))
    }
}

impl fmt::Display for BigNumeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        pad(f, |text| plain::put_big_numeric(text, *self))
    }
}

impl From<i64> for Numeric {
    #[inline]
    fn from(number: i64) -> Self {
        Self(i128::from(number) * Self::ONE)
    }
}

impl From<i64> for BigNumeric {
    fn from(number: i64) -> Self {
        Numeric::from(number).into()
    }
}

impl From<Numeric> for BigNumeric {
    fn from(number: Numeric) -> Self {
        const FACTOR: i128 = 10_i128.pow((BigNumeric::SCALE - Numeric::SCALE) as u32);
        Self(i256::from_i128(number.0).wrapping_mul(i256::from_i128(FACTOR)))
    }
}

impl TryFrom<BigNumeric> for Numeric {
    type Error = Error;

    fn try_from(number: BigNumeric) -> Result<Self> {
        number
            .to_scaled(Self::SCALE.cast_signed())
            .and_then(i256::to_i128)
            .and_then(Self::from_units)
            .ok_or_else(|| does_not_fit(&number.to_string(), "NUMERIC"))
    }
}

// `native` serializes it.
spelled_as_text!(Numeric, "a NUMERIC", but not Serialize);
spelled_as_text!(BigNumeric, "a BIGNUMERIC");
