"""Browse and Classes, in a real browser."""

import json

import numpy as np
import pandas as pd
import pytest

from browsers import download, request, until
from helpers import NAMES, crowd, reviews
from plframe import InputError, Store, Votes, resolve

pytestmark = pytest.mark.slow


@pytest.fixture
def texts():
    """Every tenth label is wrong."""
    said, _, truth = reviews(300)
    given = np.where(np.arange(300) % 10, truth, NAMES[(np.arange(300) + 1) % 3])
    frame = pd.DataFrame({"id": [f"r{i}" for i in range(300)], "text": said, "label": given})
    frame[:200].to_csv("may.csv", index=False)
    frame[200:].to_csv("june.csv", index=False)
    return frame.assign(truth=truth)


def browse(page, review, **options):
    server = review(
        ["may.csv", "june.csv"],
        text="text",
        preset="auto",
        members=["kernel"],
        miss_rate=0.3,
        **options,
    )
    page.goto(server.address)
    page.click("[data-view=browse]")
    until(page, "#found", "300 rows")
    return server


def pick(page, name):
    page.fill("#picker-search", name)
    page.keyboard.press("Enter")


def answers():
    return Store("s.db").answers().set_index("id")["answer"].to_dict()


def test_filters_search_order_and_the_matrix(page, review, texts):
    browse(page, review)
    assert page.locator("#rows li").count() < 20
    page.select_option("#by-state", "changed")
    until(page, "#found", "30 rows")
    page.select_option("#by-batch", "june.csv")
    until(page, "#found", "10 rows")
    page.click("#matrix-part summary")
    page.click("#matrix [title='Given dog, now cat']")
    assert (page.input_value("#by-given"), page.input_value("#by-state")) == ("dog", "")
    page.fill("#by-text", "N30X")
    until(page, "#found", "1 row")
    page.click("#rows .alike")
    page.fill("#by-text", "")
    until(page, "#found", "10 rows")
    assert page.locator("#rows .name").first.inner_text() == "r30"
    page.evaluate("document.getElementById('filters').reset()")
    page.select_option("#order", "file")
    until(page, "#found", "300 rows")
    page.evaluate("document.getElementById('rows').scrollTop = 1e6")
    until(page, "#rows", "r299")
    assert page.locator("#rows li").count() < 20


def test_many_rows_are_answered_in_one_step_that_one_undo_takes_back(page, review, texts):
    browse(page, review)
    page.fill("#by-text", "n10x")
    until(page, "#found", "1 row")
    page.click("#rows .label")
    pick(page, "lynx")
    until(page, "#rows", "by ann")
    page.fill("#by-text", "")
    page.select_option("#by-state", "changed")
    page.select_option("#order", "file")
    until(page, "#found", "29 rows")
    page.click("#select-all")
    page.click("#confirm")
    until(page, "#stored", "Confirmed 29 rows")
    truth = texts.set_index("id")["truth"]
    assert answers() == {**truth[::10].to_dict(), "r10": "lynx"}
    assert not Store("s.db").answers()["audit"].any()
    page.click("#rows li >> nth=0 >> input")
    page.click("#rows li >> nth=2 >> input", modifiers=["Shift"])
    page.click("#relabel")
    pick(page, "dog")
    until(page, "#stored", "Labelled 3 rows as dog")
    page.click("#undo")
    page.click("#undo")
    until(page, "#progress", "1 of 300 answered · all saved")
    assert answers() == {"r10": "lynx"}


def test_an_open_card_drops_an_answer_from_browse_that_is_undone(page, review, texts):
    browse(page, review)
    page.fill("#by-text", "n10x")
    until(page, "#found", "1 row")
    page.click("#rows .label")
    pick(page, "lynx")
    until(page, "#rows", "by ann")
    page.click("#rows .name")
    until(page, "#others", "lynx")
    page.click("#undo")
    page.wait_for_selector("#others-part", state="hidden")
    assert page.inner_text("#title") == "r10" and not Store("s.db").answers()["answer"].any()


def test_a_selection_spans_what_is_out_of_view_and_drops_a_row_that_changes(page, review, texts):
    address = browse(page, review).address
    page.select_option("#order", "file")
    until(page, "#rows li >> nth=1", "r1")
    page.click("[aria-label='Select r1']")
    page.evaluate("document.getElementById('rows').scrollTop = 1800")
    page.click("[aria-label='Select r30']", modifiers=["Shift"])
    until(page, "#found", "30 selected")
    sent = {"reviewer": "bo", "receipt": "x", "labels": {"lynx": [31, 2]}, "seen": 0}
    request(address, "answers", json.dumps(sent))
    until(page, "#found", "29 selected")
    page.click("#confirm")
    until(page, "#outlook", "Reviewers disagree on 1 row")  # That one was out of view.
    assert answers()["r30"] == "lynx"


