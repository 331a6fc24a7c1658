import csv
import io
import json
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
from scipy import sparse
from typer.testing import CliRunner

from helpers import NAMES, blobs, cli, cli_json, expecting, reviews, write
from plframe import (
    AutoPartialLabelClassifier,
    InputError,
    Notice,
    PartialLabelClassifier,
    PlframeError,
    PlframeWarning,
)
from plframe.cli import app
from plframe.datasets import ambiguate
from plframe.evaluation import compare, cross_validate
from plframe.io import Dataset, load_model, read_data, read_features, save_model
from plframe.runtime import limits
from plframe.testing import check_component
from plframe_builtins.encoders.tfidf import Tfidf

TEXTS, SETS, TRUTH = reviews()
NEW = reviews(seed=1)[0]
CELLS = ["|".join(sorted(each)) for each in SETS]
IPAL = "--preset", "ipal"


def test_conformance():
    check_component("tfidf", examples=10)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(InputError, match="extra `pretrained`"):
        PartialLabelClassifier(encoder="sentence").fit(TEXTS, SETS)


def test_the_conformance_suite_finds_an_encoder_that_looks_at_its_batch():
    class Centred:
        def fit(self, values):
            return self

        def encode(self, values):
            lengths = np.array([[len(text)] for text in values], dtype=float)
            return lengths - lengths.mean()

    with pytest.raises(AssertionError, match="row by row"):
        check_component(Centred())


@pytest.mark.parametrize(
    "form",
    [
        list,
        np.array,
        pd.Series,
        pl.Series,
        lambda texts: pd.DataFrame({"body": texts}),
        lambda texts: pl.DataFrame({"body": texts}),
    ],
)
def test_any_form_of_text(form):
    model = PartialLabelClassifier().fit(form(TEXTS), SETS)
    save_model(model, "m.plf")
    proba = load_model("m.plf").predict_proba(NEW)
    np.testing.assert_array_equal(proba, model.predict_proba(form(NEW)))
    assert (
        model.classes_[proba.argmax(axis=1)] == TRUTH
    ).mean() > 0.9 and model.n_features_in_ == 1


def test_a_script_without_spaces():
    rng, topics = np.random.default_rng(0), ["猫が鳴く子猫と鼠", "犬が吠える散歩骨", "แมวป่าหิมะป่าไม้"]
    texts = [
        "".join(rng.choice([*"今日はとてもまた"], 5)) + topics[i % 3][rng.integers(4) :][:4]
        for i in range(90)
    ]
    model = PartialLabelClassifier().fit(pd.DataFrame({"body": texts[:60]}), SETS[:60])
    assert (model.predict(texts[60:]) == TRUTH[60:]).mean() > 0.9


def test_empty_text_is_a_missing_value():
    frame = pd.DataFrame({"a": ["", None, " ", *TEXTS[3:]], "b": TEXTS})
    model = PartialLabelClassifier(text=["a", "b"]).fit(frame, SETS)
    proba = model.predict_proba(pd.DataFrame({"b": NEW[:1] * 3, "a": ["", None, np.nan]}))
    assert (proba == proba[0]).all() and proba[0].argmax() == 0
    with pytest.raises(InputError, match="'a' is empty"):
        model.fit(frame.assign(a=""), SETS)
    with pytest.raises(InputError, match="Did you mean 'a'"):
        model.set_params(text="A").fit(frame, SETS)


@pytest.mark.parametrize("telling", ["text", "numbers"])
def test_neither_text_nor_measurements_drown_the_other(telling):
    rng, (texts, sets, truth) = np.random.default_rng(0), reviews(400)
    numbers = blobs(400)[0] if telling == "numbers" else rng.normal(size=(400, 5))
    frame = (
        pd.DataFrame(1000 * numbers)
        .add_prefix("x")
        .assign(body=texts if telling == "text" else rng.permutation(texts))
    )
    model = PartialLabelClassifier(predictor="kernel", text="body").fit(frame[:300], sets[:300])
    assert (model.predict(frame[300:]) == truth[300:]).mean() > 0.9
    variances = model.space_.points.var(axis=0)
    assert variances[:5].sum() == pytest.approx(variances[5:].sum(), rel=0.01)


