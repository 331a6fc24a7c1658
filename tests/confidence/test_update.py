"""Answers teach with no refit."""

import numpy as np
import pandas as pd
import pytest

from helpers import NAMES, blobs, crowd, expecting
from plframe import AutoPartialLabelClassifier, InputError, PartialLabelClassifier, Votes
from plframe.io import Dataset
from plframe.labelling import resolve
from plframe.model import calibration_error
from reviewers import answers, queue_of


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


@expecting("never occur without")
def test_an_audit_mends_similar_rows():
    X, _, truth = blobs(300)
    sets = [{"cat", "lynx"} if each == "lynx" else {each} for each in truth]
    sets[2] = sets[5] = sets[8] = {"cat"}  # These mislead the fit about every lynx.
    first = resolve(Dataset(X, sets), PartialLabelClassifier())
    review = first.review(30)[:30]
    taught = first.update(review.assign(answer=truth[review["input_row"] - 1]))
    rest = ~taught.table()["answered"]
    assert right(first, truth)[rest].mean() < 0.8 and right(taught, truth)[rest].mean() > 0.95


def wrong_in_one_part(voters):
    """A fit, the same after 300 answers of unknown origin, and the truth."""
    rng, truth = np.random.default_rng(0), np.arange(900) % 2
    X = rng.normal(size=(900, 2)) + 3 * np.c_[truth, np.arange(900) % 3]
    seems = np.where(np.arange(900) % 3 == 0, 1 - truth, truth)
    shape = (900, voters)
    said = np.where(rng.random(shape) < 0.8, seems[:, None], rng.integers(2, size=shape))
    first = resolve(Dataset(X, Votes.from_matrix(said)), AutoPartialLabelClassifier(["kernel"]))
    return first, first.update(answers(np.arange(300), truth)), truth


def test_many_answers_of_unknown_origin_mend_a_part_in_which_the_fit_errs():
    first, taught, truth = wrong_in_one_part(voters=3)
    assert right(taught, truth)[300:].mean() > right(first, truth)[300:].mean() + 0.01


def test_they_overwrite_no_label_of_a_lone_voter_that_the_fit_has_kept():
    first, taught, truth = wrong_in_one_part(voters=1)
    given = first.pooled.fit.labels.mask[np.arange(900), first.pooled.labels]
    kept = np.flatnonzero(given[300:]) + 300
    assert len(kept) > 300 and (taught.pooled.labels == first.pooled.labels)[kept].all()
    assert right(taught, truth)[300:].mean() > right(first, truth)[300:].mean()


def test_the_queues_answers_do_not_lower_the_confidence():
    votes, truth = echoing()
    resolved = first = resolve(votes)
    for _ in range(4):
        resolved = resolved.update(answers(queue_of(resolved)[:50], truth))
    rest = ~resolved.table()["answered"]
    sure = [each.table()["confidence"][rest].mean() for each in (first, resolved)]
    assert sure[1] > sure[0] - 0.005


@expecting("no random sample")
def test_an_audit_shows_a_mistake_that_the_voters_share():
    votes, truth = echoing()
    first, errors = resolve(votes), []
    for each in (first, first.update(answers(range(150), truth, audit=True))):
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


@pytest.mark.slow
def test_the_audit_holds_the_accuracy_after_many_answers_from_the_queue():
    held = []
    for seed in range(40):
        matrix, truth = crowd(1000, skills=(0.7, 0.5, 0.4, 0.3), q=3, seed=seed)
        resolved = resolve(Votes.from_matrix(matrix))
        resolved = resolved.update(
            answers(resolved.review(100)["input_row"][:100] - 1, truth, True)
        )
        resolved = resolved.update(answers(queue_of(resolved)[:300], truth))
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
