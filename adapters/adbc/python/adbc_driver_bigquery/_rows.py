"""A result's rows as tuples. The values are those of pyarrow's `as_py`, made a column at a time."""

import datetime as dt
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice, pairwise
from typing import Any

import pyarrow as pa
from adbc_driver_manager import dbapi as manager
from adbc_driver_manager._lib import _blocking_call

Row = tuple[Any, ...]

# So that one `fetchone` doesn't convert a whole batch.
_ROWS_AT_ONCE = 4096
_MICROSECOND = dt.timedelta(microseconds=1)
_ORDINAL_OF_1970 = dt.date(1970, 1, 1).toordinal()


def values(array: pa.Array) -> list[Any]:
    """`array.to_pylist()`, which is slow for the types that are named here."""
    kind = array.type
    if pa.types.is_timestamp(kind) and kind.unit == "us" and kind.tz in (None, "UTC"):
        epoch = pa.scalar(0, kind).as_py()
        counts = array.view(pa.int64()).to_pylist()
        return [None if count is None else epoch + _MICROSECOND * count for count in counts]
    if pa.types.is_date32(kind):
        date, days = dt.date.fromordinal, array.view(pa.int32()).to_pylist()
        return [None if day is None else date(day + _ORDINAL_OF_1970) for day in days]
    if pa.types.is_decimal(kind) or kind == pa.time64("us"):
        parse = Decimal if pa.types.is_decimal(kind) else dt.time.fromisoformat
        texts = array.cast(pa.string()).to_pylist()
        return [None if text is None else parse(text) for text in texts]
    if pa.types.is_list(kind):
        ends = array.offsets.to_pylist()
        first = ends[0]
        items = values(array.values[first : ends[-1]])
        return _with_nulls([items[a - first : b - first] for a, b in pairwise(ends)], array)
    if pa.types.is_struct(kind) and 0 < kind.num_fields == len({field.name for field in kind}):
        records: list[dict[str, Any]] = [{} for _ in range(len(array))]
        for field, column in zip(kind, array.flatten(), strict=True):
            name = field.name
            for record, value in zip(records, values(column), strict=True):
                record[name] = value
        return _with_nulls(records, array)
    plain: list[Any] = array.to_pylist()
    return plain


def _with_nulls(made: list[Any], array: pa.Array) -> list[Any]:
    if not array.null_count:
        return made
    nulls = array.is_null().to_pylist()
    return [None if is_null else value for value, is_null in zip(made, nulls, strict=True)]


def use_rows(cursor: manager.Cursor) -> None:
    """Has the cursor's present result fetched by `Rows`."""
    cursor._results.__class__ = Rows


def reader_of(cursor: manager.Cursor) -> Any:
    """Unlike that of `fetch_record_batch`, this reader's errors have their status and details."""
    assert cursor._results is not None
    return cursor._results.reader


class Rows(manager._RowIterator):
    """Takes the place of the manager's, which makes an Arrow scalar for every cell."""

    _ready: Iterator[Row] = iter(())
    _unconverted: pa.RecordBatch | None = None

    def _refill(self) -> bool:
        while not self._unconverted:
            try:
                read = self.reader.read_next_batch
                self._unconverted = _blocking_call(read, (), {}, self._stmt.cancel)
            except StopIteration:
                return False
        # If this fails or is interrupted, the rows stay for the next call.
        columns = [values(column) for column in self._unconverted[:_ROWS_AT_ONCE].columns]
        self._ready = zip(*columns, strict=True)
        self._unconverted = self._unconverted[_ROWS_AT_ONCE:]
        return True

    def fetchone(self) -> Row | None:
        while (row := next(self._ready, None)) is None:
            if not self._refill():
                return None
        self.rownumber += 1
        return row

    def fetchmany(self, size: int) -> list[Row]:
        rows = list(islice(self._ready, max(size, 0)))
        while len(rows) < size and self._refill():
            rows += islice(self._ready, size - len(rows))
        self.rownumber += len(rows)
        return rows

    def fetchall(self) -> list[Row]:
        rows = list(self._ready)
        while self._refill():
            rows += self._ready
        self.rownumber += len(rows)
        return rows
