//! Text, in and out, and the answers to what an application asks. `C` is the [`Unit`] of text.

use std::marker::PhantomData;

use super::{Address, Out, Unit, decode, encode};
use crate::diagnostics::{Diagnostics, Problem, Result};

/// Text whose lengths count units. Only the export that received it knows them, so it stays there.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text<C>(Address, PhantomData<C>);

impl<C: Unit> Text<C> {
    /// `None` for a null pointer.
    pub fn optional(self, length: impl Into<i32>) -> Result<Option<String>> {
        let bytes = match length.into() as isize {
            units @ 0.. => units.saturating_mul(C::bytes() as isize),
            special => special,
        };
        (!self.0.is_null())
            .then(|| read(self.0, bytes, C::bytes()))
            .transpose()
    }

    pub fn required(self, length: impl Into<i32>) -> Result<String> {
        self.optional(length)?
            .ok_or_else(|| Problem::new("HY009", "a text's pointer is null"))
    }

    /// Texts one after another, up to an empty one.
    #[cfg(windows)]
    pub fn list(self) -> Result<Vec<String>> {
        let (mut texts, mut next) = (Vec::new(), self.0);
        while !next.is_null() {
            let bytes = next.read(crate::codes::SQL_NTS as isize, C::bytes())?;
            if bytes.is_empty() {
                break;
            }
            next = next.plus(bytes.len() + C::bytes());
            texts.push(decode(bytes, C::bytes())?);
        }
        Ok(texts)
    }

    pub fn put<L: Length>(
        self,
        text: &str,
        capacity: L,
        length: Out<L>,
        notes: &mut Diagnostics,
    ) -> Result {
        put::<C, L>(self.0, text, C::bytes(), capacity, length, notes)
    }
}

pub(super) fn read(address: Address, bytes: isize, unit: usize) -> Result<String> {
    decode(address.read(bytes, unit)?, unit)
}

/// The integer types that ODBC gives lengths.
pub trait Length: Copy + Into<i32> + TryFrom<usize> {
    const MOST: Self;
}

impl Length for i16 {
    const MOST: Self = Self::MAX;
}

impl Length for i32 {
    const MOST: Self = Self::MAX;
}

/// `capacity` and `length` count in `per` bytes.
fn put<C: Unit, L: Length>(
    address: Address,
    text: &str,
    per: usize,
    capacity: L,
    length: Out<L>,
    notes: &mut Diagnostics,
) -> Result {
    let capacity = match usize::try_from(capacity.into()) {
        Ok(capacity) => capacity * per,
        Err(_) if address.is_null() => 0,
        Err(_) => return Err(Problem::bad_length(capacity.into() as isize)),
    };
    let (unit, mut scratch) = (C::bytes(), Vec::new());
    let bytes = encode(text, unit, &mut scratch).ok_or_else(|| {
        Problem::new(
            "22018",
            "the text has a character that the ANSI code page lacks; call the W function",
        )
    })?;
    length.set(L::try_from(bytes.len() / per).unwrap_or(L::MOST));
    address.write(capacity, bytes, unit);
    if !address.is_null() && bytes.len() + unit > capacity {
        notes.warn("01004", "the text was cut to fit the buffer");
    }
    Ok(())
}

/// The value of an attribute or field, in the width that ODBC gives it.
pub enum Answer {
    Small(i32),
    Int(i32),
    Length(isize),
    Pointer(Address),
    Text(String),
}

/// Where an export puts an [`Answer`]. Its lengths count bytes.
#[repr(transparent)]
pub struct Reply<C>(Address, PhantomData<C>);

impl<C: Unit> Reply<C> {
    pub fn put<L: Length>(
        self,
        answer: Answer,
        capacity: L,
        length: Out<L>,
        notes: &mut Diagnostics,
    ) -> Result {
        fn fixed<T: Copy>(address: Address, value: T) -> usize {
            Out::new(address).set(value);
            size_of::<T>()
        }
        let size = match answer {
            Answer::Small(number) => fixed(self.0, number as i16),
            Answer::Int(number) => fixed(self.0, number),
            Answer::Length(number) => fixed(self.0, number),
            Answer::Pointer(pointer) => fixed(self.0, pointer),
            Answer::Text(text) => return put::<C, L>(self.0, &text, 1, capacity, length, notes),
        };
        length.set(L::try_from(size).unwrap_or(L::MOST));
        Ok(())
    }
}

impl Answer {
    pub fn number(&self) -> Option<isize> {
        match *self {
            Self::Small(number) | Self::Int(number) => Some(number as isize),
            Self::Length(number) => Some(number),
            _ => None,
        }
    }
}
