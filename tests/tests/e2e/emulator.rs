//! SQL that really runs, on the emulator that `BIGQUERY_EMULATOR_URL` names.

use bigquery_driver::ReadPath::{FirstPage, RestPages, StorageRead};
use bigquery_driver::{
    BigQueryConnection, Connection, Destination, DmlCounts, ErrorKind, Param, SqlType, Statement,
    TableRead, Value, ValueRef, WriteDisposition, params,
};

use crate::harness::*;
use crate::parameters::samples;

fn numbers(count: usize) -> String {
    format!("SELECT id FROM UNNEST(GENERATE_ARRAY(0, {count} - 1)) AS id")
}

async fn update(conn: &BigQueryConnection, sql: &str) -> bigquery_driver::ResultSet {
    conn.execute_update(sql, &[]).await.unwrap()
}

#[tokio::test]
async fn parameters_of_every_type_come_back_as_they_went() {
    for (options, path) in [
        ("read_api=rest", FirstPage),
        ("read_api=storage", StorageRead),
    ] {
        let Some(conn) = emulator(options).await else {
            return;
        };
        for (value, ..) in samples() {
            let sql_type = value.sql_type();
            let values = match sql_type {
                // The emulator binds neither.
                SqlType::Interval | SqlType::Geography => continue,
                // A result has no NULL arrays.
                SqlType::Array(_) => vec![value, Vec::<String>::new().into()],
                // The emulator makes a NULL of these into one whose parts are NULL.
                SqlType::Range(_) | SqlType::Struct(_) => vec![value],
                _ => vec![value, Value::Null(sql_type)],
            };
            for value in values {
                let rows = conn
                    .execute_select("SELECT ? AS v", &[Param::positional(&value)])
                    .await;
                let rows = rows.unwrap_or_else(|error| panic!("{value:?}: {error}"));
                assert_path(&rows, path);
                let sent = bigquery_driver::ResultSet::from_rows(["v"], [[value.clone()]]).unwrap();
                let (read, sent) = (all_rows(rows).await, all_rows(sent).await);
                let shown =
                    |row: &bigquery_driver::Row| format!("{:?}", row.get::<ValueRef>(0).unwrap());
                assert_eq!(shown(&read[0]), shown(&sent[0]), "{options}");
                assert_eq!(
                    read[0].columns()[0].sql_type().name(),
                    value.sql_type().name()
                );
            }
        }
    }
}

#[tokio::test]
async fn ddl_and_dml_give_their_counts() {
    let Some(conn) = emulator("").await else {
        return;
    };
    let created = update(
        &conn,
        "CREATE OR REPLACE TABLE counted (id INT64, s STRING)",
    )
    .await;
    assert_eq!(
        (created.columns().len(), created.rows_affected()),
        (0, None)
    );
    for (sql, [inserted, updated, deleted]) in [
        (
            "INSERT counted VALUES (0, 'a'), (1, 'b'), (2, 'c'), (3, 'd')",
            [4, 0, 0],
        ),
        ("UPDATE counted SET s = 'z' WHERE id < 2", [0, 2, 0]),
        ("DELETE counted WHERE id = 3", [0, 0, 1]),
        ("DELETE counted WHERE id = 3", [0, 0, 0]),
    ] {
        let done = update(&conn, sql).await;
        assert_eq!(
            done.rows_affected(),
            Some(inserted + updated + deleted),
            "{sql}"
        );
        assert_eq!(
            done.statistics().dml,
            Some(DmlCounts {
                inserted,
                updated,
                deleted
            }),
            "{sql}"
        );
    }
    let sql = "SELECT id FROM counted WHERE s = @s ORDER BY id";
    let mut rows = conn
        .execute_select(sql, params! {"s" => "z"})
        .await
        .unwrap();
    expect_ids(&mut rows, 2, FirstPage).await;

    update(&conn, "DROP TABLE counted").await;
    assert_error(
        conn.execute_select(sql, params! {"s" => "z"}).await,
        ErrorKind::NotFound,
        "counted",
    );
    assert_error(
        conn.execute_select("SLECT 1", &[]).await,
        ErrorKind::InvalidQuery,
        "Syntax error",
    );
}

#[tokio::test]
async fn a_destination_table_is_written_and_read_back_with_a_filter() {
    let Some(conn) = emulator("").await else {
        return;
    };
    let write = |disposition| {
        let sql = format!("SELECT 'x' AS s, -id AS minus, id FROM ({})", numbers(10));
        let table = Destination::new("written".parse().unwrap()).write(disposition);
        conn.run(Statement::new(sql).with_destination(table))
    };
    assert!(
        write(WriteDisposition::Truncate)
            .await
            .unwrap()
            .columns()
            .is_empty()
    );
    assert_error(
        write(WriteDisposition::Empty).await,
        ErrorKind::AlreadyExists,
        "written",
    );

    let table = || TableRead::new("written".parse().unwrap()).columns(["id", "s"]);
    expect_id_set(&mut conn.read_table(table()).await.unwrap(), 10, RestPages).await;
    for (filter, count) in [("minus > -4", 4), ("id > 99", 0)] {
        let mut rows = conn.read_table(table().filter(filter)).await.unwrap();
        expect_id_set(&mut rows, count, StorageRead).await;
    }

    write(WriteDisposition::Append).await.unwrap();
    assert_eq!(
        all_rows(conn.read_table(table()).await.unwrap())
            .await
            .len(),
        20
    );
}

#[tokio::test]
async fn a_dry_run_describes_and_changes_nothing() {
    let Some(conn) = emulator("").await else {
        return;
    };
    let query = Statement::new("SELECT @n + 1 AS n, ['a'] AS list").with_params(params! {"n" => 1});
    let mut plan = conn.run(query.dry_run()).await.unwrap();
    let columns = SqlType::Struct(plan.columns().clone());
    assert_eq!(columns.to_string(), "STRUCT<n INT64, list ARRAY<STRING>>");
    assert!(!plan.next().await.unwrap());

    conn.run(Statement::new("CREATE TABLE unmade (id INT64)").dry_run())
        .await
        .unwrap();
    let unmade = conn
        .read_table(TableRead::new("unmade".parse().unwrap()))
        .await;
    assert_error(unmade, ErrorKind::NotFound, "unmade");
}

#[tokio::test]
async fn a_large_sorted_result_keeps_its_order() {
    // Past 100,000 rows, the emulator would grant a second stream.
    const COUNT: usize = 210_000;
    let sql = format!(
        "SELECT {COUNT} - 1 - id AS n FROM ({}) ORDER BY n",
        numbers(COUNT)
    );
    for (options, path) in [("read_api=rest", RestPages), ("read_api=auto", StorageRead)] {
        let Some(conn) = emulator(options).await else {
            return;
        };
        expect_ids(
            &mut conn.execute_select(&sql, &[]).await.unwrap(),
            COUNT,
            path,
        )
        .await;
    }
}

#[tokio::test]
async fn a_script_gives_its_last_result() {
    for (options, path) in [
        ("read_api=rest", FirstPage),
        ("read_api=storage", StorageRead),
    ] {
        let Some(conn) = emulator(options).await else {
            return;
        };
        let sql = format!(
            "DECLARE n INT64 DEFAULT 3; SELECT 99; {} WHERE id < n ORDER BY id",
            numbers(9)
        );
        let last = conn.run(Statement::new(sql).last_result_only()).await;
        expect_ids(&mut last.unwrap(), 3, path).await;
    }
}
