"""Votes: accuracy, calibration and speed, beside the peers if they are installed.

`PLFRAME_DATA/votes/NAME/` holds `votes.csv` (item, annotator, label), `items.csv` (item, truth)
and, for the cases with features, `embeddings.npy`. True labels only score.
"""

import os
import sys
import tempfile
import time
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

from plframe import AutoPartialLabelClassifier
from plframe.io import read_data
from plframe.labelling import aggregate, voter_report
from plframe.labelling.summary import summarise
from plframe.model import calibration_error

FOLDER = Path(os.environ.get("PLFRAME_DATA", "")) / "votes"
ALONE = [
    "dog",
    "face",
    "relevance",
    "product",
    "web",
    "bluebird",
    "weather",
    "weather-sparse",
    "polarity",
    "scenes",
]
WITH_FEATURES = [
    "weather-sparse",
    "weather/votes-1",
    "weather/votes-3",
    "weather",
    "polarity/votes-1",
    "polarity/votes-2",
    "polarity",
    "scenes",
    "spam-rules",
    "question-rules",
]
PEERS = bool(find_spec("crowdkit") and find_spec("cleanlab"))


def load(case, features, **options):
    name, _, file = case.partition("/")
    path = FOLDER / name / f"{file or 'votes'}.csv"
    embeddings = FOLDER / name / "embeddings.npy" if features else None
    data = read_data(path, join=FOLDER / name / "items.csv", embeddings=embeddings, **options)
    frame = pd.read_csv(path, dtype=str).set_axis(["task", "worker", "label"], axis=1)
    return data, frame.drop_duplicates(["task", "worker"])


def scored(data, proba):
    """The confidence and the outcome of the items that have a vote and a true label."""
    rows = data.y.voted & pd.notna(data.truth)
    return proba.max(axis=1)[rows], (data.y.classes[proba.argmax(axis=1)] == data.truth)[rows]


def dawid_skene(data, frame):
    from crowdkit.aggregation import DawidSkene

    proba = DawidSkene().fit_predict_proba(frame)
    return proba.reindex(index=data.ids, columns=data.y.classes).fillna(0).to_numpy()


def crowdlab(data, frame):
    from cleanlab.multiannotator import get_label_quality_multiannotator, get_majority_vote_label

    rows, classes = data.y.voted, pd.Index(data.y.classes)
    wide = frame.assign(label=classes.get_indexer(frame["label"]))
    wide = wide.pivot(index="task", columns="worker", values="label").loc[data.ids[rows]]
    folds, majority = KFold(5, shuffle=True, random_state=0), get_majority_vote_label(wide)
    learnt = cross_val_predict(
        LogisticRegression(max_iter=1000), data.X[rows], majority, cv=folds, method="predict_proba"
    )
    quality = get_label_quality_multiannotator(wide, learnt, verbose=False)["label_quality"]
    proba = np.zeros(data.y.shape)
    proba[np.flatnonzero(rows), quality["consensus_label"].astype(int)] = quality[
        "consensus_quality_score"
    ]
    return proba


def peer(method, data, frame):
    """None where the peer is missing, takes no sets, or refuses the votes."""
    if not PEERS or frame["label"].str.contains("|", regex=False).any():
        return None
    try:
        return scored(data, method(data, frame))
    except ValueError:
        return None


def voter_ranks(data, frame, proba):
    """Spearman's correlation of estimated with true accuracy, over voters with 30 scored votes."""
    truth = frame["task"].map(dict(zip(data.ids, data.truth, strict=True)))
    right = [label in said.split("|") for said, label in zip(frame["label"], truth, strict=True)]
    true = (
        pd.Series(right, frame.index)[truth.notna()].groupby(frame["worker"]).agg(["mean", "size"])
    )
    true = true.loc[true["size"] >= 30, "mean"]
    estimated = voter_report(data.y, proba).set_index("voter")["accuracy"]
    return spearmanr(true, estimated[true.index]).statistic if len(true) > 9 else np.nan


