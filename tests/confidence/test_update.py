"""Answers teach with no refit."""

import numpy as np
import pandas as pd
import pytest

from helpers import NAMES, blobs, crowd, expecting
from plframe import AutoPartialLabelClassifier, InputError, PartialLabelClassifier, Votes
from plframe.io import Dataset
from plframe.labelling import resolve
from plframe.model import calibration_error

pytestmark = pytest.mark.slow


def answers(rows, truth, audit=False):
    return pd.DataFrame({"input_row": np.add(rows, 1), "answer": truth[rows], "audit": audit})


def right(resolved, truth):
    return (resolved.table()["label"] == truth).to_numpy()


def echoing(n=1200, seed=0):
    """Three voters who are misled together on a quarter of the items."""
    rng, truth = np.random.default_rng(seed), np.arange(n) % 3
    seems = np.where(rng.random(n) < 0.25, rng.integers(3, size=n), truth)
    said = np.where(rng.random((n, 3)) < 0.8, seems[:, None], rng.integers(3, size=(n, 3)))
    return Votes.from_matrix(said), truth


def test_an_update_adds_to_the_answers_and_leaves_the_old_object():
    X, sets, truth = blobs(spread=3)
    first = resolve(Dataset(X, sets), PartialLabelClassifier(), answers={0: "dog"})
    before = first.table()
    second = first.update({1: "cat"}).update([answers([2, 3], truth), {4: "not dog"}])
    assert np.flatnonzero(second.table()["answered"]).tolist() == [0, 1, 2, 3, 4]
    assert second.table()["label"][:2].tolist() == ["dog", "cat"]
    pd.testing.assert_frame_equal(first.table(), before)
    with pytest.raises(InputError, match="earlier"):
        second.update({1: "dog"})


@expecting("no random sample")
def test_the_order_of_updates_changes_nothing():
    votes, truth = echoing(300)
    one, other = answers(range(40), truth, audit=True), answers(range(40, 70), truth)
    first = resolve(votes)
    both = first.update([other, one]).confidence
    np.testing.assert_allclose(first.update(one).update(other).confidence, both)


def test_a_run_fits_once_and_an_update_never(monkeypatch):
    fits, learn = [], AutoPartialLabelClassifier._learn
    counting = lambda *given: fits.append(1) or learn(*given)  # noqa: E731
    monkeypatch.setattr(AutoPartialLabelClassifier, "_learn", counting)
    X, sets, truth = blobs(150, spread=2)
    given = [answers(range(0, 150, 6), truth), answers(range(1, 150, 6), truth, audit=True)]
    resolved = resolve(Dataset(X, sets), AutoPartialLabelClassifier(["kernel"]), answers=given)
    resolved = resolved.update(answers(range(2, 60, 6), truth))
    assert resolved.audit()["rows"] == 25 and len(resolved.table(coverage=0.9)) == 150
    assert len(fits) == 1


@pytest.mark.parametrize("audit", [False, True])
@expecting("never occur without", "no random sample")
def test_an_answer_mends_similar_rows(audit):
    X, _, truth = blobs(300)
    sets = [{"cat", "lynx"} if each == "lynx" else {each} for each in truth]
    sets[2] = sets[5] = sets[8] = {"cat"}  # These mislead the fit about every lynx.
    first = resolve(Dataset(X, sets), PartialLabelClassifier())
    taught = first.update(answers(range(11, 41), truth, audit))
    assert right(first, truth)[41:].mean() < 0.8 and right(taught, truth)[41:].mean() > 0.95


def test_the_queues_answers_do_not_lower_the_confidence():
    votes, truth = echoing()
    resolved = first = resolve(votes)
    for _ in range(4):
        resolved = resolved.update(answers(resolved.review()["input_row"][:50] - 1, truth))
    rest = ~resolved.table()["answered"]
    sure = [each.table()["confidence"][rest].mean() for each in (first, resolved)]
    assert sure[1] > sure[0] - 0.005


@pytest.mark.parametrize("audit", [False, True])
@expecting("no random sample")
def test_random_answers_show_a_mistake_that_the_voters_share(audit):
    votes, truth = echoing()
    first, errors = resolve(votes), []
    for each in (first, first.update(answers(range(150), truth, audit))):
        sure = each.table()["confidence"].to_numpy()
        errors.append(calibration_error(sure[150:], right(each, truth)[150:]))
    assert errors[1] < 0.06 < errors[0]


def test_corrections_alone_are_not_taken_for_a_sample():
    votes, truth = echoing()
    first = resolve(votes)
    wrong = np.flatnonzero(~right(first, truth) & (first.table()["confidence"] > 0.8))[:40]
    taught = first.update(answers(wrong, truth)).table()
    assert (
        taught["confidence"][~taught["answered"]].mean() > first.table()["confidence"].mean() - 0.02
    )


def test_the_audit_holds_the_accuracy_after_many_answers_from_the_queue():
    held = []
    for seed in range(40):
        matrix, truth = crowd(1000, skills=(0.7, 0.5, 0.4, 0.3), q=3, seed=seed)
        resolved = resolve(Votes.from_matrix(matrix))
        resolved = resolved.update(
            answers(resolved.review(100)["input_row"][:100] - 1, truth, True)
        )
        resolved = resolved.update(answers(resolved.review()["input_row"][:300] - 1, truth))
        audit = resolved.audit()
        held.append(audit["low"] <= right(resolved, truth).mean().round(6) <= audit["high"])
    assert np.mean(held) >= 0.92


def test_an_audit_of_noise_cannot_vouch_for_itself():
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(600, 40)), NAMES[rng.integers(2, size=600)]
    sets = [{"cat", "dog"}] * 590 + [{each} for each in truth[590:]]
    first = resolve(Dataset(X, sets), PartialLabelClassifier())
    taught = first.update(answers(range(0, 600, 3), truth, audit=True))
    assert taught.audit()["low"] < right(taught, truth).mean() < taught.audit()["high"] < 0.8
