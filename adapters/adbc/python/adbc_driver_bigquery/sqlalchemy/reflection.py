"""Reflection from the driver's catalogue, which runs no query."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
from adbc_driver_manager import AdbcStatusCode, Error
from sqlalchemy import exc, types, util
from sqlalchemy.engine import Connection
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.engine.reflection import cache

from adbc_driver_bigquery.dbapi import _exactly
from adbc_driver_bigquery.sqlalchemy import types as own
from adbc_driver_bigquery.sqlalchemy.types import Type

Schema = str | None

# These are the types that a model would name, so that Alembic sees no change.
_TYPES: dict[str, Callable[..., Type]] = {
    "BIGNUMERIC": own.BIGNUMERIC,
    "BOOLEAN": types.BOOLEAN,
    "BYTES": types.LargeBinary,
    "DATE": types.DATE,
    "DATETIME": types.DATETIME,
    "FLOAT": types.DOUBLE,
    "GEOGRAPHY": own.GEOGRAPHY,
    "INTEGER": types.BIGINT,
    "INTERVAL": own.INTERVAL,
    "JSON": types.JSON,
    "NUMERIC": types.NUMERIC,
    "STRING": types.VARCHAR,
    "TIME": types.TIME,
    "TIMESTAMP": lambda *digits: types.TIMESTAMP(timezone=True),
}
_SIZES = (b"BIGQUERY:precision", b"BIGQUERY:scale", b"BIGQUERY:max_length")


def _type(field: Any, label: dict[bytes, bytes]) -> Type:
    name, _, inside = label[b"BIGQUERY:type"].decode().removesuffix(">").partition("<")
    match name:
        case "ARRAY":
            element = label | {b"BIGQUERY:type": inside.encode()}
            return types.ARRAY(_type(field.type.value_field, element))
        case "STRUCT":
            return own.STRUCT(*((it.name, _type(it, it.metadata)) for it in field.type))
        case "RANGE":
            return own.RANGE(inside)
    if name not in _TYPES:
        util.warn(f"Did not recognize the type {name} of column {field.name!r}")
        return types.NULLTYPE
    return _TYPES[name](*(int(label[key]) for key in _SIZES if key in label))


def _cache(kw: dict[str, Any]) -> dict[str, Any]:
    return {"info_cache": kw.get("info_cache")}


def _ask(connection: Connection, call: Callable[[Any], Any]) -> Any:
    """Calls the DB-API connection. It gives None for what isn't found."""
    try:
        return call(connection.connection.dbapi_connection)
    except Error as error:
        if error.status_code == AdbcStatusCode.NOT_FOUND:
            return None
        raise exc.DBAPIError.instance(None, None, error, Error) from error


def _option(connection: Connection, key: str) -> str | None:
    return _ask(connection, lambda it: it.adbc_connection.get_option(key)) or None


