"""Driving the review page."""

import http.client
from urllib.parse import urlsplit


def until(page, part, text):
    from playwright.sync_api import expect

    expect(page.locator(part)).to_contain_text(text, timeout=30_000)


def answer(page, truth, n, classes=("cat", "dog", "lynx")):
    """Gives the ids."""
    seen = []
    for _ in range(n):
        page.wait_for_selector("#card")
        seen.append(page.inner_text("#title"))
        page.keyboard.press(str(classes.index(truth[int(seen[-1])]) + 1))
    return seen


def download(page, name):
    with page.expect_download() as pending:
        page.click(f"[data-file='{name}']")
    pending.value.save_as(name)
    return name


def start_again(page, accept=True):
    """Gives what the dialog asked."""
    asked = []

    def reply(dialog):
        asked.append(dialog.message)
        dialog.accept() if accept else dialog.dismiss()

    page.once("dialog", reply)
    page.evaluate("document.getElementById('help').open = true")
    page.click("#reset")
    return asked[0]


def request(address, route="", body=None, **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    connection.request("GET" if body is None else "POST", parts.path + route, body, headers)
    response = connection.getresponse()
    return response.status, response.read(), response.headers
