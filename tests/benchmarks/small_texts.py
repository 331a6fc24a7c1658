"""The default classifier on a few hundred texts, beside plain TF-IDF with logistic regression.

python tests/benchmarks/small_texts.py

Both learn from the votes on two thirds of the texts. True labels score the other third.
"""

import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import plframe

DATA = Path(os.environ["PLFRAME_DATA"])
SETS = [
    *(f"machines/{name}" for name in ("emotion", "misinformation", "politeness", "phrasebank")),
    *(f"votes/{name}" for name in ("weather-sparse", "polarity", "spam-rules")),
]
MOST_ROWS = 500


def load(name):
    data = plframe.read_data(DATA / name / "votes.csv", join=DATA / name / "items.csv", text="text")
    rows = np.flatnonzero(pd.notna(data.truth) & data.y.voted)
    return data.take(np.sort(np.random.default_rng(0).permutation(rows)[:MOST_ROWS]))


def plain(train, test, strength):
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=strength, max_iter=1000))
    labels = train.y.classes[plframe.labelling.aggregate(train.y).argmax(axis=1)]
    return model.fit(train.X["text"], labels).predict(test.X["text"])


def accuracies(data):
    right = []
    for rows in KFold(3, shuffle=True, random_state=0).split(data.X):
        train, test = map(data.take, rows)
        ours = plframe.fit(train).predict(test.X)
        right.append(
            np.c_[ours, plain(train, test, 1), plain(train, test, 10)] == test.truth[:, None]
        )
    return np.vstack(right).mean(axis=0)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    found = {name: accuracies(load(name)) for name in SETS}
    table = pd.DataFrame(found, ["plframe", "plain, C = 1", "plain, C = 10"]).T
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())
