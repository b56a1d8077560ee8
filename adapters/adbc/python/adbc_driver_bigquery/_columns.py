"""Quicker ways than pyarrow's from the commonest columns to Arrow. Each gives None for the rest."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adbc_driver_bigquery._objects import check_inferable, check_objects

_PLAIN = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
# What `str` makes of None, and of a Decimal that a NUMERIC holds.
_NUMERIC_TEXT = r"^(None|-?\d{1,29}(\.\d{1,9})?|-?\dE-[7-9]|-?\d\.\dE-[78]|-?\d\.\d\dE-7)$"
# Few enough that their objects stay in the cache from one pass to the next.
_ROWS_AT_ONCE = 1024
_DECIMALS_AT_ONCE = 65_536
# BigQuery nests 15 records, each of which may be in a list. It also ends a list that holds itself.
_DEEPEST = 31


def of_objects(objects: Sequence[Any]) -> pa.ChunkedArray | None:
    """Takes lists and dicts apart a level at a time, where pyarrow would examine each value.

    Dicts whose keys differ are left to the caller, since their target matters.
    """
    first = next((it for it in objects if it is not None), None)
    if first is None:
        return None
    parts, step = [], _DECIMALS_AT_ONCE if isinstance(first, Decimal) else _ROWS_AT_ONCE
    for start in range(0, len(objects), step):
        if (array := _level(objects[start : start + step], 0)) is None:
            return None
        parts.append(pa.table([array], [""]))
    try:
        # A part that has only NULLs in some place takes that type from the others.
        whole = pa.concat_tables(parts, promote_options="default").column(0)
    except pa.ArrowException:
        return None
    return None if any(_lacks_keys(it.field(0).type, whole.type) for it in parts) else whole


def _lacks_keys(part: pa.DataType, whole: pa.DataType) -> bool:
    if part == whole or pa.types.is_null(part):
        return False
    if pa.types.is_list(part):
        return _lacks_keys(part.value_type, whole.value_type)
    return part.num_fields != whole.num_fields or any(
        _lacks_keys(member.type, whole.field(member.name).type) for member in part
    )


def _level(objects: Sequence[Any], depth: int) -> pa.Array | None:
    classes = set(map(type, objects))
    has_nulls = type(None) in classes
    classes.discard(type(None))
    if not classes:
        return pa.nulls(len(objects))
    kind = classes.pop() if len(classes) == 1 else object
    array = None
    if kind is Decimal:
        array = _numerics(objects)
    elif kind in (dict, list, np.ndarray) and depth <= _DEEPEST:
        present = [it for it in objects if it is not None] if has_nulls else objects
        array = (_records if kind is dict else _lists)(present, depth + 1)
        if array is not None and has_nulls:
            nulls = np.array([it is None for it in objects])
            array = array.take(pa.array(np.cumsum(~nulls) - 1, mask=nulls))
    return _members(objects, _PLAIN.get(kind)) if array is None and depth else array


def _members(objects: Sequence[Any], plain: pa.DataType | None) -> pa.Array | None:
    if plain is None:
        check_inferable("a list or dict", objects)
    try:
        array = pa.array(objects, plain)
        # It comes in chunks if there is too much text for one array.
        if not isinstance(array, pa.Array) or (plain is None and check_objects("", objects, array)):
            return None
    except (OverflowError, TypeError, ValueError, pa.ArrowException):
        return None
    return array


def _numerics(objects: Sequence[Any]) -> pa.Array | None:
    """Decimals go by their text, since pyarrow takes several times as long to find their type."""
    texts = pa.array(list(map(str, objects)), pa.string())
    if not pc.all(pc.match_substring_regex(texts, _NUMERIC_TEXT)).as_py():
        return None
    return pc.if_else(pc.equal(texts, "None"), None, texts).cast(pa.decimal128(38, 9))


def _records(records: Sequence[Any], depth: int) -> pa.Array | None:
    names = list(records[0])
    if set(map(type, names)) != {str} or sum(map(len, records)) != len(names) * len(records):
        return None
    try:
        members = [_level(list(map(itemgetter(name), records)), depth) for name in names]
    except KeyError:
        return None
    return None if any(it is None for it in members) else pa.StructArray.from_arrays(members, names)


def _lists(lists: Sequence[Any], depth: int) -> pa.Array | None:
    if isinstance(lists[0], list):
        items = _level(list(chain.from_iterable(lists)), depth)
    elif set(map(attrgetter("dtype", "ndim"), lists)) != {(lists[0].dtype, 1)}:
        return None
    elif lists[0].dtype.kind in "iuf" and lists[0].dtype.isnative:
        items = pa.array(np.concatenate(lists))
    else:
        items = _level(np.concatenate(lists).tolist(), depth) if lists[0].dtype == object else None
    if items is None:
        return None
    return pa.ListArray.from_arrays(np.cumsum([0, *map(len, lists)]), items)
