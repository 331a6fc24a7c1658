"""Voters who add nothing, who are reversed, or who err together."""

from pathlib import Path

import krippendorff
import numpy as np
import pandas as pd
import pytest

from helpers import cli, cli_json, crowd, expecting
from plframe import PlframeWarning, Votes
from plframe.io import read_data
from plframe.labelling import aggregate, resolve, voter_report
from plframe.labelling.summary import summarise
from plframe.model import calibration_error


def scored(matrix, truth):
    proba = aggregate(Votes.from_matrix(matrix))
    right = proba.argmax(axis=1) == truth
    return right.mean(), calibration_error(proba.max(axis=1), right)


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("q", [2, 4])
def test_copies_count_once_and_are_named(q, noise):
    matrix, truth = crowd(600, (0.7, 0.7, 0.7, 0.3), q)
    rng, copies = np.random.default_rng(1), matrix[:, [3, 3]]
    copies = np.where(rng.random(copies.shape) < noise, rng.integers(q, size=copies.shape), copies)
    accuracy, error = scored(both := np.hstack([matrix, copies]), truth)
    assert accuracy > scored(matrix, truth)[0] - 0.015 and error < 0.07
    report = voter_report(Votes.from_matrix(both))
    assert report["echoes"].notna().tolist() == [False] * 4 + [True] * 2
    assert report["advice"].tolist() == ["keep"] * 4 + [f"repeats {report['voter'][3]}"] * 2


@pytest.mark.parametrize("skills", [(0.98, 0.98, 0.98, 0.4, 0.4), (0.95,) * 5, (1, 1, 0.6, 0.6)])
def test_voters_who_agree_because_they_are_right_are_no_echoes(skills):
    for seed in range(10):
        votes = Votes.from_matrix(crowd(300, skills, seed=seed)[0])
        assert (votes.ballots.voter_weights == 1).all()


@pytest.mark.parametrize("share", [1, 0.6])
def test_constant_voters_cost_nothing_and_are_named(share):
    matrix, truth = crowd(300, (0.6, 0.6, 0.6), 2)
    constant = np.where(np.random.default_rng(1).random((300, 4)) < share, 0, -1)
    both = np.hstack([matrix, constant])
    assert scored(both, truth)[0] == pytest.approx(scored(matrix, truth)[0], abs=0.01)
    with pytest.warns(PlframeWarning, match="4 voters did no better than chance"):
        report = resolve(Votes.from_matrix(both)).voter_report()
    assert set(report["voter"][report["advice"] == "drop"]) == {3, 4, 5, 6}


def test_reversed_voters_are_named_and_are_not_chance():
    matrix, _ = crowd(200, (0.7, 0.7, 0.7, 0.9, 0.9), 2)
    matrix[:, 3:] = 1 - matrix[:, 3:]
    with pytest.warns(PlframeWarning, match="2 voters did far worse.*reversed: '[34]', '[34]'"):
        resolve(Votes.from_matrix(matrix))


def test_a_rare_class_is_not_chance_but_random_votes_are():
    rng = np.random.default_rng(0)
    truth = (rng.random((500, 1)) < 0.02).astype(int)
    resolved = resolve(Votes.from_matrix(truth ^ (rng.random((500, 3)) < 0.05)))
    assert (resolved.table()["label"] == truth[:, 0]).mean() > 0.98
    with pytest.warns(PlframeWarning, match="no more than chance"):
        resolve(Votes.from_matrix(rng.integers(3, size=(300, 4))))


def test_a_panel_that_errs_together_is_less_sure_and_an_independent_one_is_not():
    rng, truth = np.random.default_rng(0), np.arange(1500) % 4

    def misled(labels, rate):
        return np.where(rng.random(labels.shape) < rate, rng.integers(4, size=labels.shape), labels)

    families = misled(np.tile(misled(truth, 0.2)[:, None], 2), 0.3)
    together = misled(families.repeat(3, axis=1), 0.3)
    assert scored(together, truth)[1] < 0.1
    assert scored(*crowd(1500, (0.6,) * 6))[1] < 0.04


def test_rules_that_fire_everywhere_do_not_beat_the_majority_down(real_data):
    folder = real_data / "votes/regex-rules"
    data = read_data(folder / "votes.csv", join=folder / "items.csv")
    found = summarise(data, aggregate(data.y))
    assert found["accuracy"]["value"] > found["majority_accuracy"]["value"]


@pytest.mark.parametrize("share", [1, 0.4])
def test_alpha_is_krippendorffs(share):
    matrix, _ = crowd(share=share)
    theirs = krippendorff.alpha(
        np.where(matrix < 0, np.nan, matrix).T, level_of_measurement="nominal"
    )
    assert Votes.from_matrix(matrix).tally()["alpha"] == pytest.approx(theirs)
    assert Votes.from_matrix(matrix[:, :1]).tally()["alpha"] is None


@expecting("no better than chance")
def test_alpha_and_advice_reach_the_user():
    matrix, _ = crowd()
    pd.DataFrame(matrix).add_prefix("<b>").to_csv("v.csv", index=False)
    alpha, reading = Votes.from_matrix(matrix).tally()["alpha"], ["v.csv", "--annotators", "<b>*"]
    pages = "--report", "report.html", "--voter-report", "voters.html"
    assert cli_json("disambiguate", *reading, "-o", "out.csv", *pages)["votes"]["alpha"] == alpha
    assert f"Krippendorff's alpha {alpha:.3f}" in cli("inspect", *reading).output
    for name in pages[1::2]:
        text = Path(name).read_text("utf-8")
        assert f"alpha is {alpha:.3f}" in text and "<td>drop</td>" in text and "<b>0" not in text
