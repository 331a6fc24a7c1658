"""What programs may rely on, as plain values. Run it at a release, with PyTorch, to record it."""

import inspect
import json
import pkgutil
import re
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import pandas as pd
import typer

from helpers import ROOT, cli, cli_json, write_blobs
from plframe.cli import app
from plframe.registry.discovery import discover

# The reference shows a class's documented members; these are promised by the manual's text.
ATTRIBUTES = {
    "plframe.CandidateSets": ["mask", "classes", "votes"],
    "plframe.PartialLabelClassifier": [
        "metric_",
        "disambiguator_",
        "predictor_",
        "solver_",
        "space_",
    ],
    "plframe.AutoPartialLabelClassifier": ["weights_", "members_", "trials_", "out_of_fold_proba_"],
}
# Users get these from a call, and never make them.
RETURNED = ["plframe.labelling.Resolution", "plframe.ReviewServer", "plframe.Summary"]
RESULTS = ["classes_", "confidence_", "transduction_", "n_features_in_", "feature_names_in_"]


def parameters(function):
    """[name, whether it can be given by position, default] for each parameter."""
    found = []
    for p in inspect.signature(function).parameters.values():
        stars = {p.VAR_POSITIONAL: "*", p.VAR_KEYWORD: "**"}.get(p.kind, "")
        default = "required" if p.default is p.empty and not stars else repr(p.default)
        found.append([stars or p.name, p.kind is p.POSITIONAL_OR_KEYWORD, "" if stars else default])
    return found


def signatures(names):
    found = {}
    for name in names:
        value = pkgutil.resolve_name(name)
        plain = inspect.isfunction(value) or inspect.ismethod(value)
        made = (
            inspect.isclass(value) and inspect.isfunction(value.__init__) and name not in RETURNED
        )
        found[name] = parameters(value) if plain or made else []
    return found


def documented_names():
    page = (ROOT / "docs/reference/api.md").read_text("utf-8")
    entries = dict(re.findall(r"^::: (\S+)(?:\n.* members: \[(.*)\])?", page, re.MULTILINE))
    names = [name for name in entries if "._" not in name]
    for name in names[:]:
        value, listed = pkgutil.resolve_name(name), entries[name]
        members = list(getattr(value, "__all__", ())) if inspect.ismodule(value) else []
        for base in value.__mro__ if inspect.isclass(value) else ():
            if base.__module__.startswith("plframe"):
                members += [
                    key
                    for key, member in vars(base).items()
                    if key[0] != "_"
                    and hasattr(member, "__get__")
                    and not key.startswith("set_")
                    and member.__doc__
                ]
        names += [
            f"{name}.{member}" for member in dict.fromkeys(re.findall(r"\w+", listed) or members)
        ]
    return names


def flags(command=None, path=""):
    command = command or typer.main.get_command(app)
    for p in command.params:
        for spelling in [*p.opts, *p.secondary_opts]:
            repeats = bool(p.multiple) or p.nargs == -1
            takes = (
                "nothing" if getattr(p, "is_flag", False) else "values" if repeats else "a value"
            )
            yield f"{path}{spelling} takes {takes}, default {p.default or None}"
            if repeats:  # What takes several values takes one as well.
                yield f"{path}{spelling} takes a value, default {p.default or None}"
    for name, child in getattr(command, "commands", {}).items():
        yield from flags(child, f"{path}{name} ")


