"""The SQLAlchemy dialect of `bigquery+adbc://PROJECT/DATASET?keys`, and BigQuery's own types.

`connect_args={"db_kwargs": {…}}` takes the URL's keys too. An engine hides their values when it
shows its URL, but a `URL` that you make yourself doesn't. The isolation levels are `READ COMMITTED`
and `AUTOCOMMIT`. Reflection and `pool_pre_ping` run no query.

A `Numeric` is a `BIGNUMERIC` past 29 whole digits or 9 decimals. No decimal is rounded: one that
its type can't hold goes as a `BIGNUMERIC`, which BigQuery refuses for a `NUMERIC` column. A naive
value of a `TIMESTAMP` is in UTC. `STRUCT(name=String)` holds dicts, and `pet["name"]` is a field.
`GEOGRAPHY` holds WKT, and `RANGE("DATE")` dicts with `start` and `end`. A foreign key to its own
table, or to anything but a primary key, is left out.
"""

from adbc_driver_bigquery.sqlalchemy.dialect import Dialect
from adbc_driver_bigquery.sqlalchemy.types import BIGNUMERIC, GEOGRAPHY, INTERVAL, RANGE, STRUCT

__all__ = ["BIGNUMERIC", "GEOGRAPHY", "INTERVAL", "RANGE", "STRUCT", "Dialect"]
