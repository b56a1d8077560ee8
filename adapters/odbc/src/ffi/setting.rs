//! The value that an application gives an attribute or a descriptor's field.

use super::text::read;
use super::{Address, Array, ArraySize, Out, Unit};
use crate::codes::*;
use crate::diagnostics::{Problem, Result};

/// What a setting points to, which ODBC fixes by the attribute or field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pointee {
    /// It is a number.
    Nothing,
    Text,
    Data,
    Length,
    /// A count of rows, or an offset in bytes.
    Count,
    Statuses,
}

/// Taking it for a pointer of another kind than it is panics, and touches nothing.
#[derive(Clone, Copy)]
pub struct Setting {
    address: Address,
    pointee: Pointee,
    length: i32,
    unit: usize,
}

impl Setting {
    /// # Safety
    /// The application has given `address` as a `pointee`. Text is `length` bytes, in units of `C`.
    pub unsafe fn new<C: Unit>(address: Address, length: i32, pointee: Pointee) -> Self {
        Self {
            address,
            pointee,
            length,
            unit: C::bytes(),
        }
    }

    pub(super) fn pointer_to(self, pointee: Pointee) -> Address {
        assert_eq!(self.pointee, pointee);
        self.address
    }

    pub fn size(self) -> usize {
        self.address.number()
    }

    pub fn int(self) -> i32 {
        self.size() as i32
    }

    pub fn small(self) -> i32 {
        (self.size() as i16).into()
    }

    pub fn is_on(self) -> bool {
        self.int() != SQL_FALSE
    }

    pub fn array_size(self) -> Result<ArraySize> {
        match self.size() {
            size @ 1..=0x7fff_ffff => Ok(ArraySize(size)),
            _ => Err(Problem::new(
                "HY024",
                "an array's size is from 1 to 2,147,483,647",
            )),
        }
    }

    pub fn text(self) -> Result<String> {
        read(
            self.pointer_to(Pointee::Text),
            self.length as isize,
            self.unit,
        )
    }

    pub fn length(self) -> Out<isize> {
        Out::new(self.pointer_to(Pointee::Length))
    }

    pub fn count(self) -> Out<usize> {
        Out::new(self.pointer_to(Pointee::Count))
    }

    pub fn statuses(self) -> Array {
        Array(self.pointer_to(Pointee::Statuses))
    }
}
