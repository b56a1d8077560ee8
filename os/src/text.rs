//! Text as Notepad and PowerShell save it.

/// The text in UTF-8 with no mark, if a byte order mark says that it is UTF-8 or UTF-16.
///
/// Nothing is replaced: anything else, broken UTF-16 included, is left for its reader to refuse.
pub fn without_byte_order_mark(bytes: Vec<u8>) -> Vec<u8> {
    let (rest, unit): (_, fn([u8; 2]) -> u16) = match bytes.as_slice() {
        [0xef, 0xbb, 0xbf, rest @ ..] => return rest.to_vec(),
        [0xff, 0xfe, rest @ ..] => (rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => (rest, u16::from_be_bytes),
        _ => return bytes,
    };
    let (pairs, []) = rest.as_chunks() else {
        return bytes;
    };
    let text: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
    text.map_or(bytes, String::into_bytes)
}

#[cfg(test)]
mod tests {
    use super::without_byte_order_mark;

    #[test]
    fn marked_text_becomes_utf8() {
        let units = || "\u{feff}é😀\r\n".encode_utf16();
        for saved in [
            "é😀\r\n".into(),
            "\u{feff}é😀\r\n".into(),
            units().flat_map(u16::to_le_bytes).collect(),
            units().flat_map(u16::to_be_bytes).collect(),
        ] {
            assert_eq!(without_byte_order_mark(saved), "é😀\r\n".as_bytes());
        }
    }

    #[test]
    fn broken_text_is_not_mended() {
        for saved in [&b"\xff\xfea"[..], b"\xff\xfe\x00\xd8a\x00", b"\xe9"] {
            assert_eq!(without_byte_order_mark(saved.to_vec()), saved);
        }
    }
}
