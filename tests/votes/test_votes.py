"""`Votes` in Python, and the classifiers that learn from them."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV, train_test_split

from helpers import blobs, crowd, expecting
from plframe import (
    AutoPartialLabelClassifier,
    CandidateSets,
    InputError,
    PartialLabelClassifier,
    PlframeWarning,
    Votes,
)
from plframe.evaluation import ShuffledKFold, compare, cross_validate
from plframe.io import Dataset, load_model, save_model
from plframe.labelling import aggregate, disambiguate, voter_report
from plframe.model import calibration_error
from plframe_builtins.aggregators.blend import Blend

MATRIX, TRUTH = crowd(600, share=0.35)
X, VOTES = blobs(600, q=4, spread=2)[0], Votes.from_matrix(MATRIX)
LONG = (
    pd.DataFrame(MATRIX)
    .stack()
    .rename_axis(["task", "worker"])
    .reset_index(name="label")
    .query("label >= 0")
)


def auto(**settings):
    return AutoPartialLabelClassifier(["pl-knn", "kernel"], **settings)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Votes.from_long(LONG.sample(frac=1, random_state=0), items=range(600)),
        lambda: Votes.from_long(pl.from_pandas(LONG), items=range(600)),
        lambda: Votes.from_long(
            LONG.astype({"task": float}).rename(columns={"worker": "who"}),
            voter="who",
            items=list(map(str, range(600))),
        ),
        lambda: Votes.from_wide(pd.DataFrame(MATRIX).replace(-1, np.nan)),
        lambda: Votes.from_wide(pd.DataFrame(MATRIX).map(lambda c: [c] * (c >= 0))),
        lambda: Votes.from_matrix(MATRIX + 1, abstain=0),
        lambda: pickle.loads(pickle.dumps(VOTES)),
    ],
)
def test_every_form_gives_the_same_votes(make):
    votes = make()
    assert votes.classes.dtype.kind == "i" and len(votes.voters) == 6
    np.testing.assert_allclose(aggregate(votes), aggregate(VOTES), atol=1e-5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Votes([1, 2], ["a"], ["x"]), "one length"),
        (lambda: Votes([1, None], ["a", "b"], ["x", "y"]), "Vote 1 .* no item"),
        (lambda: Votes(["A"], ["a"], ["x"], items=["a"]), "lacks 1 item.*'A'.*case"),
        (lambda: Votes([1], ["a"], ["x"], items=[1, 1.0]), "twice"),
        (lambda: Votes([1], ["a"], [None]), "no vote"),
        (lambda: Votes([1], ["a"], ["x"], classes=["y", "z"]), "not among the classes"),
        (lambda: Votes.from_long(LONG.rename(columns={"task": "photo"})), "item="),
        (lambda: voter_report(CandidateSets(VOTES)), "not votes"),
        (lambda: auto().fit(None, VOTES), "no features"),
        (
            lambda: auto().fit(X[:3], Votes.from_matrix([[0, 1], [-1, -1], [-1, -1]])),
            "at least two",
        ),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_a_voter_counts_once_an_item():
    with pytest.warns(
        PlframeWarning, match=r"'ann' votes more than once on the item 'x' \(3 repeats"
    ):
        votes = Votes(list("xxxxyy"), ["ann", "ann", "ann", "bo", "bo", "bo"], list("aaabab"))
    assert votes.votes.tolist() == [[1, 1], [0.5, 0.5]]


def test_rows_of_x_and_items_must_line_up():
    votes, frame = (
        Votes(list("bac"), list("uuu"), [0, 1, 0]),
        pd.DataFrame({"x": [1, 2, 3]}, list("abc")),
    )
    with pytest.raises(InputError, match="another order"):
        PartialLabelClassifier().fit(frame, votes)
    with pytest.warns(PlframeWarning, match="items="):
        PartialLabelClassifier().fit(frame.to_numpy(), votes)
    assert Votes([2, 0, 1], list("uuu"), list("abc")).items.tolist() == [0, 1, 2]


def test_votes_survive_scikit_learns_splitters():
    _, part, _, rows = train_test_split(VOTES, np.arange(600), random_state=0)
    assert isinstance(part, Votes) and part.items.tolist() == rows.tolist()
    np.testing.assert_array_equal(
        part.ballots.counts.toarray(), VOTES.ballots.counts.toarray()[rows]
    )
    model, grid = PartialLabelClassifier(aggregator="accuracy"), {"aggregator__max_iter": [1, 3]}
    search = GridSearchCV(model, grid, cv=ShuffledKFold(2), error_score="raise").fit(X, VOTES)
    assert (search.predict(X) == TRUTH).mean() > 0.8


def test_features_and_voters_help_each_other():
    model, voted = auto().fit(X, VOTES), VOTES.voted
    right, alone = model.transduction_ == TRUTH, aggregate(VOTES).argmax(axis=1) == TRUTH
    assert right[voted].mean() > alone[voted].mean() + 0.1 and right[~voted].mean() > 0.75
    assert calibration_error(model.confidence_.max(axis=1), right) < 0.06
    overruled = ~VOTES.contains(model.transduction_)
    assert overruled.sum() > 30 and right[overruled].mean() > 0.75
    assert VOTES.contains(auto(miss_rate=0).fit(X, VOTES).transduction_).all()


def test_with_one_vote_an_item_only_features_can_judge_the_voters():
    voter = np.arange(600) // 4 % 6
    votes = Votes(range(600), voter, crowd(600)[0][np.arange(600), voter])
    judged = voter_report(votes, auto().fit(X, votes).confidence_).sort_values("voter")["accuracy"]
    assert judged[:2].min() > 0.7 > 0.45 > judged[4:].max()
    assert np.ptp(voter_report(votes)["accuracy"]) < 0.05


def test_unvoted_items_that_are_unlike_the_rest_are_reported(recwarn):
    auto().fit(X, VOTES)
    assert not [warning for warning in recwarn if "unlike" in str(warning.message)]
    with pytest.warns(PlframeWarning, match="no vote are unlike"):
        auto().fit(X, Votes.from_matrix(np.where(X[:, 4:] > 0, -1, MATRIX)))


def test_useless_features_overrule_nothing():
    noise = np.random.default_rng(0).normal(size=X.shape)
    model, alone = auto().fit(noise, VOTES), aggregate(VOTES)
    assert (model.transduction_ == alone.argmax(axis=1))[VOTES.voted].mean() > 0.97
    assert (
        model.confidence_[~VOTES.voted].max() < 0.4
        and model.predict_proba(noise).max(axis=1).mean() < 0.4
    )


def test_compositions_use_the_vote_shares_unless_told_otherwise():
    plain, as_sets = (PartialLabelClassifier().fit(X, y) for y in (VOTES, CandidateSets(VOTES)))
    np.testing.assert_array_equal(plain.confidence_, as_sets.confidence_)
    assert not plain.confidence_[~VOTES.mask].any()
    weighed = PartialLabelClassifier(predictor="clpl", aggregator="blend").fit(X, VOTES)
    assert weighed.confidence_.min() > 0 and (weighed.predict(X) == TRUTH).mean() > 0.85
    assert (weighed.transduction_ == TRUTH).mean() > (plain.transduction_ == TRUTH).mean() + 0.05


def test_saving_keeps_the_aggregator():
    model = auto(aggregator=Blend(weight=0.5)).fit(X, VOTES)
    save_model(model, "m.plf")
    loaded = load_model("m.plf")
    assert (
        loaded.aggregator == "blend:weight=0.5"
        and "--aggregator blend:weight=0.5" in loaded.flags()
    )
    np.testing.assert_array_equal(loaded.fit(X, VOTES).confidence_, model.confidence_)


@expecting("no better than chance")
def test_votes_with_no_features():
    table = disambiguate(VOTES)
    assert table["item"].tolist() == list(range(600))
    assert table["label"].tolist() == aggregate(VOTES).argmax(axis=1).tolist()


def test_scores_say_what_they_rest_on_and_skip_items_with_no_vote():
    truth = np.where(np.arange(600) < 50, TRUTH, None)
    contrary = Votes.from_matrix(
        np.where(MATRIX[:, :1] < 0, -1, np.random.default_rng(0).integers(4, size=(600, 1)))
    )
    (entry,) = cross_validate(
        PartialLabelClassifier(), Dataset(X, contrary, truth), folds=3
    ).summary()
    assert entry["rows_scored"] == {
        "accuracy": 50,
        "covering_rate": contrary.voted.sum(),
        "disambiguation_accuracy": 50,
    }
    assert entry["covering_rate"]["mean"] < 0.4


def test_the_cache_knows_who_voted():
    shuffled = np.random.default_rng(0).permuted(MATRIX, axis=1)
    system = {"preset": "pl-knn", "aggregator": "blend"}
    first, second = (
        compare(
            {"data": Dataset(X, Votes.from_matrix(m), TRUTH), "systems": system, "folds": 2},
            cache="c",
        ).summary()[0]
        for m in (MATRIX, shuffled)
    )
    assert (
        first["disambiguation_accuracy"]["mean"] > second["disambiguation_accuracy"]["mean"] + 0.03
    )
