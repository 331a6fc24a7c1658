"""A fit depends on its arguments alone, and keeps nothing of the caller's."""

import pickle
import shlex
import threading
import warnings

import numpy as np
import pytest
import sklearn
from scipy import sparse
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from helpers import blobs, cli_json, expecting, reviews, write, write_blobs
from plframe import AutoPartialLabelClassifier, PartialLabelClassifier, PlframeWarning, labelling
from plframe.errors import holding_warnings, warn
from plframe.evaluation import ShuffledKFold
from plframe.io import read_data


def test_warnings_held_in_one_thread_do_not_silence_another():
    inside, told, held = threading.Event(), threading.Event(), []

    def quiet_work():
        with holding_warnings() as found:
            warn("own", "of the quiet thread")
            inside.set()
            told.wait(60)
        held.extend(map(str, found))

    with pytest.warns(PlframeWarning) as shown:
        (thread := threading.Thread(target=quiet_work)).start()
        inside.wait(60)
        warn("other", "of the main thread")
        told.set()
        thread.join()
    assert [str(each.message) for each in shown] == ["of the main thread"]
    assert held == ["of the quiet thread"]


def test_a_fit_leaves_the_warning_filters_to_other_threads(monkeypatch):
    class Spy:
        def fit(self, X, confidence):
            (thread := threading.Thread(target=warn, args=("other", "from elsewhere"))).start()
            thread.join()
            return self

        def transform(self, X):
            return X

    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        PartialLabelClassifier(metric=Spy(), calibrate=True, n_jobs=1).fit(*blobs()[:2])
    assert sum(str(each.message) == "from elsewhere" for each in shown) == 6


@pytest.mark.parametrize("model", [PartialLabelClassifier(), AutoPartialLabelClassifier(["ipal"])])
def test_a_model_keeps_neither_the_callers_rows_nor_the_texts(model):
    texts, sets, _ = reviews()
    stored = pickle.dumps(model.fit(texts, sets))
    assert not [text for text in texts if text.encode() in stored]
    X, sets, _ = blobs(spread=3)
    new, expected = X.copy(), model.fit(X.copy(), sets).predict_sets(X, 0.9)
    model.fit(X, sets)
    X[:] = 0
    assert list(model.predict_sets(new, 0.9)) == list(expected)


@expecting("taxonomy has no effect")
def test_a_pipeline_keeps_the_fallback():
    write_blobs(spread=4)
    write("groups.csv", "group,class\nfeline,cat\nfeline,lynx\n")
    data = read_data("pets.csv", taxonomy="groups.csv")
    model = labelling.fit(data, make_pipeline(StandardScaler(), PartialLabelClassifier()))
    assert "feline" in set(labelling.predict(model, data, min_confidence=0.9)["fallback"])


def test_cross_validation_with_metadata_routing():
    X, sets, _ = blobs()
    with sklearn.config_context(enable_metadata_routing=True):
        model = AutoPartialLabelClassifier(["ipal"])
        assert cross_val_score(model, X, sets, cv=ShuffledKFold(3), error_score="raise").min() > 0.9


def test_the_machines_memory_does_not_change_a_sparse_fit(monkeypatch):
    X, sets, _ = blobs(600)
    X = sparse.hstack([X, sparse.random(600, 3000, 0.001, random_state=0)]).tocsr()
    results = []
    for gigabytes in ("0.05", "64"):
        monkeypatch.setenv("PLFRAME_MEMORY_GB", gigabytes)
        results.append(PartialLabelClassifier().fit(X, sets).confidence_)
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("model", [PartialLabelClassifier, AutoPartialLabelClassifier])
@pytest.mark.parametrize("miss_rate", [None, 0, 0.2])
def test_flags_repeat_a_miss_rate(model, miss_rate):
    write_blobs()
    made = model(miss_rate=miss_rate, **{"members": ["ipal"]} if "Auto" in model.__name__ else {})
    found = cli_json("fit", "pets.csv", "-o", "m.plf", *shlex.split(made.flags()))["composition"]
    assert found["miss_rate"] == miss_rate
