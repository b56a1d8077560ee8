"""A client of the manager whose wide text is C's `wchar_t`: Windows' own, or else iODBC."""

import ctypes
import os
import subprocess
import sys
from ctypes import byref, c_short, c_ssize_t, c_void_p, create_unicode_buffer
from pathlib import Path

BUILT = Path(os.environ["BIGQUERY_BUILT"]).absolute()
URL = os.environ["BIGQUERY_EMULATOR_URL"]
UNIT = ctypes.sizeof(ctypes.c_wchar)
WIDE = f"utf-{8 * UNIT}-le"

ENV, DBC, STMT = 1, 2, 3
SUCCESS, WITH_INFO, ERROR, NEED_DATA, NO_DATA = 0, 1, -1, 99, 100
NTS, DATA_AT_EXEC = -3, -2
C_CHAR, C_WCHAR, WVARCHAR = 1, -8, -9

manager = ctypes.CDLL("odbc32" if sys.platform == "win32" else "libiodbc.so.2")


def passed(argument):
    """Every integer goes as a whole word, text as wide, and any C object by its address."""
    if isinstance(argument, int):
        return c_ssize_t(argument)
    return argument if isinstance(argument, str | bytes | None) else byref(argument)


class Handle:
    def __init__(self, kind, parent=None, library=manager):
        self.kind, self.value, self.library = kind, c_void_p(), library
        status = library.SQLAllocHandle(kind, parent and parent.value, byref(self.value))
        assert c_short(status).value == SUCCESS

    def call(self, name, *arguments):
        function = getattr(self.library, f"SQL{name}")
        return c_short(function(self.value, *map(passed, arguments))).value

    def ok(self, name, *arguments):
        assert self.call(name, *arguments) == SUCCESS, self.record()

    def record(self):
        """The first diagnostic's state and message."""
        state, text = create_unicode_buffer(6), create_unicode_buffer(1000)
        arguments = (1, state, ctypes.c_int(), text, 1000, c_short())
        self.library.SQLGetDiagRecW(self.kind, self.value, *map(passed, arguments))
        return state.value, text.value

    def bind(self, c_type, data):
        self.bound = data, c_ssize_t(len(data))
        self.ok("BindParameter", 1, 1, c_type, WVARCHAR, 0, 0, data, len(data), self.bound[1])

    def pieces(self, c_type, room):
        """The first column of the next row, as `SQLGetData` gives it."""
        self.ok("Fetch")
        unit = UNIT if c_type == C_WCHAR else 1
        data, left = ctypes.create_string_buffer(room), c_ssize_t()
        while (status := self.call("GetData", 1, c_type, data, room, left)) != NO_DATA:
            assert status in (SUCCESS, WITH_INFO), self.record()
            size = min(left.value, (room // unit - 1) * unit)
            assert data.raw[size : size + unit] == bytes(unit)
            yield data.raw[:size]

    def text(self, sql):
        self.ok("ExecDirectW", sql, NTS)
        return b"".join(self.pieces(C_WCHAR, 4099)).decode(WIDE)


def unconnected(library=manager):
    environment = Handle(ENV, None, library)
    environment.ok("SetEnvAttr", 200, 3, 0)
    return Handle(DBC, environment, library)


def connect(text, library=manager):
    """A connection, and a statement of it."""
    connection = unconnected(library)
    connection.ok("DriverConnectW", None, text, NTS, None, 0, c_short(), 0)
    return connection, Handle(STMT, connection, library)


def install(*flags):
    command = [BUILT / "bqsql", "odbc", "install", "--url", URL, *flags]
    return subprocess.run(command, capture_output=True, encoding="utf-8")
