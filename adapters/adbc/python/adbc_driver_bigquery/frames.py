"""A result as a frame of pandas, Polars or Arrow, and a frame as a table."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, Literal, get_args, overload

import pyarrow as pa

from adbc_driver_bigquery import dbapi
from adbc_driver_bigquery._progress import Progress
from adbc_driver_bigquery._rows import reader_of

if TYPE_CHECKING:
    import pandas
    import polars

Target = dbapi.Connection | str
Parameters = Sequence[Any] | Mapping[str, Any] | None
Library = Literal["pandas", "polars", "arrow"]
Mode = Literal["create", "append", "replace", "upsert", "replace_partitions"]
Names = str | Sequence[str] | None
Collector = Callable[[Iterable[pa.RecordBatch], pa.Schema, int], Any]

# No query is a single word.
_TABLE_NAME = re.compile(r"\s*(`[^`]+`|[\w.:$-])+\s*")
_TICK_SECONDS = 0.2


@overload
def read_frame(
    sql: str,
    conn: Target,
    params: Parameters = None,
    into: Literal["pandas"] = "pandas",
    *,
    progress: bool = True,
) -> "pandas.DataFrame": ...
@overload
def read_frame(
    sql: str,
    conn: Target,
    params: Parameters = None,
    *,
    into: Literal["polars"],
    progress: bool = True,
) -> "polars.DataFrame": ...
@overload
def read_frame(
    sql: str, conn: Target, params: Parameters = None, into: Library = ..., *, progress: bool = True
) -> Any: ...
def read_frame(
    sql: str,
    conn: Target,
    params: Parameters = None,
    into: Library = "pandas",
    *,
    progress: bool = True,
) -> Any:
    """Reads the result of `sql`, or the table that it names, on a connection or a URL.

    `params` are a sequence for `?`, or a mapping for `@name`. A long read shows its `progress` on
    a terminal or in a notebook.

    A table's name needs backticks if it has a space. It is read by a query only for a view, for
    streamed rows without Storage Read, under `maximum_bytes_billed`, and once the connection has
    had a transaction or a temporary table.
    """
    _check_choice("into", into, get_args(Library))
    if isinstance(params, str | bytes):
        raise TypeError("params must be a sequence or a mapping of values, such as [value]")
    if isinstance(params, Mapping):
        params = dict(params)
    collect = _collector(into)
    options = {"bigquery.read_table": "true"} if _TABLE_NAME.fullmatch(sql) else {}
    line = Progress(progress)
    with _cursor(conn, options) as cursor:
        return _watched(lambda: _read(cursor, sql, params, line, collect), cursor, line)


def write_frame(
    frame: Any,
    table: str,
    conn: Target,
    mode: Mode = "append",
    keys: Names = None,
    *,
    column_types: Mapping[str, str] | None = None,
    partition_by: str | None = None,
    partition_span: Literal["hour", "day", "month", "year"] | range | None = None,
    cluster_by: Names = None,
    add_columns: bool = False,
) -> int:
    """Stores all the rows of a pandas, Polars or Arrow frame, or none, and gives their number.

    Every mode creates a table that is missing. An upsert matches rows by `keys`. `column_types`
    gives GoogleSQL's types for new columns, and `add_columns` adds those that the table lacks.
    A pandas index is written if it has a name. A lazy frame is collected first, and an Arrow reader
    is streamed. `table` is a permanent one, even where a temporary table has its name.
    """
    _check_choice("mode", mode, get_args(Mode))
    if (mode == "upsert") != bool(_listed(keys)):
        raise ValueError('mode="upsert" and keys need each other')
    span = partition_span
    types = (f"{_quoted(name)} {kind}" for name, kind in (column_types or {}).items())
    options = {
        "mode": mode if mode in ("upsert", "replace_partitions") else None,
        "keys": _listed(keys),
        "column_types": ", ".join(types),
        "partition_by": partition_by,
        "partition_span": f"{span.start},{span.stop},{span.step}"
        if isinstance(span, range)
        else span,
        "cluster_by": _listed(cluster_by),
        "add_columns": "true" if add_columns else None,
    }
    given = {f"bigquery.ingest.{key}": value for key, value in options.items() if value}
    table = table.replace("`", "")
    declared = {name.lower(): kind for name, kind in (column_types or {}).items()}
    with _cursor(conn, given) as cursor:

        def target_type(name: str) -> str:
            stored = dbapi._stored_type(cursor.connection, table, None, name)
            wanted = declared.get(name.lower(), "")
            return (wanted or stored) if mode == "replace" else (stored or wanted)

        rows = _as_arrow(frame, target_type)
        standard = mode if mode in ("create", "replace") else "create_append"
        return cursor.adbc_ingest(table, rows, standard)


def _check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def _listed(names: Names) -> str:
    return "" if names is None else names if isinstance(names, str) else ",".join(names)


def _quoted(name: str) -> str:
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


@contextmanager
def _cursor(conn: Target, options: Mapping[str, str]) -> Iterator[dbapi.Cursor]:
    if isinstance(conn, str):
        with dbapi.connect(conn, autocommit=True) as own, _cursor(own, options) as cursor:
            yield cursor
    elif hasattr(conn, "adbc_connection"):
        with conn.cursor(adbc_stmt_kwargs=options) as cursor:
            yield cursor
    else:
        raise TypeError(f"conn must be a URL or come from dbapi.connect, not {type(conn).__name__}")


def _watched(read: Callable[[], Any], cursor: dbapi.Cursor, line: Progress) -> Any:
    """Another thread reads, so that this one is free to show progress and to take Ctrl-C."""
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read)
        try:
            while wait([reading], _TICK_SECONDS).not_done:
                line.show()
        finally:
            # A cancel that comes before the statement has begun is lost.
            while not reading.done():
                cursor.adbc_cancel()
                wait([reading], _TICK_SECONDS)
            line.erase()
    return reading.result()


def _read(
    cursor: dbapi.Cursor, sql: str, params: Parameters, line: Progress, collect: Collector
) -> Any:
    reader = reader_of(cursor.execute(sql, params))
    line.total = int((reader.schema.metadata or {}).get(b"BIGQUERY:total_rows", 0))
    return collect(line.count(reader), reader.schema, line.total)


def _collector(into: Library) -> Collector:
    """It imports the library, so that one which is missing fails before the query is paid for."""
    if into == "pandas":
        from adbc_driver_bigquery._pandas import from_batches

        return from_batches
    if into == "arrow":
        return lambda batches, schema, _: pa.Table.from_batches(batches, schema)
    import polars

    def into_polars(batches: Iterable[pa.RecordBatch], schema: pa.Schema, _: int) -> Any:
        for field in schema:
            _check_polars_holds(field.name, field.type)
        return polars.from_arrow(pa.Table.from_batches(batches, schema), rechunk=False)

    return into_polars


def _check_polars_holds(name: str, kind: pa.DataType) -> None:
    """Polars would panic."""
    if pa.types.is_decimal256(kind) or pa.types.is_interval(kind):
        what = "an INTERVAL" if pa.types.is_interval(kind) else "a BIGNUMERIC"
        raise TypeError(f"Polars can't hold {what}, as in column `{name}`; CAST it in the SQL")
    for position in range(kind.num_fields):
        _check_polars_holds(name, kind.field(position).type)


def _as_arrow(frame: Any, target_type: Callable[[str], str]) -> Any:
    # A frame's library has been imported by whoever made it.
    if (pd := sys.modules.get("pandas")) and isinstance(frame, pd.DataFrame | pd.Series):
        from adbc_driver_bigquery._pandas import to_arrow

        frame = to_arrow(pd.DataFrame(frame), target_type)
    if (pl := sys.modules.get("polars")) and isinstance(frame, pl.DataFrame | pl.LazyFrame):
        # Polars would export their addresses.
        if objects := [name for name, kind in frame.collect_schema().items() if kind == pl.Object]:
            raise TypeError(f"column `{objects[0]}` holds Python objects; give it a type")
        return frame.lazy().collect()
    if isinstance(frame, pa.Table):
        return _shortened(frame)
    if hasattr(frame, "__arrow_c_stream__") or hasattr(frame, "__arrow_c_array__"):
        return frame
    if (ds := sys.modules.get("pyarrow.dataset")) and isinstance(frame, ds.Dataset | ds.Scanner):
        return frame
    raise TypeError(f"frame must be of pandas, Polars or Arrow, not {type(frame).__name__}")


def _shortened(table: pa.Table) -> pa.Table:
    """32 bits are quicker to compress. The driver, which gets a stream, can't know if all fit."""
    fields, columns = list(table.schema), table.columns
    for position, field in enumerate(fields):
        if field.type == pa.int64():
            with suppress(pa.ArrowInvalid):
                columns[position] = columns[position].cast(pa.int32())
                fields[position] = field.with_type(pa.int32())
    return pa.table(columns, pa.schema(fields, table.schema.metadata))
