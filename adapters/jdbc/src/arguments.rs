//! Parameters, out of the encoding that `Wire.java` describes.
//!
//! A parameter from a stream has at most 10 MiB, and one is nested at most 32 deep. An array or
//! struct that holds a `TIMESTAMP(12)` is refused.

use bigquery_driver::arrow_array::cast::AsArray;
use bigquery_driver::{BigNumeric, Column, Columns, Error, Numeric, Result, SqlType, Value};
use bigquery_xdbc::Argument;

use crate::batch::text_form;
use crate::unfit;
use crate::wire::{Reader, malformed};

/// BigQuery nests 15 structs, each of which may be in an array.
const DEEPEST: usize = 32;

/// What Java said. Inside an array or struct, its type is settled from the outside in.
enum Given<'a> {
    Null(Option<SqlType>),
    Exact(SqlType, &'a str),
    Loose(SqlType, &'a str),
    Decimal(&'a str),
    Moment { instant: &'a str, wall: &'a str },
    Array(Option<SqlType>, Vec<Self>),
    Struct(Option<SqlType>, Vec<Self>),
}

/// All the rows, each in the `order` of the statement's names. They are read before any is run, so
/// that a bad value doesn't leave a batch half done.
pub fn rows(encoded: &[u8], order: &[usize]) -> Result<Vec<Vec<Argument>>> {
    let mut reader = Reader(encoded);
    let count = reader.number()?;
    let row = |row: usize| {
        let given = Given::read_all(&mut reader, 0)?;
        let argument = |&position: &usize| {
            let place = || match count {
                1 => format!("parameter {}", position + 1),
                _ => format!("parameter {} of row {}", position + 1, row + 1),
            };
            let unset = || Error::usage(format!("{} has no value", place())).with_sqlstate("07001");
            let given = given.get(position).ok_or_else(unset)?;
            given.argument().map_err(|why| why.with_context(place()))
        };
        order.iter().map(argument).collect()
    };
    (0..count).map(row).collect()
}

/// One argument's text form.
pub fn spell(encoded: &[u8]) -> Result<Option<String>> {
    let value = match Given::read(&mut Reader(encoded), 0)? {
        Given::Null(_) => return Ok(None),
        given => given.value(None)?,
    };
    let sql_type = value.sql_type();
    let columns = Columns::from_iter([Column::new("value", sql_type.clone())]);
    let batch = columns.to_batch(&[vec![value]])?;
    let texts = text_form(&sql_type, batch.column(0))?;
    Ok(Some(texts.as_string::<i32>().value(0).to_owned()))
}

fn named_type(reader: &mut Reader<'_>) -> Result<Option<SqlType>> {
    let name = Some(reader.text()?).filter(|name| !name.is_empty());
    name.map(str::parse).transpose()
}

impl<'a> Given<'a> {
    fn read_all(reader: &mut Reader<'a>, depth: usize) -> Result<Vec<Self>> {
        let each = (0..reader.number()?).map(|_| Self::read(reader, depth));
        each.collect()
    }

    fn read(reader: &mut Reader<'a>, depth: usize) -> Result<Self> {
        if depth > DEEPEST {
            let message = format!("a value is nested more than {DEEPEST} deep");
            return Err(unfit(message));
        }
        Ok(match reader.number()? {
            0 => Self::Null(None),
            1 => Self::Null(named_type(reader)?),
            2 => Self::Exact(reader.text()?.parse()?, reader.text()?),
            3 => Self::Loose(reader.text()?.parse()?, reader.text()?),
            4 => Self::Decimal(reader.text()?),
            5 => Self::Moment {
                instant: reader.text()?,
                wall: reader.text()?,
            },
            6 => Self::Array(named_type(reader)?, Self::read_all(reader, depth + 1)?),
            7 => Self::Struct(named_type(reader)?, Self::read_all(reader, depth + 1)?),
            _ => return Err(malformed()),
        })
    }

    fn argument(&self) -> Result<Argument> {
        Ok(match self {
            Self::Null(None) => Argument::Null,
            Self::Array(None, items) if items.is_empty() => Argument::EmptyArray,
            Self::Loose(..) => Argument::Loose(self.value(None)?),
            Self::Moment { .. } => {
                // At the ends of the calendar, a zone puts one of the two out of range.
                let unfit =
                    |sql_type, why: Error| Value::Unrepresentable(sql_type, why.to_string());
                match (self.value(None), self.value(Some(&SqlType::DateTime))) {
                    (Err(why), Err(_)) => return Err(why),
                    (instant, wall) => Argument::Either(
                        instant.unwrap_or_else(|why| unfit(SqlType::Timestamp, why)),
                        wall.unwrap_or_else(|why| unfit(SqlType::DateTime, why)),
                    ),
                }
            }
            _ => Argument::Value(self.value(None)?),
        })
    }

    /// The value in the type of its `place`, or without one in its own.
    fn value(&self, place: Option<&SqlType>) -> Result<Value> {
        match (self, place) {
            (Self::Null(own), _) => {
                let sql_type = place.or(own.as_ref()).cloned();
                sql_type.map(Value::Null).ok_or_else(untyped)
            }
            (Self::Exact(own, text) | Self::Loose(own, text), _) => match place.unwrap_or(own) {
                // Neither is the other's text.
                place if place != own && [place, own].contains(&&SqlType::Bytes) => {
                    Err(unfit(format!("expected {place}, found {own}")))
                }
                place => Value::parse(text, place),
            },
            (Self::Decimal(text), None) => {
                let number: BigNumeric = text.parse()?;
                Ok(Numeric::try_from(number).map_or(Value::BigNumeric(number), Value::Numeric))
            }
            (Self::Decimal(text), Some(place))
            | (Self::Moment { wall: text, .. }, Some(place @ SqlType::DateTime)) => {
                Value::parse(text, place)
            }
            (Self::Moment { instant, .. }, _) => {
                Value::parse(instant, place.unwrap_or(&SqlType::Timestamp))
            }
            (Self::Array(own, items), None | Some(SqlType::Array(_))) => {
                let element = match place.map(SqlType::element).or(own.as_ref()) {
                    Some(element) => element.clone(),
                    None => common_type(items)?,
                };
                let items = items.iter().map(|item| item.value(Some(&element)));
                let items = items.collect::<Result<_>>()?;
                Ok(Value::Array(element, items))
            }
            (Self::Struct(own, values), _) => record(values, place.or(own.as_ref())),
            (Self::Array(..), Some(place)) => {
                Err(unfit(format!("expected {place}, found an array")))
            }
        }
    }
}

fn record(values: &[Given<'_>], sql_type: Option<&SqlType>) -> Result<Value> {
    let fields: Result<_> = match sql_type {
        None => (values.iter().zip(1..))
            .map(|(value, number)| Ok((format!("_field_{number}"), value.value(None)?)))
            .collect(),
        Some(SqlType::Struct(fields)) if fields.len() == values.len() => (values.iter())
            .zip(fields)
            .map(|(value, field)| {
                let value = value.value(Some(field.sql_type()));
                let name = field.name().to_owned();
                let value =
                    value.map_err(|why| why.with_context(format_args!("field `{name}`")))?;
                Ok((name, value))
            })
            .collect(),
        Some(other) => {
            let count = values.len();
            let message = format!("expected {other}, found a struct of {count} values");
            Err(unfit(message))
        }
    };
    fields.map(Value::Struct)
}

/// The one type of all the elements that aren't NULL. A decimal is as wide as the widest.
fn common_type(items: &[Given<'_>]) -> Result<SqlType> {
    let mut common = None;
    for item in items.iter().filter(|it| !matches!(it, Given::Null(None))) {
        common = Some(match (common, item.value(None)?.sql_type()) {
            (None, own) => own,
            (Some(common), own) if common == own => own,
            (Some(SqlType::Numeric), SqlType::BigNumeric)
            | (Some(SqlType::BigNumeric), SqlType::Numeric) => SqlType::BigNumeric,
            (Some(common), own) => {
                let message = format!("an array mixes {common} and {own}");
                return Err(unfit(message));
            }
        });
    }
    common.ok_or_else(untyped)
}

fn untyped() -> Error {
    unfit("the values don't tell their type; name it in createArrayOf or createStruct")
}
