"""The page never stores what was not meant, and loses nothing that was."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from browsers import answer, download, request, start_again, until
from helpers import blobs, expecting, write, write_blobs, write_photos
from plframe import Dataset, Store, read_data, resolve
from plframe.io.answers import read_answers
from plframe.review import leases
from plframe.store.records import Answer, Record

QUICK = {"preset": "pl-knn", "check_outside": False}
pytestmark = [pytest.mark.slow, expecting("disagree")]


def open_file(page, data, audit=0, **options):
    resolve(data, **QUICK, **options).write_review("review.html", audit)
    page.goto(Path("review.html").absolute().as_uri())
    page.wait_for_selector("#card")


def downloaded(page, name="answers.csv"):
    with page.expect_download() as pending:
        page.click("#download")
    pending.value.save_as(name)
    return pd.read_csv(name, dtype=str).dropna(subset="answer").set_index("id")["answer"].to_dict()


def labelled(names, n=60):
    X = np.random.default_rng(0).normal(size=(n, 4))
    return Dataset(
        X, [names[row % len(names)] for row in range(n)], ids=[f"r{i}" for i in range(n)]
    )


def open_pets(n=90):
    sets = [{"cat"}, {"dog"}, {"lynx"}] + [{"cat", "dog", "lynx"}] * (n - 3)
    return Dataset(blobs(100)[0][:n], sets, ids=[f"r{i}" for i in range(n)])


def test_a_digit_answers_with_that_digit_and_the_page_says_so(page):
    open_file(page, labelled([*"0123456789"]), audit=3)
    assert page.locator("#options .option").count() == 10
    pressed = {}
    for digit in "7031925846":
        pressed[name := page.inner_text("#title")] = digit
        page.keyboard.press(digit)
        assert page.inner_text("#stored") == f"{name}: {digit}"
    assert downloaded(page) == pressed


def test_a_name_that_starts_with_digits_is_searched_for(page):
    open_file(page, labelled(["401k", "bills", "card", "loan", "tax"]))
    name = page.inner_text("#title")
    page.keyboard.type("401k")
    assert (page.input_value("#search"), page.inner_text("#title")) == ("401k", name)
    page.keyboard.press("Enter")
    assert downloaded(page) == {name: "401k"}


def test_the_exact_name_comes_first_and_many_classes_are_in_view(page):
    names = ["meeting_schedule", "schedule_meeting", *(f"other_{c}" for c in "abcdefghijkl")]
    open_file(page, labelled(names), audit=2)
    assert page.locator("#options .option").count() == 14
    page.keyboard.type("schedule meeting")
    page.keyboard.press("Enter")
    assert [*downloaded(page).values()] == ["schedule_meeting"]


def test_to_rule_out_another_class_leaves_an_answer_as_it_is(page):
    open_file(page, open_pets())
    for key in ("1", "ArrowLeft", "Shift+Digit2"):
        page.keyboard.press(key)
    assert [*downloaded(page).values()] == ["cat"]


def test_a_file_keeps_its_place_and_its_answers_when_the_data_grows(page):
    open_file(page, open_pets())
    for key in ("ArrowRight", "1", "2"):
        page.keyboard.press(key)
    place, given = page.inner_text("#title"), downloaded(page)
    page.reload()
    assert page.inner_text("#title") == place
    open_file(page, open_pets(91))
    assert downloaded(page) == given and read_answers("answers.csv", open_pets(91)).given.sum() == 2


def test_reviews_of_one_file_with_other_classes_keep_their_answers_apart(page):
    open_file(page, labelled(["a", "b"]))
    page.keyboard.press("1")
    open_file(page, labelled(["x", "y"]))
    assert page.inner_text("#progress").startswith("0 of")


@pytest.mark.parametrize("store", [None, "s.db"])
def test_an_exclusion_of_round_one_can_be_taken_back(page, store):
    open_file(page, data := open_pets(), store=store)
    name = page.inner_text("#title")
    page.keyboard.press("Shift+Digit1")
    assert downloaded(page, "one.csv") == {name: "not cat"}
    page.evaluate("localStorage.clear()")
    open_file(page, data, answers="one.csv", store=store)
    while page.inner_text("#title") != name:
        page.keyboard.press("ArrowRight")
    page.keyboard.press("Shift+Digit1")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("2")
    downloaded(page, "two.csv")
    assert resolve(data, answers="two.csv", store=store, **QUICK).pooled.answers.given.sum() == 1


def test_a_narrowed_row_is_not_called_answered():
    table = resolve(open_pets(), answers={"r5": "cat|dog", "r6": "cat"}, **QUICK).table()
    assert table.loc[[5, 6, 7], ["answered", "narrowed"]].to_numpy().tolist() == [
        [False, True],
        [True, False],
        [False, False],
    ]


def test_no_row_is_answered_before_its_picture_shows(page, review):
    write_photos("d.csv", [*"ab"] * 4, (300, 200))
    held = []
    page.route("**/large/*", lambda route: held.append(route))
    page.goto(review("d.csv", embeddings="e.npy").address)
    until(page, "#given", "Loading the picture")
    page.keyboard.press("1")
    page.wait_for_timeout(300)
    assert page.inner_text("#stored") == "" and len(held) == 3  # Two are fetched ahead.
    for route in held:
        route.continue_()
    page.wait_for_function("() => !document.getElementById('given').textContent")
    page.keyboard.press("1")
    until(page, "#progress", "1 of 8 answered")


@expecting("sentence", "chance")
def test_a_long_clip_plays_whole_and_keys_work_after_a_click_on_it(page, review):
    soundfile, time = pytest.importorskip("soundfile"), np.arange(8_000 * 100) / 8_000
    soundfile.write("long.wav", 0.3 * np.sin(2 * np.pi * (300 + time) * time), 8_000)
    lines = "".join(f"long.wav,{10 + i},{55 + i},{'ab'[i % 2]}\n" for i in range(4))
    options = {"audio": "file", "start": "from", "end": "to"}
    address = review(write("d.csv", "file,from,to,label\n" + lines), **options).address
    page.goto(address)
    page.wait_for_function("() => Math.abs(document.querySelector('audio')?.duration - 45) < 0.5")
    assert "45.00 s" in page.inner_text("#content") and "from 1" in page.inner_text("#content")
    page.click("#content audio")  # in the middle of its bar
    page.wait_for_function("() => document.querySelector('audio').currentTime > 12")
    page.keyboard.press("1")
    until(page, "#progress", "1 of 4 answered")
    assert request(address, "files/sound/1-0", Range="bytes=10-19")[:1] == (206,)
    resolve(read_data("d.csv", **options), **QUICK).write_review("tasks.json")
    assert "<Audio" in Path("tasks.xml").read_text()
    assert json.loads(Path("tasks.json").read_text())[0]["data"]["sound0"].startswith("data:audio")


# A page that starts on the last run's rows gets its disputes later.
UNTIL_DISPUTE_ARRIVES = """async () => {
    const { state } = await import("review/state");
    for (let i = 0; i < 600 && !state.cards.some((card) => card.disputed); i++)
        await new Promise((done) => setTimeout(done, 50));
}"""


def test_a_disagreement_is_seen_by_both_blocks_its_signing_and_outlasts_an_undo(tabs, review):
    write_blobs(spread=3)
    resolve("pets.csv", store="s.db", **QUICK)
    with Store("s.db").writing() as ledger:
        for label in ("cat", "dog"):
            ledger.add(Record("004", Answer((label,)), reviewer=label))
    pages = [tabs(), tabs()]
    for page, name in zip(pages, ("ann", "bo"), strict=True):
        page.goto(review("pets.csv", reviewer=name, target=0.01).address)
        until(page, "#outlook", "Reviewers disagree")
        until(page, "#progress", "0 of 90")
        page.evaluate(UNTIL_DISPUTE_ARRIVES)
        if "disagree" not in page.inner_text("#given"):  # It comes after the row in view.
            page.keyboard.press("ArrowRight")
        until(page, "#given", "Reviewers disagree")
    pages[0].keyboard.press("ArrowRight")
    answer(pages[0], ["cat"] * 90, 1)
    for page in pages:
        until(page, "#outlook", "Reviewers disagree on 1 row")
        assert "You can stop" not in page.inner_text("#goal")
    page.click("#finish")
    page.once("dialog", lambda dialog: dialog.accept())
    page.click("#sign")
    until(page, "#outcome", "Signed off 89 labels. Not signed, as reviewers disagree: 1 row")
    until(page, "#progress", "89 signed off")
    for name in ("labels.csv", "answers.csv"):
        assert pd.read_csv(download(page, name), dtype=str).query("disputed == 'True'")[
            "id"
        ].tolist() == ["004"]

    page.click("[data-view=review]")
    assert page.locator("#others dd").all_inner_texts() == ["cat", "dog"]
    page.keyboard.press("3")
    until(page, "#outlook", "Answers alone cover 1.0%")
    page.keyboard.press("Control+z")
    until(page, "#outlook", "Reviewers disagree")
    history = Store("s.db").answers(history=True).query("id == '004' and in_force")
    assert history["answer"].tolist() == ["cat", "dog"]


def test_a_reviewers_name_is_kept_and_starting_again_says_whose_answers_go(page, review):
    truth = write_blobs()
    page.goto(review("pets.csv").address)
    answer(page, truth, 1)
    page.fill("#reviewer", "bo")
    page.locator("#reviewer").blur()
    answer(page, truth, 2)
    until(page, "#progress", "3 of 90 answered · all saved")
    page.reload()
    assert page.input_value("#reviewer") == "bo"
    assert "“bo”, on 2 rows" in start_again(page)
    until(page, "#progress", "1 of 90")


def test_the_rows_of_a_tab_that_is_left_open_are_handed_over(tabs, review, monkeypatch):
    monkeypatch.setattr(leases, "LEASE", 2.0)
    truth = write_blobs()
    address = review("pets.csv", audit=3).address
    (idle := tabs()).goto(address)
    idle.wait_for_selector("#card")
    held = idle.inner_text("#title")
    idle.wait_for_timeout(4500)
    (busy := tabs()).goto(address)
    assert held in answer(busy, truth, 3)


def test_a_second_tab_that_no_one_uses_leaves_no_audit_row_skipped(tabs, review):
    truth = write_blobs()
    address = review("pets.csv", audit=8).address
    (unused := tabs()).clock.install()
    unused.goto(address)
    until(unused, "#outlook", "Audit: 8 random rows to go")
    unused.wait_for_selector("#card")
    held = unused.inner_text("#title")
    assert "--audit" not in unused.inner_text("#interval")
    unused.clock.fast_forward(16_000)
    unused.wait_for_timeout(2500)
    (busy := tabs()).goto(address)
    assert held in answer(busy, truth, 8)
    until(busy, "#interval", "from 8 random rows")
    assert "skipped" not in busy.inner_text("#interval")


def test_an_audit_of_a_folder_shows_each_picture_once_and_not_its_folder(page, review):
    image = pytest.importorskip("PIL.Image")
    for i in range(8):
        (folder := Path("photos", ["cat", "dog"][i % 2])).mkdir(parents=True, exist_ok=True)
        image.new("RGB", (30, 20), (30 * i, 0, 0)).save(folder / f"{i}.png")
    page.goto(review("photos", encoder="pixels:size=4", audit=1).address)
    until(page, "#title", "Row ")
    assert page.locator("#content img").count() == 1
    page.keyboard.press("ArrowRight")
    until(page, "#title", ".png")


def test_answers_that_wait_under_another_port_are_pointed_to(page, serve):
    truth = write_blobs()
    process, address = serve("pets.csv", "--preset", "pl-knn")
    page.goto(address)
    page.wait_for_selector("#card")
    process.kill()
    process.wait()
    answer(page, truth, 1)
    port = address.split(":")[2].partition("/")[0]
    page.goto(serve("--store", "pets.answers.db", "--port", 0)[1])
    until(page, "#trouble", f"1 answer that a review on port {port} could not send")
    assert "all saved" not in page.inner_text("#progress")


def test_a_wide_interval_leads_and_the_row_and_its_classes_fit_at_double_size(page, review):
    truth = write_blobs()
    page.set_viewport_size({"width": 640, "height": 360})
    page.goto(review("pets.csv", audit=5).address)
    until(page, "#interval", "about 30 random rows")
    answer(page, truth, 5)
    until(page, "#interval", "from 5 random rows")
    assert page.inner_text("#accuracy").endswith("to 100.0% right")
    for part in ("#content dl", "#options .option >> nth=2"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] < 340


@pytest.mark.parametrize(
    "body",
    [
        "",
        "[1]",
        "{}",
        '{"tab": 1}',
        '{"tab": "t", "n": 1e999, "size": -1}',
        "[" * 9000,
        '{"tab": "\\ud800", "text": 3}',
    ],
)
def test_a_malformed_request_gets_400(review, body):
    address = review(open_pets()).address
    for route in ("next", "state", "answer", "undo", "reset", "sign", "card", "answers", "class"):
        assert request(address, route, body)[0] == 400
    assert request(address, "rows", body)[0] in (200, 400)
