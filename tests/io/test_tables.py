import gzip
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers import expecting, write
from plframe import InputError, PlframeWarning
from plframe.io import read_data

CLEAN = "id,size,weight,label\n007,1.5,10,café|dog\n008,2.25,-3,dog\n1.10,0.5,1200,café\n"
SEMI = CLEAN.replace(",", ";")
COMMAS = SEMI.replace("1.5", "1,5").replace("2.25", "2,25").replace("0.5", "0,5")
VARIANTS = {
    "clean": CLEAN.encode(),
    "semicolons": SEMI.encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "decimal commas": COMMAS.encode(),
    "thousands points": COMMAS.replace("1200", "1.200").encode(),
    "thousands commas": CLEAN.replace("1200", '"1,200"').encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n").encode(),
    "title": ("Pets, 2024\n\n" + CLEAN).encode(),
    "padded title": ("Pets;;;\nRows:;3;;\n" + COMMAS).encode(),
    "title with a column's name": ("Label,Spring survey,2024\n" + CLEAN).encode(),
    "padded comment": CLEAN.replace("008", "# second day,,,\n008").encode(),
    "sep line": ("sep=;\n" + SEMI).encode(),
    "header case": CLEAN.replace("id,size,weight,label", "ID, size , weight, Label ").encode(),
    "index": "".join(
        f"{i},{row}\n" for i, row in zip(["", 0, 1, 2], CLEAN.split(), strict=True)
    ).encode(),
    "trailing separator": CLEAN.replace("\n", ",\n").encode(),
    "space before a quote": CLEAN.replace(",café|dog", ', "café, dog"').encode(),
    "unicode minus": CLEAN.replace("-3", "−3").encode(),
    "gzip": gzip.compress(CLEAN.encode()),
}
FRAME = pd.DataFrame(
    {
        "id": ["007", "008", "1.10"],
        "size": [1.5, 2.25, 0.5],
        "weight": [10, -3, 1200],
        "label": [["café", "dog"], ["dog"], ["café"]],
    }
)


def assert_clean(path):
    data = read_data(path)
    assert data.ids.tolist() == FRAME["id"].tolist()
    assert data.X.to_dict("list") == FRAME[["size", "weight"]].to_dict("list")
    assert list(data.y) == list(map(set, FRAME["label"]))


@pytest.mark.parametrize("variant", VARIANTS)
@expecting("")
def test_csv_as_really_saved(variant):
    Path("t.csv").write_bytes(VARIANTS[variant])
    assert_clean("t.csv")


def test_other_formats():
    FRAME.to_parquet("t.parquet")
    FRAME.to_json("t.jsonl", orient="records", lines=True)
    with Path("t.XLSX").open("wb") as stream, pd.ExcelWriter(stream, engine="openpyxl") as book:
        pd.DataFrame({"about": ["pets"]}).to_excel(book, sheet_name="Notes")
        FRAME.to_excel(book, sheet_name="Data", startrow=2, startcol=1)
    header = "@relation r\n@attribute id string\n@attribute size real\n@attribute weight real\n"
    write("t.arff", header + "@attribute label string\n@data\n" + CLEAN.partition("\n")[2])
    for name in ("t.parquet", "t.jsonl", "t.XLSX", "t.arff"):
        assert_clean(name)


def test_a_workbooks_formats_and_formulas():
    from openpyxl import Workbook

    book = Workbook()
    for row in (["id", "x", "label"], [7, 1.234, 1.1], [8, 2, "b"]):
        book.active.append(row)
    for cell, form in (("A2", "000"), ("B2", "0.0"), ("C2", "0.00")):
        book.active[cell].number_format = form
    book.save("t.xlsx")
    data = read_data("t.xlsx")
    assert (data.ids[0], data.X["x"][0], data.y[0]) == ("007", 1.234, {"1.10"})
    book.active["B3"] = "=1+1"
    book.save("t.xlsx")
    with pytest.raises(InputError, match="B3 is a formula"):
        read_data("t.xlsx")


@pytest.mark.parametrize(("suffix", "module"), [("xlsx", "openpyxl"), ("arff", "arff")])
def test_a_missing_reader_gives_an_install_hint(suffix, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f"^[^\n]*pip install .*{module}$"):
        read_data(write(f"t.{suffix}", ""))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "arff", "jsonl", "mat", "npz", "csv.gz"])