def test_an_answer_can_be_reached_and_changed_after_a_reload(page, review, texts):
    page.goto(review("may.csv", text="text").address)
    page.wait_for_selector("#card")
    name = page.inner_text("#title")
    page.keyboard.press("1")
    until(page, "#progress", "1 of 200 answered · all saved")
    page.reload()
    page.click("[data-view=browse]")
    page.select_option("#by-reviewer", "ann")
    until(page, "#found", "1 row")
    page.click("#rows .name")
    until(page, "#others", "cat")
    page.keyboard.press("2")
    until(page, "#progress", "all saved")
    assert answers() == {name: "dog"}


def test_a_row_that_waits_for_an_audit_gives_nothing_away(page, review, texts):
    address = browse(page, review, audit=20).address

    def ask(route, **body):
        return json.loads(request(address, route, json.dumps(body))[1])

    blind = ask("rows", start=280, size=20)["rows"]
    assert all(
        each["isBlind"] and not (each["label"] or each["given"] or each["states"]) for each in blind
    )
    examples = {int(row) + 1 for n in range(1, 60) for row in ask("card", tab="t", n=n)["examples"]}
    assert examples and not examples & {each["row"] for each in blind}
    for part in ("label", "given"):
        assert sum(ask("rows", **{part: name})["total"] for name in NAMES[:3].tolist()) == 280
    assert np.sum(ask("overview")["matrix"]) == len(ask("selection")["rows"]) == 280
    sent = {"reviewer": "ann", "receipt": "x", "labels": {"cat": [blind[0]["row"]]}, "seen": 0}
    assert request(address, "answers", json.dumps(sent))[0] == 409


def change_class(page, old, button, new=None):
    page.click("[data-view=classes]")
    with page.expect_navigation():
        page.locator("#class-list tr", has_text=old).get_by_text(button).click()
        if new:
            pick(page, new)
    page.wait_for_selector("#class-list tr")
    return page.locator("#class-list th").all_inner_texts()


def test_classes_are_renamed_and_merged_for_good(page, review, texts):
    page.on("dialog", lambda dialog: dialog.accept())
    server = browse(page, review, answers={"r0": "cat", "r2": "lynx"})
    assert change_class(page, "cat", "Rename", "feline") == ["feline", "dog", "lynx"]
    assert change_class(page, "lynx", "Rename", "feline") == ["feline", "dog"]
    page.get_by_text("Remove").first.click()
    until(page, "#class-outcome", "Merge it into another class instead")
    assert answers() == {"r0": "feline", "r2": "feline"}
    server.stop()
    later = resolve(["may.csv", "june.csv"], text="text", store="s.db", preset="pl-knn")
    assert set(later.table()["label"]) == {"feline", "dog"}
    Store("s.db").rename({"lynx": "lynx"})
    later = resolve(["may.csv", "june.csv"], text="text", store="s.db", preset="pl-knn")
    assert later.table()["label"][:3].tolist() == ["feline", "dog", "lynx"]


def test_a_class_that_was_merged_can_be_added_again(page, review, texts):
    page.on("dialog", lambda dialog: dialog.accept())
    browse(page, review)
    change_class(page, "lynx", "Rename", "cat")
    page.click("[data-view=review]")
    page.wait_for_selector("#card")
    page.keyboard.type("lynx")
    page.keyboard.press("Enter")
    until(page, "#progress", "1 of 300 answered · all saved")
    assert [*answers().values()] == ["lynx"]


def test_a_mistyped_class_leaves_no_trace(page, review, texts):
    page.on("dialog", lambda dialog: dialog.accept())
    texts[["id", "text"]].to_csv("d.csv", index=False)
    server = review("d.csv", text="text", classes="spam,hamm")
    page.goto(server.address)
    for name in ("hamm", "spam", "eggs", "oops"):
        page.wait_for_selector("#card")
        page.keyboard.type(name)
        page.keyboard.press("Enter")
    page.keyboard.press("Control+z")
    until(page, "#progress", "3 of 300 answered · all saved")
    assert change_class(page, "eggs", "Remove") == ["hamm", "spam"]
    page.click("#finish")
    assert set(pd.read_csv(download(page, "labels.csv"))["label"]) <= {"spam", "hamm"}
    server.stop()
    with pytest.raises(InputError, match="no longer has 'hamm'"):
        resolve("d.csv", text="text", classes="spam,ham", store="s.db")


def test_merged_votes_are_those_that_would_have_been_cast_so():
    names, matrix = np.array([*"abcd"]), crowd(50)[0]
    merged = Votes.from_wide(pd.DataFrame(names[matrix])).renamed([*"abad"])
    expected = Votes.from_wide(pd.DataFrame(np.array([*"abad"])[matrix]))
    np.testing.assert_array_equal(merged.votes, expected.votes)
    assert merged.ballots.counts.shape == expected.ballots.counts.shape
