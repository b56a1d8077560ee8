//! One HTTP/2 connection to the Storage API, and single attempts at its calls.

use std::sync::Arc;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use bigquery_resultset::{Error, ErrorKind};
use futures_util::future::BoxFuture;
use http::uri::PathAndQuery;
use http::{HeaderMap, HeaderValue};
use http_body_util::BodyExt;
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use tokio::time::timeout;
use tonic::body::Body;
use tonic::client::Grpc;
use tonic::metadata::MetadataMap;
use tonic::{Code, Extensions, Request, Status, Streaming};
use tonic_prost::ProstCodec;
use tower_service::Service;

use super::proto::{CreateReadSessionRequest, ReadRowsRequest, ReadRowsResponse, ReadSession};
use super::{Storage, status};
use crate::lock;
use crate::retry::Fault;
use crate::transport::{Connector, USER_AGENT, escape};

const CREATE_READ_SESSION: &str =
    "/google.cloud.bigquery.storage.v1.BigQueryRead/CreateReadSession";
const READ_ROWS: &str = "/google.cloud.bigquery.storage.v1.BigQueryRead/ReadRows";

/// BigQuery sends at most 128 MB at a time.
const MAX_MESSAGE_BYTES: usize = 256 << 20;
/// Above the sum of the streams' windows, so that paused streams never starve the others.
const CONNECTION_WINDOW: u32 = (1 << 31) - 1;
const MAX_FRAME_BYTES: u32 = 1 << 20;

#[derive(Clone)]
pub struct Http2 {
    client: legacy::Client<Connector, Body>,
    received: Arc<AtomicU64>,
    /// What a paused stream may hold unread, and what keeps a busy one full over a long round trip.
    pub window: u32,
}

/// Goes back to its `Storage` when dropped.
pub struct Channel {
    storage: Storage,
    connection: Mutex<Http2>,
}

impl Channel {
    pub(super) fn new(storage: Storage, idle: Option<Http2>, window: u32) -> Self {
        let connection = Mutex::new(idle.unwrap_or_else(|| connection(&storage, window)));
        Self {
            storage,
            connection,
        }
    }

    /// The bytes that have come over the socket, whether or not any stream has been read.
    pub fn bytes_received(&self) -> u64 {
        lock(&self.connection).received.load(Ordering::Relaxed)
    }

    pub fn stream_window(&self) -> u32 {
        lock(&self.connection).window
    }

    fn current(&self) -> Http2 {
        lock(&self.connection).clone()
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
        let (mut grpc, call) = self.prepare().await?;
        let path = PathAndQuery::from_static(CREATE_READ_SESSION);
        let reply = grpc.unary(
            call.request(request, &routing)?,
            path,
            ProstCodec::default(),
        );
        Ok(call.answer(reply).await?.into_inner())
    }

    pub async fn read_rows(&self, stream: &str, offset: u64) -> Result<RowMessages<'_>, Fault> {
        let request = ReadRowsRequest {
            read_stream: stream.to_owned(),
            offset: offset.cast_signed(),
        };
        let routing = format!("read_stream={}", escape(stream));
        let (mut grpc, call) = self.prepare().await?;
        let path = PathAndQuery::from_static(READ_ROWS);
        let reply = grpc.server_streaming(
            call.request(request, &routing)?,
            path,
            ProstCodec::default(),
        );
        let messages = call.answer(reply).await?.into_inner();
        Ok(RowMessages { messages, call })
    }

    async fn prepare(&self) -> Result<(Grpc<Listening>, Call<'_>), Fault> {
        let shared = &self.storage.0;
        let call = Call {
            channel: self,
            credentials: shared.identity.headers().await?,
            heard: Arc::default(),
        };
        let service = Listening {
            connection: self.current(),
            heard: Arc::clone(&call.heard),
        };
        let grpc = Grpc::with_origin(service, shared.origin.clone());
        Ok((grpc.max_decoding_message_size(MAX_MESSAGE_BYTES), call))
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.storage.give_back(self.current());
    }
}

