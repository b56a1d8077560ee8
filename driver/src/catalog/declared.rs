//! A schema from a column list in GoogleSQL, as `CREATE TABLE` has it between its brackets.

use bigquery_resultset::{Column, Columns, Mode, Result, SqlType, sql};

use super::schema::TableSchema;

impl TableSchema {
    /// Reads a column list in GoogleSQL. A type may have its size, and `NOT NULL` after it.
    ///
    /// ```
    /// use bigquery_driver::TableSchema;
    ///
    /// let schema = TableSchema::from_sql("day DATE NOT NULL, `unit price` NUMERIC(10, 2)")?;
    /// assert_eq!(schema.columns()?[1].scale(), Some(2));
    /// # Ok::<_, bigquery_driver::Error>(())
    /// ```
    pub fn from_sql(text: &str) -> Result<Self> {
        Self::from_columns(&Columns::from_sql(text)?)
    }

    /// The columns as [`from_sql`](Self::from_sql) reads them.
    pub(crate) fn to_sql(&self) -> Result<String> {
        Ok(spelled(&self.columns()?))
    }
}

fn spelled(columns: &Columns) -> String {
    let spell = |column: &Column| {
        let digits = column.precision().zip(column.scale());
        let element = match (column.sql_type().element(), digits, column.max_length()) {
            (SqlType::Struct(fields), ..) => format!("STRUCT<{}>", spelled(fields)),
            (plain @ SqlType::Numeric, Some((38, 9)), _)
            | (plain @ SqlType::BigNumeric, Some((76, 38)), _)
            | (plain, None, None) => plain.to_string(),
            (decimal, Some((precision, scale)), _) => format!("{decimal}({precision}, {scale})"),
            (text, None, Some(length)) => format!("{text}({length})"),
        };
        let name = sql::quote_identifier(column.name());
        match column.mode() {
            Mode::Nullable => format!("{name} {element}"),
            Mode::Required => format!("{name} {element} NOT NULL"),
            Mode::Repeated => format!("{name} ARRAY<{element}>"),
        }
    };
    Vec::from_iter(columns.iter().map(spell)).join(", ")
}
