"""Connecting, executing and transactions."""

from typing import Any
from urllib.parse import quote, urlencode

import pyarrow as pa
from adbc_driver_manager import AdbcStatusCode, DataError, Error
from sqlalchemy import URL, Engine, exc
from sqlalchemy.engine import cursor as results
from sqlalchemy.engine.default import DefaultExecutionContext
from sqlalchemy_bigquery.base import BigQueryIdentifierPreparer  # type: ignore[import-untyped]

from adbc_driver_bigquery import dbapi
from adbc_driver_bigquery.sqlalchemy import compiler, parameters, types
from adbc_driver_bigquery.sqlalchemy.reflection import Reflection

# Any other key may be a secret, or a misspelled one.
_SHOWN_KEYS = {"auth", "dataset", "default_project", "location", "project"}


class _DiscreetURL(URL):
    """Hides the keys' values wherever SQLAlchemy would hide a password."""

    __slots__ = ()

    def render_as_string(self, hide_password: bool = True) -> str:
        hidden = {key: "***" for key in self.query if hide_password and key not in _SHOWN_KEYS}
        text = URL.render_as_string(self.update_query_dict(hidden), hide_password)
        return text.replace("=%2A%2A%2A", "=***") if hidden else text

    def __hash__(self) -> int:
        return hash(URL(*self))


class _Context(DefaultExecutionContext):
    def post_exec(self) -> None:
        # ADBC describes the lack of a result as no columns, where DB-API has None.
        if not self.cursor.description:
            self.cursor_fetch_strategy = results._NO_CURSOR_DML  # type: ignore[assignment]


class Dialect(Reflection):
    name = "bigquery"
    driver = "adbc"
    preparer = BigQueryIdentifierPreparer
    statement_compiler = compiler.Compiler
    type_compiler_cls = compiler.TypeCompiler
    ddl_compiler = compiler.DefinitionCompiler
    execution_ctx_cls = _Context
    colspecs = types.COLSPECS

    cte_follows_insert = True
    div_is_floordiv = False
    inline_comments = True
    max_identifier_length = 300
    postfetch_lastrowid = False
    supports_comments = True
    supports_empty_insert = False
    supports_multivalues_insert = True
    supports_native_boolean = True
    supports_native_decimal = True
    supports_statement_cache = True

    def __init__(self, json_serializer: Any = None, json_deserializer: Any = None, **kw: Any):
        super().__init__(**{**kw, "paramstyle": "numeric"})
        self._json_serializer = json_serializer
        self._json_deserializer = json_deserializer

    @classmethod
    def import_dbapi(cls) -> Any:
        return dbapi

    @classmethod
    def engine_created(cls, engine: Engine) -> None:
        engine.url = _DiscreetURL(*engine.url)

    def create_connect_args(self, url: URL) -> tuple[list[Any], dict[str, Any]]:
        if url.username or url.password or url.port:
            raise exc.ArgumentError("the URL's form is bigquery+adbc://PROJECT/DATASET?key=value")
        if not (url.host or url.database or url.query):
            return [], {}
        project = quote(url.host or "", safe="%")
        dataset = f"/{quote(url.database, safe='%')}" if url.database else ""
        keys = f"?{urlencode(url.query, doseq=True)}" if url.query else ""
        return [f"bigquery://{project}{dataset}{keys}"], {}

    def do_execute(self, cursor: Any, statement: str, parameters: Any, context: Any = None) -> None:
        if statement or not (context and context.isddl):
            cursor.execute(statement, _typed([parameters], context) or parameters)

    def do_executemany(
        self, cursor: Any, statement: str, parameters: Any, context: Any = None
    ) -> None:
        cursor.executemany(statement, _typed(parameters, context) or parameters)

    def do_commit(self, dbapi_connection: Any) -> None:
        if not self.detect_autocommit_setting(dbapi_connection):
            dbapi_connection.adbc_connection.commit()

    def do_rollback(self, dbapi_connection: Any) -> None:
        if not self.detect_autocommit_setting(dbapi_connection):
            dbapi_connection.adbc_connection.rollback()

    def detect_autocommit_setting(self, dbapi_conn: Any) -> bool:
        return bool(dbapi_conn.adbc_connection.get_option("adbc.connection.autocommit") == "true")

    def get_isolation_level_values(self, dbapi_conn: Any) -> Any:
        return ["READ COMMITTED", "AUTOCOMMIT"]

    def get_isolation_level(self, dbapi_connection: Any) -> Any:
        return "READ COMMITTED"

    def set_isolation_level(self, dbapi_connection: Any, level: str) -> None:
        dbapi_connection.adbc_connection.set_autocommit(level == "AUTOCOMMIT")

    def do_ping(self, dbapi_connection: Any) -> bool:
        # A connection owns no socket that could go stale. This fails if it is closed.
        self.detect_autocommit_setting(dbapi_connection)
        return True

    def is_disconnect(self, e: Exception, connection: Any, cursor: Any) -> bool:
        if not isinstance(e, Error):
            return False
        return e.sqlstate in ("08003", "08S01") or bool(getattr(connection, "_closed", False))


def _typed(rows: Any, context: Any) -> Any:
    """The rows as Arrow, or None where there are no values or SQLAlchemy knows no types."""
    if not (rows[0] and context and context.compiled):
        return None
    try:
        return parameters.batch(rows, context)
    except (pa.ArrowException, OverflowError, ValueError) as error:
        message = f"a parameter can't be bound: {error}"
        raise DataError(message, status_code=AdbcStatusCode.INVALID_DATA) from error
