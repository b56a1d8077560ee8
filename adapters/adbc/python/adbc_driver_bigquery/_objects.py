"""Finds the values that pyarrow changes, with no error, when it converts Python's objects.

It picks one type for a column, often by the first value, and forces the others into it. The checks
run on every value that is written, so each pass over them is one of Python's own loops.

Refused are kinds that are mixed at any depth, nanoseconds, a time of day with a zone, a masked
array, a `DateOffset` that isn't a plain span, and a NaN among the numbers of a list or dict where
it would become NULL. Integers may stand among floats or decimals that hold them exactly. In a
`JSON` column, dicts whose keys differ are written as their `json.dumps`, so that none gains a key.
Where the `JSON` is inside an `ARRAY` or `STRUCT`, they are refused.
"""

import datetime as dt
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import chain, compress, repeat
from operator import attrgetter
from typing import Any

import pyarrow as pa

_NONE = type(None)
# Alone in a column, a value of these classes is never changed.
_PLAIN = {bool, int, float, str, bytes, dt.date}
# pyarrow raises for any value that doesn't belong in these.
_STRICT = (pa.types.is_string, pa.types.is_boolean, pa.types.is_decimal)
# Within one of these, it keeps the value or raises.
_FAMILIES = (pa.types.is_integer, pa.types.is_floating, pa.types.is_temporal, pa.types.is_list)
# A NaN among these is a number. Among others it can only mean a missing value.
_NUMBERS = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_null)
# pyarrow infers a type from one of these alone, if it comes first.
_DECISIVE = {str, bytes, bool, dt.date, dt.datetime, dt.time}
_RAGGED = "has dicts whose keys differ"
# The type, and not a field of that name.
_JSON = re.compile(r"\bJSON\s*([>,]|$|\s(NOT|OPTIONS|DEFAULT)\b)", re.IGNORECASE)


def check_parameters(rows: Sequence[Any]) -> None:
    """Checks rows of DB-API parameters, which the driver manager converts a column at a time."""
    columns: dict[Any, list[Any]] = {}
    for row in rows:
        for key, value in row.items() if isinstance(row, Mapping) else enumerate(row):
            columns.setdefault(key, []).append(value)
    for key, values in columns.items():
        classes = set(map(type, values)) - {_NONE}
        if len(classes) > 1 or not classes <= _PLAIN:
            check_inferable(f"`{key}`", values)
            check_objects(str(key), values, pa.array(values))


def check_inferable(subject: str, objects: Sequence[Any]) -> None:
    """pyarrow crashes the process if a NumPy number or bool follows a `datetime64`."""
    if type(next((it for it in objects if it is not None), None)) not in _DECISIVE:
        classes = {it for it in set(map(type, objects)) if it.__module__ == "numpy"}
        # A float64 is one of Python's floats, and may be the NaN of a missing time.
        if {"datetime64"} < {it.__name__ for it in classes} - {"float64"}:
            raise pa.ArrowInvalid(f"{subject} {_mixes(classes)}")


def check_frame_inferable(frame: Any) -> None:
    for name, column in frame.items():
        if column.dtype.name == "object":
            check_inferable(f"`{name}`", column.to_numpy())


def checked_table(frame: Any, table: pa.Table, target_type: Callable[[str], str]) -> pa.Table:
    """Checks what pyarrow made of a pandas frame: its columns, and then any levels of its index.

    `target_type` gives a column's type in BigQuery, and is asked only of dicts whose keys differ.
    """
    levels = map(frame.index.get_level_values, range(frame.index.nlevels))
    columns = chain((column for _, column in frame.items()), levels)
    for position, (name, given) in enumerate(zip(table.column_names, columns, strict=False)):
        made = table.column(position)
        if given.dtype.name == "category" and made.num_chunks:
            given, made = given.dtype.categories, pa.chunked_array([made.chunk(0).dictionary])
        if given.dtype.name == "object":
            objects, start, is_ragged = given.to_numpy(), 0, False
            for chunk in made.chunks:
                is_ragged |= check_objects(name, objects[start : start + len(chunk)], chunk)
                start += len(chunk)
            # A STRUCT has NULL for a missing key, but JSON would gain the key.
            if is_ragged and _JSON.search(target := target_type(name)):
                field = pa.field(name, pa.string(), metadata={"BIGQUERY:type": "JSON"})
                table = table.set_column(position, field, _as_json(name, objects, made, target))
    return table


def _as_json(name: str, objects: Iterable[Any], made: pa.ChunkedArray, target: str) -> pa.Array:
    if not _JSON.match(target.lstrip()):
        raise pa.ArrowInvalid(f"`{name}` {_RAGGED}; for the JSON in {target}, use json.dumps")
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    rows = zip(objects, made.is_valid().to_pylist(), strict=True)
    try:
        return pa.array([encode(it) if is_valid else None for it, is_valid in rows], pa.string())
    except (TypeError, ValueError) as error:
        raise pa.ArrowInvalid(f"`{name}` can't be written as JSON: {error}") from error


def check_objects(
    name: str, objects: Iterable[Any], array: pa.Array, may_mix: bool = False
) -> bool:
    """Raises unless `array` has the values of `objects`, and tells if it gave a dict more keys.

    Times `may_mix` in a declared type.
    """
    is_ragged = False
    for change in _changes(objects, array, may_mix=may_mix):
        if change != _RAGGED:
            raise pa.ArrowInvalid(f"`{name}` {change}")
        is_ragged = True
    return is_ragged


