//! Reading over Storage Read: a session, and as many of its streams at once as the cursor can use.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use bigquery_resultset::{Column, Columns, Error, ErrorKind, Result, SqlType};
use futures_util::FutureExt;
use tokio::task::JoinSet;
use tracing::Instrument;

use super::buffer::{Lease, Sink};
use crate::decode::{IpcDecoder, IpcMessage};
use crate::rest::TableRef;
use crate::retry::Fault;
use crate::storage::Channel;
use crate::storage::proto::{
    ArrowSerializationOptions, CompressionCodec, CreateReadSessionRequest, DataFormat,
    ReadRowsResponse, ReadSession, TableReadOptions,
};
use crate::{Client, Compression};

const FIRST_STREAMS: usize = 2;
/// The streams double each time that the cursor is found waiting this long after it began to.
const RAMP_INTERVAL: Duration = Duration::from_millis(4);
/// Fewer rows than this aren't worth a stream of their own.
const ROWS_A_STREAM: u64 = 25_000;

#[derive(Clone)]
pub struct SessionRequest {
    table: TableRef,
    selected: Vec<String>,
    filter: Option<String>,
    ordered: bool,
    expected_rows: Option<u64>,
    /// A refusal then lies with the caller's roles or network, not with one table.
    is_own_result: bool,
}

impl SessionRequest {
    pub fn of_result(table: TableRef, ordered: bool, expected_rows: Option<u64>) -> Self {
        Self {
            ordered,
            is_own_result: true,
            ..Self::of_table(table, Vec::new(), None, expected_rows)
        }
    }

    pub fn of_table(
        table: TableRef,
        selected: Vec<String>,
        filter: Option<String>,
        expected_rows: Option<u64>,
    ) -> Self {
        Self {
            table,
            selected,
            filter,
            ordered: false,
            expected_rows,
            is_own_result: false,
        }
    }

    fn message(&self, client: &Client) -> CreateReadSessionRequest {
        let config = client.config();
        let most = if self.ordered {
            1
        } else {
            config.max_streams as u64
        };
        let preferred = self
            .expected_rows
            .map_or(most, |rows| (rows / ROWS_A_STREAM).clamp(1, most));
        let codec = match config.compression {
            Compression::Lz4 => CompressionCodec::Lz4Frame,
            Compression::Zstd => CompressionCodec::Zstd,
            Compression::None => CompressionCodec::Unspecified,
        };
        CreateReadSessionRequest {
            // The reader pays, whoever owns the table.
            parent: format!("projects/{}", client.project()),
            max_stream_count: most as i32,
            preferred_min_stream_count: preferred as i32,
            read_session: Some(ReadSession {
                table: self.table.resource_name(),
                data_format: DataFormat::Arrow.into(),
                read_options: Some(TableReadOptions {
                    selected_fields: self.selected.clone(),
                    row_restriction: self.filter.clone().unwrap_or_default(),
                    arrow_serialization_options: Some(ArrowSerializationOptions {
                        buffer_compression: codec.into(),
                    }),
                }),
                ..ReadSession::default()
            }),
        }
    }

    fn note_refusal(&self, client: &Client, error: &Error) {
        if let Some(storage) = client.storage().filter(|_| self.is_own_result) {
            storage.remember_refusal(error);
        }
    }
}

pub struct Session {
    request: SessionRequest,
    columns: Columns,
    streams: Vec<Stream>,
    reader: Arc<StreamReader>,
}

#[derive(Clone)]
struct Stream {
    name: String,
    /// The rows received so far.
    offset: u64,
}

type Running = JoinSet<Result<Stream>>;

/// What a session's streams share.
struct StreamReader {
    client: Client,
    channel: Channel,
    decoder: Arc<IpcDecoder>,
    may_fall_back: bool,
    /// The memory that the latest message took, and so the next one likely will. 0 before the first.
    message_bytes: AtomicUsize,
    row_sent: AtomicBool,
}

