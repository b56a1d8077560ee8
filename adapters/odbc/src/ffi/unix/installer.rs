//! Data sources, which the driver manager's installer library knows where to find.

use std::ffi::{CStr, CString, c_char, c_int};
use std::path::PathBuf;
use std::ptr;

use libloading::Library;

use super::manager::{self, Manager};
use crate::diagnostics::{Problem, Result};
use crate::ffi::decode;

/// unixODBC cuts a line of the file at 1,000 bytes, without a word.
const LONGEST_LINE: usize = 990;
/// iODBC gives as much of a value as there is room for.
const ROOM: usize = 1 << 14;

type GetProfileString = unsafe extern "system" fn(
    *const c_char,
    *const c_char,
    *const c_char,
    *mut c_char,
    c_int,
    *const c_char,
) -> c_int;

/// The manager's own. It is loaded when needed, so that building needs no ODBC package.
fn library(manager: &Manager) -> Result<Library> {
    let name = match (manager.is_iodbc, cfg!(target_os = "macos")) {
        (false, false) => "libodbcinst.so.2",
        (false, true) => "libodbcinst.2.dylib",
        (true, false) => "libiodbcinst.so.2",
        (true, true) => "libiodbcinst.2.dylib",
    };
    // Homebrew's folder isn't among those that the loader searches.
    let beside = manager.folder.as_ref().map(|folder| folder.join(name));
    let framework = (manager.is_iodbc && cfg!(target_os = "macos"))
        .then(|| PathBuf::from("/Library/Frameworks/iODBCinst.framework/iODBCinst"));
    // SAFETY: it is the driver manager's own library, which is made to be loaded by drivers.
    let load = |path: PathBuf| unsafe { Library::new(path) };
    let found = beside
        .into_iter()
        .chain(framework)
        .find_map(|path| load(path).ok());
    found
        .map_or_else(|| load(name.into()), Ok)
        .map_err(|why| Problem::new("IM003", format!("a DSN is read through {name}: {why}")))
}

/// The keys and values of a data source, or none if there is no such source.
pub fn data_source(name: &str) -> Result<Vec<(String, String)>> {
    let manager = manager::current();
    let name =
        CString::new(name).map_err(|_| Problem::new("IM002", "the DSN's name holds a NUL"))?;
    // It is never unloaded, since it keeps a cache.
    let library = std::mem::ManuallyDrop::new(library(manager)?);
    // SAFETY: this is the function's signature in ODBC's reference.
    let get = unsafe { library.get::<GetProfileString>(c"SQLGetPrivateProfileString") }
        .map_err(|why| Problem::new("IM003", format!("a DSN can't be read: {why}")))?;
    let read = |key: Option<&CStr>| {
        let mut text = vec![0_u8; ROOM + 8];
        let (key, room) = (
            key.map_or(ptr::null(), CStr::as_ptr),
            text.len() as c_int - 2,
        );
        // SAFETY: the texts end in NUL, a null key asks for all the keys, and `room` is within ours.
        unsafe {
            get(
                name.as_ptr(),
                key,
                c"".as_ptr(),
                text.as_mut_ptr().cast(),
                room,
                c"odbc.ini".as_ptr(),
            )
        };
        text
    };
    let keys = read(None);
    let keys = keys
        .split_inclusive(|&byte| byte == 0)
        .map_while(|key| CStr::from_bytes_with_nul(key).ok());
    let longest = if manager.is_iodbc { ROOM } else { LONGEST_LINE };
    let entry = |key: &CStr| {
        let value = Vec::from_iter(read(Some(key)).into_iter().take_while(|&byte| byte != 0));
        if key.count_bytes() + value.len() >= longest {
            let message = format!(
                "a line of the DSN is over {longest} bytes; keep a key in a file of its own"
            );
            return Err(Problem::new("08001", message));
        }
        Ok((decode(key.to_bytes().to_vec(), 1)?, decode(value, 1)?))
    };
    keys.take_while(|key| !key.is_empty()).map(entry).collect()
}
