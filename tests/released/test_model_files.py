"""Files written by each release. They are never rewritten."""

import json
import sys

import numpy as np
import pandas as pd
import pytest

from helpers import ROOT, cli, write
from plframe import Notice
from plframe.io import load_model, read_features, save_model

FIXTURES = ROOT / "tests/fixtures"
ROWS = {
    "approximate": "approximate-rows.csv",
    "reading": "reading-rows.csv",
    "text": "text-rows.csv",
}
STORED = sorted(FIXTURES.glob("models-v*/*.plf"))


def assert_predicts_as_it_did(model, path):
    rows = FIXTURES / "models-v1" / ROWS.get(path.stem.partition("-")[0], "rows.csv")
    expected = json.loads(path.with_name("expected.json").read_text())[path.stem]
    proba = model.predict_proba(read_features(rows, model).X)
    np.testing.assert_allclose(
        proba, expected, atol=1e-3 if path.stem in ("predictor-sklearn", "text") else 1e-6
    )


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_model_opens_and_can_be_saved_again(path):
    model = load_model(path)
    assert_predicts_as_it_did(model, path)
    save_model(model, "again.plf")
    assert_predicts_as_it_did(load_model("again.plf"), path)
    np.testing.assert_array_equal(load_model("again.plf").confidence_, model.confidence_)


def test_a_stored_index_is_used_or_its_loss_announced(monkeypatch):
    pytest.importorskip("faiss")
    path = FIXTURES / "models-v1/approximate.plf"
    monkeypatch.setattr(
        np.random, "default_rng", lambda seed, rng=np.random.default_rng: Draws(rng(seed))
    )
    assert_predicts_as_it_did(load_model(path), path)
    monkeypatch.setitem(sys.modules, "faiss", None)
    with pytest.warns(Notice, match="exact and slower"):
        assert_predicts_as_it_did(load_model(path), path)


class Draws:
    """A generator that cannot shuffle, as building a new index would have to."""

    def __init__(self, rng):
        self.normal = rng.normal


@pytest.mark.parametrize("name", ["reading-options", "reading-options-auto"])
def test_a_stored_model_remembers_how_its_file_was_read(name):
    save_model(load_model(FIXTURES / f"models-v1/{name}.plf"), "again.plf")
    write("new.csv", "tag,mass,len,coat\n5,1.900,2,fur\n")
    for path in (FIXTURES / f"models-v1/{name}.plf", "again.plf"):
        assert "--decimal" in cli("predict", path, "new.csv", code=2).stderr
        assert "\n5," in cli("predict", path, "new.csv", "--decimal", ".").stdout


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("release-*/*.plf")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)
def test_a_released_model_keeps_its_sets_taxonomy_and_familiar_rows(path):
    options = ["--all-classes", "--coverage", 0.9, "--min-confidence", 0.8, "--unfamiliar"]
    save_model(load_model(path), "again.plf")
    for model in (path, "again.plf"):
        cli("predict", model, path.with_name(f"{path.stem}-rows.csv"), *options, "-o", "p.csv")
        expected = pd.read_csv(path.with_suffix(".csv"))
        pd.testing.assert_frame_equal(pd.read_csv("p.csv")[list(expected)], expected, atol=1e-3)


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("release-*/with-votes.csv")), ids=lambda path: path.parent.name
)
def test_a_released_model_keeps_its_trust_in_the_voters(path):
    voted = path.with_name("new-votes.csv"), "--join", path.with_name("votes-rows.csv")
    cli("predict", path.with_name("votes.plf"), *voted, "--use-labels", "-o", "p.csv")
    expected = pd.read_csv(path)
    pd.testing.assert_frame_equal(pd.read_csv("p.csv")[list(expected)], expected, atol=1e-3)


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("release-*/with-labels.csv")), ids=lambda path: path.parent.name
)
def test_a_released_model_keeps_its_doubt_in_the_labels(path):
    labelled = path.with_name("mended.plf"), path.with_name("mended-rows.csv"), "--use-labels"
    cli("predict", *labelled, "--all-classes", "-o", "p.csv")
    expected = pd.read_csv(path)
    pd.testing.assert_frame_equal(pd.read_csv("p.csv")[list(expected)], expected, atol=1e-3)
