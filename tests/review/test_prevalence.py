import numpy as np
import pandas as pd
import pytest
from scipy import stats

from helpers import blobs, cli, write_blobs
from plframe import InputError, Notice, PartialLabelClassifier, Votes
from plframe.io import Dataset
from plframe.labelling import resolve
from plframe.labelling.prevalence import estimate_shares

pytestmark = pytest.mark.slow

SHARES = np.array([0.5, 0.3, 0.17, 0.03])


def labelled(truth, kind, rng):
    """Overconfident labels. Biased ones take a third of every class for the first."""
    wrong = rng.random(len(truth)) < {"good": 0.03, "biased": 0.35, "useless": 1}[kind]
    said = np.where(wrong, 0 if kind == "biased" else rng.integers(4, size=len(truth)), truth)
    return 0.96 * np.eye(4)[said] + 0.01


@pytest.mark.parametrize("kind", ["good", "biased", "useless"])
def test_intervals_hold_the_shares_and_are_no_wider_than_wilsons(kind):
    rng, held, widths, plain = np.random.default_rng(0), [], [], []
    for _ in range(400):
        truth = rng.choice(4, 3000, p=SHARES)
        guess, answers = labelled(truth, kind, rng), np.eye(4)[truth]
        rest = estimate_shares(
            answers[:100], guess[:100], np.ones(100), guess[100:], len(guess) - 100
        )
        share, low, high = (answers[:100].sum(axis=0) + 2900 * rest) / 3000
        assert share.min() >= 0 and share.sum() == pytest.approx(1)
        held.append((low <= answers.mean(axis=0)) & (answers.mean(axis=0) <= high))
        widths.append(high - low)
        tests = (stats.binomtest(int(count), 100) for count in answers[:100].sum(axis=0))
        plain.append([np.ptp(test.proportion_ci(method="wilson")) for test in tests])
    assert np.mean(held, axis=0).min() >= 0.92
    ratios = (np.mean(widths, axis=0) / np.mean(plain, axis=0))[:3]
    assert ratios.max() < {"good": 0.65, "biased": 0.9, "useless": 1}[kind]


def answers(rows, truth, audit):
    return pd.DataFrame({"input_row": rows, "answer": truth[rows - 1], "audit": audit})


def test_biased_votes_are_corrected_also_after_the_queue():
    held = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        truth = rng.choice(4, 1000, p=SHARES)
        seems = np.where(rng.random(1000) < 0.3, 0, truth)[:, None]
        said = np.where(rng.random((1000, 3)) < 0.8, seems, rng.integers(4, size=(1000, 3)))
        resolved = resolve(Votes.from_matrix(said))
        resolved = resolved.update(answers(resolved.review(100)["input_row"][:100], truth, True))
        later = resolved.update(answers(resolved.review()["input_row"][:200], truth, False))
        true, tables = np.bincount(truth) / 1000, (resolved.prevalence(), later.prevalence())
        held.append([(table["low"] <= true) & (true <= table["high"]) for table in tables])
    assert np.mean(held, axis=(0, 2)).min() >= 0.92


def test_groups_with_few_audited_rows_get_wide_intervals_and_a_note():
    X, sets, truth = blobs(300)
    groups, drawn = np.full(300, "large"), np.arange(0, 300, 5)
    groups[1::5], groups[2::5], groups[drawn[:3]] = "small", "none", "small"
    resolved = resolve(Dataset(X, sets), PartialLabelClassifier())
    with pytest.warns(Notice, match="audit=100"):
        assert resolved.prevalence()[["share", "low", "high"]].isna().all(axis=None)
    resolved = resolved.update(answers(drawn + 1, truth, True))
    with pytest.warns(Notice, match="'small', 'none'"):
        table = resolved.prevalence(groups)
    widths = (table["high"] - table["low"]).groupby(table["group"]).min()
    assert widths["large"] < 0.15 and widths["small"] > 0.6 and widths["none"] == 1
    np.testing.assert_allclose(table.groupby("group")[["counted", "share"]].sum(), 1)
    with pytest.raises(InputError, match="300 rows"):
        resolved.prevalence(groups[1:])


def test_the_command_splits_by_a_column_as_written():
    truth = write_blobs()
    pd.read_csv("pets.csv", dtype=str).assign(month=["01", "02"] * 45).to_csv(
        "pets.csv", index=False
    )
    answers(np.random.default_rng(0).permutation(90)[:60] + 1, truth, True).to_csv(
        "answers.csv", index=False
    )
    run = ["disambiguate", "pets.csv", "--preset", "ipal", "-o", "out.csv", "--ignore", "month"]
    cli(
        *run,
        "--answers",
        "answers.csv",
        "--prevalence",
        "s.csv",
        "--by",
        "month",
        "--report",
        "r.html",
    )
    table = pd.read_csv("s.csv", dtype={"group": str})
    assert list(table) == ["group", "class", "counted", "share", "low", "high"]
    assert table["group"].tolist() == ["01"] * 3 + ["02"] * 3
    assert ((table["low"] < 1 / 3) & (table["high"] > 1 / 3)).all()
    assert "'month'" in cli(*run, "--prevalence", "s.csv", "--by", "moth", code=2).output
    assert "--prevalence" in cli(*run, "--by", "month", code=2).output
