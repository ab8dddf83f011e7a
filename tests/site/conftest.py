import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The book: the build that DERIVABLE_SITE names, or else a new one."""
    if built := os.environ.get("DERIVABLE_SITE"):
        return Path(built).resolve()
    out = tmp_path_factory.mktemp("book") / "html"
    command = [sys.executable, "-m", "derivable.cli", "build", "--out", out]
    subprocess.run(command, cwd=ROOT, check=True)
    return out


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def address(site, tmp_path_factory):
    """The book's URL, on a sub-path of a plain static server."""
    host = tmp_path_factory.mktemp("host")
    (host / "someone").mkdir()
    (host / "someone/book").symlink_to(site)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=host)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/someone/book/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not program:
        pytest.skip("Chromium was not found: install it, or set CHROMIUM to its path")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        yield chromium
        chromium.close()


@pytest.fixture
def tab(browser, address):
    """A phone-sized tab. A script error, a failed request or an outside request fails the test."""
    context = browser.new_context(viewport={"width": 375, "height": 800}, base_url=address)
    context.set_default_timeout(120_000)
    problems = []

    def refuse(route):
        problems.append(f"outside request: {route.request.url}")
        route.abort()

    context.route(lambda url: not url.startswith(address), refuse)
    page = context.new_page()
    page.on("pageerror", lambda error: problems.append(f"script error: {error}"))
    page.on("response", lambda r: r.status < 400 or problems.append(f"{r.status}: {r.url}"))
    yield page
    context.close()
    assert not problems
