"""The figures of docs/benchmarks/labels.md. True labels score, and stand in for the reviewer.

python tests/benchmarks/models.py [labels] [shares]

`PLFRAME_DATA/machines/NAME/` holds `votes.csv` (item, annotator, label, and perhaps probability)
and `items.csv` (item, truth). Only the votes are used. `shares` needs the package ppi_python.
"""

import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from plframe.io import Dataset, read_data
from plframe.labelling import resolve
from plframe.labelling.summary import summarise
from plframe.model import calibration_error

AUDIT = 100


def panels():
    for folder in sorted((Path(os.environ["PLFRAME_DATA"]) / "machines").iterdir()):
        stated = "probability" in pd.read_csv(folder / "votes.csv", nrows=1)
        data = read_data(folder / "votes.csv", probability="probability" if stated else None)
        items = pd.read_csv(folder / "items.csv", dtype=str).set_index("item")
        yield folder.name, Dataset(None, data.y, items["truth"].reindex(data.ids).to_numpy())


def audited(resolved, seed):
    truth = resolved.data.truth
    known = np.flatnonzero(pd.Series(truth).isin(resolved.data.y.classes))
    rows = np.random.default_rng(seed).permutation(known)[:AUDIT]
    answers = pd.DataFrame({"input_row": rows + 1, "answer": truth[rows], "audit": True})
    return rows, resolved.update(answers)


def scored(resolved, answered=()):
    table = resolved.table().assign(truth=resolved.data.truth).drop(answered).dropna(subset="truth")
    right = (table["label"] == table["truth"]).to_numpy()
    return right.mean(), calibration_error(table["confidence"].to_numpy(), right)


def labels(draws=10):
    found = {}
    for name, data in panels():
        first = resolve(data)
        after = [scored(each, rows) for rows, each in (audited(first, s) for s in range(draws))]
        majority = summarise(data, first.confidence)["majority_accuracy"]["value"]
        found[name] = majority, *scored(first, []), *np.mean(after, axis=0)
    table = pd.DataFrame(found, ["majority", "accuracy", "error", "audited", "its error"]).T
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())


def shares(draws=40):
    """On the items with a true label. The peer gets the same answers, and the first confidence."""
    from ppi_py import ppi_mean_ci

    found = []
    for name, whole in panels():
        data = whole.take(np.flatnonzero(pd.Series(whole.truth).isin(whole.y.classes)))
        first, truth = resolve(data), 1.0 * (data.truth[:, None] == data.y.classes)
        for seed in range(draws):
            rows, resolved = audited(first, seed)
            ours, rest = resolved.prevalence(), np.delete(first.confidence, rows, axis=0)
            for c, true in enumerate(truth.mean(axis=0)):
                peer = ppi_mean_ci(
                    truth[rows, c], first.confidence[rows, c], rest[:, c], alpha=0.05
                )
                ends = {
                    "plframe": ours.loc[c, ["low", "high"]],
                    "ppi_python": np.ravel(peer).clip(0, 1),
                    "Wilson": stats.binomtest(int(truth[rows, c].sum()), AUDIT).proportion_ci(
                        method="wilson"
                    ),
                }
                found += [
                    (name, c, true >= 0.1, method, low - 1e-9 <= true <= high + 1e-9, high - low)
                    for method, (low, high) in ends.items()
                ]
    table = pd.DataFrame(found, columns=["set", "class", "common", "method", "held", "width"])
    by_class = table.groupby(["common", "method", "set", "class"]).mean()
    print(by_class.groupby(["common", "method"]).agg(["mean", "min"]).round(3).to_string())
    widths = by_class.loc[True, "width"].unstack("method")
    worth = AUDIT * widths.rdiv(widths["Wilson"], axis=0) ** 2
    print("Rows that an audit alone would need, the median over the classes of 10% and more:")
    print(worth.median().round().to_string())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ("labels", "shares"):
        globals()[part]()