def table(cases, features):
    rows, sure = {}, []
    for case in cases:
        data, frame = load(case, features)
        proba = (
            AutoPartialLabelClassifier().fit(data.X, data.y).confidence_
            if features
            else aggregate(data.y)
        )
        methods = {"Dawid-Skene": dawid_skene} | ({"CROWDLAB": crowdlab} if features else {})
        found = {name: peer(method, data, frame) for name, method in methods.items()}
        confidence, correct = found["plframe"] = scored(data, proba)
        summary = summarise(data, proba)
        rows[case] = {
            "rows": len(correct),
            "majority": summary["majority_accuracy"]["value"],
            **{name: each[1].mean() for name, each in found.items() if each},
            **{f"error {name}": calibration_error(*each) for name, each in found.items() if each},
            "unvoted": (summary["unvoted_accuracy"] or {}).get("value", np.nan),
            "voter ranks": voter_ranks(data, frame, proba),
        }
        print(case, pd.Series(rows[case]).round(3).to_dict(), file=sys.stderr, flush=True)
        sure += correct[confidence >= 0.99].tolist()
    result = pd.DataFrame(rows).T
    result.loc["mean"] = result.mean(skipna=False)
    print(result.round(3).to_string(na_rep=""))
    print(f"At a confidence of .99 or more: {np.mean(sure):.3f} of {len(sure):,} rows are right.")


def alone():
    table(ALONE, features=False)


def features():
    table(WITH_FEATURES, features=True)


def raw():
    """From the text and the photographs themselves. All but `tfidf` need the extra `pretrained`."""
    runs = [("tfidf", case) for case in ("weather/votes-3", "polarity/votes-1", "spam-rules")]
    if find_spec("sentence_transformers"):
        runs += [("sentence", case) for _, case in runs] + [("vision", "scenes")]
    for encoder, case in runs:
        data, _ = load(case, False, **{"image": "image"} if encoder == "vision" else {})
        found = summarise(
            data, AutoPartialLabelClassifier(encoder=encoder).fit(data.X, data.y).confidence_
        )
        print(
            encoder, case, {key: found[key] for key in ("accuracy", "unvoted_accuracy")}, flush=True
        )


def encoding():
    """The same values through the model's own library, and through plframe twice."""
    import torch
    from PIL import Image
    from sentence_transformers import SentenceTransformer
    from transformers import AutoImageProcessor, AutoModel

    from plframe.model.encoding.step import Encoding
    from plframe.registry import build

    texts = pd.read_csv(FOLDER / "polarity/items.csv")["text"][:1500].tolist()
    paths = sorted(map(str, (FOLDER / "scenes/images").iterdir()))[:96]
    sentence, vision = (build("encoder", name).fit([]) for name in ("sentence", "vision"))
    reader, network = SentenceTransformer(sentence.model), AutoModel.from_pretrained(vision.model)
    processor = AutoImageProcessor.from_pretrained(vision.model)

    def look():
        with torch.inference_mode():
            for start in range(0, len(paths), 32):
                network(
                    **processor(
                        [Image.open(path) for path in paths[start : start + 32]],
                        return_tensors="pt",
                    )
                )

    for encoder, values, own in (
        (sentence, texts, lambda: reader.encode(texts)),
        (vision, paths, look),
    ):

        def ours(values=values, encoder=encoder):
            Encoding({"x": encoder}).fit_transform(pd.DataFrame({"x": values}), 0)

        times = []
        for _ in range(3):  # The best of three leaves out loading the model.
            with tempfile.TemporaryDirectory() as os.environ["PLFRAME_CACHE"]:
                times.append([seconds(work) for work in (own, ours, ours)])
        theirs, first, second = np.min(times, axis=0)
        ratios = f"first run {first / theirs:.2f}×, second {second / theirs:.3f}×"
        print(f"{encoder.model}: {1000 * theirs / len(values):.1f} ms each; {ratios}", flush=True)


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def speed():
    from crowdkit.aggregation import DawidSkene

    from plframe import Votes

    _, frame = load("relevance", features=False)
    works = {
        "crowd-kit": lambda: DawidSkene(n_iter=20, tol=-np.inf).fit_predict_proba(frame),
        "plframe": lambda: aggregate(Votes.from_long(frame), "confusion:max_iter=20"),
    }
    theirs, ours = (min(seconds(work) for _ in range(3)) for work in works.values())
    print(f"20 steps on relevance: {ours:.3f} s, {theirs / ours:.1f}× faster than crowd-kit")


CASES = {case.__name__: case for case in (alone, features, speed, raw, encoding)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(CASES):
        sys.exit(f"Unknown cases {sorted(unknown)}. Choose from {list(CASES)}.")
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or list(CASES)[:3]:
        CASES[name]()
