from itertools import product

import numpy as np
import pandas as pd
import pytest

from helpers import NAMES, cli, expecting, write
from plframe import AutoPartialLabelClassifier, InputError, PartialLabelClassifier, PlframeWarning
from plframe.confidence import group_rules
from plframe.confidence.group_rules import labels_under, marginals
from plframe.io import Dataset, read_data
from plframe.labelling import fit, resolve
from plframe.model.auto import race

OBEYS = {
    "complete": lambda labels, required: {*required} <= {*labels},
    "distinct": lambda labels, _: len({*labels}) == len(labels),
    "same": lambda labels, _: len({*labels}) == 1,
}


def brute_force(rule, proba, required):
    """The marginals and the likeliest labels, or None."""
    rows, found, best = np.arange(len(proba)), np.zeros(proba.shape), (0, None)
    for labels in product(range(proba.shape[1]), repeat=len(proba)):
        weight = proba[rows, labels].prod() * OBEYS[rule](labels, np.flatnonzero(required))
        found[rows, labels] += weight
        best = max(best, (weight, list(labels)), key=lambda pair: pair[0])
    return (found / found[0].sum(), best[1]) if best[0] else None


def group(rng, k, q, gaps):
    proba = rng.dirichlet(np.ones(q), k) * (
        (rng.random((k, q)) > gaps) | np.eye(q, dtype=bool)[rng.integers(q, size=k)]
    )
    return proba / proba.sum(axis=1, keepdims=True), rng.random(q) < 0.7


@pytest.mark.parametrize("rule", OBEYS)
def test_marginals_and_labels_are_those_of_brute_force(rule):
    rng, feasible = np.random.default_rng(0), []
    for _ in range(150):
        proba, required = group(rng, rng.integers(1, 5), rng.integers(2, 5), gaps=0.3)
        expected, labels = brute_force(rule, proba, required), labels_under(rule, proba, required)
        assert (labels is None) == (expected is None)
        if expected:
            np.testing.assert_allclose(marginals(rule, proba, required), expected[0], atol=1e-9)
            assert labels.tolist() == expected[1]
        feasible.append(bool(expected))
    assert 30 < sum(feasible) < 140


@pytest.mark.parametrize(("rule", "shape"), [("complete", (8, 6)), ("distinct", (6, 8))])
def test_propagation_is_close_to_exact_and_scales(rule, shape, monkeypatch):
    rng = np.random.default_rng(0)
    proba, required = group(rng, *shape, gaps=0)
    exact = marginals(rule, proba, required)
    monkeypatch.setattr(group_rules, "_MOST_EXACT", 0)
    assert (
        np.abs(marginals(rule, proba, required) - exact).max() < 0.05 < np.abs(proba - exact).max()
    )
    large = group(rng, *((500, 30) if rule == "complete" else (30, 500)), gaps=0)[0]
    large[:, 0] *= 1e-4 if rule == "complete" else 1e4
    assert marginals(rule, large, np.ones(large.shape[1], bool))[:, 0].sum() == pytest.approx(
        1, abs=0.1
    )


def grouped(rule, n=100):
    rng = np.random.default_rng(0)
    truth = np.array(
        [
            [c] * 3 if rule == "same" else [c, *rng.permutation(np.delete(range(4), c))[:2]]
            for c in np.arange(n) % 4
        ]
    )
    sets = [
        {*NAMES[own]} if rule != "same" else {NAMES[c], *rng.choice(NAMES, 2)}
        for own in truth
        for c in own
    ]
    X = 2 * np.eye(4)[truth.ravel()] + rng.normal(size=(3 * n, 4))
    return X, sets, NAMES[truth.ravel()], np.arange(3 * n) // 3


@pytest.mark.parametrize("rule", OBEYS)
def test_written_labels_obey_the_rule_and_gain_by_it(rule):
    X, sets, truth, groups = grouped(rule)
    model, data = (
        PartialLabelClassifier(calibrate=True),
        Dataset(X, sets, groups=groups, group_rule=rule),
    )
    plain, ruled = (resolve(each, model).table()["label"] for each in (Dataset(X, sets), data))
    assert all(OBEYS[rule]([*ruled[groups == g]], sets[3 * g]) for g in range(100))
    assert (ruled == truth).mean() > (plain == truth).mean() + 0.03
    assert (fit(data, model).transduction_ == truth).mean() > (plain == truth).mean()


