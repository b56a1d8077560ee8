//! One HTTP exchange, with a deadline and a size limit.

use std::time::Duration;

use bigquery_auth::{BoxError, HttpClient};
use bigquery_resultset::{Error, ErrorKind, async_trait};
use bytes::Bytes;
use http::header::{CONTENT_ENCODING, USER_AGENT};
use http::{HeaderValue, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use tokio::time::timeout;

use super::{Connector, root_cause, upload_time};
use crate::net::Pool;
use crate::net::deadline::{Awaited, Deadlines, time_left};
use crate::net::retry::Fault;

/// BigQuery's largest row is 100 MB, which JSON's escapes and base64 make longer.
const MAX_REPLY_BYTES: usize = 256 << 20;
/// A reply that keeps trickling in is given up after this many times the allowed silence.
const PATIENCE_FOR_A_BODY: u32 = 20;

/// HTTP/1.1, so that each request in flight has a socket of its own: a long poll or a stalled page
/// holds up no other request, and a retry doesn't meet the same dead connection.
#[derive(Clone)]
pub struct Http {
    client: Client<Connector, Full<Bytes>>,
    connector: Connector,
    deadlines: Deadlines,
}

/// A whole reply, still compressed if it came so.
pub struct Reply(pub Response<Vec<u8>>);

impl Http {
    pub fn new(connector: Connector, deadlines: Deadlines) -> Self {
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_max_idle_per_host(32)
            .build(connector.clone());
        Self {
            client,
            connector,
            deadlines,
        }
    }

    pub fn connector(&self) -> &Connector {
        &self.connector
    }

    /// `wait` is how long the server was told that it may hold the request.
    pub async fn send(
        &self,
        request: Request<Bytes>,
        awaited: Awaited,
        wait: Duration,
    ) -> Result<Reply, Fault> {
        let exchange = self.exchange(request, self.deadlines.of(awaited) + wait);
        (timeout(time_left(), exchange).await).map_err(|_| Fault::overdue())?
    }

    async fn exchange(&self, mut request: Request<Bytes>, wait: Duration) -> Result<Reply, Fault> {
        let agent = HeaderValue::from_static(super::USER_AGENT);
        request.headers_mut().insert(USER_AGENT, agent);
        // Whatever stands before an `@` is a password.
        let authority = request
            .uri()
            .authority()
            .map_or("", |authority| authority.as_str());
        let host = authority.rsplit('@').next().unwrap_or_default().to_owned();
        let deadline = wait + upload_time(request.body().len());

        let sent = timeout(deadline, self.client.request(request.map(Full::new))).await;
        let (head, body) = match sent {
            Ok(Ok(response)) => response.into_parts(),
            Ok(Err(cause)) if cause.is_connect() => {
                return Err(self.connector.fault(&host, &cause));
            }
            Ok(Err(cause)) => {
                let why = root_cause(&cause);
                return Err(lost(format!("{host} sent no reply: {why}")));
            }
            Err(_) => {
                return Err(Fault {
                    is_slow: true,
                    ..lost(format!("{host} sent no reply within {deadline:?}"))
                });
            }
        };
        let silence = self.deadlines.of(Awaited::Bytes);
        let body = timeout(silence * PATIENCE_FOR_A_BODY, collect(body, &host, silence))
            .await
            .map_err(|_| lost(format!("the reply from {host} came too slowly")))??;
        Ok(Reply(Response::from_parts(head, body)))
    }
}

async fn collect(mut body: Incoming, host: &str, silence: Duration) -> Result<Vec<u8>, Fault> {
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    check_size(announced)?;
    let mut bytes = Vec::with_capacity(announced);
    let stalled = |_| lost(format!("the reply from {host} stalled for {silence:?}"));
    while let Some(frame) = timeout(silence, body.frame()).await.map_err(stalled)? {
        let frame = frame.map_err(|cause| {
            let why = root_cause(&cause);
            lost(format!("the reply from {host} was cut short: {why}"))
        })?;
        if let Some(data) = frame.data_ref() {
            check_size(bytes.len() + data.len())?;
            bytes.extend_from_slice(data);
        }
    }
    Ok(bytes)
}

fn lost(message: String) -> Fault {
    Fault::lost(Error::new(ErrorKind::Unavailable, message))
}

fn check_size(bytes: usize) -> Result<(), Fault> {
    if bytes <= MAX_REPLY_BYTES {
        return Ok(());
    }
    let message = format!("a reply is over the limit of {} MiB", MAX_REPLY_BYTES >> 20);
    Err(Fault::from(Error::new(ErrorKind::Protocol, message)).doubted())
}

impl Reply {
    fn is_gzip(&self) -> bool {
        self.0
            .headers()
            .get(CONTENT_ENCODING)
            .is_some_and(|coding| coding == "gzip")
    }

    /// The body's size once inflated, which a gzip stream claims at its end.
    pub fn size(&self) -> usize {
        match self.0.body().last_chunk().filter(|_| self.is_gzip()) {
            Some(claimed) => u32::from_le_bytes(*claimed) as usize,
            None => self.0.body().len(),
        }
    }

    /// Gives the body to `read`, inflated. For a large reply this is work for a blocking thread.
    pub fn read<T>(
        &self,
        pool: &Pool,
        read: impl FnOnce(&[u8]) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let body = self.0.body();
        if !self.is_gzip() {
            return read(body);
        }
        // Deflate shrinks at most 1,032 to 1.
        let damaged = || Fault::malformed("its gzip is cut short or damaged");
        let size = self.size();
        if size > body.len().saturating_mul(1032) {
            return Err(damaged());
        }
        check_size(size)?;
        let mut inflated = pool.take(size);
        match libdeflater::Decompressor::new().gzip_decompress(body, inflated.as_mut()) {
            Ok(written) if written == size => read(inflated.as_ref()),
            _ => Err(damaged()),
        }
    }
}

#[async_trait]
impl HttpClient for Http {
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, BoxError> {
        // A token serves later calls too, so its fetch goes by its own deadline.
        match self
            .exchange(request, self.deadlines.of(Awaited::Bytes))
            .await
        {
            Ok(reply) => Ok(reply.0.map(Bytes::from)),
            Err(Fault { error, .. }) if error.kind() == ErrorKind::Tls => {
                let kind = bigquery_auth::ErrorKind::Tls;
                Err(bigquery_auth::Error::new(kind, error.message()).into())
            }
            Err(fault) => Err(fault.error.into()),
        }
    }
}
