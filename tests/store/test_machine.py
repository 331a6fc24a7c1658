"""A store against a plain list of rows, while people answer, sign and edit their data."""

import tempfile
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from plframe import CandidateSets, InputError
from plframe.errors import holding_warnings
from plframe.io import Dataset
from plframe.review.requests import SentAnswer
from plframe.review.session import ReviewSession
from plframe.store import Store
from plframe.store.adding import add_answers
from plframe.store.dataset_store import DatasetStore
from plframe.store.records import Answer, Record

ROW, CLASS = st.integers(0, 5), st.integers(0, 2)


@dataclass
class Row:
    id: str
    cells: list
    answer: int | None = None
    signed: int | None = None


class Decisions(RuleBasedStateMachine):
    @initialize(has_ids=st.booleans())
    def begin(self, has_ids):
        self.folder = tempfile.TemporaryDirectory()
        self.path, self.has_ids = Path(self.folder.name, "s.db"), has_ids
        self.classes, self.history, self.fresh = ["a", "b, c", "not a"], 0, count(1)
        self.rows = [self.new_row(name) for name in ["1", "007", "=x", *"defghi"]]
        self.open_again()

    def teardown(self):
        if hasattr(self, "folder"):
            self.folder.cleanup()

    def new_row(self, name=None):
        return Row(name or f"new{next(self.fresh)}", [next(self.fresh) for _ in range(3)])

    @rule()
    def open_again(self):
        features = pd.DataFrame([each.cells for each in self.rows], columns=[*"xyz"])
        sets = CandidateSets(
            np.arange(3) != np.c_[[e.cells[0] % 3 for e in self.rows]], self.classes
        )
        ids = [each.id for each in self.rows] if self.has_ids else None
        with holding_warnings():
            self.dataset_store = DatasetStore.open(self.path, Dataset(features, sets, ids=ids))

    @rule(row=ROW, label=CLASS)
    def give(self, row, label):
        with holding_warnings():
            add_answers(
                self.dataset_store,
                {self.rows[row].id if self.has_ids else row: self.classes[label]},
            )
        self.history += self.rows[row].answer != label
        self.rows[row].answer = label

    @rule(row=ROW, label=st.none() | CLASS, twice=st.booleans())
    def answer_on_the_page(self, row, label, twice):
        session, identity = ReviewSession(Store(self.path), "ann"), self.dataset_store.identity
        said = None if label is None else {"named": [self.classes[label]], "denied": []}
        sent = {"key": identity.keys[row], "check": identity.fingerprint(row), "drawnFrom": None}
        sent |= {"said": said, "reviewer": "ann", "receipt": f"r{self.history}"}
        for _ in range(1 + twice):
            session.answer(SentAnswer(**sent, replaces=[*range(1, self.history + 1)]))
        session.leases.close()
        self.history += 1
        self.rows[row].answer = label

    @rule(row=ROW, label=CLASS)
    def sign(self, row, label):
        labels = np.full(len(self.rows), label)
        self.dataset_store.sign(np.array([row]), labels, labels, None)
        self.rows[row].signed = label

    @rule()
    def fail_in_a_transaction(self):
        with pytest.raises(KeyboardInterrupt), self.dataset_store.store.writing() as ledger:
            ledger.add(Record("1", Answer(("a",))))
            raise KeyboardInterrupt

    @rule(shuffler=st.randoms(use_true_random=False))
    def sort(self, shuffler):
        shuffler.shuffle(self.rows)
        self.open_again()

    @rule(place=ROW)
    def insert(self, place):
        self.rows.insert(place, self.new_row())
        self.open_again()

    @precondition(lambda self: len(self.rows) > 6)
    @rule(row=ROW)
    def delete(self, row):
        del self.rows[row]
        self.open_again()

    @rule(row=ROW, column=st.integers(1, 2))
    def mend_a_cell(self, row, column):
        self.rows[row].cells[column] = next(self.fresh)
        self.rows[row].answer = self.rows[row].signed = None
        self.open_again()

    @rule(label=CLASS)
    def rename_a_class(self, label):
        old, self.classes[label] = self.classes[label], f"class {next(self.fresh)}"
        if any(label in (each.answer, each.signed) for each in self.rows):
            with pytest.raises(InputError, match="rename"):
                self.open_again()
        Store(self.path).rename({old: self.classes[label]})
        self.history += 1
        self.open_again()

    @invariant()
    def holds_what_was_decided(self):
        with holding_warnings():
            answers = self.dataset_store.answers()
        assert self.dataset_store.data.y.classes.tolist() == self.classes
        found = np.where(answers.given, answers.allowed.argmax(axis=1), None)
        assert found.tolist() == [each.answer for each in self.rows]
        signed = answers.signed.labels if answers.signed else np.full(len(self.rows), -1)
        assert np.where(signed < 0, None, signed).tolist() == [each.signed for each in self.rows]
        assert len(self.dataset_store.store.answers(history=True)) == self.history


TestDecisions = Decisions.TestCase
TestDecisions.settings = settings(max_examples=25, stateful_step_count=20)
