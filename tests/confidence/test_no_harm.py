"""Correct answers must not spoil the rows that have none, however their rows were chosen."""

import numpy as np
import pytest

from helpers import blobs, crowd
from plframe import AutoPartialLabelClassifier, PartialLabelClassifier, Votes
from plframe.confidence.origins import trace_origins
from plframe.io import Dataset, read_data
from plframe.labelling import fit, predict, resolve
from reviewers import answers, gain, habits, queue_of

pytestmark = pytest.mark.filterwarnings("ignore::plframe.errors.PlframeWarning")


def weak_crowd():
    said, truth = crowd(800, (0.6, 0.5, 0.5), q=2)
    return Dataset(None, Votes.from_matrix(said), truth)


def rules():
    """Each says one class, and many rows have no vote."""
    rng, truth = np.random.default_rng(0), np.arange(800) % 2
    fires = rng.random((800, 6)) < np.where(truth[:, None] == np.arange(6) % 2, 0.4, 0.04)
    return Dataset(None, Votes.from_matrix(np.where(fires, np.arange(6) % 2, -1)), truth)


def voted_clusters():
    said, truth = crowd(600, (0.5, 0.5), q=3)
    return Dataset(blobs(600, spread=2.5)[0], Votes.from_matrix(said), truth)


def clusters():
    return Dataset(*blobs(600, spread=2.5, p=0.9))


def first_fit(data):
    return resolve(data, AutoPartialLabelClassifier(["kernel"]))


@pytest.mark.parametrize("make", [weak_crowd, rules, voted_clusters, clusters])
def test_no_habit_costs_the_other_rows_a_point(make):
    first = first_fit(data := make())
    for habit, rows in habits(first, data.truth):
        assert gain(first, first.update(answers(rows, data.truth)), data.truth) > -1, habit


def test_only_rows_that_follow_the_queue_count_as_its_answers():
    first = first_fit(data := voted_clusters())
    for habit, rows in habits(first, data.truth):
        pooled = first.update(answers(rows, data.truth)).pooled
        queued = trace_origins(pooled.fit, pooled.given).queue.sum()
        assert queued == (len(rows) if habit.startswith("queue, top") else 0), habit


def test_answers_are_traced_to_a_queue_that_changed_as_they_came():
    said, truth = crowd(900, (0.9, 0.9, 0.9, 0.5, 0.5), q=3)
    said[:, :2] = np.where(truth == 2, 1, said[:, :2].T).T  # Two voters take one class for another.
    data = Dataset(blobs(900, spread=4)[0], Votes.from_matrix(said), truth)
    resolved = first = first_fit(data)
    for _ in range(8):
        resolved = resolved.update(answers(queue_of(resolved)[:10], truth))
    assert trace_origins(resolved.pooled.fit, resolved.pooled.given).queue.sum() >= 60
    assert gain(first, resolved, truth) >= 0


def test_rows_that_a_lesson_would_change_beyond_the_limit_come_first():
    said, truth = crowd(900, (0.9, 0.9, 0.9), q=3)
    said[:, :2] = np.where(truth == 2, 1, said[:, :2].T).T  # Two voters take one class for another.
    data = Dataset(blobs(900, spread=3)[0], Votes.from_matrix(said), truth)
    first = resolve(data, PartialLabelClassifier("identity", "none", "knn"))
    after = first.update(answers(queue_of(first)[:100], truth))
    assert after.pooled.lessons.strength < 1 and 0 <= gain(first, after, truth) <= 2
    assert (after.table()["label"] != truth)[queue_of(after)[:20]].mean() > 0.8


def test_corrections_do_not_turn_a_saved_model_against_the_voters():
    data = voted_clusters()
    wrong = np.flatnonzero(first_fit(data).table()["label"] != data.truth)
    scores = []
    for given in (None, answers(wrong, data.truth)):
        model = fit(data, AutoPartialLabelClassifier(["kernel"]), answers=given)
        assert model.votes_.ballots.allowed is None
        scores.append((predict(model, data, use_labels=True)["label"] == data.truth).mean())
    assert scores[1] > scores[0] - 0.01


@pytest.mark.slow
@pytest.mark.parametrize("name", ["votes/polarity", "votes/spam-rules", "machines/boolq"])
def test_on_real_votes_no_habit_costs_two_points(real_data, name):
    folder = real_data / name
    data = read_data(folder / "votes.csv", join=folder / "items.csv")
    first = resolve(Dataset(None, data.y))
    for habit, rows in habits(first, data.truth):
        assert gain(first, first.update(answers(rows, data.truth)), data.truth) > -2, habit
