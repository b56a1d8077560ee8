"""The installed wheel under pandas, Polars, DuckDB and Dask."""

import datetime as dt
import os
import re
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from adbc_driver_bigquery import dbapi

ROOT = Path(__file__).resolve().parents[2]
TYPES = """SELECT 1 AS id, NUMERIC '1.25' AS price, DATETIME '2024-01-31 12:00:00.5' AS seen,
    JSON '{"a":1}' AS doc, ['x'] AS tags, STRUCT(2 AS n) AS nested"""
ROW = (1, Decimal("1.25"), dt.datetime(2024, 1, 31, 12, 0, 0, 500000), '{"a":1}', ["x"], {"n": 2})


@pytest.fixture
def conn(url):
    with dbapi.connect(url) as conn:
        yield conn


def frame(*ids):
    days = pd.to_datetime([f"2024-01-{number:02}" for number in ids])
    return pd.DataFrame({"id": ids, "full name": [f"n{number}" for number in ids], "day": days})


@pytest.mark.parametrize("with_schema", [False, True])
@pytest.mark.parametrize(
    ("mode", "kept"),
    [("fail", [1, 2]), ("replace", [4]), ("append", [1, 2, 3, 4]), ("delete_rows", [4])],
)
def test_pandas_writes_in_each_mode(url, dataset, conn, mode, kept, with_schema):
    schema = dataset if with_schema else None

    def write(*ids):
        assert frame(*ids).to_sql(
            "people", conn, schema=schema, if_exists=mode, index=False
        ) == len(ids)

    write(1, 2)
    for number in (3, 4):
        if mode == "fail":
            with pytest.raises(ValueError, match="already exists"):
                write(number)
        else:
            write(number)
    with dbapi.connect(url) as other:
        read = pd.read_sql_table("people", other, schema=schema)
    pd.testing.assert_frame_equal(read.sort_values("id", ignore_index=True), frame(*kept))


def stored(url: str, sql: str = "SELECT id FROM t ORDER BY id") -> list[tuple]:
    with dbapi.connect(url) as conn, conn.cursor() as cursor:
        return cursor.execute(sql).fetchall()


@pytest.mark.parametrize("autocommit", [False, True])
@pytest.mark.parametrize(
    ("mode", "columns", "failure"),
    [
        ("delete_rows", {"id": [3], "extra": [1]}, pd.errors.DatabaseError),
        ("delete_rows", {"id": [3, "x"]}, pa.ArrowInvalid),
        ("replace", {"id": [[1, None]]}, pd.errors.DatabaseError),
        ("replace", {"id": [3, "x"]}, pa.ArrowInvalid),
    ],
)
def test_a_failed_to_sql_leaves_the_table(url, mode, columns, failure, autocommit):
    with dbapi.connect(url, autocommit=autocommit) as conn:
        pd.DataFrame({"id": [1, 2]}).to_sql("t", conn, index=False)
        with pytest.raises(failure):
            pd.DataFrame(columns).to_sql("t", conn, if_exists=mode, index=False)
        conn.commit()
        pd.DataFrame({"id": [5]}).to_sql("t", conn, if_exists="append", index=False)
    assert stored(url) == [(1,), (2,), (5,)]


def test_delete_rows_keeps_the_columns_and_joins_pending_changes(url, conn):
    conn.execute("CREATE TABLE t (id INT64, note STRING)")
    pd.DataFrame({"id": [1]}).to_sql("t", conn, if_exists="delete_rows", index=False)
    assert stored(url, "SELECT * FROM t") == [(1, None)]
    conn.execute("INSERT t (id) VALUES (2)")
    pd.DataFrame({"id": [3]}).to_sql("t", conn, if_exists="delete_rows", index=False)
    assert stored(url, "SELECT * FROM t") == [(3, None)]


def test_the_statements_of_pandas_run_at_once_for_a_user(url):
    with dbapi.connect(url, autocommit=True) as conn:
        frame(1).to_sql("t", conn)
        assert conn.execute('DELETE FROM "t"').rowcount == 1
        assert stored(url) == []
        pd.io.sql.pandasSQL_builder(conn).execute('DROP TABLE "t"').close()
        with pytest.raises(dbapi.ProgrammingError, match="NOT_FOUND"):
            stored(url)


