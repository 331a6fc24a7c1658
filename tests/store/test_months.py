"""A returning user: a second batch, last month's answers and audit, and signed labels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers import cli, cli_json, crowd, expecting, write, write_blobs
from plframe import InputError, Notice, PartialLabelClassifier, PlframeWarning, Votes
from plframe.io import Dataset, read_data
from plframe.labelling import resolve
from plframe.store import Store

pytestmark = pytest.mark.slow

QUICK = "--preset", "ipal", "-o", "labels.csv"


def months(seed=0, n=600):
    """The first month, and both. The second is labelled far worse."""
    good, truth = crowd(n, (0.75,) * 3, seed=seed)
    both = np.vstack([good, crowd(n, (0.35,) * 3, seed=seed + 1000)[0]])
    ids, truth = np.array([f"i{row}" for row in range(2 * n)]), np.tile(truth, 2)
    data = Dataset(None, Votes.from_matrix(both), truth, ids=ids)
    return data.take(np.arange(n)), data


def audited(resolved, n=100, seed=0):
    review = resolved.review(n, seed)[:n]
    return review.assign(answer=resolved.data.truth[review["input_row"] - 1])


def accuracy(resolved, rows=slice(None)):
    return round((resolved.table()["label"] == resolved.data.truth)[rows].mean(), 6)


@pytest.mark.parametrize("with_store", [False, True])
def test_an_audit_speaks_for_its_own_batch_and_two_are_strata(with_store):
    held = []
    for seed in range(100):
        (first, both), store = months(seed), f"{seed}.db" if with_store else None
        answers = [audited(resolve(first, store=store), seed=seed)]
        second = resolve(both, answers=answers, store=store)
        old = second.audit()
        answers.append(audited(second, seed=seed))
        third = second.update(answers[-1])
        new = third.audit()
        assert (old["of"], new["of"], new["rows"]) == (600, 1200, 200)
        assert answers[-1]["input_row"].min() > 600
        held.append(old["low"] <= accuracy(second, slice(600)) <= old["high"])
        held.append(new["low"] <= accuracy(third) <= new["high"])
    assert np.mean(held) >= 0.92


def test_rows_that_no_audit_covers_widen_the_shares():
    first, both = months()
    resolved = resolve(both, answers=audited(resolve(first)))
    with pytest.warns(Notice, match="No audit speaks for 600 rows"):
        assert (resolved.prevalence().eval("high - low") > 0.5).all()


def test_a_bare_file_from_one_part_gives_no_figure():
    first, both = months()
    bare = audited(resolve(first))[["id", "answer", "audit"]]
    assert resolve(first, answers=bare).audit()["of"] == 600
    with pytest.warns(PlframeWarning, match="no random sample"):
        assert resolve(both, answers=bare).audit() is None


def test_a_store_finds_the_audited_batch_in_any_order():
    first, both = months()
    review, mixed = (
        audited(resolve(first, store="s.db")),
        both.take(np.arange(1200).reshape(2, -1).T.ravel()),
    )
    assert resolve(mixed, answers=review, store="s.db").audit()["of"] == 600
    with pytest.warns(PlframeWarning, match="cannot be found"):
        assert resolve(mixed, answers=review).audit() is None


def test_an_answer_given_beside_the_guess_is_never_audited():
    resolved = resolve(months()[0])
    review = resolved.review(10)[:40]
    review = review.assign(answer=resolved.data.truth[review["input_row"] - 1], audit=True)
    with pytest.warns(PlframeWarning, match="marks 30 rows as audited"):
        assert resolved.update(review).audit()["rows"] == 10


@pytest.mark.parametrize("store", [None, "s.db"])
def test_answers_for_absent_rows_are_counted_and_kept(store):
    first, both = months()
    review, later = audited(resolve(first), 30), both.take(np.arange(590, 1200))
    absent = int((review["input_row"] <= 590).sum())
    with pytest.warns(PlframeWarning) as told:
        resolve(later, answers=review, store=store)
    assert any(f"{absent} answers" in str(each.message) for each in told)
    if store:
        assert resolve(first, store=store).table()["answered"].sum() == 30


@expecting("chance", "never occur")
@pytest.mark.parametrize("kind", ["votes", "table", "array"])
@pytest.mark.parametrize("ids", [True, False])
def test_answers_from_another_data_set_are_refused(kind, ids):
    def data(seed):
        rng = np.random.default_rng(seed)
        X, said = rng.normal(size=(60, 3)), rng.integers(3, size=(60, 3))
        X = {"votes": None, "table": pd.DataFrame(X).add_prefix("x"), "array": X}[kind]
        y = Votes.from_matrix(said) if X is None else [set(row) for row in said.tolist()]
        return Dataset(X, y, ids=np.arange(1, 61) if ids else None)

    review = resolve(data(0), PartialLabelClassifier()).review()[:12].assign(answer=0)
    resolve(data(0), PartialLabelClassifier(), answers=review, store="s.db")
    for given in ({"answers": review}, {"store": "s.db"}):
        with pytest.raises(InputError, match="another data set"):
            resolve(data(1), PartialLabelClassifier(), **given)


def test_a_new_voter_or_column_leaves_it_the_same_data():
    matrix, truth = crowd(100, (0.8,) * 4)
    review = audited(resolve(Dataset(None, Votes.from_matrix(matrix[:, :3]), truth)), 20)
    grown = Dataset(pd.DataFrame({"x": truth + 0.5}), Votes.from_matrix(matrix))
    assert resolve(grown, PartialLabelClassifier(), answers=review).table()["answered"].sum() == 20


def test_a_file_is_added_once_and_a_later_answer_stands():
    write_blobs()
    write("a.csv", "id,answer\n000,dog\n001,not cat\n")
    write("b.csv", "id,answer,reviewer\n000,lynx,bo\n001,not dog,bo\n")
    for name in ("a.csv", "a.csv", "b.csv", "a.csv"):
        cli("disambiguate", "pets.csv", *QUICK, "--store", "s.db", "--answers", name)
    assert pd.read_csv("labels.csv")["label"][:2].tolist() == ["lynx", "lynx"]
    history = Store("s.db").answers(history=True)
    assert (
        history["in_force"].tolist() == [False, True, True, True] and history["reviewer"][2] == "bo"
    )
    cli("answers", "s.db", "-o", "all.csv")
    kept = pd.read_csv("labels.csv")
    cli("disambiguate", "pets.csv", *QUICK, "--answers", "all.csv")
    pd.testing.assert_frame_equal(pd.read_csv("labels.csv"), kept)


@expecting("no better than chance")
def test_signed_labels_stand_but_are_no_answers():
    matrix, truth = crowd(600, (0.35, 0.35, 0.9, 0.9, 0.9), seed=1)
    weak, strong = (Dataset(None, Votes.from_matrix(m), truth) for m in (matrix[:, :2], matrix))
    signed = resolve(weak, store="s.db").sign_off().table()
    later, free = resolve(strong, store="s.db"), resolve(strong)
    table, doubted = later.table(min_confidence=0.9), free.table()["label"] != signed["label"]
    assert table["label"].equals(signed["label"]) and table["signed_off"].all()
    np.testing.assert_array_equal(later.confidence, free.confidence)
    assert set(later.review()["input_row"][: doubted.sum()] - 1) == set(np.flatnonzero(doubted))
    checked = later.update(audited(later))
    assert checked.audit()["low"] < accuracy(checked) < checked.audit()["high"] < 0.8
    again = checked.sign_off()
    assert again.audit() == checked.audit() and again.table()["signed_off"].all()
    assert (checked.table()["signed_off"] == (checked.table()["label"] == signed["label"])).all()


def test_an_audit_before_signing_does_not_vouch_for_itself():
    resolved = resolve(months()[1], store="s.db")
    resolved = resolved.update(audited(resolved))
    assert resolved.sign_off().audit() == resolved.audit()


def test_the_report_opens_with_what_a_signer_needs():
    truth = write_blobs(spread=2)
    pd.read_csv("pets.csv", dtype=str).assign(id_note="x", label="y").to_csv(
        "pets.csv", index=False
    )
    run = "disambiguate", "pets.csv", *QUICK, "--store", "s.db", "--id", "id"
    cli(*run, "--review", "r.csv", "--audit", 30)
    review = pd.read_csv("r.csv", dtype=str)[:30]
    review.assign(answer=truth[review["input_row"].astype(int) - 1], reviewer="bo").to_csv("r.csv")
    found = cli_json(*run, "--answers", "r.csv", "--sign-off", "--report", "r.html")
    assert found["audit"]["of"] == 90 and found["signed_off"] == {"rows": 90, "doubted": 0}
    page = Path("r.html").read_text("utf-8")
    parts = [
        "has 90 rows",
        "Audit: the",
        "Warning: The column",
        "Next:",
        "Class shares",
        "<td>bo</td><td>30</td>",
        "--sign-off",
        "numpy",
    ]
    places = [page.index(part) for part in parts]
    assert places == sorted(places)
    assert "--store" in cli("disambiguate", "pets.csv", "--sign-off", code=2).output


def test_kept_columns_and_ids_reach_the_output():
    table = pd.DataFrame(
        {"item": [7, 3, 9, 5], "price": ["1.50", "2", "3", "007"], "confidence": "x"}
    )
    table.assign(labels=["a", "a|b", "b", "b"]).to_csv("d.csv", index=False)
    np.save("e.npy", np.eye(4))
    given = "d.csv", "--embeddings", "e.npy"
    cli("disambiguate", *given, *QUICK, "--keep", "price,confidence")
    cli("fit", *given, "--preset", "ipal", "-o", "m.plf")
    cli("predict", "m.plf", *given, "--keep", "price,confidence", "-o", "new.csv")
    for name in ("labels.csv", "new.csv"):
        found = pd.read_csv(name, dtype=str)
        assert [found.columns[0], *found.columns[-2:]] == ["item", "price", "kept:confidence"]
        assert found["price"].equals(table["price"])
    assert read_data("d.csv", embeddings="e.npy").ids.tolist() == ["7", "3", "9", "5"]
