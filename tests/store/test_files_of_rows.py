"""An answer is about a picture or a sound, and not about its file's name."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from plframe import InputError, PlframeWarning, resolve
from plframe.data import Role
from plframe.data.sketches import is_among

N = 12
image = pytest.importorskip("PIL.Image")
soundfile = pytest.importorskip("soundfile")


def picture(path, seed, is_small=False):
    blotches = np.random.default_rng(seed).integers(256, size=(4, 5, 3), dtype=np.uint8)
    drawn = image.fromarray(blotches).resize((640, 480))
    if is_small:
        drawn.resize((100, 75)).save(path, quality=40)
    else:
        drawn.save(path, quality=90)


def recording(path, seed, is_small=False):
    rate = 8_000 if is_small else 16_000
    time = np.arange(rate) / rate
    swell = np.interp(time, np.linspace(0, 1, 8), np.random.default_rng(seed).random(8))
    soundfile.write(path, swell * np.sin(3_000 * time) * (0.3 if is_small else 0.9), rate)


@pytest.fixture(params=[("image", "jpg", picture), ("audio", "wav", recording)], ids=lambda p: p[0])
def job(request):
    """Gives a function that writes a row's file, and one that resolves. Four rows are answered."""
    option, suffix, draw = request.param
    files = [f"{row}.{suffix}" for row in range(N)]
    table = pd.DataFrame({"id": [f"r{row}" for row in range(N)], "file": files})
    table.assign(label=["a", "b", "a|b"] * 4).to_csv("rows.csv", index=False)
    encoder = "pixels:size=4" if option == "image" else "sound"

    def write(row, seed, **how):
        draw(Path(files[row]), seed, **how)

    def run():
        quick = {"preset": "pl-knn", "check_outside": False, option: "file"}
        return resolve("rows.csv", encoder=encoder, store="s.db", **quick)

    for row in range(N):
        write(row, row)
    run().update({f"r{row}": "a" for row in range(4)})
    return write, run


def answered(resolved):
    return np.flatnonzero(resolved.table()["answered"]).tolist()


def test_files_that_are_shrunk_keep_their_answers(job):
    write, run = job
    for row in range(N):
        write(row, row, is_small=True)
    assert answered(run()) == [0, 1, 2, 3]


def test_a_replaced_file_is_asked_about_again_until_it_is_put_back(job):
    write, run = job
    write(2, 100)
    with pytest.warns(PlframeWarning, match="r2"):
        assert answered(run()) == [0, 1, 3]
    write(2, 2)
    assert answered(run()) == [0, 1, 2, 3]


def test_other_files_under_the_same_names_are_refused(job):
    write, run = job
    for row in range(N):
        write(row, 100 + row)
    with pytest.raises(InputError, match="another data set"):
        run()


@pytest.mark.parametrize(
    ("cell", "draw", "stored"),
    [
        ((Role.IMAGE, "a.jpg"), picture, "cea1458ea9fdab78ca885797078677499679bb968a"),
        ((Role.AUDIO, "a.wav"), recording, "67936aa986543321110001368bdeeeffedcbaabbbc"),
    ],
)
def test_a_sketch_that_a_release_stored_still_fits(cell, draw, stored):
    draw(cell[1], 0, is_small=True)
    assert is_among(stored, [cell])
    draw(cell[1], 1)
    assert not is_among(stored, [cell])