fn connection(storage: &Storage, window: u32) -> Http2 {
    let received = Arc::default();
    let client = legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .http2_only(true)
        .http2_initial_stream_window_size(window)
        .http2_initial_connection_window_size(CONNECTION_WINDOW)
        .http2_max_frame_size(MAX_FRAME_BYTES)
        .build(storage.0.connector.counting(&received));
    Http2 {
        client,
        received,
        window,
    }
}

/// One attempt at one call.
struct Call<'a> {
    channel: &'a Channel,
    credentials: HeaderMap,
    /// Whether any bytes have come since this was last cleared.
    heard: Arc<AtomicBool>,
}

impl Call<'_> {
    fn request<T>(&self, message: T, routing: &str) -> Result<Request<T>, Error> {
        let routing = HeaderValue::from_str(routing).map_err(|why| {
            Error::new(
                ErrorKind::InvalidRequest,
                format!("a request can't be formed: {why}"),
            )
        })?;
        let mut headers = self.credentials.clone();
        headers.insert("x-goog-request-params", routing);
        Ok(Request::from_parts(
            MetadataMap::from_headers(headers),
            Extensions::new(),
            message,
        ))
    }

    /// Waits for as long as bytes keep coming, since one message can take minutes on a slow line.
    async fn answer<T>(&self, reply: impl Future<Output = Result<T, Status>>) -> Result<T, Fault> {
        let (mut reply, silence) = (std::pin::pin!(reply), self.channel.storage.0.silence);
        loop {
            self.heard.store(false, Ordering::Relaxed);
            match timeout(silence, &mut reply).await {
                Ok(answer) => return answer.map_err(|status| self.fault(&status)),
                Err(_) if self.heard.load(Ordering::Relaxed) => {}
                Err(_) => return Err(self.fell_silent(silence)),
            }
        }
    }

    /// The connection may be dead without saying so, so later calls get a new one.
    fn fell_silent(&self, silence: Duration) -> Fault {
        let Channel {
            storage,
            connection: current,
        } = self.channel;
        let mut current = lock(current);
        *current = connection(storage, current.window);
        let message = format!("Storage Read sent nothing for {silence:?}");
        Fault::lost(Error::new(ErrorKind::Unavailable, message))
    }

    fn fault(&self, status: &Status) -> Fault {
        let shared = &self.channel.storage.0;
        let cause = std::error::Error::source(status)
            .and_then(|cause| cause.downcast_ref::<legacy::Error>());
        if let Some(cause) = cause.filter(|cause| cause.is_connect()) {
            let host = shared.origin.authority().map_or("", |host| host.as_str());
            return shared.connector.fault(host, cause);
        }
        let mut fault = status::fault(status);
        if status.code() == Code::Unauthenticated {
            fault.retry = shared.identity.refused(&self.credentials);
        }
        fault
    }
}

/// The replies to one `ReadRows` call.
pub struct RowMessages<'a> {
    messages: Streaming<ReadRowsResponse>,
    call: Call<'a>,
}

impl RowMessages<'_> {
    /// `None` only if the server ended the stream with status OK.
    pub async fn next(&mut self) -> Result<Option<ReadRowsResponse>, Fault> {
        self.call.answer(self.messages.message()).await
    }
}

/// The connection as tonic uses it, noting each arrival of bytes.
struct Listening {
    connection: Http2,
    heard: Arc<AtomicBool>,
}

impl Service<http::Request<Body>> for Listening {
    type Response = http::Response<Body>;
    type Error = legacy::Error;
    type Future = BoxFuture<'static, Result<Self::Response, legacy::Error>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), legacy::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, mut request: http::Request<Body>) -> Self::Future {
        let agent = HeaderValue::from_static(USER_AGENT);
        request
            .headers_mut()
            .insert(http::header::USER_AGENT, agent);
        let (reply, heard) = (
            self.connection.client.request(request),
            Arc::clone(&self.heard),
        );
        let note = move |frame| {
            heard.store(true, Ordering::Relaxed);
            frame
        };
        Box::pin(async { Ok(reply.await?.map(|body| Body::new(body.map_frame(note)))) })
    }
}
