//! What gRPC statuses mean.

use std::time::Duration;

use bigquery_resultset::{Error, ErrorKind};
use prost::Message;
use tonic::{Code, Status};

use super::proto::{RetryInfo, RpcStatus};
use crate::retry::{Fault, Retry};

pub fn fault(status: &Status) -> Fault {
    let passing = Retry::Patiently(retry_delay(status));
    let (kind, retry) = match status.code() {
        // A reset or a lost connection surfaces as any of these.
        Code::Unavailable
        | Code::Unknown
        | Code::Internal
        | Code::Aborted
        | Code::Cancelled
        | Code::DeadlineExceeded => (ErrorKind::Unavailable, passing),
        Code::ResourceExhausted => (ErrorKind::RateLimited, passing),
        Code::Unauthenticated => (ErrorKind::Authentication, Retry::Never),
        Code::PermissionDenied => (ErrorKind::PermissionDenied, Retry::Never),
        Code::NotFound => (ErrorKind::NotFound, Retry::Never),
        Code::AlreadyExists => (ErrorKind::AlreadyExists, Retry::Never),
        Code::Unimplemented => (ErrorKind::Unsupported, Retry::Never),
        Code::InvalidArgument | Code::FailedPrecondition | Code::OutOfRange => {
            (ErrorKind::InvalidRequest, Retry::Never)
        }
        Code::DataLoss | Code::Ok => (ErrorKind::Protocol, Retry::Never),
    };
    let why = status.message();
    let code = format!("{:?}", status.code());
    Fault::new(
        Error::new(kind, format!("Storage Read failed ({code}): {why}")).with_reason(code),
        retry,
    )
}

/// The status of a reply from something that doesn't speak gRPC, as gRPC's specification maps it.
pub fn of_http(status: http::StatusCode) -> Status {
    let code = match status.as_u16() {
        400 => Code::Internal,
        401 => Code::Unauthenticated,
        403 => Code::PermissionDenied,
        404 => Code::Unimplemented,
        429 | 502..=504 => Code::Unavailable,
        _ => Code::Unknown,
    };
    Status::new(code, format!("HTTP {status}"))
}

/// Google sends `RetryInfo` among the status's details, or in a trailer of its own.
fn retry_delay(status: &Status) -> Option<Duration> {
    let details = RpcStatus::decode(status.details())
        .unwrap_or_default()
        .details;
    let encoded = match details
        .into_iter()
        .find(|detail| detail.type_url.ends_with("/google.rpc.RetryInfo"))
    {
        Some(detail) => detail.value,
        None => status
            .metadata()
            .get_bin("google.rpc.retryinfo-bin")?
            .to_bytes()
            .ok()?,
    };
    let delay = RetryInfo::decode(encoded).ok()?.retry_delay?;
    let seconds = Duration::from_secs(delay.seconds.try_into().ok()?);
    seconds.checked_add(Duration::from_nanos(delay.nanos.try_into().ok()?))
}