def test_answers_go_through_the_rule_and_a_clash_names_its_group():
    X, sets, truth, groups = grouped("distinct")
    first = resolve(
        Dataset(X, sets, groups=groups + 7, group_rule="distinct"), PartialLabelClassifier()
    )
    table = first.update({0: truth[1], 1: truth[2]}).table()
    assert (table["label"][2], table["confidence"][2]) == (truth[0], 1)
    with pytest.warns(PlframeWarning, match="cannot obey the rule 'distinct'.*'7'"):
        assert (
            first.update({0: truth[0], 1: truth[0]}).table()["label"][:2].tolist() == [truth[0]] * 2
        )


def test_an_audited_rows_answer_does_not_come_back_through_its_group():
    X, sets, truth, groups = grouped("same", 200)
    first = resolve(
        Dataset(
            0 * X + np.random.default_rng(1).normal(size=X.shape),
            sets,
            groups=groups,
            group_rule="same",
        ),
        PartialLabelClassifier(),
    )
    review = first.review(100)[:100]
    taught = first.update(review.assign(answer=truth[review["input_row"] - 1]))
    assert (
        taught.audit()["low"] < (taught.table()["label"] == truth).mean() < taught.audit()["high"]
    )


@pytest.mark.parametrize(("rule", "folds"), [(None, 2), ("same", 3)])
def test_auto_keeps_its_third_fold_under_a_rule(monkeypatch, rule, folds):
    monkeypatch.setattr(race, "_MOST_SCORED_ROWS", 100)
    groups, model = np.arange(900) // 3, AutoPartialLabelClassifier(["pl-knn"])
    X = np.random.default_rng(0).normal(size=(900, 2)) + 4 * (groups % 3)[:, None]
    resolve(Dataset(X, groups % 3, groups=groups, group_rule=rule), model)
    assert model.trials_[0]["rows"] == 100 * folds


@expecting("always appear together", "never occur without")
def test_a_file_of_the_groups_labels():
    write("d.csv", "site,x\n1,0.5\n1,1.5\n2,2.5\n3,3.5\n")
    write("g.csv", "Site,heard\n1.0,wren|owl\n2,owl\n2,tit\n")
    with pytest.warns(PlframeWarning, match="lacks 1 group.*'3'"):
        data = read_data("d.csv", groups="site", group_labels="g.csv")
    assert list(data.y) == [{"wren", "owl"}] * 2 + [{"owl", "tit"}, {"owl", "tit", "wren"}]
    run = "disambiguate", "d.csv", "--groups", "site", "--group-labels", "g.csv", "--preset", "ipal"
    assert "without it: '2'" in cli(*run, "--group-rule", "complete", "-o", "l.csv").stderr
    assert set(pd.read_csv("l.csv")["label"][:2]) == {"wren", "owl"}
    with pytest.raises(InputError, match="needs groups"):
        Dataset([[0.0]], ["a"], group_rule="same")


@pytest.mark.filterwarnings("ignore::plframe.errors.PlframeWarning")
@pytest.mark.parametrize("size", [3, 250])
def test_a_group_that_lists_every_class_has_each_and_one_with_no_labels_need_not(size):
    lines = ["recording,pitch,labels"]
    lines += [
        f"{name}{i},{pitch + i / 99},{name}"
        for name, pitch in (("owl", 0), ("wren", 5))
        for i in range(9)
    ]
    lines += [f"both,{5 + i / 999},owl|wren" for i in range(size)]
    lines += [f"unheard,{5.0005 + i / 999}," for i in range(size)]
    write("calls.csv", "\n".join(lines))
    data = read_data("calls.csv", groups="recording", group_rule="complete")
    resolved = resolve(data, PartialLabelClassifier(geometry="euclidean"))
    assert set(resolved.table()["label"][data.groups == "both"]) == {"owl", "wren"}
    assert resolved.pooled.fit.rule.required[-2:].tolist() == [[True, True], [False, False]]
