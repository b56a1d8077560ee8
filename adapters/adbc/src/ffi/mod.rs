//! The entry points. `adbc_ffi` makes the table of functions, which catch panics. `results` and
//! `binding` wrap the few that lack something.

mod binding;
mod results;

use std::ffi::{c_int, c_void};

use adbc_core::constants::{ADBC_STATUS_OK, ADBC_VERSION_1_1_0};
use adbc_core::error::{AdbcStatusCode, Error};
use adbc_ffi::{FFI_AdbcDriver, FFI_AdbcError, FFIDriver, export_error};

use crate::{Driver, error};

/// Fills in the driver's table of functions.
///
/// # Safety
///
/// `driver` is null or has room for the table of `version`. `error` is null or an `AdbcError`.
#[unsafe(no_mangle)]
unsafe extern "C" fn AdbcDriverInit(
    version: c_int,
    driver: *mut c_void,
    error: *mut FFI_AdbcError,
) -> AdbcStatusCode {
    // An error holds a pointer to our code that releases it, and may outlive a manager's hold on a
    // driver that failed to start.
    bigquery_os::stay_loaded();
    let refusal = if version != ADBC_VERSION_1_1_0 {
        error::unsupported("this driver needs ADBC 1.1")
    } else if driver.is_null() {
        error::invalid("the driver's table is a null pointer")
    } else {
        let mut table = Driver::ffi_driver();
        table.StatementBind = Some(binding::bind);
        table.StatementBindStream = Some(binding::bind_stream);
        table.StatementExecuteQuery = Some(results::execute_query);
        table.ConnectionReadPartition = Some(results::read_partition);
        table.ErrorFromArrayStream = Some(results::error_from_stream);
        // SAFETY: it isn't null, and the caller has made room for a table of version 1.1.
        unsafe { driver.cast::<FFI_AdbcDriver>().write_unaligned(table) };
        return ADBC_STATUS_OK;
    };
    // SAFETY: the caller vouches for it.
    unsafe { fail(error, refusal) }
}

/// The name that driver managers work out from the library's.
///
/// # Safety
///
/// As for `AdbcDriverInit`.
#[unsafe(no_mangle)]
unsafe extern "C" fn AdbcDriverBigqueryInit(
    version: c_int,
    driver: *mut c_void,
    error: *mut FFI_AdbcError,
) -> AdbcStatusCode {
    // SAFETY: the terms are the same.
    unsafe { AdbcDriverInit(version, driver, error) }
}

/// Reports `failure`, and gives its status.
///
/// # Safety
///
/// `error` is null or an `AdbcError`.
unsafe fn fail(error: *mut FFI_AdbcError, failure: Error) -> AdbcStatusCode {
    let status = failure.status.into();
    // SAFETY: it takes null, and the caller vouches for any other pointer.
    unsafe { export_error(error, failure) };
    status
}
