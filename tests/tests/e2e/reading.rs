//! Every row once and in order, however the server cuts up a result.

use std::time::Duration;

use bigquery_conformance::server::{Call, Fault, Outcome, Server, Table, ids, row};
use bigquery_driver::ReadPath::{FirstPage, RestPages, StorageRead};
use bigquery_driver::arrow_array::{cast::AsArray, types::Int64Type};
use bigquery_driver::{CancellationToken, Connection, ErrorKind, Statement, TableRead};

use crate::harness::*;

/// By position in the table, by token, and by position through the job.
const PAGINGS: [(Call, &str); 3] = [
    (Call::TableData, "read_api=rest"),
    (Call::GetQueryResults, "read_api=rest"),
    (Call::GetQueryResults, ""),
];

/// Leaves a result with no table, so that it must be paged by token.
fn hide_result_tables(server: &Server) {
    let hide = Fault::edit(|job| job["configuration"]["query"]["destinationTable"] = ().into());
    server.always(Call::GetJob, hide);
}

#[tokio::test]
async fn sorted_rows_stay_sorted_though_four_streams_are_on_offer() {
    let server = Server::start().streams(4).message_rows(100);
    let server = server.delay_stream(0, Duration::from_millis(20));
    server.on_any(ids(3000));
    for sql in [
        "SELECT x FROM big ORDER BY x",
        "(SELECT x FROM big ORDER BY x)",
        "((select x from big order /* really */ by x));",
        "WITH s AS (SELECT x FROM big ORDER\nBY x) SELECT * FROM s",
        "FROM big |> ORDER BY x",
        "CALL ds.sorted()",
        "EXECUTE IMMEDIATE 'SELECT 1'",
    ] {
        let conn = connect(&server, "read_api=storage").await;
        expect_ids(
            &mut conn.execute(sql, &[]).await.unwrap(),
            3000,
            StorageRead,
        )
        .await;
    }
    for sql in [
        "SELECT x, RANK() OVER (ORDER BY x) FROM big",
        "SELECT ARRAY_AGG(x ORDER BY x), 'ORDER BY' FROM big",
    ] {
        let before = server.requests(Call::ReadRows).len();
        let mut rows = select(&server, "read_api=storage", sql).await.unwrap();
        expect_id_set(&mut rows, 3000, StorageRead).await;
        assert_eq!(server.requests(Call::ReadRows).len() - before, 4, "{sql}");
    }
}

#[tokio::test]
async fn rest_pages_stay_in_order_though_an_early_one_is_slow() {
    let server = Server::start();
    server.on_any(ids(8000));
    server.fault(Call::TableData, Fault::Delay(Duration::from_millis(200)));
    let mut rows = select(&server, "read_api=rest", SQL).await.unwrap();
    expect_ids(&mut rows, 8000, RestPages).await;
    assert!(server.requests(Call::TableData).len() > 2);
}

#[tokio::test]
async fn a_first_page_with_a_token_is_not_the_whole_result() {
    for (page_rows, by_token) in [(1, false), (2, false), (4, false), (2, true)] {
        let server = Server::start().page_rows(page_rows);
        server.on_any(ids(5));
        if by_token {
            hide_result_tables(&server);
        }
        let mut rows = select(&server, "read_api=rest", SQL).await.unwrap();
        assert_eq!(rows.total_rows(), Some(5));
        expect_ids(&mut rows, 5, RestPages).await;
        assert_eq!(server.calls().contains(&Call::TableData), !by_token);
    }
}

#[tokio::test]
async fn either_a_token_or_a_total_is_enough_to_read_on() {
    for missing in ["pageToken", "totalRows"] {
        let server = Server::start().page_rows(2);
        server.on_any(ids(5));
        server.fault(Call::Query, Fault::edit(move |r| r[missing] = ().into()));
        expect_ids(
            &mut select(&server, "read_api=rest", SQL).await.unwrap(),
            5,
            RestPages,
        )
        .await;
    }
}

