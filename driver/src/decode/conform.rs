//! Gives the arrays that Storage Read sends the result's own Arrow types, exactly or not at all.
//! As a rule only labels differ, and no value is touched.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Decimal256Type, TimestampMicrosecondType};
use arrow_array::{Array, ArrayRef, BooleanArray, ListArray, StructArray};
use arrow_buffer::{OffsetBuffer, i256};
use arrow_schema::{ArrowError, DataType, Fields};
use bigquery_resultset::{BigNumeric, Column, Columns, Error, ErrorKind, Result, SqlType};

use super::builder::Builder;
use super::ipc::malformed;

/// Where each column stands among the fields sent, which come in the table's order.
pub fn positions(sent: &Fields, columns: &Columns) -> Result<Vec<usize>, String> {
    let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
    for (position, field) in sent.iter().enumerate().rev() {
        by_name
            .entry(field.name().to_lowercase())
            .or_default()
            .push(position);
    }
    let position = |column: &Column| {
        let position = by_name
            .get_mut(&column.name().to_lowercase())
            .and_then(Vec::pop);
        position.ok_or_else(|| format!("column `{}` is missing", column.name()))
    };
    columns.iter().map(position).collect()
}

/// `wanted` is the Arrow form of `sql_type`, and `path` names the column in errors.
pub fn conform(
    array: &ArrayRef,
    sql_type: &SqlType,
    wanted: &DataType,
    path: &str,
) -> Result<ArrayRef> {
    use DataType::{Decimal128, Decimal256, List, Struct, Timestamp, Utf8};

    let unfit = |why: ArrowError| malformed(format_args!("column `{path}`: {why}"));
    Ok(match (array.data_type(), wanted, sql_type) {
        (List(_), List(item), SqlType::Array(element)) => {
            let (offsets, items) = without_nulls(array.as_list()).map_err(unfit)?;
            let items = conform(&items, element, item.data_type(), path)?;
            Arc::new(ListArray::try_new(Arc::clone(item), offsets, items, None).map_err(unfit)?)
        }
        (Struct(sent), Struct(fields), SqlType::Struct(_) | SqlType::Range(_))
            if sent.len() == fields.len() =>
        {
            let array = array.as_struct();
            let parts =
                array
                    .columns()
                    .iter()
                    .zip(fields)
                    .enumerate()
                    .map(|(position, (part, field))| {
                        let part_type = match sql_type {
                            SqlType::Struct(columns) => columns[position].sql_type(),
                            SqlType::Range(element) => element,
                            other => other,
                        };
                        conform(
                            part,
                            part_type,
                            field.data_type(),
                            &format!("{path}.{}", field.name()),
                        )
                    });
            let (parts, nulls) = (parts.collect::<Result<_>>()?, array.nulls().cloned());
            Arc::new(
                StructArray::try_new_with_length(fields.clone(), parts, nulls, array.len())
                    .map_err(unfit)?,
            )
        }
        (sent, ..) if sent == wanted => Arc::clone(array),
        (Timestamp(_, Some(_)), Timestamp(_, Some(zone)), _) => {
            let instants = array.as_primitive::<TimestampMicrosecondType>();
            Arc::new(instants.clone().with_timezone(Arc::clone(zone)))
        }
        (Decimal128(..) | Decimal256(..), Decimal128(..) | Decimal256(..), _) => {
            rescale(array, wanted).ok_or_else(|| {
                let message = format!("column `{path}` has more digits than its type holds");
                Error::new(ErrorKind::Conversion, message)
            })?
        }
        // Text is the one other form that says exactly what a value is.
        (Utf8, _, SqlType::Interval) => {
            let mut builder = Builder::new(path.to_owned(), sql_type, 0, array.len());
            for text in array.as_string::<i32>() {
                match text {
                    Some(text) => builder.push_text(text)?,
                    None => builder.push_null(),
                }
            }
            builder.finish(wanted).map_err(unfit)?
        }
        (sent, ..) => {
            return Err(malformed(format_args!(
                "column `{path}` ({sql_type}) came as {sent}"
            )));
        }
    })
}

/// A list's offsets and items, with each NULL list an empty one, as it is over REST.
fn without_nulls(list: &ListArray) -> Result<(OffsetBuffer<i32>, ArrayRef), ArrowError> {
    let offsets = list.offsets();
    if !offsets.has_non_empty_nulls(list.nulls()) {
        return Ok((offsets.clone(), Arc::clone(list.values())));
    }
    let lists = || {
        offsets
            .lengths()
            .enumerate()
            .map(|(row, length)| (list.is_valid(row), length))
    };
    let kept: Vec<bool> = lists()
        .flat_map(|(valid, length)| std::iter::repeat_n(valid, length))
        .collect();
    let items = list.values().slice(offsets.first() as usize, kept.len());
    let lengths = lists().map(|(valid, length)| if valid { length } else { 0 });
    Ok((
        OffsetBuffer::from_lengths(lengths),
        arrow_select::filter::filter(&items, &BooleanArray::from(kept))?,
    ))
}

fn rescale(array: &ArrayRef, wanted: &DataType) -> Option<ArrayRef> {
    let (wide, sent_scale) = match *array.data_type() {
        DataType::Decimal128(_, scale) => (
            array
                .as_primitive::<Decimal128Type>()
                .unary::<_, Decimal256Type>(i256::from_i128),
            scale,
        ),
        DataType::Decimal256(_, scale) => (array.as_primitive().clone(), scale),
        _ => return None,
    };
    let at_scale =
        |units: i256, scale: i8| BigNumeric::from_scaled(units, sent_scale)?.to_scaled(scale);
    Some(match *wanted {
        DataType::Decimal128(_, scale) => {
            let narrow = wide.try_unary::<_, Decimal128Type, _>(|units| {
                at_scale(units, scale).and_then(i256::to_i128).ok_or(())
            });
            Arc::new(narrow.ok()?.with_data_type(wanted.clone()))
        }
        DataType::Decimal256(_, scale) => {
            let wide =
                wide.try_unary::<_, Decimal256Type, _>(|units| at_scale(units, scale).ok_or(()));
            Arc::new(wide.ok()?.with_data_type(wanted.clone()))
        }
        _ => return None,
    })
}
