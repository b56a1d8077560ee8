"""Usage: client.py wheel|manifest|odbc CONNECTION REQUEST

REQUEST is a file of SQL on its first line, and a parameter on each further one. Prints the rows in
UTF-8, with tabs between the values, as Client.java does.
"""

import sys
from pathlib import Path

way, connection, request = sys.argv[1:]
sql, *parameters = Path(request).read_text(encoding="utf-8").splitlines()

if way == "odbc":
    import pyodbc

    # Wine's driver manager has no pooling.
    pyodbc.pooling = False
    conn = pyodbc.connect(connection, autocommit=True)
elif way == "manifest":
    from adbc_driver_manager import dbapi

    conn = dbapi.connect("bigquery", connection, autocommit=True)
else:
    from adbc_driver_bigquery import dbapi

    conn = dbapi.connect(connection)

cursor = conn.cursor()
cursor.execute(sql, *([parameters] if parameters else []))
for row in cursor.fetchall():
    sys.stdout.buffer.write("\t".join(map(str, row)).encode() + b"\n")
cursor.close()
conn.close()
