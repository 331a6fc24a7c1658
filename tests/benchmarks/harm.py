"""What correct answers do to the rows that have none. True labels score, and give the answers.

python tests/benchmarks/harm.py [real] [others] [labels] [clusters]

`real` takes the folders `votes/` and `machines/` of `PLFRAME_DATA`, and the published candidate
sets. `others` takes further sets, most with synthetic candidates.
Only rows with a true label are used.
"""

import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))

from coarse import coarse
from noisy_sets import groups

from plframe import Votes
from plframe.datasets import ambiguate, load
from plframe.io import Dataset, read_data
from plframe.labelling import resolve
from reviewers import answers, gain, habits

DATA = Path(os.environ["PLFRAME_DATA"])


def scorable(data, features=True):
    data = data.take(np.flatnonzero(pd.Series(data.truth).isin(data.y.classes)))
    return Dataset(data.X if features else None, data.y, data.truth)


def voted(folder, file="votes.csv"):
    """Without features, and with them if the items have any."""
    stated = "probability" in pd.read_csv(folder / file, nrows=1)
    embeddings = folder / "embeddings.npy"
    data = read_data(
        folder / file,
        join=folder / "items.csv",
        embeddings=embeddings if embeddings.exists() else None,
        probability="probability" if stated else None,
    )
    yield f"{folder.name}, votes alone", scorable(data, features=False)
    if embeddings.exists() or "text" in data.X:
        yield f"{folder.name}, with features", scorable(data)


def real():
    for folder in sorted([*DATA.glob("votes/*"), *DATA.glob("machines/*")]):
        yield from voted(folder)
    for name in ("lost", "msrcv2", "birdsong", "fg-net"):
        yield name, scorable(load(name))


def others():
    for file in sorted(DATA.glob("machines/*/humans.csv")):
        yield from voted(file.parent, file.name)
    for name in ("questions", "cells"):
        yield name, scorable(coarse(name))
    for name in ("ecoli", "glass", "movement", "vehicle", "ctg", "segment"):
        yield name, scorable(load(DATA / f"{name}.csv", truth="class", ambiguate="p=0.9,r=2"))
    folder = DATA / "noisy/cifar10s"
    yield (
        "cifar10s",
        scorable(read_data(folder / "items.csv", embeddings=folder / "embeddings.npy")),
    )


def labels():
    """Single labels, with real errors and with none, and sets that miss the truth."""
    for kind in ("noisy", "clean", "others' sets"):
        for name, make in groups()[kind].items():
            yield f"{name}, {kind}", scorable(make())


def clusters():
    """Four Gaussian classes that overlap, where the fit already gets all that there is to get."""
    for seed, width in enumerate((4, 8, 20) * 2):
        rng, truth = np.random.default_rng(seed), np.arange(1200) % 4
        X = 2.2 * np.eye(4, width)[truth] + rng.normal(size=(1200, width))
        yield f"sets {seed}", Dataset(X, ambiguate(truth, p=0.8, r=2, random_state=seed), truth)
        said = np.where(
            rng.random((1200, 2)) < 0.5, truth[:, None], rng.integers(4, size=(1200, 2))
        )
        yield f"votes {seed}", Dataset(X, Votes.from_matrix(said), truth)


def measure(data_sets):
    """Each habit goes through `update`. One a data set, in turn, also goes through a new fit."""
    found, largest_difference = [], 0.0
    for turn, (name, data) in enumerate(data_sets):
        first = resolve(data)
        given = [(habit, answers(rows, data.truth)) for habit, rows in habits(first, data.truth)]
        drawn = first.review(size := min(100, len(data.y) // 2))["input_row"][:size] - 1
        given.append(("audit", answers(drawn, data.truth, audit=True)))
        for place, (habit, table) in enumerate(given):
            updated = first.update(table)
            found.append((name, habit, gain(first, updated, data.truth)))
            if place == turn % len(given):
                difference = resolve(data, answers=table).confidence - updated.confidence
                largest_difference = max(largest_difference, np.abs(difference).max())
        print(name, *(f"{each[2]:.1f}" for each in found[-len(given) :]), file=sys.stderr)
    table = pd.DataFrame(found, columns=["data", "answers", "gain"])
    summary = table.groupby("answers", sort=False)["gain"].agg(["size", "mean", "min"])
    print(f"{table['data'].nunique()} data sets\n{summary.round(2).to_string()}")
    print(table.nsmallest(3, "gain").round(2).to_string(index=False))
    print(f"A new fit's confidence differs from the update's by {largest_difference:.1g} at most.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ("real", "others", "labels", "clusters"):
        measure(globals()[part]())
