"""What the driver does on Windows alone, and `wide_text` too.

It registers the driver that is in BIGQUERY_BUILT, so it needs an administrator, and a machine or a
Wine prefix that can be thrown away. Set BIGQUERY_BUILT to the folder of `bqsql.exe` and the DLL,
and with no display set Wine's `Graphics` driver to `null`. Then run:

    scripts/emulator wine python.exe tests/odbc/windows.py
"""

import ctypes
import shutil
import tempfile
import time
import unittest
import winreg
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from ctypes import byref, c_short, c_ssize_t, c_void_p

from client import BUILT, C_CHAR, C_WCHAR, ERROR, NTS, URL, WIDE, connect, install
from wide_text import WideText  # noqa: F401

DRIVER, LIBRARY = "bigquery-odbc", BUILT / "bigquery_odbc.dll"
ADD, CHANGE, REMOVE, ADD_SYSTEM, REMOVE_SYSTEM = 1, 2, 3, 4, 6
OK, CANCEL, YES, NAME_FIELD, URL_FIELD, KEYS_FIELD = 1, 2, 6, 101, 102, 103
MESSAGE = 0xFFFF
installer, user32, advapi32 = map(ctypes.CDLL, ["odbccp32", "user32", "advapi32"])


def setUpModule():
    done = install("--dsn", "Test", "-f")
    assert done.returncode == 0, done.stderr


def configure(request, *attributes, window=None):
    listed = ctypes.create_unicode_buffer("\0".join([*attributes, ""]))
    return installer.SQLConfigDataSourceW(window, request, DRIVER, listed) != 0


def stored(name, root=winreg.HKEY_CURRENT_USER):
    """A DSN's keys but `Driver`, straight from the registry."""
    try:
        key = winreg.OpenKey(root, rf"Software\ODBC\ODBC.INI\{name}")
    except FileNotFoundError:
        return None
    values = (winreg.EnumValue(key, at) for at in range(winreg.QueryInfoKey(key)[1]))
    return {name: value for name, value, _ in values if name.lower() != "driver"}


class DataSources(unittest.TestCase):
    def tearDown(self):
        for name in ("Test", "Test 名"):
            configure(REMOVE, f"DSN={name}")

    def test_add_change_and_remove(self):
        assert configure(ADD, "DSN=Test 名", "URL=bigquery://p", "Description=名𝄞", "location=EU")
        assert configure(CHANGE, "DSN=Test 名", f"URL={URL}", "LOCATION=")
        assert stored("Test 名") == {"URL": URL, "Description": "名𝄞"}
        connection, statement = connect("DSN=Test 名")
        assert statement.text("SELECT 'a'") == "a"
        connection.ok("Disconnect")
        assert configure(REMOVE, "DSN=Test 名")
        assert stored("Test 名") is None

    def test_the_narrow_function(self):
        attributes = "DSN=Test\0Description=é€\0".encode("mbcs")
        assert installer.SQLConfigDataSource(None, ADD, DRIVER.encode(), attributes)
        assert stored("Test") == {"Description": "é€"}

    def test_a_system_dsn(self):
        assert configure(ADD_SYSTEM, "DSN=Test 名", "location=EU")
        assert stored("Test 名") is None
        assert stored("Test 名", winreg.HKEY_LOCAL_MACHINE) == {"location": "EU"}
        assert configure(REMOVE_SYSTEM, "DSN=Test 名")
        assert stored("Test 名", winreg.HKEY_LOCAL_MACHINE) is None

    def test_a_bad_request_changes_nothing(self):
        assert configure(ADD, "DSN=Test", "location=EU")
        for request, *attributes in [
            (ADD,),
            (ADD, "DSN=a;b"),
            (ADD, "DSN=ODBC Data Sources"),
            (ADD, "DSN=Test", "URL=postgres://"),
            (ADD, "DSN=Test", "no sign"),
            (CHANGE, "DSN=Test", "labels=" + "a" * 20_000),
            (CHANGE, "DSN=Missing", "location=US"),
            (REMOVE, "DSN=Missing"),
        ]:
            assert not configure(request, *attributes), attributes
        assert (stored("Test"), stored("Missing")) == ({"location": "EU"}, None)

    def test_install_keeps_no_stale_key_and_spares_anothers_dsn(self):
        assert install("--dsn", "Test", "--location", "EU").returncode == 0
        assert stored("Test")["location"] == "EU"
        assert install("--dsn", "Test").returncode == 0
        assert "location" not in stored("Test")
        assert installer.SQLWriteDSNToIniW("Test", "Another driver")
        assert "another driver's" in install("--dsn", "test").stderr
        assert not configure(REMOVE, "DSN=Test")
        assert install("--dsn", "Test", "-f").returncode == 0
        assert stored("Test")["URL"] == URL

    def test_only_a_new_path_needs_an_administrator(self):
        with tempfile.TemporaryDirectory() as folder, drivers_read_only():
            assert install("--dsn", "Test 名").returncode == 0
            moved = install("--dsn", "Test 名", "--library", shutil.copy(LIBRARY, folder))
        assert moved.returncode != 0
        assert "needs an administrator" in moved.stderr

    def test_the_dialog_adds_renames_and_cancels(self):
        with dialog(ADD) as (form, _):
            form.submit({NAME_FIELD: "Test", URL_FIELD: "wrong"})
            Dialog(MESSAGE).submit({})
            form = Dialog(NAME_FIELD)
            assert form.read(URL_FIELD) == "wrong"
            form.submit({URL_FIELD: URL, KEYS_FIELD: "location=EU\r\nDescription = 名\r\n"})
        keys = {"URL": URL, "location": "EU", "Description": "名"}
        assert stored("Test") == keys
        with dialog(CHANGE, "DSN=Test") as (form, outcome):
            assert form.read(URL_FIELD) == URL
            form.submit({NAME_FIELD: "Test 名"})
        assert (outcome.result(), stored("Test"), stored("Test 名")) == (True, None, keys)
        with dialog(CHANGE, "DSN=Test 名") as (form, outcome):
            form.submit({URL_FIELD: ""}, CANCEL)
        assert (outcome.result(), stored("Test 名")) == (False, keys)
        with dialog(ADD) as (form, _):
            form.submit({NAME_FIELD: "Test 名", URL_FIELD: URL})
            Dialog(YES).submit({}, YES)
        assert stored("Test 名") == {"URL": URL}


