//! Tables whose bytes are made once and then reused, so that serving them costs next to nothing.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{hash::Hash, io::Write, ops::Range};

use arrow_ipc::CompressionType;
use bytes::Bytes;
use flate2::{Compression, Crc, write::DeflateEncoder};

use super::json_rows::{self, Timestamps};
use super::schema::Schema;
use super::table::{PAGE_BYTES, Page, Render, Table};
use super::value::{Value, conform};
use super::{arrow_rows, grpc_wire};

/// Eight times deflate's window, so that starting afresh at each segment costs little.
const SEGMENT_BYTES: usize = 256 << 10;

/// Rows that repeat to make tables of any length, for benchmarks. Cheap to clone.
///
/// The server keeps each batch, page and gzip segment that it makes of them, so only the first
/// read is slow. Their pages are never indented, whatever `prettyPrint` says.
#[derive(Clone)]
pub struct Block(Arc<Prepared>);

impl Block {
    /// Panics without rows, or on a value that doesn't fit its column.
    pub fn new(schema: impl Into<Schema>, rows: impl IntoIterator<Item = Vec<Value>>) -> Self {
        let schema = schema.into();
        let rows = Vec::from_iter(rows.into_iter().map(|row| conform(&schema.0, row)));
        assert!(!rows.is_empty(), "a block needs rows");
        Block(Arc::new(Prepared {
            schema: Arc::new(schema),
            rows,
            texts: Cache::default(),
            batches: Cache::default(),
        }))
    }

    /// A table of `len` rows that goes through the block again and again.
    pub fn repeated(&self, len: usize) -> Table {
        Table::rendered(self.0.schema.clone(), len, self.0.clone())
    }

    /// The mean bytes of a row on a Storage Read stream with messages of `message_rows` rows.
    pub fn bytes_per_row(&self, message_rows: usize, codec: Option<CompressionType>) -> f64 {
        let (block, len) = (&self.0, self.0.rows.len());
        let columns = Vec::from_iter(0..block.schema.0.len());
        let bytes: usize = (0..len)
            .step_by(message_rows)
            .filter_map(|at| block.frame(at..len.min(at + message_rows), &columns, codec))
            .map(|frame| frame.len())
            .sum();
        bytes as f64 / len as f64
    }
}

struct Prepared {
    schema: Arc<Schema>,
    rows: Vec<Vec<Value>>,
    texts: Cache<(Vec<usize>, Timestamps), Text>,
    batches: Cache<BatchKey, Result<Batch, String>>,
}

type BatchKey = (Range<usize>, Vec<usize>, Option<CompressionType>);

struct Batch {
    arrow: Vec<u8>,
    frame: Bytes,
}

impl Prepared {
    fn batch(
        &self,
        rows: Range<usize>,
        columns: &[usize],
        codec: Option<CompressionType>,
    ) -> Arc<Result<Batch, String>> {
        let (start, count) = (rows.start % self.rows.len(), rows.len());
        let key = (start..start + count, columns.to_vec(), codec);
        self.batches.get(key, || {
            let rows = Vec::from_iter(self.rows.iter().cycle().skip(start).take(count).cloned());
            let arrow = arrow_rows::batch_message(&self.schema, columns, &rows, codec)
                .map_err(|error| error.to_string())?;
            let frame = grpc_wire::rows_frame(arrow.clone(), count, None);
            Ok(Batch { arrow, frame })
        })
    }

    fn text(&self, columns: &[usize], timestamps: Timestamps) -> Text {
        let (mut json, mut starts) = (Vec::new(), Vec::new());
        for row in &self.rows {
            starts.push(json.len());
            let cells = columns.iter().map(|&at| (&self.schema.0[at], &row[at]));
            json_rows::write_row(&mut json, cells, timestamps);
            json.push(b',');
        }
        let (block_bytes, block_rows) = (json.len(), self.rows.len());
        while json.len() < block_bytes + block_bytes.max(PAGE_BYTES) {
            let shift = json.len();
            json.extend_from_within(..block_bytes);
            starts.extend_from_within(..block_rows);
            let first = starts.len() - block_rows;
            starts[first..].iter_mut().for_each(|at| *at += shift);
        }
        starts.push(json.len());
        Text {
            json: json.into(),
            starts,
            segments: Cache::default(),
        }
    }
}

