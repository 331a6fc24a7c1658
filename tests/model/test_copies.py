"""Repeated rows, wild values, coarse labels, and calibration for any composition."""

import numpy as np
import pandas as pd
import pytest

from helpers import blobs, cli, cli_json, expecting, reviews, write_blobs
from plframe import (
    AutoPartialLabelClassifier,
    CandidateSets,
    Notice,
    PartialLabelClassifier,
    PlframeWarning,
    Space,
    Votes,
)
from plframe.data import as_rows
from plframe.datasets import ambiguate
from plframe.evaluation import ShuffledKFold, compare, out_of_fold_proba
from plframe.io import Dataset, load_model, save_model
from plframe.labelling import disambiguate
from plframe.model import calibration_error
from plframe.model.copies import copy_groups
from plframe.space import exact
from plframe_builtins.metrics.gmml import GMML

QUICK = ["ipal", "kernel"]


def noise(copies, jitter=0.0, n=150, d=5):
    rng = np.random.default_rng(0)
    truth, rows = rng.integers(4, size=n), np.tile(np.arange(n), copies)
    X = rng.normal(size=(n, d))[rows] + jitter * rng.normal(size=(len(rows), d))
    return Dataset(X, ambiguate(truth, p=1, r=1)[rows], truth[rows])


def error_of(model, data):
    return calibration_error(model.confidence_.max(axis=1), model.transduction_ == data.truth)


@pytest.mark.parametrize(
    ("copies", "jitter", "d"), [(2, 0, 5), (4, 0, 5), (3, 0.01, 5), (2, 0.1, 60)]
)
@expecting("cannot be trusted")
def test_copies_do_not_vouch_for_each_other(copies, jitter, d):
    once, data = noise(1, d=d), noise(copies, jitter, d=d)
    with pytest.warns(PlframeWarning, match="cannot be trusted"):
        model = AutoPartialLabelClassifier(QUICK).fit(data.X, data.y)
    original = AutoPartialLabelClassifier(QUICK).fit(once.X, once.y)
    assert abs(error_of(model, data) - error_of(original, once)) < 0.03
    with pytest.warns(Notice, match="one fold"):
        proba = out_of_fold_proba(PartialLabelClassifier(), data.X, data.y)
    assert (proba.argmax(axis=1) == data.truth).mean() < 0.35


def test_an_experiment_can_keep_a_papers_folds():
    experiment = {"data": [{"source": noise(4)}], "systems": ["ipal"], "folds": 4}
    joined, apart = (
        compare(experiment | {"join_copies": each}).summary()[0] for each in (True, False)
    )
    assert joined["accuracy"]["mean"] < 0.35 < 0.45 < apart["accuracy"]["mean"]


def test_copies_and_groups_both_stay_whole():
    X, groups = noise(2).X, np.arange(300) // 3
    for train, test in ShuffledKFold(3).split(X, groups=groups):
        assert not {*groups[train]} & {*groups[test]} and not {*train % 150} & {*test % 150}


def test_texts_that_differ_in_case_and_punctuation_are_copies():
    texts = [f"{text} alpha{i} beta{i}" for i, text in enumerate(reviews()[0])]
    groups = copy_groups(as_rows([*texts, *(text.upper() + "!" for text in texts)]))
    assert (groups[:90] == groups[90:]).all() and len(set(groups)) == 90


@pytest.mark.parametrize(("binary", "real"), [(2, 0), (10, 1), (0, 2), (0, 30)])
def test_unrelated_rows_are_left_alone(binary, real):
    rng = np.random.default_rng(0)
    X = np.hstack([rng.integers(2, size=(1500, binary)), rng.normal(size=(1500, real))])
    groups = copy_groups(X)
    assert groups is None or len(set(groups)) > 1490


@pytest.mark.parametrize("preset", ["forest", "ipal"])
@expecting("lie far beyond")
def test_a_wild_value_costs_nothing(preset):
    X, sets, truth = blobs(150, d=2, q=2, spread=0.3)
    X[:, 1] = np.random.default_rng(0).normal(size=150)
    X[0, 0] = 1e12
    with pytest.warns(PlframeWarning, match="far beyond"):
        model = PartialLabelClassifier.from_preset(preset).fit(X, sets)
    save_model(model, "m.plf")
    assert (load_model("m.plf").predict(X) == truth).mean() > 0.95


