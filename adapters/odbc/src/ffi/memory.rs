//! Addresses, and the places of integers and of arrays of them.

use std::marker::PhantomData;
use std::ptr;

use crate::codes::*;
use crate::diagnostics::{Problem, Result};

/// A longer value is far past BigQuery's limit on a request, and most likely a wild length.
pub const LONGEST_VALUE: usize = 64 << 20;

/// A pointer from the application, or a number in its place. Only this module can follow it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(transparent)]
pub struct Address(usize);

impl Address {
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn number(self) -> usize {
        self.0
    }

    #[inline(always)]
    pub(super) fn plus(self, bytes: usize) -> Self {
        Self(if self.is_null() {
            0
        } else {
            self.0.wrapping_add(bytes)
        })
    }

    #[inline(always)]
    fn pointer<T>(self) -> *mut T {
        ptr::with_exposed_provenance_mut(self.0)
    }

    /// Copies out `length` bytes, or with `SQL_NTS` the units before the first that is zero.
    pub(super) fn read(self, length: isize, unit: usize) -> Result<Vec<u8>> {
        let length = match usize::try_from(length) {
            Ok(0) => return Ok(Vec::new()),
            Ok(length @ ..=LONGEST_VALUE) => Some(length),
            Err(_) if length == SQL_NTS as isize => None,
            _ => return Err(Problem::bad_length(length)),
        };
        if self.is_null() {
            return Err(Problem::new("HY009", "a value's pointer is null"));
        }
        // SAFETY: the application says that a zero unit ends the text, and none is read past it.
        let is_zero = |at| unsafe { self.plus(at).pointer::<u8>().read() } == 0;
        let is_end = |at: &usize| (*at..at + unit).all(is_zero);
        let length = length.or_else(|| (0..=LONGEST_VALUE).step_by(unit).find(is_end));
        let mut bytes =
            vec![0; length.ok_or_else(|| Problem::new("HY090", "a text is over 64 MiB"))?];
        // SAFETY: it isn't null, it has this many bytes, and our vector can't overlap it.
        unsafe { ptr::copy_nonoverlapping(self.pointer(), bytes.as_mut_ptr(), bytes.len()) };
        Ok(bytes)
    }

    /// Writes as many whole units as leave room for a zero one after them, and gives their bytes.
    /// Binary data has a `unit` of 0, and no terminator.
    #[inline(always)]
    pub(super) fn write(self, capacity: usize, bytes: &[u8], unit: usize) -> usize {
        let Some(room) = capacity.checked_sub(unit).filter(|_| !self.is_null()) else {
            return 0;
        };
        let count = bytes.len().min(room & !unit.saturating_sub(1));
        // SAFETY: it isn't null, and `count + unit` is within the capacity that came with it. The
        // source is our own memory.
        unsafe {
            ptr::copy_nonoverlapping(bytes.as_ptr(), self.pointer(), count);
            ptr::write_bytes(self.pointer::<u8>().add(count), 0, unit);
        }
        count
    }
}

/// A place for one integer or pointer. It may be null.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Out<T>(Address, PhantomData<T>);

impl<T: Copy> Out<T> {
    #[inline(always)]
    pub(super) fn new(address: Address) -> Self {
        Self(address, PhantomData)
    }

    #[inline(always)]
    pub fn address(self) -> Address {
        self.0
    }

    #[inline(always)]
    pub fn set(self, value: T) {
        if !self.0.is_null() {
            // SAFETY: it isn't null, and ODBC gives this place the type `T`.
            unsafe { self.0.pointer::<T>().write_unaligned(value) };
        }
    }

    /// `T` is an integer, so any bits are one.
    pub fn get(self) -> Option<T> {
        // SAFETY: it isn't null, and ODBC gives this place the type `T`.
        (!self.0.is_null()).then(|| unsafe { self.0.pointer::<T>().read_unaligned() })
    }
}

/// How many rows the application has said that its arrays hold.
#[derive(Clone, Copy, Debug)]
pub struct ArraySize(pub(super) usize);

impl ArraySize {
    pub const ONE: Self = Self(1);

    /// # Safety
    /// Each array that it is used with has so many rows.
    pub unsafe fn new(rows: usize) -> Self {
        Self(rows)
    }

    pub fn get(self) -> usize {
        self.0
    }
}

/// An array of statuses or flags. It may be null.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Array(pub(super) Address);

impl Array {
    pub fn address(self) -> Address {
        self.0
    }

    #[inline(always)]
    pub fn at(self, row: usize, size: ArraySize) -> Out<u16> {
        assert!(row < size.0);
        Out::new(self.0.plus(row * size_of::<u16>()))
    }
}
