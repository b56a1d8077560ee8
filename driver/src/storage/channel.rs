//! One HTTP/2 connection to the Storage API, and single attempts at its calls.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use bigquery_resultset::{Error, ErrorKind};
use bytes::Bytes;
use http::header::{CONTENT_TYPE, TE, USER_AGENT};
use http::{HeaderMap, Request, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use prost::Message;
use tokio::time::timeout;

use super::framing::Framing;
use super::proto::{CreateReadSessionRequest, ReadRowsRequest, ReadSession};
use super::{Storage, status};
use crate::decode::Pool;
use crate::lock;
use crate::retry::Fault;
use crate::transport::{self, Connector, escape, root_cause};

const READ_SERVICE: &str = "google.cloud.bigquery.storage.v1.BigQueryRead";

/// Above the sum of the streams' windows, so that paused streams never starve the others.
const CONNECTION_WINDOW: u32 = (1 << 31) - 1;
/// Smaller frames cost more wake-ups, and larger ones more page faults and memory.
const MAX_FRAME_BYTES: u32 = 64 << 10;

#[derive(Clone)]
pub struct Http2 {
    client: legacy::Client<Connector, Full<Bytes>>,
    received: Arc<AtomicU64>,
    /// What a paused stream may hold unread, and what keeps a busy one full over a long round trip.
    pub window: u32,
}

impl Http2 {
    fn new(storage: &Storage, window: u32) -> Self {
        let received = Arc::default();
        let client = legacy::Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .http2_only(true)
            .http2_initial_stream_window_size(window)
            .http2_initial_connection_window_size(CONNECTION_WINDOW)
            .http2_max_frame_size(MAX_FRAME_BYTES)
            .build(storage.0.connector.counting(&received));
        Self {
            client,
            received,
            window,
        }
    }
}

/// Its connection goes back to its `Storage` when it is dropped.
pub struct Channel {
    storage: Storage,
    connection: Mutex<Http2>,
    pool: Pool,
}

impl Channel {
    pub(super) fn new(storage: Storage, idle: Option<Http2>, window: u32) -> Self {
        let connection = Mutex::new(idle.unwrap_or_else(|| Http2::new(&storage, window)));
        Self {
            storage,
            connection,
            pool: Pool::default(),
        }
    }

    /// The bytes that have come over the socket, whether or not any stream has been read.
    pub fn bytes_received(&self) -> u64 {
        lock(&self.connection).received.load(Ordering::Relaxed)
    }

    pub fn stream_window(&self) -> u32 {
        lock(&self.connection).window
    }

    pub async fn create_read_session(
        &self,
        request: CreateReadSessionRequest,
    ) -> Result<ReadSession, Fault> {
        let table = request
            .read_session
            .as_ref()
            .map_or("", |session| &session.table);
        let routing = format!("read_session.table={}", escape(table));
        let mut replies = self.call("CreateReadSession", &routing, &request).await?;
        match (replies.next().await?, replies.next::<ReadSession>().await?) {
            (Some(session), None) => Ok(session),
            _ => Err(Fault::malformed(
                "CreateReadSession didn't give one session",
            )),
        }
    }

    pub async fn read_rows(&self, stream: &str, offset: u64) -> Result<Replies<'_>, Fault> {
        let request = ReadRowsRequest {
            read_stream: stream.to_owned(),
            offset: offset.cast_signed(),
        };
        self.call(
            "ReadRows",
            &format!("read_stream={}", escape(stream)),
            &request,
        )
        .await
    }

    async fn call(
        &self,
        method: &str,
        routing: &str,
        message: &impl Message,
    ) -> Result<Replies<'_>, Fault> {
        let shared = &self.storage.0;
        let length = (message.encoded_len() as u32).to_be_bytes();
        let body = [&[0][..], &length, &message.encode_to_vec()].concat();
        let mut request = Request::post(format!("{}{READ_SERVICE}/{method}", shared.origin))
            .header(CONTENT_TYPE, "application/grpc")
            .header(TE, "trailers")
            .header(USER_AGENT, transport::USER_AGENT)
            .header("x-goog-request-params", routing)
            .body(Full::from(body))
            .map_err(|why| {
                Error::new(
                    ErrorKind::InvalidRequest,
                    format!("a request can't be formed: {why}"),
                )
            })?;
        let credentials = shared.identity.headers().await?;
        request.headers_mut().extend(credentials.clone());

        let response = lock(&self.connection).client.request(request);
        let (head, body) = match self.unless_silent(response).await? {
            Ok(response) => response.into_parts(),
            Err(cause) if cause.is_connect() => {
                let host = shared.origin.authority().map_or("", |host| host.as_str());
                return Err(shared.connector.fault(host, &cause));
            }
            Err(cause) => return Err(broken(root_cause(&cause))),
        };
        let is_empty = body.is_end_stream();
        let mut replies = Replies {
            channel: self,
            credentials,
            body: Some(body),
            framing: Framing::default(),
        };
        let content_type = head.headers.get(CONTENT_TYPE).map(|name| name.as_bytes());
        let is_grpc = head.status == StatusCode::OK
            && content_type.is_some_and(|name| name.starts_with(b"application/grpc"));
        // Only a call that ends at once has its status among the headers.
        match status::stated(&head.headers) {
            Some(Err(fault)) => replies.end(Err(fault))?,
            _ if !is_grpc => replies.end(Err(status::of_http(head.status)))?,
            Some(Ok(())) if is_empty => replies.end(Ok(()))?,
            _ => {}
        }
        Ok(replies)
    }

    /// A connection may be dead without saying so, so after a silence later calls get a new one.
    async fn unless_silent<T>(&self, answer: impl Future<Output = T>) -> Result<T, Fault> {
        let silence = self.storage.0.silence;
        timeout(silence, answer).await.map_err(|_| {
            let mut connection = lock(&self.connection);
            *connection = Http2::new(&self.storage, connection.window);
            let message = format!("Storage Read sent nothing for {silence:?}");
            Fault::lost(Error::new(ErrorKind::Unavailable, message))
        })
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.storage.give_back(lock(&self.connection).clone());
    }
}

