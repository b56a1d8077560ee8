//! A Storage Read stream resumes at the exact row.

use std::time::{Duration, Instant};

use bigquery_conformance::server::{Call, Fault, Server, Table, ids, row};
use bigquery_driver::ReadPath::StorageRead;

use crate::harness::*;

fn offsets(server: &Server) -> Vec<u64> {
    let requests = server.requests(Call::ReadRows).into_iter();
    let offsets = requests.map(|request| request.body["offset"].as_u64().unwrap());
    offsets.collect()
}

/// Reads through a fault that follows two messages of 100 rows, and gives the offsets asked for.
async fn read_through(fault: Fault, options: &str) -> Vec<u64> {
    let server = Server::start().message_rows(100);
    server
        .on_any(ids(500))
        .fault(Call::ReadRows, fault.after(2));
    let options = format!("read_api=storage&{options}");
    let mut rows = select(&server, &options, SQL).await.unwrap();
    expect_ids(&mut rows, 500, StorageRead).await;
    offsets(&server)
}

#[tokio::test]
async fn a_stream_that_goes_silent_is_resumed() {
    let offsets = read_through(Fault::Stall, "request_timeout=500ms").await;
    assert!(offsets.len() > 1);
}

#[tokio::test]
async fn a_stream_without_trailers_or_with_a_reset_is_resumed() {
    assert_eq!(read_through(Fault::NoTrailers, "").await, [0, 200]);
    // A reset may take unread messages with it.
    assert_eq!(read_through(Fault::Reset, "").await.len(), 2);
}

#[tokio::test]
async fn an_exhausted_stream_is_resumed_no_sooner_than_the_server_asks() {
    let (delay, started) = (Duration::from_millis(700), Instant::now());
    assert_eq!(read_through(Fault::retry_after(delay), "").await, [0, 200]);
    assert!(started.elapsed() >= delay);
}

#[tokio::test]
async fn a_slow_consumer_is_not_taken_for_a_silent_stream() {
    let server = Server::start().message_rows(100);
    let row = |at| row![at as i64, "x".repeat(1000)];
    server.on_any(Table::generate("id INT64, s STRING", 8000, row));
    let options = "read_api=storage&compression=none&buffer_bytes=200kB&request_timeout=2s";
    let mut rows = select(&server, options, SQL).await.unwrap();
    server.wait_until(|s| s.stats().messages_sent > 0).await;
    tokio::time::sleep(Duration::from_secs(3)).await;
    assert_eq!(server.stats().open_streams, 1);
    expect_ids(&mut rows, 8000, StorageRead).await;
    assert_eq!(offsets(&server), [0]);
}
