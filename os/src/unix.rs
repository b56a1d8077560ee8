//! Linux and macOS.

use std::ffi::c_void;
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::{io, mem, ptr};

/// Keeps the shared library that holds this code loaded until the process ends. In a program, it
/// does nothing.
pub fn stay_loaded() {
    // SAFETY: zeros are a valid `Dl_info`, whose name is a C string for as long as this code is
    // loaded. With `RTLD_NOLOAD`, no other code is loaded or run.
    unsafe {
        let mut own: libc::Dl_info = mem::zeroed();
        if libc::dladdr(stay_loaded as *const c_void, &mut own) == 0 || own.dli_fname.is_null() {
            return;
        }
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        if libc::dlopen(own.dli_fname, flags).is_null() {
            // The program must not find this error in place of one of its own.
            libc::dlerror();
        }
    }
}

/// Makes a new file that no other user can read, wherever it is.
pub fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.write(true).create_new(true).mode(0o600).open(path)
}

/// Whether it is a file on a disk, and no pipe or device.
pub fn is_regular(file: &File) -> bool {
    file.metadata().is_ok_and(|about| about.is_file())
}

/// Whether SIGHUP is ignored, as it is under `nohup`.
pub fn is_hangup_ignored() -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call changes nothing.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(libc::SIGHUP, ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
