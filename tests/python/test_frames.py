"""`read_frame`, `write_frame`, `to_sql`'s dataset, and rows as tuples."""

import datetime as dt
import math
import os
import pty
import random
import signal
import subprocess
import sys
import time
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from adbc_driver_bigquery import dbapi, read_frame, write_frame
from adbc_driver_bigquery._pandas import from_batches, to_arrow

BIG = 2**53 + 1
LAST = dt.datetime(9999, 12, 31, 23, 59, 59, 999999)
# The SQL of a value, and the value.
EDGES = {
    "n": (str(BIG), BIG),
    "x": ("CAST(1.5 AS FLOAT64)", 1.5),
    "flag": ("FALSE", False),
    "text": ("''", ""),
    "raw": ("b'a'", b"a"),
    "price": (
        "NUMERIC '12345678901234567890.000000001'",
        Decimal("12345678901234567890.000000001"),
    ),
    "first_day": ("DATE '0001-01-01'", dt.date.min),
    "last_day": ("DATE '9999-12-31'", dt.date.max),
    "clock": ("TIME '23:59:59.999999'", dt.time.max),
    "civil": (f"DATETIME '{LAST}'", LAST),
    "first_at": ("TIMESTAMP '0001-01-01 00:00:00+00'", dt.datetime.min.replace(tzinfo=dt.UTC)),
    "last_at": (f"TIMESTAMP '{LAST}+00'", LAST.replace(tzinfo=dt.UTC)),
    "pair": (f"STRUCT({BIG} AS a, CAST(NULL AS INT64) AS b)", {"a": BIG, "b": None}),
}
VALUES = {name: value for name, (_, value) in EDGES.items()}
COLUMNS = ", ".join(f"IF(id = 1, {sql}, NULL) AS {name}" for name, (sql, _) in EDGES.items())
EDGES_SQL = f"SELECT id, {COLUMNS} FROM UNNEST([1, 2]) AS id ORDER BY id"
EDGE_ROWS = [{"id": 1, **VALUES}, {"id": 2, **dict.fromkeys(VALUES)}]
MAKERS = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "table": pa.table,
    "batch": pa.record_batch,
    "reader": lambda columns: pa.table(columns).to_reader(),
}


@pytest.fixture
def conn(url):
    with dbapi.connect(url) as conn:
        yield conn


def stored(url: str, table: str = "t") -> list[tuple]:
    with dbapi.connect(url) as conn, conn.cursor() as cursor:
        return cursor.execute(f"SELECT * FROM {table} ORDER BY 1").fetchall()


def run(conn, sql: str) -> None:
    conn.execute(sql).close()


def test_no_value_is_bent(url):
    assert read_frame(EDGES_SQL, url, into="arrow").to_pylist() == EDGE_ROWS
    assert read_frame(EDGES_SQL, url, into="polars").to_dicts() == EDGE_ROWS
    frame = read_frame(EDGES_SQL, url)
    assert {name: frame[name][0] for name in VALUES} == VALUES
    assert frame.drop(columns="id").isna().all(axis=1).tolist() == [False, True]


@pytest.mark.parametrize("into", ["pandas", "polars", "arrow"])
def test_a_frame_is_written_back_as_it_was_read(url, conn, into):
    assert write_frame(read_frame(EDGES_SQL, conn, into=into), "t", conn) == 2
    assert read_frame("t", url, into="arrow").sort_by("id").to_pylist() == EDGE_ROWS


def test_a_nested_integer_is_exact_beside_a_null(conn):
    items = f"[STRUCT({BIG} AS n), STRUCT(CAST(NULL AS INT64) AS n)]"
    column = read_frame(f"SELECT {items} AS items", conn)["items"]
    assert column[0] == column.tolist()[0] == [{"n": BIG}, {"n": None}]
    assert column.explode().struct.field("n").tolist() == [BIG, pd.NA]
    assert column.map(lambda items: str(items[0]["n"])).tolist() == [str(BIG)]
    frame = read_frame(EDGES_SQL, conn)
    for moved in (frame, pd.concat([frame[:1], frame[1:]]), frame.merge(frame[["id"]])):
        assert [row["pair"] for _, row in moved.iterrows()] == [VALUES["pair"], pd.NA]


