"""Ingests into temporary tables, and with stated column types."""

import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pytest
from adbc_driver_bigquery import dbapi


@pytest.fixture
def conn(url):
    with dbapi.connect(url) as conn:
        yield conn


def ingest(conn, rows, mode="create", temporary=False, **options):
    options = {f"bigquery.ingest.{key}": value for key, value in options.items()}
    with conn.cursor(adbc_stmt_kwargs=options) as cursor:
        return cursor.adbc_ingest("t", pa.table(rows), mode, temporary=temporary)


def run(conn, sql):
    with conn.cursor() as cursor:
        return cursor.execute(sql).fetchall()


def tables(conn, dataset):
    [catalog] = conn.adbc_get_objects(db_schema_filter=dataset).read_all().to_pylist()
    return {
        table["table_name"]: [column["xdbc_type_name"] for column in table["table_columns"]]
        for table in catalog["catalog_db_schemas"][0]["db_schema_tables"]
    }


def test_stated_types_make_the_columns(conn, dataset):
    rows = {"id": [1], "Day": ["2024-01-31"], "unit price": [1.25]}
    ingest(conn, rows, column_types="day DATE, `unit price` NUMERIC(10,2)")
    assert run(conn, "SELECT * FROM t") == [(1, dt.date(2024, 1, 31), Decimal("1.25"))]
    assert conn.adbc_get_table_schema("t").names == list(rows)
    with pytest.raises(dbapi.DataError, match="unit price"):
        ingest(conn, {"unit price": [1.125]}, "append")
    ingest(conn, {"at": pa.nulls(1)}, "append", add_columns="true", column_types="`at` TIME")
    assert tables(conn, dataset) == {"t": ["INT64", "DATE", "NUMERIC", "TIME"]}


def test_a_replace_takes_the_stated_types(conn, dataset):
    ingest(conn, {"doc": ["{}"]}, column_types="doc JSON")
    ingest(conn, {"doc": ["{}"]}, "replace")
    assert tables(conn, dataset) == {"t": ["JSON"]}
    ingest(conn, {"doc": ["{}"]}, "replace", column_types="doc STRING")
    assert tables(conn, dataset) == {"t": ["STRING"]}


@pytest.mark.parametrize(
    ("types", "words"),
    [
        ("n NUMERIC(10,2)", "row 1"),
        ("n INT64", "row 1"),
        ("n FLOAT64 NOT NULL", "row 2"),
        ("m DATE", "`m` is given a type"),
        ("n MONEY", "needs a type"),
        ("n NUMERIC(10,12)", "9 after it"),
        ("n ARRAY<STRING(3)", "needs >"),
        ("n DATE; DROP TABLE t", "needs a comma"),
        ("n DATE, N TIME", "named twice"),
    ],
)
def test_what_does_not_fit_its_stated_type_makes_no_table(conn, dataset, types, words):
    with pytest.raises(dbapi.Error, match=words):
        ingest(conn, {"n": [1.0, 1.125, None]}, column_types=types)
    assert tables(conn, dataset) == {}


def test_a_temporary_table_takes_each_mode_and_is_the_connections_own(url, conn, dataset):
    def after(mode, *numbers):
        assert ingest(conn, {"n": numbers}, mode, temporary=True) == len(numbers)
        return [n for (n,) in run(conn, "SELECT n FROM t ORDER BY n")]

    with pytest.raises(dbapi.ProgrammingError, match="NOT_FOUND"):
        after("append", 0)
    assert after("create_append", 1, 2) == [1, 2]
    with pytest.raises(dbapi.ProgrammingError, match="ALREADY_EXISTS"):
        after("create", 0)
    assert after("append", 3) == [1, 2, 3]
    assert after("create_append", 4) == [1, 2, 3, 4]
    conn.rollback()
    with pytest.raises(dbapi.DataError, match="row 1"):
        after("append", 5.0, 5.5)
    with pytest.raises(dbapi.ProgrammingError, match="not in the table"):
        ingest(conn, {"other": [1]}, "append", temporary=True)
    with pytest.raises(dbapi.DataError):
        ingest(conn, {"n": ["x"]}, "replace", temporary=True, column_types="n DATE")
    assert after("append", 6) == [1, 2, 3, 4, 6]
    assert after("replace", "a") == ["a"]
    assert tables(conn, dataset) == {}
    with dbapi.connect(url) as other, pytest.raises(dbapi.ProgrammingError, match="NOT_FOUND"):
        run(other, "SELECT * FROM t")


def test_a_temporary_table_leaves_its_permanent_namesake_alone(conn, dataset):
    with conn.cursor() as cursor:
        cursor.adbc_ingest("t", pa.table({"n": [1]}), db_schema_name=dataset)
        cursor.adbc_ingest("t", pa.table({"n": [2]}), temporary=True)
        with pytest.raises(dbapi.ProgrammingError, match="no catalog or schema"):
            cursor.adbc_ingest("u", pa.table({"n": [0]}), db_schema_name=dataset, temporary=True)
        cursor.adbc_ingest("t", pa.table({"n": [3]}), "append", db_schema_name=dataset)
    assert run(conn, "SELECT n FROM t") == [(2,)]
    assert run(conn, f"SELECT n FROM {dataset}.t ORDER BY n") == [(1,), (3,)]


def test_a_temporary_table_keeps_types_and_joins_a_transaction(conn):
    run(conn, "CREATE TABLE kept (n INT64)")
    run(conn, "INSERT INTO kept VALUES (1)")
    row = {"n": 2, "price": Decimal("1.25"), "tags": ["a"], "at": {"day": dt.date(2024, 1, 31)}}
    rows = pa.Table.from_pylist([row])
    ingest(conn, rows, temporary=True, column_types="price NUMERIC(10,2)")
    ingest(conn, rows.drop_columns("price"), "append", temporary=True)
    run(conn, "INSERT INTO kept SELECT n FROM t")
    expected = [tuple(each.values()) for each in (row, row | {"price": None})]
    assert run(conn, "SELECT * FROM t ORDER BY price IS NULL") == expected
    conn.commit()
    # The emulator doesn't tell a temporary table's declared sizes.
    with pytest.raises(dbapi.NotSupportedError, match="might be rounded"):
        ingest(conn, rows, "append", temporary=True)
    assert run(conn, "SELECT n FROM kept ORDER BY n") == [(1,), (2,), (2,)]
