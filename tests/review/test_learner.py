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
from plframe.review.desk import Desk
from plframe.store import Store
from plframe.store.adding import add_answers


@pytest.fixture
def idle():
    """A desk, and its learner, whose thread has not been started."""
    write_blobs()
    data, desk = read_data("pets.csv"), Desk(Store("pets.answers.db"), "ann")

    def fit(link, answers):
        method = Method.of(None, Request(data, method={"predictor": "knn"}), check_outside=False)
        return resolve_inputs(method, link.data, answers, link)

    learner = Learner(desk, data, fit)
    learner.begin()
    desk.ready.set()
    return desk, learner


def labels(desk):
    return pd.read_csv(io.BytesIO(desk.job("download labels.csv")))


def test_the_labels_hold_an_answer_that_has_not_been_learnt_from_yet(idle):
    desk, learner = idle
    other = min({"cat", "dog", "lynx"} - {learner.resolved.table()["label"][0]})
    add_answers(learner.link, {"000": other})
    assert labels(desk)["label"][0] == other


def test_a_sign_off_is_counted_and_kept(idle):
    desk, _ = idle
    assert desk.job("sign", "ann") == {"rows": 90, "disputed": 0}
    assert labels(desk)["signed_off"].all()
