//! Reading over REST: pages by position, several at once, or one after another by token.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bigquery_resultset::{Columns, Error, ErrorKind, Result};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::buffer::{Lease, Sink};
use crate::Client;
use crate::decode::{Page, has_picoseconds};
use crate::rest::{Call, Rest};
use crate::retry::Fault;

const MOST_PAGES_IN_FLIGHT: u64 = 16;
/// Rows may suddenly grow, and fill every page in flight to the server's cap of 10 MB. So a small
/// buffer has few pages in flight, however small they have been.
const BUFFER_BYTES_A_PAGE: u64 = 4 << 20;
/// A page in flight is in memory as JSON and as Arrow, which is smaller.
const MEMORY_PER_JSON_BYTE: u64 = 2;
/// Smaller pages would spend the request quota, and larger ones the server cuts short.
const PAGE_JSON_BYTES: Range<u64> = 64 << 10..8 << 20;
const MOST_ROWS_A_PAGE: u64 = 100_000;
/// A page's size until the size of a row is known, and the least that is worth splitting off.
const FEW_ROWS: u64 = 1000;
const MOST_EMPTY_PAGES: u32 = 12;

/// Fetches single pages of one result or table.
pub struct Pager {
    client: Client,
    call: Call,
    columns: Columns,
    order: Option<Vec<usize>>,
}

/// All that is needed to read the rows over REST.
pub struct Paging {
    pager: Arc<Pager>,
    first: Option<Page>,
    way: Way,
}

enum Way {
    ByPosition { end: u64 },
    ByToken { limit: Option<u64> },
}

enum Start {
    Row(u64),
    Token(String),
}

impl Pager {
    /// `call` is `tabledata.list` or `getQueryResults`, and `columns` are those that it sends.
    pub fn new(client: &Client, call: Call, columns: &Columns) -> Self {
        let call = match has_picoseconds(columns) {
            true => call.with("formatOptions.timestampOutputFormat", "ISO8601_STRING"),
            false => call.with("formatOptions.useInt64Timestamp", true),
        };
        Self {
            client: client.clone(),
            call,
            columns: columns.clone(),
            order: None,
        }
    }

    /// Gives the columns that are sent at these positions, in this order.
    pub fn reordered(self, order: Vec<usize>) -> Self {
        Self {
            order: Some(order),
            ..self
        }
    }

    pub fn by_position(self, first: Page, end: u64) -> Paging {
        Paging {
            pager: Arc::new(self),
            first: Some(first),
            way: Way::ByPosition { end },
        }
    }

    pub fn by_token(self, first: Option<Page>, limit: Option<u64>) -> Paging {
        let first = first.filter(|first| !first.lacks_picoseconds);
        Paging {
            pager: Arc::new(self),
            first,
            way: Way::ByToken { limit },
        }
    }

    /// The JSON bytes of one row, as this page shows or its columns suggest.
    pub fn row_bytes(page: &Page) -> u64 {
        match page.rows() {
            0 => 25 * page.columns.len() as u64,
            rows => (page.json_bytes as u64).div_ceil(rows),
        }
    }

    fn rest(&self) -> &Rest {
        self.client.rest()
    }

    /// One page of at most `rows` rows. It is empty only if it has no token.
    async fn fetch(&self, mut start: Start, rows: u64) -> Result<Page> {
        for empty_pages in 0..MOST_EMPTY_PAGES {
            let call = match &start {
                Start::Row(0) => self.call.clone(),
                Start::Row(row) => self.call.clone().with("startIndex", row),
                Start::Token(token) => self.call.clone().with("pageToken", token),
            };
            let mut page = self.request(&call.with("maxResults", rows), rows).await?;
            let token = page.header.page_token();
            match token {
                None if page.rows() == 0 && page.header.total_rows().is_none() => {
                    return Err(
                        Fault::malformed("a page has neither rows nor a count of them").into(),
                    );
                }
                Some(token) if page.rows() == 0 => start = Start::Token(token.to_owned()),
                _ => {
                    if let Some(order) = &self.order {
                        page.batch = page.batch.project(order).map_err(Fault::malformed)?;
                    }
                    return Ok(page);
                }
            }
            tokio::time::sleep(Duration::from_millis(20) * empty_pages).await;
        }
        let message =
            format!("the server sent {MOST_EMPTY_PAGES} empty pages in a row, and no more rows");
        Err(Error::new(ErrorKind::Protocol, message))
    }

    async fn request(&self, call: &Call, rows: u64) -> Result<Page, Fault> {
        let attempt = || async {
            self.rest().page_pace.wait().await;
            let columns = self.columns.clone();
            self.rest()
                .attempt(call, move |body| Page::later(body, columns, rows as usize))
                .await
        };
        self.rest().retry.run(attempt).await
    }

    /// The first rows of `range`: at least one, and no more than it has.
    async fn fetch_from(
        self: Arc<Self>,
        range: Range<u64>,
        mut lease: Lease,
    ) -> Result<(Page, Lease)> {
        let (start, asked) = (range.start, range.end - range.start);
        let page = self.fetch(Start::Row(start), asked).await?;
        if !(1..=asked).contains(&page.rows()) {
            let message = format!(
                "asked for {asked} rows from row {start} on, the server sent {}",
                page.rows()
            );
            return Err(Error::new(ErrorKind::Protocol, message));
        }
        lease.resize(page.batch.get_array_memory_size());
        Ok((page, lease))
    }
}