impl Render for Prepared {
    fn page(&self, rows: Range<usize>, columns: &[usize], timestamps: Timestamps) -> Page {
        if rows.is_empty() {
            return Page::default();
        }
        let key = (columns.to_vec(), timestamps);
        let text = self.texts.get(key, || self.text(columns, timestamps));
        let starts = &text.starts[rows.start % self.rows.len()..];
        let fitting = starts[1..].partition_point(|next| next - 1 - starts[0] <= PAGE_BYTES);
        let count = fitting.clamp(1, rows.len());
        let range = starts[0]..starts[count] - 1;
        Page {
            json: text.json.slice(range.clone()),
            rows: count,
            prepared: Some(Excerpt { text, range }),
        }
    }

    fn message(
        &self,
        rows: Range<usize>,
        columns: &[usize],
        codec: Option<CompressionType>,
    ) -> Result<Vec<u8>, String> {
        match &*self.batch(rows, columns, codec) {
            Ok(batch) => Ok(batch.arrow.clone()),
            Err(message) => Err(message.clone()),
        }
    }

    fn frame(
        &self,
        rows: Range<usize>,
        columns: &[usize],
        codec: Option<CompressionType>,
    ) -> Option<Bytes> {
        let batch = self.batch(rows, columns, codec);
        (*batch).as_ref().ok().map(|batch| batch.frame.clone())
    }
}

/// The block as JSON, a comma after each row, repeated until every page is one slice of it.
struct Text {
    json: Bytes,
    /// Where each row starts, and then the end.
    starts: Vec<usize>,
    segments: Cache<Range<usize>, Segment>,
}

/// A page's place in a prepared text.
pub(super) struct Excerpt {
    text: Arc<Text>,
    range: Range<usize>,
}

impl Excerpt {
    /// One gzip member that holds `head`, the page and `tail`.
    pub fn gzip(&self, head: &[u8], tail: &[u8]) -> Vec<u8> {
        const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
        const EMPTY_LAST_BLOCK: [u8; 2] = [3, 0];
        let (mut gzip, mut crc) = (HEADER.to_vec(), Crc::new());
        let mut append = |segment: &Segment| {
            gzip.extend_from_slice(&segment.deflated);
            crc.combine(&segment.crc);
        };
        append(&Segment::new(head));
        let Excerpt { text, range } = self;
        for index in range.start / SEGMENT_BYTES..range.end.div_ceil(SEGMENT_BYTES) {
            let start = index * SEGMENT_BYTES;
            let part = range.start.max(start)..range.end.min(start + SEGMENT_BYTES);
            let deflate = || Segment::new(&text.json[part.clone()]);
            append(&text.segments.get(part.clone(), deflate));
        }
        append(&Segment::new(tail));
        gzip.extend(EMPTY_LAST_BLOCK);
        gzip.extend(crc.sum().to_le_bytes());
        gzip.extend(crc.amount().to_le_bytes());
        gzip
    }
}

/// Deflate blocks that end on a byte and refer to nothing before them, so that any can be joined.
struct Segment {
    deflated: Vec<u8>,
    crc: Crc,
}

impl Segment {
    fn new(plain: &[u8]) -> Self {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
        (encoder.write_all(plain).and_then(|()| encoder.flush())).expect("a Vec takes every write");
        let mut crc = Crc::new();
        crc.update(plain);
        let deflated = std::mem::take(encoder.get_mut());
        Segment { deflated, crc }
    }
}

/// Makes each value once, without holding up those who want another.
struct Cache<K, V>(Mutex<HashMap<K, Slot<V>>>);

type Slot<V> = Arc<OnceLock<Arc<V>>>;

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Cache(Mutex::default())
    }
}

impl<K: Eq + Hash, V> Cache<K, V> {
    fn get(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = slots.entry(key).or_default().clone();
        drop(slots);
        slot.get_or_init(|| Arc::new(make())).clone()
    }
}
