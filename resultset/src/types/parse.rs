//! Types and column lists from their GoogleSQL spelling.

use std::str::FromStr;

use super::{Column, Columns, SqlType};
use crate::error::excerpt;
use crate::{Error, Result, sql};

/// Reads what `Display` writes, in any letter case. A name that isn't known is an error, as is a
/// type nested past [`MAX_NESTING`](Self::MAX_NESTING).
///
/// ```
/// # use bigquery_resultset::SqlType;
/// let parsed: SqlType = "array<struct<at timestamp(12), `a b` integer>>".parse()?;
/// assert_eq!(parsed.to_string(), "ARRAY<STRUCT<at TIMESTAMP(12), `a b` INT64>>");
/// # Ok::<(), bigquery_resultset::Error>(())
/// ```
impl FromStr for SqlType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let column = Reader::whole(text, Form::Bare, "to end", |it| it.column("", 0));
        let refusal = |why| Error::usage(format!("{} is no type: it {why}", excerpt(text)));
        Ok(column.map_err(refusal)?.sql_type)
    }
}

impl Columns {
    /// Reads a column list in GoogleSQL, as `CREATE TABLE` has it between its brackets. A type may
    /// have its size, and `NOT NULL` after it.
    pub fn from_sql(text: &str) -> Result<Self> {
        Reader::whole(text, Form::Declared, "a comma", |it| it.columns(0))
            .map_err(|why| Error::usage(format!("the column list {why}")))
    }
}

/// The nameless column that an Arrow field's label describes.
pub(super) fn label(text: &str) -> Option<Column> {
    Reader::whole(text, Form::Label, "to end", |it| it.column("", 0)).ok()
}

/// Whether a decimal type whose own digits are `full` can be declared with these.
pub(super) fn digits_fit((precision, scale): (u8, u8), full: (u8, u8)) -> bool {
    precision > 0 && scale <= precision.min(full.1) && precision - scale <= full.0 - full.1
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Only what a value's type has.
    Bare,
    /// Also sizes and `NOT NULL`.
    Declared,
    /// Also names that aren't known.
    Label,
}

/// An error ends a sentence about the text.
type Read<T> = Result<T, String>;

struct Reader<'a> {
    rest: &'a [&'a str],
    form: Form,
}

impl Reader<'_> {
    /// `after` is what a token that is left over should have been.
    fn whole<T>(
        text: &str,
        form: Form,
        after: &str,
        read: impl FnOnce(&mut Reader<'_>) -> Read<T>,
    ) -> Read<T> {
        let rest = &Vec::from_iter(sql::tokens(text).map(|token| &text[token]));
        let mut reader = Reader { rest, form };
        let value = read(&mut reader)?;
        match reader.rest {
            [] => Ok(value),
            _ => Err(reader.lacks(after)),
        }
    }

    fn take(&mut self, words: &[&str]) -> bool {
        let is_same = |(token, word): (&&str, &&str)| token.eq_ignore_ascii_case(word);
        let is_next = self.rest.len() >= words.len() && self.rest.iter().zip(words).all(is_same);
        if is_next {
            self.rest = &self.rest[words.len()..];
        }
        is_next
    }

    fn next<T>(&mut self, what: &str, read: impl FnOnce(&str) -> Option<T>) -> Read<T> {
        let value = self.rest.first().and_then(|token| read(token));
        let value = value.ok_or_else(|| self.lacks(what))?;
        self.rest = &self.rest[1..];
        Ok(value)
    }

    fn close<T>(&mut self, bracket: &str, inside: T) -> Read<T> {
        self.next(bracket, |token| (token == bracket).then_some(inside))
    }

    fn lacks(&self, what: &str) -> String {
        match self.rest.first() {
            Some(token) => format!("has {} where it needs {what}", excerpt(token)),
            None => format!("ends where it needs {what}"),
        }
    }

    fn columns(&mut self, depth: usize) -> Read<Columns> {
        let mut columns = Vec::new();
        while columns.is_empty() || self.take(&[","]) {
            let name = self.next("a name", sql::identifier)?;
            let column = self.column(&name, depth)?;
            let is_required = self.form != Form::Bare && self.take(&["NOT", "NULL"]);
            columns.push(column.with_nullable(!is_required));
        }
        Ok(columns.into())
    }

    fn column(&mut self, name: &str, depth: usize) -> Read<Column> {
        if depth > SqlType::MAX_NESTING {
            return Err("is nested too deeply".to_owned());
        }
        let sql_type = if self.take(&["ARRAY", "<"]) {
            // An array has the sizes of its elements.
            let mut column = self.column(name, depth + 1)?;
            column.sql_type = SqlType::array(column.sql_type);
            return self.close(">", column);
        } else if self.take(&["RANGE", "<"]) {
            let bound = self.column(name, depth + 1)?;
            self.close(">", SqlType::range(bound.sql_type))?
        } else if self.take(&["STRUCT", "<", ">"]) {
            SqlType::Struct(Columns::default())
        } else if self.take(&["STRUCT", "<"]) {
            let fields = self.columns(depth + 1)?;
            self.close(">", SqlType::Struct(fields))?
        } else if self.take(&["TIMESTAMP", "(", "12", ")"]) {
            SqlType::TimestampPicos
        } else {
            let takes_any = self.form == Form::Label;
            self.next("a type", |name| match SqlType::from_name(name) {
                SqlType::Other(_) if !(takes_any && sql::is_word(name)) => None,
                scalar => Some(scalar),
            })?
        };
        self.sized(Column::new(name, sql_type))
    }

    fn sized(&mut self, column: Column) -> Read<Column> {
        let is_text = matches!(column.sql_type, SqlType::String | SqlType::Bytes);
        let full = column.digits();
        if self.form == Form::Bare || !(is_text || full.is_some()) || !self.take(&["("]) {
            return Ok(column);
        }
        let Some(full @ (most, decimals)) = full else {
            let length = self.next("a length", |it| it.parse().ok().filter(|&n| n > 0))?;
            return self.close(")", column.with_max_length(length));
        };
        let precision = self.next("a precision", |it| it.parse().ok())?;
        let scale = match self.take(&[","]) {
            true => self.next("a scale", |it| it.parse().ok())?,
            false => 0,
        };
        if !digits_fit((precision, scale), full) {
            let (sql_type, whole) = (&column.sql_type, most - decimals);
            return Err(format!(
                "has {sql_type}({precision}, {scale}) for {:?}, and that type takes up to {whole} \
                 digits before the point, and {decimals} after it",
                column.name()
            ));
        }
        self.close(")", column.with_digits(precision, scale))
    }
}
