"""Installs a release's files as a user would, and fetches the programs that use them."""

import hashlib
import shutil
import sys
from pathlib import Path

from release_targets import CHECKSUMS, DIST, ROOT, Target
from release_tools import ReleaseError, output, require

CACHE = ROOT / "target" / "check-release"
WINDOWS_PYTHON = "3.11"
PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")


def download(folder: Path) -> int:
    """Copies what SHA256SUMS lists and nothing else, checks the copies, and counts them."""
    if not CHECKSUMS.is_file():
        raise ReleaseError(f"{CHECKSUMS} is missing. Run scripts/release first")
    folder.mkdir()
    lines = CHECKSUMS.read_text().splitlines()
    for checksum, name in (line.split("  ") for line in lines):
        if not (DIST / name).is_file():
            raise ReleaseError(f"dist/{name} is missing")
        copy = Path(shutil.copy(DIST / name, folder))
        if hashlib.sha256(copy.read_bytes()).hexdigest() != checksum:
            raise ReleaseError(f"dist/{name} doesn't have its checksum")
    return len(lines)


def unpack(target: Target, downloads: Path, folder: Path) -> Path:
    """Gives the path of bqsql."""
    archive = downloads / target.archive.name
    if not archive.is_file():
        raise ReleaseError(f"The release lacks {archive.name}. Run: scripts/release {target.name}")
    shutil.unpack_archive(archive, folder)
    return folder / target.archive_root / target.program


def install_wheel(target: Target, downloads: Path, folder: Path) -> None:
    """Pip chooses among the release's wheels, so a wrong tag shows."""
    flags = ["--only-binary=:all:"]
    if target.system == "windows":
        flags += ["--platform=win_amd64", f"--python-version={WINDOWS_PYTHON}"]
    pinned = (ROOT / "scripts" / "requirements" / "clients.txt").read_text().splitlines()
    wanted = ("adbc-driver-manager", "pyarrow", "pyodbc")
    clients = [line for line in pinned if line.partition("==")[0] in wanted]
    wheels = CACHE / f"wheels-{target.system}"
    output(*PIP, "download", *flags, f"--dest={wheels}", *clients)
    sources = ("--no-index", f"--find-links={wheels}", f"--find-links={downloads}")
    install = (*PIP, "install", *flags, *sources, "--no-compile", "--root-user-action=ignore")
    output(*install, f"--target={folder}", "bigquery-adbc-driver", *clients)


def windows_programs() -> tuple[Path, Path]:
    """Python and Java."""
    folder = CACHE / "windows"
    python, java = folder / "python.exe", folder / "Library" / "lib" / "jvm" / "bin" / "java.exe"
    if not (python.is_file() and java.is_file()):
        micromamba = require("micromamba", "It fetches Python and Java for Windows")
        shutil.rmtree(folder, ignore_errors=True)
        source = ("--platform=win-64", "--override-channels", "--channel=conda-forge")
        create = (micromamba, "create", "--quiet", "--yes", f"--prefix={folder}", *source)
        packages = (f"python={WINDOWS_PYTHON}", "openjdk=17")
        output(*create, *packages, variables={"CONDA_OVERRIDE_WIN": "10"})
    return python, java
