"""Writes the archives, the wheels, the jar and the checksums."""

import hashlib
import shutil
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from release_binaries import wheel_platform
from release_targets import ADBC, CHECKSUMS, DIST, JAR, JDBC, ODBC, ROOT, Target
from release_tools import output

THIRD_PARTY = "THIRD-PARTY-LICENSES.txt"


def package(target: Target, built: Path, licences: str) -> None:
    """Replaces the target's folder. The jar's part comes last, and so marks a whole one."""
    shutil.rmtree(target.folder, ignore_errors=True)
    target.folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory(dir=target.folder) as scratch:
        part = Path(scratch) / "part"
        part.mkdir()
        (part / THIRD_PARTY).write_text(licences, encoding="utf-8")
        shutil.copy(built / target.library(JDBC), part)
        write_archive(target, built, part / THIRD_PARTY)
        write_wheel(target, built / target.library(ADBC), part / THIRD_PARTY)
        part.rename(target.jar_part)


def write_archive(target: Target, built: Path, licences: Path) -> None:
    binaries = [built / it for it in (target.program, target.library(ODBC), target.library(ADBC))]
    manifest = ROOT / "adapters" / "adbc" / "bigquery.toml"
    files = [*binaries, manifest, ROOT / "LICENSE-APACHE", ROOT / "LICENSE-MIT", licences]
    if target.system == "windows":
        with zipfile.ZipFile(target.archive, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in files:
                archive.write(file, f"{target.archive_root}/{file.name}")
        return
    with tarfile.open(target.archive, "w:gz") as tar:
        for file in files:
            # Made by hand, so that it has nothing of the builder's account or umask.
            entry = tarfile.TarInfo(f"{target.archive_root}/{file.name}")
            entry.size, entry.mtime = file.stat().st_size, int(file.stat().st_mtime)
            entry.mode = 0o755 if file in binaries else 0o644
            with file.open("rb") as content:
                tar.addfile(entry, content)


def write_wheel(target: Target, library: Path, licences: Path) -> None:
    variables = {
        "BIGQUERY_ADBC_LIBRARY": str(library),
        "BIGQUERY_ADBC_PLATFORM": wheel_platform(target, library),
        "BIGQUERY_ADBC_LICENSES": str(licences),
    }
    build = (sys.executable, "-m", "hatchling", "build", "--target=wheel")
    project = ROOT / "adapters" / "adbc" / "python"
    output(*build, f"--directory={target.folder}", variables=variables, folder=project)


def write_jar(targets: list[Target]) -> None:
    platforms = {f"{target.system}-{target.processor}": target for target in targets}
    libraries = [f"{name}={it.jar_part / it.library(JDBC)}" for name, it in platforms.items()]
    with tempfile.TemporaryDirectory() as scratch:
        made = output(ROOT / "scripts" / "jar", *libraries, variables={"CARGO_TARGET_DIR": scratch})
        with zipfile.ZipFile(made, "a", zipfile.ZIP_DEFLATED) as jar:
            for name, target in platforms.items():
                jar.write(target.jar_part / THIRD_PARTY, f"META-INF/licenses/{name}/{THIRD_PARTY}")
        shutil.move(made, JAR)


def write_checksums(files: list[Path]) -> None:
    lines = (
        f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.relative_to(DIST).as_posix()}\n"
        for file in files
    )
    CHECKSUMS.write_text("".join(lines))
