"""Drives a stock Firefox by Marionette: WebDriver's commands as JSON on a socket."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

ENTER = "\ue007"

_PATIENCE_SECONDS = 60
_PREFERENCES = {
    "marionette.port": 0,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
    # Firefox's own services are no part of a test, so no name but loopback's is looked up.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
}


def until(probe, wanted=bool):
    """What `probe` gives, once it is as wanted."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not wanted(found := probe()):
        assert time.monotonic() < deadline, found
        time.sleep(0.05)
    return found


class Firefox:
    def __init__(self, stream, downloads):
        self._stream, self.downloads = stream, downloads
        self._receive()
        self.do("NewSession", timeouts={"implicit": 1000 * _PATIENCE_SECONDS})

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def do(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        *_, error, result = self._receive()
        assert error is None, error
        return result and result.get("value")

    def _find(self, selector):
        (id,) = self.do("FindElement", using="css selector", value=selector).values()
        return id

    def value(self, expression):
        return self.do("ExecuteScript", script=f"return {expression}", args=[])

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)")

    def shows(self, selector, *texts):
        until(lambda: self.texts(selector), lambda found: found[: len(texts)] == list(texts))

    def click(self, selector):
        self.do("ElementClick", id=self._find(selector))

    def type(self, selector, text):
        self.do("ElementSendKeys", id=self._find(selector), text=str(text))

    def press(self, keys):
        strokes = [{"type": type, "value": key} for key in keys for type in ("keyDown", "keyUp")]
        self.do("PerformActions", actions=[{"type": "key", "id": "keys", "actions": strokes}])


@contextmanager
def running(program, folder):
    preferences = _PREFERENCES | {"browser.download.dir": str(folder)}
    lines = [f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in preferences.items()]
    (folder / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            told = folder / "MarionetteActivePort"
            port = int(until(lambda: told.exists() and told.read_text()))
            with (
                socket.create_connection(("127.0.0.1", port), 2 * _PATIENCE_SECONDS) as connection,
                connection.makefile("rwb") as stream,
            ):
                yield Firefox(stream, folder)
        finally:
            process.terminate()