impl Session {
    /// With `may_fall_back`, faults before the first row are given up on soon.
    pub async fn create(
        client: &Client,
        request: SessionRequest,
        columns: &Columns,
        may_fall_back: bool,
    ) -> Result<Self> {
        let unreachable = || Error::new(ErrorKind::Config, "there is no storage_endpoint");
        let channel = client.storage().ok_or_else(unreachable)?.channel();
        let retry = client.config().retry;
        let retry = if may_fall_back { retry.brief() } else { retry };
        let created = retry
            .run(|| channel.create_read_session(request.message(client)))
            .await;
        let session = created
            .map_err(Error::from)
            .inspect_err(|error| request.note_refusal(client, error))?;

        let streams: Vec<Stream> = session
            .streams
            .into_iter()
            .map(|stream| Stream {
                name: stream.name,
                offset: 0,
            })
            .collect();
        if request.ordered && streams.len() > 1 {
            let why = format!("a sorted result was split over {} streams", streams.len());
            return Err(Fault::malformed(why).into());
        }
        let schema = session.arrow_schema.unwrap_or_default().serialized_schema;
        let reader = StreamReader {
            client: client.clone(),
            channel,
            decoder: Arc::new(IpcDecoder::new(&schema, columns)?),
            may_fall_back,
            message_bytes: AtomicUsize::new(0),
            row_sent: AtomicBool::new(false),
        };
        Ok(Self {
            request,
            columns: columns.clone(),
            streams,
            reader: Arc::new(reader),
        })
    }

    /// Reads every stream. `row_sent` tells afterwards whether any row has gone to the cursor.
    pub async fn read(self, sink: &Sink, row_sent: &mut bool) -> Result<()> {
        let mut running = JoinSet::new();
        let outcome = self.read_every_row(sink, &mut running).await;
        // A stream that is still running could send a row after the question has been answered.
        running.shutdown().await;
        *row_sent = self.reader.row_sent.load(Relaxed);
        if let (Err(error), false) = (&outcome, *row_sent) {
            self.request.note_refusal(&self.reader.client, error);
        }
        outcome.map_err(|error| blame_intervals(error, &self.columns))
    }

    /// A stream can end early and still say OK. So unless the rows are known to be all there,
    /// each stream is asked for more, until none has any.
    async fn read_every_row(&self, sink: &Sink, running: &mut Running) -> Result<()> {
        let request = &self.request;
        let expected = request.expected_rows.filter(|_| request.filter.is_none());
        let (mut streams, mut received_before) = (self.streams.clone(), None);
        loop {
            streams = self.read_streams(streams, sink, running).await?;
            let received: u64 = streams.iter().map(|stream| stream.offset).sum();
            if expected.is_some_and(|expected| received >= expected) {
                return Ok(());
            }
            if received_before.replace(received) != Some(received) {
                continue;
            }
            let Some(expected) = expected else {
                return Ok(());
            };
            let message = format!("Storage Read ended after {received} of {expected} rows");
            if request.is_own_result {
                return Err(Error::new(ErrorKind::Protocol, message));
            }
            sink.warn(format!(
                "{message}: the table has changed, or a policy hides rows"
            ));
            return Ok(());
        }
    }

    /// Reads each stream from its offset to its end, and gives them back.
    async fn read_streams(
        &self,
        streams: Vec<Stream>,
        sink: &Sink,
        running: &mut Running,
    ) -> Result<Vec<Stream>> {
        let most = self.reader.client.config().max_streams;
        let (mut unread, mut wanted) = (streams.into_iter(), FIRST_STREAMS.min(most));
        let mut finished = Vec::new();
        loop {
            for stream in unread.by_ref().take(wanted - running.len()) {
                let span = tracing::debug_span!("bigquery.stream", stream = stream.name);
                running.spawn(
                    Arc::clone(&self.reader)
                        .read(stream, sink.clone())
                        .instrument(span),
                );
            }
            let cursor_starves = async {
                sink.until_cursor_waits().await;
                tokio::time::sleep(RAMP_INTERVAL).await;
                sink.cursor_waits()
            };
            tokio::select! {
                ended = running.join_next() => match ended {
                    Some(Ok(outcome)) => finished.push(outcome?),
                    Some(Err(why)) => {
                        return Err(Error::new(ErrorKind::Other, format!("a stream ended early: {why}")));
                    }
                    None => return Ok(finished),
                },
                starves = cursor_starves, if wanted < most && unread.len() > 0 => {
                    if starves {
                        wanted = most.min(wanted * 2);
                    }
                }
            }
        }
    }
}

