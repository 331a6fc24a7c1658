"""Splits, generators, scores and other people's estimators."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, f1_score, log_loss, zero_one_loss
from sklearn.model_selection import KFold

from helpers import blobs, builtin, cli, cli_json, write_blobs
from plframe import (
    CandidateSets,
    ComponentError,
    InputError,
    PartialLabelClassifier,
    PlframeWarning,
)
from plframe.datasets import load
from plframe.evaluation import compare, covering_rate, cross_validate
from plframe.io import Dataset
from plframe.testing import check_component

DATA = Dataset(*blobs(spread=2.5), name="blobs")
KNN = PartialLabelClassifier.from_preset("pl-knn")


def run(systems="pl-knn", **keys):
    return compare({"data": [{"source": DATA}], "systems": systems, **keys})


def rows_by_fold(result):
    frame = result.predictions()
    return [set(rows - 1) for _, rows in frame.groupby("fold")["input_row"]]


def test_repeated_hold_out():
    write_blobs(truth=True, spread=3)
    found = cli_json("compose", "pets.csv", "--preset", "ipal", "--holdout", 0.3, "--repeats", 4)
    assert [(fold["n_train"], fold["n_test"]) for fold in found["per_fold"]] == [(63, 27)] * 4
    assert found["accuracy"]["std"] > 0
    assert len({frozenset(rows) for rows in rows_by_fold(run(holdout=0.5, repeats=3))}) == 3


def test_a_hold_out_keeps_groups_whole():
    data = Dataset(*blobs(), groups=np.arange(90) // 9)
    for rows in rows_by_fold(cross_validate(KNN, data, holdout=0.3, repeats=3)):
        assert np.bincount(np.array([*rows]) // 9).tolist().count(9) == len(rows) / 9 == 3


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"holdout": 50}, "below 1"),
        ({"holdout": 0.5, "folds": 3}, "Give one"),
        ({"folds": [([0, 1, 2], [2, 3])]}, "none in both"),
        ({"folds": [([0, 1], [900])]}, "row numbers"),
        ({"scores": ["acuracy"]}, "accuracy"),
        ({"ambiguate": "flop"}, "flip"),
    ],
)
def test_wrong_protocols(keys, message):
    with pytest.raises(InputError, match=message):
        run(**keys)


@pytest.mark.parametrize("folds", [KFold(3), list(KFold(3).split(DATA.X)), np.arange(90) // 30])
def test_folds_from_python(folds):
    assert rows_by_fold(run(folds=folds)) == [set(range(i, i + 30)) for i in (0, 30, 60)]


def test_folds_from_a_column():
    write_blobs(truth=True)
    marks = ["a", "b", "train", "a", "b"] * 18
    pd.read_csv("pets.csv", dtype=str).assign(part=marks).to_csv("pets.csv", index=False)
    cli("compare", "pets.csv", "--fold", "part", "--preset", "ipal", "--predictions", "p.csv")
    found = pd.read_csv("p.csv")
    assert len(found) == 72 and (found["id"] == found["input_row"] - 1).all()
    assert [marks[row] for row in found["id"]] == found["fold"].tolist()
    assert load("pets.csv", fold="part").X.shape[1] == 5


def test_repeats_on_a_files_own_split_vary_the_seed():
    (X, sets, truth), (new, _, labels) = blobs(spread=3), blobs(300, spread=3, seed=1)
    number = {"train_y": np.unique(truth, return_inverse=True)[1]}
    number["test_y"] = np.unique(labels, return_inverse=True)[1]
    np.savez("d.npz", train_X=X, train_candidates=sets.mask, test_X=new, **number)
    command = "compose", "d.npz", "--predictor", "forest:n_estimators=2"
    assert cli_json(*command, "--repeats", 4)["accuracy"]["std"] > 0
    assert "0.000" not in cli(*command).stdout
    # Seeds on one split are no evidence that a difference holds on other data.
    result = compare({"data": "d.npz", "systems": ["ipal", "pl-knn"], "repeats": 3})
    assert result.summary()[1]["test"] is None


def test_predictions_give_back_the_scores():
    result = run(["ipal", "pl-knn"], folds=3)
    frame = result.predictions()
    right = (frame["label"] == frame["truth"]).groupby([frame["system"], frame["fold"]]).mean()
    assert right.tolist() == [f["accuracy"] for each in result.summary() for f in each["folds"]]


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind in ("generator", "score") for name in builtin(kind)]
)
def test_conformance(kind, name):
    check_component(name, kind)


def test_flip_draws_each_false_class_by_its_own_coin():
    data = load("digits", ambiguate="flip:probability=0.3")
    false = data.y.mask.sum(axis=1) - 1
    assert data.y.contains(data.truth).all()
    assert (false.mean(), false.var()) == pytest.approx((2.7, 1.89), abs=0.2)
    data = load("digits", ambiguate="flip:probability=0,at_least_one=true")
    assert (data.y.mask.sum(axis=1) == 2).all()


def test_plain_functions_generate_and_score():
    def with_the_first(truth, n_classes, X, rng):
        return np.isin(np.arange(n_classes), 0) | (np.arange(n_classes) == truth[:, None])

    def set_size(candidates):
        return candidates.sum(axis=1).mean()

    result = run(ambiguate=with_the_first, scores=[set_size, balanced_accuracy_score], folds=3)
    (entry,), frame = result.summary(), result.predictions()
    assert entry["setting"] == "with_the_first"
    assert entry["scores"]["set_size"]["mean"] == pytest.approx(5 / 3)
    each = [balanced_accuracy_score(f["truth"], f["label"]) for _, f in frame.groupby("fold")]
    assert entry["scores"]["balanced_accuracy_score"]["mean"] == pytest.approx(np.mean(each))


def test_a_faulty_generator_or_score_is_named():
    def nothing(truth, n_classes, X, rng):
        return np.zeros((len(truth), n_classes), bool)

    def words(truth, predicted):
        return "good"

    with pytest.raises(ComponentError, match=r"nothing.*row 0"):
        run(ambiguate=nothing)
    with pytest.raises(ComponentError, match="words"):
        cross_validate(KNN, DATA, scores=[words])


def test_scores_are_cached_by_their_parameters():
    def within(tolerance):
        score = f"within:tolerance={tolerance}"
        found = cli_json("compare", "digits", "--preset", "pl-knn", "--folds", 2, "--score", score)
        return found["results"][0]["scores"][score]["mean"], found["results"][0]["accuracy"]["mean"]

    assert within(9)[0] == 1 and within(0)[0] == within(0)[1] < 1


class Centroids(BaseEstimator):
    """As research code is written: it takes the mask, and predicts column numbers."""

    def __init__(self, power=1):
        self.power = power

    def fit(self, X, y):
        weights = (np.asarray(y) / np.asarray(y).sum(axis=1, keepdims=True)) ** self.power
        self.centres_ = weights.T @ X / weights.sum(axis=0)[:, None]
        return self

    def predict(self, X):
        return ((X[:, None] - self.centres_) ** 2).sum(axis=2).argmin(axis=1)


def test_any_estimator_can_be_compared():
    tuned = {"name": "tuned", "model": Centroids(), "tune": {"power": [1, 8]}}
    result = run([Centroids(), LogisticRegression(), tuned, "pl-knn"], folds=3)
    assert [each["system"] for each in result.summary()][:2] == ["Centroids", "LogisticRegression"]
    for each in result.summary():
        assert each["accuracy"]["mean"] > 0.65 and each["disambiguation_accuracy"]["mean"] > 0.8
    result.save("r.html")
    with pytest.raises(InputError, match="instance"):
        run([{"model": Centroids}])


def marked(*marks):
    write_blobs(truth=True, spread=3)
    table = pd.read_csv("pets.csv", dtype=str).assign(part=np.resize(marks, 90))
    table.to_csv("pets.csv", index=False)
    return "pets.csv", "--fold", "part", "--preset", "pl-knn"


def test_only_rows_marked_test_are_tested():
    given = marked("Train", "val", "TEST")
    found = cli_json("compare", *given)
    assert found["folds"] == 1
    assert [(f["n_train"], f["n_test"]) for f in found["results"][0]["folds"]] == [(60, 30)]
    assert "±" not in cli("compare", *given, "--repeats", 3).stdout
    assert "test folds too" in cli("fit", *given, "-o", "m.plf").stderr
    assert "split of its own" in cli("compose", *given, "--folds", 5).stderr
    assert "trian" in cli("compare", *marked("train", "trian", "test"), code=2).stderr
    assert "train and test" in cli("compare", *marked(True, False), code=2).stderr


def test_predictions_keep_the_users_fold_names_and_rows():
    cli("compare", *marked(*range(1, 13)), "--predictions", "p.csv")
    found = pd.read_csv("p.csv")
    assert (found["fold"] == found["id"] % 12 + 1).all() and found["fold"].is_monotonic_increasing
    data = {"source": "pets.csv", "rows": 40, "ignore": "part"}
    sampled = compare({"data": data, "systems": "ipal", "folds": 2}).predictions()
    assert (sampled["id"].astype(int) == sampled["input_row"] - 1).all()


def test_given_folds_that_part_copies_are_reported():
    twice = DATA.take(np.tile(np.arange(90), 2))
    with pytest.warns(PlframeWarning, match="180 rows from a copy"):
        cross_validate(KNN, twice, folds=KFold(2))


def test_scikit_learns_scores_keep_their_meaning():
    scores = [
        "accuracy",
        zero_one_loss,
        log_loss,
        partial(f1_score, average="macro"),
        covering_rate,
    ]
    result = run(["pl-knn", "sure"], scores=scores, folds=3)
    first, second = result.summary()
    assert first["scores"]["log_loss"]["mean"] > 0
    assert first["accuracy"]["mean"] != second["accuracy"]["mean"]
    result.save("t.md")
    table = Path("t.md").read_text("utf-8").splitlines()
    rows = [line.split("|") for line in table if line.startswith("| blobs")]
    assert ["**" in cell for cell in rows[0]] == ["**" in cell for cell in rows[1]]
    assert "F1 score (average=macro)" in str(result) and "lower is better" in str(result)


def test_a_functions_parameter_can_be_swept():
    def coins(truth, n_classes, X, rng, q):
        return (rng.random((len(truth), n_classes)) < q) | (np.arange(n_classes) == truth[:, None])

    found = run(ambiguate={"generator": coins, "q": [0.1, 0.5]}, folds=2).summary()
    assert [each["setting"] for each in found] == ["coins:q=0.1", "coins:q=0.5"]


class Named(Centroids):
    """It predicts the classes themselves, and never the last."""

    def fit(self, X, y):
        self.names_ = y.classes
        return super().fit(X, y)

    def predict(self, X):
        return self.names_[super().predict(X).clip(max=1)]


def test_classes_that_count_from_one_are_not_taken_for_columns():
    X, sets, _ = blobs(300, p=0.3)
    data = Dataset(X, CandidateSets(sets.mask, [1, 2, 3]), np.arange(300) % 3 + 1)
    scores = [cross_validate(m, data, folds=3).summary()[0] for m in (Named(), Centroids())]
    assert [each["accuracy"]["mean"] for each in scores] == pytest.approx([2 / 3, 1], abs=0.02)
