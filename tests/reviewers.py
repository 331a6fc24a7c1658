"""Reviewers who answer rightly, and choose their rows as people do. True labels stand in."""

import numpy as np
import pandas as pd


def answers(rows, truth, audit=False):
    return pd.DataFrame({"input_row": np.add(rows, 1), "answer": truth[rows], "audit": audit})


def queue_of(resolved):
    return resolved.review()["input_row"].to_numpy() - 1


def habits(resolved, truth, seed=0):
    """For each way of choosing rows, its name and the rows. At least half stay unanswered."""
    rows = np.random.default_rng(seed).permutation(len(truth))
    guess, queue = resolved.table()["label"].to_numpy(), queue_of(resolved)
    most = min(100, len(truth) // 2)
    for name in pd.Series(truth).value_counts().index[:2]:
        yield "one class", rows[truth[rows] == name][:most]
    yield "corrections", rows[truth[rows] != guess[rows]][: most // 2]
    for name in pd.Series(guess).value_counts().index[:2]:
        yield "one guess", rows[guess[rows] == name][:most]
    yield "start of a sorted file", rows[np.argsort(truth[rows], kind="stable")][:most]
    yield "queue, top 25", queue[:25]
    yield "queue, top 100", queue[:most]
    top = queue[:most]
    yield "queue, one class", top[truth[top] == pd.Series(truth[top]).mode()[0]]
    yield "queue, corrections", top[truth[top] != guess[top]]


def gain(before, after, truth):
    """In the accuracy of the rows that no answer settles, in points."""
    table = after.table()
    rest = ~table["answered"] if "answered" in table else slice(None)
    was, now = ((each["label"] == truth)[rest].mean() for each in (before.table(), table))
    return 100 * (now - was)
