"""Folders, archives of them, and Hugging Face's files."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import plframe
from helpers import ROOT, cli, reviews, write
from plframe import InputError, PlframeWarning
from plframe.io import read_data
from plframe.runtime import limits
from plframe.runtime.pictures import Pictures
from plframe.runtime.sounds import Clips

HUB = ROOT / "tests/fixtures/hugging-face"
PETS = [["wolf"], ["cat, house"], ["dog"], ["cat, house"], ["wolf"], None]


def lay_out(folder, *names):
    for number, name in enumerate(names):
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        if path.suffix.lower() in (".png", ".jpg"):
            Image.new("L", (4, 4), number).save(path)
        else:
            path.write_text(f"Text number {number}")
    return folder


def labels(data):
    return [None if mask.all() else sorted(data.y[row]) for row, mask in enumerate(data.y.mask)]


def by_id(data):
    return {name: each and each[0] for name, each in zip(data.ids, labels(data), strict=True)}


@pytest.mark.parametrize(
    "expected",
    [
        {"cat/1.png": "cat", "cat/2019/2.JPG": "cat", "Tit, Blue/1.png": "Tit, Blue"},
        {"train/bus/1.png": "bus", "train/train/1.png": "train", "val/bus/1.png": "bus"},
        {"news-by-train/a/1.png": "a", "news-by-train/b/1.png": "b", "news-by-test/a/1.png": "a"},
        {"train/a/1.png": "a", "train/b/1.png": "b", "predict/1.png": None},
        {"train/audio/1.png": "audio", "train/video/1.png": "video", "holdout/x/1.png": "x"},
        {"blood_test/1.png": "blood_test", "test/1.png": "test"},
        {"bus/1.png": "bus", "train/1.png": "train"},
        {"cat/train/1.png": "cat", "cat/test/1.png": "cat", "dog/train/1.png": "dog"},
        {"pets/train/cat/1.png": "cat", "pets/train/dog/1.png": "dog", "pets/test/1.png": None},
        {"train/a/1.png": "a", "train/b/1.png": "b", "test/images/1.png": None},
        {"cat/1.png": "cat", "dog/1.png": "dog", "unsorted/1.png": None, "1.png": None},
    ],
)
def test_a_subfolder_is_a_class(expected):
    data = read_data(lay_out("photos", *expected))
    assert by_id(data) == expected
    assert [
        Path(path).relative_to(Path("photos").absolute()).as_posix() for path in data.X.image
    ] == [*data.ids]
    assert list(data.X) == ["image"]


def test_hidden_and_stray_files_are_counted():
    lay_out("p", "a/1.png", "b/1.png", "a/._1.png", ".git/x.png", "b/Thumbs.db", "README.txt")
    Path("p/a/again").symlink_to("..")
    notes = " ".join((data := read_data("p")).notes)
    assert len(data.ids) == 2 and "3 hidden files" in notes and "1 stray file in p" in notes
    lay_out("p", *(f"a/{number}.heic" for number in range(5)))
    with pytest.warns(PlframeWarning, match="6 stray files"):
        read_data("p")


def test_two_levels_that_could_each_be_the_classes():
    with pytest.warns(PlframeWarning, match="each has the folders 'cat', 'dog'"):
        read_data(
            lay_out("p", *(f"{a}/{b}/1.png" for a in ("may", "june") for b in ("cat", "dog")))
        )
    texts = lay_out("t", "sport/1.txt", "sport/old/2.txt", "news/1.txt", "about.txt")
    assert [*by_id(read_data(texts)).values()] == ["news", "sport", "sport"]


def test_several_folders_an_archive_and_a_data_sets_name():
    lay_out("digits", "train/a/1.png", "train/b/1.png", "test/a/1.png")
    whole = by_id(plframe.datasets.load("digits"))
    assert by_id(read_data(["digits/train", "digits/test"])) == whole and len(whole) == 3
    assert by_id(read_data(shutil.make_archive("d", "zip", "digits"))) == whole


def test_past_a_limit_nothing_is_read(monkeypatch):
    lay_out("p", "a/1.png", "b/1.png", "b/2.png")
    with zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("a/1.png", bytes(2**28 + 1))
        archive.writestr("b/1.png", "")
    with pytest.raises(InputError, match="over 100 times its size"):
        read_data("bomb.zip")
    monkeypatch.setattr(limits, "MAX_FILES", 3)
    for source in ("p", shutil.make_archive("p", "zip", "p")):
        with pytest.raises(InputError, match="more than 3 files"):
            read_data(source)
    assert not Path("downloads").exists()


def test_a_folder_with_no_classes_says_so():
    with pytest.raises(InputError, match="no subfolder for each class"):
        read_data(lay_out("p", "images/1.png", "images/2.png", "labels.csv"))
    with pytest.raises(InputError, match=r"name the files, as in t/\*.csv"):
        read_data(lay_out("t", "1.csv"))


def test_texts_from_folders_to_predictions():
    texts, _, truth = reviews(36)
    for number, (text, name) in enumerate(zip(texts, truth, strict=True)):
        path = Path(f"new/{number}.txt" if number > 32 else f"docs/{name}/{number}.txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-16" if number % 2 else "utf-8")
    write("docs/notes.txt", "Sorted in May")
    cli("fit", "docs", "--predictor", "kernel", "-o", "m.plf")
    table = plframe.predict("m.plf", "new")
    assert dict(zip(table.id, table.label, strict=True)) == {
        f"{number}.txt": truth[number] for number in (33, 34, 35)
    }
    frame = pd.DataFrame({"message": texts, "label": truth})
    other = plframe.fit(frame, predictor="kernel")
    assert plframe.predict(other, "new").label.tolist() == table.label.tolist()
    assert "Put it outside" in cli("predict", "m.plf", "new", "-o", "new/33.txt", code=2).output


def test_partitions_are_columns():
    frame = pd.DataFrame({"x": [0.5, 1.5, 2.5, 3.5], "site": ["a/b", "c", "c", "c"]})
    frame.assign(label=["cat", "dog", None, "cat"]).to_parquet(
        "t", partition_cols=["site", "label"]
    )
    first = next(Path("t").rglob("*.parquet"))
    first.rename(first.with_name("000000_0"))
    lay_out("t", "_SUCCESS", "_temporary/0.parquet")
    data = read_data("t")
    rows = sorted(zip(data.X.x, data.X.site, labels(data), strict=True))
    assert rows == [
        (0.5, "a/b", ["cat"]),
        (1.5, "c", ["dog"]),
        (2.5, "c", None),
        (3.5, "c", ["cat"]),
    ]


def test_no_file_of_a_parquet_folder_is_left_out_in_silence():
    Path("t").mkdir()
    for name, label in (("a.parquet", "cat"), ("B.PARQUET", "dog"), ("c.pq", "lynx")):
        pd.DataFrame({"x": [len(name) / 2], "label": [label]}).to_parquet(f"t/{name}")
    model = plframe.fit(data := read_data("t"), predictor="knn")
    assert len(data.y.classes) == 3
    lay_out("t", "d.csv", "more/e.parquet")
    for job in (read_data, lambda folder: plframe.predict(model, folder)):
        with pytest.warns(PlframeWarning, match="and not 'd.csv', 'more'"):
            job("t")


def test_class_names_come_from_the_metadata():
    data = read_data(HUB / "texts.parquet")
    assert labels(data) == PETS and list(data.X) == ["text"]
    coarse = read_data(HUB / "texts.parquet", candidates="family", ignore="label")
    assert coarse.y.classes.tolist() == ["canid", "felid"]
    assert labels(read_data(HUB / "sets.parquet"))[::5] == [["dog", "wolf"], None]
    votes = read_data(HUB / "votes.parquet").y
    assert votes.voters.tolist() == ["7", "8"] and sorted(votes[1]) == ["cat, house", "dog"]


def test_a_saved_data_set():
    shutil.copytree(HUB / "saved", "saved")
    shard = next(Path("saved/test").glob("*.arrow"))
    shutil.copy(shard, shard.with_name("cache-1.arrow"))
    data = read_data("saved")
    assert labels(data) == PETS[4:] + PETS[:4] and list(data.X) == ["text"]
    assert labels(read_data("saved/train")) == PETS[:4]


@pytest.mark.parametrize("opened", [Path, pd.read_parquet])
def test_pictures_and_sound_in_the_cells(opened):
    data = read_data(opened(HUB / "pictures.parquet"))
    greys = [picture.getpixel((0, 0))[0] for picture in Pictures([*data.X.img])]
    assert greys == [0, 40, 80, 120, 160, 200] and data.ids is None
    clips = Clips([*read_data(opened(HUB / "sounds.parquet")).X.audio])
    assert [10 * np.abs(np.fft.rfft(x)).argmax() for x, _ in clips] == [*range(500, 3500, 500)]


def cvat(*images):
    return f"<annotations>{''.join(images)}</annotations>"


def test_cvats_pictures_are_found_in_its_archive():
    lay_out("job", "images/Train/1.png", "images/Test/1.png")
    image = '<image name="1.png" subset="{}"><tag label="{}"/></image>'.format
    write("job/annotations.xml", cvat(image("Train", "cup"), image("Test", "fork")))
    for source in ("job", "job/annotations.xml", shutil.make_archive("job", "zip", ".", "job")):
        data = read_data(source)
        assert by_id(data) == {"Train/1.png": "cup", "Test/1.png": "fork"}
        assert [picture.getpixel((0, 0))[0] for picture in Pictures([*data.X.image])] == [0, 1]


def test_an_attribute_of_cvat_is_a_question():
    lay_out(".", "images/1.png", "images/2.png")
    image = (
        '<image name="{}.png"><tag label="{}"><attribute name="kind">{}</attribute></tag></image>'
    )
    write("a.xml", cvat(image.format(1, "thing", "cup"), image.format(2, "thing", "fork")))
    assert labels(read_data("a.xml")) == [["cup"], ["fork"]]
    write("a.xml", cvat(image.format(1, "old", "cup"), image.format(2, "new", "fork")))
    assert labels(data := read_data("a.xml")) == [["old"], ["new"]] and list(data.X) == ["image"]
    assert labels(read_data("a.xml", candidates="kind")) == [["cup"], ["fork"]]
