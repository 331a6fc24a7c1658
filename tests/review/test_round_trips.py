"""An answer reaches its own row or none, whatever a spreadsheet makes of the ids."""

import numpy as np
import pandas as pd
import pytest

from helpers import write
from plframe import InputError, PartialLabelClassifier
from plframe.io import Dataset
from plframe.io.answers import read_answers
from plframe.labelling import resolve

# Ids, and the second of them as it comes back.
TRIPS = [
    (["4000123456789010", "4000123456789017"], "4000123456789010"),
    (["4000123456789020", "4000123456789017"], "4000123456789020"),
    (["1234567890123451111", "1234567890123459999"], "1234567890123450000"),
    (["123456789012", "123456789345"], "1.23457E+11"),
    (["7", "007"], "7"),
    (["1.5", "1.50"], "1.5"),
    (["100000", "1E5"], "100000"),
    (["2024-04-03", "2024-03-04"], "2024-03-04 00:00:00"),
    (["2024-04-03", "2024-03-04"], "45355"),
    (["2024-04-03", "2024-03-04"], "3/4/2024"),
    (["a", "=b"], "'=b"),
]
ONLY_WITH_THE_CHECK = [
    (["MARCH2", "MARCH1"], "1-Mar"),
    (["4%", "5%"], "0.05"),
    (["x", "=1+1"], "2"),
]


def data_of(ids):
    X = np.arange(len(ids), dtype=float)[:, None] + 0.5
    return Dataset(X, [{"cat"}, {"dog"}, {"lynx"}][: len(ids)], ids=ids)


def answered(file, data):
    return data.ids[read_answers(file, data).given].tolist()


@pytest.mark.parametrize(("ids", "saved"), TRIPS + ONLY_WITH_THE_CHECK)
def test_a_review_finds_its_rows_even_in_sorted_data(ids, saved):
    data = data_of(ids)
    review = resolve(data, PartialLabelClassifier(), check_outside=False).review()
    review[review["input_row"] == 2].assign(id=saved, answer="cat").to_csv("a.csv", index=False)
    assert answered("a.csv", data) == answered("a.csv", data.take([1, 0])) == ids[1:]


@pytest.mark.parametrize(("ids", "saved"), TRIPS)
def test_a_row_number_serves_where_the_id_agrees(ids, saved):
    file = write("a.csv", f"id,input_row,answer\n{saved},2,cat\n")
    assert answered(file, data_of(ids)) == ids[1:]


@pytest.mark.parametrize(("ids", "saved"), [TRIPS[0], *TRIPS[2:7]])
def test_an_id_that_could_be_either_is_refused(ids, saved):
    with pytest.raises(InputError, match="line 2"):
        read_answers(write("a.csv", f"id,answer\n{saved},cat\n"), data_of(ids))


def test_an_exact_long_id_wins_over_a_stale_row_number():
    ids = ["202603050000000005", "202603050000000001"]
    file = write("a.csv", f"id,input_row,answer\n{ids[1]},1,cat\n")
    assert answered(file, data_of(ids)) == ids[1:]


def test_dates_in_a_workbook():
    ids = ["2024-03-04", "2024-03-05"]
    pd.DataFrame({"id": pd.to_datetime(ids[1:]), "input_row": 2, "answer": "cat"}).to_excel(
        "a.xlsx"
    )
    assert answered("a.xlsx", data_of(ids)) == ids[1:]


def test_ruling_out_a_class_with_a_comma():
    data = Dataset([[0.0]], [{"Tit, Blue", "Tit", "Blue"}])
    assert read_answers({0: "not Tit, Blue"}, data).allowed.tolist() == [[True, True, False]]
