"""Accuracy on the rows with a coarse label, beside learning from the fine rows alone.

`PLFRAME_DATA/coarse/NAME/` holds `items.csv`, `taxonomy.csv` and `embeddings.npy`.
"""

import os
import warnings
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from plframe import AutoPartialLabelClassifier
from plframe.datasets import load


def coarse(name):
    folder = Path(os.environ["PLFRAME_DATA"], "coarse", name)
    files = {"taxonomy": folder / "taxonomy.csv", "embeddings": folder / "embeddings.npy"}
    return load(folder / "items.csv", **files)


def from_fine_rows(data, fine):
    """Logistic regression, kept to each row's set."""
    X, scores = StandardScaler().fit_transform(data.X), np.zeros(data.y.shape)
    model = LogisticRegression(max_iter=2000).fit(X[fine], data.y.mask[fine].argmax(axis=1))
    scores[:, model.classes_] = model.predict_proba(X)
    return data.y.classes[np.where(data.y.mask, scores, -1).argmax(axis=1)]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in ("questions", "cells"):
        data = coarse(name)
        fine = data.y.mask.sum(axis=1) == 1
        models = (AutoPartialLabelClassifier(random_state=seed) for seed in range(3))
        found = [from_fine_rows(data, fine), *(m.fit(data.X, data.y).transduction_ for m in models)]
        plain, *ours = [(labels == data.truth)[~fine].mean() for labels in found]
        print(f"{name}, {(~fine).sum()} coarse rows: logistic regression {plain:.3f},", end=" ")
        print(f"auto {np.mean(ours):.3f}", np.round(ours, 3), flush=True)
