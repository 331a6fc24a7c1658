"""The review page, in a real browser."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from browsers import start_again
from helpers import blobs, cli, expecting, reviews, write, write_photos
from plframe import PartialLabelClassifier
from plframe.io import Dataset, read_data
from plframe.io.answers import read_answers
from plframe.labelling import resolve
from plframe.review import cards as review_page

pytestmark = pytest.mark.slow

HOSTILE = '</script><img src=x onerror="document.title=1"><!--'


def open_review(page, data, answers=None, **options):
    model = PartialLabelClassifier(predictor="knn")
    resolved = resolve(data, model, answers=answers, check_outside=False)
    resolved.write_review("review.html", **options)
    page.goto(Path("review.html").absolute().as_uri())
    page.wait_for_selector("#card")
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
    for key in ("2", "ArrowRight", "1", "Control+z", "Control+y", "Backspace", "Control+z"):
        press(key)
    page.keyboard.type("species 123")  # Letters search, and digits in the search answer nothing.
    press("Enter")
    press("Shift+Digit1")
    page.reload()
    assert page.inner_text("#progress") == "3 of 1,000 answered"  # Of two candidates, one is left.
    assert page.inner_text("#title") == review["id"][4]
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
    moved = read_answers("answers.csv", data.take(np.arange(len(sets))[::-1]))
    assert (np.flatnonzero(moved.audit[::-1]) + 1).tolist() == sorted(review["input_row"][:2])
    assert pd.to_datetime(pd.read_csv("answers.csv")["answered_at"]).is_monotonic_increasing


def test_users_text_stays_text(page):
    items = [f"{HOSTILE}{i}" for i in range(12)]
    votes = {"item": items, "annotator": HOSTILE, "label": [HOSTILE, "=cmd()"] * 6, HOSTILE: items}
    pd.DataFrame(votes).to_csv("<b>.csv", index=False)
    data = read_data("<b>.csv", item="item", text=[HOSTILE])
    open_review(page, data)
    for part in ("#title", "#content", "#options", "#votes"):
        assert HOSTILE in page.inner_text(part)
    assert page.title() == "Review of <b>.csv" and page.locator("img[src]").count() == 0
    for _ in items:
        page.locator("#options .option", has_text="100%").click()
    assert page.inner_text("#summary") == "Every row is answered."
    assert downloaded(page, data)[0] == {i + 1: {c} for i, c in enumerate(votes["label"])}


def test_pictures_beside_embeddings_are_shown(page):
    write_photos("photos.csv", ["a", "b", "a|b"] * 4, (960, 600), "png")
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
    page.keyboard.press(" ")
    assert page.locator("#enlarged").bounding_box()["width"] > 1000
    for each in Path().glob("*.png"):
        each.unlink()
    open_review(page, read_data("photos.csv", embeddings="e.npy"))
    assert re.search(r"The picture \d+\.png is missing", page.inner_text("#content"))


@expecting("always appear together", "never occur without")
def test_a_page_states_its_limit(monkeypatch):
    monkeypatch.setattr(review_page, "PAGE_ROWS", 40)
    with pytest.warns(UserWarning, match="first 40 of 1,000 rows"):
        resolve(many_classes(), PartialLabelClassifier(), check_outside=False).write_review(
            "r.html"
        )
    content = re.search(r'id="data">(.*)</script>', Path("r.html").read_text("utf-8"))[1]
    assert len(json.loads(content)["rows"]) == 40


def pets(seed=0, **more):
    X, _, _ = blobs(seed=seed)
    sets = [{"cat"}, {"dog"}, {"lynx"}] + [{"cat", "dog", "lynx"}] * 87
    return Dataset(X, sets, ids=[str(row) for row in range(90)], **more)


def test_two_tabs_keep_all_answers_and_another_data_set_sees_none(tabs):
    open_review(one := tabs(), data := pets())
    (other := tabs()).goto(one.url)
    for _ in range(5):
        other.keyboard.press("ArrowRight")
    for tab in (one, other, one, other, one, other, one, one):
        tab.keyboard.press("1")
    one.wait_for_function("() => document.getElementById('progress').innerText[0] == '8'")
    assert len(downloaded(one, data)[0]) == 8
    open_review(one, pets(seed=1))
    assert one.inner_text("#progress").startswith("0 of")


def test_round_two_holds_round_one_even_in_another_browser(page):
    open_review(page, data := pets(), audit=3)
    for key in "12312":
        page.keyboard.press(key)
    first, audit = downloaded(page, data)
    page.evaluate("localStorage.clear()")
    open_review(page, data, "answers.csv")
    page.keyboard.press("3")
    both, still = downloaded(page, data)
    assert len(both) == 6 and first.items() <= both.items() and (audit == still).all()


def test_an_answer_from_beside_the_guess_is_not_audited_by_a_later_page(page):
    open_review(page, data := pets())
    page.keyboard.press("1")
    open_review(page, data, audit=90)
    assert not downloaded(page, data)[1].any()


def test_slips_sets_and_ruling_out(page):
    rows = open_review(page, data := pets())["input_row"]
    page.locator("#options .option").nth(1).dblclick()
    for key in ("+", "1", "3", "Enter", "Shift+Digit1"):
        page.keyboard.press(key)
    assert page.inner_text("#progress").startswith("2 of") and "2 classes" in page.inner_text(
        "#given"
    )
    for key in ("Shift+Digit2", "3"):  # A class keeps its key from row to row.
        page.keyboard.press(key)
    said = [{"dog"}, {"cat", "lynx"}, {"lynx"}, {"lynx"}]
    assert downloaded(page, data)[0] == dict(zip(rows, said, strict=False))
    for accept, left in ((False, "4 of"), (True, "0 of")):
        start_again(page, accept)
        assert page.inner_text("#progress").startswith(left)


@expecting("always appear together", "never occur without", "150 classes")
def test_many_candidates_a_taxonomy_and_long_numbers_in_a_narrow_window(page):
    names = [f"Tit, no. {i:03}" for i in range(150)]
    write("t.csv", "".join(f'group {g},"{name}"\n' for g in range(10) for name in names[g::10]))
    table = {
        "n": [f"12345678{i:02}.50" for i in range(40)][::-1],
        "labels": [f"group {i % 10}" for i in range(40)],
    }
    pd.DataFrame(table).to_csv("d.csv", index=False)
    data = read_data("d.csv", taxonomy="t.csv", label_separator="|")
    page.set_viewport_size({"width": 420, "height": 400})
    rows = open_review(page, data)["input_row"]
    assert page.locator("#options .option").count() == 15
    assert table["n"][rows[0] - 1] in page.inner_text("#content")
    page.click("#all-title")
    page.wait_for_selector("#all .group")
    assert [page.locator(f"#all {part}").count() for part in (".group", ".option")] == [10, 160]
    page.click("#all-title")
    page.keyboard.type("group 3")
    for part in ("#matches .active", "#title"):
        top = page.locator(part).bounding_box()["y"]
        assert 0 <= top < 380
        page.keyboard.press("Enter")
    page.keyboard.type("no. 007")
    page.keyboard.press("Shift+Enter")
    assert downloaded(page, data)[0] == {rows[0]: {*names[3::10]}, rows[1]: {*names} - {names[7]}}


@expecting("always appear together", "never occur without")
def test_a_click_counts_although_the_list_of_all_classes_opens_meanwhile(page):
    review = open_review(page, data := many_classes())
    page.locator("#options .option").first.hover()
    page.mouse.down()
    # A browser reports the opening when it has time, which may be after the next press.
    page.evaluate("document.getElementById('all-part').open = true")
    page.wait_for_selector("#all .option")
    page.mouse.up()
    assert page.inner_text("#progress").startswith("1 of")
    assert downloaded(page, data)[0] == {review["input_row"][0]: {review["label"][0]}}


def test_a_clip_plays_and_shows_its_spectrogram(page):
    soundfile, time = pytest.importorskip("soundfile"), np.arange(16_000) / 16_000
    for i in range(4):
        soundfile.write(f"{i}.wav", 0.3 * np.sin(2 * np.pi * 2000 * time + i), 16_000)
    write("d.csv", "file,labels\n0.wav,a\n1.wav,b\n2.wav,a|b\n3.wav,a\n")
    open_review(page, read_data("d.csv", audio="file"))
    page.wait_for_function("() => Math.abs(document.querySelector('audio').duration - 1) < 0.2")
    red = (
        "c => [...c.getContext('2d').getImageData(9, 0, 1, 128).data].filter((_, i) => i % 4 == 0)"
    )
    assert abs(np.argmax(page.locator("canvas").evaluate(red)) - 96) < 3  # a quarter of the way up
