import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.utils.estimator_checks import parametrize_with_checks

from helpers import blobs, cli, cli_json, expecting, write_blobs
from plframe import (
    AutoPartialLabelClassifier,
    CandidateSets,
    PartialLabelClassifier,
    PlframeWarning,
    save_model,
)
from plframe.datasets import load
from plframe.evaluation import cross_validate
from plframe.io import load_model
from plframe.model import calibration_error
from plframe.model.auto import race

TWO = ["ipal", "kernel"]


FOLDS = "repeated rows fall into other folds than one row of their weight"
WEIGHTS = {f"check_sample_weight_equivalence_on_{form}_data": FOLDS for form in ("dense", "sparse")}


@parametrize_with_checks(
    [AutoPartialLabelClassifier(TWO, n_jobs=1)], expected_failed_checks=lambda _: WEIGHTS
)
@expecting("cannot be trusted")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_it_is_the_default_and_its_flags_repeat_its_choice():
    write_blobs(spread=2.5)
    record = cli_json("fit", "pets.csv", "-o", "a.plf", "--jobs", 2)
    again = cli("fit", "pets.csv", "-o", "b.plf", "-j", 1, "-v", *shlex.split(record["flags"]))
    assert len(record["trials"]) == 11 and record["flags"] in again.stderr
    assert cli("predict", "a.plf", "pets.csv").stdout == cli("predict", "b.plf", "pets.csv").stdout
    np.testing.assert_array_equal(load_model("a.plf").confidence_, load_model("b.plf").confidence_)


@pytest.mark.parametrize("n", [2, 20])
def test_few_rows_and_a_class_of_one_row(n):
    X, sets, truth = blobs(20, p=0.3)
    with pytest.warns(PlframeWarning, match="cannot be trusted"):
        model = AutoPartialLabelClassifier().fit(X[:n], [{"unique"}, *sets[1:n]])
    assert (
        model.transduction_[0] == "unique" and (model.transduction_[1:] == truth[1:n]).mean() > 0.8
    )
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.filterwarnings("error:.*regression problem")
def test_trees_take_nearly_as_many_classes_as_rows():
    X, labels = np.arange(40.0)[:, None], np.arange(40) % 30
    model = PartialLabelClassifier(predictor="forest:n_estimators=3").fit(X, labels)
    assert (model.predict(X) == labels).all()


def test_a_weak_member_is_dropped_early():
    X, sets, _ = blobs(900, d=3)
    noise = np.random.default_rng(0).normal(size=(900, 150))
    model = AutoPartialLabelClassifier(["pl-knn", "lda-knn"]).fit(np.hstack([X, noise]), sets)
    assert model.weights_ == {"lda-knn": 1} and "dropped after 1" in model.trials_[0]["outcome"]


def test_a_spent_budget_leaves_one_member():
    X, sets, truth = blobs()
    model = AutoPartialLabelClassifier(time_budget=1e-6).fit(X, sets)
    assert list(model.weights_) == ["ipal"] and (model.predict(X) == truth).mean() > 0.9
    assert all("no time" in trial["outcome"] for trial in model.trials_[1:])


