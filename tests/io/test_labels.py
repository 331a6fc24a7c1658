import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import expecting, write
from plframe import InputError, PlframeWarning
from plframe.io import read_data
from plframe.io.labels.cells import find_separator, parse_cell


def cells(*labels, **options):
    rows = [
        f'{i * i % 7}.5,"{label.replace(chr(34), 2 * chr(34))}"\n' for i, label in enumerate(labels)
    ]
    return read_data(write("t.csv", "x,labels\n" + "".join(rows)), **options)


@pytest.mark.parametrize(
    "cell",
    [
        "cat|dog", "cat;dog", "cat, dog", " cat | dog |", "['cat', 'dog']", '["cat", "dog"]',
        '{"choices": ["cat", "dog"]}', "{'choices': ['cat', 'dog']}", "['cat' 'dog']",
        "{'cat', 'dog'}", "('cat', 'dog')", "[cat, dog]", "[np.str_('cat'), np.str_('dog')]",
        "[‘cat’, ‘dog’]",
    ],
)  # fmt: skip
def test_one_cell(cell):
    assert list(cells(cell, "cat").y) == [{"cat", "dog"}, {"cat"}]


@expecting("is read as a class", "are read as two classes")
def test_labels_are_literal_text():
    names = ["NA", "None", "007", "7", "1.10", "1.1", "[red]", "Greater/Lesser Scaup", "=1+1", "-1"]
    assert list(cells(*names).y) == [{name} for name in names]
    assert list(cells("[1.10, 2]", "[2]").y) == [{"1.10", "2"}, {"2"}]


def test_the_separator_is_reported_and_can_be_set():
    assert "';'" in " ".join(cells("a;b", "a").notes)
    assert list(cells("a/b", "a", label_separator="/").y) == [{"a", "b"}, {"a"}]
    assert cells("Tit, Blue|Tit, Coal", "Tit, Blue").y.classes.tolist() == [
        "Tit, Blue",
        "Tit, Coal",
    ]
    assert len(cells("Tit, Blue", "Tit, Coal", label_separator="none").y.classes) == 2


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["Tit, Blue", "Tit, Coal"], "one name or several"),
        (["Gull, Common", "Gull, Little", "Tern, Common", "Tern, Little"], "one name or several"),
        (["[1, 0, 1]", "[0, 1, 0]"], "indicators="),
        (["a|b", "a;b"], "'|' in some cells"),
        (["a", "['a', 'b'"], "line 3, column 'labels'"),
        (["a", '{"other": "b"}'], "choices"),
        (["", ""], "no labels"),
        ([f"note {i}" for i in range(5001)], "free-text"),
    ],
)
def test_doubtful_cells_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        cells(*labels)


def test_spaces_composition_and_case():
    with pytest.warns(PlframeWarning, match="Merged.*Café"):
        assert cells("café", " cafe\u0301 ", "Café", "b").y.classes.tolist() == ["b", "café"]
    assert cells("a b", "a\xa0b").y.classes.tolist() == ["a b"]
    assert cells("a", "A", case_sensitive=True).y.classes.tolist() == ["A", "a"]


def test_an_empty_cell_means_any_class():
    data = cells("a", "", "b", "[]")
    assert data.y[1] == data.y[3] == {"a", "b"} and "2 rows with no label" in " ".join(data.notes)


def test_exclusions():
    assert list(cells("a", "b", "not a", "c", negation="not").y)[2] == {"b", "c"}
    with pytest.warns(PlframeWarning, match="negation="):
        cells("a", "not a")
    path = write("t.csv", "x,label,no\n1,a|b,a\n2,,b\n3,c,\n")
    assert list(read_data(path, exclusions="no").y) == [{"b"}, {"a", "c"}, {"c"}]
    path = write("t.csv", "x,no\n1,a\n2,a|b\n")
    assert list(read_data(path, exclusions="no", classes="a,b,c").y) == [{"b", "c"}, {"c"}]
    with pytest.raises(InputError, match=r"line 3.*no candidate"):
        read_data(path, exclusions="no")


@pytest.mark.parametrize(
    "taxonomy",
    [
        "coarse,class\nsparrow sp.,song\nsparrow sp.,house\nbird,sparrow sp.|wren\n",
        "bird,sparrow sp.,song\nbird,sparrow sp.,house\nbird,wren,wren\n",
        '{"bird": {"sparrow sp.": ["song", "house"], "wren": []}}',
        'sparrow sp.,"song, house"\nbird,"sparrow sp., wren"\n',
        "Sparrow sp.;song;house\nbird;sparrow sp.;wren\n",
        '{"sparrow sp.": ["song", "house"], "bird": ["sparrow sp.", "wren"]}',
    ],
)
def test_a_taxonomy(taxonomy):
    data = cells("sparrow sp.", "bird", "wren", taxonomy=write("tree", taxonomy))
    assert list(data.y) == [{"song", "house"}, {"song", "house", "wren"}, {"wren"}]


