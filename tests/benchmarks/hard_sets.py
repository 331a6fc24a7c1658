"""Small data, whose false candidates resemble the truth: `auto` beside `ipal`, on new rows.

python tests/benchmarks/hard_sets.py

The features are real and the candidate sets synthetic. True labels make the sets, and score.
"""

import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from plframe import AutoPartialLabelClassifier, CandidateSets, PartialLabelClassifier
from plframe.datasets import ambiguate

SOURCES = ("ecoli", "glass", "movement", "vehicle", "segment", "ctg", "digits", "wine")
SEEDS = range(6)
MOST_FITTED, MOST_TESTED = 400, 1_000


def labelled(name):
    if name in ("digits", "wine"):
        return {"digits": load_digits, "wine": load_wine}[name](return_X_y=True)
    table = pd.read_csv(Path(os.environ["PLFRAME_DATA"], f"{name}.csv"))
    return table.drop(columns="class").to_numpy(float), pd.factorize(table["class"])[0]


def confused(X, truth, rng):
    """Two or three false candidates, drawn by a weak model's probabilities. One class stays out."""
    weak = LogisticRegression(C=0.05, max_iter=300).fit(scale(X), truth)
    logs, q = weak.predict_log_proba(scale(X)), truth.max() + 1
    keys = np.where(np.arange(q) == truth[:, None], np.inf, logs + rng.gumbel(size=logs.shape))
    sizes = np.minimum(rng.integers(3, 5, (len(X), 1)), q - 1)
    return CandidateSets((-keys).argsort(axis=1).argsort(axis=1) < sizes, np.arange(q))


def nearby(X, truth, rng):
    """Two false candidates, likelier the nearer their classes' rows are."""
    r = min(2, truth.max() - 1)
    return ambiguate(truth, 1, r, mode="features", X=X, random_state=int(rng.integers(2**31)))


def problem(name, generator, seed):
    """Features and sets to fit on, and features and true labels to test on."""
    (X, truth), rng = labelled(name), np.random.default_rng(seed)
    sets, order = generator(X, truth, rng), rng.permutation(len(X))
    train, test = np.split(order, [min(MOST_FITTED, 2 * len(X) // 3)])
    return X[train], sets[train], X[test[:MOST_TESTED]], truth[test[:MOST_TESTED]]


def accuracies(name, generator, seed):
    X, sets, new, truth = problem(name, generator, seed)
    for kind in (AutoPartialLabelClassifier, PartialLabelClassifier):
        yield (kind(random_state=seed).fit(X, sets).predict(new) == truth).mean()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    means = []
    for name in SOURCES:
        for generator in (confused, nearby):
            means.append(np.mean([[*accuracies(name, generator, seed)] for seed in SEEDS], axis=0))
            print(f"{name}, {generator.__name__}: auto {means[-1][0]:.3f}, ipal {means[-1][1]:.3f}")
    print("mean: auto {:.3f}, ipal {:.3f}".format(*np.mean(means, axis=0)))