def test_on_large_data_the_race_samples_and_still_judges_every_row(monkeypatch):
    monkeypatch.setattr(race, "_MOST_TRAINING_ROWS", 100)
    monkeypatch.setattr(race, "_MOST_SCORED_ROWS", 50)
    X, sets, truth = blobs(900)
    model = AutoPartialLabelClassifier(TWO).fit(X, sets, groups=np.arange(900) // 9)
    assert (model.classes_[model.out_of_fold_proba_.argmax(axis=1)] == truth).mean() > 0.95


def test_confidence_is_calibrated():
    X, sets, truth = blobs(4000, q=4, spread=3, p=0.8)
    model = AutoPartialLabelClassifier(["pl-knn"]).fit(X[:2000], sets[:2000])
    proba, raw = (m.predict_proba(X[2000:]) for m in (model, model.members_["pl-knn"]))
    correct = model.predict(X[2000:]) == truth[2000:]
    assert (
        calibration_error(proba.max(axis=1), correct)
        < 0.06
        < calibration_error(raw.max(axis=1), correct)
    )


@pytest.mark.parametrize("skills", [(0.9, 0.6, 0.4), (0.8, 0.7, 0.5, 0.3, 0.25)])
def test_votes_and_features_beat_the_majority(skills):
    X, _, _ = blobs(600, q=4, spread=2.5)
    rng, truth, votes = np.random.default_rng(0), np.arange(600) % 4, np.zeros((600, 4))
    for skill in skills:
        said = np.where(rng.random(600) < skill, truth, (truth + rng.integers(1, 4, 600)) % 4)
        votes[np.arange(600), said] += 1
    majority = ((votes + 0.1 * rng.random(votes.shape)).argmax(axis=1) == truth).mean()
    model = AutoPartialLabelClassifier(TWO).fit(X, CandidateSets.from_votes(votes))
    assert (model.transduction_ == truth).mean() > majority + 0.05


def test_sets_that_miss_the_truth():
    X, sets, truth = blobs(400, q=4)
    mask = sets.mask.copy()
    rng, rows = np.random.default_rng(0), np.arange(0, 400, 7)
    mask[rows] = np.eye(4, dtype=bool)[(rows + rng.integers(1, 4, len(rows))) % 4]
    missing = CandidateSets(mask, sets.classes)
    strict, lenient = (
        AutoPartialLabelClassifier(TWO, miss_rate=r).fit(X, missing) for r in (0, 0.125)
    )
    assert missing.contains(strict.transduction_).all()
    assert (lenient.transduction_ == truth).mean() > 0.95 > (strict.transduction_ == truth).mean()
    alone = mask.sum(axis=1) == 1
    assert (strict.confidence_[alone].max(axis=1) == 1).all()
    assert (lenient.confidence_[alone].max(axis=1) < 1).all()
    np.testing.assert_allclose(lenient.confidence_.sum(axis=1), 1)


def test_useless_features_earn_no_confidence():
    _, sets, _ = blobs(150, q=4, p=0.8)
    with pytest.warns(PlframeWarning, match="no more often than by chance"):
        model = AutoPartialLabelClassifier().fit(
            np.random.default_rng(0).normal(size=(150, 5)), sets
        )
    assert model.confidence_[sets.mask.sum(axis=1) == 2].max(axis=1).mean() < 0.62


def test_classes_that_always_appear_together_share_their_confidence():
    X, sets, _ = blobs()
    cells = ["|".join(sorted(s | {"puma"} if "lynx" in s else s)) for s in sets]
    pd.DataFrame(X).add_prefix("x").assign(labels=cells).to_csv("pets.csv", index=False)
    fitted = cli("fit", "pets.csv", "-o", "a.plf", "--members", "ipal", "--members", "kernel")
    assert "'lynx', 'puma' always appear together" in fitted.stderr
    model = load_model("a.plf")
    assert [trial["member"] for trial in model.trials_] == TWO
    for proba in (model.confidence_, model.predict_proba(pd.DataFrame(X).add_prefix("x"))):
        np.testing.assert_array_equal(proba[:, 2], proba[:, 3])
        assert proba[:, 2].max() > 0.45


@pytest.mark.slow
def test_on_lost(real_data):
    (scores,) = cross_validate(AutoPartialLabelClassifier(), load("lost"), folds=5).summary()
    assert scores["accuracy"]["mean"] >= 0.84 and scores["calibration_error"] <= 0.08


def test_no_member_wins_by_guessing_rare_candidates():
    X, truth = load_digits(return_X_y=True)
    X, truth, rng = X[:900], truth[:900], np.random.default_rng(0)
    chance = np.tile([0.7] * 5 + [0.15] * 5, (10, 1))  # Half of the classes are in most sets,
    chance[range(5), range(5, 10)] = 0.85  # and each of those brings a rare one along.
    mask = np.eye(10, dtype=bool)[truth] | (rng.random((900, 10)) < chance[truth])
    mask[mask.sum(axis=1) == 1, :2] = True
    auto, ipal = AutoPartialLabelClassifier().fit(X, mask), PartialLabelClassifier().fit(X, mask)
    assert (auto.transduction_ == truth).mean() > (ipal.transduction_ == truth).mean() - 0.01
    assert "dropped: misses the sets too often" in {trial["outcome"] for trial in auto.trials_}


@pytest.mark.slow
def test_a_noisy_race_is_hedged_and_can_be_repeated():
    X, sets, _ = blobs(130, q=4, spread=3.0, p=1)
    model = AutoPartialLabelClassifier().fit(X, sets)
    assert len(model.weights_) > 4
    again = AutoPartialLabelClassifier(model.weights_).fit(X, sets)
    save_model(again, "m.plf")
    np.testing.assert_allclose(load_model("m.plf").predict_proba(X), model.predict_proba(X))
