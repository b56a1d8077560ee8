//! The exports that Windows' installer library calls, for the DSN administrator among others.

use std::panic::catch_unwind;

use crate::codes::SQL_NTS;
use crate::ffi::windows::{Window, post_error};
use crate::ffi::{Narrow, Text, Unit, Wide};
use crate::setup::{self, Refusal};

#[unsafe(no_mangle)]
unsafe extern "system" fn ConfigDSN(
    parent: Window,
    request: u16,
    driver: Text<Narrow>,
    attributes: Text<Narrow>,
) -> i32 {
    configure(parent, request, driver, attributes)
}

#[unsafe(no_mangle)]
unsafe extern "system" fn ConfigDSNW(
    parent: Window,
    request: u16,
    driver: Text<Wide>,
    attributes: Text<Wide>,
) -> i32 {
    configure(parent, request, driver, attributes)
}

fn configure<C: Unit>(parent: Window, request: u16, driver: Text<C>, attributes: Text<C>) -> i32 {
    let work = || {
        setup::configure(
            parent,
            request,
            &driver.required(SQL_NTS)?,
            &attributes.list()?,
        )
    };
    let outcome = catch_unwind(std::panic::AssertUnwindSafe(work));
    let outcome = outcome.unwrap_or_else(|_| Err(Refusal::failed("the driver panicked")));
    if let Err(refusal) = &outcome {
        post_error(refusal.code, &refusal.message);
    }
    outcome.is_ok().into()
}