@pytest.mark.parametrize(
    ("taxonomy", "message"), [("a,b\nb,a\n", "circle"), ("a,x\nb,x\n", "swapped")]
)
def test_a_wrong_taxonomy(taxonomy, message):
    with pytest.raises(InputError, match=message):
        cells("a", "b", taxonomy=write("tree", taxonomy))


def test_indicator_columns():
    path = write("t.csv", "x,is_cat,is_dog\n1,1,0\n2,x,TRUE\n3,,yes\n")
    data = read_data(path, indicators="is_*")
    assert list(data.y) == [{"cat"}, {"cat", "dog"}, {"dog"}] and list(data.X) == ["x"]
    with pytest.raises(InputError, match=r"line 3, column 'x'.*votes="):
        read_data(path, indicators="x,is_dog")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("x,r1,r2,r3\n1,a,a,b\n2,,b,\n5,a|b,,b\n", {"annotators": "r*"}),
        ("x,a,b\n1,2,1\n2,,1\n5,1,3\n", {"votes": ["a", "b"]}),
        (
            "pic,worker,x,label\np,1,1,a\nq,1,2,b\np,2,1.0,a\nr,1,5,a|b\np,3,1,b\nr,2,5,b\nq,2,2,\n",
            {"item": "pic"},
        ),
    ],
)
def test_votes_become_the_prior(text, options):
    data = read_data(write("t.csv", text), **options)
    np.testing.assert_allclose(data.y.prior, [[2 / 3, 1 / 3], [0, 1], [0.25, 0.75]])
    assert data.X.to_dict("list") == {"x": [1, 2, 5]}


def test_an_items_rows_must_agree():
    with pytest.raises(InputError, match=r"line 3, column 'x'.*line 2"):
        read_data(write("t.csv", "pic,x,label\np,1,a\np,2,b\n"), item="pic")


@expecting("named like a label", "never candidates")
def test_true_labels_shape_neither_classes_nor_features():
    data = read_data(write("t.csv", "x,candidates,truth,class\n1,a|b,A,a\n2,b,zebra,b\n3,a,,a\n"))
    assert data.y.classes.tolist() == ["a", "b"] and list(data.X) == ["x"]
    assert data.truth.tolist() == ["a", "zebra", None]


PIECES = st.sampled_from([*"[]{}()'\",|; \\", "choices", ":", "a", "null", "\\u", "\\x1"])


@settings(max_examples=20 * settings().max_examples)
@given(st.lists(PIECES | st.text(max_size=2)).map("".join))
def test_any_cell_gives_labels_or_our_error(cell):
    with suppress(InputError):
        labels = parse_cell(cell, find_separator([cell]))
        assert all(isinstance(label, str) and label == label.strip() != "" for label in labels)


@given(st.lists(st.text("ab|;,'\"[]\\é", min_size=1), unique=True))
def test_lists_round_trip(labels):
    assert parse_cell(json.dumps(labels), "|") == parse_cell(repr(labels), "|") == labels


def test_a_bare_list_of_one():
    assert list(cells("[cat, dog]", "[cat]", "{dog,cat}", "{dog}").y)[1::2] == [{"cat"}, {"dog"}]


@pytest.mark.parametrize(
    ("odd", "message"),
    [("NA", "blank="), ("cat\ndog", "newline"), ("dog;cow", "one class"), ("1.00", "two classes")],
)
def test_a_name_that_may_be_meant_otherwise(odd, message):
    with pytest.warns(PlframeWarning, match=message):
        assert odd in cells("cat|dog", "1", odd).y.classes


def test_a_word_for_no_answer():
    assert list(cells("a", "NA", "b|na", blank="NA").y) == [{"a"}, {"a", "b"}, {"b"}]


def test_a_word_for_no_answer_in_the_true_labels():
    path = write("t.csv", "x,candidates,truth\n1,a|b,a\n2,b,NA\n3,na,b\n")
    assert read_data(path, blank="NA").truth.tolist() == ["a", None, "b"]


def test_the_taxonomy_is_kept():
    data = cells("bird", "wren", taxonomy=write("tree", "bird,wren|tit\n"))
    assert data.taxonomy.expand("Bird") == ["wren", "tit"]
