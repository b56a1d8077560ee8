//! A table's schema, as BigQuery spells it.

use std::str::FromStr;

use bigquery_resultset::{Column, Columns, Error, ErrorKind, Mode, Result, SqlType};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

use super::info::text;
use crate::net::retry::Fault;
use crate::rest::request::merge;
use crate::rest::schema::columns_of;

/// A table's schema with all that BigQuery keeps in it: descriptions, defaults, policy tags, and
/// keys that this crate doesn't know. With serde it is `{"fields": […]}`.
///
/// ```
/// use bigquery_driver::{SqlType, TableSchema};
///
/// let schema: TableSchema = "word:STRING,count:INT64".parse()?;
/// assert_eq!(schema.columns()?[1].sql_type(), &SqlType::Int64);
/// # Ok::<_, bigquery_driver::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct TableSchema {
    #[serde(default)]
    fields: Vec<Json>,
    #[serde(flatten)]
    other: Map<String, Json>,
}

impl TableSchema {
    /// How many structs may lie one inside another. The limit is BigQuery's.
    pub const MAX_DEPTH: usize = 15;

    /// The schema of a table that has these columns.
    pub fn from_columns(columns: &Columns) -> Result<Self> {
        Self::checked(fields(columns, "", 0)?, Map::new())
    }

    /// Reads one of bq's schema files: an array of fields, or an object that has it as `fields`.
    pub fn from_json(text: &str) -> Result<Self> {
        let json = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|why| Error::usage(format!("the schema is not JSON: {why}")))?;
        let (fields, other) = match json {
            Json::Object(mut other) => (other.remove("fields").unwrap_or_default(), other),
            json => (json, Map::new()),
        };
        match fields {
            Json::Array(fields) => Self::checked(fields, other),
            _ => Err(Error::usage(
                "a schema is an array of fields, or an object that has one as \"fields\"",
            )),
        }
    }

    /// Reads bq's `name:TYPE,name:TYPE`. A name without a type is a `STRING`.
    pub fn from_inline(text: &str) -> Result<Self> {
        let field = |entry: &str| {
            let (name, type_name) = entry.split_once(':').unwrap_or((entry, "STRING"));
            let (name, type_name) = (name.trim(), type_name.trim());
            match SqlType::from_name(type_name) {
                SqlType::Other(_) => Err(Error::usage(format!(
                    "column {name:?}: {type_name:?} is not a plain type such as STRING or INT64; \
                     modes, sizes, records and ranges need a JSON schema"
                ))),
                sql_type => {
                    let mut field = field(&Column::new(name, sql_type), "", 0)?;
                    // With a mode, an update would relax a REQUIRED column for good.
                    if let Json::Object(keys) = &mut field {
                        keys.retain(|key, _| key != "mode");
                    }
                    Ok(field)
                }
            }
        };
        let fields = text.split(',').map(field).collect::<Result<_>>()?;
        Self::checked(fields, Map::new())
    }

    fn checked(fields: Vec<Json>, other: Map<String, Json>) -> Result<Self> {
        check(&fields, "", 0)?;
        columns_of(&fields).map_err(|why| Error::usage(format!("bad schema: {why}")))?;
        Ok(Self { fields, other })
    }

    /// This schema with other fields.
    pub(crate) fn with_fields(&self, fields: Vec<Json>) -> Result<Self> {
        Self::checked(fields, self.other.clone())
    }

    /// The columns' names, types and modes.
    pub fn columns(&self) -> Result<Columns> {
        Ok(columns_of(&self.fields).map_err(Fault::malformed)?)
    }

    /// Each top-level column's JSON object, which is what a schema file holds.
    pub fn fields(&self) -> &[Json] {
        &self.fields
    }

    /// The description of a top-level column, whose name may be in any letter case.
    pub fn description(&self, column: &str) -> Option<&str> {
        self.property(column, "description")
    }

    /// The SQL expression that fills a top-level column when a row leaves it out.
    pub fn default_value_expression(&self, column: &str) -> Option<&str> {
        self.property(column, "defaultValueExpression")
    }

    fn property(&self, column: &str, key: &str) -> Option<&str> {
        let named = |is_same: &dyn Fn(&str) -> bool| {
            let mut fields = self.fields.iter();
            fields.find(|field| field["name"].as_str().is_some_and(is_same))
        };
        let field = named(&|name| name == column)
            .or_else(|| named(&|name| name.to_lowercase() == column.to_lowercase()))?;
        text(&field[key])
    }
}

