"""The later answer stands, in whatever order and under whatever name files come."""

import os
import shutil

import pandas as pd
import pytest

from helpers import write, write_blobs
from plframe import Notice, Store, resolve


@pytest.fixture
def resolved():
    write_blobs()
    return resolve("pets.csv", preset="pl-knn", store="s.db", check_outside=False)


def standing(resolved, *files):
    for each in files:
        resolved = resolved.update(each)
    return resolved.table()["label"][7]


def typed(name, answer, more=""):
    write(name, f"id,answer\n007,{answer}\n{more}")
    typed.clock = getattr(typed, "clock", 0) + 1  # Some file systems keep only whole seconds.
    os.utime(name, (typed.clock, typed.clock))
    return name


def download(name, answer, at):
    return write(name, f"id,answer,answered_at\n007,{answer},{at}\n")


@pytest.mark.parametrize("names", ["abc", "aaa", "aba"])
def test_an_answer_that_repeats_an_earlier_files_bytes_or_name(resolved, names):
    for name, answer in zip(names, ["cat", "dog", "cat"], strict=True):
        assert standing(resolved, typed(f"{name}.csv", answer)) == answer


def test_a_file_that_is_given_again_or_has_grown_does_not_undo_a_correction(resolved):
    assert standing(resolved, {"007": "cat"}, typed("a.csv", "cat"), {"007": "dog"}) == "dog"
    with pytest.warns(Notice, match="Corrected since.*'007'"):
        assert standing(resolved, "a.csv") == "dog"
    assert standing(resolved, typed("a.csv", "cat", "008,lynx\n")) == "dog"
    assert len(Store("s.db").answers()) == 2


def test_nor_does_a_longer_file_that_is_saved_again_unchanged(resolved):
    more = "001,cat\n002,cat\n003,cat\n"
    assert standing(resolved, typed("a.csv", "cat", more), {"007": "dog"}) == "dog"
    assert standing(resolved, typed("a.csv", "cat", more)) == "dog"


def test_a_review_that_is_saved_under_another_name_does_not_either(resolved):
    review = resolved.review().set_index("id").loc[["006", "007", "008"]].assign(answer="cat")
    review.to_csv("review.csv")
    assert standing(resolved, "review.csv", {"007": "dog"}) == "dog"
    assert standing(resolved, shutil.copy("review.csv", "review (2).csv")) == "dog"


@pytest.mark.parametrize("order", ["123", "321", "132", "3121"])
def test_downloads_go_by_the_times_of_their_answers(resolved, order):
    answers = {"1": "cat", "2": "dog", "3": "cat"}
    files = [download(f"{n}.csv", answers[n], f"2020-01-0{n}T10:00:00.000Z") for n in order]
    assert standing(resolved, *files) == "cat"
    assert len(Store("s.db").answers(history=True)) == 3


def test_with_no_store_too():
    write_blobs()
    files = download("b.csv", "dog", "2020-01-02T10:00Z"), download("a.csv", "cat", "2020-01-01")
    assert standing(resolve("pets.csv", preset="pl-knn", answers=[*files])) == "dog"


def test_an_old_export_undoes_nothing_but_a_cell_that_was_changed_in_it_does(resolved):
    resolved.update({"007": "cat"})
    Store("s.db").write_answers("all.csv")
    assert standing(resolved, {"007": "dog"}, "all.csv") == "dog"
    pd.read_csv("all.csv", dtype=str).assign(answer="lynx").to_csv("all.csv", index=False)
    assert standing(resolved, "all.csv") == "lynx"
    assert standing(resolved, {"007": "dog"}, "all.csv") == "dog"


def test_a_clock_that_is_ahead_blocks_no_correction(resolved):
    ahead = download("a.csv", "cat", "2999-01-01T00:00:00Z")
    assert standing(resolved, ahead) == "cat"
    assert standing(resolved, {"007": "dog"}, shutil.copy(ahead, "b.csv")) == "dog"
