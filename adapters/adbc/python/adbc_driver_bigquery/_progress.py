"""One line that tells how a long read is going."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TextIO

import pyarrow as pa

_QUIET_SECONDS = 2


def _watched_stream() -> TextIO | None:
    if "ipykernel" in sys.modules:
        # A notebook shows standard error as a warning.
        return sys.stdout
    return sys.stderr if sys.stderr and sys.stderr.isatty() else None


class Progress:
    """One thread counts, and another shows."""

    def __init__(self, is_wanted: bool) -> None:
        self.rows: int | None = None
        self.total: int | None = None
        self._stream = _watched_stream() if is_wanted else None
        self._started = time.monotonic()
        self._width = 0

    def count(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        self.rows = 0
        for batch in batches:
            self.rows += batch.num_rows
            yield batch

    def show(self) -> None:
        seconds = time.monotonic() - self._started
        if seconds < _QUIET_SECONDS:
            return
        if self.rows is None:
            state = "Waiting for BigQuery"
        elif self.total:
            state = f"Read {self.rows:,} of {self.total:,} rows ({100 * self.rows // self.total}%)"
        else:
            state = f"Read {self.rows:,} rows"
        self._write(f"{state}, {seconds:.0f} s")

    def erase(self) -> None:
        if self._width:
            self._write("", end="\r")

    def _write(self, line: str, end: str = "") -> None:
        if self._stream:
            self._width = max(self._width, len(line))
            print(f"\r{line:{self._width}}", end=end, file=self._stream, flush=True)