class Reflection(DefaultDialect):
    """A schema is `dataset` or `project.dataset`."""

    def _get_default_schema_name(self, connection: Connection) -> Any:
        return _option(connection, "adbc.connection.db_schema")

    def _place(self, connection: Connection, schema: Schema) -> tuple[str | None, str | None]:
        project, _, dataset = (schema or self.default_schema_name or "").rpartition(".")
        return project or _option(connection, "adbc.connection.catalog"), dataset or None

    def _datasets(self, connection: Connection, depth: str, **names: str | None) -> list[Any]:
        filters = {f"{level}_filter": name and _exactly(name) for level, name in names.items()}
        found = _ask(connection, lambda it: it.adbc_get_objects(depth=depth, **filters).read_all())
        projects = found.to_pylist() if found else []
        return [dataset for project in projects for dataset in project["catalog_db_schemas"]]

    def _names(self, connection: Connection, schema: Schema, keep: Callable[[str], bool]) -> Any:
        project, dataset = self._place(connection, schema)
        if not dataset:
            return []
        found = self._datasets(connection, "tables", catalog=project, db_schema=dataset)
        tables = (table for it in found for table in it["db_schema_tables"])
        return [table["table_name"] for table in tables if keep(table["table_type"])]

    def _locate(self, connection: Connection, name: str, schema: Schema) -> tuple[Any, Any, str]:
        path, _, name = (f"{schema}.{name}" if schema else name).rpartition(".")
        return *self._place(connection, path), name

    @cache
    def _table(self, connection: Connection, name: str, schema: Schema, **kw: Any) -> Any:
        project, dataset, table = self._locate(connection, name, schema)
        names = {"catalog": project, "db_schema": dataset, "table_name": table}
        for found in self._datasets(connection, "all", **names) if dataset else ():
            for candidate in found["db_schema_tables"]:
                return candidate
        raise exc.NoSuchTableError(f"{schema}.{name}" if schema else name)

    @cache
    def _arrow(self, connection: Connection, name: str, schema: Schema, **kw: Any) -> Any:
        """The table's Arrow schema, or None."""
        project, dataset, table = self._locate(connection, name, schema)
        place = {"catalog_filter": project, "db_schema_filter": dataset}
        return dataset and _ask(connection, lambda it: it.adbc_get_table_schema(table, **place))

    def _existing(self, connection: Connection, name: str, schema: Schema, kw: Any) -> Any:
        if (arrow := self._arrow(connection, name, schema, **_cache(kw))) is None:
            raise exc.NoSuchTableError(f"{schema}.{name}" if schema else name)
        return arrow

    def _detail(self, connection: Connection, name: str, schema: Schema, key: str, kw: Any) -> Any:
        return self._existing(connection, name, schema, kw).metadata[key.encode()].decode() or None

    def _keys(self, connection: Connection, name: str, schema: Schema, kind: str, kw: Any) -> Any:
        table = self._table(connection, name, schema, **_cache(kw))
        return [key for key in table["table_constraints"] if key["constraint_type"] == kind]

    @cache
    def get_schema_names(self, connection: Connection, **kw: Any) -> list[str]:
        project = _option(connection, "adbc.connection.catalog")
        found = self._datasets(connection, "db_schemas", catalog=project)
        return [dataset["db_schema_name"] for dataset in found]

    @cache
    def get_table_names(self, connection: Connection, schema: Schema = None, **kw: Any) -> Any:
        return self._names(connection, schema, lambda kind: not kind.endswith("VIEW"))

    @cache
    def get_view_names(self, connection: Connection, schema: Schema = None, **kw: Any) -> Any:
        return self._names(connection, schema, lambda kind: kind == "VIEW")

    @cache
    def get_materialized_view_names(
        self, connection: Connection, schema: Schema = None, **kw: Any
    ) -> Any:
        return self._names(connection, schema, lambda kind: kind.startswith("MATERIALIZED"))

    @cache
    def has_table(
        self, connection: Connection, table_name: str, schema: Schema = None, **kw: Any
    ) -> bool:
        self._ensure_has_table_connection(connection)
        return self._arrow(connection, table_name, schema, **_cache(kw)) is not None

    def get_columns(
        self, connection: Connection, table_name: str, schema: Schema = None, **kw: Any
    ) -> list[Any]:
        return [
            {
                "name": field.name,
                "type": _type(field, field.metadata),
                "nullable": field.nullable or pa.types.is_list(field.type),
                "default": field.metadata[b"DefaultValueExpression"].decode() or None,
                "comment": field.metadata[b"Description"].decode() or None,
            }
            for field in self._existing(connection, table_name, schema, kw)
        ]

    def get_pk_constraint(
        self, connection: Connection, table_name: str, schema: Schema = None, **kw: Any
    ) -> Any:
        keys = self._keys(connection, table_name, schema, "PRIMARY KEY", kw)
        columns = [name for key in keys for name in key["constraint_column_names"]]
        return {"name": None, "constrained_columns": columns}

    def get_foreign_keys(
        self, connection: Connection, table_name: str, schema: Schema = None, **kw: Any
    ) -> list[Any]:
        home = self._place(connection, None)

        def reflect(key: Any) -> Any:
            usage = key["constraint_column_usage"]
            project, dataset = place = usage[0]["fk_catalog"], usage[0]["fk_db_schema"]
            referred = dataset if project == home[0] else f"{project}.{dataset}"
            return {
                "name": key["constraint_name"],
                "constrained_columns": key["constraint_column_names"],
                "referred_schema": schema if place == self._place(connection, schema) else referred,
                "referred_table": usage[0]["fk_table"],
                "referred_columns": [column["fk_column_name"] for column in usage],
                "options": {},
            }

        keys = map(reflect, self._keys(connection, table_name, schema, "FOREIGN KEY", kw))
        return sorted(keys, key=lambda key: key["name"] or "")

    def get_indexes(
        self, connection: Connection, table_name: str, schema: Schema = None, **kw: Any
    ) -> list[Any]:
        self._existing(connection, table_name, schema, kw)
        return []

    get_unique_constraints = get_check_constraints = get_indexes

    @cache
    def get_table_comment(
        self, connection: Connection, table_name: str, schema: Schema = None, **kw: Any
    ) -> Any:
        return {"text": self._detail(connection, table_name, schema, "Description", kw)}

    @cache
    def get_view_definition(
        self, connection: Connection, view_name: str, schema: Schema = None, **kw: Any
    ) -> Any:
        if sql := self._detail(connection, view_name, schema, "ViewQuery", kw):
            return sql
        raise exc.NoSuchTableError(view_name)
