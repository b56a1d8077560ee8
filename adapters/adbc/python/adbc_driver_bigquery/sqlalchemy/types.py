"""The types that SQLAlchemy lacks, and how each type's values are converted and spelled."""

import datetime as dt
import math
import re
from collections.abc import Callable, Collection, Mapping
from decimal import Context, Decimal
from typing import Any

import sqlalchemy_bigquery as google  # type: ignore[import-untyped]
from sqlalchemy import literal_column, types
from sqlalchemy.engine import Dialect
from sqlalchemy.sql import sqltypes, type_api
from sqlalchemy_bigquery.base import BQJSONPathType  # type: ignore[import-untyped]

Type = types.TypeEngine[Any]
Processor = Callable[[Any], Any]

# SQLAlchemy looks for its own placeholders, `%(…)s` and `__[…]`, even inside quotes.
_UNSAFE = re.compile(r"[\\'\x00-\x1f\x7f]|%(?=\()|(?<=__)\[")
_ESCAPES = {"\\": r"\\", "'": r"\'", "\n": r"\n", "\r": r"\r", "\t": r"\t"}


def quoted(text: str) -> str:
    """A GoogleSQL string literal."""
    escaped = _UNSAFE.sub(lambda it: _ESCAPES.get(it[0], rf"\x{ord(it[0]):02x}"), text)
    return f"'{escaped}'"


def is_big(number: types.Numeric[Any]) -> bool:
    """Whether it takes a BIGNUMERIC."""
    scale = number.scale or 0
    return isinstance(number, BIGNUMERIC) or scale > 9 or (number.precision or 0) - scale > 29


def fits_numeric(value: Decimal) -> bool:
    whole, _, fraction = f"{value.copy_abs():f}".partition(".")
    return len(whole) <= 29 and len(fraction.rstrip("0")) <= 9


def is_instant(time: types.DateTime) -> bool:
    """Whether it is a TIMESTAMP, and not a DATETIME."""
    return time.timezone or isinstance(time, types.TIMESTAMP)


def field_values(names: Collection[str], value: Any) -> list[Any]:
    """A dict's values in the order of a STRUCT's or RANGE's fields, named in lower case."""
    if not hasattr(value, "items"):
        raise ValueError(f"a STRUCT or RANGE takes a dict, not a {type(value).__name__}")
    given = {str(name).lower(): item for name, item in value.items()}
    if unknown := given.keys() - names:
        raise ValueError(f"there is no field {min(unknown)!r} among {', '.join(names)}")
    if len(given) < len(value):
        raise ValueError("a dict has keys that differ only in case, and so name one field")
    return [given.get(name) for name in names]


class BIGNUMERIC(types.Numeric[Any]):
    __visit_name__ = "BIGNUMERIC"


class GEOGRAPHY(types.UserDefinedType[str]):
    """Its values are WKT."""

    cache_ok = True

    def get_col_spec(self, **kw: Any) -> str:
        return "GEOGRAPHY"

    def literal_processor(self, dialect: Dialect) -> Processor:
        return lambda value: f"ST_GEOGFROMTEXT({quoted(value)})"


class RANGE(types.UserDefinedType[Any]):
    """A range of "DATE", "DATETIME" or "TIMESTAMP". Its values have a `start` and an `end`."""

    cache_ok = True

    def __init__(self, element: str) -> None:
        if element not in ("DATE", "DATETIME", "TIMESTAMP"):
            raise ValueError(f"there is no RANGE of {element!r}")
        self.element = element

    def get_col_spec(self, **kw: Any) -> str:
        return f"RANGE<{self.element}>"


