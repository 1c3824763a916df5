"""A service that runs in the test's own process, and clients of its feed."""

import json
import queue
import threading
import time
from contextlib import contextmanager, suppress

import httpx

from handflow.serve.service import Service

PATIENCE_SECONDS = 60


class _OverError(Exception):
    pass


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return result


def written(folder, text):
    (folder / "home.toml").write_text(text, encoding="utf-8")
    return folder / "home.toml"


@contextmanager
def running(path):
    """The service has `seen`, a queue of its reports."""

    def read():
        with suppress(_OverError):
            for report in service.reports():
                service.seen.put(report)

    def end():
        raise _OverError

    with Service(path) as service:
        service.seen = queue.Queue()
        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        try:
            yield service
        finally:
            service._work.put(end)
            reader.join()


def get(url, **options):
    return httpx.get(url, trust_env=False, timeout=PATIENCE_SECONDS, **options)


def states(port):
    return {name: each["state"] for name, each in get(f"http://127.0.0.1:{port}/health").json()["cameras"].items()}


@contextmanager
def subscribed(port, query=""):
    """Gives each server-sent event's type and content."""

    def events():
        kind, deadline = "message", time.monotonic() + PATIENCE_SECONDS
        for line in lines:
            assert time.monotonic() < deadline, "it did not come in time"  # The feed's keep-alives defeat a time-out.
            field, _, value = line.partition(": ")
            if field == "data":
                yield kind, json.loads(value)
            kind = value if field == "event" else "message"

    with httpx.stream(
        "GET", f"http://127.0.0.1:{port}/events{query}", trust_env=False, timeout=PATIENCE_SECONDS
    ) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        lines = response.iter_lines()
        assert next(lines) == ": connected"
        yield events()
