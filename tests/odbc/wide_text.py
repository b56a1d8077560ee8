"""Wide text through iODBC or Windows' manager, on a DSN that bqsql installs for this user."""

import ctypes
import sys
import unittest
from ctypes import c_short, c_size_t, c_ssize_t, c_void_p, create_unicode_buffer

from client import (
    BUILT,
    C_WCHAR,
    DATA_AT_EXEC,
    ERROR,
    NEED_DATA,
    NTS,
    STMT,
    UNIT,
    WIDE,
    WITH_INFO,
    WVARCHAR,
    Handle,
    connect,
    install,
    unconnected,
)

LONG = "añ€𝄞😀" * 9000
DSN = "Tést of bqsql"


class WideText(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        done = install("--dsn", DSN)
        assert done.returncode == 0, done.stderr

    def setUp(self):
        self.connection, self.statement = connect(f"DSN={DSN}")
        self.addCleanup(self.connection.ok, "Disconnect")

    def test_long_sql_comes_back_in_pieces(self):
        assert self.statement.text(f"SELECT '{LONG}'") == LONG

    def test_a_length_of_sql_counts_units(self):
        sql = "SELECT '𝄞é'"
        self.statement.ok("ExecDirectW", sql + " and more", len(sql.encode(WIDE)) // UNIT)
        assert b"".join(self.statement.pieces(C_WCHAR, 2 * UNIT)).decode(WIDE) == "𝄞é"

    def test_the_server_sees_a_parameters_characters(self):
        self.statement.bind(C_WCHAR, LONG.encode(WIDE))
        assert self.statement.text(f"SELECT IF(? = '{LONG}', 'same', 'other')") == "same"

    def test_a_parameter_in_pieces(self):
        length = c_ssize_t(DATA_AT_EXEC)
        self.statement.ok("BindParameter", 1, 1, C_WCHAR, WVARCHAR, 0, 0, 1, 0, length)
        assert self.statement.call("ExecDirectW", "SELECT ?", NTS) == NEED_DATA
        assert self.statement.call("ParamData", c_void_p()) == NEED_DATA
        self.statement.ok("PutData", LONG, len(LONG.encode(WIDE)))
        self.statement.ok("PutData", "Ā𝄞", NTS)
        self.statement.ok("ParamData", c_void_p())
        assert b"".join(self.statement.pieces(C_WCHAR, 1000)).decode(WIDE) == LONG + "Ā𝄞"

    def test_bound_arrays(self):
        cells, lengths, count = (ctypes.c_wchar * 6 * 4)(), (c_ssize_t * 4)(), c_size_t()
        self.statement.ok("SetStmtAttrW", 27, 4, 0)  # SQL_ATTR_ROW_ARRAY_SIZE
        self.statement.ok("SetStmtAttrW", 26, count, 0)  # SQL_ATTR_ROWS_FETCHED_PTR
        sql = "SELECT * FROM UNNEST(['', 'abcdefg', 'é𝄞😀']) AS word ORDER BY word"
        self.statement.ok("ExecDirectW", sql, NTS)
        self.statement.ok("BindCol", 1, C_WCHAR, cells, 6 * UNIT, lengths)
        assert self.statement.call("Fetch") == WITH_INFO
        assert self.statement.record()[0] == "01004"
        assert [cell.value for cell in cells[: count.value]] == ["", "abcde", "é𝄞😀"]
        assert lengths[:] == [0, 7 * UNIT, len("é𝄞😀".encode(WIDE)), 0]

    def test_names_and_diagnostics(self):
        name, length = create_unicode_buffer(64), c_short()
        self.statement.ok("ExecDirectW", "SELECT 1 AS `größe`", NTS)
        rest = c_short(), c_size_t(), c_short(), c_short()
        self.statement.ok("DescribeColW", 1, name, 64, length, *rest)
        assert (name.value, length.value) == ("größe", 5)
        self.statement.ok("FreeStmt", 0)
        assert self.statement.call("ExecDirectW", "SELECT ERROR('né 𝄞')", NTS) == ERROR
        state, message = self.statement.record()
        assert len(state) == 5
        assert "né 𝄞" in message

    def test_the_drivers_name_is_its_files(self):
        name, length = create_unicode_buffer(64), c_short()
        self.connection.ok("GetInfoW", 6, name, 64 * UNIT, length)  # SQL_DRIVER_NAME
        assert (BUILT / name.value).is_file()
        assert length.value == len(name.value) * UNIT

    def test_the_dsn_is_listed_and_opens_by_name(self):
        connection = unconnected()
        connection.ok("ConnectW", DSN, NTS, "", 0, "", 0)
        assert Handle(STMT, connection).text("SELECT '𝄞'") == "𝄞"
        connection.ok("Disconnect")
        environment, name, names = Handle(1), create_unicode_buffer(64), []
        environment.ok("SetEnvAttr", 200, 3, 0)
        rest = c_short(), create_unicode_buffer(256), 256, c_short()
        while environment.call("DataSourcesW", 1, name, 64, *rest) == 0:
            names.append(name.value)
        assert DSN in names

    @unittest.skipIf(sys.platform == "win32", "it has one manager")
    def test_the_other_manager_is_refused_in_the_same_process(self):
        other = unconnected(ctypes.CDLL("libodbc.so.2"))
        text = f"Driver={BUILT}/libbigquery_odbc.so".encode()
        assert other.call("DriverConnect", None, text, NTS, None, 0, None, 0) == ERROR
        state = ctypes.create_string_buffer(6)
        other.library.SQLGetDiagRec(other.kind, other.value, 1, state, None, None, 0, None)
        assert state.value == b"IM004"
        assert self.statement.text("SELECT '𝄞'") == "𝄞"


if __name__ == "__main__":
    unittest.main()
