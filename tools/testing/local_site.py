"""Serves a built site under a sub-path, and finds a Chromium to open it with."""

import contextlib
import os
import shutil
import threading
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import Browser, Playwright

SUB_PATH = "/posenc/"
_BROWSERS = (
    "chromium-headless-shell",  # the same engine without a window, in about half the time
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
)
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-gpu",  # else it emulates one
]


class _Handler(SimpleHTTPRequestHandler):
    def translate_path(self, path: str) -> str:
        inside = path.startswith(SUB_PATH)
        return super().translate_path("/" + path.removeprefix(SUB_PATH)) if inside else ""

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "max-age=600")  # so a tab compiles each script once
        super().end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextlib.contextmanager
def serve(folder: Path) -> Iterator[str]:
    """Yields the site's address. Anything outside the sub-path is not found."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{SUB_PATH}"
        finally:
            server.shutdown()


def launch(playwright: Playwright) -> Browser | None:
    """The browser that CHROMIUM names, or one on PATH, or Playwright's own, or None."""
    named = os.environ.get("CHROMIUM")
    for name in [named] if named else [*_BROWSERS, playwright.chromium.executable_path]:
        if path := shutil.which(name):
            return playwright.chromium.launch(executable_path=path, args=_FLAGS)
    return None
