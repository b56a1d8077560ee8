//! Makes text safe to show on a terminal.

use std::borrow::Cow;

/// Spells out control characters, and those that reorder or break a line, as JSON would.
pub fn controls(text: &str) -> Cow<'_, str> {
    controls_except(text, &[])
}

pub fn controls_except<'a>(text: &'a str, kept: &[char]) -> Cow<'a, str> {
    let needs_escape = |c: char| {
        let rearranges = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        (c.is_control() || rearranges) && !kept.contains(&c)
    };
    if !text.contains(needs_escape) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            _ if !needs_escape(c) => escaped.push(c),
            '\n' | '\r' | '\t' => escaped.extend(c.escape_default()),
            _ => escaped.push_str(&format!("\\u{:04x}", u32::from(c))),
        }
    }
    escaped.into()
}
