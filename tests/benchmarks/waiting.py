"""What a user waits for around the methods: whole commands, each in a process of its own."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from baselines import synthetic
from sklearn.datasets import make_blobs

from plframe.datasets import ambiguate
from plframe.io import load_model, read_data
from plframe.model.encoding.step import Encoding
from plframe_builtins.encoders.sentence import Sentence

ROOT = Path(__file__).parents[2]
RELEASE = "930be14"  # 0.2.0
# A child's peak starts at its parent's size, so a small process stands between.
_WATCH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@contextmanager
def beside_the_release():
    """Works in an empty folder, and gives the release's source, taken from git."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        (old := Path(folder, "release")).mkdir()
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
        yield old


def python(*words, tree=ROOT, runs=2):
    """The least seconds, and the peak in GB."""
    path, times = os.pathsep.join([str(tree), f"{tree}/plugins"]), []
    for _ in range(runs):
        start = time.perf_counter()
        command = [sys.executable, "-c", _WATCH, sys.executable, "-P", *words]
        env = os.environ | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": ""}  # As if installed.
        peak = int(subprocess.check_output(command, env=env))
        times.append(time.perf_counter() - start)
    return np.array([min(times), peak / (2**30 if sys.platform == "darwin" else 2**20)])


def plframe(*words, **how):
    return python("-m", "plframe", *words, **how)


def write_rows(**sizes):
    write_table(*synthetic(sum(sizes.values()), 64, 20), sizes)


def write_parted_rows(**sizes):
    X, truth = make_blobs(sum(sizes.values()), 64, centers=10, cluster_std=3, random_state=0)
    write_table(X, ambiguate(truth, p=0.7, r=2), sizes)


def write_table(X, sets, sizes):
    table = pd.DataFrame(X).add_prefix("x").round(5)
    table["labels"] = ["|".join(f"c{label}" for label in each) for each in sets]
    for name, n in sizes.items():
        table[:n].to_csv(f"{name}.csv", index=False)
        table = table[n:]


def write_votes(name, items, each, voters, classes):
    rng, item = np.random.default_rng(0), np.arange(items).repeat(each)
    voter = (rng.integers(voters, size=items)[item] + np.arange(len(item)) % each) % voters
    right = rng.random(len(item)) < 0.7
    label = np.where(right, item % classes, rng.integers(classes, size=len(item)))
    columns = {"item": ("i", item), "annotator": ("w", voter), "label": ("c", label)}
    table = {key: mark + pd.Series(values).astype(str) for key, (mark, values) in columns.items()}
    pd.DataFrame(table).to_csv(name, index=False)


def reading():
    with beside_the_release():
        write_rows(rows=100_000, known=2_000)
        times = np.zeros((3, 2))
        for run, reader in np.ndindex(times.shape):
            start = time.perf_counter()
            (read_data, pd.read_csv)[reader]("rows.csv")
            times[run, reader] = time.perf_counter() - start
        print(f"reading 100,000 × 64: {np.divide(*times.min(axis=0)):.2f}× read_csv", flush=True)


def predicting():
    """100,000 × 64, with `auto` fitted on 2,000 rows. What it chooses depends on the data."""
    for name, write in (("overlapping", write_rows), ("well-parted", write_parted_rows)):
        with beside_the_release():
            write(rows=100_000, known=2_000)
            plframe("fit", "known.csv", "-o", "model.plf", runs=1)
            ours = plframe("predict", "model.plf", "rows.csv", "-o", "out.csv", runs=3)
            bare = python("-c", "import pandas; pandas.read_csv('rows.csv')", runs=3)
            chosen = ", ".join(load_model("model.plf").weights_)
            print(
                f"predict, {name} clusters ({chosen}): {ours[0] / bare[0]:.1f}× read_csv's process"
            )