fn broken(why: impl std::fmt::Display) -> Fault {
    Fault::lost(Error::new(
        ErrorKind::Unavailable,
        format!("Storage Read broke off: {why}"),
    ))
}

/// The replies to one call.
pub struct Replies<'a> {
    channel: &'a Channel,
    credentials: HeaderMap,
    /// `None` once the status has come.
    body: Option<Incoming>,
    framing: Framing,
}

impl Replies<'_> {
    /// Waits for the next message to begin, and gives its length. `None` as from `next`.
    pub async fn next_length(&mut self) -> Result<Option<usize>, Fault> {
        self.until(Framing::next_length).await
    }

    /// `None` only if the server ended the call with status OK.
    pub async fn next<T: Message + Default>(&mut self) -> Result<Option<T>, Fault> {
        let pool = &self.channel.pool;
        let message = self.until(|framing| framing.next(pool)).await?;
        message.map(T::decode).transpose().map_err(Fault::malformed)
    }

    /// Waits for as long as bytes keep coming, since one message can take minutes on a slow line.
    async fn until<T>(
        &mut self,
        take: impl Fn(&mut Framing) -> Result<Option<T>, Fault>,
    ) -> Result<Option<T>, Fault> {
        while let Some(body) = &mut self.body {
            if let Some(taken) = take(&mut self.framing)? {
                return Ok(Some(taken));
            }
            let no_status = || broken("the call ended without a grpc-status");
            let frame = self
                .channel
                .unless_silent(body.frame())
                .await?
                .ok_or_else(no_status)?;
            match frame
                .map_err(|cause| broken(root_cause(&cause)))?
                .into_data()
            {
                Ok(data) => self.framing.feed(data),
                Err(last) => self.end(
                    last.trailers_ref()
                        .and_then(status::stated)
                        .ok_or_else(no_status)?,
                )?,
            }
        }
        Ok(None)
    }

    fn end(&mut self, outcome: Result<(), Fault>) -> Result<(), Fault> {
        self.body = None;
        match outcome {
            Ok(()) if !self.framing.is_between_messages() => {
                Err(broken("the call ended inside a message"))
            }
            outcome => outcome.map_err(|fault| {
                self.channel
                    .storage
                    .0
                    .identity
                    .review(fault, &self.credentials)
            }),
        }
    }
}