def test_dtypes_do_not_depend_on_the_rows(conn):
    conditions = ("id = 1", "id = 2", "TRUE", "FALSE")
    frames = [read_frame(f"SELECT * FROM ({EDGES_SQL}) WHERE {it}", conn) for it in conditions]
    assert [len(frame) for frame in frames] == [1, 1, 2, 0]
    for frame in frames:
        assert frame.dtypes.to_dict() == frames[0].dtypes.to_dict()
    familiar = frames[0].dtypes[["n", "x", "flag", "text", "civil", "last_at"]].map(str).tolist()
    assert familiar == [
        "Int64",
        "Float64",
        "boolean",
        "str",
        "datetime64[us]",
        "datetime64[us, UTC]",
    ]


def test_a_pandas_frame_can_be_changed(conn):
    frame = read_frame(f"SELECT * FROM ({EDGES_SQL}) WHERE id = 1", conn)
    for name in ("n", "x", "flag", "text", "civil", "last_at", "price"):
        frame.loc[0, name] = None
        assert frame[name].isna().all()


def test_nan_is_not_null(url, conn):
    sql = "SELECT id, IF(id = 1, CAST('NaN' AS FLOAT64), NULL) AS x FROM UNNEST([1, 2]) AS id"
    write_frame(read_frame(sql, conn), "t", conn)
    (_, nan), (_, null) = stored(url)
    assert math.isnan(nan) and null is None


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("BIGNUMERIC '1.000000000000000001'", Decimal("1.000000000000000001")),
        ("INTERVAL 2 DAY", (0, 2, 0)),
    ],
)
def test_what_polars_cannot_hold(conn, sql, value):
    assert read_frame(f"SELECT {sql} AS v", conn)["v"][0] == value
    with pytest.raises(TypeError, match=f"{sql.split()[0]}, as in column `v`"):
        read_frame(f"SELECT {sql} AS v", conn, into="polars")


def test_parameters(conn):
    assert read_frame("SELECT ? AS n", conn, [BIG])["n"].tolist() == [BIG]
    assert read_frame("SELECT @a AS a", conn, {"a": "'; --"}, "polars").rows() == [("'; --",)]
    with pytest.raises(dbapi.ProgrammingError, match="takes 0 parameters"):
        read_frame("t", conn, [1])


def test_a_table_is_read_with_no_query(scripted):
    scripted.ask({"table": "d.t", "ids": 3})
    assert len(read_frame("d.t", scripted.url)) == 3
    assert len(read_frame(" `d.t`\n", f"{scripted.url}&max_rows=2")) == 2
    assert scripted.statements() == []
    scripted.on(ids=3)
    read_frame("d.t", f"{scripted.url}&maximum_bytes_billed=10")
    assert [job["query"] for job in scripted.statements()] == ["SELECT * FROM `d.t`"]


def test_a_name_means_what_it_does_in_sql(dataset, conn):
    write_frame(pa.table({"id": [1]}), "t", conn)
    run(conn, "CREATE VIEW v AS SELECT 7 AS id")
    assert read_frame(f"{dataset}.v", conn)["id"].tolist() == [7]
    with pytest.raises(dbapi.ProgrammingError, match="NOT_FOUND"):
        read_frame("missing", conn)
    run(conn, "INSERT t VALUES (2)")
    assert sorted(read_frame("t", conn)["id"]) == [1, 2]
    conn.rollback()


def test_a_refused_option_leaves_the_connection_able_to_close(url):
    with pytest.raises(dbapi.ProgrammingError, match="partition_span"):
        write_frame(pa.table({"id": [1]}), "t", url, partition_span="week")


def test_a_failure_in_mid_stream_gives_no_frame(scripted):
    scripted.on(ids=200_000)
    scripted.ask("cut")
    with pytest.raises(dbapi.Error, match="revoked"):
        read_frame("SELECT 1", f"{scripted.url}&read_api=storage")


