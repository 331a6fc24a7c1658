"""Nothing that a person decided is lost, whatever happens to the process or the disk."""

import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from helpers import ROOT, cli, expecting, write
from plframe import InputError
from plframe.errors import holding_warnings
from plframe.io import Dataset
from plframe.review.desk import Desk
from plframe.store import Store
from plframe.store.adding import add_answers
from plframe.store.link import Link
from plframe.store.records import Record, Said

CLASSES, IDS = ["a", "b, c", "not a"], ["1", "007", "=x"]
WRITER = """
import sys
from plframe.store import Store
from plframe.store.records import Record, Said
store = Store("s.db")
for i in range(int(sys.argv[2])):
    with store.writing() as ledger:
        ledger.add(Record(f"{sys.argv[1]}{i}", Said(("cat" * 100,))))
    print(i, flush=True)
"""


def writer(name, n, **options):
    command = [sys.executable, "-c", WRITER, name, str(n)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def stored_rows():
    with Store("s.db").reading() as ledger:
        return [each.row for each in ledger.records()]


class Decisions(RuleBasedStateMachine):
    """Against a plain dictionary."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.path, self.expected, self.signed, self.history = (
            Path(self.folder.name, "s.db"),
            {},
            {},
            0,
        )
        self.data = Dataset([[0.0], [1.0], [2.0]], [set(CLASSES)] * 3, ids=IDS)
        self.link = Link.open(self.path, self.data)

    def teardown(self):
        self.folder.cleanup()

    @rule(row=st.integers(0, 2), label=st.sampled_from(CLASSES))
    def give(self, row, label):
        with holding_warnings():
            add_answers(self.link, {IDS[row]: label})
        self.history += self.expected.get(row) != label
        self.expected[row] = label

    @rule(row=st.integers(0, 2), label=st.none() | st.sampled_from(CLASSES), twice=st.booleans())
    def answer_on_the_page(self, row, label, twice):
        desk = Desk(Store(self.path), "ann")
        sent = {"key": IDS[row], "check": self.link.identity.fingerprint(row), "drawnFrom": None}
        sent |= {"said": label and {"named": [label], "denied": []}, "reviewer": "ann"}
        sent |= {"receipt": f"r{self.history}", "replaces": [*range(1, self.history + 1)]}
        for _ in range(1 + twice):
            desk.answer(sent)
        desk.leases.close()
        self.history += 1
        self.expected = {k: v for k, v in (self.expected | {row: label}).items() if v}

    @rule(row=st.integers(0, 2), label=st.integers(0, 2))
    def sign(self, row, label):
        self.link.sign(pd.Index([row]).to_numpy(), [label] * 3, [label] * 3, None)
        self.signed[row] = label

    @rule()
    def fail_in_a_transaction(self):
        with pytest.raises(KeyboardInterrupt), self.link.store.writing() as ledger:
            ledger.add(Record("1", Said(("a",))))
            raise KeyboardInterrupt

    @rule()
    def open_again(self):
        self.link = Link.open(self.path, self.data)

    @invariant()
    def holds_what_was_decided(self):
        answers = self.link.answers()
        found = {r: CLASSES[answers.allowed[r].argmax()] for r in range(3) if answers.given[r]}
        assert found == self.expected
        labels = answers.signed.labels if answers.signed else []
        assert {row: label for row, label in enumerate(labels) if label >= 0} == self.signed
        assert len(self.link.store.answers(history=True)) == self.history


TestDecisions = Decisions.TestCase
TestDecisions.settings = settings(max_examples=15, stateful_step_count=15)


def test_a_killed_process_loses_nothing_that_it_confirmed():
    confirmed = []
    for name in "abc":
        process = writer(name, 10**6)
        confirmed += [name + process.stdout.readline().strip() for _ in range(20)]
        process.kill()
        confirmed += [name + line for line in process.communicate()[0].split()]
    assert set(confirmed) <= set(stored_rows())


def test_two_writers_at_once():
    assert [each.wait() for each in [writer(name, 100) for name in "ab"]] == [0, 0]
    assert len(set(stored_rows())) == 200


def test_a_full_disk_costs_only_the_answer_that_did_not_fit():
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (80_000, 80_000))

    confirmed, told = writer("a", 10**4, preexec_fn=limit, stderr=subprocess.PIPE).communicate()
    assert "This change was not saved" in told
    assert stored_rows() == ["a" + line for line in confirmed.split()] != []


def spoil(how):
    writer("a", 200).wait()
    whole = Path("s.db").read_bytes()
    if how == "newer":
        with closing(sqlite3.connect("s.db")) as file:
            file.execute("PRAGMA user_version = 99")
    elif how == "another program's":
        Path("s.db").unlink()
        with closing(sqlite3.connect("s.db")) as file:
            file.execute("CREATE TABLE answers (x)")
    else:
        damage = {"cut": whole[:-9000], "text": b"id,answer\n1,cat\n"}
        Path("s.db").write_bytes(damage.get(how, whole[:-8192] + b"\xff" * 8192))


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("newer", "newer plframe"),
        ("another program's", "another program's"),
        ("cut", "damaged"),
        ("overwritten", "damaged"),
        ("text", "not a plframe store"),
    ],
)
def test_a_store_that_cannot_be_used_is_left_as_it_is(how, message):
    spoil(how)
    before = Path("s.db").read_bytes()
    write("d.csv", "id,x,labels\n1,0.5,a\n2,0.7,b\n")
    assert message in cli("disambiguate", "d.csv", "--store", "s.db", code=2).output
    assert message in cli("answers", "s.db", code=2).output
    assert Path("s.db").read_bytes() == before


def test_no_output_replaces_a_store_and_none_is_made_by_reading():
    writer("a", 1).wait()
    write("d.csv", "id,x,labels\n1,0.5,a\n2,0.7,b\n")
    assert "store" in cli("disambiguate", "d.csv", "-o", "s.db", code=2).output
    with pytest.raises(InputError, match="does not exist"):
        Store("other.db", create=False)


@expecting("disagree")
def test_a_store_of_version_1_opens_whole():
    shutil.copytree(ROOT / "tests/fixtures/store-1", ".", dirs_exist_ok=True)
    assert cli("answers", "pets.db", "--history").stdout == Path("history.csv").read_text()
    run = "disambiguate", "pets.csv", "--preset", "pl-knn", "--store", "pets.db", "-o", "now.csv"
    assert "from 20 random rows" in cli(*run).output
    columns = ["id", "label", "answered", "signed_off"]
    pd.testing.assert_frame_equal(
        pd.read_csv("now.csv")[columns], pd.read_csv("labels.csv")[columns]
    )
