"""Data and shortcuts for the tests."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from plframe.cli import app
from plframe.datasets import ambiguate
from plframe.registry.discovery import discover

ROOT = Path(__file__).parents[1]
NAMES = np.array(["cat", "dog", "lynx", "wolf"])

DEEP = ["proden", "cc", "cavl", "pop", "lws", "plcr"]
NEED_TORCH = [*DEEP, "deep-spfml"]

# Settings that keep a component quick without changing what it does.
QUICK = {
    ("metric", "spfml"): "max_iter=5",
    ("disambiguator", "forest"): "n_estimators=3,n_steps=2",
    ("predictor", "forest"): "n_estimators=5",
    ("predictor", "pl-svm"): "max_iter=10",
    ("predictor", "clpl"): "max_iter=15",
    ("predictor", "lsb-cmm"): "max_iter=3",
    ("predictor", "network"): "hidden=8,min_steps=20,epochs=1",
    ("predictor", "pl-aggd"): "max_iter=2",
    ("predictor", "sure"): "max_iter=5",
    ("metric", "deep-spfml"): "hidden=8,steps=10",
    **{("predictor", name): "hidden=8,steps=40,learning_rate=0.03" for name in DEEP},
}


def builtin(kind):
    return [entry.name for entry in discover(False).entries if entry.kind == kind]


def case(name, *values):
    """A test's parameters, marked if the component that they are about needs PyTorch."""
    return pytest.param(*values or [name], marks=[pytest.mark.torch] * (name in NEED_TORCH))


def expecting(*phrases):
    """Let a test's warnings that hold one of these pass. Any other `PlframeWarning` fails it."""
    return pytest.mark.filterwarnings(
        f"ignore:.*({'|'.join(phrases)}):plframe.errors.PlframeWarning"
    )


def quick(kind, name):
    return f"{name}:{QUICK[kind, name]}" if (kind, name) in QUICK else name


def blobs(n=90, d=5, q=3, seed=0, spread=1.0, p=0.6):
    """Features, candidate sets and true labels of well separated classes."""
    rng = np.random.default_rng(seed)
    truth = np.arange(n) % q
    X = 5 * np.eye(q, d)[truth] + spread * rng.normal(size=(n, d))
    return X, ambiguate(NAMES[truth], p=p, random_state=seed), NAMES[truth]


def crowd(n=400, skills=(0.9, 0.8, 0.6, 0.3, 0.0, 0.0), q=4, share=1.0, seed=0):
    """A label matrix, with -1 for no vote, and the truth. A voter knows the answer, or guesses."""
    rng, truth = np.random.default_rng(seed), np.arange(n) % q
    knows = rng.random((n, len(skills))) < skills
    said = np.where(knows, truth[:, None], rng.integers(q, size=knows.shape))
    return np.where(rng.random(said.shape) < share, said, -1), truth


def reviews(n=90, seed=0):
    """Short texts on three topics, with candidate sets and true labels."""
    rng, truth = np.random.default_rng(seed), np.arange(n) % 3
    topics = ["purrs whiskers mouse kitten", "barks fetch leash puppy", "tufted wild snowy forest"]
    common = ["the", "it", "was", "very", "and", "today", "again", "quite"]
    texts = [
        " ".join([*rng.choice(common, 4), *rng.choice(topics[c].split(), 2), f"n{i}x"])
        for i, c in enumerate(truth)
    ]
    return texts, ambiguate(NAMES[truth], p=0.5, random_state=seed), NAMES[truth]


def write(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def write_blobs(name="pets.csv", truth=False, **options):
    X, sets, labels = blobs(**options)
    header = ["id", *(f"x{i}" for i in range(X.shape[1])), "candidates", *["truth"] * truth]
    rows = [
        [f"{i:03}", *(f"{v:.4f}" for v in X[i]), "|".join(sorted(sets[i])), *[labels[i]] * truth]
        for i in range(len(X))
    ]
    write(name, "".join(",".join(row) + "\n" for row in [header, *rows]))
    return labels


def write_photos(name, labels, size, suffix="jpg"):
    """A table of plain pictures, one for each label, and their embeddings in `e.npy`."""
    image = pytest.importorskip("PIL.Image")
    files = [f"{row}.{suffix}" for row in range(len(labels))]
    for row, file in enumerate(files):
        image.new("RGB", size, (240 // len(files) * row, 0, 0)).save(file)
    pd.DataFrame({"photo": files, "label": labels}).to_csv(name, index=False)
    np.save("e.npy", np.random.default_rng(0).normal(size=(len(files), 50)))


def cli(*arguments, code=0):
    result = CliRunner().invoke(app, [str(argument) for argument in arguments])
    assert result.exit_code == code, result.output
    assert "Traceback" not in result.output
    return result


def cli_json(*arguments):
    return json.loads(cli(*arguments, "--json").stdout)


def spawn(*arguments, **options):
    command = [sys.executable, "-m", "plframe", *map(str, arguments)]
    return subprocess.Popen(command, text=True, **options)
