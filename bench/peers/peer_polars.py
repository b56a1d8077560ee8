"""Usage: peer_polars.py ARROW_FILE csv|jsonl

Prints the CPU seconds that Polars takes to format a table that is in memory.
"""

import os
import sys
import time
from pathlib import Path

import polars as pl


def main() -> None:
    path, form = sys.argv[1:]
    frame = pl.read_ipc(Path(path).read_bytes())
    with Path(os.devnull).open("wb") as nowhere:
        started = time.process_time()
        if form == "csv":
            frame.write_csv(nowhere)
        else:
            frame.write_ndjson(nowhere)
        print(time.process_time() - started)


if __name__ == "__main__":
    main()
