"""Runs through `scripts/check-sqlalchemy`."""

import itertools
import os

import pytest
from adbc_driver_bigquery import dbapi
from exclusions import reason_to_skip
from sqlalchemy import ColumnDefault, Table, event

pytest.register_assert_rewrite("sqlalchemy.testing.assertions")

from sqlalchemy import testing  # noqa: E402
from sqlalchemy.testing.plugin import pytestplugin  # noqa: E402
from sqlalchemy.testing.plugin.pytestplugin import *  # noqa: E402, F403


@event.listens_for(Table, "before_create")
def number_the_rows(table, connection, **kw):
    """BigQuery generates no keys, and hundreds of tests of other things leave theirs out."""
    key = table.autoincrement_column
    if key is not None and key.default is None:
        numbers = itertools.count(1)
        ColumnDefault(lambda: next(numbers))._set_parent_with_dispatch(key)


@pytest.fixture(autouse=True)
def bare_names(request, monkeypatch):
    """These compare SQL with a text that has bare names, where the dialect quotes every one."""
    if request.cls.__name__.startswith(("DistinctOnTest", "PostCompileParamsTest")):
        monkeypatch.setattr(testing.db.dialect.identifier_preparer, "quote_identifier", str)


def pytest_sessionstart(session):
    url = os.environ["BIGQUERY_EMULATOR_URL"]
    with dbapi.connect(url) as conn, conn.cursor() as cursor:
        for schema in ("test_schema", "test_schema_2"):
            cursor.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
    # The suite's fixtures create and drop tables while changes are pending.
    url = url.replace("bigquery:", "bigquery+adbc:", 1) + "&ddl_commits=true"
    session.config.option.dburi = [url]
    pytestplugin.pytest_sessionstart(session)


def pytest_collection_modifyitems(session, config, items):
    pytestplugin.pytest_collection_modifyitems(session, config, items)
    for item in items:
        if reason := reason_to_skip(item.cls.__name__.split("_")[0], item.name):
            item.add_marker(pytest.mark.skip(reason=reason))
