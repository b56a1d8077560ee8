"""Builds the library and puts it into the wheel.

BIGQUERY_ADBC_LIBRARY names one that is built already. scripts/release also gives its platform tag
in BIGQUERY_ADBC_PLATFORM, and a file with the licences of what it holds in BIGQUERY_ADBC_LICENSES.
"""

import json
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

CRATE = Path(__file__).resolve().parents[1]


def build_library() -> Path:
    if not shutil.which("cargo"):
        raise RuntimeError("Building this package needs Rust. A release's wheel doesn't.")
    command = [
        "cargo",
        "build",
        "--release",
        "--locked",
        "--message-format=json-render-diagnostics",
    ]
    messages = map(json.loads, subprocess.check_output(command, cwd=CRATE).splitlines())
    (files,) = (
        message["filenames"]
        for message in messages
        if message["reason"] == "compiler-artifact"
        and message["target"]["name"] == "adbc_driver_bigquery"
    )
    return next(Path(file) for file in files if file.endswith((".so", ".dylib", ".dll")))


def this_platform() -> str:
    if sys.platform != "darwin":
        return sysconfig.get_platform().replace("-", "_").replace(".", "_")
    # Python's own tag may be universal2, or name an older macOS than Rust builds for.
    version = os.environ.get("MACOSX_DEPLOYMENT_TARGET", "11")
    return f"macosx_{max(int(version.split('.')[0]), 11)}_0_{platform.machine()}"


class LibraryHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        library = Path(os.environ.get("BIGQUERY_ADBC_LIBRARY") or build_library())
        for file in (library, CRATE / "bigquery.toml"):
            build_data["force_include"][str(file)] = f"adbc_driver_bigquery/{file.name}"
        licences = [CRATE / "LICENSE-APACHE", CRATE / "LICENSE-MIT"]
        if others := os.environ.get("BIGQUERY_ADBC_LICENSES"):
            licences.append(Path(others))
        # `license-files` can't name a file outside this folder.
        folder = f"bigquery_adbc_driver-{self.metadata.version}.dist-info/licenses"
        for file in licences:
            build_data["force_include"][str(file)] = f"{folder}/{file.name}"
        # The library doesn't link to Python, so one wheel serves every version.
        tag = os.environ.get("BIGQUERY_ADBC_PLATFORM") or this_platform()
        build_data.update(pure_python=False, tag=f"py3-none-{tag}")
