//! Which route each kind of statement takes, and what comes back.

use bigquery_conformance::server::{Call, Outcome, Server, ids};
use bigquery_driver::ReadPath::{FirstPage, RestPages, StorageRead};
use bigquery_driver::{Connection, DmlCounts, ErrorKind, Statement, TableRead, params};
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn a_small_query_is_exactly_one_request() {
    let server = Server::start();
    server.on_any(Outcome::rows(ids(3)).bytes_processed(42).cache_hit());
    let mut rows = select(&server, "", SQL).await.unwrap();
    expect_ids(&mut rows, 3, FirstPage).await;
    assert_eq!(server.calls(), [Call::Query]);
    let body = last_request(&server, Call::Query).body;
    assert_eq!(body["jobCreationMode"], "JOB_CREATION_OPTIONAL");
    let statistics = rows.statistics();
    assert!(statistics.job_id.is_none() && statistics.query_id.is_some());
    assert_eq!(
        (statistics.bytes_processed, statistics.cache_hit),
        (Some(42), Some(true))
    );
    assert_eq!(rows.rows_affected(), None);
}

#[tokio::test]
async fn only_a_lone_query_goes_by_jobs_query() {
    let rows = || Outcome::rows(ids(1));
    for (sql, outcome, route) in [
        ("select 1;", rows(), Call::Query),
        ("-- DELETE\n(SELECT ';')", rows(), Call::Query),
        ("WITH a AS (SELECT 1) SELECT * FROM a", rows(), Call::Query),
        ("FROM t |> SELECT a", rows(), Call::Query),
        (
            "SELECT 1; SELECT 2",
            Outcome::script([("SELECT 2", rows())]),
            Call::InsertJob,
        ),
        ("INSERT t SELECT 1", Outcome::insert(1), Call::InsertJob),
        (
            "/* SELECT */ DELETE t WHERE TRUE",
            Outcome::delete(1),
            Call::InsertJob,
        ),
        (
            "CREATE TABLE t AS SELECT 1",
            Outcome::ddl("CREATE_TABLE_AS_SELECT"),
            Call::InsertJob,
        ),
        ("FROBNICATE t", Outcome::ddl("FROBNICATE"), Call::InsertJob),
    ] {
        let server = Server::start();
        server.on(sql, outcome);
        let statement = Statement::new(sql).last_result_only();
        let result = connect(&server, "").await.run(statement).await.unwrap();
        assert_eq!((server.calls()[0], server.runs(sql)), (route, 1), "{sql}");
        if route == Call::InsertJob {
            let sent = &server.log()[0].body["jobReference"]["jobId"];
            assert_eq!(*sent, result.statistics().job_id.as_deref().unwrap());
        }
    }
}

#[tokio::test]
async fn dml_gives_its_counts_and_no_columns() {
    let server = Server::start();
    let conn = connect(&server, "").await;
    for (sql, outcome, [inserted, updated, deleted]) in [
        ("INSERT t VALUES (1)", Outcome::insert(2), [2, 0, 0]),
        (
            "UPDATE t SET a = 1 WHERE FALSE",
            Outcome::update(0),
            [0, 0, 0],
        ),
        (
            "DELETE t WHERE TRUE",
            Outcome::delete(1 << 40),
            [0, 0, 1 << 40],
        ),
        ("MERGE t USING s", Outcome::merge(1, 2, 3), [1, 2, 3]),
    ] {
        for polls in [0, 2] {
            server.on(sql, outcome.clone().schema("a INT64").pending(polls));
            for done in [
                conn.execute_update(sql, &[]).await,
                conn.execute(sql, &[]).await,
            ] {
                let mut done = done.unwrap();
                assert_eq!(done.rows_affected(), Some(inserted + updated + deleted));
                assert_eq!(
                    done.statistics().dml,
                    Some(DmlCounts {
                        inserted,
                        updated,
                        deleted
                    })
                );
                assert!(done.columns().is_empty() && !done.next().await.unwrap());
            }
        }
        assert_eq!(server.runs(sql), 4);
    }
}

#[tokio::test]
async fn ddl_gives_no_columns_though_its_reply_has_a_schema() {
    let server = Server::start();
    let (conn, sql) = (connect(&server, "").await, "CREATE TABLE t (a INT64)");
    for polls in [0, 2] {
        server.on(
            sql,
            Outcome::ddl("CREATE_TABLE")
                .schema("a INT64")
                .pending(polls),
        );
        for done in [
            conn.execute_update(sql, &[]).await,
            conn.execute(sql, &[]).await,
        ] {
            let mut done = done.unwrap();
            assert!(done.columns().is_empty() && !done.next().await.unwrap());
            assert_eq!(done.rows_affected(), None);
            assert_eq!(
                done.statistics().statement_type.as_deref(),
                Some("CREATE_TABLE")
            );
        }
    }
}

#[tokio::test]
async fn the_wrong_kind_of_statement_is_refused_before_any_request() {
    let server = Server::start();
    let conn = connect(&server, "").await;
    for (sql, words) in [
        ("DELETE FROM t WHERE TRUE", "DELETE"),
        ("/* SELECT */ drop table t", "DROP"),
        ("SELECT 1; TRUNCATE TABLE t", "TRUNCATE"),
        ("WITH a AS (SELECT 1) INSERT t SELECT * FROM a", "INSERT"),
        ("FROM t |> CREATE TABLE u", "CREATE"),
        ("EXECUTE IMMEDIATE 'SELECT 1'", "EXECUTE"),
        ("CALL ds.p()", "CALL"),
        (" -- nothing\n;", "no statement"),
    ] {
        assert_error(conn.execute_select(sql, &[]).await, ErrorKind::Usage, words);
    }
    assert_error(
        conn.execute_update(SQL, &[]).await,
        ErrorKind::Usage,
        "is a query",
    );
    assert_eq!(server.calls(), []);
}

