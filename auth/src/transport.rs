use std::net::IpAddr;

use async_trait::async_trait;
use bytes::Bytes;
use http::Uri;

use crate::BoxError;

/// Sends the requests that fetch tokens.
#[async_trait]
pub trait HttpClient: Send + Sync + 'static {
    /// Sends one request and reads the whole reply.
    ///
    /// The implementor applies the deadline and the size limit. An `Err` counts as a passing
    /// fault and is retried, unless it is this crate's [`Error`](crate::Error), which is passed
    /// on as it is. Use that for faults that will not pass, such as a bad certificate.
    async fn send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>, BoxError>;
}

/// Whether credentials may be sent to `uri`: over HTTPS, or in clear text to this machine alone.
pub fn is_safe_for_credentials(uri: &Uri) -> bool {
    match (uri.scheme_str(), uri.host()) {
        (Some("https"), Some(host)) => !host.is_empty(),
        (Some("http"), Some(host)) => is_loopback(host),
        _ => false,
    }
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|address| address.to_canonical().is_loopback())
}
