"""The review page's main path and its player, in Firefox."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from helpers import write, write_blobs
from plframe import Store, read_data, resolve

pytestmark = pytest.mark.firefox
marionette = pytest.importorskip("marionette_driver.marionette", reason="run by `tox -e firefox`")


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (found := shutil.which("firefox-esr") or shutil.which("firefox")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Firefox on the PATH")
    log = str(tmp_path_factory.mktemp("firefox") / "log")
    driver = marionette.Marionette(bin=found, headless=True, gecko_log=log, port=0)
    driver.start_session()
    yield driver
    driver.quit(in_app=False)
    driver.cleanup()


def until(firefox, condition):
    from marionette_driver import Wait

    script = f"const $ = (part) => document.querySelector(part); return {condition}"
    Wait(firefox, timeout=30).until(lambda _: firefox.execute_script(script), message=condition)


def click(firefox, part):
    firefox.find_element("css selector", part).click()


def press(firefox, key):
    firefox.actions.sequence("key", "keyboard").send_keys(key).perform()


def test_answering_browsing_and_undoing(firefox, review):
    write_blobs()
    firefox.navigate(review("pets.csv").address)
    until(firefox, "!$('#card').hidden")
    press(firefox, "2")
    until(firefox, "$('#progress').textContent == '1 of 90 answered · all saved'")
    click(firefox, "[data-view=browse]")
    until(firefox, "$('#found').textContent == '90 rows'")
    click(firefox, "#select-all")
    until(firefox, "!$('#confirm').disabled")
    click(firefox, "#confirm")
    until(firefox, "$('#progress').textContent.startsWith('90 of 90')")
    click(firefox, "#undo")
    until(firefox, "$('#progress').textContent == '1 of 90 answered · all saved'")
    assert Store("s.db").answers()["answer"].tolist() == ["dog"]


@pytest.mark.parametrize("is_live", [True, False])
def test_the_player(firefox, review, is_live):
    soundfile, time = pytest.importorskip("soundfile"), np.arange(8_000 * 45) / 8_000
    for i in range(4):
        soundfile.write(f"{i}.wav", 0.3 * np.sin(2 * np.pi * (300 + 99 * i) * time), 8_000)
    write("d.csv", "file,labels\n0.wav,a\n1.wav,b\n2.wav,a|b\n3.wav,a\n")
    if is_live:
        firefox.navigate(review("d.csv", audio="file").address)
    else:
        resolve(read_data("d.csv", audio="file"), preset="pl-knn").write_review("r.html")
        firefox.navigate(Path("r.html").absolute().as_uri())
    until(firefox, "Math.abs($('#content audio')?.duration - 45) < 3")
    click(firefox, "#content audio")  # in the middle of its bar
    until(firefox, "$('#content audio').currentTime > 10")
    press(firefox, "1")
    until(firefox, "$('#progress').textContent.startsWith('1 of 4')")
