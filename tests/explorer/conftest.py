from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.explorer.harness import chromium, explorer

PATIENCE = 120_000  # Milliseconds. The first answers wait for kernels to compile.


@pytest.fixture(scope="session")
def server():
    with explorer() as process:
        yield process


@pytest.fixture(scope="module")  # Playwright runs an event loop, which other tests must not find running.
def browser():
    expect.set_options(timeout=PATIENCE)
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser, server):
    """Open a view in a fresh browser. The test fails on any console error, and on any request to another address."""
    faults, contexts = [], []

    def open_view(view, state=None, *, at=server, **options):
        options = {"viewport": {"width": 1280, "height": 1000}, "reduced_motion": "reduce"} | options
        contexts.append(browser.new_context(**options))
        page, home = contexts[-1].new_page(), at.address.split("#")[0]
        page.set_default_timeout(PATIENCE)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda request: request.url.startswith(home) or faults.append(request.url))
        page.goto(f"{home}#/{view}?{urlencode(state or {})}")
        return page

    yield open_view
    for context in contexts:
        context.close()
    assert faults == []