class INTERVAL(type_api.NativeForEmulated, sqltypes._AbstractInterval):
    """It reads as a `timedelta`, or as Arrow's `MonthDayNano` if it has months."""

    __visit_name__ = "INTERVAL"

    @classmethod
    def adapt_emulated_to_native(cls, impl: Any, **kw: Any) -> "INTERVAL":
        return cls()

    @property
    def _type_affinity(self) -> type[types.Interval]:
        return types.Interval

    def result_processor(self, dialect: Dialect, coltype: object) -> Processor:
        def read(span: Any) -> Any:
            if span is None or span.months:
                return span
            return dt.timedelta(days=span.days, microseconds=span.nanoseconds // 1000)

        return read

    def literal_processor(self, dialect: Dialect) -> Processor:
        return lambda span: f"INTERVAL {span // dt.timedelta(microseconds=1)} MICROSECOND"


class STRUCT(google.STRUCT):  # type: ignore[misc]
    """`STRUCT(name=String, age=Integer)`, or of pairs. Its values are dicts."""

    cache_ok = True

    @property
    def _static_cache_key(self) -> Any:
        keys = tuple((name, type_._static_cache_key) for name, type_ in self._STRUCT_fields)
        uncached = [key for _, key in keys if not isinstance(key, tuple)]
        return uncached[0] if uncached else (type(self), keys)

    def __repr__(self) -> str:
        # Alembic writes this into a migration, which knows the types only by their modules.
        fields = (f"({name!r}, {_source(type_)})" for name, type_ in self._STRUCT_fields)
        return f"STRUCT({', '.join(fields)})"

    def adapt(self, cls: type[Any], **kw: Any) -> Any:
        return _Struct(self._STRUCT_fields) if cls is _Struct else cls(*self._STRUCT_fields)

    class Comparator(google.STRUCT.Comparator):  # type: ignore[misc]
        def _setup_getitem(self, name: str) -> tuple[Any, Any, Type]:
            # A bound name would be no part of the cache key, so one field would stand for another.
            operator, _, type_ = super()._setup_getitem(name)
            return operator, literal_column(name), type_

    comparator_factory = Comparator


def _source(type_: Type) -> str:
    module = type(type_).__module__
    prefix = "sa" if module.startswith("sqlalchemy.") else module
    if isinstance(type_, types.ARRAY):
        return f"sa.ARRAY({_source(type_.item_type)})"
    return f"{prefix}.{type_!r}"


def _or_null(convert: Processor | None) -> Processor:
    return lambda value: value if value is None or convert is None else convert(value)


def _literal(type_: Type, value: Any, dialect: Dialect) -> str:
    return dialect.statement_compiler(dialect, None).render_literal_value(value, type_)


class _Struct(STRUCT):
    # SQLAlchemy copies a type by giving its attributes to the arguments of the same names.
    def __init__(self, _STRUCT_fields: tuple[tuple[str, Type], ...] = ()) -> None:
        super().__init__(*_STRUCT_fields)

    def _each(self, processor: Callable[[Type], Processor | None]) -> Processor:
        fields = [(name, processor(type_)) for name, type_ in self._STRUCT_fields]

        def convert(value: Mapping[str, Any]) -> dict[str, Any]:
            pairs = zip(fields, field_values(self._STRUCT_byname, value), strict=True)
            return {name: step(item) if step else item for (name, step), item in pairs}

        return _or_null(convert)

    def bind_processor(self, dialect: Dialect) -> Processor:
        return self._each(lambda it: it.dialect_impl(dialect).bind_processor(dialect))

    def result_processor(self, dialect: Dialect, coltype: object) -> Processor:
        return self._each(lambda it: it.dialect_impl(dialect).result_processor(dialect, None))

    def literal_processor(self, dialect: Dialect) -> Processor:
        def spell(value: Mapping[str, Any]) -> str:
            pairs = zip(self._STRUCT_fields, field_values(self._STRUCT_byname, value), strict=True)
            items = ", ".join(_literal(type_, item, dialect) for (_, type_), item in pairs)
            return f"{dialect.type_compiler_instance.process(self)}({items})"

        return spell


class _Array(types.ARRAY[Any]):
    def _each(self, step: Processor | None) -> Processor:
        collect = tuple if self.as_tuple else list

        def convert(items: Any) -> Any:
            if isinstance(items, str | bytes | Mapping):
                raise ValueError(f"an ARRAY takes a list, not a {type(items).__name__}")
            return collect(map(step, items) if step else items)

        return _or_null(convert)

    def bind_processor(self, dialect: Dialect) -> Processor:
        return self._each(self.item_type.dialect_impl(dialect).bind_processor(dialect))

    def result_processor(self, dialect: Dialect, coltype: object) -> Processor:
        return self._each(self.item_type.dialect_impl(dialect).result_processor(dialect, None))

    def literal_processor(self, dialect: Dialect) -> Processor:
        def spell(value: Any) -> str:
            items = ", ".join(_literal(self.item_type, item, dialect) for item in value)
            return f"{dialect.type_compiler_instance.process(self)}[{items}]"

        return spell


class _String(types.String):
    def literal_processor(self, dialect: Dialect) -> Processor:
        return quoted


class _Enum(types.Enum, _String):
    pass


class _Bytes(types.LargeBinary):
    def bind_processor(self, dialect: Dialect) -> None:
        return None

    def literal_processor(self, dialect: Dialect) -> Processor:
        return lambda value: "b'" + "".join(rf"\x{byte:02x}" for byte in value) + "'"


class _Numeric(types.Numeric[Any]):
    def result_processor(self, dialect: Dialect, coltype: object) -> Processor:
        step, wide = Decimal(1).scaleb(-(self.scale or 0)), Context(prec=400)

        def exact(value: Any) -> Decimal:
            # A quotient or mean of integers comes as a float, and a decimal with surplus zeros.
            number = value if isinstance(value, Decimal) else Decimal(str(value))
            if self.scale is None or not number.is_finite():
                return number
            declared = number.quantize(step, context=wide)
            return declared if declared == number else number

        return _or_null(exact if self.asdecimal else float)

    def literal_processor(self, dialect: Dialect) -> Processor:
        def spell(value: Any) -> str:
            number = Decimal(str(value))
            name = "NUMERIC" if fits_numeric(number) and not is_big(self) else "BIGNUMERIC"
            return f"{name} '{number:f}'"

        return spell


class _BigNumeric(_Numeric, BIGNUMERIC):
    pass


class _Float(types.Float[Any]):
    def literal_processor(self, dialect: Dialect) -> Processor:
        def spell(value: Any) -> str:
            number = float(value)
            return repr(number) if math.isfinite(number) else f"CAST('{number}' AS FLOAT64)"

        return spell


def _tagged(name: str) -> Processor:
    return lambda value: f"{name} {quoted(str(value))}"


class _Date(types.Date):
    def literal_processor(self, dialect: Dialect) -> Processor:
        return _tagged("DATE")


class _Time(types.Time):
    def literal_processor(self, dialect: Dialect) -> Processor:
        return _tagged("TIME")


class _DateTime(types.DateTime):
    def literal_processor(self, dialect: Dialect) -> Processor:
        return _tagged("TIMESTAMP" if is_instant(self) else "DATETIME")


class _Timestamp(_DateTime, types.TIMESTAMP):
    __visit_name__ = "TIMESTAMP"


class _Json(types.JSON):
    def literal_processor(self, dialect: Dialect) -> Processor:
        serialize = self.bind_processor(dialect)  # type: ignore[no-untyped-call]
        return lambda value: f"JSON {quoted(text)}" if (text := serialize(value)) else "NULL"


class _JsonKey(types.JSON.JSONStrIndexType):
    def literal_processor(self, dialect: Dialect) -> Processor:
        return quoted


class _JsonPath(BQJSONPathType):  # type: ignore[misc]
    def literal_processor(self, dialect: Dialect) -> Processor:
        return lambda path: quoted(self._format_value(path))


COLSPECS: dict[type[Any], type[Any]] = {
    google.STRUCT: _Struct,
    BIGNUMERIC: _BigNumeric,
    types.ARRAY: _Array,
    types.Date: _Date,
    types.DateTime: _DateTime,
    types.Enum: _Enum,
    types.Float: _Float,
    types.Interval: INTERVAL,
    types.JSON: _Json,
    types.JSON.JSONPathType: _JsonPath,
    types.JSON.JSONStrIndexType: _JsonKey,
    types.Numeric: _Numeric,
    types.String: _String,
    types.TIMESTAMP: _Timestamp,
    types.Time: _Time,
    sqltypes._Binary: _Bytes,
}
