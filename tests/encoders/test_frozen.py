"""Pictures, the cache and the cluster, with a small frozen encoder from a plugin."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from helpers import NAMES, cli, cli_json, write
from plframe import InputError, PartialLabelClassifier, PlframeWarning
from plframe.io import load_model, read_data
from plframe.labelling import predict
from plframe.runtime.pictures import Pictures
from plframe.testing import check_component

PLUGIN = """
import os
import numpy as np
import plframe

class Corners:
    takes = "image"

    def fit(self, values):
        return self

    def fingerprint(self):
        return "corners " + os.environ.get("REVISION", "1")

    def encode(self, values):
        log = os.environ["LOG"]
        if os.path.exists(log) and os.path.getsize(log) >= int(os.environ.get("STOP_AT", 10**9)):
            raise KeyboardInterrupt
        with open(log, "a") as stream:
            stream.write(os.environ.get("WHO", ".") * len(values))
        return np.array([np.asarray(each.resize((2, 2))).ravel() for each in values], dtype=float)

@plframe.hookimpl
def plframe_components():
    return [plframe.Component("encoder", "corners", __name__ + ":Corners")]
"""
COMMON = "album/t.csv", "--image", "file", "--encoder", "corners", "--preset", "pl-knn"
TRUTH = NAMES[np.arange(70) % 3]


@pytest.fixture(autouse=True)
def album(install_plugin, monkeypatch, tmp_path):
    install_plugin("corners", PLUGIN)
    monkeypatch.setenv("LOG", str(tmp_path / "log"))
    Path("album/pics").mkdir(parents=True)
    rng = np.random.default_rng(0)
    for i in range(70):
        pixels = rng.integers(100, size=(12, 16, 3)) + 150 * np.eye(3, dtype=int)[i % 3]
        Image.fromarray(pixels.astype(np.uint8)).save(f"album/pics/{i}.png")
    labels = np.where(np.arange(70) % 4, TRUTH, "cat|dog|lynx")
    pd.DataFrame({"file": [f"pics/{i}.png" for i in range(70)], "labels": labels}).to_csv(
        "album/t.csv", index=False
    )


def encoded():
    return Path("log").read_text() if Path("log").exists() else ""


def test_from_photographs_to_a_model_and_to_new_ones():
    cli("fit", *COMMON, "-o", "m.plf")
    cli(
        "predict",
        "m.plf",
        write("new.csv", "file\nalbum/pics/1.png\nalbum\\pics\\5.png\n"),
        "-o",
        "out.csv",
    )
    assert pd.read_csv("out.csv")[["file", "label"]].to_numpy().tolist() == [
        ["album/pics/1.png", "dog"],
        ["album\\pics\\5.png", "lynx"],
    ]
    assert load_model("m.plf").predict([Path("album/pics/0.png")]).tolist() == ["cat"]
    check_component("corners", examples=5)


def test_paths_are_pointed_out_and_not_just_called_ids():
    with (
        pytest.raises(InputError, match="paths of pictures"),
        pytest.warns(PlframeWarning, match="`image=`"),
    ):
        read_data("album/t.csv")


def test_each_picture_is_encoded_once_by_content_and_revision(monkeypatch):
    assert cli_json("compose", *COMMON, "--folds", 5)["covering_rate"]["mean"] == 1
    cli("disambiguate", *COMMON)
    assert len(encoded()) == 70
    Image.new("RGB", (9, 9), "red").save("album/pics/0.png")
    Path("album/pics/1.png").write_bytes(Path("album/pics/4.png").read_bytes())
    cli("fit", *COMMON, "-o", "m.plf")
    assert len(encoded()) == 71
    monkeypatch.setenv("REVISION", "2")
    result = cli("predict", "m.plf", "album/t.csv")
    assert "by corners 1 in training, but that is now corners 2" in result.stderr
    assert len(encoded()) == 71 + 69


def test_an_experiments_cache_knows_the_pictures():
    def cells():
        cli("compare", *COMMON, "--folds", 2, "-j", 1)
        return len(list(Path(".plframe-cache").iterdir()))

    assert [cells(), cells()] == [2, 2]
    Image.new("RGB", (9, 9), "red").save("album/pics/0.png")
    assert cells() == 4


def test_an_interrupted_run_resumes(monkeypatch):
    monkeypatch.setenv("STOP_AT", "64")
    cli("disambiguate", *COMMON, code=130)
    monkeypatch.delenv("STOP_AT")
    assert len(encoded()) == 64
    cli("disambiguate", *COMMON)
    assert len(encoded()) == 70


def test_a_damaged_cache_costs_only_time():
    first = cli("disambiguate", *COMMON)
    next(Path("downloads/embeddings").iterdir()).write_bytes(b"damaged" * 500)
    again = cli("disambiguate", *COMMON)
    assert again.stdout == first.stdout and "cannot be kept" in again.stderr


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (Path.unlink, "does not exist"),
        (lambda path: path.write_bytes(path.read_bytes()[:-200]), "damaged"),
        (lambda path: path.write_text("<html>"), "is not JPEG, PNG"),
        (lambda path: Image.new("1", (9000, 9000)).save(path), "over 80,000,000 pixels"),
        (lambda path: Image.new("1", (20_000, 10_000)).save(path), "over 80,000,000 pixels"),
    ],
)
def test_a_bad_picture_is_named_before_any_is_encoded(spoil, message):
    spoil(Path("album/pics/68.png"))
    error = cli("fit", *COMMON, "-o", "m.plf", code=2).stderr
    assert "t.csv, line 70, column 'file'" in error and "68.png" in error and message in error
    with pytest.raises(InputError, match=f"Row 68.*{message}"):
        PartialLabelClassifier(encoder="corners").fit(
            [f"album/pics/{i}.png" for i in range(70)], TRUTH
        )
    assert not encoded()


def test_every_mode_gives_the_clean_picture():
    grey = np.linspace(0, 255, 24).reshape(4, 6).astype(np.uint8)
    clean, exif = Image.fromarray(grey).convert("RGB"), Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    clean.transpose(Image.Transpose.ROTATE_90).save("turned.png", exif=exif)
    clean.convert("L").save("grey.png")
    Image.fromarray(grey.astype(np.uint16) * 257).save("deep.png")
    clean.convert("CMYK").save("cmyk.tif")
    clean.quantize().save("palette.gif")
    Image.fromarray(np.dstack([0 * grey] * 3 + [255 - grey])).save("clear.png")
    for picture in Pictures(
        ["turned.png", "grey.png", "deep.png", "cmyk.tif", "palette.gif", "clear.png"]
    ):
        np.testing.assert_array_equal(np.asarray(picture), np.asarray(clean))


@pytest.mark.slow
def test_a_cluster_encodes_and_predicts_as_we_do(cluster, monkeypatch):
    address, _ = cluster(WHO="w")
    cli("fit", *COMMON, "-o", "remote.plf", "--scheduler", address)
    assert encoded() == "w" * 70
    monkeypatch.setenv("PLFRAME_CACHE", "other")
    cli("fit", *COMMON, "-o", "local.plf")
    assert Path("remote.plf").read_bytes() == Path("local.plf").read_bytes()
    model, paths = load_model("local.plf"), [f"album/pics/{i % 70}.png" for i in range(5000)]
    local = predict(model, paths)
    monkeypatch.setattr(PartialLabelClassifier, "_predict", None)  # So it must be the workers.
    pd.testing.assert_frame_equal(predict(model, paths, scheduler=address), local)
