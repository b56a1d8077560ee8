"""Prints a driver manifest for the library in this package."""

import json
import re
from pathlib import Path

from adbc_driver_bigquery import library_path

manifest = Path(__file__).with_name("bigquery.toml").read_text(encoding="utf-8")
# A JSON string is a TOML string too, but for its surrogate pairs. It is kept to ASCII, since
# Windows writes a redirected output in its code page.
path = json.dumps(library_path(), ensure_ascii=False)
path = re.sub(r"[^ -~]", lambda it: f"\\U{ord(it[0]):08X}", path)
print(manifest.partition("\n[Driver.shared]")[0] + f"shared = {path}")
