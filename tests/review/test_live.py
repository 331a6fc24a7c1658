"""`plframe review`, as a real server, in a real browser."""

import signal
from pathlib import Path

import pandas as pd
import pytest

from browsers import answer, download, start_again, until
from helpers import cli, write_blobs, write_photos
from plframe.store import Store

pytestmark = pytest.mark.slow

PETS = "pets.csv", "--preset", "ipal"
STORE = "pets.answers.db"


def test_from_the_first_row_to_a_target_and_signed_labels(serve, page):
    truth = write_blobs(n=400, spread=2.2)
    process, address = serve(*PETS, "--target", 0.8, "--reviewer", "ann")
    page.goto(address)
    until(page, "#accuracy", "Not audited")
    for _ in range(15):
        answer(page, truth, 10)
        page.wait_for_timeout(300)
        if "vouches" in page.inner_text("#outlook"):
            break
    until(page, "#outlook", "vouches for 80.0%")
    page.click("#finish")
    page.once("dialog", lambda dialog: dialog.accept())
    page.click("#sign")
    until(page, "#outcome", "Signed off 400")
    for name in ("labels.csv", "report.html"):
        download(page, name)
    labels = pd.read_csv("labels.csv")
    assert labels["signed_off"].all() and (labels["label"] == truth).mean() > 0.8
    assert "<td>ann</td>" in Path("report.html").read_text("utf-8")
    process.send_signal(signal.SIGINT)
    rest, told = process.communicate(timeout=30)
    assert (process.returncode, rest) == (0, "") and "Traceback" not in told and STORE in told
    assert [path.name for path in Path().glob("pets.a*")] == [STORE]
    cli("disambiguate", *PETS, "--store", STORE, "-o", "again.csv")
    assert pd.read_csv("again.csv")["label"].equals(labels["label"])


def test_without_its_extra_the_report_says_what_to_install(serve, page):
    write_blobs()
    Path("matplotlib.py").write_text("raise ImportError")  # The working folder is searched first.
    page.goto(serve(*PETS)[1])
    page.wait_for_selector("#card")
    page.click("#finish")
    page.click("[data-file='report.html']")
    until(page, "#outcome", "pip install matplotlib")
    download(page, "labels.csv")


def test_a_download_waits_for_the_answers_that_are_on_their_way(serve, page):
    truth, held = write_blobs(spread=3), []
    page.goto(serve(*PETS)[1])
    page.route("**/answer", lambda route: route.continue_() if held else held.append(route))
    seen = answer(page, truth, 2)
    page.click("#finish")
    with page.expect_download() as pending:
        page.click("[data-file='answers.csv']")
        page.wait_for_timeout(500)  # time enough for a download that does not wait
        held[0].continue_()
    assert pd.read_csv(pending.value.path(), dtype=str)["id"].tolist() == seen


def test_a_kill_and_a_restart_lose_nothing(serve, page):
    truth = write_blobs(spread=3)
    process, address = serve(*PETS, "--audit", 8)
    page.goto(address)
    seen = answer(page, truth, 4)
    until(page, "#progress", "all saved")
    page.wait_for_timeout(1500)  # time for the page to fetch its next rows
    process.kill()
    process.wait()
    seen += answer(page, truth, 2)
    until(page, "#trouble", "The server has stopped")
    until(page, "#progress", "2 not sent")
    page.goto(serve("--store", STORE)[1])
    seen += answer(page, truth, 4)
    until(page, "#progress", "10 of 90 answered · all saved")
    seen += answer(page, truth, 6)  # An audit row that the killed page held comes round again.
    until(page, "#progress", "16 of 90 answered · all saved")
    stored = Store(STORE).answers()
    assert stored["id"].tolist() == seen and stored["audit"].sum() == 8


def test_tabs_and_servers_share_no_row(serve, tabs):
    truth = write_blobs(spread=3)
    first, second = (
        serve(*PETS, "--reviewer", "ann")[1],
        serve("--store", STORE, "--reviewer", "bo")[1],
    )
    pages = [tabs() for _ in range(3)]
    for page, address in zip(pages, (first, first, second), strict=True):
        page.goto(address)
    seen = [each for _ in range(4) for page in pages for each in answer(page, truth, 1)]
    for page in pages:
        until(page, "#progress", "12 of 90 answered · all saved")
    assert len(set(seen)) == 12


def test_undo_and_starting_again_stay_in_the_history(serve, page):
    truth = write_blobs(spread=3)
    page.goto(serve(*PETS)[1])
    seen = answer(page, truth, 3)
    page.keyboard.press("Control+z")
    until(page, "#progress", "2 of 90 answered · all saved")
    assert page.inner_text("#title") == seen[-1]
    start_again(page)
    until(page, "#progress", "0 of 90")
    assert Store(STORE).answers().empty and len(Store(STORE).answers(history=True)) == 6


def test_from_nothing_with_classes_added_on_the_page(serve, page):
    truth = write_blobs()
    pd.read_csv("pets.csv", dtype=str).drop(columns="candidates").to_csv("pets.csv", index=False)
    assert "plframe review" in cli("disambiguate", "pets.csv", code=2).output
    assert (
        "no labels at all"
        in cli("disambiguate", "pets.csv", "--classes", "a,b", "-o", "l.csv").output
    )
    assert pd.read_csv("l.csv")["label"].isna().all()
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(serve("pets.csv")[1])
    for _ in range(12):
        page.wait_for_selector("#card")
        page.keyboard.type(truth[int(page.inner_text("#title"))])
        page.keyboard.press("Enter")
    page.click("#finish")
    download(page, "labels.csv")
    cli("disambiguate", "pets.csv", "--store", STORE, "-o", "again.csv")
    for name in ("labels.csv", "again.csv"):
        assert (pd.read_csv(name)["label"] == truth).mean() > 0.95


def test_large_photographs_are_served_by_row(serve, page):
    write_photos("pets.csv", ["<b>", "b", "<b>|b"] * 2, (6000, 4000))
    address = serve(*PETS, "--embeddings", "e.npy")[1]
    page.goto(address)
    page.wait_for_function("() => document.querySelector('#content img')?.naturalWidth == 2000")
    assert page.locator("#options bdi").all_inner_texts() == ["<b>", "b"]
