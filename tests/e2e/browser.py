"""Drives a page in headless Chromium or Firefox, as a user would, over the protocol WebDriver BiDi."""
from __future__ import annotations

import json
import os
import re
import shutil
import signal
import subprocess
import time
import urllib.request
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

ENTER, ESCAPE, TAB, SHIFT = "\ue006", "\ue00c", "\ue004", "\ue008"
PAGE_DOWN, END, HOME, RIGHT, DOWN = "\ue00f", "\ue010", "\ue011", "\ue014", "\ue015"
PATIENCE = 60
SETTLED = ("new Promise(function look(done) { requestAnimationFrame(() =>"
           " all('[aria-busy=true]').length ? look(done) : done()); })")

FIREFOX_SETTINGS = {"network.dns.disabled": True, "network.proxy.type": 0,
                    "browser.newtabpage.enabled": False, "network.captive-portal-service.enabled": False,
                    "network.connectivity-service.enabled": False, "general.smoothScroll": False}


class Unavailable(Exception):
    """Something that must be installed is not."""


def find_program(package: str, *names: str) -> str:
    """Ubuntu's packages are stubs or snaps, and a snap cannot read the tests' folders."""
    for path in filter(None, map(shutil.which, names)):
        with open(path, "rb") as file:
            start = file.read(1 << 16)
        is_stub = start.startswith(b"#!") and b"/snap/bin/" in start
        if not is_stub and not path.startswith("/snap/") and Path(path).resolve().name != "snap":
            return path
    raise Unavailable(f"{names[0]} is not installed, or only as a snap; install the package {package}")


class Browser:
    """One window. Raises Unavailable."""

    def __init__(self, name: str, folder: Path) -> None:
        try:
            import websocket
        except ImportError:
            raise Unavailable("the module websocket is missing; install python3-websocket") from None
        self.name, self.folder, self.errors, self.calls = name, folder, [], 0
        self.process: subprocess.Popen[bytes] | None = None
        try:
            address = self._start_firefox() if name == "firefox" else self._start_chromium()
            self.socket = websocket.create_connection(address, PATIENCE, suppress_origin=True,
                                                      skip_utf8_validation=True, http_no_proxy=["*"])
            if name == "firefox":
                self.call("session.new", capabilities={})
            self.call("session.subscribe", events=["log.entryAdded"])
            self.context = self.call("browsingContext.create", type="tab")["context"]
        except BaseException:
            self.close()
            raise

    def _start(self, command: list[str], announcement: str) -> str:
        log = self.folder / "log"
        with log.open("wb") as output:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                            env={**os.environ, "HOME": str(self.folder),
                                                 "TMPDIR": str(self.folder)}, start_new_session=True)
        deadline = time.monotonic() + PATIENCE
        while not (found := re.search(announcement, log.read_text(errors="replace"))):
            assert self.process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.02)
        return found[1]

    def _start_firefox(self) -> str:
        program = find_program("firefox-esr", "firefox-esr", "firefox")
        (self.folder / "user.js").write_text("".join(f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
                                                     for name, value in FIREFOX_SETTINGS.items()))
        command = [program, "--headless", "--no-remote", "--profile", str(self.folder),
                   "--remote-debugging-port=0"]
        return self._start(command, r"BiDi listening on (ws://\S+)\n") + "/session"

    def _start_chromium(self) -> str:
        flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
                 "disable-component-update", "disable-sync", "disable-dev-shm-usage", "no-proxy-server",
                 "disable-smooth-scrolling", "host-resolver-rules=MAP * ~NOTFOUND",
                 f"user-data-dir={self.folder}/profile"]
        if os.geteuid() == 0:
            flags.append("no-sandbox")  # Chromium does not start as root otherwise.
        options = {"binary": find_program("chromium", "chromium"), "args": [f"--{flag}" for flag in flags]}
        port = self._start([find_program("chromium-driver", "chromedriver"), "--port=0"],
                           r"successfully on port (\d+)\.")
        wishes = {"capabilities": {"alwaysMatch": {"webSocketUrl": True, "goog:chromeOptions": options}}}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{port}/session", json.dumps(wishes).encode(), PATIENCE) as answer:
            return str(json.load(answer)["value"]["capabilities"]["webSocketUrl"])

    def call(self, method: str, **parameters: Any) -> Any:
        self.calls += 1
        self.socket.send(json.dumps({"id": self.calls, "method": method, "params": parameters}))
        while (message := json.loads(self.socket.recv())).get("id") != self.calls:
            if message.get("method") == "log.entryAdded" and message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert "error" not in message, message
        return message["result"]

    def is_closed(self) -> bool:
        return not self.process or self.process.returncode is not None

    def close(self) -> None:
        if self.process and not self.is_closed():
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