def keys(value, path=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield path + key
            yield from keys(item, f"{path}{key}.")
    elif isinstance(value, list):
        for item in value:
            yield from keys(item, path)


EXPERIMENT = """
title = "Every key"
folds = 2
repeats = 1
seed = 1
baseline = "plain"
ambiguate = { p = [0.5], r = 1 }

[[data]]
source = "pets.csv"
name = "pets"
ambiguate = "p=0.5,r=1,epsilon=0.5,mode=uniform"
rows = 60
truth = "truth"

[[systems]]
name = "plain"
preset = "ipal"
metric = "identity"
disambiguator = "ipal"
predictor = "knn"
solver = "nnls"
rounds = 1
scale = "standard"
geometry = "cosine"
search = "exact"
miss_rate = 0.0
grid.predictor.n_neighbors = [3]
tune.disambiguator.alpha = [0.5, 0.9]
tune_by = "log_likelihood"
tune_folds = 2

[[systems]]
name = "blend"
preset = "auto"
members = ["ipal"]
time_budget = 600
"""


def review_runs():
    """Commands on votes, answers and a taxonomy."""
    Path("answers.csv").write_text("id,answer,audit\n000,cat,true\n001,dog,false\n")
    Path("tree.csv").write_text("coarse,classes\nfeline,cat|lynx\n")
    votes = [ROOT / "docs/votes.csv", "--join", ROOT / "docs/items.csv"]
    pets = ["pets.csv", "--preset", "ipal", "--taxonomy", "tree.csv", "--answers", "answers.csv"]
    sure = ["--coverage", 0.9, "--min-confidence", 0.6]
    voters, audit = ["--voter-report", "voters.csv"], ["--review", "audit.csv", "--audit", 5]
    return {
        "inspect votes": ["inspect", *votes],
        "disambiguate votes": [
            "disambiguate",
            *votes,
            "--members=ipal",
            "-o",
            "voted.csv",
            *voters,
        ],
        "disambiguate votes alone": ["disambiguate", votes[0], "-o", "alone.csv"],
        "disambiguate answers": ["disambiguate", *pets, *sure, "-o", "answered.csv", *audit],
        "fit answers": ["fit", *pets, "-o", "a.plf"],
        "predict sets": ["predict", "a.plf", "pets.csv", *sure, "--unfamiliar", "-o", "sets.csv"],
    }


def outputs():
    """The keys of each command's JSON, and the columns of each table. Writes to this folder."""
    write_blobs(truth=True)
    Path("e.toml").write_text(EXPERIMENT)
    auto, ipal = ["--members", "ipal"], ["--preset", "ipal"]
    runs = {
        "inspect": ["inspect", "pets.csv"],
        "disambiguate": [
            "disambiguate",
            "pets.csv",
            *auto,
            "-o",
            "labels.csv",
            "--review",
            "r.csv",
        ],
        "disambiguate ipal": ["disambiguate", "pets.csv", *ipal, "-o", "all.csv", "--all-classes"],
        "fit": ["fit", "pets.csv", *auto, "-o", "m.plf"],
        "predict": ["predict", "m.plf", "pets.csv", "-o", "predictions.csv"],
        "compose": ["compose", "pets.csv", *ipal, "--folds", 2, "--id", "id"],
        "compare": ["compare", "e.toml", "-j", 1, "-o", "scores.csv"],
        "plugins list": ["plugins", "list"],
        "plugins describe": ["plugins", "describe", "ipal"],
        "plugins check": ["plugins", "check", "none", "--examples", 1],
    }
    runs |= review_runs()
    found = {name: sorted(set(keys(cli_json(*words)))) for name, words in runs.items()}
    tables = ["labels.csv", "r.csv", "all.csv", "predictions.csv", "scores.csv"]
    tables += ["voted.csv", "voters.csv", "answered.csv", "audit.csv", "sets.csv"]
    cli("inspect", "missing.csv", code=2)
    return found, {name: list(pd.read_csv(name)) for name in tables}


def components():
    return [
        f"{entry.kind} {entry.name} {entry.target}".strip() for entry in discover(False).entries
    ]


if __name__ == "__main__":
    target = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        json_keys, columns = outputs()
    parts = {
        "signatures": signatures(documented_names()),
        "json": json_keys,
        "columns": columns,
        "lists": {"components": components(), "flags": list(flags())},
    }
    blocks = [
        f'"{title}": {{\n' + ",\n".join(f'"{k}": {json.dumps(v)}' for k, v in part.items()) + "\n}"
        for title, part in parts.items()
    ]
    target.write_text("{\n" + ",\n".join(blocks) + "\n}\n")
