//! The driver's Rust interface against the scripted server. `tests/python` has the real clients.

mod catalogue;
mod ingest;
mod options;
mod statements;
mod transactions;
mod unloading;
mod values;

use std::sync::Arc;

use adbc_core::error::{Error, Result, Status};
use adbc_core::{Connection as _, Database as _, Driver as _, Optionable, Statement as _};
use adbc_driver_bigquery::{Connection, Driver, Statement};
use bigquery_conformance::server::Server;
use bigquery_driver::RecordBatch;
use bigquery_driver::arrow_array::{ArrayRef, Int64Array};

fn connect_with(options: &[(&str, &str)]) -> Result<Connection> {
    let options = options
        .iter()
        .map(|&(key, value)| (key.into(), value.into()));
    Driver.new_database_with_opts(options)?.new_connection()
}

fn connect(server: &Server) -> Connection {
    connect_with(&[
        ("uri", &server.url()),
        ("retry_delay", "1ms"),
        ("dataset", "d"),
    ])
    .unwrap()
}

fn statement(conn: &mut Connection, sql: &str) -> Statement {
    let mut statement = conn.new_statement().unwrap();
    statement.set_sql_query(sql).unwrap();
    statement
}

fn set<T: Optionable<Option: for<'a> From<&'a str>>>(target: &mut T, key: &str, value: &str) {
    target.set_option(key.into(), value.into()).unwrap();
}

fn count_rows(statement: &mut Statement) -> usize {
    statement
        .execute()
        .unwrap()
        .map(|batch| batch.unwrap().num_rows())
        .sum()
}

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true)))
        .unwrap()
}

fn numbers(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

#[track_caller]
fn assert_error<T>(result: Result<T>, status: Status, words: &str) -> Error {
    let Err(error) = result else {
        panic!("expected {status:?} with {words:?}, and got a success");
    };
    assert!(
        error.status == status && error.message.contains(words),
        "{error:?}"
    );
    error
}