class Page:
    """Each action returns once the page has been drawn again."""

    def __init__(self, browser: Browser) -> None:
        self.browser = browser
        browser.errors.clear()
        self.resize(1280)

    def _call(self, method: str, **parameters: Any) -> Any:
        return self.browser.call(method, context=self.browser.context, **parameters)

    def evaluate(self, expression: str, *arguments: Any) -> Any:
        """The expression has `args`, and `all(selector)`."""
        finder = "(selector) => [...document.querySelectorAll(selector)]"
        function = f"async (args, all) => JSON.stringify([await ({expression})])"
        source = f"({function})({json.dumps(arguments)}, {finder})"
        answer = self.browser.call("script.evaluate", expression=source, awaitPromise=True,
                                   target={"context": self.browser.context})
        assert answer["type"] == "success", (answer["exceptionDetails"]["text"], arguments)
        return json.loads(answer["result"]["value"])[0]

    def settle(self) -> None:
        self.evaluate(SETTLED)

    def activate(self, selector: str) -> None:
        """A click without the mouse, which is several times quicker."""
        self.evaluate(f"(all(args[0])[0].click(), {SETTLED})", selector)

    def open(self, path: Path, fragment: str = "") -> None:
        # A new query makes it a new document, even if only the file or the fragment has changed.
        self._call("browsingContext.navigate", url=f"{path.as_uri()}?{self.browser.calls}#{fragment}",
                   wait="complete")
        self.settle()

    def leave(self) -> None:
        """Firefox is busy even when idle, which would disturb the tests that follow."""
        if self.browser.name == "firefox":
            self.browser.close()

    def reload(self) -> None:
        self._call("browsingContext.reload", wait="complete")
        self.settle()

    def back(self) -> None:
        self.evaluate("new Promise((done) => { onpopstate = () => done(); history.back(); })")
        self.settle()

    def resize(self, width: int, height: int = 760) -> None:
        self._call("browsingContext.setViewport", viewport={"width": width, "height": height})
        self.evaluate("new Promise(function look(done) { requestAnimationFrame(() =>"
                      " innerWidth === args[0] ? done() : look(done)); })", width)
        self.settle()

    def texts(self, selector: str) -> list[str]:
        return list(self.evaluate("all(args[0]).map((one) => one.innerText ?? one.textContent)", selector))

    def text(self, selector: str = "main") -> str:
        return self.texts(selector)[0]

    def rows(self, card: str) -> list[list[str]]:
        return list(self.evaluate(
            "all(args[0]).map((tr) => [...tr.querySelectorAll('td:not(.narrow)')].map((td) => td.innerText))",
            f"[aria-label^='{card}'] > * > table > tbody > tr:not(.details)"))

    def settings(self) -> dict[str, str]:
        return dict(parse_qsl(self.evaluate("location.hash.slice(1)")))

    def focus(self) -> str:
        return str(self.evaluate("document.activeElement.id"))

    def box(self, selector: str) -> dict[str, float]:
        return dict(self.evaluate("all(args[0])[0].getBoundingClientRect()", selector))

    def _perform(self, source: dict[str, Any]) -> None:
        self._call("input.performActions", actions=[source])
        self.settle()

    def _moves(self, selector: str, *offsets: tuple[float, float]) -> list[dict[str, Any]]:
        box = self.evaluate("(all(args[0])[0].scrollIntoView({block: 'nearest'}),"
                            " all(args[0])[0].getClientRects()[0])", selector)
        return [{"type": "pointerMove", "x": round(box["x"] + x), "y": round(box["y"] + y)}
                for x, y in offsets]

    def point(self, selector: str, x: float, y: float) -> None:
        """Offsets are from the element's top left corner."""
        self._perform({"type": "pointer", "id": "mouse", "actions": self._moves(selector, (x, y))})

    def drag(self, selector: str, *offsets: tuple[float, float], pointer: str = "mouse") -> None:
        first, *others = self._moves(selector, *offsets)
        actions = [first, {"type": "pointerDown", "button": 0}, *others, {"type": "pointerUp", "button": 0}]
        self._perform({"type": "pointer", "id": pointer, "parameters": {"pointerType": pointer},
                       "actions": actions})

    def click(self, selector: str, x: float = 6, y: float = 6) -> None:
        self.drag(selector, (x, y))

    def press(self, *keys: str, shift: bool = False) -> None:
        strokes = [{"type": kind, "value": key} for key in "".join(keys) for kind in ("keyDown", "keyUp")]
        if shift:
            strokes = [{"type": "keyDown", "value": SHIFT}, *strokes, {"type": "keyUp", "value": SHIFT}]
        self._perform({"type": "key", "id": "keys", "actions": strokes})

    def choose(self, selector: str, title: str) -> None:
        """Picks the option of a menu that starts with the title."""
        self.evaluate("""all(args[0]).map((menu) => {
            menu.value = [...menu.options].find((option) => option.text.startsWith(args[1])).value;
            menu.dispatchEvent(new Event('change'));
        })""", selector, title)
        self.settle()
