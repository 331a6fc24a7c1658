from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from helpers import NAMES, blobs, cli, write_blobs
from plframe import AutoPartialLabelClassifier, CandidateSets, PartialLabelClassifier
from plframe.data.copies import originals
from plframe.io import Dataset
from plframe.labelling import disambiguate, resolve
from plframe.review.audit import Rest, estimate_accuracy, wilson

pytestmark = pytest.mark.slow


def spoilt(n=300, spread=1.0, wrong=15):
    """The first rows are certain of a false class."""
    X, sets, truth = blobs(n, spread=spread)
    rows = [{NAMES[(i + 1) % 3]} if i < wrong else each for i, each in enumerate(sets)]
    return Dataset(X, CandidateSets(rows), truth)


def test_the_queue_has_every_row_and_starts_with_the_errors():
    review = resolve(spoilt(), PartialLabelClassifier()).review()
    assert sorted(review["input_row"]) == list(range(1, 301))
    assert (review["input_row"][:15] <= 15).sum() >= 12 and review["answer"].isna().all()


def test_copies_are_checked_once_and_share_the_answer():
    data = spoilt(100).take(np.tile(np.arange(100), 2))
    review = resolve(data, PartialLabelClassifier()).review()
    assert (review["input_row"][:100] % 100).nunique() == 100
    assert ((review["copy_of"] - review["input_row"])[100:].abs() == 100).all()
    row = int(np.argmax(data.y.mask.sum(axis=1) > 1))
    false = next(iter(data.y[row] - {data.truth[row]}))
    table = disambiguate(data, PartialLabelClassifier(), answers={row: false})
    assert table["label"][[row, row + 100]].tolist() == [false, false]


@pytest.mark.parametrize("width", [2, 9])
def test_equal_rows_of_few_values_are_not_copies(width):
    X = np.random.default_rng(0).integers(2, size=(600, width))
    assert (originals(X) == np.arange(600)).all()


@pytest.mark.parametrize("filler", [np.nan, 0])
def test_rows_without_features_are_not_copies(filler):
    X = blobs(300)[0]
    X[:6] = filler
    assert (originals(X) == np.arange(300)).all()


def test_a_row_that_is_still_open_is_asked_about_again():
    X, _, truth = blobs()
    data = Dataset(X, [{"cat", "dog", "lynx"}, {"cat", "dog"}, *({each} for each in truth[2:])])
    review = resolve(data, PartialLabelClassifier(), answers={0: "not dog", 1: "not cat"}).review()
    assert set(review["input_row"]) == set(range(1, 91)) - {2}


def test_audited_rows_are_random_blind_and_not_repeated():
    resolved = resolve(spoilt(), PartialLabelClassifier())
    review = resolved.review(audit=100)
    drawn = review[review["audit"]]
    assert len(drawn) == 100 and len(review) == review["input_row"].nunique() == 300
    assert drawn[["label", "confidence", "runner_up", "outside"]].isna().all(axis=None)
    assert stats.kstest(drawn["input_row"] / 300, "uniform").pvalue > 0.01
    assert set(resolved.review(100, 1)["input_row"][:100]) != set(drawn["input_row"])


def test_an_audit_needs_a_review_and_enough_rows():
    write_blobs()
    assert "--review" in cli("disambiguate", "pets.csv", "--audit", 5, code=2).output
    refused = cli("disambiguate", "pets.csv", "--audit", 91, "--review", "r.csv", code=2)
    assert "90 unanswered rows" in refused.output


CHANCES = {
    "calibrated": lambda risk: 1 - 0.7 * risk**3,
    "uninformative": lambda risk: 0.75 + 0 * risk,
    "backwards": lambda risk: 0.5 + 0.45 * risk,
}


@pytest.mark.parametrize("reviewed", [0, 200])
@pytest.mark.parametrize("chance", CHANCES)
def test_the_interval_holds_the_accuracy_and_is_no_wider_than_wilsons(chance, reviewed):
    rng, held, widths = np.random.default_rng(1), [], []
    for _ in range(200):
        risk = rng.random(1500)
        right, drawn = rng.random(1500) < CHANCES[chance](risk), rng.permutation(1500)[:100]
        left = np.ones(1500, bool)
        left[drawn] = left[np.argsort(-risk)[:reviewed]] = False
        rest = Rest(risk[left], left.sum(), (~left).sum())
        _, low, high = estimate_accuracy(right[drawn], risk[drawn], np.ones(100), rest, wilson)
        held.append(low <= (right | ~left).mean() <= high)
        plain = stats.binomtest(right[drawn].sum(), 100).proportion_ci(method="wilson")
        widths.append((high - low, plain.high - plain.low))
    assert np.mean(held) >= 0.92
    assert np.less_equal(*np.mean(widths, axis=0))


def test_the_audit_judges_the_labels_written_and_not_its_own_answers():
    data, model = spoilt(600, spread=4, wrong=120), PartialLabelClassifier(predictor="knn")
    first, errors = resolve(data, model, check_outside=False), []
    for seed in range(20):
        review = first.review(100, seed)[:130]
        review["answer"] = data.truth[review["input_row"] - 1]
        resolved = resolve(replace(data, truth=None), model, answers=review, check_outside=False)
        audit, accuracy = resolved.audit(), (resolved.table()["label"] == data.truth).mean()
        assert audit["rows"] == 100 and accuracy < 0.85
        errors.append(audit["accuracy"] - accuracy)
    assert abs(np.mean(errors)) < 0.025 and first.audit() is None


@pytest.mark.parametrize(
    "model", [PartialLabelClassifier(), AutoPartialLabelClassifier(["kernel"])]
)
def test_outside_is_rare_on_true_sets_and_finds_false_ones(model):
    assert disambiguate(spoilt(900, 3.5, wrong=0), model)["outside"].notna().mean() < 0.01
    data = spoilt(600, 1.3, wrong=40)
    outside = disambiguate(data, model)["outside"]
    assert (outside == data.truth)[:40].sum() >= 20 and outside[40:].notna().sum() < 5
