import re

import pytest
from playwright.sync_api import expect

from benchmarks.browser import chromium

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page that must raise no error, open no dialog and fetch nothing from another host."""
    surprises = []
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        page = context.new_page()
        page.on("pageerror", surprises.append)
        page.on("dialog", surprises.append)
        page.on(
            "request", lambda x: re.match("(blob:)?http://127.0.0.1:|data:", x.url) or surprises.append(x)
        )
        yield page
    assert not surprises