def reading(url: str, before: str = "", **pipes) -> subprocess.Popen:
    code = f"import adbc_driver_bigquery as bq\n{before}\nbq.read_frame('SELECT 1', {url!r})"
    return subprocess.Popen([sys.executable, "-c", code], **pipes)


def read_until(descriptor: int, text: bytes) -> None:
    seen = b""
    while text not in seen:
        seen += (piece := os.read(descriptor, 4096))
        assert piece, seen


def test_a_terminal_shows_a_long_read_and_ctrl_c_stops_it(scripted):
    scripted.on(ids=200_000)
    scripted.ask("stall")
    screen, terminal = pty.openpty()
    with reading(scripted.url, stderr=terminal) as process:
        os.close(terminal)
        try:
            read_until(screen, b" of 200,000 rows (")
        finally:
            process.send_signal(signal.SIGINT)
        read_until(screen, b"KeyboardInterrupt")
    os.close(screen)


def test_a_notebook_shows_a_long_query_and_an_interrupt_cancels_it(scripted):
    scripted.on(ids=1, hangs=True)
    notebook = "import sys; sys.modules['ipykernel'] = sys"
    with reading(scripted.url, notebook, stdout=subprocess.PIPE) as process:
        try:
            read_until(process.stdout.fileno(), b"Waiting for BigQuery")
        finally:
            process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == -signal.SIGINT
    assert "CancelJob" in scripted.calls()


