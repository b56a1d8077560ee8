"""What pandas' SQL functions are doing, where one has called us.

A user can make the same calls as pandas, so only the stack tells what they are for.
"""

import inspect
from collections.abc import Iterator
from itertools import dropwhile, takewhile
from types import FrameType
from typing import Any


def pandas_call(function: str) -> dict[str, Any] | None:
    """The variables of this function, if it led here with no other package between."""
    return _variables(function, takewhile(_is_pandas, dropwhile(_is_ours, _stack())))


def inserted_dtypes() -> dict[str, Any]:
    """The dtype of each column that a `to_sql` is inserting through SQLAlchemy."""
    if not (call := _variables("insert", filter(_is_pandas, _stack()))):
        return {}
    frame, labels = call["self"].frame, call["self"].index or ()
    levels = {name: frame.index.get_level_values(at).dtype for at, name in enumerate(labels)}
    return {str(name): dtype for name, dtype in (*levels.items(), *frame.dtypes.items())}


def _stack() -> Iterator[FrameType]:
    call = inspect.currentframe()
    # This frame loses its caller whenever it yields.
    call = call and call.f_back
    while call:
        yield call
        call = call.f_back


def _is_ours(call: FrameType) -> bool:
    return str(call.f_globals.get("__name__")).startswith("adbc_driver_bigquery.")


def _is_pandas(call: FrameType) -> bool:
    return call.f_globals.get("__name__") == "pandas.io.sql"


def _variables(function: str, calls: Iterator[FrameType]) -> dict[str, Any] | None:
    return next((call.f_locals for call in calls if call.f_code.co_name == function), None)
