"""The model behind a live review, when a refit ends at the worst moment."""

import io
from threading import Event, RLock, Thread

import pandas as pd
import pytest

from helpers import write_blobs
from plframe import PartialLabelClassifier
from plframe.io import read_data
from plframe.labelling.disambiguation import resolution_of
from plframe.labelling.live import Learner
from plframe.review.desk import Desk
from plframe.store import Store


class YieldingLock:
    """Calls `when_free` the first time that no one holds it any more."""

    def __init__(self, when_free):
        self.lock, self.depth, self.pending = RLock(), 0, [when_free]

    def __enter__(self):
        self.lock.acquire()
        self.depth += 1

    def __exit__(self, *_):
        self.depth -= 1
        self.lock.release()
        if not self.depth and self.pending:
            self.pending.pop()()


@pytest.fixture
def overtaken():
    """A desk, and its learner, whose refit has read the store and ends as soon as it may."""
    write_blobs()
    data, desk = read_data("pets.csv"), Desk(Store("pets.answers.db"), "ann")
    begun, may_end = Event(), Event()

    def fit(link, answers):
        if desk.ready.is_set():
            begun.set()
            may_end.wait()
        model = PartialLabelClassifier(predictor="knn")
        return resolution_of(link.data, model, answers, link, False)

    learner = Learner(desk, data, fit, str, lambda *_: None)
    learner.begin()
    desk.ready.set()
    (refit := Thread(target=learner.refit, daemon=True)).start()
    assert begun.wait(60)
    learner._lock = YieldingLock(lambda: (may_end.set(), refit.join()))
    yield desk, learner
    assert not refit.is_alive()


def labels(desk):
    return pd.read_csv(io.BytesIO(desk.job("download labels.csv")))


def test_the_labels_hold_an_answer_that_is_newer_than_the_refit(overtaken):
    desk, learner = overtaken
    other = min({"cat", "dog", "lynx"} - {learner.resolved.table()["label"][0]})
    learner.link.add({"000": other})
    assert labels(desk)["label"][0] == other


def test_a_sign_off_that_is_newer_than_the_refit_is_counted_and_kept(overtaken):
    desk, _ = overtaken
    assert desk.job("sign", "ann") == {"rows": 90}
    assert labels(desk)["signed_off"].all()
