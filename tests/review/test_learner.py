"""The model behind a live review gives labels that hold all that the store does."""

import io

import pandas as pd
import pytest

from helpers import write_blobs
from plframe.io import read_data
from plframe.keywords import Request
from plframe.labelling.live import Learner
from plframe.labelling.method import Method
from plframe.labelling.resolution import resolve_inputs
from plframe.review.session import ReviewSession
from plframe.store import Store
from plframe.store.adding import add_answers


@pytest.fixture
def idle():
    """A session, and its learner, whose thread has not been started."""
    write_blobs()
    data, session = read_data("pets.csv"), ReviewSession(Store("pets.answers.db"), "ann")

    def fit(dataset_store, answers):
        method = Method.of(None, Request(data, method={"predictor": "knn"}), check_outside=False)
        return resolve_inputs(method, dataset_store.data, answers, dataset_store)

    learner = Learner(session, data, fit)
    learner.begin()
    session.ready.set()
    return session, learner


def labels(session):
    return pd.read_csv(io.BytesIO(session.job("download labels.csv")))


def test_the_labels_hold_an_answer_that_has_not_been_learnt_from_yet(idle):
    session, learner = idle
    other = min({"cat", "dog", "lynx"} - {learner.resolved.table()["label"][0]})
    add_answers(learner.dataset_store, {"000": other})
    assert labels(session)["label"][0] == other


def test_a_sign_off_is_counted_and_kept(idle):
    session, _ = idle
    assert session.job("sign", "ann") == {"rows": 90, "disputed": 0}
    assert labels(session)["signed_off"].all()