/// JSON if the text starts with `[` or `{`, and otherwise `name:TYPE,…`.
impl FromStr for TableSchema {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let start = text.trim_start_matches('\u{feff}').trim_start();
        match start.starts_with(['[', '{']) {
            true => Self::from_json(text),
            false => Self::from_inline(start),
        }
    }
}

impl TryFrom<&Columns> for TableSchema {
    type Error = Error;

    fn try_from(columns: &Columns) -> Result<Self> {
        Self::from_columns(columns)
    }
}

/// The depth of the fields inside the struct at `path`.
fn deeper(path: &str, depth: usize) -> Result<usize> {
    const LIMIT: usize = TableSchema::MAX_DEPTH;
    match depth < LIMIT {
        true => Ok(depth + 1),
        false => Err(Error::usage(format!(
            "column {path:?}: BigQuery nests structs at most {LIMIT} deep"
        ))),
    }
}

fn check(fields: &[Json], prefix: &str, depth: usize) -> Result<()> {
    let mut names = std::collections::HashSet::new();
    for (position, field) in (1..).zip(fields) {
        let Some(name) = field["name"].as_str().filter(|name| !name.is_empty()) else {
            return Err(Error::usage(format!(
                "column {prefix}{position} has no name"
            )));
        };
        let path = format!("{prefix}{name}");
        let refuse = |why: &str| Err(Error::usage(format!("column {path:?} {why}")));
        if !names.insert(name.to_lowercase()) {
            return refuse("is named twice; letter case doesn't tell names apart");
        }
        let is = |key: &str, words: &[&str]| {
            let text = field[key].as_str().unwrap_or_default();
            words.iter().any(|word| text.eq_ignore_ascii_case(word))
        };
        if is("type", &[""]) {
            return refuse("has no type");
        }
        if !is("mode", &["", "NULLABLE", "REQUIRED", "REPEATED"]) {
            return refuse("has a mode that is not NULLABLE, REQUIRED or REPEATED");
        }
        let children = field["fields"].as_array().filter(|all| !all.is_empty());
        match (is("type", &["RECORD", "STRUCT"]), children) {
            (true, Some(all)) => check(all, &format!("{path}."), deeper(&path, depth)?)?,
            (true, None) => return refuse("is a struct without fields"),
            (false, Some(_)) => return refuse("has fields, and is not a RECORD"),
            (false, None) => {}
        }
    }
    Ok(())
}

fn fields(columns: &Columns, prefix: &str, depth: usize) -> Result<Vec<Json>> {
    let field = |column| field(column, prefix, depth);
    columns.iter().map(field).collect()
}

fn field(column: &Column, prefix: &str, depth: usize) -> Result<Json> {
    let path = format!("{prefix}{}", column.name());
    let element = column.sql_type().element();
    let digits = column.precision().zip(column.scale());
    let typed = match element {
        SqlType::Array(_) => {
            let message = format!("column {path:?}: BigQuery has no array of arrays");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        SqlType::Struct(children) => {
            let children = fields(children, &format!("{path}."), deeper(&path, depth)?)?;
            json!({"type": "RECORD", "fields": children})
        }
        SqlType::Range(bound) => {
            json!({"type": "RANGE", "rangeElementType": {"type": bound.name()}})
        }
        SqlType::TimestampPicos => json!({"type": "TIMESTAMP", "timestampPrecision": "12"}),
        SqlType::Bool => json!({"type": "BOOLEAN"}),
        SqlType::Int64 => json!({"type": "INTEGER"}),
        SqlType::Float64 => json!({"type": "FLOAT"}),
        other => json!({"type": other.name()}),
    };
    let declared = match (element, digits) {
        (SqlType::Numeric, Some((38, 9))) | (SqlType::BigNumeric, Some((76, 38))) => None,
        _ => digits,
    };
    let common = json!({
        "name": column.name(),
        "mode": match column.mode() {
            Mode::Nullable => "NULLABLE",
            Mode::Required => "REQUIRED",
            Mode::Repeated => "REPEATED",
        },
        "precision": declared.map(|(precision, _)| precision.to_string()),
        "scale": declared.map(|(_, scale)| scale.to_string()),
        "maxLength": column.max_length().map(|length| length.to_string()),
    });
    Ok(merge([common, typed]))
}
