"""The platforms of a release, and the names of their files."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

ROOT = Path(__file__).resolve().parents[2]
DIST = ROOT / "dist"
VERSION: str = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))["workspace"][
    "package"
]["version"]
JAR = DIST / f"bigquery-jdbc-{VERSION}.jar"
CHECKSUMS = DIST / "SHA256SUMS"
GLIBC = (2, 17)

ODBC, ADBC, JDBC = "bigquery_odbc", "adbc_driver_bigquery", "bigquery_jdbc"


@dataclass(frozen=True)
class Target:
    name: str
    system: Literal["linux", "macos", "windows"]

    @property
    def processor(self) -> str:
        return self.name.split("-")[0]

    @property
    def program(self) -> str:
        return "bqsql.exe" if self.system == "windows" else "bqsql"

    def library(self, stem: str) -> str:
        names = {"linux": f"lib{stem}.so", "macos": f"lib{stem}.dylib", "windows": f"{stem}.dll"}
        return names[self.system]

    @property
    def folder(self) -> Path:
        return DIST / self.name

    @property
    def archive_root(self) -> str:
        return f"bigquery-driver-{VERSION}-{self.name}"

    @property
    def archive(self) -> Path:
        ending = "zip" if self.system == "windows" else "tar.gz"
        return self.folder / f"{self.archive_root}.{ending}"

    @property
    def wheels(self) -> list[Path]:
        return sorted(self.folder.glob("*.whl"))

    @property
    def jar_part(self) -> Path:
        """Holds what the jar needs of this target, which another machine may have built."""
        return self.folder / f"for-jar-{VERSION}"


LINUX = Target("x86_64-unknown-linux-gnu", "linux")
LINUX_ARM = Target("aarch64-unknown-linux-gnu", "linux")
WINDOWS = Target("x86_64-pc-windows-gnu", "windows")
MACOS_ARM = Target("aarch64-apple-darwin", "macos")
TARGETS = {target.name: target for target in (LINUX, LINUX_ARM, WINDOWS, MACOS_ARM)}
