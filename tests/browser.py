"""Real Chromium for tests of pages. A console error, or a request that leaves this machine, fails a test."""

import shutil
from urllib.parse import urlsplit

import pytest

_LOOPBACK = ("127.0.0.1", "localhost")
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    # No other name resolves, so nothing that the switches above miss can get out.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@pytest.fixture(scope="module")
def chromium(missing):
    """Playwright runs an event loop in this thread, which `asyncio.run` in later modules must not find."""
    if not (program := shutil.which("chromium")):
        missing("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET, timeout=120_000)
        yield browser
        browser.close()


@pytest.fixture
def browser_faults():
    """What went wrong in the test's pages. A test that provokes a fault asserts on it, then clears it."""
    return []


@pytest.fixture
def new_page(chromium, browser_faults):
    """Opens a page in a context of its own. It takes Playwright's context options, such as `viewport`."""
    contexts = []

    def watch(route):
        address = urlsplit(route.request.url)
        if address.scheme == "file" or address.hostname in _LOOPBACK:
            route.continue_()
        else:
            browser_faults.append(f"A request left the machine: {route.request.url}")
            route.abort()

    def open_page(**options):
        contexts.append(context := chromium.new_context(**options))
        context.set_default_timeout(60_000)
        context.route("**/*", watch)
        context.on("console", lambda line: line.type == "error" and browser_faults.append(line.text))
        context.on("weberror", lambda fault: browser_faults.append(str(fault.error)))
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not browser_faults


@pytest.fixture
def page(new_page):
    return new_page()
