"""Loads the Shakespeare word counts into an emulator, through its REST API."""

import json
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

WORDS = Path(__file__).resolve().parents[2] / "data" / "shakespeare.csv"
COLUMNS = {"word": "STRING", "word_count": "INTEGER", "corpus": "STRING", "corpus_date": "INTEGER"}
BOUNDARY = "end-of-part"


class LoadError(Exception):
    """The emulator refused the data."""


def load_shakespeare(endpoint: str, project: str) -> None:
    jobs_path = f"bigquery/v2/projects/{project}/jobs"
    dataset = {"projectId": project, "datasetId": "samples"}
    body = json.dumps({"datasetReference": dataset}).encode()
    call(f"{endpoint}/bigquery/v2/projects/{project}/datasets", body)

    fields = [{"name": name, "type": kind, "mode": "REQUIRED"} for name, kind in COLUMNS.items()]
    load = {
        "destinationTable": {**dataset, "tableId": "shakespeare"},
        "schema": {"fields": fields},
        "sourceFormat": "CSV",
        "skipLeadingRows": 1,
    }
    upload = (
        part("application/json", json.dumps({"configuration": {"load": load}}).encode())
        + part("application/octet-stream", WORDS.read_bytes())
        + f"--{BOUNDARY}--\r\n".encode()
    )
    url = f"{endpoint}/upload/{jobs_path}?uploadType=multipart"
    job = call(url, upload, f"multipart/related; boundary={BOUNDARY}")
    while job["status"]["state"] != "DONE":
        job = call(f"{endpoint}/{jobs_path}/{job['jobReference']['jobId']}")
    if error := job["status"].get("errorResult"):
        raise LoadError(f"loading {WORDS.name} failed: {error['message']}")


def part(content_type: str, content: bytes) -> bytes:
    return f"--{BOUNDARY}\r\nContent-Type: {content_type}\r\n\r\n".encode() + content + b"\r\n"


def call(url: str, body: bytes | None = None, content_type: str = "application/json") -> Any:
    # A proxy named in the environment could not reach this machine's loopback.
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(
            urllib.request.Request(url, body, {"Content-Type": content_type})
        ) as reply:
            return json.load(reply)
    except urllib.error.HTTPError as error:
        raise LoadError(f"{url} answered {error.code}: {error.read().decode()}") from error
