"""Time plframe beside its baselines. Each case runs in its own process, for its peak memory.

Usage: run.py [CASE ...]
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from baselines import nca_objective, plain_ipal, synthetic
from large import fit_rows_letter, fit_rows_million, ten_million, two_workers
from scipy.optimize import nnls
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.preprocessing import StandardScaler
from small import small_data
from waiting import (
    blocks,
    few_rows,
    many_classes,
    many_votes,
    predicting,
    reading,
    sentence,
    wrong_labels,
)

from plframe import AutoPartialLabelClassifier, PartialLabelClassifier, Space
from plframe.datasets import ambiguate, load
from plframe.io import load_model, save_model
from plframe.runtime import using_threads
from plframe_builtins.metrics.gmml import GMML
from plframe_builtins.metrics.spfml import SPFML, Objective
from plframe_builtins.predictors.knn import KNN
from plframe_builtins.solvers.nnls import NNLS


def best(function, runs=1):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def peak():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**30


def report(work, ours, against, runs=1):
    """Ours runs first, so that the peak is not the baseline's."""
    seconds = best(ours, runs)
    print(f"{work}: {seconds:.4g} s, peak {peak():.2f} GB", flush=True)
    for name, baseline in against.items():
        other = best(baseline, runs)
        ratio = (
            f"{other / seconds:.2f}× faster"
            if other > seconds
            else f"{seconds / other:.2f}× as long"
        )
        print(f"    {name}: {other:.4g} s; ours is {ratio}", flush=True)


def ipal_against_plain(name, X, sets, runs, **more):
    model, labels = PartialLabelClassifier(), []
    against = {"plain": lambda: labels.append(plain_ipal(X, sets.prior)), **more}
    report(f"IPAL fit, {name}", lambda: model.fit(X, sets), against, runs)
    print(
        f"    labels agree in {(labels[0] == model.confidence_.argmax(axis=1)).mean():.2%} of rows"
    )


def ipal_birdsong():
    data = load("birdsong")
    ipal_against_plain("BirdSong", data.X, data.y, 7)


def ipal_letter():
    data = load(Path(os.environ.get("PLFRAME_DATA", ""), "letter.csv"), ambiguate="p=0.7,r=2")
    ipal_against_plain("letter", data.X.to_numpy(), data.y, 4)


def ipal_yahoo():
    X, sets = synthetic(22_991, 163, 219)
    single = X.astype(np.float32)
    product = {"float32 X·Xᵀ": lambda: single @ single.T.copy()}
    ipal_against_plain("22,991 × 163, 219 classes", X, sets, 2, **product)


def solver():
    space = Space(StandardScaler().fit_transform(load("birdsong").X))
    rows, neighbours = space.embed(space.points), space.neighbors(10).indices
    gram, rhs = space.problems(rows, neighbours)
    # SciPy gets the same problems in their smallest form, 10 × 10, already factorised.
    roots = np.linalg.cholesky(gram)
    targets, uppers = np.linalg.solve(roots, rhs[:, :, None])[:, :, 0], roots.mT.copy()
    loop = {"SciPy loop": lambda: [nnls(a, b) for a, b in zip(uppers, targets, strict=True)]}
    report("nnls, 4,998 problems, one thread", lambda: NNLS().solve(gram, rhs), loop, 9)


def spfml_gradient():
    data = load("birdsong")
    X = StandardScaler().fit_transform(data.X)
    objective = Objective(X, data.y.prior, 1.0)

    def ours():
        with using_threads(None):
            objective(np.eye(X.shape[1]))

    nca = []

    def theirs():  # The first run also sets NCA up, and is not the best of the five.
        nca[:] = nca or [nca_objective(X, data.y.prior.argmax(axis=1))]
        nca[0]()

    report("SPFML loss and gradient, BirdSong", ours, {"NCA": theirs}, 5)


def spfml_fit():
    X, sets = synthetic(100_000, 64, 20)

    def ours():
        with using_threads(None):
            SPFML(random_state=0).fit(X, sets)

    search = {"our exact search": lambda: Space(X, "euclidean", search="exact").neighbors(10)}
    report("SPFML fit, 100,000 × 64", ours, search)


