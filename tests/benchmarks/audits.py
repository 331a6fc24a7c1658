"""How often an audit's intervals hold, with copies, groups and a reviewer who skips hard rows.

python tests/benchmarks/audits.py [RUNS] [SETTING ...]

The data is synthetic. True labels score, and stand in for the reviewer.
"""

import sys
import warnings

import numpy as np

from plframe import PartialLabelClassifier, resolve
from plframe.io import Dataset
from plframe.review.audit import audit_of
from plframe.review.goal import anytime_interval

CLASSES = 5
SETTINGS = "copies", "same", "distinct", "complete", "skips", "skips and copies"
AUDITS_PER_FIT = 5


def features(truth, rng):
    return 2.2 * np.eye(CLASSES)[truth] + rng.normal(size=(len(truth), CLASSES))


def with_distractors(truth, rng):
    return np.eye(CLASSES, dtype=bool)[truth] | (rng.random((len(truth), CLASSES)) < 0.6)


def simulated(setting, rng):
    """With copies, 12 rows stand 80 times each among 1,000 others."""
    if setting not in ("same", "distinct", "complete"):
        truth = rng.integers(CLASSES, size=1012)
        rows = np.r_[np.arange(1012), np.repeat(np.arange(12), 79 * ("copies" in setting))]
        return Dataset(features(truth, rng)[rows], with_distractors(truth, rng)[rows], truth[rows])
    if setting == "same":
        sizes = np.r_[np.full(12, 60), rng.integers(1, 6, 200)]
        groups = np.repeat(np.arange(len(sizes)), sizes)
        truth = rng.integers(CLASSES, size=len(sizes))
        # A group's rows look alike, so that they mislead together.
        X = features(truth, rng)[groups] + 0.3 * rng.normal(size=(len(groups), CLASSES))
        sets = with_distractors(truth, rng)[groups]
        return Dataset(X, sets, truth[groups], groups=groups, group_rule=setting)
    groups = np.repeat(np.arange(330), 3)
    chosen = [rng.choice(CLASSES, 3, replace=setting == "complete") for _ in range(330)]
    truth, sets = np.ravel(chosen), np.eye(CLASSES, dtype=bool)[chosen].any(axis=1)[groups]
    return Dataset(0.6 * features(truth, rng), sets, truth, groups=groups, group_rule=setting)


def audits(setting, runs, sizes=(100,)):
    """For each run: whether the accuracy's interval held at the first size, whether each class's
    share's did, and whether at any size a target above the accuracy would have been vouched for."""
    for run in range(runs):
        rng = np.random.default_rng(run)
        if run % AUDITS_PER_FIT == 0:
            data = simulated(setting, rng)
            first = resolve(data, PartialLabelClassifier(predictor="kernel", calibrate=True))
            is_wrong = first.pooled.labels != data.truth
        review = first.review(max(sizes), run)[: max(sizes)]
        rows = review["input_row"] - 1
        is_skipped = ("skips" in setting) & (rng.random(len(rows)) < 0.03 + 0.7 * is_wrong[rows])
        review["answer"] = np.where(is_skipped, None, data.truth[rows])
        held, vouched = [], False
        for size in sizes:
            resolved = first.update(review[:size])
            accuracy = round((resolved.pooled.labels == data.truth).mean(), 6)
            vouched |= audit_of(resolved.pooled, 0, anytime_interval)["low"] > accuracy
            if not held:
                audit, table = resolved.audit(), resolved.prevalence()
                shares = np.bincount(data.truth) / len(data.truth)
                held.append(audit["low"] <= accuracy <= audit["high"])
                held.append(((table["low"] <= shares) & (shares <= table["high"])).mean())
        yield *held, vouched


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    n_runs, *names = sys.argv[1:] or [200]
    print("setting: the accuracy is held; the shares are held; a target is vouched for falsely")
    for name in names or SETTINGS:
        found = np.mean([*audits(name, int(n_runs), (100, 40, 70, 150, 250))], axis=0)
        print(f"{name}: {'; '.join(f'{each:.3f}' for each in found)}", flush=True)
