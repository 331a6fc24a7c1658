"""One whole process that mends 50,000 labels, by `plframe` or by `cleanlab`. `waiting` times it."""

import sys

import numpy as np

rng = np.random.default_rng(0)
truth = rng.integers(10, size=50_000)
X = rng.standard_normal((len(truth), 384), np.float32)
X += 0.15 * rng.standard_normal((10, 384), np.float32)[truth]
given = np.where(rng.random(len(truth)) < 0.15, rng.integers(10, size=len(truth)), truth)
if sys.argv[1] == "plframe":
    import plframe

    labels = plframe.disambiguate(plframe.Dataset(X, given))["label"]
else:
    from cleanlab.filter import find_label_issues
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict
    from sklearn.preprocessing import normalize

    proba = cross_val_predict(LogisticRegression(C=3), normalize(X), given, method="predict_proba")
    labels = np.where(find_label_issues(given, proba, n_jobs=1), proba.argmax(axis=1), given)
print(f"{(labels == truth).mean():.4f} right")