#[tokio::test]
async fn execute_select_asks_bigquery_about_text_that_it_cannot_place() {
    let server = Server::start();
    let message = r#"Syntax error: Unexpected identifier "SLECT" at [1:1]"#;
    server.on("SLECT 1", Outcome::failure(400, "invalidQuery", message));
    server
        .on("PURGE t", Outcome::ddl("PURGE"))
        .on("PEEK t", ids(2));

    let error = assert_error(
        select(&server, "", "SLECT 1").await,
        ErrorKind::InvalidQuery,
        message,
    );
    assert_eq!(
        error.position().map(|at| (at.line, at.column)),
        Some((1, 1))
    );
    assert_error(
        select(&server, "", "PURGE t").await,
        ErrorKind::Usage,
        "PURGE",
    );
    expect_ids(
        &mut select(&server, "", "PEEK t").await.unwrap(),
        2,
        FirstPage,
    )
    .await;
    assert_eq!(
        ["SLECT 1", "PURGE t", "PEEK t"].map(|sql| server.runs(sql)),
        [0, 0, 1]
    );
}

#[tokio::test]
async fn a_script_gives_its_last_result_where_only_one_fits() {
    let server = Server::start().page_jobs(1);
    let (conn, sql) = (connect(&server, "").await, "SELECT 1; SELECT 2");
    let last_only = || conn.run(Statement::new(sql).last_result_only());
    let ending_in = |last| Outcome::script([("SELECT 1", ids(7).into()), ("last", last)]);
    for (count, path) in [
        (0, FirstPage),
        (3, FirstPage),
        (1500, RestPages),
        (60_000, StorageRead),
    ] {
        server.on(sql, ending_in(ids(count).into()));
        let mut rows = last_only().await.unwrap();
        assert_eq!(rows.columns().len(), 1);
        expect_ids(&mut rows, count, path).await;
    }

    server.on(sql, ending_in(Outcome::delete(4)));
    let update = "SELECT 1; DELETE t WHERE TRUE";
    server.on(update, ending_in(Outcome::delete(4)));
    for done in [last_only().await, conn.execute_update(update, &[]).await] {
        let done = done.unwrap();
        assert_eq!((done.columns().len(), done.rows_affected()), (0, Some(4)));
    }

    server.on(
        sql,
        ending_in(Outcome::failure(400, "invalidQuery", "boom at [2:1]")),
    );
    assert_error(
        conn.execute(sql, &[]).await,
        ErrorKind::InvalidQuery,
        "boom",
    );
}

#[tokio::test]
async fn a_dry_run_gives_schema_bytes_and_parameter_types() {
    let server = Server::start();
    let conn = connect(&server, "").await;
    let list = json!({"type": "ARRAY", "arrayType": {"type": "STRUCT", "structTypes": [
        {"name": "r", "type": {"type": "RANGE", "rangeElementType": {"type": "DATE"}}},
    ]}});
    let query = Outcome::rows(ids(5)).bytes_processed(1 << 40);
    server.on(
        "SELECT @a, @b",
        query.clone().parameter("a", "INT64").parameter("b", list),
    );
    server.on("SELECT ?", query.parameter("", "DATE"));
    for (statement, expected) in [
        (
            Statement::new("SELECT @a, @b"),
            "a INT64, b ARRAY<STRUCT<r RANGE<DATE>>>",
        ),
        (Statement::new("SELECT ?"), "? DATE"),
        (
            Statement::new("SELECT ?").with_params(params!["x"]),
            "? STRING",
        ),
    ] {
        let mut plan = conn.run(statement.dry_run()).await.unwrap();
        assert_eq!(plan.columns()[0].name(), "id");
        assert!(!plan.next().await.unwrap());
        let statistics = plan.statistics();
        assert_eq!(
            (statistics.bytes_processed, &statistics.job_id),
            (Some(1 << 40), &None)
        );
        let types = statistics.parameters.iter();
        let types = types.map(|p| format!("{} {}", p.name.as_deref().unwrap_or("?"), p.sql_type));
        assert_eq!(Vec::from_iter(types).join(", "), expected);
    }

    let delete = "DELETE t WHERE TRUE";
    server.on(delete, Outcome::delete(3).schema("a INT64"));
    let plan = conn.run(Statement::new(delete).dry_run()).await.unwrap();
    assert_eq!((plan.columns().len(), plan.rows_affected()), (0, None));
    assert_eq!(plan.statistics().statement_type.as_deref(), Some("DELETE"));
    assert_eq!([delete, "SELECT ?"].map(|sql| server.runs(sql)), [0, 0]);
    assert_eq!(server.calls(), [Call::InsertJob; 4]);
}

#[tokio::test]
async fn a_closed_connection_refuses_statements_and_keeps_its_cursors() {
    for (options, path) in PATHS {
        let server = Server::start();
        server.on_any(ids(3000));
        let conn = connect(&server, options).await;
        let mut open = conn.execute_select(SQL, &[]).await.unwrap();
        conn.close().await.unwrap();
        conn.close().await.unwrap();
        assert_error(conn.execute(SQL, &[]).await, ErrorKind::Closed, "closed");
        let read = TableRead::new("ds.t".parse().unwrap());
        assert_error(conn.read_table(read).await, ErrorKind::Closed, "closed");
        expect_ids(&mut open, 3000, path).await;
        conn.client().connection().execute(SQL, &[]).await.unwrap();
        assert_eq!(server.runs(SQL), 2);
    }
}