def test_a_class_that_is_never_alone():
    X, _, truth = blobs()
    sets = [{"lynx", "cat"} if each == "lynx" else {each} for each in truth]
    with pytest.warns(PlframeWarning, match="'lynx' only beside 'cat'"):
        disambiguate(Dataset(X, sets), PartialLabelClassifier())


def test_coarse_labels_on_uneven_classes():
    rng, shares = np.random.default_rng(0), np.tile([0.7, 0.2, 0.1], 3) / 3
    truth = rng.choice(9, 900, p=shares)
    X = (
        rng.normal(size=(9, 20))[truth] * 0.45
        + 4 * np.eye(3, 20)[truth // 3]
        + rng.normal(size=(900, 20))
    )
    fine = rng.random(900) < 0.2
    sets = CandidateSets(
        np.where(fine[:, None], np.eye(9)[truth], np.arange(9) // 3 == truth[:, None] // 3) > 0
    )
    found = {}
    for members in (["kernel"], ["certain"], ["kernel", "certain-kernel"]):
        model = AutoPartialLabelClassifier(members).fit(X, sets)
        found[members[-1]] = (model.transduction_ == truth)[~fine].mean()
    assert found["certain-kernel"] > max(found["kernel"] + 0.05, found["certain"] - 0.02)


def test_a_heat_drops_members_early_and_keeps_the_right_ones():
    X, sets, truth = blobs(2000, spread=2)
    model = AutoPartialLabelClassifier().fit(X, sets)
    assert sum("heat" in trial["outcome"] for trial in model.trials_) == len(model.trials_) - 5
    assert (
        all(trial["rows"] for trial in model.trials_)
        and (model.transduction_ == truth).mean() > 0.95
    )


def test_any_composition_can_be_calibrated():
    (X, sets, truth), (new, _, new_truth) = blobs(900, spread=4), blobs(3000, spread=4, seed=1)
    errors = []
    for calibrate in (False, True):
        model = PartialLabelClassifier(predictor="knn:n_neighbors=1", calibrate=calibrate).fit(
            X, sets
        )
        save_model(model, "m.plf")
        proba = load_model("m.plf").predict_proba(new)
        right = model.classes_[proba.argmax(axis=1)] == new_truth
        errors.append(
            (calibration_error(proba.max(axis=1), right), error_of(model, Dataset(X, truth=truth)))
        )
    assert errors[1][0] < errors[0][0] - 0.05 and errors[1][1] < 0.1


def test_calibration_as_a_flag_and_with_votes():
    write_blobs()
    done = cli_json("fit", "pets.csv", "--preset", "ipal", "--calibrate", "-o", "m.plf")
    assert done["flags"].endswith("--calibrate") and load_model("m.plf").calibrate
    cli("fit", "pets.csv", "--calibrate", "--members", "ipal", "-o", "m.plf")
    X, _, truth = blobs()
    votes = Votes.from_wide(pd.DataFrame({"ann": truth, "bo": np.sort(truth)}))
    model = PartialLabelClassifier(aggregator="blend", calibrate=True).fit(X, votes)
    assert (model.transduction_ == truth).mean() > 0.95


def test_tied_rows_are_not_all_compared(monkeypatch):
    X, sizes = np.random.default_rng(0).integers(2, size=(6000, 2)).astype(float), []
    rank = exact.nearest_among
    monkeypatch.setattr(
        exact, "nearest_among", lambda *given: sizes.append(len(given[2])) or rank(*given)
    )
    found = Space(X, "euclidean").neighbors(5).indices
    for row in (0, 3, 5999):
        same = np.flatnonzero((X[row] == X).all(axis=1))
        assert found[row].tolist() == same[same != row][:5].tolist()
    assert sum(sizes) < 20 * len(X)


def test_gmml_from_neighbours_learns_the_same_metric():
    pytest.importorskip("faiss")
    X, sets, _ = blobs(1500, spread=2)
    model = PartialLabelClassifier("gmml", search="approximate")
    with pytest.warns(Notice, match="GMML takes its pairs"):
        near = model.fit(X, sets).metric_.components_
    every = GMML().fit(model.scaler_.transform(X), sets).components_
    np.testing.assert_allclose(near.T @ near, every.T @ every, atol=0.08)


@pytest.mark.parametrize("d", [1, 2, 5])
def test_rows_that_are_close_by_chance_are_no_copies(d):
    assert copy_groups(np.random.default_rng(0).normal(size=(1000, d))) is None
