"""Drive the app in Chromium. The browser tests and the redraw benchmark share this."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from explorer.shell.navigation import PAGES

ROOT = Path(__file__).parents[2]
COMMAND = (sys.executable, "-m", "explorer.cli")
PATIENCE = 60_000
QUIET_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=PATIENCE)

# True once the script has ended, every widget has drawn, and Python has handled all that they sent.
SETTLED = """() => {
  const app = document.querySelector('[data-testid=stApp]');
  if (app?.dataset.testScriptState !== 'notRunning' || document.querySelector('[data-testid=stSkeleton]')) return false;
  const hosts = [...document.querySelectorAll('[data-testid=stBidiComponentIsolated]')];
  return hosts.length && hosts.every((host) => host.shadowRoot?.querySelector('.widget')?.dataset.settled === 'true');
}"""


def find_chromium(playwright):
    """$CHROMIUM, else one on the PATH, else the one that `playwright install chromium` fetched, else None."""
    names = [os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome"]
    found = (shutil.which(name) for name in [*names, playwright.chromium.executable_path] if name)
    return next(filter(None, found), None)


class Server:
    """The app on a free port of this computer. It can be killed, and started again on the same port."""

    def __init__(self, command=COMMAND, folder=ROOT, **environment):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}{environment.get('STREAMLIT_SERVER_BASE_URL_PATH', '')}"
        self.command, self.folder = [*command, "--port", str(port), "--no-browser"], folder
        self.environment = environment

    def start(self):
        with tempfile.TemporaryFile() as log:
            environment = os.environ | self.environment
            self.process = subprocess.Popen(self.command, cwd=self.folder, env=environment, stdout=log, stderr=log)
            deadline = time.monotonic() + 120
            while not (up := self._answers()) and self.process.poll() is None and time.monotonic() < deadline:
                time.sleep(0.1)
            log.seek(0)
            self.said = log.read().decode(errors="replace")
        if not up:
            self.kill()
            raise RuntimeError(f"The app did not start:\n{self.said}")
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        try:
            urllib.request.urlopen(f"{self.url}/_stcore/health", timeout=60).close()
        except OSError:
            return False
        return True


@contextmanager
def serving(command=COMMAND, folder=ROOT):
    """Run the app with an empty folder for its users' work, and yield its address."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as data:
        server = Server(command, folder, HIDDEN_CAUSES_DATA=data).start()
        try:
            yield server.url
        finally:
            server.kill()


class Reruns:
    """Whether the server still owes the tab a rerun. The page itself looks idle until a busy server's first answer."""

    def __init__(self):
        self.state = "answered"

    def follow(self, connection):
        self.state = "answered"
        connection.on("framesent", self._sent)
        connection.on("framereceived", self._received)

    def _sent(self, frame):
        message = BackMsg.FromString(frame)
        if message.HasField("rerun_script") and not message.rerun_script.is_auto_rerun:
            self.state = "asked"

    def _received(self, frame):
        message = ForwardMsg.FromString(frame)
        if self.state == "asked" and message.HasField("new_session"):
            self.state = "running"
        elif self.state == "running" and message.HasField("script_finished"):
            self.state = "asked" if message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN else "answered"


class App:
    """One laptop-sized tab. `problems` collects script errors and requests that try to leave this computer."""

    def __init__(self, browser, url, *, dark=False):
        self.url = url
        self.problems = []
        self.context = browser.new_context(
            viewport={"width": 1366, "height": 768}, color_scheme="dark" if dark else "light"
        )
        self.context.set_default_timeout(PATIENCE)
        self.context.on("request", lambda request: self._watch(request.url))
        self.page = self.context.new_page()
        self.page.on("websocket", lambda connection: self._watch(connection.url))
        self.reruns = Reruns()
        self.page.on("websocket", self.reruns.follow)
        self.page.on("pageerror", lambda error: self.problems.append(f"script error: {error.stack or error}"))

    def _watch(self, url):
        parts = urlsplit(url)
        if parts.scheme not in ("data", "blob", "file", "about") and parts.hostname not in ("127.0.0.1", "localhost"):
            self.problems.append(f"request off this computer: {url}")

    def open(self, link=""):
        self.page.goto(f"{self.url}/{link}")
        self.settle()
        return self

    def go(self, title):
        """By the menu that lists the page, or by the logo."""
        use = next(page.use for page in PAGES.values() if page.title == title)
        if use:
            self.page.get_by_test_id("stTopNavSection").filter(has_text=use).click()
        links = self.page.locator("[data-testid=stTopNavLink], [data-testid=stTopNavDropdownLink]")
        link = links.filter(has=self.page.get_by_text(title, exact=True))
        (self.page.get_by_test_id("stLogoLink") if use is None else link).click()
        expect(self.page).to_have_title(f"{title} · Hidden Causes")
        self.settle()

    def settle(self):
        """Wait for the rerun that the last action began. Background jobs may still run: use `expect` for those."""
        for _ in range(2):
            self.page.wait_for_timeout(80)
            self.until(lambda: self.reruns.state == "answered")
            self.page.wait_for_function(SETTLED)
        assert not self.page.get_by_test_id("stException").all_inner_texts()

    def until(self, holds):
        """Wait for something that `expect` cannot look at."""
        deadline = time.monotonic() + PATIENCE / 1000
        while not holds():
            assert time.monotonic() < deadline, "it never came to hold"
            self.page.wait_for_timeout(20)

    def canvas(self, key):
        name = "".join(letter if letter.isalnum() or letter in "_-" else "-" for letter in key)
        return Canvas(self, self.page.locator(f".st-key-canvas-{name} .surface"))

    def screenshot(self, name):
        """Save a picture in the folder that $SCREENSHOTS names, if it is set."""
        if folder := os.environ.get("SCREENSHOTS"):
            self.page.screenshot(path=Path(folder) / f"{name}.png")

    def close(self):
        self.problems += self.page.get_by_test_id("stException").all_inner_texts()
        self.context.close()


class Canvas:
    def __init__(self, app, surface):
        self.app = app
        self.surface = surface

    def nodes(self):
        """The drawn nodes by name: each has its `label`, and its style under `look`."""
        return {node["id"]: node for node in self.surface.evaluate("surface => surface.view.nodes.get()")}

    def edges(self):
        """The drawn edges by (tail, head)."""
        return {(edge["from"], edge["to"]): edge for edge in self.surface.evaluate("s => s.view.edges.get()")}

    def point(self, name):
        """Where a node is on the screen."""
        self.surface.scroll_into_view_if_needed()
        script = "({view: {network}}, name) => network.canvasToDOM(network.getPosition(name))"
        inside, box = self.surface.evaluate(script, name), self.surface.bounding_box()
        return box["x"] + inside["x"], box["y"] + inside["y"]

    def click(self, name):
        self.app.page.mouse.click(*self.point(name))
        self.app.settle()
