"""`auto` on small data, over six seeds, beside the last release. One seed says little there."""

import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np

SEEDS = range(6)
SETTINGS = "p=0.7,r=2", "p=0.7,r=2,mode=features"


def measure():
    """Runs under either version. A third of glass or movement is held out in turn; of the other
    sets, 80 rows are fitted on. Gives accuracy on new rows, and on those fitted."""
    from plframe import AutoPartialLabelClassifier
    from plframe.datasets import load

    def accuracies(name, setting, seed, size):
        data = load(
            Path(os.environ["PLFRAME_DATA"], f"{name}.csv"), ambiguate=setting, random_state=seed
        )
        order = np.random.default_rng(seed).permutation(len(data.y))
        for test in [order[size:]] if size else np.array_split(order, 3):
            train, X = np.setdiff1d(order, test), data.X.to_numpy()
            model = AutoPartialLabelClassifier(n_jobs=1, random_state=seed)
            model.fit(X[train], data.y[train])
            new, own = model.predict(X[test]), model.transduction_
            yield (new == data.truth[test]).mean(), (own == data.truth[train]).mean()

    def mean(names, settings, size=0):
        runs = [(n, setting, seed, size) for n in names for setting in settings for seed in SEEDS]
        return np.mean([each for run in runs for each in accuracies(*run)], axis=0).tolist()

    found = {name: mean([name], SETTINGS) for name in ("glass", "movement")}
    tiny = "glass", "movement", "ecoli", "vehicle", "segment", "ctg"
    return found | {"80 rows of six sets": mean(tiny, SETTINGS[:1], 80)}


def small_data():
    from waiting import ROOT, beside_the_release

    with beside_the_release() as old:
        runs = [
            subprocess.Popen(
                [sys.executable, "-P", __file__],
                env=os.environ | {"PYTHONPATH": os.pathsep.join([str(tree), f"{tree}/plugins"])},
                stdout=subprocess.PIPE,
            )
            for tree in (ROOT, old)
        ]
        now, then = (json.loads(run.communicate()[0]) for run in runs)
    for name in now:
        figures = "{:.3f} on new rows, {:.3f} on those fitted; 0.2.0 {:.3f} and {:.3f}"
        print(f"{name}: " + figures.format(*now[name], *then[name]))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(measure()))
