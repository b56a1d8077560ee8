//! SQL as tools write it, respelled as GoogleSQL.
//!
//! A `{ts}` takes the type of the column that it is compared with, and is otherwise a `TIMESTAMP`.
//! `TIMESTAMPADD` of months, quarters or years to a column gives a `DATETIME`. It and
//! `TIMESTAMPDIFF` take no `TIME`, and `RAND` takes no seed.

mod functions;
mod quoted_names;
mod translator;

use bigquery_driver::sql::{self, Dialect, Placeholders};
use bigquery_driver::{Error, Result, Statement};

pub use functions::Group;
pub use quoted_names::respell_quoted_names;

use crate::Prepared;
use translator::{Functions, translate};

/// A function may reorder or repeat its arguments, so beside one each `?` gets a numbered name.
const NUMBERED: &str = "odbc_";

/// An application's SQL, as BigQuery is to get it.
#[derive(Clone, Debug)]
pub struct Translated {
    sql: String,
    is_numbered: bool,
}

impl Translated {
    /// Translates the escape sequences of ODBC and JDBC. Other braces, as in hints, stay as they are.
    pub fn new(sql: &str) -> Result<Self> {
        if let Some(respelled) = respell_quoted_names(sql) {
            return Ok(Self::verbatim(respelled));
        }
        let (translated, moves_marks) = translate(sql, Functions::Translated)?;
        if !moves_marks {
            return Ok(Self::verbatim(translated));
        }
        // The other sequences go first, since a lexer takes `{escape '\'}` for an open string.
        let (text, _) = translate(sql, Functions::Kept)?;
        let marks = Placeholders::of(&text, Dialect::GoogleSql)?;
        let names = marks
            .places()
            .iter()
            .map(|(bytes, position)| (bytes.clone(), format!(" @{NUMBERED}{} ", position + 1)));
        let (sql, _) = translate(&sql::rewrite(&text, names).sql, Functions::Translated)?;
        Ok(Self {
            sql,
            is_numbered: true,
        })
    }

    /// For an application that has turned translation off.
    pub fn verbatim(sql: String) -> Self {
        let is_numbered = false;
        Self { sql, is_numbered }
    }

    /// The GoogleSQL.
    pub fn sql(&self) -> &str {
        &self.sql
    }

    /// Whether its parameters' names were made here, in place of the application's `?`.
    pub fn is_numbered(&self) -> bool {
        self.is_numbered
    }

    /// The statement, and for each of its [names](Prepared::names) the application's parameter that
    /// fills it, from 0.
    pub fn prepare(self) -> Result<(Prepared, Vec<usize>)> {
        self.prepare_as(Ok)
    }

    /// The same, for a statement that `adjust` changes or refuses.
    pub fn prepare_as(
        self,
        adjust: impl FnOnce(Statement) -> Result<Statement>,
    ) -> Result<(Prepared, Vec<usize>)> {
        let prepared = Prepared::new(adjust(Statement::new(self.sql))?)?;
        let index = |name: &str| {
            let number = name.strip_prefix(NUMBERED).filter(|_| self.is_numbered)?;
            number.parse::<usize>().ok()?.checked_sub(1)
        };
        let names = prepared.names().iter().enumerate();
        let order = names.map(|(position, name)| index(name).unwrap_or(position));
        let order = order.collect();
        Ok((prepared, order))
    }
}

fn malformed(why: &str) -> Error {
    let message = format!("an escape sequence is malformed: {why}");
    Error::usage(message).with_sqlstate("42000")
}
