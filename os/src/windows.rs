//! Windows.

use std::fs::File;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle};
use std::path::Path;
use std::{io, ptr, slice};

use windows_sys::Win32::Foundation::{GENERIC_WRITE, INVALID_HANDLE_VALUE, LocalFree};
use windows_sys::Win32::Security::{
    GetTokenInformation, SECURITY_ATTRIBUTES, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{
    CREATE_NEW, CreateFileW, FILE_ATTRIBUTE_NORMAL, FILE_SHARE_DELETE, FILE_SHARE_READ,
    FILE_SHARE_WRITE, FILE_TYPE_DISK, GetFileType,
};
use windows_sys::Win32::System::Console::{GetConsoleMode, SetConsoleMode};

mod calls {
    use std::ffi::c_void;

    use windows_link::link;

    link!("kernel32.dll" "system" fn GetModuleHandleExW(flags: u32, name: *const u16, module: *mut *mut c_void) -> i32);
    link!("advapi32.dll" "system" fn ConvertSidToStringSidW(sid: *mut c_void, text: *mut *mut u16) -> i32);
    link!("advapi32.dll" "system" fn ConvertStringSecurityDescriptorToSecurityDescriptorW(text: *const u16, revision: u32, descriptor: *mut *mut c_void, size: *mut u32) -> i32);
}

/// Keeps the DLL that holds this code loaded until the process ends. In a program, it does nothing.
pub fn stay_loaded() {
    const PIN: u32 = 1;
    const FROM_ADDRESS: u32 = 4;
    let (own, mut module) = (stay_loaded as *const u16, ptr::null_mut());
    // SAFETY: with `FROM_ADDRESS` the name is any address in the module, and isn't read.
    unsafe { calls::GetModuleHandleExW(PIN | FROM_ADDRESS, own, &mut module) };
}

/// Makes a new file that no other user can read, wherever it is.
pub fn create_private(path: &Path) -> io::Result<File> {
    // All rights for the user and for the system, and none from the folder. The user is named,
    // because what an elevated process makes is owned by the administrators.
    let rights = format!("D:P(A;;FA;;;{})(A;;FA;;;SY)\0", user_sid()?);
    let rights = Vec::from_iter(rights.encode_utf16());
    let name = Vec::from_iter(path.as_os_str().encode_wide().chain([0]));
    let mut security = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: ptr::null_mut(),
        bInheritHandle: 0,
    };
    // SAFETY: both texts end in a zero. The descriptor is freed after its one use, and nothing else
    // owns the new handle.
    unsafe {
        check(calls::ConvertStringSecurityDescriptorToSecurityDescriptorW(
            rights.as_ptr(),
            1,
            &mut security.lpSecurityDescriptor,
            ptr::null_mut(),
        ))?;
        let file = match CreateFileW(
            name.as_ptr(),
            GENERIC_WRITE,
            FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
            &security,
            CREATE_NEW,
            FILE_ATTRIBUTE_NORMAL,
            ptr::null_mut(),
        ) {
            INVALID_HANDLE_VALUE => Err(io::Error::last_os_error()),
            handle => Ok(File::from_raw_handle(handle)),
        };
        LocalFree(security.lpSecurityDescriptor);
        file
    }
}

/// The id of the process's user, as `S-1-5-…`.
fn user_sid() -> io::Result<String> {
    // What the headers' inline `GetCurrentProcessToken` gives.
    let token = ptr::without_provenance_mut(-4_isize as usize);
    // Room for a `TOKEN_USER` and the longest id, of 68 bytes.
    let mut answer = [0_u64; 16];
    let (mut size, mut text) = (size_of_val(&answer) as u32, ptr::null_mut());
    let answer = answer.as_mut_ptr();
    // SAFETY: the buffer has the size that is given, and is aligned for the `TOKEN_USER` that a
    // success puts there. The text ends in a zero, and is copied before it is freed.
    unsafe {
        check(GetTokenInformation(
            token,
            TokenUser,
            answer.cast(),
            size,
            &mut size,
        ))?;
        let sid = (*answer.cast::<TOKEN_USER>()).User.Sid;
        check(calls::ConvertSidToStringSidW(sid, &mut text))?;
        let length = (0..).take_while(|&at| *text.add(at) != 0).count();
        let sid = String::from_utf16_lossy(slice::from_raw_parts(text, length));
        LocalFree(text.cast());
        Ok(sid)
    }
}

fn check(succeeded: i32) -> io::Result<()> {
    match succeeded {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// Whether it is a file on a disk, and no pipe or device. A pipe's metadata calls it a file.
pub fn is_regular(file: &File) -> bool {
    // SAFETY: the handle is open.
    unsafe { GetFileType(file.as_raw_handle()) == FILE_TYPE_DISK }
}

/// How the console on standard input takes keys.
#[derive(Clone)]
pub struct ConsoleMode(u32);

impl ConsoleMode {
    /// `None` if standard input is no console.
    pub fn save() -> Option<Self> {
        let mut mode = 0;
        // SAFETY: it only fails for a handle that is no console's.
        let succeeded = unsafe { GetConsoleMode(io::stdin().as_raw_handle(), &mut mode) };
        check(succeeded).ok().map(|()| Self(mode))
    }

    /// The console may be gone, so an error counts for nothing.
    pub fn restore(&self) {
        // SAFETY: it only fails for a handle that is no console's.
        unsafe { SetConsoleMode(io::stdin().as_raw_handle(), self.0) };
    }
}
