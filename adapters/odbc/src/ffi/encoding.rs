//! The encodings of text, each known by the bytes of its unit.
//!
//! | Unit | Encoding |
//! | --- | --- |
//! | 0, for binary data | UTF-8 |
//! | 1 | UTF-8, or on Windows the process's ANSI code page |
//! | 2 | UTF-16 |
//! | 4 | UTF-32 |

#[cfg(windows)]
use super::windows::code_page;
use crate::diagnostics::{Problem, Result};

/// `SQLCHAR` or `SQLWCHAR`.
pub trait Unit: Copy {
    fn bytes() -> usize;
}

#[derive(Clone, Copy)]
pub enum Narrow {}

/// Its size is the driver manager's choice.
#[derive(Clone, Copy)]
pub enum Wide {}

impl Unit for Narrow {
    fn bytes() -> usize {
        1
    }
}

impl Unit for Wide {
    fn bytes() -> usize {
        super::system::wide_bytes()
    }
}

/// `None` if the code page lacks one of the characters.
#[inline(always)]
pub fn encode<'a>(text: &'a str, unit: usize, scratch: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    scratch.clear();
    match unit {
        2 => (text.encode_utf16()).for_each(|unit| scratch.extend_from_slice(&unit.to_ne_bytes())),
        4 => (text.chars().map(u32::from))
            .for_each(|unit| scratch.extend_from_slice(&unit.to_ne_bytes())),
        #[cfg(windows)]
        1 if code_page::differs_from_utf8(text.as_bytes()) => code_page::encode(text, scratch)?,
        _ => return Some(text.as_bytes()),
    }
    Some(scratch)
}

pub fn decode(bytes: Vec<u8>, unit: usize) -> Result<String> {
    fn units<const N: usize>(bytes: &[u8]) -> Option<impl Iterator<Item = [u8; N]>> {
        let (units, rest) = bytes.as_chunks();
        rest.is_empty().then(|| units.iter().copied())
    }
    let (text, encoding) = match unit {
        2 => {
            let characters =
                units(&bytes).map(|units| char::decode_utf16(units.map(u16::from_ne_bytes)));
            (
                characters.and_then(|all| all.map(|it| it.ok()).collect()),
                "UTF-16",
            )
        }
        4 => {
            let numbers = units(&bytes).map(|units| units.map(u32::from_ne_bytes));
            (
                numbers.and_then(|all| all.map(char::from_u32).collect()),
                "UTF-32",
            )
        }
        #[cfg(windows)]
        1 if code_page::differs_from_utf8(&bytes) => {
            (code_page::decode(&bytes), "in the ANSI code page")
        }
        _ => (String::from_utf8(bytes).ok(), "UTF-8"),
    };
    text.ok_or_else(|| Problem::new("22018", format!("the text isn't {encoding}")))
}

/// A message with `\u{…}` for each character that can't be encoded, since to refuse it would hide an error.
pub fn legible<C: Unit>(message: String) -> String {
    let can_encode = |text: &str| encode(text, C::bytes(), &mut Vec::new()).is_some();
    if can_encode(&message) {
        return message;
    }
    let spelled = |character: char| match character.to_string() {
        text if can_encode(&text) => text,
        _ => character.escape_unicode().to_string(),
    };
    message.chars().map(spelled).collect()
}
