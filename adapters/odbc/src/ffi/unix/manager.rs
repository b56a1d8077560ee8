//! Which driver manager is calling.
//!
//! iODBC's wide text has units of four bytes, and unixODBC's of two. Before 3.52.14, iODBC neither
//! says so nor converts. A process may have loaded both, so what counts is the library that calls.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libloading::os::unix::Library;

#[derive(Default)]
pub struct Manager {
    pub is_iodbc: bool,
    pub folder: Option<PathBuf>,
}

static MANAGER: OnceLock<Manager> = OnceLock::new();

/// The first caller's, for the life of the process.
pub fn current() -> &'static Manager {
    MANAGER.get_or_init(of_caller)
}

pub fn wide_bytes() -> usize {
    if current().is_iodbc { 4 } else { 2 }
}

/// `false` if the process already uses the driver through the other manager.
pub fn admit_caller() -> bool {
    of_caller().is_iodbc == current().is_iodbc
}

fn of_caller() -> Manager {
    let Some(path) = calling_library() else {
        return Manager::default();
    };
    // SAFETY: it only finds a library that is loaded, so none of that library's code runs.
    let library = unsafe { Library::open(Some(&path), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    // SAFETY: the symbol's address is never followed.
    let is_iodbc =
        |library: Library| unsafe { library.get::<*const c_void>(c"iodbc_version") }.is_ok();
    Manager {
        is_iodbc: library.is_ok_and(is_iodbc),
        folder: path
            .parent()
            .filter(|it| it.is_absolute())
            .map(Path::to_owned),
    }
}

type Visit = unsafe extern "C" fn(frame: *mut c_void, state: *mut c_void) -> c_int;

// The unwinder that the standard library links.
unsafe extern "C" {
    fn _Unwind_Backtrace(visit: Visit, state: *mut c_void) -> c_int;
    fn _Unwind_GetIP(frame: *mut c_void) -> usize;
}

/// The file of the nearest code on the stack that called ours.
fn calling_library() -> Option<PathBuf> {
    unsafe extern "C" fn visit(frame: *mut c_void, state: *mut c_void) -> c_int {
        // SAFETY: the state is the vector below, which nothing else uses during the walk.
        let addresses = unsafe { &mut *state.cast::<Vec<usize>>() };
        // SAFETY: the unwinder has just passed this frame.
        addresses.push(unsafe { _Unwind_GetIP(frame) });
        // Any other answer than 0 ends the walk, which needn't go into the application's frames.
        caller_among(addresses).is_some().into()
    }
    let mut addresses = Vec::<usize>::new();
    // SAFETY: it passes the vector only to `visit`, which has the signature that it calls.
    unsafe { _Unwind_Backtrace(visit, (&raw mut addresses).cast()) };
    caller_among(&addresses)
}

fn caller_among(addresses: &[usize]) -> Option<PathBuf> {
    let ours = file_of((&raw const MANAGER).addr());
    let files = addresses.iter().map(|&address| file_of(address));
    files
        .skip_while(|file| *file != ours)
        .find(|file| *file != ours)?
}

fn file_of(address: usize) -> Option<PathBuf> {
    // SAFETY: zeros are a valid `Dl_info`, and `dladdr` takes any address. The name that it gives
    // ends in NUL, and its library stays loaded, being on the stack.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let is_known = libc::dladdr(std::ptr::without_provenance(address), &mut found) != 0;
        (is_known && !found.dli_fname.is_null())
            .then(|| OsStr::from_bytes(CStr::from_ptr(found.dli_fname).to_bytes()).into())
    }
}
