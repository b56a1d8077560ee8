//! Choosing between REST and Storage Read, and starting the reader on that path.

use bigquery_resultset::{
    CancellationToken, Column, Columns, Error, ErrorKind, Mode, ReadPath, Result, ResultSet,
    SqlType, Statistics,
};
use tracing::Instrument;

use super::buffer::{self, Sink};
use super::pages::Paging;
use super::streams::{Session, SessionRequest};
use crate::{Client, ReadApi};

/// From either size on, a read session repays the time that it takes to make.
const LARGE_ROWS: u64 = 50_000;
const LARGE_JSON_BYTES: u64 = 4 << 20;

/// Rows that are waiting on the server, and the ways to reach them.
pub struct Plan {
    pub columns: Columns,
    /// An error says why Storage Read can't reach these rows.
    pub session: Result<SessionRequest, String>,
    /// `None` where REST can't give these rows.
    pub paging: Option<Paging>,
    /// The rows and JSON bytes that REST would still have to fetch, if that is known.
    pub remaining: Option<(u64, u64)>,
    /// The exact number of rows, before the limit.
    pub total_rows: Option<u64>,
    pub limit: Option<u64>,
}

enum Choice {
    Rest(String),
    Storage(SessionRequest, &'static str),
}

impl Plan {
    pub async fn start(
        self,
        client: &Client,
        statistics: Statistics,
        cancel: &CancellationToken,
    ) -> Result<ResultSet> {
        let span = tracing::info_span!(
            "bigquery.read",
            total_rows = self.total_rows,
            path = tracing::field::Empty,
        );
        self.open(client, statistics, cancel).instrument(span).await
    }

    async fn open(
        self,
        client: &Client,
        mut statistics: Statistics,
        cancel: &CancellationToken,
    ) -> Result<ResultSet> {
        let config = client.config();
        let may_fall_back = config.read_api == ReadApi::Auto && self.paging.is_some();
        let (session, reason) = match self.choose(client)? {
            Choice::Rest(reason) => (None, reason),
            Choice::Storage(request, reason) => {
                match Session::create(client, request, &self.columns, may_fall_back).await {
                    Ok(session) => (Some(session), reason.to_owned()),
                    Err(error) if may_fall_back => (None, fallback_reason(&error)),
                    Err(error) => return Err(error),
                }
            }
        };
        let path = if session.is_some() {
            ReadPath::StorageRead
        } else {
            ReadPath::RestPages
        };
        tracing::Span::current().record("path", tracing::field::debug(path));
        tracing::debug!(reason, "reading over {path}");
        (statistics.read_path, statistics.read_reason) = (Some(path), Some(reason));

        let cut = self
            .limit
            .filter(|&limit| self.total_rows.is_none_or(|total| limit < total));
        let paging = self.paging.filter(|_| session.is_none() || may_fall_back);
        let source = buffer::spawn(config.buffer_bytes, cut, cancel, |sink| {
            read(session, paging, sink)
        });
        let rows = ResultSet::new(self.columns, source).with_statistics(statistics);
        Ok(match self.total_rows {
            Some(total) => rows.with_total_rows(cut.unwrap_or(total)),
            None => rows,
        })
    }

    fn choose(&self, client: &Client) -> Result<Choice> {
        let api = client.config().read_api;
        let obstacle = if api == ReadApi::Rest {
            "read_api=rest".to_owned()
        } else if let Some(reason) = self.columns.iter().find_map(bent_by_storage) {
            reason
        } else {
            match (client.storage(), &self.session) {
                (None, _) => "endpoint is set, and storage_endpoint is not".to_owned(),
                (_, Err(reason)) if api == ReadApi::Storage => {
                    let message = format!("read_api=storage can't be used: {reason}");
                    return Err(Error::new(ErrorKind::Unsupported, message));
                }
                (_, Err(reason)) => reason.clone(),
                (Some(storage), Ok(request)) => {
                    let use_storage = |reason| Ok(Choice::Storage(request.clone(), reason));
                    match (self.remaining, storage.recent_refusal()) {
                        _ if api == ReadApi::Storage => return use_storage("read_api=storage"),
                        _ if self.paging.is_none() => return use_storage("there is a row filter"),
                        (Some((rows, bytes)), _)
                            if rows < LARGE_ROWS && bytes < LARGE_JSON_BYTES =>
                        {
                            "the result is small".to_owned()
                        }
                        (_, Some(refusal)) => fallback_reason(&refusal),
                        (Some(_), None) => return use_storage("the result is large"),
                        (None, None) => return use_storage("the result's size isn't known"),
                    }
                }
            }
        };
        if self.paging.is_none() {
            let message = format!("a row filter needs Storage Read, but {obstacle}; use a query");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Ok(Choice::Rest(obstacle))
    }
}

fn fallback_reason(error: &Error) -> String {
    match error.kind() {
        ErrorKind::PermissionDenied => format!(
            "Storage Read was denied, and needs the role bigquery.readSessionUser: {}",
            error.message()
        ),
        _ => format!("Storage Read was unavailable: {}", error.message()),
    }
}

/// Why Storage Read can't give this column's values exactly, if it can't.
fn bent_by_storage(column: &Column) -> Option<String> {
    let why = match column.sql_type().element() {
        SqlType::TimestampPicos => "has picoseconds, which Storage Read drops",
        SqlType::Range(_) if column.mode() == Mode::Required => {
            "is a REQUIRED RANGE, whose open bounds Storage Read gives as 1970"
        }
        SqlType::Other(_) => "is of an unknown type, which only REST gives as text",
        _ => return column.children().iter().find_map(bent_by_storage),
    };
    Some(format!("column `{}` {why}", column.name()))
}

async fn read(session: Option<Session>, paging: Option<Paging>, sink: Sink) -> Result<()> {
    match (session, paging) {
        (Some(session), paging) => {
            let mut first_row_sent = false;
            let outcome = session.read(&sink, &mut first_row_sent).await;
            // After a row, the other path is no help: its order may differ.
            match (outcome, paging.filter(|_| !first_row_sent)) {
                (Err(error), Some(paging)) => {
                    sink.fell_back(fallback_reason(&error));
                    paging.read(&sink).await
                }
                (outcome, _) => outcome,
            }
        }
        (None, Some(paging)) => paging.read(&sink).await,
        (None, None) => Err(Error::new(
            ErrorKind::Other,
            "there is no way to read the rows",
        )),
    }
}
