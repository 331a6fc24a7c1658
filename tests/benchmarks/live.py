"""The figures of the live review and the store, in docs/benchmarks/.

python tests/benchmarks/live.py [loop] [nothing] [goal] [waiting] [browse] [store] [months]

True labels score, and stand in for the reviewer. `loop` and `waiting` drive the real server.
"""

import http.client
import json
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from contextlib import chdir, contextmanager
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from plframe import Votes, labelling
from plframe.datasets import load
from plframe.io import Dataset, read_data
from plframe.labelling import resolve
from plframe.review.goal import progress_to
from plframe.store import Store

VOTES = Path(os.environ["PLFRAME_DATA"]) / "votes"


@contextmanager
def server(*arguments):
    """Gives a function that posts to it."""
    command = [
        sys.executable,
        "-m",
        "plframe",
        "review",
        *map(str, arguments),
        "--no-browser",
        "-q",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        address = urlsplit(process.stdout.readline().strip())
        connection = http.client.HTTPConnection(address.netloc)

        def post(route, **body):
            connection.request(
                "POST", address.path + route, json.dumps({"tab": "t"} | body).encode()
            )
            return connection.getresponse().read()

        try:
            yield post
        finally:
            process.kill()


def cards(post, n=1):
    while not (found := json.loads(post("next", n=n))["rows"]):
        time.sleep(0.05)
    return found


def send(post, card, truth, receipts=count()):  # noqa: B008
    said = {"named": [str(truth[card["row"] - 1])], "denied": []}
    own = {name: card[name] for name in ("key", "check", "drawnFrom")}
    post("answer", **own, said=said, replaces=[], reviewer="truth", receipt=str(next(receipts)))


def joined(name):
    return {"join": VOTES / name / "items.csv", "embeddings": VOTES / name / "embeddings.npy"}


def loop(seconds=0.7):
    """An answer every so many seconds, with two rows fetched ahead as on the page."""
    for source, options in (("msrcv2", {}), (VOTES / "scenes/votes.csv", joined("scenes"))):
        truth, flags = load(source, **options).truth, [f"--{k}={v}" for k, v in options.items()]
        with server(source, *flags, "--store", f"{len(flags)}.db") as post:
            ahead = cards(post, 2)
            for checks in range(1, 201):
                ahead += cards(post)
                time.sleep(seconds)
                send(post, ahead.pop(0), truth)
                if not checks % 100:
                    Path("labels.csv").write_bytes(post("download/labels.csv"))
                    wrong = (
                        pd.read_csv("labels.csv", dtype=str)["label"] != truth.astype(str)
                    ).sum()
                    print(source, checks, "checks leave", wrong, "wrong", flush=True)


def margin_sampling(X, truth, seed):
    rows = np.random.default_rng(seed).permutation(len(X))[:10].tolist()
    while True:
        model = LogisticRegression(max_iter=1000).fit(X[rows], truth[rows])
        if len(rows) == 200:
            labels = model.predict(X)
            labels[rows] = truth[rows]
            return (labels == truth).mean()
        margins = np.diff(np.sort(model.predict_proba(X))[:, -2:]).ravel()
        margins[rows] = np.inf
        rows += np.argsort(margins)[:10].tolist()


def nothing(seeds=5):
    """The accuracy of all the labels after 200 answers, in rounds of 10. A seed shuffles the
    rows."""
    for name in ("polarity", "scenes", "spam-rules"):
        labels = pd.read_csv(VOTES / name / "items.csv")["truth"]
        embeddings, found = np.load(VOTES / name / "embeddings.npy").astype(np.float32), []
        for seed in range(seeds):
            rows = np.random.default_rng(seed).permutation(np.flatnonzero(labels.notna()))
            X, truth = embeddings[rows], pd.factorize(labels)[0][rows]
            resolved = resolve(Dataset(X, np.ones((len(X), truth.max() + 1), bool)))
            for _ in range(20):
                review = resolved.review()[:10]
                resolved = resolved.update(review.assign(answer=truth[review["input_row"] - 1]))
            found.append(
                [(resolved.table()["label"] == truth).mean(), margin_sampling(X, truth, seed)]
            )
        print(name, "plframe, margin sampling:", np.mean(found, axis=0).round(3), flush=True)


def crowd(n, seed):
    rng, truth = np.random.default_rng(seed), np.arange(n) % 4
    knows = rng.random((n, 3)) < 0.6
    return Votes.from_matrix(np.where(knows, truth[:, None], rng.integers(4, size=(n, 3)))), truth


def goal(runs=60):
    """The whole loop, looking after every 20 answers. The labels start a point short of the
    target."""
    false, checks = 0, []
    for seed in range(runs):
        votes, truth = crowd(4000, seed)
        resolved = resolve(votes)
        target = (resolved.table()["label"] == truth).mean() + 0.01
        for step in count():
            if (found := progress_to(target, resolved.pooled)).vouched:
                break
            review = resolved.review(round(20 * found.audit_share), step)[:20]
            resolved = resolved.update(review.assign(answer=truth[review["input_row"] - 1]))
        false += (resolved.table()["label"] == truth).mean() < target
        checks.append(20 * step)
    print(
        f"vouched falsely in {false} of {runs} runs, after {np.median(checks):.0f} checks (median)"
    )


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def waiting():
    for n in (2_000, 20_000):
        rng, truth = np.random.default_rng(0), np.arange(n) % 5
        table = pd.DataFrame(2 * np.eye(5, 16)[truth] + rng.normal(size=(n, 16))).add_prefix("x")
        sets = [f"{c}|{other}" for c, other in zip(truth, rng.integers(5, size=n), strict=True)]
        table.assign(labels=sets).to_csv(f"{n}.csv", index=False)
        start, times = time.perf_counter(), []
        with server(f"{n}.csv") as post:
            cards(post)
            first = time.perf_counter() - start
            for step in range(65):
                send(post, cards(post)[0], truth)
                time.sleep(0.05)
                if step > 28:
                    times.append([timed(lambda: post("next", n=1)), timed(lambda: post("nothing"))])
            post("leave")
            time.sleep(2)
        start = time.perf_counter()
        with server(f"{n}.csv") as post:
            cards(post)
            again = time.perf_counter() - start
        row, idle = np.median(times, axis=0)
        print(
            (
                f"{n:,} rows: the next row takes {1000 * row:.1f} ms, {row / idle:.1f}× an idle "
                "request;"
            ),
            end=" ",
        )
        print(f"starting again {again:.1f} s, {again / first:.2f} of the first start", flush=True)


def browse(n=100_000):
    """The median time of Browse's requests for 30 rows, over that of one that does nothing."""
    rng, words = np.random.default_rng(0), np.array([f"word{i}" for i in range(5_000)])
    truth = rng.integers(10, size=n)
    texts = [" ".join(each) for each in words[rng.integers(len(words), size=(n, 12))]]
    labels = np.where(rng.random(n) < 0.1, rng.integers(10, size=n), truth)
    pd.DataFrame({"text": texts, "label": labels}).to_csv("large.csv", index=False)
    np.save("large.npy", 4 * np.eye(10, 16)[truth] + rng.normal(size=(n, 16)))
    with server("large.csv", "--embeddings", "large.npy", "--members", "kernel") as post:

        def median(route, make):
            post(route, **make(0))
            return np.median([timed(lambda i=i: post(route, **make(i))) for i in range(1, 60)])

        idle = median("state", lambda i: {})
        for name, make in {
            "a label": lambda i: {"label": str(i % 10)},
            "a given label, a state and a confidence": lambda i: (
                {"given": str(i % 10), "state": "changed", "least": 0.5}
            ),
            "a word": lambda i: {"text": f"word{i}"},
            "likeness": lambda i: {"order": "likeness", "like": i + 1},
        }.items():
            taken = median("rows", lambda i, make=make: make(i) | {"size": 30})
            print(f"{name}: {taken / idle:.1f} times {1000 * idle:.1f} ms", flush=True)


def store():
    for n in (10_000, 100_000):
        votes, truth = crowd(2 * n, 0)
        pd.DataFrame({"item": range(n), "answer": truth[:n]}).to_csv("a.csv", index=False)
        works = [
            lambda votes=votes, n=n: resolve(votes, answers="a.csv", store=f"{n}.db"),
            lambda votes=votes, n=n: resolve(votes, store=f"{n}.db"),
            lambda n=n: Store(f"{n}.db").answers(),
        ]
        seconds = np.round([*map(timed, works)], 1)
        tracemalloc.start()
        works[1]()
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"{n:,} answers: adding, using, exporting {seconds} s; {peak:.0f} MB", flush=True)


def months():
    """The items are split in two at random, and the second half is scored."""
    for name in ("weather", "polarity"):
        data = read_data(VOTES / name / "votes.csv", **joined(name))
        halves = np.array_split(np.random.default_rng(0).permutation(len(data.y)), 2)
        first, second = (data.take(np.sort(half)) for half in halves)
        model = labelling.fit(first)
        found = {
            "features alone": labelling.predict(model, second),
            "--use-labels": labelling.predict(model, second, use_labels=True),
            "a refit": labelling.disambiguate(data).iloc[np.sort(halves[1])],
        }
        known = pd.notna(second.truth)
        scores = {
            how: (table["label"] == second.truth)[known].mean() for how, table in found.items()
        }
        print(name, known.sum(), "rows:", pd.Series(scores).round(3).to_dict(), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ("loop", "nothing", "goal", "waiting", "browse", "store", "months"):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            globals()[part]()
