"""The figures of docs/benchmarks/labels.md. True labels score, and stand in for the reviewer.

python tests/benchmarks/wrong_labels.py [labels] [audit]

It needs cleanlab, which `tox -e wrong-labels` installs.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from noisy_sets import groups, true_places
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import normalize

from plframe import resolve
from plframe.model import calibration_error

AUDITS = 5


def by_cleanlab(data):
    """Five-fold logistic regression, whose class a flagged row takes. Gives labels and doubts."""
    from cleanlab.filter import find_label_issues

    if "text" in data.X:
        X = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5)).fit_transform(data.X["text"])
    else:
        X = normalize(data.X)
    given, model = data.y.mask.argmax(axis=1), LogisticRegression(C=3, max_iter=1000)
    proba = cross_val_predict(model, X, given, cv=5, method="predict_proba")
    flagged = find_label_issues(given, proba, n_jobs=1)
    return np.where(flagged, proba.argmax(axis=1), given), 1 - proba[np.arange(len(given)), given]


def scores(data, labels, doubts):
    is_wrong = ~data.y.contains(data.truth)
    precision = average_precision_score(is_wrong, doubts) if is_wrong.any() else np.nan
    return (labels == true_places(data)).mean(), precision


def show(kind, rows, columns):
    table = pd.DataFrame(rows, index=columns).T
    table.loc["mean"] = table.mean()
    print(f"\n{kind}\n{table.dropna(axis=1, how='all').round(3).to_string()}", flush=True)


def labels():
    for kind, makers in groups().items():
        rows = {}
        for name, make in makers.items():
            data = make()
            ours, is_single = resolve(data).pooled, (data.y.mask.sum(axis=1) == 1).all()
            theirs = (
                scores(data, *by_cleanlab(data)) if kind in ("noisy", "clean") else [np.nan] * 2
            )
            kept = (
                data.y.mask.argmax(axis=1)
                if is_single
                else resolve(data, miss_rate=0).pooled.labels
            )
            within = (kept == true_places(data)).mean()
            rows[name] = within, *scores(data, ours.labels, ours.error_probability), *theirs
        show(kind, rows, ["within the labels", "accuracy", "precision", "cleanlab", "precision"])


def audited(first, seed):
    """The other rows' accuracy and calibration error, and whether the errors' interval holds."""
    data, review = first.data, first.review(100, seed)[:100]
    later = first.update(review.assign(answer=data.truth[review["input_row"] - 1]))
    others = ~later.pooled.answers.given
    confidence, truth = later.confidence[others], true_places(data)[others]
    right = confidence.argmax(axis=1) == truth
    errors, n_wrong = later.summary()["errors"], (~data.y.contains(data.truth)).sum()
    is_held = errors["low"] <= n_wrong <= errors["high"]
    return right.mean(), calibration_error(confidence.max(axis=1), right), is_held


def audit():
    for kind in ("noisy", "clean"):
        rows = {}
        for name, make in groups()[kind].items():
            first = resolve(make())
            rows[name] = np.mean([audited(first, seed) for seed in range(AUDITS)], axis=0)
        show(f"{kind}, with 100 audited rows", rows, ["accuracy", "calibration error", "held"])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ("labels", "audit"):
        globals()[part]()
