import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from threading import Thread

import polars as pl
import pytest
import uvicorn

from hashweave import Collection
from hashweave._demo import people
from hashweave.server.app import make_app
from tests.optional import missing
from tests.shapes import write_shapes

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

MARKUP = "<img src=x onerror=\"document.title='run'\"><script>document.title='run'</script>"


@pytest.fixture(scope="session")
def products():
    brands, things = ["sony", "bose", "denon"], ["turntable", "speaker", "amplifier", "radio"]
    rows = [
        {"id": f"{brand}-{thing}", "name": f"{brand} {thing}", "brand": brand, "<b>note</b>": None}
        for brand in brands
        for thing in things
    ]
    rows.append({"id": "../a/b?#& é", "name": f"markup {MARKUP}", "<b>note</b>": MARKUP})
    return [row | {"price": 100 * number} for number, row in enumerate(rows, 1)]


@pytest.fixture(scope="session")
def shop_file(tmp_path_factory, products):
    path = tmp_path_factory.mktemp("shop") / "shop.hw"
    Collection.build(path, products).close()
    return path


@pytest.fixture(scope="session")
def gallery_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gallery")
    write_shapes(folder, 3)
    Collection.build(folder / "gallery.hw", folder / "shapes.csv").close()
    return folder / "gallery.hw"


@contextmanager
def serving(*arguments):
    """The real command in a process of its own, and its address."""
    command = [sys.executable, "-m", "hashweave", "serve", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = server.stderr.readline()
            address = re.search(r"http://127\.0\.0\.1:\d+/", line)
            assert address, line
            yield address[0]
        finally:
            server.terminate()
        assert "Traceback" not in server.stderr.read()


@pytest.fixture(scope="session")
def shop_address(shop_file):
    with serving(shop_file) as address:
        yield address


@pytest.fixture(scope="session")
def gallery_address(gallery_file):
    with serving(gallery_file, "--token", "sesame") as address:
        yield address


@pytest.fixture(scope="session")
def customers():
    """Made-up people, some of them entered several times."""
    return people.tables()["customers"].with_columns(pl.col("id").cast(pl.String))


@pytest.fixture
def serve(tmp_path):
    """Builds `tmp_path / "own.hw"` from a table, serves it in a thread, and gives its address."""
    with ExitStack() as stack:

        def start(table, **options):
            collection = stack.enter_context(Collection.build(tmp_path / "own.hw", table))
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            app = make_app(collection, "own.hw", **options)
            config = uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1)
            server = uvicorn.Server(config)
            thread = Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return f"http://127.0.0.1:{listener.getsockname()[1]}/"

        yield start


@pytest.fixture(scope="session")
def playwright():
    try:
        from playwright import sync_api
    except ImportError:
        missing("playwright is not installed")
    sync_api.expect.set_options(timeout=30_000)
    return sync_api


@pytest.fixture(scope="session")
def expect(playwright):
    return playwright.expect


# No wider than a module, for while Playwright runs, no other event loop can.
@pytest.fixture(scope="module")
def browser(playwright):
    names = ("chromium", "chromium-browser", "google-chrome")
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    if path is None:
        missing("Chromium is not on PATH, and CHROMIUM does not name it")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--disable-gpu", *_QUIET])


@pytest.fixture
def page(browser):
    """A page that must end with no script error, and have asked nothing of another host."""
    context, faults, addresses = browser.new_context(), [], []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    context.on("request", lambda request: addresses.append(request.url.removeprefix("blob:")))
    yield context.new_page()
    context.close()
    assert faults == []
    assert all(address.startswith("http://127.0.0.1:") for address in addresses)
