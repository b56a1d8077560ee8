use std::io::Read;

use bigquery_conformance::server::{Block, Network, Server, Table, Value, row};
use serde_json::Value as Json;

use crate::client::{http, request, send};

const SCHEMA: &str = "id INT64, note STRING";
const BLOCK_ROWS: usize = 70;
const ROWS: usize = 3000;

fn row_at(at: usize) -> Vec<Value> {
    let id = at % BLOCK_ROWS;
    row![id as i64, format!("{id:03}").repeat(2000)]
}

fn prepared(server: Server) -> Server {
    let block = Block::new(SCHEMA, (0..BLOCK_ROWS).map(row_at));
    server.table("d.t", block.repeated(ROWS));
    server
}

async fn page(server: &Server, options: &str, gzip: bool) -> Json {
    let path = format!("datasets/d/tables/t/data?prettyPrint=false&{options}");
    let request = request(server, "GET", &path)
        .header("accept-encoding", "gzip")
        .header("user-agent", if gzip { "test (gzip)" } else { "test" });
    let reply = send(&http(server, false), request, String::new()).await;
    let mut body = reply.unwrap().into_body().to_vec();
    if gzip {
        let zipped = std::mem::take(&mut body);
        let mut decoder = flate2::read::GzDecoder::new(&zipped[..]);
        decoder.read_to_end(&mut body).unwrap();
    }
    serde_json::from_slice(&body).unwrap()
}

#[tokio::test]
async fn prepared_pages_are_the_computed_ones() {
    let (prepared, computed) = (prepared(Server::start()), Server::start());
    computed.table("d.t", Table::generate(SCHEMA, ROWS, row_at));
    for (options, rows) in [
        ("maxResults=0", 0),
        ("maxResults=1", 1),
        ("startIndex=69&maxResults=150", 150),
        ("startIndex=2990", 10),
        ("startIndex=5&selectedFields=id", 2995),
        // Cut at 10 MB.
        ("startIndex=139", 1658),
    ] {
        let expected = page(&computed, options, false).await;
        assert_eq!(expected["rows"].as_array().map_or(0, Vec::len), rows);
        for gzip in [false, true] {
            assert!(
                page(&prepared, options, gzip).await == expected,
                "{options}"
            );
        }
    }
}

#[tokio::test]
async fn a_shaped_socket_carries_every_byte_and_closes() {
    let shaped = prepared(Server::start().network(Network {
        round_trip: std::time::Duration::from_millis(2),
        line_bytes_per_second: Some(1e8),
        ..Network::default()
    }));
    let expected = page(&prepared(Server::start()), "maxResults=200", false).await;
    assert!(page(&shaped, "maxResults=200", false).await == expected);
    let closed = |server: &Server| server.stats().open_connections == 0;
    shaped.wait_until(closed).await;
}
