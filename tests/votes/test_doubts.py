"""Votes that would be misread, or believed, if nothing were said."""

import numpy as np
import pandas as pd
import pytest

from helpers import crowd
from plframe import Votes
from plframe.errors import holding_warnings
from plframe.io import read_data
from plframe.labelling import disambiguate

LONG = {"item": list("xxyyzz"), "annotator": list("pqpqpq"), "label": list("aabbab")}


def read(tmp_path, columns, **options):
    pd.DataFrame(columns).to_csv(path := tmp_path / "data.csv", index=False)
    return read_data(path, **options)


def test_votes_with_one_more_column(tmp_path):
    timed = LONG | {"seconds": [3.5, 1.5, 2.5, 9.5, 4.5, 0.5]}
    with pytest.warns(UserWarning, match="If the rows are votes"):
        read(tmp_path, timed)
    assert read(tmp_path, timed, ignore="seconds").y.items.tolist() == list("xyz")


@pytest.mark.parametrize(
    ("columns", "repeated"),
    [
        ({"question": [1, 1, 2, 2, 3, 3], "annotator": LONG["annotator"]}, "question"),
        ({"doc": [1, 1, 2, 2, 3, 3], "llm": LONG["annotator"]}, "doc"),
        ({"item": [1, 1, 2, 2, 3, 3]}, "item"),
        ({"item": [1, 1, 1, 2, 2, 2], "annotator": list("pppppp"), "draw": [1, 2, 3] * 2}, "item"),
    ],
)
def test_votes_under_other_names(tmp_path, columns, repeated):
    with pytest.warns(UserWarning, match=f"'{repeated}' repeats. If the rows are votes"):
        read(tmp_path, columns | {"label": LONG["label"]})


def test_a_voter_who_is_asked_several_times(tmp_path):
    with pytest.warns(UserWarning, match="If the rows are votes"):
        read(tmp_path, {name: cells * 3 for name, cells in LONG.items()})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "features",
    [{"u": [1.5, 2.5, 0.5, 4.5, 3.5, 9.5]}, {"u": [1, 1, 2, 2, 1, 2], "v": [1, 2, 3, 3, 2, 2]}],
)
def test_a_task_among_the_features_is_no_item(tmp_path, features):
    data = read(tmp_path, {"task": list("xxxyyy"), **features, "label": LONG["label"]})
    assert data.roles["task"] == "categorical feature"


def test_distributions_need_no_flag(tmp_path):
    rows = {name: np.repeat(LONG[name], 2) for name in ("item", "annotator")}
    rows |= {"label": list("ab") * 6, "probability": [0.9, 0.1, 0.7, 0.3, 0.2, 0.8] * 2}
    found, told = read(tmp_path, rows).y, read(tmp_path, rows, probability="probability").y
    assert found.items.tolist() == list("xyz")
    np.testing.assert_array_equal(found.ballots.stated, told.ballots.stated)
    with pytest.warns(UserWarning, match="votes more than once"):
        assert len(read(tmp_path, rows, ignore="probability").y) == 3
    with pytest.warns(UserWarning, match="If the rows are votes"):
        read(tmp_path, rows | {"u": np.arange(12) / 7, "v": np.arange(12) % 5})


def test_minus_one_beside_classes_from_zero(tmp_path):
    with pytest.warns(UserWarning, match="-1 is read as a class"):
        read(tmp_path, {"a1": [0, -1, 1], "a2": [0, 1, -1]}, annotators="a*")


def test_a_total_among_the_counts(tmp_path):
    counts = {"n_a": [1, 3, 0, 2], "n_b": [2, 0, 4, 1], "n_total": [3, 3, 4, 3]}
    with pytest.warns(UserWarning, match="'total' is read as a class"):
        read(tmp_path, counts, votes="n_*")


def test_shares_are_not_a_fraction_of_one_vote(tmp_path):
    data = read(tmp_path, {"u": [0.5, 2.5], "n_a": [0.05, 0.6], "n_b": [0.95, 0.4]}, votes="n_*")
    assert not isinstance(data.y, Votes)
    np.testing.assert_allclose(data.y.prior[0], [0.05, 0.95])


@pytest.mark.parametrize("seed", range(3))
def test_voters_who_answer_at_random(seed):
    votes = Votes.from_matrix(np.random.default_rng(seed).integers(3, size=(90, 3)))
    with pytest.warns(UserWarning, match="no more than chance"):
        disambiguate(votes)


def test_true_labels_saved_as_decimals(tmp_path):
    columns = {"a1": [1, 2, 2], "a2": [1, 2, 1], "truth": [1, None, 2]}
    assert read(tmp_path, columns, annotators="a*").truth.tolist() == ["1", None, "2"]


def test_messages_with_a_greeting_or_a_hash(tmp_path):
    texts = ["Hi,\nwhere is it", "it came late again", "# 1 worst shop ever", "my bill is wrong"]
    with pytest.warns(UserWarning, match="Line 5 of data.csv starts with"):
        data = read(tmp_path, {"message": texts, "labels": ["a", "a", "", "b"]}, text="message")
    assert len(data.X) == 3


def test_voters_with_one_answer_do_not_hide_that_the_others_agree():
    said, truth = crowd(150, (0.6, 0.6, 0.6), q=2)
    votes = Votes.from_matrix(np.c_[said, np.zeros((150, 4), int)])
    with holding_warnings() as held:
        labels = disambiguate(votes)["label"]
    assert (labels == truth).mean() > 0.8
    assert "no-agreement" not in [each.finding.kind for each in held]
