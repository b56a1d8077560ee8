//! A statement's text, from an argument or from standard input.

use std::io::{self, IsTerminal, Read};

use crate::failure::Failure;
use crate::report;

/// BigQuery takes no larger request.
const MAX_MEGABYTES: usize = 10;
const MAX_BYTES: usize = MAX_MEGABYTES * 1_000_000;

/// As in bq, several arguments are one text.
pub fn read<'a>(arguments: impl Iterator<Item = &'a str>) -> Result<String, Failure> {
    let parts = Vec::from_iter(arguments);
    let text = if parts.is_empty() {
        standard_input()?
    } else {
        parts.join(" ")
    };
    let sql = text.strip_prefix('\u{feff}').unwrap_or(&text);
    // Sent as SQL, a URL's secrets would stay in the project's job history.
    if sql.trim_start().starts_with("bigquery://") {
        let message = "a URL was given in place of SQL; put --url before it";
        return Failure::usage(message);
    }
    Ok(sql.to_owned())
}

/// Ignores case, as SQL does in its words.
pub fn starts_with(text: &str, prefix: &str) -> bool {
    text.get(..prefix.len())
        .is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}

fn standard_input() -> Result<String, Failure> {
    let input = io::stdin().lock();
    if input.is_terminal() {
        let end = if cfg!(windows) { "Ctrl-Z" } else { "Ctrl-D" };
        report::note(&format!("Type the SQL, then {end} on a line of its own."));
    }
    let mut bytes = Vec::new();
    let problem = match input.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes) {
        Err(error) => format!("can't be read: {error}"),
        Ok(length) if length > MAX_BYTES => format!("is longer than {MAX_MEGABYTES} MB"),
        Ok(_) => match String::from_utf8(bigquery_os::without_byte_order_mark(bytes)) {
            Ok(text) => return Ok(text),
            Err(error) => format!("is not UTF-8: {error}"),
        },
    };
    Err(Failure::Other(format!(
        "the SQL on standard input {problem}"
    )))
}
