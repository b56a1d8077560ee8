//! The shared library, as a driver manager loads and unloads it.

#![allow(unsafe_code, reason = "it stands for a program in C")]

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::CString;
use std::ptr::null_mut;

use adbc_core::constants::{ADBC_STATUS_OK, ADBC_VERSION_1_1_0};
use adbc_ffi::{FFI_AdbcConnection, FFI_AdbcDatabase, FFI_AdbcDriver, FFI_AdbcDriverInitFunc};
use bigquery_conformance::server::Server;
use libloading::Library;

/// Opens a connection, which starts the library's threads, and closes it.
fn connect_and_close(driver: &FFI_AdbcDriver, server: &Server) {
    let url = CString::new(server.url()).unwrap();
    let (database, conn) = (
        &mut FFI_AdbcDatabase::default(),
        &mut FFI_AdbcConnection::default(),
    );
    // SAFETY: these are ADBC's calls in their order, and an error may be null.
    let statuses = unsafe {
        [
            driver.DatabaseNew.unwrap()(database, null_mut()),
            driver.DatabaseSetOption.unwrap()(database, c"uri".as_ptr(), url.as_ptr(), null_mut()),
            driver.DatabaseInit.unwrap()(database, null_mut()),
            driver.ConnectionNew.unwrap()(conn, null_mut()),
            driver.ConnectionInit.unwrap()(conn, database, null_mut()),
            driver.ConnectionRelease.unwrap()(conn, null_mut()),
            driver.DatabaseRelease.unwrap()(database, null_mut()),
        ]
    };
    assert_eq!(statuses, [ADBC_STATUS_OK; 7]);
}

fn load() -> (Library, FFI_AdbcDriver) {
    let name = format!("{DLL_PREFIX}adbc_driver_bigquery{DLL_SUFFIX}");
    let path = std::env::current_exe().unwrap().with_file_name(name);
    let mut driver = FFI_AdbcDriver::default();
    // SAFETY: the library is ours, and the function and its table have ADBC's types.
    unsafe {
        let library = Library::new(&path).unwrap();
        let init = library
            .get::<FFI_AdbcDriverInitFunc>("AdbcDriverInit")
            .unwrap();
        let status = init(ADBC_VERSION_1_1_0, (&raw mut driver).cast(), null_mut());
        assert_eq!(status, ADBC_STATUS_OK);
        (library, driver)
    }
}

/// This process then has to exit with the library's threads alive.
#[test]
fn the_library_stays_loaded_before_its_threads_start_and_after() {
    let server = Server::start();
    for _ in 0..2 {
        let (library, driver) = load();
        library.close().unwrap();
        // Had its code gone, this would crash.
        connect_and_close(&driver, &server);
    }
}
