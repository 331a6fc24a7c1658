"""A reviewer who stops as soon as the page lets them has peeked."""

import numpy as np
import pandas as pd
import pytest

from helpers import blobs, crowd
from plframe import Votes
from plframe.io import Dataset
from plframe.labelling import resolve
from plframe.review.audit import wilson
from plframe.review.goal import anytime_interval, progress_to

pytestmark = pytest.mark.slow


def ever_vouches(interval, accuracy, target, n=1000, runs=2000):
    """By the most errors at which each number of rows vouches."""
    most, errors = [], -1
    for rows in range(1, n + 1):
        while errors + 1 < rows and interval(1 - (errors + 1) / rows, rows)[0] >= target:
            errors += 1
        most.append(errors)
    wrong = (np.random.default_rng(0).random((runs, n)) > accuracy).cumsum(axis=1)
    return (wrong <= most).any(axis=1).mean()


@pytest.mark.parametrize("target", [0.8, 0.95])
def test_labels_just_short_of_the_target_are_seldom_vouched_for(target):
    assert ever_vouches(anytime_interval, target - 0.001, target) <= 0.05
    assert ever_vouches(wilson, target - 0.001, target) > 0.07
    assert ever_vouches(anytime_interval, (1 + target) / 2, target) > 0.9


def test_the_whole_loop_vouches_only_for_labels_that_are_good_enough():
    false = 0
    for seed in range(4):
        matrix, truth = crowd(1500, (0.6,) * 3, seed=seed)
        resolved = resolve(Votes.from_matrix(matrix))
        target = (resolved.table()["label"] == truth).mean() + 0.03
        for step in range(60):
            if (goal := progress_to(target, resolved.pooled)).vouched:
                break
            size = round(50 * goal.audit_share)
            review = resolved.review(size, step)[:50]
            resolved = resolved.update(review.assign(answer=truth[review["input_row"] - 1]))
        assert goal.vouched and step < 14
        false += (resolved.table()["label"] == truth).mean() < target
    assert false == 0


@pytest.mark.filterwarnings("ignore:There are no labels at all")
def test_from_nothing_a_rare_class_is_sought_out():
    X, _, truth = blobs(1500, q=4)
    kept = (truth != "wolf") | (np.arange(1500) < 48)  # 1% of the rows
    data = Dataset(X[kept], np.ones((kept.sum(), 4), bool))
    resolved, truth = resolve(data), pd.factorize(truth[kept])[0]
    for _ in range(5):
        review = resolved.review()[:10]
        resolved = resolved.update(review.assign(answer=truth[review["input_row"] - 1]))
    table = resolved.table()
    assert (table["answered"] & (truth == 3)).sum() >= 4 and (table["label"] == truth).mean() > 0.98