def blocks():
    """Peak memory at ten times the rows."""
    writers = {
        "csv": lambda table, name: table.to_csv(name, index=False),
        "jsonl": lambda table, name: table.to_json(name, orient="records", lines=True),
        "parquet": lambda table, name: table.to_parquet(name),
    }
    with beside_the_release():
        write_rows(rows=40_000, known=2_000)
        texts = pd.read_csv(ROOT / "docs/reviews.csv")[["message"]].sample(
            40_000, replace=True, random_state=0
        )
        for known, rows, suffixes in (
            ("known.csv", pd.read_csv("rows.csv"), writers),
            (ROOT / "docs/reviews.csv", texts, ["csv"]),
        ):
            plframe("fit", known, "-o", "model.plf", runs=1)
            for suffix in suffixes:
                peaks = []
                for times in (1, 10):
                    writers[suffix](
                        pd.concat([rows] * times, ignore_index=True), name := f"new.{suffix}"
                    )
                    peaks.append(plframe("predict", "model.plf", name, "-o", "out.csv", runs=1)[1])
                print(
                    (
                        f"{rows.shape[1]} columns, {suffix}: {peaks[0]:.2f} GB, then "
                        f"{peaks[1] / peaks[0]:.2f}×"
                    ),
                    flush=True,
                )


def many_votes():
    with beside_the_release() as old:
        words = "disambiguate", "votes.csv", "-o", "out.csv", "--voter-report", "voters.csv"
        write_votes("votes.csv", 1_000_000, 5, 10_000, 20)
        now, then = (plframe(*words, tree=tree, runs=1) for tree in (ROOT, old))
        print(
            f"5 million votes: {now[0]:.0f} s, {then[0] / now[0]:.1f}× as fast as 0.2.0; "
            f"{now[1]:.2f} GB, {now[1] / then[1]:.2f}× as much"
        )


def many_classes():
    with beside_the_release():
        for q in (100, 1000):
            write_votes(f"{q}.csv", 2_000, 3, 20, q)
        few, many = (plframe("disambiguate", f"{q}.csv", "-o", "out.csv")[0] for q in (100, 1000))
        print(f"6,000 votes on 1,000 classes: {many / few:.1f}× as long as on 100")


def few_rows():
    with beside_the_release():
        write_rows(rows=80)
        imports = python("-c", "import pandas, sklearn.base", runs=5)[0]
        for words in (["inspect"], ["disambiguate", "-o", "out.csv"]):
            ratio = plframe(*words, "rows.csv", runs=5)[0] / imports
            print(f"{words[0]} on 80 rows: {ratio:.2f}× importing pandas and sklearn.base")


def wrong_labels():
    """In 50,000 × 384 embeddings, beside cleanlab with five-fold logistic regression."""
    script = Path(__file__).with_name("wrong_labels_work.py")
    ours, theirs = (python(script, tool, runs=2) for tool in ("plframe", "cleanlab"))
    seconds, memory = ours / theirs
    print(
        f"wrong labels: {ours[0]:.1f} s, {seconds:.2f}× cleanlab's; "
        f"{ours[1]:.2f} GB, {memory:.2f}× its memory"
    )


def sentence():
    """With an empty cache, and the model loaded. It needs the extra `pretrained`."""
    if not find_spec("sentence_transformers"):
        return print("sentence: skipped, for lack of the extra `pretrained`")
    from sentence_transformers import SentenceTransformer

    encoder = Sentence().fit([])
    network = SentenceTransformer(encoder.model)
    texts = pd.read_csv(Path(os.environ["PLFRAME_DATA"], "coarse/intents/items.csv"))[["text"]]
    works = (
        lambda: Encoding({"text": encoder}).fit_transform(texts, 0),
        lambda: network.encode(texts["text"].tolist(), show_progress_bar=False),
    )
    times = np.zeros((4, 2))
    for run, work in np.ndindex(times.shape):
        with tempfile.TemporaryDirectory() as os.environ["PLFRAME_CACHE"]:
            start = time.perf_counter()
            works[work]()
            times[run, work] = time.perf_counter() - start
    print(f"sentence, {len(texts):,} texts: {np.divide(*times.min(axis=0)):.2f}× its library")
