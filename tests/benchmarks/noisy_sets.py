"""Data sets whose given labels may be wrong, from `PLFRAME_DATA`. The true labels only score."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from plframe import CandidateSets, Votes
from plframe.data import class_indices
from plframe.datasets import load
from plframe.io import Dataset, read_data

DATA = Path(os.environ["PLFRAME_DATA"])
NOISY = "cifar10n", "cifar10n worst", "scenes", "agnews", "hausa"
TABLES = "segment", "vehicle", "ctg"
PUBLISHED = "lost", "msrcv2", "birdsong"


def noisy(name):
    folder, _, column = name.partition(" ")
    path, embeddings = (
        DATA / "noisy" / folder / "items.csv",
        DATA / "noisy" / folder / "embeddings.npy",
    )
    unused = {"cifar10n": ["label" if column else "worst"]}.get(folder)
    data = read_data(
        path,
        candidates=column or "label",
        truth="truth",
        ignore=unused,
        embeddings=embeddings if embeddings.exists() else None,
    )
    return Dataset(data.X, data.y, data.truth)


def labelled(data, labels):
    """With these single labels, which are places among the classes."""
    mask = np.eye(len(data.y.classes), dtype=bool)[labels]
    return replace(data, candidates=CandidateSets(mask, data.y.classes))


def true_places(data):
    return class_indices(data.truth, data.y.classes)


def clean(data):
    return labelled(data, true_places(data))


def table(name):
    data = read_data(DATA / f"{name}.csv", candidates="class")
    return Dataset(data.X, data.y, data.y.classes[data.y.mask.argmax(axis=1)])


def as_one_voter(data):
    labels = data.y.classes[data.y.mask.argmax(axis=1)]
    votes = Votes(np.arange(len(labels)), ["voter"] * len(labels), labels)
    return replace(data, candidates=votes)


def flipped(data, kind, share=0.2, seed=0):
    """At `random`, or between `pairs` of classes."""
    rng, truth, q = np.random.default_rng(seed), true_places(data), len(data.y.classes)
    other = (truth + rng.integers(1, q, len(truth))) % q if kind == "random" else (truth + 1) % q
    return labelled(data, np.where(rng.random(len(truth)) < share, other, truth))


def with_other_rows_sets(data, share=0.15, seed=0):
    rng, n = np.random.default_rng(seed), len(data.y)
    rows = np.where(rng.random(n) < share, rng.integers(n, size=n), np.arange(n))
    return replace(data, candidates=data.y[rows])


def groups():
    """For each kind of data, the makers of its sets by their names."""
    return {
        "noisy": {name: lambda name=name: noisy(name) for name in NOISY},
        "clean": {n: lambda n=n: clean(noisy(n)) for n in NOISY if " " not in n},
        "overlapping": {n: lambda n=n: table(n) for n in ("vehicle", "ctg", "glass")},
        "one voter": {n: lambda n=n: as_one_voter(table(n)) for n in ("vehicle", "ctg", "glass")},
        "flipped": {
            f"{name}, {kind}": lambda name=name, kind=kind: flipped(table(name), kind)
            for name in TABLES
            for kind in ("random", "pairs")
        },
        "published": {name: lambda name=name: load(name) for name in PUBLISHED}
        | {"cifar10s": lambda: noisy("cifar10s")},
        "others' sets": {n: lambda n=n: with_other_rows_sets(load(n)) for n in PUBLISHED},
    }