#[tokio::test]
async fn an_unfinished_job_is_polled_and_never_an_empty_success() {
    for (options, count, path) in [
        ("", 5, FirstPage),
        ("max_rows=3", 3, FirstPage),
        ("max_rows=0", 0, FirstPage),
        ("priority=batch", 5, FirstPage),
        ("read_api=storage", 5, StorageRead),
        ("read_api=storage&max_rows=3", 3, StorageRead),
    ] {
        let server = Server::start();
        server.on_any(Outcome::rows(ids(5)).pending(1));
        let bare = Fault::reply(200, r#"{"jobComplete":false}"#);
        server.fault(Call::GetQueryResults, bare.clone());
        server.fault(Call::GetQueryResults, bare);
        let mut rows = select(&server, options, SQL).await.unwrap();
        assert_eq!(rows.columns().len(), 1);
        expect_ids(&mut rows, count, path).await;
        assert!(server.requests(Call::GetQueryResults).len() >= 3);
        assert_eq!(server.runs(SQL), 1);
    }
}

#[tokio::test]
async fn short_and_empty_pages_leave_no_gap() {
    for (call, options) in PAGINGS {
        let server = Server::start();
        server.on_any(ids(4000));
        if call == Call::GetQueryResults {
            hide_result_tables(&server);
        }
        let mut cuts = [300, 0, 0, 1, 999, 0].into_iter();
        server.hook(move |request| {
            let cut = (request.call == call).then(|| cuts.next())?;
            cut.map(Fault::ShortPage)
        });
        expect_ids(
            &mut select(&server, options, SQL).await.unwrap(),
            4000,
            RestPages,
        )
        .await;
        assert!(server.requests(call).len() > 6);
    }
}

#[tokio::test]
async fn an_empty_page_that_repeats_its_token_ends_in_an_error() {
    for (call, options) in PAGINGS {
        let server = Server::start().page_rows(2);
        server.on_any(ids(5)).always(call, Fault::ShortPage(0));
        if call == Call::GetQueryResults {
            hide_result_tables(&server);
        }
        let mut rows = select(&server, options, SQL).await.unwrap();
        assert_error(
            read_ids(&mut rows).await,
            ErrorKind::Protocol,
            "empty pages",
        );
        assert!(server.requests(call).len() <= 20);
    }
}

#[tokio::test]
async fn every_id_comes_once_through_every_output() {
    const COUNT: usize = 3001;
    let [rest, storage] = PATHS;
    for (streams, (options, path)) in [(1, rest), (1, storage), (2, storage), (8, storage)] {
        let server = Server::start().streams(streams).message_rows(97);
        server.on_any(ids(COUNT));
        let conn = connect(&server, options).await;
        for output in ["next", "next_batch", "fetch_all", "into_stream"] {
            let mut rows = conn.execute_select(SQL, &[]).await.unwrap();
            assert_eq!(rows.columns()[0].name(), "id");
            assert_path(&rows, path);
            let mut seen = Vec::new();
            for step in 0..12 {
                if step % 4 == 2 && seen.len() < 1500 {
                    let batch = rows.next_batch().await.unwrap().unwrap();
                    seen.extend(batch.column(0).as_primitive::<Int64Type>().values());
                } else {
                    assert!(rows.next().await.unwrap());
                    seen.push(rows.get_i64("id").unwrap());
                }
            }
            match output {
                "next" => seen.extend(read_ids(&mut rows).await.unwrap()),
                "fetch_all" => seen.extend(rows.fetch_all::<i64>().await.unwrap()),
                "next_batch" => {
                    while let Some(batch) = rows.next_batch().await.unwrap() {
                        seen.extend(batch.column(0).as_primitive::<Int64Type>().values());
                    }
                }
                _ => seen.extend(all_rows(rows).await.iter().map(|r| r.get_i64(0).unwrap())),
            }
            seen.sort_unstable();
            assert_counts_up(&seen, COUNT);
        }
        let opened = if path == StorageRead { 4 * streams } else { 0 };
        assert_eq!(server.requests(Call::ReadRows).len(), opened);
    }
}

#[tokio::test]
async fn a_stream_that_ends_early_with_ok_gives_its_missing_rows() {
    for (streams, messages) in [(1, 0), (1, 3), (4, 0), (4, 2)] {
        let server = Server::start().streams(streams).message_rows(100);
        server.on_any(ids(2000)).table("ds.t", ids(2000));
        let conn = connect(&server, "read_api=storage").await;
        server.fault(Call::ReadRows, Fault::EndEarly.after(messages));
        expect_id_set(
            &mut conn.execute_select(SQL, &[]).await.unwrap(),
            2000,
            StorageRead,
        )
        .await;

        server.always(Call::ReadRows, Fault::EndEarly.after(messages + 1));
        let table = TableRead::new("ds.t".parse().unwrap());
        expect_id_set(
            &mut conn.read_table(table).await.unwrap(),
            2000,
            StorageRead,
        )
        .await;
    }
}

#[tokio::test]
async fn a_stream_that_never_gives_its_missing_rows_is_an_error() {
    for (streams, messages) in [(1, 0), (1, 3), (4, 0), (4, 2)] {
        let server = Server::start().streams(streams).message_rows(100);
        server.on_any(ids(2000));
        server.hook(move |request| {
            let is_first = request.body["read_stream"].as_str()?.ends_with("/0");
            let sent = if request.body["offset"] == 0 {
                messages
            } else {
                0
            };
            is_first.then(|| Fault::EndEarly.after(sent))
        });
        let mut rows = select(&server, "read_api=storage", SQL).await.unwrap();
        assert_error(read_ids(&mut rows).await, ErrorKind::Protocol, "2000 rows");
    }
}

#[tokio::test]
async fn chosen_columns_come_in_the_order_asked_for() {
    let server = Server::start();
    let table = Table::new("a INT64, b INT64, c STRING", [row![1, 2, "3"]]);
    server.table("ds.t", table);
    for (options, path) in PATHS {
        for (chosen, expected) in [
            (&["b", "a"][..], r#"{"b":2,"a":1}"#),
            (&["c", "a", "b"], r#"{"c":"3","a":1,"b":2}"#),
            (&["b", "c", "a"], r#"{"b":2,"c":"3","a":1}"#),
            (&["C", "B"], r#"{"c":"3","b":2}"#),
        ] {
            let read = TableRead::new("ds.t".parse().unwrap()).columns(chosen.to_vec());
            let conn = connect(&server, options).await;
            let rows = conn.read_table(read).await.unwrap();
            assert_path(&rows, path);
            let row = &all_rows(rows).await[0];
            assert_eq!(serde_json::to_string(row).unwrap(), expected);
        }
    }
}

#[tokio::test]
async fn every_poll_page_and_cancel_carries_the_jobs_location() {
    const HOME: &str = "asia-northeast1";
    let server = Server::start().page_rows(2);
    let far = |outcome: Outcome| outcome.location(HOME).pending(2);
    let script = "DECLARE x INT64; SELECT x";
    server.on(SQL, far(ids(5).into()));
    server.on(script, far(Outcome::script([("SELECT x", ids(5).into())])));
    server.on("SELECT slow", far(ids(5).into()).until_cancelled());
    for (options, path) in PATHS {
        for sql in [SQL, script] {
            let mut rows = select(&server, options, sql).await.unwrap();
            expect_ids(&mut rows, 5, path).await;
            assert_eq!(rows.statistics().location.as_deref(), Some(HOME));
        }
    }
    hide_result_tables(&server);
    expect_ids(&mut select(&server, "", SQL).await.unwrap(), 5, RestPages).await;

    let token = CancellationToken::new();
    let statement = Statement::new("SELECT slow").with_cancel(token.clone());
    server.hook(move |_| {
        token.cancel();
        None
    });
    let stopped = connect(&server, "").await.run(statement).await;
    assert_error(stopped, ErrorKind::Cancelled, "cancelled");
    server
        .wait_until(|s| s.calls().contains(&Call::CancelJob))
        .await;

    for call in [Call::GetQueryResults, Call::GetJob, Call::CancelJob] {
        let requests = server.requests(call);
        assert!(!requests.is_empty());
        assert!(
            requests.iter().all(|r| r.param("location") == Some(HOME)),
            "{call:?}"
        );
    }
}

#[tokio::test]
async fn billing_and_data_projects_are_kept_apart() {
    for (billing, data) in [("ours", "other"), ("example.com:ours", "example.org:other")] {
        let server = Server::start().in_project(billing);
        server.table(&format!("{data}.ds.t"), ids(5)).on_any(ids(5));
        for (options, path) in PATHS {
            let conn = connect(&server, &format!("{options}&dataset={data}.ds")).await;
            for name in [format!("{data}.ds.t"), format!("{data}:ds.t"), "t".into()] {
                let read = TableRead::new(name.parse().unwrap());
                expect_ids(&mut conn.read_table(read).await.unwrap(), 5, path).await;
            }
            conn.execute_select(SQL, &[]).await.unwrap();
            let query = last_request(&server, Call::Query).body;
            assert_eq!(query["defaultDataset"]["projectId"], data);
        }
        let session = &server.requests(Call::CreateReadSession)[0].body;
        assert_eq!(session["parent"], format!("projects/{billing}"));
        assert_eq!(
            session["table"],
            format!("projects/{data}/datasets/ds/tables/t")
        );
        for request in server.log() {
            assert_eq!(request.header("x-goog-user-project"), None);
        }
    }
}

#[tokio::test]
async fn errors_without_an_error_result_are_warnings() {
    let server = Server::start().page_rows(2);
    server.on(SQL, Outcome::rows(ids(5)).warning("a file was skipped"));
    for (options, path) in PATHS {
        for route in ["priority=interactive", "priority=batch"] {
            let mut rows = select(&server, &format!("{options}&{route}"), SQL)
                .await
                .unwrap();
            expect_ids(&mut rows, 5, path).await;
            assert_eq!(rows.statistics().warnings, ["a file was skipped"]);
        }
    }
    server.on_any(Outcome::delete(1).warning("slow"));
    let conn = connect(&server, "").await;
    let done = conn
        .execute_update("DELETE t WHERE TRUE", &[])
        .await
        .unwrap();
    assert_eq!(done.statistics().warnings, ["slow"]);
}

#[tokio::test]
async fn messages_of_10_and_100_megabytes_are_read() {
    for (megabytes, compression) in [(10, "none"), (100, "none"), (10, "lz4"), (100, "zstd")] {
        let server = Server::start();
        let text = |at: usize| format!("{at:>10}").repeat(100_000);
        server.on_any(Table::generate("s STRING", megabytes, move |at| {
            row![text(at)]
        }));
        let options = format!("read_api=storage&buffer_bytes=1MB&compression={compression}");
        let rows = all_rows(select(&server, &options, SQL).await.unwrap()).await;
        assert_eq!((rows.len(), server.stats().messages_sent), (megabytes, 1));
        assert!(
            (0..)
                .zip(&rows)
                .all(|(at, row)| row.get_str(0).unwrap() == text(at))
        );
    }
}

#[tokio::test]
async fn a_row_limit_holds_on_every_path() {
    let server = Server::start().message_rows(700);
    server.on_any(ids(200_000)).on("SELECT few", ids(1200));
    for (sql, options, count, path) in [
        (SQL, "max_rows=7", 7, FirstPage),
        (SQL, "max_rows=2500", 2500, RestPages),
        (SQL, "max_rows=60001", 60_001, StorageRead),
        (SQL, "max_rows=701&read_api=storage", 701, StorageRead),
        (
            "SELECT few",
            "max_rows=1200&read_api=storage",
            1200,
            StorageRead,
        ),
        (
            "SELECT few",
            "max_rows=5000&read_api=storage",
            1200,
            StorageRead,
        ),
        ("SELECT few", "max_rows=5000", 1200, RestPages),
    ] {
        let mut rows = select(&server, options, sql).await.unwrap();
        assert_eq!(rows.total_rows(), Some(count as u64));
        expect_ids(&mut rows, count, path).await;
    }
    hide_result_tables(&server);
    let mut rows = select(&server, "max_rows=2500", SQL).await.unwrap();
    expect_ids(&mut rows, 2500, RestPages).await;
}
