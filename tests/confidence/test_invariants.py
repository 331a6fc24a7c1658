"""What holds of `resolve` and `update` for any labels and any answers."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import blobs, crowd
from plframe import CandidateSets, PartialLabelClassifier, Votes
from plframe.io import Dataset
from plframe.labelling import resolve

pytestmark = pytest.mark.filterwarnings("ignore::plframe.errors.PlframeWarning")
few = settings(max_examples=max(settings.default.max_examples // 2, 1))
NAMES = np.array(["a", "b", "c", "d"], object)


class Case(NamedTuple):
    X: np.ndarray | None
    labels: np.ndarray
    """A mask of candidates, or a matrix of votes."""
    answers: list[tuple[int, set[int], bool]]
    """Each one's row, the classes that it allows, and whether it was audited."""

    def data(self, rows=slice(None), names=NAMES):
        names = names[: self.n_classes]
        if self.labels.dtype == bool:
            labels = CandidateSets([set(names[row]) for row in self.labels[rows]], sorted(names))
        else:
            said = pd.DataFrame(np.append(names, [None])[self.labels[rows]])
            labels = Votes.from_wide(said, classes=sorted(names))
        ids = [f"r{row}" for row in np.arange(len(self.labels))[rows]]
        return Dataset(None if self.X is None else self.X[rows], labels, ids=ids)

    @property
    def n_classes(self):
        return self.labels.shape[1] if self.labels.dtype == bool else 3

    def table(self, part=slice(None), names=NAMES):
        lines = [
            (f"r{row}", "|".join(names[sorted(allowed)]), audit)
            for row, allowed, audit in self.answers[part]
        ]
        return pd.DataFrame(lines, columns=["id", "answer", "audit"])


def model():
    """Its result does not depend on the order of the rows, as that of `auto`'s folds does."""
    return PartialLabelClassifier("identity", "none", "kernel", aggregator="accuracy")


def resolved(data, answers=None, **options):
    return resolve(data, model(), answers=answers, **{"check_outside": False} | options)


@st.composite
def cases(draw, kinds=("sets", "votes", "votes alone")):
    n, seed, kind = (
        draw(st.integers(12, 90)),
        draw(st.integers(0, 999)),
        draw(st.sampled_from(kinds)),
    )
    rng, q = np.random.default_rng(seed), draw(st.integers(2, 4)) if kind == "sets" else 3
    X, truth = blobs(n, q=q, seed=seed, spread=3)[0], np.arange(n) % q
    if kind == "sets":
        labels = np.eye(q, dtype=bool)[truth] | (rng.random((n, q)) < 0.5)
    else:
        labels = crowd(n, (0.8, 0.6, 0.4, 0.1), q=q, share=0.8, seed=seed)[0]
    case = Case(None if kind == "votes alone" else X, labels, [])
    rows = rng.permutation(n)
    if draw(st.booleans()):
        rows = resolved(case.data()).review()["input_row"].to_numpy() - 1
    # The reviewer need not agree with the labels: a shift gives the answers much to teach.
    shift, audit_share = draw(st.integers(0, 1)), draw(st.sampled_from([0, 0, 0.5, 1]))
    for row in rows[: draw(st.integers(1, n))]:
        allowed = {(truth[row] + shift) % q}
        if q > 2 and rng.random() < 0.2:
            allowed.add(rng.integers(q))
        case.answers.append((row, allowed, rng.random() < audit_share))
    return case


def shares(resolution):
    return resolution.table(all_classes=True).set_index("id").filter(like="confidence:")


@given(cases())
def test_an_answered_row_has_its_answer_and_every_row_a_distribution(case):
    result = resolved(case.data(), case.table(), check_outside=True)
    assert (result.confidence >= 0).all()
    np.testing.assert_allclose(result.confidence.sum(axis=1), 1)
    table = result.table()
    given = table["answered"] | table.get("narrowed", False)
    assert set(np.flatnonzero(given)) == {row for row, _, _ in case.answers}
    for row, allowed, _ in case.answers:
        assert table["label"][row] in NAMES[sorted(allowed)]
        assert result.confidence[row, sorted(allowed)].sum() == pytest.approx(1)


@given(cases(), st.data())
def test_two_updates_give_what_one_does_and_so_does_a_new_fit(case, draws):
    cut, first = draws.draw(st.integers(0, len(case.answers))), resolved(case.data())
    in_one = first.update(case.table()).confidence
    in_two = first.update(case.table(slice(cut, None))).update(case.table(slice(cut))).confidence
    np.testing.assert_array_equal(in_two, in_one)
    np.testing.assert_allclose(resolved(case.data(), case.table()).confidence, in_one, atol=1e-9)


@few
@given(cases(), st.randoms())
def test_the_order_of_rows_and_answers_changes_nothing(case, random):
    order = random.sample(range(len(case.labels)), len(case.labels))
    plain = shares(resolved(case.data(), case.table()))
    shuffled = shares(resolved(case.data(order), case.table()[::-1]))
    pd.testing.assert_frame_equal(shuffled.loc[plain.index], plain, atol=0.01, rtol=0)


@few
@given(cases(), st.permutations(["w", "x", "y", "z"]))
def test_the_names_of_the_classes_change_nothing(case, names):
    names = np.array(names, object)
    plain = shares(resolved(case.data(), case.table()))
    renamed = shares(resolved(case.data(names=names), case.table(names=names)))
    columns = [f"confidence:{name}" for name in names[: case.n_classes]]
    np.testing.assert_allclose(renamed[columns], plain, atol=0.01)


@given(cases(["sets"]), st.sampled_from(["complete", "distinct", "same"]), st.integers(1, 6))
def test_a_group_obeys_the_rule_or_is_named(case, rule, size):
    groups = np.arange(len(case.labels)) // size
    data = replace(case.data(), groups=groups, group_rule=rule)
    result = resolved(data).update(case.table())
    named = set(result.pooled.broken_groups.tolist())
    for group, labels in result.table()["label"].groupby(groups):
        sets = case.labels[groups == group]
        telling = sets[~sets.all(axis=1)] if not sets.all() or case.labels.all() else sets
        obeys = {
            "same": labels.nunique() == 1,
            "distinct": labels.is_unique,
            "complete": set(NAMES[: case.n_classes][telling.any(axis=0)]) <= set(labels),
        }
        assert obeys[rule] or group in named


@few
@given(cases(["sets"]), st.integers(1, 40))
def test_blocks_give_what_memory_gives(case, size):
    data = case.data()
    whole = resolved(data, case.table(), fit_rows=10, check_outside=True)
    if data.y.say_nothing:
        return
    cuts = np.arange(size, len(data.y), size)
    blocks = [
        whole.rows.of_block(data.take(rows), rows)
        for rows in np.split(np.arange(len(data.y)), cuts)
    ]
    joined = pd.concat([block.table(0, True, None) for block in blocks], ignore_index=True)
    pd.testing.assert_frame_equal(joined, whole.table(all_classes=True), atol=1e-4, rtol=0)


@given(cases())
def test_answers_outside_an_audit_change_at_most_one_other_label_in_fifty(case):
    first = resolved(case.data())
    after = first.update(case.table().assign(audit=False))
    rest = ~after.pooled.answers.given
    changed = (after.table()["label"] != first.table()["label"])[rest].sum()
    few_labels = after.pooled.fit.is_outnumbered_by(len(case.answers))
    assert changed <= 0.02 * rest.sum() or few_labels
