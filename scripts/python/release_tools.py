"""Finds and runs the tools of a release, and says what is missing."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from release_targets import ROOT


class ReleaseError(Exception):
    """Its message is all that the user needs."""


def require(program: str, advice: str) -> str:
    found = shutil.which(program)
    if not found:
        raise ReleaseError(f"{program} is missing. {advice}")
    return str(Path(found).absolute())


def output(
    *command: str | Path, variables: Mapping[str, str] | None = None, folder: Path = ROOT
) -> str:
    """What the command writes to standard error is shown."""
    environment = {**os.environ, **(variables or {})}
    done = subprocess.run(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, encoding="utf-8"
    )
    if done.returncode:
        shown = shlex.join(map(str, command))
        raise ReleaseError(f"{done.stdout}`{shown}` exited with {done.returncode}")
    return done.stdout.strip()


def rustc_prints(*what: str) -> str:
    return output(os.environ.get("RUSTC", "rustc"), "--print", *what)
