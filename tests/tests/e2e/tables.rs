//! Reading a table without a query.

use bigquery_conformance::server::{Call, Code, Fault, Server, ids};
use bigquery_driver::ReadPath::{RestPages, StorageRead};
use bigquery_driver::{ErrorKind, Result, ResultSet, TableRead};

use crate::harness::*;

fn whole() -> TableRead {
    TableRead::new("ds.t".parse().unwrap())
}

async fn read(server: &Server, options: &str, table: TableRead) -> Result<ResultSet> {
    connect(server, options).await.read_table(table).await
}

#[tokio::test]
async fn size_chooses_the_path_and_no_job_runs() {
    for (count, path) in [(0, RestPages), (2500, RestPages), (60_000, StorageRead)] {
        let server = Server::start().streams(4);
        server.table("ds.t", ids(count));
        expect_id_set(&mut read(&server, "", whole()).await.unwrap(), count, path).await;
        let calls = server.calls();
        assert!(!calls.contains(&Call::Query) && !calls.contains(&Call::InsertJob));
    }
}

#[tokio::test]
async fn a_table_that_can_change_is_paged_by_token() {
    let server = Server::start().page_rows(2);
    server.table("ds.t", ids(7));
    expect_ids(&mut read(&server, "", whole()).await.unwrap(), 7, RestPages).await;
    let pages = server.requests(Call::TableData);
    assert_eq!(pages.len(), 4);
    assert!(
        pages[1..]
            .iter()
            .all(|page| page.param("pageToken").is_some())
    );
}

#[tokio::test]
async fn an_empty_table_has_columns_and_no_rows() {
    for (options, path) in PATHS {
        let server = Server::start();
        server.table("ds.t", ids(0));
        let mut rows = read(&server, options, whole()).await.unwrap();
        assert_eq!(rows.columns()[0].name(), "id");
        expect_ids(&mut rows, 0, path).await;
    }
}

#[tokio::test]
async fn a_row_limit_holds() {
    let server = Server::start().page_rows(4).message_rows(4);
    server.table("ds.t", ids(10));
    for (options, path) in PATHS {
        for (limit, count) in [(1, 1), (6, 6), (10, 10), (11, 10)] {
            let mut rows = read(&server, options, whole().max_rows(limit))
                .await
                .unwrap();
            expect_ids(&mut rows, count, path).await;
        }
    }
}

#[tokio::test]
async fn rows_in_the_streaming_buffer_come_through_storage_read() {
    let server = Server::start();
    server.table("ds.t", ids(10).streaming_buffer(4));
    expect_ids(
        &mut read(&server, "", whole()).await.unwrap(),
        10,
        StorageRead,
    )
    .await;
}

#[tokio::test]
async fn a_stale_row_count_neither_fails_nor_cuts_a_read() {
    for stale in ["4", "99"] {
        for (options, path) in PATHS {
            let server = Server::start().streams(2);
            server.table("ds.t", ids(10));
            server.fault(
                Call::GetTable,
                Fault::edit(move |table| table["numRows"] = stale.into()),
            );
            expect_id_set(
                &mut read(&server, options, whole()).await.unwrap(),
                10,
                path,
            )
            .await;
        }
    }
}

#[tokio::test]
async fn a_filter_goes_to_storage_read_and_never_falls_back() {
    let server = Server::start();
    server.table("ds.t", ids(5));
    let filtered = || whole().columns(["ID"]).filter("id < 9");
    expect_ids(
        &mut read(&server, "", filtered()).await.unwrap(),
        5,
        StorageRead,
    )
    .await;
    let session = last_request(&server, Call::CreateReadSession).body;
    assert_eq!(session["row_restriction"], "id < 9");
    assert_eq!(session["selected_fields"], serde_json::json!(["id"]));

    let over_rest = read(&server, "read_api=rest", filtered()).await;
    assert_error(
        over_rest,
        ErrorKind::Unsupported,
        "filter needs Storage Read",
    );
    for call in [Call::CreateReadSession, Call::ReadRows] {
        server.fault(call, Fault::status(Code::PermissionDenied, "no role"));
        let denied = async { read_ids(&mut read(&server, "", filtered()).await?).await };
        assert_error(denied.await, ErrorKind::PermissionDenied, "no role");
    }
    assert!(!server.calls().contains(&Call::TableData));
}

#[tokio::test]
async fn an_unfiltered_read_falls_back() {
    let server = Server::start();
    server.table("ds.t", ids(60_000));
    server.always(
        Call::CreateReadSession,
        Fault::status(Code::PermissionDenied, "no role"),
    );
    expect_ids(
        &mut read(&server, "", whole()).await.unwrap(),
        60_000,
        RestPages,
    )
    .await;
}

#[tokio::test]
async fn what_cannot_be_read_is_named() {
    let server = Server::start();
    server.table("ds.t", ids(5)).table("ds.v", ids(5).view());
    let named = |name: &str| TableRead::new(name.parse().unwrap());
    for (options, _) in PATHS {
        for (table, kind, words) in [
            (named("ds.v"), ErrorKind::Unsupported, "VIEW"),
            (named("ds.no such?"), ErrorKind::NotFound, "ds.no such?"),
            (named("t"), ErrorKind::Usage, "needs a dataset"),
            (whole().columns(["idd"]), ErrorKind::ColumnNotFound, "`idd`"),
            (whole().columns(["id", "ID"]), ErrorKind::Usage, "twice"),
        ] {
            assert_error(read(&server, options, table).await, kind, words);
        }
    }
    assert!(server.calls().iter().all(|&call| call == Call::GetTable));
}
