//! Replies past the stated size or nesting are refused, and all that BigQuery may send is read.

use std::io::Write;

use bigquery_conformance::server::{Call, Fault, Server, Table, Value, row};
use bigquery_driver::{Connection, ErrorKind::Protocol};
use flate2::{Compression, write::GzEncoder};

use super::mock::{relay, reply, select_from};
use crate::harness::*;

const GZIPPED: &str = "200 OK\r\ncontent-encoding: gzip";
const OVER_THE_LIMIT: &str = "over the limit of 256 MiB";

#[tokio::test]
async fn a_huge_content_length_is_refused_before_the_body() {
    let outcome = select_from(|socket| {
        socket.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 1000000000000\r\n\r\n{")?;
        std::io::copy(socket, &mut std::io::sink()).map(drop)
    });
    assert_error(outcome.await, Protocol, OVER_THE_LIMIT);
}

#[tokio::test]
async fn an_endless_body_is_refused_at_the_limit() {
    let outcome = select_from(|socket| {
        socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        let spaces = vec![b' '; 1 << 20];
        loop {
            socket.write_all(&spaces)?;
        }
    });
    assert_error(outcome.await, Protocol, OVER_THE_LIMIT);
}

/// A gzip stream of so many MiB of spaces, which says that it holds `claimed` bytes.
fn gzip_bomb(mebibytes: usize, claimed: u32) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    let mut flushed_length = || {
        encoder.write_all(&vec![b' '; 1 << 20]).unwrap();
        encoder.flush().unwrap();
        encoder.get_ref().len()
    };
    // Flushed blocks end on a byte, so they can be repeated without being compressed again.
    let (first, second) = (flushed_length(), flushed_length());
    let stream = encoder.finish().unwrap();
    let repeats = stream[first..second].repeat(mebibytes - 1);
    let end = &stream[second..stream.len() - 4];
    [&stream[..first], &repeats, end, &claimed.to_le_bytes()].concat()
}

#[tokio::test]
async fn gzip_is_never_inflated_past_the_limit_whatever_it_claims() {
    for (mebibytes, claimed, words) in [
        (1024, 1 << 30, OVER_THE_LIMIT),
        (8192, 1000, "gzip is cut short or damaged"),
        (2, u32::MAX, "gzip is cut short or damaged"),
    ] {
        let body = gzip_bomb(mebibytes, claimed);
        let outcome = select_from(move |socket| reply(socket, GZIPPED, &body));
        assert_error(outcome.await, Protocol, words);
    }
}

fn nested(open: &str, middle: &str, close: &str, levels: usize) -> String {
    [&open.repeat(levels), middle, &close.repeat(levels)].concat()
}

const ID: &str = r#"{"name":"id","type":"INTEGER"}"#;

fn nested_field(levels: usize) -> String {
    let record = r#"{"name":"r","type":"RECORD","fields":["#;
    nested(record, ID, "]}", levels)
}

async fn answered(field: &str, cell: &str, more: &str) -> bigquery_driver::Result<usize> {
    let body = format!(
        r#"{{"jobComplete":true,"schema":{{"fields":[{field}]}},"rows":[{{"f":[{{"v":{cell}{more}}}]}}]{more}}}"#
    );
    let server = Server::start();
    server.always(Call::Query, Fault::reply(200, body));
    Ok(all_rows(select(&server, "", SQL).await?).await.len())
}

#[tokio::test]
async fn deep_nesting_never_overflows_the_stack() {
    const DEEP: usize = 50_000;
    let records = |levels| nested(r#"{"f":[{"v":"#, r#""1""#, "}]}", levels);
    assert_eq!(
        answered(&nested_field(60), &records(60), "").await.unwrap(),
        1
    );
    for levels in [64, DEEP] {
        let outcome = answered(&nested_field(levels), "null", "").await;
        assert_error(outcome, Protocol, "recursion limit");
    }
    for cell in [records(DEEP), nested("[", "", "]", DEEP)] {
        assert_error(answered(ID, &cell, "").await, Protocol, "column `id`");
    }
    // What an unknown key holds is skipped, with no recursion.
    let unknown = format!(r#","x":{}"#, nested(r#"[{"x":"#, "1", "}]", DEEP));
    assert_eq!(answered(ID, r#""1""#, &unknown).await.unwrap(), 1);
    let unclosed = format!(r#","x":{}"#, "[".repeat(DEEP));
    assert_error(
        answered(ID, r#""1""#, &unclosed).await,
        Protocol,
        "malformed",
    );
}

#[tokio::test]
async fn nested_repeated_records_are_read_on_both_paths() {
    // BigQuery's limit, and the stated one.
    for levels in [15, 30] {
        let schema = format!("r {}", nested("ARRAY<STRUCT<r ", "INT64", ">>", levels));
        let wrap = |value, _| Value::Array(vec![Value::Struct(vec![value])]);
        let value = (0..levels).fold(Value::Int(7), wrap);
        let expected = format!(r#"{{"r":{}}}"#, nested(r#"[{"r":"#, "7", "}]", levels));
        for (options, path) in PATHS {
            let server = Server::start().page_rows(1);
            server.on_any(Table::new(&*schema, vec![vec![value.clone()]; 3]));
            let mut rows = select(&server, options, SQL).await.unwrap();
            for _ in 0..3 {
                assert!(rows.next().await.unwrap());
                let row: serde_json::Value = rows.deserialize().unwrap();
                assert_eq!(row.to_string(), expected);
            }
            assert_path(&rows, path);
        }
    }
}

#[tokio::test]
async fn a_row_of_100_megabytes_is_read_over_rest() {
    // As base64, which is the longest that such a row gets without escapes.
    let body = format!(
        r#"{{"jobComplete":true,"schema":{{"fields":[{{"name":"s","type":"STRING"}}]}},"rows":[{{"f":[{{"v":"{}"}}]}}]}}"#,
        "A".repeat(133_333_336)
    );
    let outcome = select_from(move |socket| reply(socket, "200 OK", body.as_bytes()));
    let mut rows = outcome.await.unwrap();
    assert!(rows.next().await.unwrap());
    assert_eq!(rows.get::<String>(0).unwrap().len(), 133_333_336);
}

#[tokio::test]
async fn an_arrow_buffer_that_claims_a_huge_size_is_refused() {
    for (codec, magic) in [("lz4", 0x184D_2204_u32), ("zstd", 0xFD2F_B528)] {
        for (claimed, words) in [
            (1_i64 << 40, "past the limit of 512 MiB"),
            (i64::MAX, "past the limit of 512 MiB"),
            (1 << 20, "doesn't inflate to its 1048576 bytes"),
        ] {
            let server = Server::start();
            server.on_any(Table::generate("id INT64", 500, |_| row![0]));
            // A buffer's inflated length stands just before its compressed frame.
            let storage = relay(server.storage_endpoint(), move |bytes| {
                let is_frame = |window: &[u8]| window[8..] == magic.to_le_bytes();
                if let Some(at) = bytes.windows(12).position(is_frame) {
                    bytes[at..at + 8].copy_from_slice(&claimed.to_le_bytes());
                }
            });
            let url = server.url().replace(server.storage_endpoint(), &storage);
            let url = format!("{url}&read_api=storage&compression={codec}");
            let conn = bigquery_driver::connect(&url).await.unwrap();
            let mut rows = conn.execute_select(SQL, &[]).await.unwrap();
            assert_error(read_ids(&mut rows).await, Protocol, words);
        }
    }
}
