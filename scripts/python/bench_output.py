"""The row count and checksum of a file that bqsql wrote, as bench/checksum defines them."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv, json, parquet

type Cells = NDArray[np.int64]

NUMERIC = pa.decimal128(38, 9)


def checksum(path: Path, file_format: str) -> tuple[int, int]:
    rows = total = 0
    for batch in batches(path, file_format):
        rows += batch.num_rows
        for position, column in enumerate(batch.columns):
            total += (2 * position + 1) * int(cells(column).sum())
    return rows, total % 2**64


def schema(zone: str | None) -> pa.Schema:
    integer, text, instant = pa.int64(), pa.string(), pa.timestamp("us", zone)
    return pa.schema(
        {
            "id": integer,
            "vendor": text,
            "pickup_at": instant,
            "dropoff_at": instant,
            "passengers": integer,
            "distance": pa.float64(),
            "zone": text,
            "shared": pa.bool_(),
            "fare": NUMERIC,
            "tip": NUMERIC,
            "day": pa.date32(),
            "receipt": text,
        }
    )


def batches(path: Path, file_format: str) -> Iterable[pa.RecordBatch]:
    if file_format == "csv":
        yield from csv.open_csv(path, convert_options=csv.ConvertOptions(column_types=schema(None)))
    elif file_format == "jsonl":
        typed = schema("UTC")
        # The JSON reader takes no date from a string.
        read = typed.set(typed.get_field_index("day"), pa.field("day", pa.string()))
        for batch in json.open_json(path, parse_options=json.ParseOptions(explicit_schema=read)):
            yield batch.cast(typed)
    else:
        yield from parquet.ParquetFile(path).iter_batches()


def cells(column: pa.Array) -> Cells:
    kind, start, end = column.type, column.offset, column.offset + len(column)
    if pa.types.is_string(kind):
        _, offsets, data = column.buffers()
        bounds = np.frombuffer(offsets, np.int32)[start : end + 1]
        letters = np.frombuffer(data, np.uint8)
        values = np.diff(bounds) + letters[bounds[:-1]] + letters[bounds[1:] - 1]
    elif pa.types.is_timestamp(kind):
        seconds, micros = np.divmod(column.cast(pa.int64()).to_numpy(), 1_000_000)
        values = seconds + micros * 1000
    elif pa.types.is_date(kind):
        days = column.to_numpy(zero_copy_only=False)
        months = days.astype("datetime64[M]")
        years, month = np.divmod(months.astype(np.int64), 12)
        values = (1970 + years) * 512 + (month + 1) * 32 + (days - months).astype(np.int64) + 1
    elif kind == NUMERIC:
        values = np.frombuffer(column.buffers()[1], np.int64)[2 * start : 2 * end : 2]
    elif pa.types.is_floating(kind):
        values = column.to_numpy().view(np.int64)
    else:
        values = column.cast(pa.int64()).fill_null(-1).to_numpy()
    return np.asarray(values, np.int64)
