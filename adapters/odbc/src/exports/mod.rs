//! The functions that the library exports.
//!
//! Declaring a parameter as one of `ffi`'s types says that ODBC's reference gives it that type, which
//! the caller is bound by. A pointer whose type depends on another argument arrives as an `Address`.

/// Exports functions. With two names, the first takes narrow text and the second wide, as `C`.
macro_rules! export {
    ($(fn $name:ident $(/ $wide:ident)? ($($parameters:tt)*) $body:block)+) => {
        $(export!(@each $name $($wide)? ($($parameters)*) $body);)+
    };
    (@each $name:ident $parameters:tt $body:block) => {
        // The name is ODBC's, and `-Bsymbolic` keeps it apart from the driver manager's.
        #[unsafe(no_mangle)]
        unsafe extern "system" fn $name $parameters -> i16 $body
    };
    (@each $name:ident $wide:ident $parameters:tt $body:block) => {
        const _: () = {
            #[allow(dead_code, reason = "SQLGetTypeInfo has two names, and no text")]
            type C = crate::ffi::Narrow;
            export!(@each $name $parameters $body);
        };
        const _: () = {
            #[allow(dead_code, reason = "as above")]
            type C = crate::ffi::Wide;
            export!(@each $wide $parameters $body);
        };
    };
}

mod catalog;
mod connections;
mod descriptors;
mod diagnostics;
mod handles;
#[cfg(windows)]
mod setup;
mod statements;

use crate::codes::*;
use crate::ffi::Pointee;
use crate::handle::Handle;

type Connection = Handle<crate::connection::Connection>;
type Descriptor = Handle<crate::descriptor::Descriptor>;
type Environment = Handle<crate::environment::Environment>;
type Statement = Handle<crate::statement::Statement>;

/// What the reference says that a descriptor's field points to.
fn pointee(field: i32) -> Pointee {
    match field {
        SQL_DESC_NAME => Pointee::Text,
        SQL_DESC_DATA_PTR => Pointee::Data,
        SQL_DESC_INDICATOR_PTR | SQL_DESC_OCTET_LENGTH_PTR => Pointee::Length,
        SQL_DESC_BIND_OFFSET_PTR | SQL_DESC_ROWS_PROCESSED_PTR => Pointee::Count,
        SQL_DESC_ARRAY_STATUS_PTR => Pointee::Statuses,
        _ => Pointee::Nothing,
    }
}
