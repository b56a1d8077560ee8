"""iODBC, in a process of its own, since the driver serves one manager in each."""

import os
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parents[1] / "odbc/wide_text.py"


def run(home, *arguments):
    ours = {name: os.environ[name] for name in ("BIGQUERY_BUILT", "BIGQUERY_EMULATOR_URL")}
    # Only iODBC's installer library looks under HOME, so unixODBC's wouldn't find the DSN.
    del home["ODBCINI"]
    subprocess.run([sys.executable, "-B", TESTS, *arguments], env={**home, **ours}, check=True)


def test_wide_text_has_four_bytes(home):
    run(home)


def test_a_dsn_opens_when_the_drivers_are_listed_elsewhere(home, tmp_path):
    content = "[Other]\nDriver=other.so\n"
    (tmp_path / "drivers.ini").write_text(content)
    run({**home, "ODBCINSTINI": str(tmp_path / "drivers.ini")}, "-k", "opens_by_name")
    assert (tmp_path / "drivers.ini").read_text() == content
