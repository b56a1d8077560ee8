//! The little that a driver must know about GoogleSQL text. BigQuery judges the rest.

mod lexer;
mod shape;

pub use shape::{Effect, Shape};

/// `name` in backticks, safe to put into SQL whatever it holds.
///
/// ```
/// assert_eq!(bigquery_resultset::sql::quote_identifier("a`b"), r"`a\`b`");
/// ```
pub fn quote_identifier(name: &str) -> String {
    let mut quoted = String::from('`');
    for character in name.chars() {
        match character {
            '`' | '\\' => quoted.extend(['\\', character]),
            _ if character.is_control() => {
                quoted.push_str(&format!("\\u{:04x}", u32::from(character)));
            }
            _ => quoted.push(character),
        }
    }
    quoted + "`"
}