def test_a_damaged_file_is_named(suffix):
    Path(f"t.{suffix}").write_bytes(gzip.compress(CLEAN.encode())[:-12])
    with pytest.raises(InputError, match=f"t.{suffix}"):
        read_data(f"t.{suffix}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("x,label\n", "no rows"),
        ("1,2,a\n3,4,b\n5,6,c\n", "no header"),
        (CLEAN.replace("2.25", "big"), "line 3, column 'size': 'big'"),
        (CLEAN.replace("2.25", "inf"), "line 3, column 'size'.*infinity"),
        (CLEAN.replace("2.25,", ""), "line 3 has 3 cells"),
        (CLEAN.replace("café|dog", "café,dog"), "line 2 has 5 cells"),
        (CLEAN.replace(",dog", ',"dog'), "line 3 opens a quote"),
        (CLEAN.replace("weight", "size"), "two columns named 'size'"),
        (CLEAN + CLEAN, "line 5 repeats the header"),
        (CLEAN + "Source: a survey,,,\n", "footer"),
        ('id,site,w,label\n1,",2.5,dog\n2,",3.5,cat\n3,a,1,cat\n', "line 2 opens a quote"),
        ("x,y,species\n1,0.25,a\n2,0.75,b\n", "candidates="),
        (CLEAN + "Total,4.25,1207,\n", "totals"),
        (CLEAN.replace("dog", "d\0g"), "NUL"),
        (SEMI.replace("2.25", "2,25"), "line 3, column 'size'"),
        ('x,label\n"1,234",a\n5,b\n', "1234 or 1.234.*decimal="),
        ("x,label\n1 kg,a\n5 kg,b\n", "line 2.*unit"),
        ("x,bird\n1,a\n", "candidates=.*'x', 'bird'"),
        ("id,label\n1,a\n", "no feature columns"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(text, message):
    with pytest.raises(InputError, match=message):
        read_data(write("t.csv", text))


def test_gaps_and_categories_are_reported():
    data = read_data(write("t.csv", "x,site,label\n1,NA,a\nNA,EU,b\n,,a\n"))
    assert data.X["x"].isna().tolist() == [False, True, True]
    assert data.X["site"].tolist()[:2] == ["NA", "EU"]
    assert "3 missing values" in " ".join(data.notes) and "One-hot" in " ".join(data.notes)


@expecting("is left out", "looks like an id")
def test_id_like_columns_are_not_silently_features():
    rows = "".join(f"{i + 100},img{i}.png,{i % 4},{i * i % 7},{'ab'[i % 2]}\n" for i in range(20))
    path = write("t.csv", "n,photo,siteId,x,label\n" + rows)
    with pytest.warns(PlframeWarning, match="looks like an id"):
        assert list(read_data(path).X) == ["x"]
    assert list(read_data(path, features="n,x").X) == ["n", "x"]


def test_embeddings_beside_a_label_table():
    np.save("e.npy", np.eye(4, dtype=np.float32))
    data = read_data(write("t.csv", "label\na|b\n\na|b\nb\n"), embeddings="e.npy")
    assert data.X.dtype == np.float32 and list(data.y) == [{"a", "b"}] * 3 + [{"b"}]
    with pytest.raises(InputError, match="4 rows, but the table has 3"):
        read_data(write("t.csv", CLEAN), embeddings="e.npy")


@expecting("classes in")
def test_limits_on_size(monkeypatch):
    Path("t.csv.gz").write_bytes(gzip.compress(b"x,label\n" + b"1,a\n" * 10**6))
    monkeypatch.setenv("PLFRAME_MEMORY_GB", "0.001")
    with pytest.raises(InputError, match="unpacks to more than"):
        read_data("t.csv.gz")
    with pytest.raises(InputError, match=r"2,000 classes.*memory"):
        read_data(write("t.csv", "x,label\n" + "".join(f"1,c{i}\n" for i in range(2000))))


def test_a_label_table_with_no_numbers():
    np.save("e.npy", np.eye(2))
    path = write("t.csv", "file,is_cat,is_dog\na.jpg,y,n\nb.jpg,y,y\n")
    assert list(read_data(path, indicators="is_*", embeddings="e.npy").y) == [
        {"cat"},
        {"cat", "dog"},
    ]


def test_row_numbers_as_r_writes_them():
    data = read_data(write("t.txt", '"x" "label"\n"1" 0.5 "a"\n"2" 1.5 "b"\n'))
    assert data.X.to_dict("list") == {"x": [0.5, 1.5]} and list(data.y) == [{"a"}, {"b"}]


def test_merged_rows_are_reported():
    from openpyxl import Workbook

    book = Workbook()
    for row in (["x", "label"], [1, "a"], [2, None], [3, "b"]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save("t.xlsx")
    with pytest.warns(PlframeWarning, match="B2:B3"):
        read_data("t.xlsx")


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-32"]
)
@pytest.mark.parametrize("names", [["É", "Å"], ["ÉTÉ", "À"], ["°C", "€5"], ["“q”", "Maß"]])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r\n\n"])
def test_names_that_look_like_noise_to_a_detector(encoding, names, ending):
    text = f"x,label\n1.5,{names[0]}\n2.5,{names[1]}{ending}"
    assert list(read_data(write("t.csv", text, encoding)).y) == [{name} for name in names]


def test_a_wrong_or_mixed_encoding_is_named():
    with pytest.raises(InputError, match="line 2 is not utf-8"):
        read_data(write("t.csv", CLEAN, "cp1252"), encoding="utf-8")
    with pytest.raises(InputError, match="Unknown encoding"):
        read_data("t.csv", encoding="utf-9")
    Path("t.csv").write_bytes(CLEAN.encode() + "9,1,1,café\n".encode("cp1252"))
    with pytest.warns(PlframeWarning, match="mixes UTF-8"):
        read_data("t.csv")


def test_notes_and_warnings_are_values():
    with pytest.warns(PlframeWarning) as caught:
        data = read_data(write("t.csv", COMMAS.replace(";dog", ";Dog")))
    assert caught[0].message.finding.kind == "merged-case"
    found = {finding.kind: finding.fields for finding in data.findings}
    assert found["delimiter"] == {"name": "semicolon"} and "decimal-commas" in found
    assert data.notes == list(map(str, data.findings))


@pytest.mark.parametrize(
    "note",
    ["small, shy, brown\nat dawn, twice, alone", "a,b,c,d\ne,f,g,h", "one, two\nthree, four"],
)
def test_a_cell_of_several_lines_with_commas_in_each(note):
    data = read_data(write("t.csv", f'x,note,label\n1.5,"{note}",a\n2.5,ok,b\n'), features="x")
    assert list(data.y) == [{"a"}, {"b"}]
