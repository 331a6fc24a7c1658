import numpy as np
import pytest

import oracles
from helpers import builtin, crowd, expecting
from plframe import (
    AutoPartialLabelClassifier,
    ComponentError,
    InputError,
    PlframeWarning,
    Votes,
    row_blocks,
)
from plframe.data.candidates import twins
from plframe.io import read_data
from plframe.labelling import aggregate, resolve, voter_report
from plframe.labelling.summary import summarise
from plframe.model import calibration_error
from plframe.testing import check_component
from plframe_builtins.aggregators import _voters
from plframe_builtins.aggregators.shares import Shares

MODELS = ["accuracy", "confusion", "blend"]


def accuracy(proba, truth):
    return (proba.argmax(axis=1) == truth).mean()


@pytest.mark.slow
@pytest.mark.parametrize("name", builtin("aggregator"))
def test_conformance(name):
    check_component(name, "aggregator")


@pytest.mark.parametrize("said", [[1, 1, 1, 0, 0, 0], [3, 2, 2, 1, 1]])
@pytest.mark.parametrize("n", [2, 10, 11])
def test_rounding_breaks_no_tie(said, n):
    proba = aggregate(Votes.from_matrix([said] * n), "confusion:max_iter=50")
    second, first = np.sort(proba[0])[-2:]
    assert first == second


class Biased:
    def aggregate(self, ballots, proba):
        scores = ballots.counts @ (ballots.answer * (1 + ballots.voter[:, None])) + 1
        return scores / scores.sum(axis=1, keepdims=True)


class Contrary:
    def aggregate(self, ballots, proba):
        scores = ballots.counts @ ~ballots.answer + 1
        return scores / scores.sum(axis=1, keepdims=True)


class Careless:
    def aggregate(self, ballots, proba):
        return ballots.counts @ ballots.answer


@pytest.mark.parametrize(
    ("broken", "rule"),
    [(Biased, "symmetric"), (Contrary, "follows agreement"), (Careless, "sums to one")],
)
def test_the_conformance_suite_finds_faults(broken, rule):
    with pytest.raises(AssertionError, match=rule):
        check_component(broken())


def test_a_broken_aggregator_is_named():
    with pytest.raises(ComponentError, match=r"aggregator .*Careless.*sums to one"):
        aggregate(Votes.from_matrix(crowd(20)[0]), Careless())


@pytest.mark.parametrize("with_features", [False, True])
def test_accuracy_against_its_oracle(with_features):
    matrix, rng = crowd(40, share=0.4)[0], np.random.default_rng(0)
    cast = [
        (i, j, {int(matrix[i, j]), *[j % 4] * (i % 3 == 0)})
        for i, j in np.argwhere(matrix >= 0).tolist()
    ]
    proba = rng.dirichlet(np.ones(4), 40) if with_features else None
    votes = Votes(*zip(*cast, strict=True), items=range(40))
    found = aggregate(votes, "accuracy:temper=false,max_iter=4", proba=proba)
    np.testing.assert_allclose(found, oracles.accuracy_em(cast, 40, 6, 4, 10, 4, proba), atol=1e-5)


def test_confusion_against_its_oracle():
    matrix = crowd(40, share=0.4)[0]
    cast = [(i, j, matrix[i, j]) for i, j in np.argwhere(matrix >= 0)]
    found = aggregate(Votes.from_matrix(matrix), "confusion:temper=false,max_iter=4")
    np.testing.assert_allclose(found, oracles.confusion_em(cast, 40, 6, 4, 6, 4), atol=1e-5)


@pytest.mark.parametrize("name", MODELS)
def test_guessers_are_found_out_and_tempering_changes_no_label(name):
    matrix, truth = crowd(1000, (0.85, 0.8, 0.7, 0.1, 0, 0, 0, 0))
    votes = Votes.from_matrix(matrix)
    proba, raw = aggregate(votes, name), aggregate(votes, f"{name}:temper=false")
    assert accuracy(proba, truth) > accuracy(votes.prior, truth) + 0.05
    assert (proba.argmax(axis=1) == raw.argmax(axis=1)).all() and proba.max() < raw.max()


def test_a_voter_who_swaps_two_classes_is_still_of_use():
    matrix, truth = crowd(1000, (0.5, 0.5, 0.5, 0.95))
    matrix[:, 3] = np.array([1, 0, 2, 3])[matrix[:, 3]]
    found = {name: accuracy(aggregate(Votes.from_matrix(matrix), name), truth) for name in MODELS}
    assert min(found["confusion"], found["blend"]) > found["accuracy"] + 0.05
    assert voter_report(Votes.from_matrix(matrix)).set_index("voter")["confuses"][3] in (
        "0 as 1",
        "1 as 0",
    )


def test_rules_that_only_say_one_thing():
    rng, truth = np.random.default_rng(0), np.arange(2000) % 2
    says, precision = np.arange(8) % 2, np.linspace(0.95, 0.6, 8)
    fires = rng.random((2000, 8)) < 0.6 * np.where(truth[:, None] == says, precision, 1 - precision)
    votes = Votes.from_matrix(np.where(fires, says, -1))
    ours, majority = (
        accuracy(p[votes.voted], truth[votes.voted]) for p in (aggregate(votes), votes.prior)
    )
    assert ours > majority + 0.01
    with pytest.warns(PlframeWarning, match="look like rules"):
        aggregate(votes, "confusion")


