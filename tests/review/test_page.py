"""The review page, in a real browser."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers import cli, expecting, reviews
from plframe import InputError, PartialLabelClassifier
from plframe.io import Dataset, read_data
from plframe.io.answers import read_answers
from plframe.labelling import resolve
from plframe.review import page as review_page

HOSTILE = '</script><img src=x onerror="document.title=1"><!--'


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
def page(browser):
    """Fails the test if the page raises, or asks for anything but itself."""
    with browser.new_context() as context:
        page, trouble = context.new_page(), []
        page.on("pageerror", lambda error: trouble.append(error))
        own = re.compile(r"data:|blob:|file:.*review\.html$")
        page.on("request", lambda request: own.match(request.url) or trouble.append(request.url))
        yield page
    assert trouble == []


def open_review(page, data, **options):
    resolved = resolve(data, PartialLabelClassifier(predictor="knn"), check_outside=False)
    resolved.write_review("review.html", **options)
    page.goto(Path("review.html").absolute().as_uri())
    return resolved.review(**options)


def downloaded(page, data):
    with page.expect_download() as pending:
        page.click("#download")
    pending.value.save_as("answers.csv")
    answers = read_answers("answers.csv", data)
    given = np.flatnonzero(answers.given)
    return {row + 1: set(data.y.classes[answers.allowed[row]]) for row in given}, answers.audit


def many_classes():
    rng, names = np.random.default_rng(0), [f"Spécies {i:03}" for i in range(200)]
    sets = [{names[i % 200], names[(i * 7 + 1) % 200]} for i in range(1000)]
    return Dataset(rng.normal(size=(1000, 4)), sets, ids=[f"={i:04}" for i in range(1000)])


@expecting("always appear together", "never occur without")
def test_keys_search_skip_undo_reload_and_download(page):
    review = open_review(page, data := many_classes())
    rows, press = review["input_row"], page.keyboard.press
    assert page.inner_text("#title") == review["id"][0]
    for key in ("2", "s", "1", "u", "/"):
        press(key)
    page.keyboard.type("species 123")  # Digits in the search answer nothing.
    press("Enter")
    press("Shift+Digit1")
    page.reload()
    assert page.inner_text("#progress") == "3 of 1,000 answered"
    assert page.inner_text("#title") == review["id"][1]
    assert downloaded(page, data)[0] == {
        rows[0]: {review["runner_up"][0]},
        rows[2]: {"Spécies 123"},
        rows[3]: set(data.y.classes) - {review["label"][3]},
    }


def test_audit_rows_hide_the_guess(page):
    texts, sets, _ = reviews()
    data = Dataset(texts, sets)
    review = open_review(page, data, audit=2)
    assert page.locator(".option bdi").all_inner_texts() == ["cat", "dog", "lynx"]
    assert "%" not in page.inner_text("#card") and not page.is_visible("#similar")
    assert texts[review["input_row"][0] - 1] in page.inner_text("#content")
    for key in "12":
        page.keyboard.press(key)
    assert "%" in page.inner_text("#options") and page.locator("#similar li").count() == 4
    assert (np.flatnonzero(downloaded(page, data)[1]) + 1).tolist() == sorted(
        review["input_row"][:2]
    )
    with pytest.raises(InputError, match="sorted"):
        read_answers("answers.csv", data.take(np.arange(len(sets))[::-1]))


def test_users_text_stays_text(page):
    items = [f"{HOSTILE}{i}" for i in range(12)]
    votes = {"item": items, "annotator": HOSTILE, "label": [HOSTILE, "=cmd()"] * 6, HOSTILE: items}
    pd.DataFrame(votes).to_csv("<b>.csv", index=False)
    data = read_data("<b>.csv", item="item", text=[HOSTILE])
    open_review(page, data)
    for part in ("#title", "#content", "#options", "#votes"):
        assert HOSTILE in page.inner_text(part)
    assert page.title() == "Review of <b>.csv" and page.locator("img").count() == 0
    for _ in items:
        page.keyboard.press("1")
    assert page.inner_text("#summary") == "Every row is answered."
    assert downloaded(page, data)[0] == {i + 1: {c} for i, c in enumerate(votes["label"])}


def test_pictures_beside_embeddings_are_shown(page):
    image = pytest.importorskip("PIL.Image")
    for i in range(12):
        image.new("RGB", (960, 600), (20 * i, 0, 0)).save(f"{i}.png")
    photos = {"photo": [f"{i}.png" for i in range(12)], "label": ["a", "b", "a|b"] * 4}
    pd.DataFrame(photos).to_csv("photos.csv", index=False)
    np.save("e.npy", np.random.default_rng(0).normal(size=(12, 50)))
    cli(
        "disambiguate",
        "photos.csv",
        "--embeddings",
        "e.npy",
        "--preset",
        "ipal",
        "--review",
        "review.html",
    )
    page.goto(Path("review.html").absolute().as_uri())
    assert page.locator("#content img").evaluate("image => image.naturalWidth") == 480


@expecting("always appear together", "never occur without")
def test_a_page_states_its_limit(monkeypatch):
    monkeypatch.setattr(review_page, "PAGE_ROWS", 40)
    with pytest.warns(UserWarning, match="first 40 of 1,000 rows"):
        resolve(many_classes(), PartialLabelClassifier(), check_outside=False).write_review(
            "r.html"
        )
    content = re.search(r'id="data">(.*)</script>', Path("r.html").read_text("utf-8"))[1]
    assert len(json.loads(content)["rows"]) == 40
