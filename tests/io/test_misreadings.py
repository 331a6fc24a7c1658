"""Classes that are not classes, and features and rows that could be misread."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse
from sklearn.model_selection import cross_val_score

from helpers import blobs, cli, cli_json, expecting, write
from plframe import InputError, PartialLabelClassifier, PlframeWarning
from plframe.evaluation import ShuffledKFold, covering_rate
from plframe.io import read_data

NOISE = np.random.default_rng(0).normal(size=60).round(3)


def table(labels, encoding="utf-8", **columns):
    labels = (labels * 60)[:60]
    pd.DataFrame({"u": NOISE, **columns, "label": labels}).to_csv(
        "a.csv", index=False, encoding=encoding
    )
    return "a.csv"


def warned(*arguments):
    return " ".join(cli_json("inspect", *arguments)["warnings"])


def test_rows_that_leave_out_their_empty_ends():
    rows = "".join(f"{u},cat{',seen' * (i % 3 == 0)}\n" for i, u in enumerate(NOISE))
    data = read_data(write("a.csv", "u,label,note\n" + rows))
    assert len(data.y) == 60 and "short-rows" in [finding.kind for finding in data.findings]
    for end in ("0.5", "0.5\n"):
        with pytest.raises(InputError, match="line 62 has 1 cell"):
            read_data(write("a.csv", "u,label,note\n" + rows + end))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("empty", [0, 1])
def test_a_cell_of_several_lines_is_not_an_empty_row(end, empty):
    rows = [f"{u},ok,cat" for u in NOISE]
    rows[5:5] = ['0.5,"seen twice', "", "at dawn", '",dog', *[""] * empty]
    data = read_data(write("a.csv", end.join(["u,note,label", *rows, ""])))
    assert [finding.kind for finding in data.findings].count("empty-rows") == empty


@pytest.mark.parametrize("text", ["Hello\nit cost 1,200 dollars", "Late\nagain,please"])
def test_prose_whose_lines_have_as_many_commas_as_a_row(text):
    votes = write("v.csv", "item,voter,label\n1,a,cat\n2,a,dog\nt3,a,cat\n")
    items = write("i.csv", f'item,text\n1,purrs\n2,barks\nt3,"{text}"\n')
    assert read_data(votes, join=items, text="text").X["text"].tolist()[2] == text
    for second in ("2", "NA"):
        write(items, f'item,text\n1,"purrs\n{second},barks at 5"\nt3,naps\n')
        with pytest.raises(InputError, match="looks like a row"):
            read_data(votes, join=items, text="text")


def test_whole_numbers_that_pandas_saved_as_decimals():
    write("a.csv", "r1,r2,truth\n0,0.0,0.0\n9,1.0,1\n007,1.10,9.0\n1,9.0,0\n")
    data = read_data("a.csv", annotators="r*", blank="9")
    assert data.y.classes.tolist() == ["0", "007", "1", "1.10"]
    assert data.truth.tolist() == ["0", "1", None, "0"]


@pytest.mark.parametrize(
    ("labels", "encoding", "cure"),
    [
        (["red", "red#tan", "blue"], "utf-8", "--label-separator"),
        (["C#", "F#", "C"], "utf-8", None),
        (["Tern sp.", "Arctic Tern"], "utf-8", "--taxonomy"),
        (["Common/Arctic Tern", "Arctic Tern"], "utf-8", "--taxonomy"),
        (["кошка", "dog"], "cp1251", "--encoding"),
        (["mésange", "Möwe"], "cp1252", None),
        (["Sand Martin"] * 20 + ["Crag Martin"], "utf-8", None),
        (["Sand Martin"] * 20 + ["Sand Matrin"], "utf-8", "typo"),
    ],
)
def test_doubtful_class_names(labels, encoding, cure):
    found = warned(table(labels, encoding))
    assert cure in found if cure else not found


@pytest.mark.parametrize("form", [json.dumps, repr])
def test_a_mark_for_each_class(form):
    sets = read_data(
        table([form({"a": 1.0, "b": 1.0, "x": 0.0}), form({"a": 0, "b": 0, "x": 1})])
    ).y
    assert list(sets)[:2] == [{"a", "b"}, {"x"}]


def test_a_sorted_feature_and_a_one_hot_label():
    assert "--features" in warned(table(["a", "b"], cost=np.arange(60) ** 2))
    assert not warned(table(["a", "b"], serial=np.arange(60) + 5))
    marks = {f"k{i}": (np.arange(60) % 4 == i) * 1 for i in range(4)}
    assert "'k0', 'k1', 'k2', 'k3' spell out" in warned(table(list("abcd"), **marks))
    assert not warned(table(list("abc"), **marks))


def test_workbooks():
    openpyxl = pytest.importorskip("openpyxl")
    book = openpyxl.Workbook()
    for row in (["u", "label"], [1, "cat"], [2, "#REF!"], [3, "dog"]):
        book.active.append(row)
    book.active["XFD2"].number_format = "0.0"
    book.save("a.xlsx")
    with pytest.raises(InputError, match="cell B3"):
        read_data("a.xlsx")
    assert read_data("a.xlsx", blank="#REF!").y.classes.tolist() == ["cat", "dog"]


def test_formulas_that_were_never_calculated():
    import zipfile

    book = pytest.importorskip("openpyxl").Workbook()
    for row in (["u", "v", "label"], [1, "=A2*2", "cat"], [2, "=A3*2", "dog"]):
        book.active.append(row)
    book.save("a.xlsx")
    with zipfile.ZipFile("a.xlsx") as old, zipfile.ZipFile("b.xlsx", "w") as new:
        for name in old.namelist():
            content = old.read(name).replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
            new.writestr(name, content.replace(b"<v></v>", b"<v>0</v>"))
    assert "never calculated" in warned("b.xlsx")


def test_bytes_in_parquet():
    pd.DataFrame({"u": [1, 2], "label": [["café".encode()], [b"tea"]]}).to_parquet("a.parquet")
    assert read_data("a.parquet").y.classes.tolist() == ["café", "tea"]


@expecting("is left out")
def test_arff_as_weka_reads_it():
    pytest.importorskip("arff")
    header = "@relation r\n@attribute 'a b' INTEGER\n@attribute d date 'yyyy-MM-dd'\n"
    header += "@attribute class {x,y}\n"
    data = read_data(write("a.arff", header + "@data\n1.75,2020-02-03,x\n2,2021-02-03,y\n"))
    assert data.X.to_dict("list") == {"a b": [1.75, 2.0]}


def test_matlabs_oldest_and_newest_files():
    X, sets, _ = blobs()
    scipy.io.savemat("a.mat", {"X": X, "Y_P": sparse.csc_array(sets.mask * 1.0)}, format="4")
    np.testing.assert_array_equal(read_data("a.mat").y.mask, sets.mask)
    h5py = pytest.importorskip("h5py")
    with h5py.File("b.mat", "w", userblock_size=512) as file:
        file["X"], file["Y_P"], names = X.T, sets.mask.T * 1.0, []
        for name in ("ox", "émeu", "yak"):
            file[f"#refs#/{name}"] = np.array([[ord(c)] for c in name], "u2")
            file[f"#refs#/{name}"].attrs["MATLAB_class"] = np.bytes_("char")
            names.append([file[f"#refs#/{name}"].ref])
        file.create_dataset("classes", data=names, dtype=h5py.ref_dtype)
    assert read_data("b.mat").y.classes.tolist() == ["ox", "émeu", "yak"]


def test_true_labels_that_count_from_one():
    X, sets, _ = blobs()
    np.savez("a.npz", X=X, candidates=sets.mask, y=np.arange(90) % 3 + 1)
    data = read_data("a.npz")
    assert data.y.contains(data.truth).all()
    np.savez("b.npz", X=X, candidates=sets.mask, y=(np.arange(90) + 1) % 3)
    assert "count from another number" in warned("b.npz")


def test_sets_that_hold_every_class():
    file = table(["a|b"])
    assert "every class" in warned(file)
    assert "every class" in cli("compose", file, "--preset", "ipal", "--folds", 2).stderr


@pytest.mark.parametrize("scoring", [None, covering_rate])
def test_an_integer_cv_on_sorted_rows(scoring):
    X, sets, truth = blobs(150)
    order, model = np.argsort(truth), PartialLabelClassifier()
    with pytest.warns(PlframeWarning, match="ShuffledKFold"):
        cross_val_score(model, X[order], sets[order], cv=3, scoring=scoring)
    with warnings.catch_warnings(action="error", category=PlframeWarning):
        cross_val_score(
            model, X[order], sets[order], cv=ShuffledKFold(10), scoring=scoring, error_score="raise"
        )


def test_escape_codes_do_not_reach_the_terminal():
    printed = cli("disambiguate", table(["\x1b[31mred", "blue"]), "--preset", "ipal").output
    assert "\x1b" not in printed and r"\x1b[31mred" in printed
