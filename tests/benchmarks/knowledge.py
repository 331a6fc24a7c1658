"""The figures of groups, names and sound in docs/benchmarks/accuracy.md. True labels score.

python tests/benchmarks/knowledge.py [complete] [synthetic] [names] [photographs] [sound]

`names`, `photographs` and `sound`'s network need the extra `pretrained`.
"""

import os
import sys
import warnings
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import LeaveOneGroupOut

from plframe import AutoPartialLabelClassifier, CandidateSets, Votes
from plframe.datasets import ambiguate, load
from plframe.io import Dataset, read_data
from plframe.labelling import resolve
from plframe.labelling.summary import summarise
from plframe.model import calibration_error

DATA = Path(os.environ["PLFRAME_DATA"])


def scored(data, encoder=None, rows=slice(None)):
    """Accuracy and calibration error."""
    table = resolve(data, AutoPartialLabelClassifier(impute=True, encoder=encoder)).table()
    right = (table["label"] == data.truth).to_numpy()[rows]
    return np.round(
        [right.mean(), calibration_error(table["confidence"].to_numpy()[rows], right)], 3
    )


def grouped():
    yield "letter-frost", read_data(DATA / "groups/letter-frost.csv", groups="group")
    for name in ("msrcv2", "birdsong"):
        groups = pd.read_csv(DATA / f"groups/{name}.csv").sort_values("row")["group"]
        yield name, replace(load(name), groups=groups.to_numpy())


def beside_no_rule(name, data, rule):
    plain, ruled = scored(replace(data, groups=None)), scored(replace(data, group_rule=rule))
    print(name, "no rule", plain, rule, ruled, flush=True)


def complete():
    for name, data in grouped():
        beside_no_rule(name, data, "complete")


def synthetic():
    """Groups of three rows. Under `distinct` they share one set, and under `same` each has its
    own."""
    for name in ("ctg", "segment"):
        table, rng = (
            pd.read_csv(DATA / f"{name}.csv").sample(1500, random_state=0),
            np.random.default_rng(0),
        )
        X, truth = table.drop(columns="class").to_numpy(float), pd.factorize(table["class"])[0]
        groups, filling = np.empty(len(truth), int), []
        for row, label in enumerate(truth):
            group = next(
                (g for g, own in enumerate(filling) if len(own) < 3 and label not in own),
                len(filling),
            )
            filling += [set()] * (group == len(filling))
            filling[group].add(label)
            groups[row] = group
        sets = [own | {rng.integers(truth.max() + 1)} for own in filling]
        beside_no_rule(
            name, Dataset(X, [sets[g] for g in groups], truth, groups=groups), "distinct"
        )
        groups = truth * len(truth) + pd.Series(truth).groupby(truth).cumcount().to_numpy() // 3
        beside_no_rule(
            name,
            Dataset(X, ambiguate(truth, r=truth.max() - 2, random_state=0), truth, groups=groups),
            "same",
        )


def names():
    for name in ("intents", "questions"):
        folder = DATA / "coarse" / name
        data = read_data(folder / "items.csv", text="text", taxonomy=folder / "taxonomy.csv")
        classes, rows = data.y.classes, data.y.mask.sum(axis=1) > 1
        shuffled = dict(zip(classes, np.random.default_rng(0).permutation(classes), strict=True))
        cases = {
            "as given": data,
            "no names": replace(data, descriptions=None),
            "shuffled": replace(data, descriptions=shuffled),
        }
        if name == "intents":
            domains = np.array(
                [
                    np.isin(range(len(classes)), held)
                    for held in data.taxonomy.groups(classes).values()
                ]
            )
            masks = {
                "coarse only": data.y.mask @ domains.T @ domains,
                "no labels": data.y.mask | True,
            }
            cases |= {
                case: replace(data, candidates=CandidateSets(mask, classes))
                for case, mask in masks.items()
            }
        for case, each in cases.items():
            print(name, case, scored(each, "sentence", rows), flush=True)


def photographs():
    folder, encoder = DATA / "votes/scenes", "vision:model=google/siglip-base-patch16-224"
    data = read_data(folder / "votes.csv", join=folder / "items.csv", image="image")
    data = data.take(np.random.default_rng(0).permutation(len(data.ids))[:400])
    one = pd.read_csv(folder / "votes.csv").sample(frac=1, random_state=0).drop_duplicates("item")
    one = one[one["item"].isin(data.ids)]
    data = replace(data, candidates=Votes.from_long(one, items=data.ids))
    nothing = replace(data, candidates=CandidateSets(data.y.mask | True, data.y.classes))
    for case, each in {
        "one vote": data,
        "no names": replace(data, descriptions=None),
        "none": nothing,
    }.items():
        print("scenes", case, scored(each, encoder), flush=True)


def sound():
    for encoder in [
        "sound",
        *["sound:model=openai/whisper-tiny"] * bool(find_spec("transformers")),
    ]:
        model = AutoPartialLabelClassifier(encoder=encoder)
        for name, part in (("digits", "speaker"), ("esc10", "fold")):
            reading = {"audio": "file", "features": "file", "groups": part, "id": "item"}
            draws = [
                load(
                    DATA / "sound" / name / "items.csv",
                    ambiguate="r=4",
                    random_state=seed,
                    **reading,
                )
                for seed in range(3)
            ]
            resolved = np.mean([scored(replace(each, groups=None), encoder)[0] for each in draws])
            if encoder != "sound":
                print(encoder, name, f"resolved {resolved:.3f}", flush=True)
                continue
            data, right = draws[0], []
            for train, test in LeaveOneGroupOut().split(data.X, groups=data.groups):
                seen, new = data.take(train), data.take(test)
                right.append(
                    [
                        (clone(model).fit(seen.X, y).predict(new.X) == new.truth).mean()
                        for y in (seen.y, seen.truth)
                    ]
                )
            print(
                encoder,
                name,
                f"resolved {resolved:.3f}; new, from sets and from true labels",
                np.mean(right, 0).round(3),
                flush=True,
            )
    folder = DATA / "sound/esc10"
    data = read_data(folder / "votes.csv", join=folder / "items.csv", audio="file", features="file")
    found = summarise(data, resolve(data).confidence)
    print("votes", {key: found[key] for key in found if key != "votes"}, flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ("complete", "synthetic", "names", "photographs", "sound"):
        globals()[part]()
