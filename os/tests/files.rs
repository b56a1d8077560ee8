//! Files, as the system itself reports them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use bigquery_os::{create_private, is_regular};

#[cfg(unix)]
fn assert_private(path: &Path) {
    use std::os::unix::fs::PermissionsExt;

    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[cfg(windows)]
#[allow(unsafe_code, missing_docs, reason = "it asks the system")]
fn assert_private(path: &Path) {
    use std::os::windows::ffi::OsStrExt;

    use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION as DACL, GetFileSecurityW};
    windows_link::link!("advapi32.dll" "system" fn ConvertSecurityDescriptorToStringSecurityDescriptorW(descriptor: *mut u32, revision: u32, parts: u32, text: *mut *mut u16, length: *mut u32) -> i32);

    let name = Vec::from_iter(path.as_os_str().encode_wide().chain([0]));
    let (mut room, mut length, mut text) = ([0_u32; 256], 0, std::ptr::null_mut());
    let descriptor = room.as_mut_ptr();
    // SAFETY: the descriptor has room for 1,024 bytes, and the text has the length that comes with it.
    let rights = unsafe {
        assert_ne!(
            GetFileSecurityW(name.as_ptr(), DACL, descriptor.cast(), 1024, &mut length),
            0
        );
        let convert = ConvertSecurityDescriptorToStringSecurityDescriptorW;
        assert_ne!(convert(descriptor, 1, DACL, &mut text, &mut length), 0);
        String::from_utf16_lossy(std::slice::from_raw_parts(text, length as usize))
    };
    // Each entry ends in whom it is for: the system, and one account.
    let entries = rights.split('(').skip(1);
    let holders = entries.map(|entry| entry.split([';', ')']).nth(5).unwrap());
    let others = Vec::from_iter(holders.filter(|&holder| holder != "SY"));
    let is_account = |holder: &str| holder.starts_with("S-1-5-21-") || holder == "LA";
    assert!(matches!(others[..], [user] if is_account(user)), "{rights}");
}

#[test]
fn a_private_file_is_its_users_alone_and_never_replaces_another() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("café");
    create_private(&path).unwrap().write_all(b"hush").unwrap();
    assert_private(&path);
    let again = create_private(&path).unwrap_err();
    assert_eq!(again.kind(), io::ErrorKind::AlreadyExists);
    assert_eq!(fs::read(path).unwrap(), b"hush");
}

#[test]
fn a_pipe_is_no_regular_file() {
    let (reader, _writer) = io::pipe().unwrap();
    #[cfg(unix)]
    let reader = std::os::fd::OwnedFd::from(reader);
    #[cfg(windows)]
    let reader = std::os::windows::io::OwnedHandle::from(reader);
    assert!(!is_regular(&File::from(reader)));
    assert!(is_regular(&tempfile::tempfile().unwrap()));
}