@contextmanager
def drivers_read_only():
    """Leaves everyone the rights to the driver's key that a plain user has."""

    def allow(rights):
        descriptor = c_void_p()
        convert = advapi32.ConvertStringSecurityDescriptorToSecurityDescriptorW
        assert convert(f"D:P(A;;{rights};;;WD)", 1, byref(descriptor), None)
        assert advapi32.RegSetKeySecurity(c_void_p(key.handle), 4, descriptor) == 0

    path = rf"Software\ODBC\ODBCINST.INI\{DRIVER}"
    with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path, access=winreg.KEY_ALL_ACCESS) as key:
        allow(hex(winreg.KEY_READ))
        try:
            yield
        finally:
            allow(hex(winreg.KEY_ALL_ACCESS))


class Dialog:
    """The driver's window that has this control, once it shows."""

    def __init__(self, control):
        for _ in range(600):
            self.window = c_void_p(user32.FindWindowW(None, "BigQuery data source"))
            if user32.IsWindowVisible(self.window) and user32.GetDlgItem(self.window, control):
                return
            time.sleep(0.05)
        raise AssertionError("no dialog came")

    def read(self, field):
        text = ctypes.create_unicode_buffer(1000)
        user32.GetDlgItemTextW(self.window, field, text, 1000)
        return text.value

    def submit(self, fields, button=OK):
        for field, text in fields.items():
            assert user32.SetDlgItemTextW(self.window, field, text)
        user32.SendMessageW(self.window, 0x111, c_ssize_t(button), None)  # WM_COMMAND


@contextmanager
def dialog(*request):
    """Asks as the DSN administrator does, with a window."""
    with ThreadPoolExecutor() as threads:
        outcome = threads.submit(configure, *request, window=c_void_p(user32.GetDesktopWindow()))
        yield Dialog(NAME_FIELD), outcome


@unittest.skipUnless(ctypes.CDLL("kernel32").GetACP() == 1252, "its texts are for code page 1252")
class CodePage(unittest.TestCase):
    """With no manager, since Microsoft's turns narrow calls into wide ones."""

    def setUp(self):
        connection, self.statement = connect(f"URL={{{URL}}}", ctypes.CDLL(str(LIBRARY)))
        self.addCleanup(connection.ok, "Disconnect")

    def test_sql_and_a_parameter_come_in_it(self):
        self.statement.bind(C_CHAR, b"\x80")
        self.statement.ok("ExecDirect", b"SELECT CONCAT('\xe9', ?)", NTS)
        assert b"".join(self.statement.pieces(C_WCHAR, 100)).decode(WIDE) == "é€"

    def test_values_go_out_in_it(self):
        self.statement.ok("ExecDirectW", "SELECT REPEAT('é€?', 500)", NTS)
        assert b"".join(self.statement.pieces(C_CHAR, 100)) == b"\xe9\x80?" * 500

    def test_a_character_that_it_lacks_is_an_error(self):
        data, length = ctypes.create_string_buffer(100), c_ssize_t()
        # Windows would give `8` for the first, as its best fit.
        self.statement.ok("ExecDirectW", "SELECT '∞' AS `名` FROM UNNEST([1, 2])", NTS)
        self.statement.ok("Fetch")
        for name, *arguments in [
            ("GetData", 1, C_CHAR, data, 100, length),
            ("DescribeCol", 1, data, 100, None, None, None, None, None),
        ]:
            assert self.statement.call(name, *arguments) == ERROR
            assert self.statement.record()[0] == "22018"
        self.statement.ok("BindCol", 1, C_CHAR, data, 100, length)
        assert self.statement.call("Fetch") == ERROR
        message = ctypes.create_string_buffer(500)
        arguments = (self.statement.kind, self.statement.value, 1, data, None, message, 500, None)
        assert c_short(self.statement.library.SQLGetDiagRec(*arguments)).value == 0
        assert (data.value, rb"`\u{540d}`" in message.value) == (b"22018", True)


if __name__ == "__main__":
    unittest.main()
