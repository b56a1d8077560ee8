"""Usage: smoke.py SCRIPTED_SERVER JAR

Reads rows through the installed wheel and through the jar. It is for the systems on which the
emulator's scripts don't run.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROWS = [["1", "Zoë 漢字 🙂"], ["2", "plain"]]

program, jar = (Path(argument).resolve() for argument in sys.argv[1:])
clients = {
    "wheel": [sys.executable, HERE / "client.py", "wheel"],
    "jar": ["java", "-cp", jar, HERE / "Client.java"],
}
with (
    subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server,
    tempfile.TemporaryDirectory() as folder,
):
    url = server.stdout.readline().decode().strip()
    server.stdin.write(
        json.dumps({"schema": "id STRING, name STRING", "rows": ROWS}).encode() + b"\n"
    )
    server.stdin.flush()
    server.stdout.readline()
    request = Path(folder, "request.txt")
    request.write_text("SELECT id, name FROM people")
    for name, client in clients.items():
        printed = subprocess.check_output([*client, url, request], timeout=300).decode()
        if [line.split("\t") for line in printed.splitlines()] != ROWS:
            sys.exit(f"The {name} gave {printed!a}")
        print(f"The {name} works")
