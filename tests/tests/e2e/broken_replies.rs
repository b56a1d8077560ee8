//! A malformed or cut reply is an error that names the cause, and never the end of the rows.

use bigquery_conformance::server::{Call, Code, Fault, Outcome, Server, ids};
use bigquery_driver::ErrorKind::{Conversion, NotFound, Protocol, Unavailable};
use bigquery_driver::{Connection, ErrorKind, ReadPath, ResultSet, TableRead};
use serde_json::{Value as Json, json};

use crate::harness::*;

fn with(pointer: &'static str, value: Json) -> Fault {
    Fault::edit(move |reply| *reply.pointer_mut(pointer).unwrap() = value.clone())
}

/// Ways to break any reply that holds rows.
fn broken_pages() -> Vec<(Fault, ErrorKind, &'static str)> {
    vec![
        (Fault::CutBody, Unavailable, "cut short"),
        (Fault::CutJson, Protocol, "cut short"),
        (Fault::Disconnect, Unavailable, "sent no reply"),
        (Fault::reply(200, ""), Protocol, "cut short"),
        (Fault::reply(200, "<html>Sign in</html>"), Protocol, "JSON"),
        (
            Fault::reply(502, "<html>Bad gateway</html>"),
            Unavailable,
            "Bad gateway",
        ),
        (with("/rows", json!({})), Protocol, "`[`"),
        (with("/rows/0/f", json!([])), Protocol, "malformed reply"),
        (
            with("/rows/0/f", json!([{"v": "1"}, {"v": "2"}])),
            Protocol,
            "a row of 1 values",
        ),
        (
            with("/rows/0/f/0/v", json!("1.5")),
            Conversion,
            "column `id`",
        ),
        (with("/rows/0/f/0/v", json!([])), Protocol, "column `id`"),
        (with("/totalRows", json!("many")), Protocol, "whole number"),
    ]
}

async fn expect_lasting_failure(rows: &mut ResultSet, kind: ErrorKind, words: &str) {
    let error = assert_error(read_ids(rows).await, kind, words);
    assert!(error.job_id().is_some());
    assert_error(rows.next().await, kind, words);
    assert_error(rows.next_batch().await, kind, words);
    assert_error(rows.get_i64(0), kind, words);
}