def test_a_log_gets_no_progress(scripted):
    scripted.on(ids=1, hangs=True)
    at_once = "import adbc_driver_bigquery._progress as it; it._QUIET_SECONDS = 0"
    with reading(
        scripted.url, at_once, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        while "Query" not in scripted.calls():
            time.sleep(0.05)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[0].startswith(b"Traceback")


def test_arrow_needs_neither_pandas_nor_polars(url):
    code = f"""
import sys
class Missing:
    def find_spec(self, name, *_):
        if name in ("pandas", "polars", "numpy"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Missing())
import adbc_driver_bigquery as bq
print(bq.write_frame(bq.read_frame("SELECT 1 AS n", {url!r}, into="arrow"), "t", {url!r}))"""
    assert subprocess.check_output([sys.executable, "-c", code]) == b"1\n"


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_each_mode_takes_each_frame(url, make):
    def write(ids, names, *mode):
        assert write_frame(make({"id": ids, "name": names}), "t", url, *mode) == len(ids)
        return stored(url)

    assert write([1], ["a"]) == [(1, "a")]
    assert write([2], ["b"]) == [(1, "a"), (2, "b")]
    assert write([2, 3], ["B", "C"], "upsert", "id") == [(1, "a"), (2, "B"), (3, "C")]
    with pytest.raises(dbapi.Error, match="ALREADY_EXISTS"):
        write([4], ["d"], "create")
    assert write([5], ["e"], "replace") == [(5, "e")]


def test_partitions_are_replaced(url, conn):
    def write(ids, days, **options):
        frame = pl.DataFrame({"id": ids, "day": [dt.date(2024, 1, day) for day in days]})
        write_frame(frame, "t", conn, "replace_partitions", **options)

    write([1, 2], [1, 2], partition_by="day")
    write([3], [2])
    assert [row[0] for row in stored(url)] == [1, 3]


@pytest.mark.parametrize("mode", ["append", "replace", "upsert", "replace_partitions"])
def test_a_write_that_fails_halfway_stores_nothing(url, conn, mode):
    first = pa.record_batch({"id": [1], "day": [dt.date(2024, 1, 1)]})
    write_frame(first, "t", conn, "create", partition_by="day")

    def batches():
        yield first.set_column(0, "id", [[2]])
        raise OSError("the source broke")

    rows = pa.RecordBatchReader.from_batches(first.schema, batches())
    with pytest.raises(dbapi.Error, match="the source broke"):
        write_frame(rows, "t", conn, mode, ["id"] if mode == "upsert" else None)
    assert stored(url) == [(1, dt.date(2024, 1, 1))]


def test_types_and_added_columns(url, conn):
    frame = pd.DataFrame({"day": pd.to_datetime(["2024-02-29"]), "unit price": [1.25]})
    write_frame(frame, "t", conn, column_types={"day": "DATE", "unit price": "NUMERIC(10,2)"})
    assert stored(url) == [(dt.date(2024, 2, 29), Decimal("1.25"))]
    with pytest.raises(dbapi.Error, match="note"):
        write_frame(frame.assign(note="n"), "t", conn)
    write_frame(frame.assign(note="n"), "t", conn, add_columns=True)
    assert {row[2] for row in stored(url)} == {None, "n"}
    with pytest.raises(dbapi.DataError, match="unit price"):
        write_frame(frame, "u", conn, column_types={"unit price": "INT64"})


@pytest.mark.parametrize(
    "text", ["0E-9", "-1.25E-7", "1.25E-9", "1E+3", "-12.50", "9" * 29 + "." + "9" * 9]
)
def test_decimal_objects_are_exact(url, conn, text):
    frame = pd.DataFrame({"id": [1, 2], "price": [None, Decimal(text)]})
    write_frame(frame, "t", conn, column_types={"price": "STRING"})
    assert [price and Decimal(price) for _, price in stored(url)] == [None, Decimal(text)]
    assert frame["price"].dtype == object


def test_the_layout_of_a_new_table(scripted):
    scripted.ask({"table": "d.other", "ids": 1})
    layout = {"partition_by": "n", "partition_span": range(0, 100, 10), "cluster_by": ["a", "n"]}
    write_frame(pa.table({"n": [1], "a": ["x"]}), "`d.t`", scripted.url, **layout)
    bodies = [request["body"] or {} for request in scripted.ask("log")]
    (load,) = [body["configuration"]["load"] for body in bodies if "configuration" in body]
    assert load["clustering"] == {"fields": ["a", "n"]}
    bounds = {"start": "0", "end": "100", "interval": "10"}
    assert load["rangePartitioning"] == {"field": "n", "range": bounds}


def test_an_index_is_written_if_it_has_a_name(url, conn):
    frame = pd.DataFrame({"id": [1, 2], "name": ["a", "b"]})
    for same in (
        frame.set_index("id"),
        frame.set_index("id")["name"],
        frame.set_index(["id", "name"]),
        frame.set_index("id", drop=False),
        frame.iloc[[1, 0]],
    ):
        write_frame(same, "t", conn, "replace")
        assert stored(url) == [(1, "a"), (2, "b")]
    with pytest.raises(ValueError, match="has no name"):
        write_frame(frame.set_axis(["x", "y"]), "t", conn)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        ([{"a": 1}], {}, "not list"),
        (pa.table({"a": [1]}), {"mode": "merge"}, "mode must be one of"),
        (pa.table({"a": [1]}), {"mode": "upsert"}, "need each other"),
        (pa.table({"a": [1]}), {"keys": ["a"]}, "need each other"),
        (pl.DataFrame({"a": [object()]}), {}, "`a` holds Python objects"),
        (pd.DataFrame({"a": [dt.date.max, LAST]}), {}, "`a` mixes dates"),
        (pd.DataFrame({"a": [LAST, LAST.replace(tzinfo=dt.UTC)]}), {}, "`a` mixes dates"),
    ],
)
def test_a_mistake_is_named_before_any_request(scripted, frame, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        write_frame(frame, "d.t", scripted.url, **options)
    assert scripted.calls() == []


@pytest.mark.parametrize("mode", ["fail", "append", "replace", "delete_rows"])
def test_to_sql_means_the_connections_dataset(url, dataset, conn, mode):
    # As a pattern, the dataset's own name would match this one.
    other = dataset.replace("_", "x")
    run(conn, f"CREATE SCHEMA {other}")
    run(conn, f"CREATE TABLE {other}.t AS SELECT 9 AS id")
    pd.DataFrame({"id": [1]}).to_sql("t", conn, if_exists=mode, index=False)
    assert (stored(url), stored(url, f"{other}.t")) == ([(1,)], [(9,)])
    run(conn, f"DROP SCHEMA {other} CASCADE")


def test_pandas_lists_no_datasets(scripted):
    scripted.ask({"table": "my_data.my_table", "ids": 1})
    scripted.on(ids=1)
    url = f"{scripted.url}&dataset=my_data"
    with dbapi.connect(url) as conn, pytest.raises(ValueError, match="already exists"):
        pd.DataFrame({"id": [1]}).to_sql("my_table", conn)
    with dbapi.connect(scripted.url) as conn:
        assert len(pd.read_sql("WITH a AS (SELECT 1) SELECT * FROM a", conn)) == 1
        with pytest.raises(pd.errors.DatabaseError) as caught:
            pd.DataFrame({"id": [1]}).to_sql("my_table", conn)
    assert "needs a dataset" in str(caught.value.__cause__)
    assert not {"ListDatasets", "ListTables"} & set(scripted.calls())


def test_rows_have_the_values_that_pyarrow_gives(conn):
    sql = f"""SELECT *, [it, it] AS list, IF(id = 1, it, NULL) AS record, NUMERIC '0' AS zero
        FROM ({EDGES_SQL}) AS it CROSS JOIN UNNEST(GENERATE_ARRAY(1, 2500)) AS copy
        ORDER BY copy, id"""
    with conn.cursor() as cursor:
        expected = cursor.execute(sql).fetch_arrow_table().to_pylist()
        found = cursor.execute(sql).fetchall()
    assert len(found) == 5000
    assert list(map(repr, found)) == [repr(tuple(row.values())) for row in expected]


def test_every_way_to_fetch_goes_on_from_the_last(conn):
    with conn.cursor() as cursor:
        cursor.execute("SELECT id FROM UNNEST(GENERATE_ARRAY(1, 20000)) AS id ORDER BY id")
        rows = [cursor.fetchone(), *cursor.fetchmany(), *cursor.fetchmany(0), next(cursor)]
        rows += cursor.fetchmany(9000)
        assert cursor.rownumber == len(rows) == 9003
        assert rows + cursor.fetchall() == [(id,) for id in range(1, 20001)]
        assert (cursor.fetchone(), cursor.fetchmany(5), cursor.fetchall()) == (None, [], [])
        assert list(cursor.execute("SELECT 1")) == [(1,)]


@pytest.mark.parametrize("guess", [0, 1000, 5000, 9000])
def test_columns_are_filled_whatever_number_of_rows_was_expected(guess):
    numbers = [None if at % 7 == 0 else at for at in range(5000)]
    flags = [None if at % 5 == 0 else at % 2 == 0 for at in range(5000)]
    given = pa.table({"id": range(5000), "n": numbers, "flag": flags})
    frame = from_batches(given.to_batches(700), given.schema, guess)
    assert pa.table(frame).to_pydict() == given.to_pydict()


@pytest.mark.parametrize("last", [2**31 - 1, 2**31, -(2**31), -(2**31) - 1])
def test_integers_at_the_edge_of_32_bits_are_exact(url, conn, last):
    write_frame(pd.DataFrame({"n": [0, last]}), "t", conn)
    assert stored(url) == sorted([(0,), (last,)])


def test_lists_and_dicts_become_what_pyarrow_makes_of_them():
    chance = random.Random(7)

    def maybe(value):
        return None if chance.random() < 0.2 else value

    def event(row):
        # These have a type only in the last rows.
        late = {"day": dt.date(2024, 1, 31) if row > 2500 else None, "n": maybe(BIG)}
        return maybe({"key": maybe("é"), "tags": maybe(["a"] * (row % 3)), "late": maybe(late)})

    lists = [maybe([event(row) for _ in range(row % 4)]) for row in range(3000)]
    arrays = [it if it is None else np.array(it, object) for it in lists]
    uneven = [{"a": 1}] * 2999 + [{"a": 2.5}]
    made = to_arrow(pd.DataFrame({"lists": lists, "arrays": arrays, "uneven": uneven}))
    for column, objects in zip(made.columns, (lists, lists, uneven), strict=True):
        assert column.equals(pa.chunked_array([objects]))
