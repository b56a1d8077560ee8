//! The application's memory, and the libraries of the manager and the system. It imports only `codes`
//! and `diagnostics`.
//!
//! An [`Address`] is only a number. Each type that reads or writes through one is a promise that ODBC's
//! reference holds the application to: the pointer is null, or is valid for the length or C type given
//! with it, until the call returns or, once bound, until it is unbound. So one is null by default, and
//! otherwise comes from an export, as a C argument or from an `unsafe` constructor. The sizes and steps
//! of arrays come the same way, and no index passes them.
//!
//! What is left to the layers above is to use a buffer with the C type and the array size that
//! ODBC pairs it with. No reference into the memory is ever made, and nothing assumes alignment.

mod binding;
mod c_type;
mod encoding;
mod memory;
mod setting;
mod text;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
pub mod windows;

#[cfg(unix)]
use unix as system;
#[cfg(windows)]
use windows as system;

pub use binding::{Binding, Layout, Piece, Pointers, Slot};
pub use c_type::CType;
pub use encoding::{Narrow, Unit, Wide, decode, encode, legible};
pub use memory::{Address, Array, ArraySize, LONGEST_VALUE, Out};
pub use setting::{Pointee, Setting};
pub use system::{admit_caller, data_source};
pub use text::{Answer, Reply, Text};