def _changes(
    objects: Iterable[Any], array: pa.Array, *, may_mix: bool = False, is_inner: bool = False
) -> Iterator[str]:
    kind = array.type
    # To pandas a NaN in a column is a missing value, but one in a list or dict is a number.
    if is_inner and array.null_count and any(is_in(kind) for is_in in _NUMBERS):
        objects = list(objects)
        missing = set(map(type, _where(array.is_null(), objects)))
        if any(
            issubclass(it, float | Decimal) or it.__name__.startswith("float") for it in missing
        ):
            yield "has a NaN in a list or dict, which would become NULL; use None for that"
    if any(is_strict(kind) for is_strict in _STRICT):
        return
    present = objects if isinstance(objects, list) else list(objects)
    if array.null_count:
        present = list(_where(array.is_valid(), present))
    # pyarrow takes its own scalars only if all are, and of one type.
    if not present or isinstance(present[0], pa.Scalar):
        return
    if pa.types.is_struct(kind):
        yield from _dict_changes(present, array.drop_null() if array.null_count else array)
        return
    classes = set(map(type, present))
    if len(classes) > 1 and not (pa.types.is_floating(kind) and classes == {int, float}):
        yield from _mixed(present, classes, kind)
    if pa.types.is_list(kind):
        yield from _list_changes(present, classes, array.flatten())
    elif pa.types.is_interval(kind):
        if classes != {pa.MonthDayNano} and not all(map(_is_span, present)):
            yield "has a DateOffset that isn't a plain span of months, days and time"
    elif pa.types.is_temporal(kind):
        yield from _time_changes(present, classes, may_mix)


def _where(mask: pa.Array, objects: list[Any]) -> Iterator[Any]:
    return compress(objects, mask.cast(pa.uint8()).buffers()[1].to_pybytes())


def _mixed(objects: list[Any], classes: set[type], kind: pa.DataType) -> Iterator[str]:
    """Each class must be of the type that it would have alone, or an integer among floats."""
    samples = dict(zip(map(type, objects), objects, strict=True))
    for sample in samples.values():
        try:
            alone = pa.infer_type([sample])
        except pa.ArrowException:
            alone = pa.null()
        is_kept = alone == kind or any(is_in(alone) and is_in(kind) for is_in in _FAMILIES)
        if not (is_kept or (pa.types.is_integer(alone) and pa.types.is_floating(kind))):
            yield _mixes(classes)


def _mixes(classes: set[type]) -> str:
    names = " and ".join(sorted(it.__name__ for it in classes))
    return f"mixes {names}, and one type can't hold them unchanged"


def _dict_changes(records: list[Any], array: pa.Array) -> Iterator[str]:
    members = array.flatten()
    # A key that a dict lacks, or has in another class than the first one's, leaves a NULL behind.
    suspects = records if any(member.null_count for member in members) else records[:1]
    if not all(isinstance(key, str) for key in set(chain.from_iterable(suspects))):
        yield "has a dict with a key that isn't a str"
    if set(map(len, suspects)) != {len(members)}:
        yield _RAGGED
    for field, member in zip(array.type, members, strict=True):
        yield from _changes(map(dict.get, records, repeat(field.name)), member, is_inner=True)


def _list_changes(lists: list[Any], classes: set[type], items: pa.Array) -> Iterator[str]:
    if any(hasattr(it, "mask") for it in classes):
        yield "has a masked array, whose mask would be lost"
    if all(hasattr(it, "dtype") for it in classes) and not items.null_count:
        # NumPy's arrays of one type are copied as they are, and would be slow to go through.
        dtypes = set(map(attrgetter("dtype"), lists))
        if len(dtypes) == 1 and not dtypes.pop().hasobject:
            return
    if pa.types.is_string(items.type):
        # Only in a list does pyarrow take bytes for text.
        for it in set(map(type, chain.from_iterable(lists))):
            if issubclass(it, bytes | bytearray | memoryview):
                yield _mixes({it, str})
    yield from _changes(chain.from_iterable(lists), items, is_inner=True)


def _time_changes(times: list[Any], classes: set[type], may_mix: bool) -> Iterator[str]:
    if classes <= {dt.date, dt.timedelta}:
        return
    zones = set(map(type, map(getattr, times, repeat("tzinfo"), repeat(None))))
    if zones != {_NONE} and any(issubclass(it, dt.time) for it in classes):
        yield "has a time of day with a zone, which a TIME can't hold"
    # pyarrow goes by the first value, and would cut the others' time or guess their zone.
    is_cut = len({issubclass(it, dt.datetime) for it in classes}) > 1
    if (is_cut or {_NONE} < zones) and not may_mix:
        yield "mixes dates, times with a zone, or times without one"
    if classes - {dt.datetime, dt.time} and any(map(_nanoseconds, times)):
        yield "has nanoseconds, and BigQuery keeps microseconds"


def _nanoseconds(time: Any) -> Any:
    """Those of pandas' Timestamp or Timedelta."""
    return getattr(time, "nanosecond", 0) or getattr(time, "nanoseconds", 0)


def _is_span(offset: Any) -> bool:
    """Of pandas' DateOffset, pyarrow reads `months=1` and the like, but not `n` or `day=1`."""
    if isinstance(offset, pa.MonthDayNano):
        return True
    parts = getattr(offset, "kwds", {})
    are_counts = all(unit.endswith("s") and count % 1 == 0 for unit, count in parts.items())
    return bool(parts) and are_counts and offset.n == 1 and not offset.normalize