#[tokio::test]
async fn a_broken_first_reply_fails_the_statement() {
    let mut faults = broken_pages();
    faults.extend([
        (Fault::reply(200, "{}"), Protocol, "no job"),
        (
            Fault::reply(200, r#"{"jobComplete":true}"#),
            Protocol,
            "no schema",
        ),
        (with("/schema", Json::Null), Protocol, "no schema"),
        (with("/totalRows", json!("2")), Protocol, "5 rows of 2"),
        (with("/totalRows", json!("9")), Protocol, "names no job"),
    ]);
    for (fault, kind, words) in faults {
        let server = Server::start();
        server.on_any(ids(5)).always(Call::Query, fault);
        assert_error(select(&server, "max_retries=1", SQL).await, kind, words);
        assert!(server.runs(SQL) <= 1);
    }
}

#[tokio::test]
async fn a_broken_page_fails_the_cursor_for_good() {
    let mut faults = broken_pages();
    faults.extend([
        (
            Fault::reply(200, "{}"),
            Protocol,
            "neither rows nor a count",
        ),
        (
            with("/rows", json!(vec![json!({"f": [{"v": "1"}]}); 9])),
            Protocol,
            "the server sent 9",
        ),
        (
            Fault::error(404, "notFound", "Not found: Table"),
            NotFound,
            "Table",
        ),
    ]);
    for (fault, kind, words) in faults {
        let server = Server::start().page_rows(3);
        server.on_any(ids(5)).always(Call::TableData, fault.clone());
        server.always(Call::GetQueryResults, fault);
        let mut rows = select(&server, "max_retries=1", SQL).await.unwrap();
        expect_lasting_failure(&mut rows, kind, words).await;
    }
}

#[tokio::test]
async fn a_broken_stream_fails_the_cursor_for_good() {
    for (fault, kind, words) in [
        (Fault::CorruptArrow, Protocol, "header is damaged"),
        (Fault::CutArrow, Protocol, "cut short"),
        (Fault::NoTrailers, Unavailable, "grpc-status"),
        (Fault::Reset, Unavailable, "Storage Read broke off"),
        (Fault::Disconnect, Unavailable, "Storage Read broke off"),
        (
            Fault::status(Code::NotFound, "the session expired"),
            NotFound,
            "expired",
        ),
    ] {
        // Once rows have come, `auto` may no more turn to REST than `storage` may.
        for options in ["read_api=auto", "read_api=storage"] {
            let server = Server::start().message_rows(10);
            server.on_any(ids(60_000));
            let fault = fault.clone();
            server.hook(move |request| {
                let sound_messages = if request.body["offset"] == 0 { 2 } else { 0 };
                (request.call == Call::ReadRows).then(|| fault.clone().after(sound_messages))
            });
            let mut rows = select(&server, options, SQL).await.unwrap();
            expect_lasting_failure(&mut rows, kind, words).await;
            assert_path(&rows, ReadPath::StorageRead);
        }
    }
}

#[tokio::test]
async fn a_reply_that_is_cut_once_loses_and_repeats_no_row() {
    let [rest, storage] = PATHS;
    for ((options, path), call, fault) in [
        (rest, Call::Query, Fault::CutJson),
        (rest, Call::GetJob, Fault::CutJson),
        (rest, Call::TableData, Fault::CutBody),
        (storage, Call::CreateReadSession, Fault::NoTrailers),
        (storage, Call::ReadRows, Fault::NoTrailers.after(2)),
        (storage, Call::ReadRows, Fault::Reset.after(2)),
        (storage, Call::ReadRows, Fault::Disconnect.after(2)),
        (storage, Call::ReadRows, Fault::EmptyMessage.after(2)),
    ] {
        let server = Server::start().message_rows(100);
        server.on_any(ids(2500)).fault(call, fault);
        expect_ids(
            &mut select(&server, options, SQL).await.unwrap(),
            2500,
            path,
        )
        .await;
        assert_eq!(server.runs(SQL), 1);
    }
}

#[tokio::test]
async fn a_write_that_succeeded_is_not_run_again_for_want_of_its_result() {
    const INSERT: &str = "INSERT t VALUES (1)";
    let server = Server::start();
    let untyped = with("/statistics/query/statementType", Json::Null);
    server
        .on(INSERT, Outcome::insert(1))
        .always(
            Call::GetQueryResults,
            Fault::error(400, "tableUnavailable", "busy"),
        )
        .always(Call::InsertJob, untyped);
    let outcome = connect(&server, "").await.execute(INSERT, &[]).await;
    assert_error(outcome, Unavailable, "the statement succeeded");
    assert_eq!(server.runs(INSERT), 1);
}

#[tokio::test]
async fn a_poll_that_says_nothing_is_an_error() {
    let server = Server::start();
    server
        .on_any(Outcome::rows(ids(5)).pending(1))
        .always(Call::GetQueryResults, Fault::reply(200, "{}"));
    assert_error(
        select(&server, "", SQL).await,
        Protocol,
        "nothing about the job",
    );
}

#[tokio::test]
async fn a_table_read_notices_an_empty_reply_and_pages_that_go_round() {
    let page = |token: &str| {
        Fault::reply(
            200,
            json!({"totalRows": "9", "pageToken": token, "rows": [{"f": [{"v": "1"}]}]}),
        )
    };
    for (replies, words) in [
        (vec![Fault::reply(200, "{}")], "neither rows nor a count"),
        (vec![page("a"), page("b"), page("a")], "read already"),
    ] {
        let server = Server::start();
        server.table("d.t", ids(9));
        for reply in replies {
            server.fault(Call::TableData, reply);
        }
        let conn = connect(&server, "").await;
        let mut rows = conn
            .read_table(TableRead::new("d.t".parse().unwrap()))
            .await
            .unwrap();
        assert_error(read_ids(&mut rows).await, Protocol, words);
    }
}

#[tokio::test]
async fn an_error_whose_reason_is_cut_off_is_asked_for_again() {
    let server = Server::start();
    server
        .on(SQL, ids(5))
        .once(SQL, Outcome::failure(400, "jobBackendError", "not now"))
        .fault(Call::Query, Fault::CutJson);
    let mut rows = select(&server, "", SQL).await.unwrap();
    expect_ids(&mut rows, 5, ReadPath::FirstPage).await;
}
