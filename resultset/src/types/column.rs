//! What a result's columns are called, and what they hold.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::SqlType;
use super::layout::{Layout, Layouts, Names};
use crate::row::Lessons;
use crate::sql::quote_identifier;

/// BigQuery's column modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// A value or NULL.
    Nullable,
    /// Always a value.
    Required,
    /// An array.
    Repeated,
}

/// A column of a result, or a field of a struct.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    name: String,
    pub(super) sql_type: SqlType,
    nullable: bool,
    digits: Option<(u8, u8)>,
    max_length: Option<u64>,
}

impl Column {
    /// A nullable column.
    pub fn new(name: impl Into<String>, sql_type: SqlType) -> Self {
        Self {
            name: name.into(),
            sql_type,
            nullable: true,
            digits: None,
            max_length: None,
        }
    }

    /// Says whether the column can hold NULL.
    #[must_use]
    pub fn with_nullable(mut self, nullable: bool) -> Self {
        self.nullable = nullable;
        self
    }

    /// Declares the precision and scale, as in `NUMERIC(10, 2)`.
    #[must_use]
    pub fn with_digits(mut self, precision: u8, scale: u8) -> Self {
        self.digits = Some((precision, scale));
        self
    }

    /// Declares the length, as in `STRING(10)`.
    #[must_use]
    pub fn with_max_length(mut self, max_length: u64) -> Self {
        self.max_length = Some(max_length);
        self
    }

    /// The name.
    #[inline]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type. A repeated column's is [`SqlType::Array`].
    pub fn sql_type(&self) -> &SqlType {
        &self.sql_type
    }

    /// Whether the column can hold NULL.
    pub fn is_nullable(&self) -> bool {
        self.nullable
    }

    /// The mode.
    pub fn mode(&self) -> Mode {
        match self.sql_type {
            SqlType::Array(_) => Mode::Repeated,
            _ if self.nullable => Mode::Nullable,
            _ => Mode::Required,
        }
    }

    /// A decimal's digits in all: as declared, or else the type's own.
    pub fn precision(&self) -> Option<u8> {
        self.digits().map(|(precision, _)| precision)
    }

    /// A decimal's digits after the point: as declared, or else the type's own.
    pub fn scale(&self) -> Option<u8> {
        self.digits().map(|(_, scale)| scale)
    }

    pub(crate) fn digits(&self) -> Option<(u8, u8)> {
        match self.sql_type.element() {
            SqlType::Numeric => self.digits.or(Some((38, 9))),
            SqlType::BigNumeric => self.digits.or(Some((76, 38))),
            _ => None,
        }
    }

    pub(super) fn declared_digits(&self) -> Option<(u8, u8)> {
        match (self.sql_type.element(), self.digits()?) {
            (SqlType::Numeric, (38, 9)) | (SqlType::BigNumeric, (76, 38)) => None,
            (_, declared) => Some(declared),
        }
    }

    /// The declared length of a `STRING` or `BYTES` column.
    pub fn max_length(&self) -> Option<u64> {
        self.max_length
    }

    /// The fields of a struct or of an array of structs; otherwise none.
    pub fn children(&self) -> &[Column] {
        match self.sql_type.element() {
            SqlType::Struct(fields) => fields,
            _ => &[],
        }
    }
}

/// A list of columns that can be searched by name. It is cheap to clone, and derefs to a slice.
#[derive(Clone, Default, Deserialize)]
#[serde(from = "Vec<Column>")]
pub struct Columns(Arc<Indexed>);

#[derive(Default)]
struct Indexed {
    list: Vec<Column>,
    /// Positions, sorted by name without regard to case.
    by_name: Vec<usize>,
    layouts: Layouts,
    lessons: Lessons,
}

/// Up to this many columns, comparing lengths and bytes in turn beats a search that folds case.
const SCANNED: usize = 64;

impl Columns {
    /// The position of the first column of exactly this name, or else of the first that differs
    /// only in letter case.
    // Inlined, a literal name is compared as a constant, with no call.
    #[inline(always)]
    pub fn position(&self, name: &str) -> Option<usize> {
        for (position, column) in self[..self.len().min(SCANNED)].iter().enumerate() {
            if column.name == name {
                return Some(position);
            }
        }
        self.search(name)
    }

    /// These columns with no declared precision, scale or length, at any depth.
    #[must_use]
    pub fn without_sizes(&self) -> Self {
        fn plain(sql_type: &SqlType) -> SqlType {
            match sql_type {
                SqlType::Array(element) => SqlType::array(plain(element)),
                SqlType::Struct(fields) => SqlType::Struct(fields.without_sizes()),
                other => other.clone(),
            }
        }
        let column =
            |it: &Column| Column::new(&it.name, plain(&it.sql_type)).with_nullable(it.nullable);
        self.iter().map(column).collect()
    }

    /// The columns as `CREATE TABLE` lists them between its brackets, in GoogleSQL.
    pub fn to_sql(&self) -> String {
        let define = |column: &Column| {
            let is_required = column.mode() == Mode::Required;
            let mode = if is_required { " NOT NULL" } else { "" };
            format!(
                "{} {}{mode}",
                quote_identifier(&column.name),
                column.sql_type
            )
        };
        Vec::from_iter(self.iter().map(define)).join(", ")
    }

    #[inline]
    pub(crate) fn layout(&self, names: Names) -> &Layout {
        self.0.layouts.of(self, names)
    }

    pub(crate) fn lessons(&self) -> &Lessons {
        &self.0.lessons
    }

    fn search(&self, name: &str) -> Option<usize> {
        let Indexed { list, by_name, .. } = &*self.0;
        let order = |position: usize| compare_folded(&list[position].name, name);
        let first = by_name.partition_point(|&position| order(position).is_lt());
        let mut alike = by_name[first..]
            .iter()
            .copied()
            .take_while(|&position| order(position).is_eq());
        alike
            .clone()
            .find(|&position| list[position].name == name)
            .or_else(|| alike.next())
    }
}

pub(crate) fn compare_folded(a: &str, b: &str) -> Ordering {
    if a.is_ascii() && b.is_ascii() {
        let lower = |byte: u8| byte.to_ascii_lowercase();
        return a.bytes().map(lower).cmp(b.bytes().map(lower));
    }
    let b = b.chars().flat_map(char::to_lowercase);
    a.chars().flat_map(char::to_lowercase).cmp(b)
}

impl From<Vec<Column>> for Columns {
    fn from(list: Vec<Column>) -> Self {
        let mut by_name: Vec<usize> = (0..list.len()).collect();
        by_name.sort_by(|&a, &b| compare_folded(&list[a].name, &list[b].name));
        Self(Arc::new(Indexed {
            list,
            by_name,
            ..Indexed::default()
        }))
    }
}

impl FromIterator<Column> for Columns {
    fn from_iter<I: IntoIterator<Item = Column>>(columns: I) -> Self {
        Vec::from_iter(columns).into()
    }
}

impl Deref for Columns {
    type Target = [Column];

    #[inline]
    fn deref(&self) -> &[Column] {
        &self.0.list
    }
}

impl<'a> IntoIterator for &'a Columns {
    type Item = &'a Column;
    type IntoIter = std::slice::Iter<'a, Column>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl Serialize for Columns {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self)
    }
}

impl PartialEq for Columns {
    fn eq(&self, other: &Self) -> bool {
        self.0.list == other.0.list
    }
}

impl Eq for Columns {}

impl fmt::Debug for Columns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.list.fmt(f)
    }
}
