"""Tables, pictures and outputs that could go wrong without a word."""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers import blobs, cli, cli_json, expecting, write, write_blobs
from plframe import InputError, PartialLabelClassifier, PlframeError, PlframeWarning
from plframe.cli import main
from plframe.io import read_data, write_table
from plframe.model.encoding.cache import EmbeddingCache
from plframe.runtime import executors
from plframe.runtime.pictures import Pictures

COARSE = "x,labels\n0.5,tit\n1.5,blue tit\n2.5,wren\n"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x,labels\n0.5,Parus\n1.5,Parus major\n", {}, "'Parus'.*taxonomy="),
        ("x,labels\n0.5,1\n1.5,TRUE\n", {}, "'1' and 'TRUE'"),
        ("item,rater,label\n1.23457E+11,a,cat\n1.23457E+11,b,dog\n", {}, "spreadsheet has rounded"),
        ("id,x,labels\n1.23457E+11,0.5,cat\n1.23458E+11,1.5,dog\n", {"id": "id"}, "has rounded"),
    ],
)
def test_what_a_table_may_have_meant_is_a_warning(text, options, message):
    with pytest.warns(PlframeWarning, match=message):
        read_data(write("d.csv", text), **options)


@pytest.mark.parametrize("top", ["", "# Exported today\n# by hand\n"])
def test_a_taxonomys_remarks_are_no_classes(top):
    write("t.csv", top + "group,members,notes\ntit,blue tit|coal tit,to check\n")
    data = read_data(write("d.csv", COARSE), taxonomy="t.csv")
    assert data.y.classes.tolist() == ["blue tit", "coal tit", "wren"]


def test_one_nul_byte_is_named_by_its_line():
    with pytest.raises(InputError, match="line 2 holds a NUL"):
        read_data(write("d.csv", "x,labels\n0.5,cat\0\n1.5,dog\n"))


def test_what_xml_cannot_hold_survives_a_workbook():
    write_table(
        pd.DataFrame({"id": ["a\ufffeb", "c"], "x": [0.5, 1.5], "labels": ["cat_x000D_", "cat"]}),
        "d.xlsx",
    )
    data = read_data("d.xlsx")
    assert data.ids.tolist() == ["a\ufffeb", "c"] and data.y.classes.tolist() == ["cat"]


def test_a_parquet_files_named_index_and_structs():
    frame = pd.DataFrame(
        {"size": [{"w": 0.5, "h": 1.5}] * 2, "labels": ["a", "b"]}, pd.RangeIndex(7, 9, name="ring")
    )
    frame.to_parquet("d.parquet")
    data = read_data("d.parquet")
    assert data.ids.tolist() == ["7", "8"] and set(data.X) == {"size.w", "size.h"}


def test_arff_rows_with_weights():
    header = "@relation r\n@attribute a numeric\n@attribute class {cat,dog}\n@data\n"
    assert list(read_data(write("d.arff", header + "1.5,cat,{2}\n2.5,dog\n")).y) == [
        {"cat"},
        {"dog"},
    ]


@pytest.mark.parametrize("kind", ["array", "struct"])
def test_polars_arrays_and_structs_are_their_numbers(kind):
    polars, (X, sets, _) = pytest.importorskip("polars"), blobs(spread=3)
    frame = polars.DataFrame(
        {"v": X} if kind == "array" else {"v": polars.DataFrame(X).to_struct()}
    )
    found, expected = (
        PartialLabelClassifier().fit(each, sets).predict_proba(each) for each in (frame, X)
    )
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_anndata_counts_one_matrix_and_compression(monkeypatch):
    anndata, h5py = pytest.importorskip("anndata"), pytest.importorskip("h5py")
    X, sets, _ = blobs()
    obs = pd.DataFrame({"cell_type": pd.Categorical(["|".join(sorted(each)) for each in sets])})
    obs.index = pd.Index([f"c{i}" for i in range(90)], dtype=object)
    with anndata.settings.override(allow_write_nullable_strings=True):
        anndata.AnnData(
            np.random.default_rng(0).poisson(3, (90, 500)), obs, obsm={"X_pca": X}
        ).write_h5ad("d.h5ad", compression="gzip")
    with pytest.warns(PlframeWarning, match="raw counts"):
        read_data("d.h5ad")
    with h5py.File("d.h5ad", "r+") as file:  # Reading X would now fail.
        file["X"].attrs["encoding-type"] = "unknown"
    cli("disambiguate", "d.h5ad", "--features", "X_pca", "--preset", "ipal", "-o", "out.h5ad")
    with h5py.File("out.h5ad") as file:
        assert file["X"].compression == "gzip" and "label" in file["obs"]


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [("f4", 0, 1), ("f4", -3, 900), ("u2", 0, 4095), ("u2", 900, 1100), ("u2", 0, 65535)],
)
def test_deep_pictures_keep_their_contrast(dtype, low, high):
    pytest.importorskip("PIL.Image").fromarray(np.tile(np.array([low, high], dtype), (4, 2))).save(
        "p.tif"
    )
    assert np.asarray(Pictures(["p.tif"])[0])[0, :2, 0].tolist() == [0, 255]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    "saved", [{"format": "TIFF"}, {"format": "TIFF", "compression": "tiff_lzw"}]
)
def test_a_tiff_is_turned_once_as_a_png_is(orientation, saved):
    image, operations = pytest.importorskip("PIL.Image"), pytest.importorskip("PIL.ImageOps")
    picture = image.fromarray(np.arange(12, dtype=np.uint8).reshape(3, 4) * 20)
    (exif := image.Exif())[0x112] = orientation
    picture.save("p.png", exif=exif)
    picture.save("p.tif", exif=exif, **saved)
    with image.open("p.png") as stored:
        upright = np.asarray(operations.exif_transpose(stored).convert("RGB"))
    for each in Pictures(["p.png", "p.tif"]):
        np.testing.assert_array_equal(each, upright)


