"""Runs a command as its own process, and measures it. Linux only."""

import ctypes
import os
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36

# A process starts with its parent's peak memory as its own. So a shell, which has next to none,
# starts the command and exits, and this process adopts it. The command waits for the end of its
# input, which comes once the shell is gone and can no longer collect it.
LAUNCH = 'output=$1; shift; exec 3<&0; { read -r _ <&3; exec "$@" 3<&-; } >"$output" & echo $!'


class BenchError(Exception):
    """A run that can't be counted."""


@dataclass(frozen=True)
class Usage:
    cpu: float
    wall: float
    peak_mib: float


def loopback_environment() -> dict[str, str]:
    """Without proxies, credentials or settings that would send an entrant elsewhere."""
    kept = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    return {**kept, "GCE_METADATA_HOST": "127.0.0.1:9", "GCE_METADATA_IP": "127.0.0.1:9"}


def measure(command: list[str], output: Path) -> Usage:
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        raise OSError(ctypes.get_errno(), "cannot adopt orphaned processes")
    gate, opener = os.pipe()
    try:
        launch = ["sh", "-c", LAUNCH, "sh", str(output), *command]
        pid = int(subprocess.check_output(launch, stdin=gate, env=loopback_environment()))
    finally:
        started = time.perf_counter()
        os.close(gate)
        os.close(opener)
    try:
        _, status, usage = os.wait4(pid, 0)
    except BaseException:
        os.kill(pid, signal.SIGKILL)
        raise
    wall = time.perf_counter() - started
    if code := os.waitstatus_to_exitcode(status):
        raise BenchError(f"`{' '.join(command)}` exited with {code}")
    return Usage(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024)
