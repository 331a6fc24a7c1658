"""Nothing that a person decided is lost, whatever happens to the process or the disk."""

import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from helpers import ROOT, cli, expecting, write
from plframe import InputError
from plframe.store import Store
from plframe.store.migrations import MIGRATIONS

WRITER = """
import sys
from plframe.store import Store
from plframe.store.records import Record, Answer
store = Store("s.db")
for i in range(int(sys.argv[2])):
    with store.writing() as ledger:
        ledger.add(Record(f"{sys.argv[1]}{i}", Answer(("cat" * 100,))))
    print(i, flush=True)
"""


def writer(name, n, **options):
    command = [sys.executable, "-c", WRITER, name, str(n)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def stored_rows():
    with Store("s.db").reading() as ledger:
        return [each.row for each in ledger.records()]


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
@pytest.mark.parametrize("version", [1, 2])
def test_a_store_of_any_released_format_opens_whole(version):
    shutil.copytree(ROOT / f"tests/fixtures/store-{version}", ".", dirs_exist_ok=True)
    before, history = Path("pets.db").read_bytes(), Path("history.csv").read_text()
    assert cli("answers", "pets.db", "--history").stdout == history
    assert Path("pets.db").read_bytes() == before  # To read it does not migrate it.
    run = "disambiguate", "pets.csv", "--preset", "pl-knn", "--store", "pets.db", "-o", "now.csv"
    assert "from 20 random rows" in cli(*run).output
    now, then = pd.read_csv("now.csv"), pd.read_csv("labels.csv")
    for table in (now, then):
        table["answered"] |= table.get("narrowed", False)
    columns = ["id", "label", "answered", "signed_off"]
    pd.testing.assert_frame_equal(now[columns], then[columns])
    assert cli("answers", "pets.db", "--history").stdout == history


@expecting("disagree")
def test_a_store_of_format_1_is_not_fooled_by_edits_either():
    shutil.copytree(ROOT / "tests/fixtures/store-1", ".", dirs_exist_ok=True)
    run = "disambiguate", "edited.csv", "--preset", "pl-knn", "--store", "pets.db", "-o", "now.csv"
    write("edited.csv", Path("pets.csv").read_text().replace("cat", "kitten"))
    assert "--rename cat=NEW" in cli(*run, code=2).output
    cli("answers", "pets.db", "--rename", "cat=kitten")
    assert "from 20 random rows" in cli(*run).output
    then = pd.read_csv("labels.csv")["label"].replace("cat", "kitten")
    assert pd.read_csv("now.csv")["label"].equals(then)


def test_a_migration_that_fails_leaves_the_file_as_it_was(monkeypatch):
    def half_done(connection):
        to_format_2(connection)
        if connection.execute("PRAGMA database_list").fetchone()[2]:
            raise sqlite3.OperationalError("disk I/O error")

    to_format_2 = MIGRATIONS[1]
    monkeypatch.setattr("plframe.store.database.MIGRATIONS", [MIGRATIONS[0], half_done])
    shutil.copytree(ROOT / "tests/fixtures/store-1", ".", dirs_exist_ok=True)
    before = Path("pets.db").read_bytes()
    assert "is intact" in cli("disambiguate", "pets.csv", "--store", "pets.db", code=1).output
    assert Path("pets.db").read_bytes() == before
