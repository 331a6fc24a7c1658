"""Which store a review takes, and who can read it."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath

import numpy as np
import pytest

from helpers import write
from plframe import InputError, Notice
from plframe.keywords import Request
from plframe.model.encoding.cache import EmbeddingCache
from plframe.review.leases import Leases
from plframe.store import Store
from plframe.store.database import address_of
from plframe.store.runs import remember, store_beside

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and locks")


def review(*files, store=None):
    """The name of the store that a review of these files takes."""
    for name in files:
        write(name, "id,x,labels\n")
    request = Request.of(list(files), {})
    kept = Store(store or store_beside(request))
    remember(kept, request)
    return kept.path.name


def test_two_months_do_not_share_a_store():
    assert review("comments.may.csv") == "comments.may.answers.db"
    assert review("comments.june.csv.gz") == "comments.june.answers.db"


def test_a_review_goes_on_with_the_store_that_any_of_its_files_had():
    review("may.csv")
    with pytest.warns(Notice, match="may.answers.db"):
        assert review("june.csv", "may.csv") == "may.answers.db"
    assert review("may.csv") == "may.answers.db"
    with pytest.warns(Notice, match="may.answers.db"):
        assert review("june.csv") == "may.answers.db"


def test_a_store_that_was_named_up_to_the_first_dot_is_found_by_its_own_file_alone():
    with Store("comments.answers.db").writing() as ledger:
        ledger.set("run", {"files": ["comments.may.csv"]})
    write("broken.answers.db", "no database")
    with pytest.warns(Notice, match="comments.answers.db"):
        assert review("comments.may.csv") == "comments.answers.db"
    assert review("comments.june.csv") == "comments.june.answers.db"


def test_two_earlier_stores_leave_the_choice_to_the_user():
    review("may.csv"), review("june.csv")
    with pytest.raises(InputError, match=r"june.answers.db.*may.answers.db"):
        review("june.csv", "may.csv")


@posix
def test_a_store_its_leases_and_the_cache_are_private(monkeypatch):
    monkeypatch.setenv("PLFRAME_CACHE", "cache")
    Path("cache/embeddings").mkdir(0o755, parents=True)
    EmbeddingCache("model").put({b"text": (np.ones(2), False)})
    with closing(Leases(Store("s.db").path)):
        modes = [
            Path(name).stat().st_mode & 0o777
            for name in ("s.db", "s.db-leases", "cache/embeddings")
        ]
    assert modes == [0o600, 0o600, 0o700]


@posix
def test_a_shared_store_stays_shared_and_so_are_its_leases():
    Store("s.db").path.chmod(0o660)
    with closing(Leases(Store("s.db").path)):
        assert {Path(name).stat().st_mode & 0o777 for name in ("s.db", "s.db-leases")} == {0o660}


@posix
def test_opening_a_store_keeps_the_lock_of_a_writer_in_this_process():
    other = "import sqlite3; sqlite3.connect('s.db', timeout=0).execute('BEGIN IMMEDIATE')"
    with Store("s.db").writing():
        Store("s.db")
        tried = subprocess.run([sys.executable, "-c", other], capture_output=True, check=False)
    assert b"database is locked" in tried.stderr


def test_the_address_of_a_windows_share_names_no_host():
    share = PureWindowsPath(r"\\server\team\a b.db")
    assert address_of(share) == "file:////server/team/a%20b.db?mode=rw"
    assert address_of(PurePosixPath("/data/why?.db")) == "file:///data/why%3F.db?mode=rw"


@pytest.mark.parametrize("kept", [0, 4096])
def test_damaged_leases_are_made_anew(kept):
    store, path = Store("s.db").path, Path("s.db-leases")
    with closing(Leases(store)):
        whole = path.read_bytes()
    path.write_bytes(whole[:kept].ljust(len(whole), b"\xff"))
    with closing(Leases(store)) as leases:
        assert leases.take("tab", ["a", "b"], 1) == ["a"]


def test_a_folder_that_cannot_be_written_is_named(monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    store = Store("s.db").path
    monkeypatch.setattr("plframe.store.database.os.open", refuse)
    for make in (lambda: Store("new.db"), lambda: Leases(store)):
        with pytest.raises(InputError, match="folder that you can write to"):
            make()


def test_a_file_of_one_byte_is_not_taken_for_an_empty_store():
    write("s.db", "x")
    with pytest.raises(InputError, match="not a plframe store"):
        Store("s.db")
    with closing(sqlite3.connect("empty.db")):
        assert Store("empty.db").answers().empty
