"""Given labels that are wrong are found and mended, and good ones are left alone."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from helpers import NAMES, blobs, cli, cli_json, expecting, reviews
from plframe import (
    AutoPartialLabelClassifier,
    CandidateSets,
    Dataset,
    Notice,
    Votes,
    disambiguate,
    fit,
    load_model,
    predict,
    read_data,
    resolve,
    save_model,
)
from plframe.confidence.label_noise import LabelNoise
from plframe.confidence.limit import heeded

QUICK = {"members": ["kernel"]}


def flipped(n=600, share=0.2, pairs=False, spread=1.3, seed=0):
    X, _, truth = blobs(n, spread=spread, seed=seed)
    rng, places = np.random.default_rng(seed), np.arange(n) % 3
    other = (places + (1 if pairs else rng.integers(1, 3, n))) % 3
    return X, NAMES[np.where(rng.random(n) < share, other, places)], truth


def audited(resolved, truth, n=100, seed=0):
    review = resolved.review(n, seed)[:n]
    return review.assign(answer=truth[review["input_row"] - 1])


def test_for_single_labels_the_likelihood_is_a_noise_matrix():
    usual, rates = np.array([0.5, 0.3, 0.2]), np.array([0.1, 0.2, 0.3])
    matrix = [
        [1 - rates[c] if c == j else rates[c] * usual[j] / (1 - usual[c]) for j in range(3)]
        for c in range(3)
    ]
    found = LabelNoise(rates, usual).likelihood(np.eye(3, dtype=bool)) * usual[:, None]
    np.testing.assert_allclose(found.T, matrix)
    np.testing.assert_allclose(found.sum(axis=0), 1)


def test_with_no_trust_in_the_noise_no_label_is_left():
    rng = np.random.default_rng(0)
    mask = np.eye(5, dtype=bool)[rng.integers(5, size=500)] | (rng.random((500, 5)) < 0.3)
    noise, proba = LabelNoise.at_rate(mask, 0.3, trust=0), rng.dirichlet([0.05] * 5, 500) + 1e-9
    confidence = noise.joined(CandidateSets(mask).prior, proba, mask)
    assert mask[np.arange(500), confidence.argmax(axis=1)].all()
    np.testing.assert_allclose(confidence.sum(axis=1), 1)


@pytest.mark.parametrize("pairs", [False, True])
def test_wrong_labels_are_mended_and_ranked_with_no_flag(pairs):
    X, given, truth = flipped(pairs=pairs)
    with pytest.warns(Notice, match=r"Of 600 given labels, plframe changed \d+"):
        table = disambiguate(Dataset(X, given), **QUICK)
    assert (table["label"] == truth).mean() > 0.97
    assert average_precision_score(given != truth, table["error_probability"]) > 0.97
    assert (table["suggested_label"] == truth)[given != truth].mean() > 0.97
    assert (table["suggested_label"] != given).all()
    assert (disambiguate(Dataset(X, given), miss_rate=0, **QUICK)["label"] == given).all()


def test_one_voter_gives_what_a_column_of_labels_does():
    X, given, _ = flipped()
    votes = Votes(np.arange(600), ["ann"] * 600, given)
    as_votes, as_labels = (resolve(Dataset(X, y), **QUICK).confidence for y in (votes, given))
    np.testing.assert_allclose(as_votes, as_labels)


@expecting("chance", "cannot be trusted")
@pytest.mark.parametrize("voters", [0, 1, 7])
@pytest.mark.parametrize("spread", [3, 5, 10])
def test_clean_labels_on_classes_that_overlap_stay(spread, voters):
    X, given, _ = flipped(share=0, spread=spread)
    y = Votes(np.arange(600), np.arange(600) % voters, given) if voters else given
    assert (resolve(Dataset(X, y), **QUICK).table()["label"] == given).mean() > 0.99


def test_sets_that_miss_the_truth_are_left():
    X, sets, truth = blobs(600, q=4, p=0.4)
    sets = sets[np.where(np.arange(600) % 5, np.arange(600), np.arange(600)[::-1])]
    ours, within = (resolve(Dataset(X, sets), miss_rate=r, **QUICK).table() for r in (None, 0))
    assert (ours["label"] == truth).mean() > 0.98 > 0.9 > (within["label"] == truth).mean()


def test_a_composition_only_points_to_the_errors():
    X, given, truth = flipped()
    resolved = resolve(Dataset(X, given), preset="pl-knn")
    table = resolved.table()
    assert (table["label"] == given).all() and (table["confidence"] == 1).all()
    assert (table["outside"].notna() == (given != truth)).mean() > 0.95


def test_an_audit_finds_and_mends_errors_that_the_features_share():
    X, _, truth = blobs(1500)
    given = np.where((truth == "lynx") & (X[:, 4] > 0), "cat", truth)
    first = resolve(Dataset(X, given), **QUICK)
    assert first.summary()["errors"]["low"] is None
    assert first.summary()["errors"]["estimate"] < (given != truth).sum() / 2
    later = first.update(audited(first, truth))
    errors = later.summary()["errors"]
    assert errors["low"] < (given != truth).sum() < errors["high"]
    assert (later.table()["label"] == truth).mean() > 0.95 > 0.87 > (given == truth).mean()


@pytest.mark.slow
@pytest.mark.parametrize("share", [0, 0.03, 0.2])
def test_the_interval_holds_the_number_of_wrong_labels(share):
    held = []
    for seed in range(10):
        X, given, truth = flipped(1000, share, spread=2.5, seed=seed)
        first = resolve(Dataset(X, given), **QUICK)
        for draw in range(6):
            errors = first.update(audited(first, truth, seed=draw)).summary()["errors"]
            held.append(errors["low"] <= (given != truth).sum() <= errors["high"])
    assert np.mean(held) >= 0.92


def test_the_review_starts_with_the_likeliest_errors_and_an_audit_hides_the_label():
    X, given, truth = flipped()
    resolved = resolve(Dataset(X, given), **QUICK)
    review = resolved.review(audit=10)
    assert review[:10][["candidates", "error_probability", "suggested_label"]].isna().all(axis=None)
    assert (given != truth)[review["input_row"][10:70] - 1].all()
    resolved.write_review("r.html")
    assert "given label" in Path("r.html").read_text("utf-8")


def test_answers_outside_an_audit_overwrite_no_other_given_label():
    X, given, _ = flipped(share=0)
    first = resolve(Dataset(X, given), **QUICK)
    taught = np.roll(first.confidence, 1, axis=1)
    np.testing.assert_array_equal(heeded(first.pooled.fit, taught, 1.0), first.confidence)


def test_to_rule_out_another_class_does_not_confirm_a_single_label():
    X, given, _ = flipped()
    other = min({*NAMES[:3]} - {given[0]})
    assert not resolve(Dataset(X, given), **QUICK).update({0: f"not {other}"}).pooled.settled[0]


def test_a_copy_with_the_same_wrong_label_takes_the_correction():
    X, given, _ = flipped(share=0)
    data = Dataset(np.r_[X, X[:1]], np.r_[given, given[:1]])
    assert resolve(data, **QUICK).update({0: "dog"}).table()["label"].iloc[-1] == "dog"


def test_a_fit_learns_from_the_mended_labels_and_keeps_the_noise():
    (X, given, _), (new, new_given, new_truth) = flipped(share=0.3), flipped(share=0.3, seed=1)
    ours, naive = (
        AutoPartialLabelClassifier(["ipal"], miss_rate=r).fit(X, given) for r in (None, 0)
    )
    assert ours.score(new, new_truth) > naive.score(new, new_truth) + 0.02
    save_model(ours, "m.plf")
    tables = [
        predict(m, Dataset(new, new_given), use_labels=True) for m in (ours, load_model("m.plf"))
    ]
    pd.testing.assert_frame_equal(*tables)
    assert (tables[0]["label"] == new_truth).mean() > 0.95


def test_a_fit_never_doubts_an_answer_and_the_resolved_model_is_whole():
    X, given, truth = flipped()
    odd = dict.fromkeys((0, 3, 6), "dog")  # They are cats.
    model = fit(Dataset(X, given), answers=odd, **QUICK)
    assert (model.transduction_[[*odd]] == "dog").all() and model.miss_rate is None
    assert (model.transduction_ == truth).mean() > 0.96
    np.testing.assert_allclose(
        resolve(Dataset(X, given), **QUICK).model.predict_proba(X),
        fit(Dataset(X, given), **QUICK).predict_proba(X),
    )


def test_rows_outside_a_sample_are_mended_too():
    X, given, truth = flipped(3000)
    resolved = resolve(Dataset(X, given), fit_rows=600, **QUICK)
    assert (resolved.table()["label"] == truth).mean() > 0.96


def test_the_command_and_the_report_say_what_was_changed():
    texts, _, truth = reviews(300)
    given = flipped(300)[1]
    pd.DataFrame({"text": [f"<b>{each}" for each in texts], "label": given}).to_csv(
        "d.csv", index=False
    )
    run = "disambiguate", "d.csv", "--members", "kernel", "-o", "o.csv"
    found = cli_json(*run, "--report", "r.html")
    n_changed = (pd.read_csv("o.csv")["label"] != given).sum()
    assert found["given_labels"]["changed"] == n_changed > 0.8 * (given != truth).sum()
    assert f"Of 300 given labels, plframe changed {n_changed} " in cli(*run).output
    page = Path("r.html").read_text("utf-8")
    assert "Wrong labels" in page and "&lt;b&gt;" in page and "or more are wrong" in page


@pytest.mark.parametrize("names", [["Felis", "Canis", "Lynx"], [7, 3, 5]])
def test_a_column_that_repeats_the_label_is_no_feature(names):
    X, given, _ = flipped(90)
    echo = pd.Series(given).map(dict(zip(NAMES, names, strict=False)))
    frame = pd.DataFrame({"x": X[:, 0], "coat": [*"ab"] * 45, "species": echo, "label": given})
    assert list(read_data(frame).X) == ["x", "coat"]
    assert list(read_data(frame, features=["x", "species"]).X) == ["x", "species"]