def test_supplied_embeddings_do_not_drown_measurements():
    X, sets, truth = blobs(300)
    pd.DataFrame(X).add_prefix("x").assign(labels=["|".join(s) for s in sets]).to_csv(
        "t.csv", index=False
    )
    np.save("e.npy", np.random.default_rng(0).normal(size=(300, 384)))
    data = read_data("t.csv", embeddings="e.npy", features="x*")
    model = PartialLabelClassifier.from_preset("pl-knn").fit(data.X[:200], data.y[:200])
    assert (model.predict(data.X[200:]) == truth[200:]).mean() > 0.93


def test_tfidf_is_fitted_inside_each_fold_and_once_for_auto(monkeypatch):
    sizes, fit = [], Tfidf.fit
    monkeypatch.setattr(
        Tfidf, "fit", lambda self, values: sizes.append(len(values)) or fit(self, values)
    )
    result = cross_validate(
        AutoPartialLabelClassifier(["ipal", "pl-knn"]),
        Dataset(TEXTS, SETS, TRUTH),
        folds=3,
        n_jobs=1,
    )
    assert sizes == [60, 60, 60] and result.summary()[0]["accuracy"]["mean"] > 0.9


def test_a_model_of_few_texts_is_calibrated_on_new_ones():
    rng = np.random.default_rng(0)
    words = ["".join(letters) for letters in rng.choice([*"abcdefghijklmnop"], (1500, 6))]
    odds = rng.lognormal(0, 0.4, (2, 1500)) / np.arange(10, 1510)
    truth = rng.integers(2, size=2300)
    texts = [" ".join(rng.choice(words, 12, p=odds[c] / odds[c].sum())) for c in truth]
    model = AutoPartialLabelClassifier(["kernel"]).fit(texts[:300], truth[:300])
    new = model.predict_proba(texts[300:])
    accuracy = (new.argmax(axis=1) == truth[300:]).mean()
    assert accuracy > 0.65 and new.max(axis=1).mean() == pytest.approx(accuracy, abs=0.08)


def test_an_experiment_varies_the_encoder():
    pd.DataFrame(
        {"body": TEXTS, "size": np.arange(90) % 2, "labels": CELLS, "truth": TRUTH}
    ).to_csv("t.csv", index=False)
    system = {"preset": "pl-knn", "encoder": "tfidf", "grid": {"encoder.n_components": [1, 30]}}
    result = compare(
        {"data": {"source": "t.csv", "text": "body"}, "systems": system, "folds": 3}, cache="c"
    )
    poor, good = (entry["accuracy"]["mean"] for entry in result.summary())
    assert poor < 0.6 < 0.85 < good
    result.save("r.html")


@pytest.mark.parametrize(
    "ids",
    [{"item": np.arange(90) * 37 % 101}, {"tweet": 81_211_801 - 7919 * (np.arange(90) * 37 % 101)}],
)
@expecting("looks like an id")
def test_lone_text_is_the_feature_and_a_serial_number_the_id(ids):
    pd.DataFrame({**ids, "body": TEXTS, "labels": CELLS}).to_csv("t.csv", index=False)
    data = read_data("t.csv")
    assert data.X.to_dict("list") == {"body": TEXTS} and data.id_name == next(iter(ids))
    assert "text" in [finding.kind for finding in data.findings]


def test_text_beside_features_is_left_out_until_it_is_named():
    frame = pd.DataFrame({"body": TEXTS, "size": np.arange(90) % 7, "labels": CELLS})
    frame.to_csv("t.csv", index=False)
    with pytest.warns(PlframeWarning, match="free text.*text="):
        assert list(read_data("t.csv").X) == ["size"]
    assert list(read_data("t.csv", text="body").X) == ["body", "size"]
    assert list(PartialLabelClassifier().fit(frame[["body", "size"]], SETS).encoding_.encoders) == [
        "body"
    ]
    assert "no effect" in cli("disambiguate", "t.csv", *IPAL, "--encoder", "tfidf").stderr