/// How many rows to ask for, going by the pages so far.
struct PageSize {
    json_bytes: u64,
    row_bytes: Option<u64>,
    most_rows: u64,
}

impl PageSize {
    fn new(sink: &Sink, pages_in_flight: u64) -> Self {
        let share = sink.limit() as u64 / (pages_in_flight * MEMORY_PER_JSON_BYTE);
        Self {
            json_bytes: share.clamp(PAGE_JSON_BYTES.start, PAGE_JSON_BYTES.end),
            row_bytes: None,
            most_rows: MOST_ROWS_A_PAGE,
        }
    }

    fn learn(&mut self, page: &Page) {
        if page.rows() > 0 {
            self.row_bytes = Some(Pager::row_bytes(page));
        }
    }

    fn rows(&self) -> u64 {
        self.row_bytes
            .map_or(FEW_ROWS, |bytes| self.json_bytes / bytes.max(1))
            .clamp(1, self.most_rows)
    }

    /// Rows of unknown size may fill the largest page that the server sends.
    fn memory(&self, rows: u64) -> usize {
        let json_bytes = self
            .row_bytes
            .map_or(PAGE_JSON_BYTES.end, |bytes| bytes.saturating_mul(rows));
        json_bytes
            .saturating_mul(MEMORY_PER_JSON_BYTE)
            .try_into()
            .unwrap_or(usize::MAX)
    }
}

impl Paging {
    pub async fn read(self, sink: &Sink) -> Result<()> {
        match self.way {
            Way::ByPosition { end } => by_position(&self.pager, self.first, end, sink).await,
            Way::ByToken { limit } => by_token(&self.pager, self.first, limit, sink).await,
        }
    }
}

async fn by_position(pager: &Arc<Pager>, first: Option<Page>, end: u64, sink: &Sink) -> Result<()> {
    let most_in_flight = (sink.limit() as u64 / BUFFER_BYTES_A_PAGE).clamp(1, MOST_PAGES_IN_FLIGHT);
    let (mut size, mut unasked) = (PageSize::new(sink, most_in_flight), 0);
    if let Some(first) = first {
        size.learn(&first);
        unasked = first.rows();
        sink.send(first.batch, sink.lease(|| 0).await);
    }
    // A result of few pages is spread over more, which the server fills side by side.
    let fair_share = (end - unasked).div_ceil(most_in_flight).max(FEW_ROWS);
    size.most_rows = size.most_rows.min(fair_share);
    let start = |range: Range<u64>, lease| {
        let fetch = Arc::clone(pager).fetch_from(range.clone(), lease);
        (
            range,
            AbortOnDropHandle::new(tokio::spawn(fetch.in_current_span())),
        )
    };

    let mut in_flight = VecDeque::new();
    while unasked < end || !in_flight.is_empty() {
        let rows = size.rows().min(end - unasked);
        let has_room = rows > 0 && (in_flight.len() as u64) < most_in_flight;
        let oldest = async {
            let (range, task): &mut (Range<u64>, AbortOnDropHandle<_>) = in_flight.front_mut()?;
            Some((range.clone(), task.await))
        };
        tokio::select! {
            lease = sink.lease(|| size.memory(rows)), if has_room => {
                in_flight.push_back(start(unasked..unasked + rows, lease));
                unasked += rows;
            }
            Some((range, fetched)) = oldest => {
                in_flight.pop_front();
                let (page, lease): (Page, Lease) = fetched.map_err(|why| {
                    Error::new(ErrorKind::Other, format!("fetching a page ended early: {why}"))
                })??;
                let (received, gap) = (page.rows(), range.start + page.rows()..range.end);
                size.learn(&page);
                sink.send(page.batch, lease);
                if gap.is_empty() {
                    size.most_rows = (size.most_rows + size.most_rows.div_ceil(8)).min(fair_share).min(MOST_ROWS_A_PAGE);
                } else {
                    // The server cut the page short, and would cut the next ones too.
                    size.most_rows = received;
                    let memory = size.memory(received);
                    in_flight.push_front(start(gap, sink.lease_for_next(memory).await));
                }
            }
        }
    }
    Ok(())
}

async fn by_token(
    pager: &Pager,
    first: Option<Page>,
    limit: Option<u64>,
    sink: &Sink,
) -> Result<()> {
    let (mut size, mut received, mut promised) = (PageSize::new(sink, 2), 0, None);
    let (mut held, mut start, limit) = (first, Start::Row(0), limit.unwrap_or(u64::MAX));
    let mut tokens = HashSet::new();
    while received < limit {
        let rows = size.rows().min(limit - received);
        let lease = sink.lease(|| size.memory(rows)).await;
        let page = match held.take() {
            Some(first) => first,
            None => pager.fetch(start, rows).await?,
        };
        size.learn(&page);
        received += page.rows();
        promised = promised.or(page.header.total_rows());
        let token = page.header.page_token().map(str::to_owned);
        if token
            .as_ref()
            .is_some_and(|token| !tokens.insert(token.clone()))
        {
            return Err(Fault::malformed("a page points to one that was read already").into());
        }
        sink.send(page.batch, lease);
        start = match (token, promised) {
            (Some(token), _) => Start::Token(token),
            (None, Some(promised)) if received < promised.min(limit) => {
                let message =
                    format!("there are {promised} rows, but the pages ended after {received}");
                return Err(Error::new(ErrorKind::Protocol, message));
            }
            (None, _) => break,
        };
    }
    Ok(())
}
