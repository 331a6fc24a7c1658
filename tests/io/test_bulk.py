"""Arrow reads what the careful reader reads, or leaves the file to it."""

import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from plframe.errors import InputError
from plframe.io import read_data
from plframe.io.formats import bulk, delimited

N = 260  # More rows than the careful reader looks at first.
ODD = [
    "",
    " ",
    "007",
    "1.10",
    "-0",
    "+1",
    "1e3",
    "1e999",
    "nan",
    "NA",
    "inf",
    "0x1F",
    "1_0",
    " 2.5",
]
ODD += [
    "1,5",
    '"1,5"',
    '"a\nb"',
    '"',
    '""',
    'a"b',
    ' "a, b"',
    '"a"b',
    "\r",
    "\n",
    "# a",
    "total",
    "é",
]
ODD += ["9007199254740993", "1.234", '"1,234"', "\xa0", ";", "labels"]
OPTIONS = [{}, {"id": "mass"}, {"categorical": ["count"]}, {"decimal": ","}, {"keep": ["m*"]}]


def clean_rows():
    rng = np.random.default_rng(0)
    return [
        [
            f"{i:04}",
            f"{rng.random():.2f}",
            str(rng.integers(9)),
            f"1.{i:03}",
            "ab"[i % 2],
            "x|y"[i % 2 * 2 :],
        ]
        for i in range(N)
    ]


def write(rows, mark=",", end="\n", tail="\n"):
    lines = map(mark.join, [["ring", "mass", "count", "span", "site", "labels"], *rows])
    Path("t.csv").write_bytes((end.join(lines) + tail).encode())


def outcome(bulk_from, options):
    with (
        patch.object(delimited, "BULK_FROM", bulk_from),
        warnings.catch_warnings(record=True) as told,
    ):
        warnings.simplefilter("always")
        try:
            data = read_data("t.csv", **options)
        except InputError as error:
            return str(error)
    ids = None if data.ids is None else [*data.ids]
    kept = [data.columns[name].tolist() for name in data.kept]
    X = data.X.astype(dict.fromkeys(data.X.select_dtypes("number"), float))
    return [
        X.to_json(double_precision=15),
        [*data.y],
        ids,
        kept,
        data.roles,
        data.notes,
        [str(each.message) for each in told],
    ]


places = st.sampled_from([0, 1, 230, N - 1])


@given(
    cells=st.lists(st.tuples(places, st.integers(0, 5), st.sampled_from(ODD)), max_size=2),
    row=st.none()
    | st.tuples(places, st.sampled_from([[], [""] * 6, ["# a", *[""] * 5], ["1", "2"], ["1"] * 7])),
    mark=st.sampled_from(",;\t"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    tail=st.sampled_from(["", "\n", "\r\n\r\n"]),
    options=st.sampled_from(OPTIONS),
)
@example([(230, 3, '"1,234"')], None, ",", "\n", "\n", {})
@example([], (230, ["ring", "mass", "count", "span", "site", "labels"]), ",", "\n", "\n", {})
def test_the_fast_way_reads_what_the_careful_way_reads(cells, row, mark, end, tail, options):
    rows = clean_rows()
    for place, column, cell in cells:
        rows[place][column] = cell
    if row:
        rows[row[0]] = row[1]
    write(rows, mark, end, tail)
    assert outcome(0, options) == outcome(2**30, options)


@pytest.mark.parametrize("column", [1, 2, 5])
def test_each_odd_cell_far_down(column):
    for cell in ODD:
        rows = clean_rows()
        rows[230][column] = cell
        write(rows)
        with patch.object(bulk, "_SEEN", 100):
            assert outcome(0, {}) == outcome(2**30, {}), cell


def test_a_plain_file_does_go_the_fast_way():
    write(clean_rows())
    with patch.object(delimited, "BULK_FROM", 0):
        data = read_data("t.csv")
    assert data.ids[7] == "0007" and data.columns["mass"].dtype == np.float64
