"""The figures of docs/review.md. True labels score, and stand in for the reviewer.

python tests/benchmarks/review.py [curve] [sets] [fallback] [unfamiliar] [outside]
"""

import os
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from coarse import coarse

from plframe import AutoPartialLabelClassifier, CandidateSets, PartialLabelClassifier
from plframe.datasets import load
from plframe.labelling import disambiguate, resolve
from plframe.model import calibration_error

DATA = Path(os.environ["PLFRAME_DATA"])
ROUND, ROUNDS = 50, 4


def answers_for(data, rows):
    return pd.DataFrame({"input_row": np.add(rows, 1), "answer": data.truth[rows]})


def curve():
    """Errors left after each round: by the queue, and by random checks that also teach."""
    from matplotlib.figure import Figure

    folder = DATA / "votes/scenes"
    joined = {"join": folder / "items.csv", "embeddings": folder / "embeddings.npy"}
    sets = {"scenes": load(folder / "votes.csv", **joined), "MSRCv2": load("msrcv2")}
    figure = Figure(figsize=(7.6, 3), layout="constrained")
    for axes, (name, data) in zip(figure.subplots(1, 2), sets.items(), strict=True):
        n, first = len(data.y), resolve(data)

        def errors(resolved, data=data):
            table = resolved.table()
            right = (table["label"] == data.truth).to_numpy()
            return (~right).sum(), calibration_error(table["confidence"].to_numpy(), right)

        queue, rows, resolved = [errors(first)], [], first
        for _ in range(ROUNDS):
            rows += (resolved.review()["input_row"][:ROUND] - 1).tolist()
            resolved = resolve(data, answers=answers_for(data, rows))
            queue.append(errors(resolved))
        random = [queue[0][0]]
        for checks in range(2 * ROUND, ROUNDS * ROUND + 1, 2 * ROUND):
            draws = (np.random.default_rng(seed).permutation(n)[:checks] for seed in range(3))
            left = [errors(resolve(data, answers=answers_for(data, d)))[0] for d in draws]
            random.append(np.mean(left))
        left, calibration = np.array(queue).T
        print(name, n, "rows; errors by the queue", left, "at random", np.round(random, 1))
        print("  calibration error", calibration.round(3), flush=True)
        checks = np.arange(ROUNDS + 1) * ROUND
        axes.plot(checks, 1 - left / n, "o-", label="the queue")
        axes.plot(checks[::2], 1 - np.array(random) / n, "s--", label="at random")
        axes.set(title=name, xlabel="rows checked", ylabel="accuracy", xticks=checks)
        axes.grid(alpha=0.25)
        axes.legend(frameon=False)
    figure.savefig(Path(__file__).parents[2] / "docs/review-curve.png", dpi=110)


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


def outside():
    """Flags on sets that hold the truth; and where a tenth of the rows got another row's set."""
    for name in ("lost", "msrcv2", "birdsong", "fg-net", "questions", "cells"):
        data = coarse(name) if name in ("questions", "cells") else load(name)
        rng, mask = np.random.default_rng(0), data.y.mask.copy()
        swapped = rng.random(len(mask)) < 0.1
        mask[swapped] = mask[rng.permutation(len(mask))[: swapped.sum()]]
        spoilt = replace(data, candidates=CandidateSets(mask, data.y.classes))
        clean, flags = (disambiguate(d)["outside"].notna().to_numpy() for d in (data, spoilt))
        missed = ~spoilt.y.contains(data.truth)
        print(f"{name}: {clean.mean():.4f} flagged; spoilt: {flags.sum()} flags,", end=" ")
        print(f"{(flags & missed).sum()} true, of {missed.sum()} misses", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ("curve", "sets", "fallback", "unfamiliar", "outside"):
        globals()[part]()
