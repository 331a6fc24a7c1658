"""False candidates that follow the true class: `auto` beside `ipal`, on the rows fitted.

python tests/benchmarks/companions.py [SEED]

The features are real and the candidate sets synthetic. True labels make the sets, and score.
"""

import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from plframe import AutoPartialLabelClassifier, PartialLabelClassifier

DATA = Path(os.environ["PLFRAME_DATA"])
MOST_ROWS = 1_200
SOURCES = ("digits", "ecoli", "vehicle", "segment", "ctg", "usps")


def labelled(name):
    if name == "digits":
        return load_digits(return_X_y=True)
    if name == "usps":
        return (stored := np.load(DATA / "usps.npz"))["X"], stored["y"].ravel()
    table = pd.read_csv(DATA / f"{name}.csv")
    return table.drop(columns="class").to_numpy(float), table["class"].to_numpy()


def popular(q, rng):
    """Half of the classes are in most sets, and each other class goes with one of those."""
    order, chance = rng.permutation(q), np.full((q, q), 0.15)
    common, rare = order[: q // 2], order[q // 2 :]
    chance[:, common] = 0.7
    chance[common, rare[: len(common)]] = 0.85
    return chance


def chain(q, rng):
    """Each class mostly brings the next one."""
    order, chance = rng.permutation(q), np.full((q, q), 0.05)
    chance[order, np.roll(order, 1)] = 0.7
    return chance


def scattered(q, rng):
    """Each pair of classes has a rate of its own."""
    return 0.85 * rng.beta(0.4, 0.8, (q, q))


# How likely each false class is (true class, false class); whether the classes are made uneven;
# and the share of the single-candidate rows that stay so.
KINDS = {
    "popular": (popular, False, 0.0),
    "popular, uneven": (popular, True, 1.0),
    "chain": (chain, False, 0.1),
    "chain, uneven": (chain, True, 0.0),
    "scattered, uneven": (scattered, True, 0.0),
}


def make(source, kind, seed):
    rates, uneven, singles = KINDS[kind]
    rng = np.random.default_rng([seed, SOURCES.index(source), list(KINDS).index(kind)])
    X, labels = labelled(source)
    truth = np.unique(labels, return_inverse=True)[1]
    q, rows = truth.max() + 1, rng.permutation(len(truth))
    if uneven:  # The rarest class keeps a fifth of its rows.
        rows = rows[rng.random(len(rows)) < rng.permutation(np.geomspace(1, 0.2, q))[truth[rows]]]
    X, truth = X[rows[:MOST_ROWS]], truth[rows[:MOST_ROWS]]
    own = np.eye(q, dtype=bool)[truth]
    mask = own | (rng.random(own.shape) < rates(q, rng)[truth])
    lonely = np.flatnonzero((mask.sum(axis=1) == 1) & (rng.random(len(mask)) >= singles))
    mask[lonely, (truth[lonely] + rng.integers(1, q, len(lonely))) % q] = True
    return X, mask, truth


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    seed, found = int(sys.argv[1]) if sys.argv[1:] else 0, {}
    models = {"auto": AutoPartialLabelClassifier(), "ipal": PartialLabelClassifier()}
    for case in ((source, kind) for source in SOURCES for kind in KINDS):
        X, mask, truth = make(*case, seed)
        found[case] = {n: (m.fit(X, mask).transduction_ == truth).mean() for n, m in models.items()}
    table = pd.DataFrame(found).T.assign(lead=lambda table: table["auto"] - table["ipal"])
    print(table.round(3).to_string())
    print("mean", table.mean().round(3).to_dict(), f"least lead {table['lead'].min():.3f}")
