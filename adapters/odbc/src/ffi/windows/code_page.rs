//! The process's ANSI code page, which is what narrow text means on Windows.

use std::ptr;

use windows_link::link;

const CP_ACP: u32 = 0;
const CP_UTF8: u32 = 65001;
const MB_ERR_INVALID_CHARS: u32 = 0x8;
/// Without it, `∞` becomes `8`, and nothing says so.
const WC_NO_BEST_FIT_CHARS: u32 = 0x400;

link!("kernel32.dll" "system" fn GetACP() -> u32);
link!("kernel32.dll" "system" fn MultiByteToWideChar(
    page: u32, flags: u32, bytes: *const u8, count: i32, units: *mut u16, room: i32) -> i32);
link!("kernel32.dll" "system" fn WideCharToMultiByte(
    page: u32, flags: u32, units: *const u16, count: i32, bytes: *mut u8, room: i32,
    substitute: *const u8, has_substituted: *mut i32) -> i32);

#[inline]
pub fn differs_from_utf8(bytes: &[u8]) -> bool {
    // SAFETY: it only returns a number.
    !bytes.is_ascii() && unsafe { GetACP() } != CP_UTF8
}

/// `None` if the page lacks a character.
pub fn encode(text: &str, bytes: &mut Vec<u8>) -> Option<()> {
    let units: Vec<u16> = text.encode_utf16().collect();
    // No ANSI page but UTF-8 has longer characters.
    bytes.resize(2 * units.len(), 0);
    let room = i32::try_from(bytes.len()).ok()?;
    let mut has_substituted = 0;
    // SAFETY: each vector has the length that is given with it.
    let written = unsafe {
        WideCharToMultiByte(
            CP_ACP,
            WC_NO_BEST_FIT_CHARS,
            units.as_ptr(),
            room / 2,
            bytes.as_mut_ptr(),
            room,
            ptr::null(),
            &mut has_substituted,
        )
    };
    bytes.truncate(written as usize);
    (written > 0 && has_substituted == 0).then_some(())
}

pub fn decode(bytes: &[u8]) -> Option<String> {
    let count = i32::try_from(bytes.len()).ok()?;
    let mut units = vec![0; bytes.len()];
    // SAFETY: both have `count` elements.
    let written = unsafe {
        MultiByteToWideChar(
            CP_ACP,
            MB_ERR_INVALID_CHARS,
            bytes.as_ptr(),
            count,
            units.as_mut_ptr(),
            count,
        )
    };
    String::from_utf16(&units[..written as usize])
        .ok()
        .filter(|_| written > 0)
}