def test_text_in_long_format():
    rows = [
        (i, voter, text, label)
        for i, (text, label) in enumerate(zip(TEXTS, TRUTH, strict=True))
        for voter in "ab"
    ]
    pd.DataFrame(rows, columns=["item", "rater", "body", "label"]).to_csv("t.csv", index=False)
    for options in ({}, {"text": "body"}):
        assert read_data("t.csv", item="item", **options).X["body"].tolist() == TEXTS


AWKWARD = ['#1 barks, "fetch"\nand the leash', "", "=1+1 kitten, purrs; whiskers"]


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        as_csv([["body"], *([text] for text in AWKWARD)]),
        as_csv([["id", "Body"], *enumerate(AWKWARD)]),
        "".join(json.dumps({"body": text, "id": i}) + "\n" for i, text in enumerate(AWKWARD)),
    ],
)
def test_predict_reads_raw_text_from_standard_input(content):
    pd.DataFrame({"body": TEXTS, "labels": CELLS}).to_csv("t.csv", index=False)
    cli("fit", "t.csv", *IPAL, "-o", "m.plf")
    result = CliRunner().invoke(app, ["predict", "m.plf", "-"], input=content)
    labels = pd.read_csv(io.StringIO(result.stdout))["label"].tolist()
    assert labels[::2] == ["dog", "cat"] and len(labels) == 3 and "1 empty cell" in result.stderr
    assert "standard input is empty" in cli("predict", "m.plf", "-", code=2).stderr


def test_a_model_fitted_on_a_list_reads_a_file():
    model = PartialLabelClassifier().fit(TEXTS, SETS)
    new = read_features(write("t.csv", as_csv([["body"], *zip(NEW)])), model, text="body")
    assert model.predict(new.X).tolist() == model.predict(NEW).tolist()


def wide(n, d, q=4):
    rng, truth = np.random.default_rng(0), np.arange(n) % q
    columns = np.hstack(
        [rng.integers(d, size=(n, 10)), 40 * truth[:, None] + rng.integers(40, size=(n, 10))]
    )
    X = sparse.csr_array((np.ones(20 * n), (np.arange(n).repeat(20), columns.ravel())), (n, d))
    return X, ambiguate(NAMES[truth], p=0.5), NAMES[truth]


@pytest.mark.slow
@pytest.mark.parametrize("gigabytes", ["1", "1000"])
def test_a_large_sparse_matrix_is_never_made_dense(gigabytes, monkeypatch):
    monkeypatch.setenv("PLFRAME_MEMORY_GB", gigabytes)
    X, sets, truth = wide(5000, 12_000)
    tracemalloc.start()
    with pytest.warns(Notice, match="truncated SVD"):
        model = PartialLabelClassifier().fit(X[:4000], sets[:4000])
    predicted, peak = model.predict(X[4000:]), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (predicted == truth[4000:]).mean() > 0.95 and peak < 8 * 1000 * 12_000
    save_model(model, "m.plf")
    assert load_model("m.plf").predict(X[4000:4005].toarray()).tolist() == predicted[:5].tolist()
    X.data[30] = np.nan
    with pytest.raises(InputError, match="nan in row 1"):
        model.fit(X, sets)


def test_large_sparse_files(monkeypatch):
    monkeypatch.setattr(limits, "MAX_DENSE_CELLS", 10**6)
    X, sets, truth = wide(1200, 6000)
    scipy.io.savemat("t.mat", {"data": X, "partial_target": sets.mask.T * 1.0})
    assert cli_json("compose", "t.mat", *IPAL, "--folds", 3)["covering_rate"]["mean"] > 0.95
    assert cli_json("inspect", "t.mat")["features"] == 6000
    sparse.save_npz("x.npz", X)
    Path("t.csv").write_text("\n".join(["labels", *map("|".join, sets)]))
    cli("fit", "t.csv", "--embeddings", "x.npz", *IPAL, "-o", "m.plf")
    assert (
        pd.read_csv(io.StringIO(cli("predict", "m.plf", "x.npz").stdout))["label"] == truth
    ).mean() > 0.95


def test_an_encoder_of_an_unknown_medium_is_refused():
    class Listener:
        takes = "smell"

        def fit(self, values):
            return self

        def encode(self, values):
            return np.zeros((len(values), 1))

    with pytest.raises(PlframeError, match="smell"):
        PartialLabelClassifier(encoder=Listener()).fit(*reviews()[:2])
