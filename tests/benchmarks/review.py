"""The figures of docs/benchmarks/reviews.md. True labels score, and stand in for the reviewer.

python tests/benchmarks/review.py [curve] [audit] [sets] [fallback] [unfamiliar]
"""

import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from coarse import coarse

from plframe import AutoPartialLabelClassifier, PartialLabelClassifier, Votes
from plframe.datasets import load
from plframe.io import Dataset
from plframe.labelling import disambiguate, resolve
from plframe.model import calibration_error

DATA = Path(os.environ["PLFRAME_DATA"])
ROUND, ROUNDS = 50, 4


def answers_for(data, rows, audit=False):
    return pd.DataFrame({"input_row": np.add(rows, 1), "answer": data.truth[rows], "audit": audit})


def next_rows(resolved, n):
    return (resolved.review()["input_row"][:n] - 1).tolist()


def real_sets():
    folder = DATA / "votes/scenes"
    joined = {"join": folder / "items.csv", "embeddings": folder / "embeddings.npy"}
    return {"scenes": load(folder / "votes.csv", **joined), "MSRCv2": load("msrcv2")}


def errors(resolved):
    table = resolved.table()
    right = (table["label"] == resolved.data.truth).to_numpy()
    return (~right).sum(), calibration_error(table["confidence"].to_numpy(), right)


def with_updates(resolved, seconds):
    for checks in range(10, ROUNDS * ROUND + 1, 10):
        answers, start = answers_for(resolved.data, next_rows(resolved, 10)), time.perf_counter()
        resolved = resolved.update(answers)
        seconds.append(time.perf_counter() - start)
        if not checks % ROUND:
            yield resolved


def curve():
    """Errors left after each round: by the queue, and by random checks that also teach."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.6, 3), layout="constrained")
    for axes, (name, data) in zip(figure.subplots(1, 2), real_sets().items(), strict=True):
        start, seconds = time.perf_counter(), []
        n, first, fit = len(data.y), resolve(data), time.perf_counter() - start
        checks = np.arange(ROUNDS + 1) * ROUND
        rounds = first, *with_updates(first, seconds)
        left, calibration = np.array([errors(each) for each in rounds]).T
        print(f"{name}: wrong", left, "calibration error", calibration.round(3))
        axes.plot(checks, 1 - left / n, "o-", label="the queue")
        print(f"  the slowest update took {max(seconds) / fit:.2%} of the fit's time")
        random = [errors(first)[0]]
        for size in checks[1:]:
            draws = (first.review(size, seed)["input_row"][:size] - 1 for seed in range(3))
            audited = (first.update(answers_for(data, rows, audit=True)) for rows in draws)
            random.append(np.mean([errors(each)[0] for each in audited]))
        print("  at random", np.round(random, 1), flush=True)
        axes.plot(checks, 1 - np.array(random) / n, "s--", label="an audit")
        axes.set(title=name, xlabel="rows checked", ylabel="accuracy", xticks=checks)
        axes.grid(alpha=0.25)
        axes.legend(frameon=False)
    figure.savefig(Path(__file__).parents[2] / "docs/review-curve.png", dpi=110)


def synthetic():
    """Three classes that overlap: with sets of which a tenth miss, and with three weak voters."""
    rng, truth = np.random.default_rng(0), np.arange(1500) % 3
    X = 1.7 * np.eye(3, 5)[truth] + rng.normal(size=(1500, 5))
    listed = np.where(rng.random(1500) < 0.1, rng.integers(3, size=1500), truth)
    mask = np.eye(3, dtype=bool)[listed] | (rng.random((1500, 3)) < 0.6)
    said = np.where(rng.random((1500, 3)) < 0.5, truth[:, None], rng.integers(3, size=(1500, 3)))
    return {"sets": Dataset(X, mask, truth), "votes": Dataset(None, Votes.from_matrix(said), truth)}


def audit(draws=100):
    """How often the 95% interval holds the accuracy: after 100 audited rows, then 400 queued."""
    for name, data in (synthetic() | real_sets()).items():
        model = PartialLabelClassifier() if name == "sets" else None
        first, found = resolve(data, model), []
        for seed in range(draws):
            drawn = first.review(100, seed)["input_row"][:100] - 1
            resolved = first.update(answers_for(data, drawn, audit=True))
            stages = [resolved]
            for _ in range(2):
                resolved = resolved.update(answers_for(data, next_rows(resolved, 200)))
            stages.append(resolved)
            found.append([held_by_audit(each) for each in stages])
        print(
            name,
            "audit, queue: (held, width)",
            np.mean(found, 0).round(3).tolist(),
            flush=True,
        )


def held_by_audit(resolved):
    found, accuracy = resolved.audit(), 1 - errors(resolved)[0] / len(resolved.confidence)
    return found["low"] <= round(accuracy, 6) <= found["high"], found["high"] - found["low"]


def sets():
    """Coverage and mean size at 0.9, fitted on 65% of the rows; the mean of five splits."""
    for name in ("lost", "msrcv2", "birdsong"):
        data, found = load(name), []
        for seed in range(5):
            order = np.random.default_rng(seed).permutation(len(data.y))
            train, test = map(data.take, np.split(order, [int(0.65 * len(order))]))
            model = AutoPartialLabelClassifier(random_state=seed).fit(train.X, train.y)
            predicted = model.predict_sets(test.X, 0.9)
            held = [label in each for label, each in zip(test.truth, predicted, strict=True)]
            found.append((np.mean(held), np.mean([*map(len, predicted)])))
        print(name, np.mean(found, axis=0).round(3), np.round(found, 3).tolist(), flush=True)


def fallback():
    for name in ("questions", "cells"):
        data = coarse(name)
        table = disambiguate(data, min_confidence=0.9)
        pairs = zip(data.truth, table["fallback"], strict=True)
        right = np.array([truth in data.taxonomy.expand(said) for truth, said in pairs])
        unsure = data.y.mask.sum(axis=1) > 1
        named = table["label"].notna()[unsure].mean()
        print(
            f"{name}: right {right.mean():.3f}; on coarse rows {right[unsure].mean():.3f},", end=" "
        )
        print(f"of which {named:.3f} get a class", flush=True)


def unfamiliar():
    questions, tweets = coarse("questions"), DATA / "votes/weather"
    order = np.random.default_rng(0).permutation(len(questions.y))
    train, test = order[:2400], order[2400:]
    texts = pd.read_csv(DATA / "coarse/questions/items.csv")["text"].to_numpy()
    for name, X, others in (
        ("embeddings", questions.X, np.load(tweets / "embeddings.npy")),
        ("tfidf", texts, pd.read_csv(tweets / "items.csv")["text"].to_numpy()),
    ):
        model = PartialLabelClassifier().fit(X[train], questions.y[train])
        flagged = [model.unfamiliar(rows).mean() for rows in (others, X[test])]
        print(name, "tweets {:.3f}, held-out questions {:.3f}".format(*flagged), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ("curve", "audit", "sets", "fallback", "unfamiliar"):
        globals()[part]()
