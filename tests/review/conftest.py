import os
import re
import shutil
import subprocess

import pytest

import plframe
from helpers import spawn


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


@pytest.fixture
def serve():
    """Starts `plframe review` in a process of its own. Gives that, and the page's address."""
    running = []

    def start(*arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        running.append(process := spawn("review", *arguments, "--no-browser", **pipes))
        address = process.stdout.readline().strip()
        assert address.startswith("http://127.0.0.1:"), process.communicate()[1]
        return process, address

    yield start
    for process in running:
        process.kill()
        process.communicate()


@pytest.fixture
def review():
    """Starts a live review in this process, which is quicker."""
    running = []

    def start(data, **options):
        options = {"store": "s.db", "preset": "pl-knn", "reviewer": "ann"} | options
        running.append(plframe.serve(data, browser=False, block=False, **options))
        return running[-1]

    yield start
    for each in running:
        each.stop()
