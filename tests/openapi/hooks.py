"""Steers some made-up requests past the first refusal, so that the replies of real objects are checked too."""

import json
import os
import urllib.request
import zlib

import schemathesis

BASE = os.environ["SEALPOST_URL"]
# The server's own health check refuses a POST, which gives deliveries failed attempts to show.
RECEIVER = f"{BASE}/healthz"
SAMPLES = {
    "webhooks": {"url": RECEIVER, "retries": [0]},
    "events": {"type": "sample", "data": {}},
    "jobs": {"callback_url": RECEIVER},
    "keys": {"name": "sample"},
    "pipelines": {"name": "sample"},
    "sources": {"name": "sample", "scheme": "github", "secret": "sample"},
}


def call(path: str, body: dict | None = None) -> dict:
    headers = {"Authorization": f"Bearer {os.environ['SEALPOST_ADMIN_KEY']}", "Sealpost-Tenant": "default"}
    data = None if body is None else json.dumps(body).encode()
    with urllib.request.urlopen(urllib.request.Request(BASE + path, data, headers)) as reply:
        return json.load(reply)


def real_id(collection: str) -> str:
    """The newest object of a collection, after making one if there is none."""
    found = call(f"/v1/{collection}?limit=1")["data"]
    if found:
        return found[0]["id"]
    if collection == "deliveries":
        call("/v1/jobs", {**SAMPLES["jobs"], "result": 1})
    else:
        call(f"/v1/{collection}", SAMPLES[collection])
    return real_id(collection)


@schemathesis.hook
def before_call(context, case, kwargs) -> None:
    # A long poll would only use up the time.
    if case.query and "wait" in case.query and str(case.query["wait"]).replace(".", "", 1).isdecimal():
        case.query["wait"] = "0.01" if float(case.query["wait"]) <= 60 else case.query["wait"]
    if zlib.crc32(ascii((case.path_parameters, case.query, case.body)).encode()) % 4 == 0:
        return
    if case.path_parameters and "id" in case.path_parameters:
        case.path_parameters["id"] = real_id(case.path.split("/")[2] if case.path.startswith("/v1/") else "sources")
    if isinstance(case.body, dict):
        for field in ("url", "webhook_url", "callback_url"):
            if isinstance(case.body.get(field), str):
                case.body[field] = RECEIVER
