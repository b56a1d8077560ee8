//! Exports that read a handle's diagnostics.

use crate::codes::*;
use crate::diagnostics::{Diagnostics, Done, Problem, Result};
use crate::ffi::{Answer, Out, Reply, Text, Unit, legible};
use crate::handle::{self, Id};

export! {
    fn SQLGetDiagRec / SQLGetDiagRecW(
        _kind: i16, id: Id, number: i16, state: Text<C>, native: Out<i32>,
        message: Text<C>, capacity: i16, length: Out<i16>,
    ) {
        handle::read_diagnostics(id, |diagnostics, notes| {
            let Some(record) = diagnostics.record(number)? else {
                return Ok(Done::NoData);
            };
            state.put(&record.state, 6_i16, Out::default(), notes)?;
            native.set(0);
            message.put(&legible::<C>(record.text()), capacity, length, notes).map(Done::from)
        })
    }

    fn SQLGetDiagField / SQLGetDiagFieldW(
        _kind: i16, id: Id, number: i16, field: i16, value: Reply<C>, capacity: i16, length: Out<i16>,
    ) {
        handle::read_diagnostics(id, |diagnostics, notes| match answer::<C>(diagnostics, number, field.into())? {
            Some(answer) => value.put(answer, capacity, length, notes).map(Done::from),
            None => Ok(Done::NoData),
        })
    }
}

fn answer<C: Unit>(diagnostics: &Diagnostics, number: i16, field: i32) -> Result<Option<Answer>> {
    let text = |text: &str| Answer::Text(text.to_owned());
    let of_header = match field {
        SQL_DIAG_NUMBER => Some(Answer::Int(diagnostics.count() as i32)),
        SQL_DIAG_RETURNCODE => Some(Answer::Small(diagnostics.returned)),
        SQL_DIAG_ROW_COUNT => Some(Answer::Length(diagnostics.row_count)),
        SQL_DIAG_CURSOR_ROW_COUNT => Some(Answer::Length(-1)),
        SQL_DIAG_DYNAMIC_FUNCTION => Some(text("")),
        SQL_DIAG_DYNAMIC_FUNCTION_CODE => Some(Answer::Int(SQL_DIAG_UNKNOWN_STATEMENT)),
        _ => None,
    };
    if of_header.is_some() {
        return Ok(of_header);
    }
    let Some(record) = diagnostics.record(number)? else {
        return Ok(None);
    };
    let number_or = |place: Option<usize>, none| place.map_or(none, |place| place as i32);
    let state = &*record.state;
    let is_odbcs = state[2..].starts_with(['S', 'T']) || matches!(state, "HY107" | "HY109");
    Ok(Some(match field {
        SQL_DIAG_SQLSTATE => text(state),
        SQL_DIAG_MESSAGE_TEXT => Answer::Text(legible::<C>(record.text())),
        SQL_DIAG_NATIVE => Answer::Int(0),
        SQL_DIAG_CLASS_ORIGIN if state.starts_with("IM") => text("ODBC 3.0"),
        SQL_DIAG_SUBCLASS_ORIGIN if state.starts_with("IM") || is_odbcs => text("ODBC 3.0"),
        SQL_DIAG_CLASS_ORIGIN | SQL_DIAG_SUBCLASS_ORIGIN => text("ISO 9075"),
        SQL_DIAG_CONNECTION_NAME | SQL_DIAG_SERVER_NAME => text(""),
        SQL_DIAG_ROW_NUMBER => Answer::Length(number_or(record.row, SQL_NO_ROW_NUMBER) as isize),
        SQL_DIAG_COLUMN_NUMBER => Answer::Int(number_or(record.column, SQL_NO_COLUMN_NUMBER)),
        _ => return Err(Problem::unknown_attribute(field)),
    }))
}
