"""Firefox, driven over WebDriver BiDi. Playwright drives only a build of its own."""

import json
import subprocess
import time
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

PREFERENCES = {
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
    "network.dns.disabled": True,  # The studio needs no name, and Firefox's own services must not be reached.
}


class Firefox:
    def __init__(self, socket):
        self._socket, self._numbers, self.errors = socket, count(), []
        self._ask("session.new", capabilities={})
        self._ask("session.subscribe", events=["log.entryAdded"])
        self._context = self._ask("browsingContext.create", type="tab")["context"]

    def go(self, url):
        self._ask("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, expression):
        outcome = self._ask(
            "script.evaluate", expression=expression, target={"context": self._context}, awaitPromise=True
        )
        assert outcome["type"] == "success", outcome["exceptionDetails"]["text"]
        return outcome["result"]

    def find(self, selector, text="", seconds=60):
        """Waits until it is shown and enabled, and holds the text."""
        search = f"""[...document.querySelectorAll({json.dumps(selector)})].find((each) =>
            (each.checkVisibility() || each.type === "file") && !each.matches(":disabled")
            && each.textContent.includes({json.dumps(text)}))"""
        deadline = time.monotonic() + seconds
        while "sharedId" not in (found := self.evaluate(search)):
            assert time.monotonic() < deadline, (selector, text, self.evaluate("document.body.innerText"), self.errors)
            time.sleep(0.2)
        return {"sharedId": found["sharedId"]}

    def click(self, selector, text=""):
        self.find(selector, text)
        self.evaluate(f"document.querySelector({json.dumps(selector)}).scrollIntoView({{block: 'center'}})")
        move = {
            "type": "pointerMove",
            "x": 0,
            "y": 0,
            "origin": {"type": "element", "element": self.find(selector, text)},
        }
        self._perform("pointer", [move, *({"type": each, "button": 0} for each in ("pointerDown", "pointerUp"))])

    def type(self, selector, text):
        self.click(selector)
        keys = text.replace("\n", "\ue006")
        self._perform("key", [{"type": each, "value": key} for key in keys for each in ("keyDown", "keyUp")])

    def choose_file(self, selector, path):
        self._ask("input.setFiles", context=self._context, element=self.find(selector), files=[str(path)])

    def _perform(self, kind, actions):
        self._ask(
            "input.performActions", context=self._context, actions=[{"type": kind, "id": kind, "actions": actions}]
        )

    def _ask(self, method, **params):
        self._socket.send(json.dumps({"id": (number := next(self._numbers)), "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(120))).get("id") != number:
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


@contextmanager
def running_firefox(profile):
    profile.mkdir()
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = ["firefox-esr", "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with (profile / "log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            address = profile / "WebDriverBiDiServer.json"
            while not (address.exists() and address.stat().st_size):
                assert process.poll() is None, (profile / "log").read_text()
                time.sleep(0.1)
            url = "ws://{ws_host}:{ws_port}/session".format(**json.loads(address.read_text()))
            with connect(url, proxy=None, max_size=None, open_timeout=60) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()