@pytest.mark.filterwarnings("error")
def test_closing_warns_only_if_it_rolls_back(url):
    with dbapi.connect(url) as conn:
        conn.execute("CREATE TABLE t (id INT64)").close()
        conn.execute("INSERT t VALUES (1)").close()
        conn.commit()
        clone = conn.adbc_clone()
        clone.execute("DELETE t WHERE TRUE").close()
        with pytest.warns(RuntimeWarning, match="rolled back"):
            clone.close()
        clone.close()
    assert stored(url) == [(1,)]


def test_an_upsert_and_added_columns(url, conn):
    def ingest(columns: dict[str, list], **options: str) -> None:
        named = {f"bigquery.ingest.{key}": value for key, value in options.items()}
        with conn.cursor(adbc_stmt_kwargs=named) as cursor:
            cursor.adbc_ingest("t", pa.table(columns), "create_append")

    ingest({"id": [1]})
    ingest({"id": [2], "name": ["b"]}, add_columns="true")
    ingest({"id": [2, 3], "name": ["B", "C"]}, mode="upsert", keys="id")
    assert stored(url, "SELECT * FROM t ORDER BY id") == [(1, None), (2, "B"), (3, "C")]


def test_a_period_is_stored_as_its_first_day(url, conn):
    months = pd.DataFrame({"month": pd.period_range("2024-01", periods=1, freq="M")})
    months.to_sql("t", conn, index=False)
    assert stored(url, "SELECT * FROM t") == [(dt.date(2024, 1, 1),)]


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        ("DATE", pd.to_datetime(["2024-02-29"]), dt.date(2024, 2, 29)),
        ("JSON", [{"a": 1}], '{"a":1}'),
    ],
)
def test_a_value_fits_its_column_whatever_its_arrow_type(url, conn, kind, values, expected):
    conn.execute(f"CREATE TABLE t (v {kind})")
    pd.DataFrame({"v": values}).to_sql("t", conn, if_exists="append", index=False)
    assert stored(url, "SELECT v FROM t") == [(expected,)]


def test_pandas_reads(conn):
    frame(1, 2).to_sql("people", conn, index=False)
    pd.testing.assert_frame_equal(
        pd.read_sql("SELECT * FROM people ORDER BY id", conn), frame(1, 2)
    )
    assert sorted(pd.read_sql("people", conn, columns=["full name"])["full name"]) == ["n1", "n2"]


@pytest.mark.filterwarnings("error")
def test_polars(url, dataset, conn):
    assert pl.read_database(TYPES, conn).rows() == [ROW]
    written = pl.DataFrame({"id": [1, 2], "name": ["a", None], "no": [None] * 2, "nil": [[], []]})
    for mode in ("fail", "replace"):
        written.write_database(f"{dataset}.t", conn, if_table_exists=mode)
    read = pl.read_database_uri("SELECT * FROM t ORDER BY id", url, engine="adbc")
    assert read.rows() == written.rows()


def test_duckdb_reads_the_stream(conn):
    with conn.cursor() as cursor, duckdb.connect() as duck:
        duck.register("one", cursor.execute(TYPES).fetch_record_batch())
        assert duck.sql("FROM one").fetchall() == [ROW]
        cursor.execute("SELECT id FROM UNNEST(GENERATE_ARRAY(1, 1000000)) AS id")
        duck.register("many", cursor.fetch_record_batch())
        assert duck.sql("SELECT count(DISTINCT id), count(*) FROM many").fetchall() == [
            (10**6, 10**6)
        ]


@pytest.mark.parametrize("path", ["storage", "rest"])
def test_dask_workers_see_every_id_once(url, path):
    environment = {**os.environ, "BIGQUERY_URL": f"{url}&read_api={path}"}
    command = [sys.executable, ROOT / "adapters/adbc/examples/dask_read.py"]
    printed = subprocess.check_output(command, env=environment, text=True)
    partitions, *counts = map(int, re.findall(r"\d+", printed))
    assert partitions > 1
    assert counts == [10**6, 10**6, 500_000_500_000]


def test_a_categorical_period_is_not_taken_for_its_number(url):
    months = pd.Categorical(pd.period_range("2024-01", periods=1, freq="M"))
    with dbapi.connect(url) as conn, pytest.raises(pd.errors.DatabaseError) as caught:
        pd.DataFrame({"p": months}).to_sql("t", conn, index=False)
    assert "`p` is categorical, with values of the type pandas.period" in str(
        caught.value.__cause__
    )
