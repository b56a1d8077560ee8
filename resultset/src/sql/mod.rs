//! The little that a driver must know about SQL text. The database judges the rest.

mod changes;
mod ending;
mod lexer;
mod placeholders;
mod rewrite;
mod shape;
mod size;
mod standard;

pub use changes::{Changes, TransactionUse};
pub use ending::{after_comments, split_first_statement};
pub use placeholders::{Placeholder, Placeholders, doubled_marks, placeholders};
pub use rewrite::{Rewritten, rewrite};
pub use shape::{Effect, Shape};
pub use standard::statements;

use crate::Position;
use lexer::{Lexer, Token};

/// GoogleSQL's reserved words, in capitals and in order. A name that is one needs backticks.
#[rustfmt::skip]
pub const RESERVED_WORDS: &[&str] = &[
    "ALL", "AND", "ANY", "ARRAY", "AS", "ASC", "ASSERT_ROWS_MODIFIED", "AT", "BETWEEN", "BY",
    "CASE", "CAST", "COLLATE", "CONTAINS", "CREATE", "CROSS", "CUBE", "CURRENT", "DEFAULT",
    "DEFINE", "DESC", "DISTINCT", "ELSE", "END", "ENUM", "ESCAPE", "EXCEPT", "EXCLUDE", "EXISTS",
    "EXTRACT", "FALSE", "FETCH", "FOLLOWING", "FOR", "FROM", "FULL", "GRAPH_TABLE", "GROUP",
    "GROUPING", "GROUPS", "HASH", "HAVING", "IF", "IGNORE", "IN", "INNER", "INTERSECT", "INTERVAL",
    "INTO", "IS", "JOIN", "LATERAL", "LEFT", "LIKE", "LIMIT", "LOOKUP", "MERGE", "NATURAL", "NEW",
    "NO", "NOT", "NULL", "NULLS", "OF", "ON", "OR", "ORDER", "OUTER", "OVER", "PARTITION",
    "PRECEDING", "PROTO", "QUALIFY", "RANGE", "RECURSIVE", "RESPECT", "RIGHT", "ROLLUP", "ROWS",
    "SELECT", "SET", "SOME", "STRUCT", "TABLESAMPLE", "THEN", "TO", "TREAT", "TRUE", "UNBOUNDED",
    "UNION", "UNNEST", "USING", "WHEN", "WHERE", "WINDOW", "WITH", "WITHIN",
];

/// Whose rules a text follows for quotes, comments and keywords. No text is ever translated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// BigQuery's.
    #[default]
    GoogleSql,
    /// PostgreSQL's.
    Postgres,
    /// SQLite's.
    Sqlite,
}

/// The bytes of each GoogleSQL token: a word, a string, a quoted name, a placeholder or a symbol.
pub fn tokens(sql: &str) -> impl Iterator<Item = std::ops::Range<usize>> {
    Lexer(sql, Dialect::GoogleSql)
        .spanned()
        .map(|(_, bytes)| bytes)
}

/// The statement of a script that holds `position`, with any comment before it.
pub fn statement_at(sql: &str, position: Position) -> Option<&str> {
    let mut lines = sql.split_inclusive('\n');
    let before = lines.by_ref().take(position.line.checked_sub(1)? as usize);
    let line_start: usize = before.map(str::len).sum();
    let line = lines.next()?;
    let columns = line
        .chars()
        .take(position.column.saturating_sub(1) as usize);
    let offset = line_start + columns.map(char::len_utf8).sum::<usize>();

    let mut start = 0;
    for (token, bytes) in Lexer(sql, Dialect::GoogleSql).spanned() {
        match token {
            Token::Symbol(b';') if bytes.end > offset => {
                return Some(sql[start..bytes.start].trim());
            }
            Token::Symbol(b';') => start = bytes.end,
            _ => {}
        }
    }
    Some(sql[start..].trim()).filter(|text| !text.is_empty())
}

/// `name` in backticks, safe to put into SQL whatever it holds.
///
/// ```
/// assert_eq!(bigquery_resultset::sql::quote_identifier("a`b"), r"`a\`b`");
/// ```
pub fn quote_identifier(name: &str) -> String {
    quote(name, '`')
}

/// `text` as a string literal. Prefer a parameter, where the SQL can take one.
pub fn quote_string(text: &str) -> String {
    quote(text, '\'')
}

fn quote(text: &str, mark: char) -> String {
    let mut quoted = String::from(mark);
    for character in text.chars() {
        match character {
            _ if [mark, '\\'].contains(&character) => quoted.extend(['\\', character]),
            _ if character.is_control() => {
                quoted.push_str(&format!("\\u{:04x}", u32::from(character)));
            }
            _ => quoted.push(character),
        }
    }
    quoted.push(mark);
    quoted
}

/// Whether `text` is one token that has no quotes and is no symbol.
pub(crate) fn is_word(text: &str) -> bool {
    Lexer(text, Dialect::GoogleSql).next() == Some(Token::Word(text))
}

/// The name that a token spells, bare or as [`quote_identifier`] gives it.
pub fn identifier(token: &str) -> Option<String> {
    let Some(quoted) = token.strip_prefix('`') else {
        return is_word(token).then(|| token.to_owned());
    };
    let mut rest = quoted.strip_suffix('`')?;
    let mut name = String::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        let (character, length) = match escape.chars().next()? {
            'u' => (
                char::from_u32(u32::from_str_radix(escape.get(1..5)?, 16).ok()?)?,
                5,
            ),
            character @ ('`' | '\\') => (character, 1),
            _ => return None,
        };
        name.push_str(plain);
        name.push(character);
        rest = &escape[length..];
    }
    Some(name + rest)
}
