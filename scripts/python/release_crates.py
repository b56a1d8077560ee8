"""The crates that a target's binaries are linked from."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from release_targets import Target
from release_tools import output

PACKAGES = ("bqsql", "bigquery-odbc", "bigquery-adbc-driver", "bigquery-jdbc")
SELECTION = ("--locked", *(f"--package={package}" for package in PACKAGES))


@dataclass(frozen=True)
class Crate:
    name: str
    version: str
    folder: Path
    licence: str
    authors: tuple[str, ...]
    compiles_c: bool


@functools.cache
def metadata(target: Target) -> Any:
    flags = ("--locked", "--format-version=1", f"--filter-platform={target.name}")
    return json.loads(output("cargo", "metadata", *flags))


def linked_crates(target: Target) -> list[Crate]:
    """Those of other authors. Unlike the metadata, the tree has this selection's features."""
    flags = ("--edges=normal,no-proc-macro", "--prefix=none", "--color=never")
    tree = output("cargo", "tree", *SELECTION, f"--target={target.name}", *flags)
    packages = {(it["name"], f"v{it['version']}"): it for it in metadata(target)["packages"]}
    linked = sorted({tuple(line.split()[:2]) for line in tree.splitlines() if line})
    return [
        Crate(
            package["name"],
            package["version"],
            Path(package["manifest_path"]).parent,
            package["license"] or "",
            tuple(package["authors"]),
            any(it["name"] == "cc" and it["kind"] == "build" for it in package["dependencies"]),
        )
        for package in (packages[name, version] for name, version in linked)
        if package["id"] not in metadata(target)["workspace_members"]
    ]
