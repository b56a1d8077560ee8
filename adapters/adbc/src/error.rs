//! The driver's errors as ADBC's.
//!
//! Each has a status, a SQLSTATE, and the details `bigquery.reason` and `bigquery.job_id`.

use adbc_core::error::{Error, Status};
use bigquery_driver::ErrorKind;
use bigquery_driver::arrow_schema::ArrowError;

/// Gives a call's error as ADBC's.
pub trait ToAdbc<T> {
    fn adbc(self) -> Result<T, Error>;
}

impl<T> ToAdbc<T> for bigquery_driver::Result<T> {
    fn adbc(self) -> Result<T, Error> {
        self.map_err(|error| convert(&error))
    }
}

pub fn convert(error: &bigquery_driver::Error) -> Error {
    use ErrorKind::*;
    let sqlstate = error.sqlstate();
    let status = match error.kind() {
        _ if sqlstate.starts_with("22") => Status::InvalidData,
        _ if sqlstate.starts_with("23") => Status::Integrity,
        _ if sqlstate.starts_with("25") => Status::InvalidState,
        Config | Usage | ColumnNotFound | InvalidQuery | InvalidRequest => Status::InvalidArguments,
        Authentication => Status::Unauthenticated,
        PermissionDenied => Status::Unauthorized,
        NotFound => Status::NotFound,
        AlreadyExists => Status::AlreadyExists,
        Timeout => Status::Timeout,
        Cancelled => Status::Cancelled,
        Unsupported => Status::NotImplemented,
        Closed | SessionLost | TransactionFailed | Conflict => Status::InvalidState,
        Unavailable | Tls | Protocol | RateLimited | QuotaExceeded | ResourcesExceeded => {
            Status::IO
        }
        BytesBilledLimitExceeded => Status::IO,
        _ => Status::Unknown,
    };
    let details = [
        ("bigquery.reason", error.reason()),
        ("bigquery.job_id", error.job_id()),
    ];
    let details = details
        .into_iter()
        .filter_map(|(key, value)| Some((key.to_owned(), value?.into())));
    Error {
        details: Some(details.collect()),
        ..new(status, sqlstate, error.to_string())
    }
}

pub fn new(status: Status, sqlstate: &str, message: impl AsRef<str>) -> Error {
    // A C string would end at the first NUL.
    let mut error = Error::with_message_and_status(message.as_ref().replace('\0', "\\0"), status);
    for (place, byte) in error.sqlstate.iter_mut().zip(sqlstate.bytes()) {
        *place = byte as _;
    }
    error
}

pub fn invalid(message: impl AsRef<str>) -> Error {
    new(Status::InvalidArguments, "HY024", message)
}

pub fn out_of_order(message: impl AsRef<str>) -> Error {
    new(Status::InvalidState, "HY010", message)
}

pub fn unsupported(message: impl AsRef<str>) -> Error {
    new(Status::NotImplemented, "HYC00", message)
}

/// As much of an ADBC error as a transaction needs to know.
pub fn to_driver(error: &Error) -> bigquery_driver::Error {
    let sqlstate = String::from_iter(error.sqlstate.map(|byte| char::from(byte as u8)));
    bigquery_driver::Error::usage(&error.message).with_sqlstate(sqlstate)
}

/// The caller's own stream has failed.
pub fn of_input(error: &ArrowError) -> bigquery_driver::Error {
    bigquery_driver::Error::new(
        ErrorKind::Other,
        format!("the bound rows can't be read: {error}"),
    )
}