def test_an_odd_exif_tag_costs_nothing_and_a_failure_names_its_picture():
    image = pytest.importorskip("PIL.Image")
    # Orientation 6, and the software's name as the number 3/2.
    tags = "0002 0112 0003 00000001 00060000 0131 0005 00000001 00000026 00000000 00000003 00000002"
    image.new("RGB", (40, 24)).save("p.jpg", exif=b"Exif\0\0MM\0*\0\0\0\x08" + bytes.fromhex(tags))
    assert Pictures(["p.jpg"])[0].size == (24, 40)
    with pytest.raises(InputError, match=r"bad\.jpg"):
        Pictures([write("bad.jpg", "no picture")])[0]


def test_a_damaged_vector_in_the_cache_is_not_used():
    cache = EmbeddingCache("model")
    cache.put({key: (np.ones(4), False) for key in (b"a", b"b", b"c")})
    with closing(sqlite3.connect(next(Path().rglob("*.sqlite")))) as file, file:
        for key, vector in {b"a": np.full(4, 2, "<f4").tobytes(), b"b": b"cut"}.items():
            file.execute("UPDATE embeddings SET vector = ? WHERE key = ?", [vector, key])
    assert list(cache.get([b"a", b"b", b"c"])) == [b"c"]


@pytest.mark.parametrize("command", ["disambiguate", "fit"])
def test_no_output_replaces_a_photograph(command):
    for name in "ab":
        pytest.importorskip("PIL.Image").new("RGB", (4, 4)).save(f"{name}.tif")
    before = Path("a.tif").read_bytes()
    write("d.csv", "photo,labels\na.tif,cat\nb.tif,dog\n")
    assert (
        "also an input" in cli(command, "d.csv", "--image", "photo", "-o", "a.tif", code=2).output
    )
    assert Path("a.tif").read_bytes() == before


def test_an_output_that_is_open_elsewhere_goes_beside_it(monkeypatch):
    """A simulation of Windows, where a file that Excel has open cannot be replaced."""

    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    write_blobs()
    write("labels.csv", "earlier")
    monkeypatch.setattr(Path, "replace", refuse)
    written = cli_json("disambiguate", "pets.csv", "--preset", "ipal", "-o", "labels.csv")["output"]
    assert len(pd.read_csv(written)) == 90 and Path("labels.csv").read_text() == "earlier"


def test_a_wildcard_survives_clicks_expansion(monkeypatch, capsys):
    """A simulation of Windows, where Click expands what the shell does not."""
    import typer.core

    write("lf_votes.csv", "lf_a,lf_b\ncat,cat\ndog,cat\n")
    windows = type("Windows", (), {"name": "nt", "__getattr__": lambda _, name: getattr(os, name)})
    monkeypatch.setattr(typer.core, "os", windows())
    monkeypatch.setattr(sys, "argv", ["plframe", "inspect", "lf_votes.csv", "--annotators", "lf_*"])
    with pytest.raises(SystemExit) as ended:
        main()
    assert not ended.value.code and "2 voters" in capsys.readouterr().out


def test_another_build_of_one_version_is_the_same():
    executors._require_versions({"torch": "2.13.0"}, {"torch": "2.13.0+cpu"})
    with pytest.raises(InputError, match="other versions"):
        executors._require_versions({"torch": "2.13.0"}, {"torch": "2.13.1+cpu"})


@expecting("no workers")
def test_a_scheduler_that_stops_in_mid_run(cluster):
    import time
    from functools import partial

    import psutil

    address, _ = cluster()
    jobs = [executors.Job(0.5, partial(time.sleep)) for _ in range(40)]
    results = executors.run_jobs(jobs, None, address)
    next(results)
    next(each for each in psutil.Process().children() if "scheduler" in each.cmdline()).kill()
    with pytest.raises(PlframeError, match="stopped answering"):
        list(results)