def growth(name, model, n, d):
    small = synthetic(n // 10, d, 20)
    model.fit(*small)  # Imports and other one-off costs would flatter the ratio.
    before, memory = best(lambda: model.fit(*small)), peak()
    large = synthetic(n, d, 20)
    seconds = best(lambda: model.fit(*large))
    print(f"{name} fit, {n:,} × {d}: {seconds:.4g} s, peak {peak():.2f} GB", flush=True)
    print("   ", getattr(model, "weights_", model.search))
    latency(f"{name} on {n:,} rows", model, large[0])
    # A long run cannot be the best of several, so the short one is a mean, taken either side of it.
    tenth = (before + best(lambda: model.fit(*small))) / 2
    print(f"    a tenth of the rows: {tenth:.4g} s, peak {memory:.2f} GB; {seconds / tenth:.1f}×")


def ipal_million():
    warnings.filterwarnings("always", ".*recall")
    growth("IPAL", PartialLabelClassifier(search="approximate"), 1_000_000, 32)


def million_accuracy():
    """What the approximate search costs, on a sample of rows that the exact one can manage."""
    X, sets, truth = synthetic(1_010_000, 32, 20, labelled=True)
    known, sample = slice(10_000, None), slice(10_000)
    model = PartialLabelClassifier(search="approximate").fit(X[known], sets[known])
    vote = KNN().fit(model.space_, sets.prior[known])
    queries = model.scaler_.transform(X[sample])
    for space in (model.space_, Space(model.space_.points, search="exact")):
        with using_threads(None):
            ipal, knn = (each.predict_proba(space, queries) for each in (model.predictor_, vote))
        resolved = knn * sets.mask[sample] + 1e-9 * sets.mask[sample]
        scores = [(each.argmax(axis=1) == truth[sample]).mean() for each in (ipal, knn, resolved)]
        print(space.search, "IPAL {:.4f}, PL-KNN {:.4f}, within the set {:.4f}".format(*scores))


def ties():
    X, sets = synthetic(30_000, 2, 4)
    model, binary = PartialLabelClassifier(), (np.median(X, axis=0) < X) * 1.0
    against = {"continuous": lambda: model.fit(X, sets)}
    report("IPAL fit, 30,000 × 2 binary", lambda: model.fit(binary, sets), against, 2)


def gmml():
    small, large = synthetic(20_000, 32, 20), synthetic(200_000, 32, 20)
    model = GMML(search="approximate")
    with using_threads(None):
        against = {"20,000 rows": lambda: model.fit(*small)}
        report("GMML fit, 200,000 × 32, approximate", lambda: model.fit(*large), against)


def auto_large():
    growth("auto", AutoPartialLabelClassifier(), 100_000, 64)


def auto_birdsong():
    data, model = load("birdsong"), AutoPartialLabelClassifier()
    trees = ExtraTreesClassifier(500, max_features=0.3, n_jobs=-1)
    against = {"500 extra trees": lambda: trees.fit(data.X, data.truth)}
    report("auto fit, BirdSong", lambda: model.fit(data.X, data.y), against, 2)
    latency("auto on BirdSong", model, data.X)
    latency("IPAL on BirdSong", PartialLabelClassifier().fit(data.X, data.y), data.X)


def latency(name, model, X):
    with tempfile.TemporaryDirectory() as folder:
        save_model(model, Path(folder, "model.plf"))
        loaded = load_model(Path(folder, "model.plf"))
    times = [best(lambda row=row: loaded.predict(row[None])) for row in X[:30]]
    print(f"    one row, loaded {name}: {1000 * np.median(times):.2f} ms", flush=True)


def sparse_matrix():
    from scipy import sparse

    rng, n, d = np.random.default_rng(0), 100_000, 50_000
    truth = np.arange(n) % 20
    # A fifth of a row's entries fall among its class's own 500 columns.
    columns = np.hstack(
        [rng.integers(d, size=(n, 40)), 500 * truth[:, None] + rng.integers(500, size=(n, 10))]
    )
    X = sparse.csr_array((np.ones(50 * n), (np.arange(n).repeat(50), columns.ravel())), (n, d))
    sets = ambiguate(truth, p=0.7, r=2)
    for name, model in (("IPAL", PartialLabelClassifier()), ("auto", AutoPartialLabelClassifier())):
        seconds = best(lambda model=model: model.fit(X, sets))
        right = (model.transduction_ == truth).mean()
        print(
            f"{name} fit, sparse {n:,} × {d:,}: {seconds:.0f} s, peak {peak():.2f} GB, "
            f"{right:.3f} right",
            flush=True,
        )
        del model


def startup():
    def command(*words):
        return lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True)

    for words in (["--help"], ["plugins", "list"]):
        against = {"import sklearn.base": command("-c", "import sklearn.base")}
        report(" ".join(["plframe", *words]), command("-m", "plframe", *words), against, 5)


CASES = {
    case.__name__: case
    for case in (
        *(ipal_birdsong, ipal_letter, ipal_yahoo, solver, spfml_gradient, spfml_fit),
        *(ipal_million, auto_birdsong, auto_large, sparse_matrix, startup),
        *(million_accuracy, ties, gmml),
        *(reading, predicting, wrong_labels, blocks, many_votes, many_classes, few_rows, sentence),
        *(fit_rows_letter, fit_rows_million, ten_million, two_workers, small_data),
    )
}

if __name__ == "__main__":
    chosen = sys.argv[1:] or list(CASES)
    if unknown := set(chosen) - set(CASES):
        sys.exit(f"Unknown cases {sorted(unknown)}. Choose from {list(CASES)}.")
    if len(chosen) > 1:
        sys.exit(
            max(subprocess.run([sys.executable, __file__, name]).returncode != 0 for name in chosen)
        )
    warnings.simplefilter("ignore", UserWarning)
    CASES[chosen[0]]()