@pytest.mark.parametrize("q", [2, 5, 40])
@pytest.mark.parametrize("share", [0.15, 0.3, 0.6])
def test_confidence_is_calibrated_on_independent_voters(q, share):
    matrix, truth = crowd(3000, np.linspace(0.3, 0.85, 15), q, share)
    votes = Votes.from_matrix(matrix)
    proba = aggregate(votes)[votes.voted]
    assert calibration_error(proba.max(axis=1), proba.argmax(axis=1) == truth[votes.voted]) < 0.08


def test_voters_who_err_together_earn_less_confidence():
    matrix, truth = crowd(2000, [0.9] * 9)
    rng = np.random.default_rng(1)
    misled = (rng.random((2000, 1)) < 0.3) & (rng.random(matrix.shape) < 0.55)
    votes = Votes.from_matrix(np.where(misled, (truth[:, None] + 1) % 4, matrix))
    raw, tempered = (aggregate(votes, f"accuracy:temper={flag}") for flag in (False, True))
    errors = [calibration_error(p.max(axis=1), p.argmax(axis=1) == truth) for p in (raw, tempered)]
    assert errors[1] < errors[0] - 0.02


@pytest.mark.parametrize("name", MODELS)
def test_a_lone_vote_is_not_certain(name):
    proba = aggregate(Votes(range(300), np.arange(300) % 7, np.arange(300) % 4), name)
    assert 0.55 < proba.max(axis=1).min() <= proba.max() < 0.8


def test_an_aggregator_that_ignores_the_features_has_them_multiplied_in():
    votes = Votes.from_matrix([[0, 1], [0, 0]])
    assert aggregate(votes, "shares", proba=[[0.2, 0.8], [0.2, 0.8]]).tolist() == [
        [0.2, 0.8],
        [1, 0],
    ]
    with pytest.raises(InputError, match="proba"):
        aggregate(votes, proba=[[0.2, 0.8]])


def test_the_interval_holds_a_voters_accuracy():
    skills, held = np.linspace(0.2, 0.9, 12), []
    for seed in range(15):
        votes = Votes.from_matrix(crowd(200, skills, share=0.45, seed=seed)[0])
        report, true = voter_report(votes).sort_values("voter"), skills + (1 - skills) / 4
        held += ((report["low"] <= true) & (true <= report["high"])).tolist()
        assert (report["high"] - report["low"]).mean() < 0.3
    assert np.mean(held) > 0.9


def test_nothing_is_claimed_of_a_voter_who_cannot_be_checked():
    matrix = np.full((210, 8), -1)
    matrix[:200, :6], matrix[200:, 6], matrix[0, 7] = crowd(200)[0], np.arange(10) % 4, 0
    report = voter_report(Votes.from_matrix(matrix)).set_index("voter")
    widths = report["high"] - report["low"]
    assert widths[0] < 0.2 and widths[6] > 0.85 and widths[7] > 0.7
    assert report["coverage"][6] == pytest.approx(10 / 210, abs=1e-4) and report["votes"][7] == 1


@pytest.mark.parametrize(
    ("name", "least"), [("web", 0.83), ("relevance", 0.6), ("spam-rules", 0.85)]
)
@expecting("more than once")
def test_on_real_votes(real_data, name, least):
    folder = real_data / "votes" / name
    data = read_data(folder / "votes.csv", join=folder / "items.csv")
    assert summarise(data, aggregate(data.y))["accuracy"]["value"] > least


def test_the_blocks_of_items_change_nothing(monkeypatch):
    said = crowd()[0]
    votes, proba = Votes.from_matrix(said), np.random.default_rng(0).random((len(said), 1))
    proba = np.hstack([proba, np.ones((len(said), len(votes.classes) - 1))])
    proba /= proba.sum(axis=1, keepdims=True)
    whole = aggregate(votes, "blend", proba=proba)
    monkeypatch.setattr(_voters, "row_blocks", lambda n, size: row_blocks(n, 37))
    np.testing.assert_allclose(aggregate(votes, "blend", proba=proba), whole, atol=1e-4)


def test_accuracy_stops_once_it_has_settled(monkeypatch):
    votes, steps, tally = Votes.from_matrix(crowd()[0]), [], _voters.Crowd.tally
    monkeypatch.setattr(_voters.Crowd, "tally", lambda *a: steps.append(1) or tally(*a))
    early = aggregate(votes, "accuracy:max_iter=100,temper=false")
    assert len(steps) < 30
    monkeypatch.setattr("plframe_builtins.aggregators.accuracy._SETTLED", 0)
    full = aggregate(votes, "accuracy:max_iter=100,temper=false")
    assert len(steps) > 100
    np.testing.assert_allclose(early, full, atol=1e-3)


def test_classes_in_the_same_rows_are_twins_only_if_their_votes_tie():
    assert twins(Votes.from_matrix([[0, 1, -1], [2, 2, 2]])) == [[0, 1]]
    assert twins(Votes.from_matrix([[0, 1, 1], [2, 2, 2]])) == []


def test_an_aggregators_own_skills_reach_the_voter_report():
    runs = []

    class Counting:
        def aggregate(self, ballots, proba):
            runs.append(proba)
            self.skills_ = np.arange(ballots.n_voters) / 10
            return Shares().aggregate(ballots, proba)

    votes = Votes.from_matrix(crowd()[0])
    report = resolve(votes, AutoPartialLabelClassifier(aggregator=Counting())).voter_report()
    assert report["skill"].tolist() == (report["voter"] / 10).tolist() and len(runs) == 1
