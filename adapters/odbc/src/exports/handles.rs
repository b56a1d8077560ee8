//! Exports for every kind of handle.

use super::{Connection, Environment, Statement};
use crate::codes::*;
use crate::diagnostics::{Problem, Result};
use crate::ffi::{self, Address, Narrow, Out, Reply};
use crate::handle::{self, Handle, Id};
use crate::{connection, descriptor, environment, statement};

export! {
    fn SQLAllocHandle(kind: i16, parent: Id, out: Out<Id>) {
        if out.address().is_null() {
            return SQL_ERROR as i16;
        }
        out.set(Id::NULL);
        match kind.into() {
            SQL_HANDLE_ENV if ffi::admit_caller() => {
                out.set(Handle::create(Id::NULL, |_, _| environment::Environment { version: SQL_OV_ODBC3 }).id);
                SQL_SUCCESS as i16
            }
            SQL_HANDLE_DBC => Environment::call(parent, |environment, _| {
                out.set(Handle::create(parent, |_, _| connection::Connection::new(environment.version)).id);
                Ok(())
            }),
            SQL_HANDLE_STMT => Connection::call(parent, |connection, _| {
                let link = connection.link()?;
                out.set(Handle::create(parent, |id, interrupt| statement::Statement::new(id, link, interrupt)).id);
                Ok(())
            }),
            SQL_HANDLE_DESC => Connection::call(parent, |connection, _| {
                connection.link()?;
                out.set(Handle::create(parent, |_, _| descriptor::Descriptor::new(descriptor::Kind::Explicit)).id);
                Ok(())
            }),
            _ => SQL_ERROR as i16,
        }
    }

    fn SQLFreeHandle(kind: i16, id: Id) {
        free(kind.into(), id)
    }

    fn SQLSetEnvAttr(id: Id, attribute: i32, value: Address, _length: i32) {
        Environment::call(id, |environment, _| environment.set(attribute, value.number() as i32))
    }

    fn SQLGetEnvAttr(id: Id, attribute: i32, value: Reply<Narrow>, capacity: i32, length: Out<i32>) {
        Environment::call(id, |environment, notes| value.put(environment.get(attribute)?, capacity, length, notes))
    }

    fn SQLEndTran(kind: i16, id: Id, completion: i16) {
        if i32::from(kind) != SQL_HANDLE_ENV {
            return Connection::call(id, |connection, notes| connection.end_transaction(completion.into(), notes));
        }
        Environment::call(id, |_, notes| {
            let connections = handle::children(id).into_iter().filter_map(Connection::find);
            let ended = connections.map(|handle| match handle.lock() {
                connection if connection.link().is_ok() => connection.end_transaction(completion.into(), notes),
                _ => Ok(()),
            });
            // Every connection is ended, whichever fails.
            ended.fold(Ok(()), Result::and)
        })
    }

    fn SQLCancel(id: Id) {
        cancel(id)
    }

    fn SQLCancelHandle(kind: i16, id: Id) {
        match kind.into() {
            SQL_HANDLE_STMT => cancel(id),
            _ => Connection::find(id).map_or(SQL_INVALID_HANDLE, |connection| {
                connection.interrupt.cancel();
                SQL_SUCCESS
            }) as i16,
        }
    }
}

pub fn free(kind: i32, id: Id) -> i16 {
    fn unless<T: Send + 'static>(id: Id, check: impl FnOnce(&mut T) -> Result) -> i16 {
        Handle::<T>::call(id, |object, _| check(object).map(|()| handle::free(id)))
    }
    match kind {
        SQL_HANDLE_ENV => {
            unless::<environment::Environment>(id, |_| match handle::children(id).is_empty() {
                true => Ok(()),
                false => Err(Problem::out_of_order(
                    "the environment still has connections",
                )),
            })
        }
        SQL_HANDLE_DBC => {
            unless::<connection::Connection>(id, |connection| match connection.link() {
                Ok(_) => Err(Problem::out_of_order("the connection is still open")),
                Err(_) => Ok(()),
            })
        }
        SQL_HANDLE_STMT => unless(id, statement::Statement::close),
        SQL_HANDLE_DESC => unless(id, descriptor::Descriptor::release),
        _ => SQL_INVALID_HANDLE as i16,
    }
}

fn cancel(id: Id) -> i16 {
    match Statement::find(id) {
        // The running function reports it.
        Some(statement) if statement.interrupt.cancel() => SQL_SUCCESS as i16,
        _ => Statement::call(id, |statement, _| {
            statement.stop_awaiting_data();
            Ok(())
        }),
    }
}