/// Storage Read fails the stream on an INTERVAL that Arrow can't hold, and names no column.
fn blame_intervals(error: Error, columns: &Columns) -> Error {
    let is_overflow = error.reason().is_some_and(|code| {
        code == "OutOfRange" || error.message().to_lowercase().contains("interval")
    });
    let suspects = interval_paths(columns);
    if !is_overflow || suspects.is_empty() {
        return error;
    }
    error
        .with_kind(ErrorKind::Conversion)
        .with_context(format_args!(
            "column `{}` may hold an INTERVAL past Arrow's 2,562,047 hours",
            suspects.join("` or `")
        ))
}

fn interval_paths(columns: &[Column]) -> Vec<String> {
    let paths = |column: &Column| match column.sql_type().element() {
        SqlType::Interval => vec![column.name().to_owned()],
        _ => interval_paths(column.children())
            .iter()
            .map(|inner| format!("{}.{inner}", column.name()))
            .collect(),
    };
    columns.iter().flat_map(paths).collect()
}

impl StreamReader {
    /// Reads one stream to its end, resuming at the exact row after a break.
    async fn read(self: Arc<Self>, mut stream: Stream, sink: Sink) -> Result<Stream> {
        let retry = self.client.config().retry;
        let (mut backoff, mut brief) = (retry.backoff(), retry.brief().backoff());
        loop {
            let resumed_at = stream.offset;
            let Err(fault) = self.read_from(&mut stream, &sink).await else {
                return Ok(stream);
            };
            if stream.offset > resumed_at {
                backoff = retry.backoff();
            }
            match self.may_fall_back && !self.row_sent.load(Relaxed) {
                true => brief.pause(fault).await?,
                false => backoff.pause(fault).await?,
            }
        }
    }

    async fn read_from(&self, stream: &mut Stream, sink: &Sink) -> Result<(), Fault> {
        let mut messages = self.channel.read_rows(&stream.name, stream.offset).await?;
        loop {
            // Until it is polled, a stream holds only its HTTP/2 window. While no message has shown
            // its size, two are read at a time.
            let estimate = || match self.message_bytes.load(Relaxed) {
                0 => sink.limit() / 2,
                bytes => bytes,
            };
            let lease = sink.lease(estimate).await;
            match messages.next().await? {
                Some(reply) => stream.offset += self.forward(reply, lease, sink).await?,
                None => return Ok(()),
            }
        }
    }

    /// Queues a reply's rows for the cursor while they decode, and says how many they are.
    async fn forward(&self, reply: ReadRowsResponse, mut lease: Lease, sink: &Sink) -> Result<u64> {
        let bytes = reply
            .arrow_record_batch
            .unwrap_or_default()
            .serialized_record_batch;
        let message = (!bytes.is_empty())
            .then(|| IpcMessage::parse(&bytes))
            .transpose()?;
        let rows = message.as_ref().map_or(0, |message| message.rows as u64);
        if reply.row_count != 0 && u64::try_from(reply.row_count) != Ok(rows) {
            let why = format!(
                "a Storage Read message says {} rows, and holds {rows}",
                reply.row_count
            );
            return Err(Fault::malformed(why).into());
        }
        let Some(message) = message.filter(|_| rows > 0) else {
            return Ok(0);
        };
        let memory = message.wire_bytes + message.inflated_bytes;
        self.message_bytes.store(memory, Relaxed);
        lease.resize(memory);

        let decoder = Arc::clone(&self.decoder);
        let decoding = self
            .client
            .rest()
            .decoders
            .start(memory, move || decoder.decode(message))
            .await;
        self.row_sent.store(true, Relaxed);
        sink.send_decoding(Box::pin(decoding.map(Result::flatten)), lease);
        Ok(rows)
    }
}
