import os
import re
import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    found = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not found:
        stop("needs Chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def tabs(browser):
    """Opens tabs of one browser. Fails the test if a page raises, or reaches beyond itself."""
    own = re.compile(r"data:|blob:|file:.*\.html$|http://127\.0\.0\.1:")
    with browser.new_context() as context:
        trouble = []

        def new_tab():
            page = context.new_page()
            page.on("pageerror", lambda error: trouble.append(error))
            page.on(
                "request", lambda request: own.match(request.url) or trouble.append(request.url)
            )
            page.on("console", lambda said: "Policy" in said.text and trouble.append(said.text))
            return page

        yield new_tab
    assert trouble == []


@pytest.fixture
def page(tabs):
    return tabs()
