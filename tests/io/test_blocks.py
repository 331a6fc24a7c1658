"""Blocks, folders and clusters change nothing in what `predict` writes."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers import cli
from plframe.io import blocks
from plframe.labelling import folders, in_blocks

WRITERS = {
    "csv": lambda table, name: table.to_csv(name, index=False),
    "jsonl": lambda table, name: table.to_json(name, orient="records", lines=True),
    "parquet": lambda table, name: table.to_parquet(name),
}


@pytest.fixture
def rows():
    rng, truth = np.random.default_rng(0), np.arange(300) % 3
    table = pd.DataFrame((2 * np.eye(3)[truth] + rng.normal(size=(300, 3))).round(4)).add_prefix(
        "x"
    )
    table.insert(0, "id", [f"{row:04}" for row in range(300)])
    table["site"] = np.where(rng.random(300) < 0.5, 'the "old"\nmill', "pond")
    table.loc[[70, 250], "x1"] = np.nan
    table[:60].assign(labels=np.array(["cat", "dog", "=lynx"])[truth[:60]]).to_csv(
        "t.csv", index=False
    )
    cli("fit", "t.csv", "--preset", "ipal", "-o", "m.plf")
    return table


@pytest.fixture
def small_blocks(monkeypatch):
    """Sets their size, and gives the sizes of what is then read."""
    sizes, read = [], in_blocks.read_features

    def watched(*arguments, **options):
        sizes.append(len((data := read(*arguments, **options)).X))
        return data

    def use(size):
        sizes.clear()
        monkeypatch.setattr(blocks, "BLOCK_ROWS", size)
        monkeypatch.setattr(blocks, "BLOCK_BYTES", 2**13)
        monkeypatch.setattr(in_blocks, "read_features", watched)
        return sizes

    return use


@pytest.mark.parametrize(
    ("given", "written"), [("csv", "csv"), ("jsonl", "parquet"), ("parquet", "jsonl")]
)
def test_any_size_of_block_gives_the_same_file_and_notes(rows, small_blocks, given, written):
    WRITERS[given](rows, f"new.{given}")
    words = (
        "predict",
        "m.plf",
        f"new.{given}",
        "-o",
        f"out.{written}",
        "-v",
        "--min-confidence",
        0.8,
    )

    def outcome():
        told = sorted(cli(*words).output.splitlines())
        path = Path(f"out.{written}")
        return told, pd.read_parquet(path).to_json() if written == "parquet" else path.read_bytes()

    whole = outcome()
    for size in (23, 101):
        sizes = small_blocks(size)
        assert outcome() == whole and max(sizes) <= size and sum(sizes) == 300


@pytest.mark.parametrize("too_large", [False, True])
@pytest.mark.parametrize(
    ("last", "problem"), [("0300,1,2,3,pond,9", "has 6 cells"), ("0300,a,2,3,pond", "'a'")]
)
def test_a_bad_last_row_is_named_and_leaves_the_earlier_output(
    rows, small_blocks, monkeypatch, too_large, last, problem
):
    Path("new.csv").write_text(text := rows.to_csv(index=False) + last + "\n")
    Path("out.csv").write_text("earlier")
    small_blocks(40)
    if too_large:
        monkeypatch.setattr(in_blocks.limits, "fits", lambda size: False)
    told = cli("predict", "m.plf", "new.csv", "-o", "out.csv", code=2).output
    assert f"line {text.count(chr(10))}" in told and problem in told
    assert Path("out.csv").read_text() == "earlier" and not [*Path().glob(".*.part")]
    assert cli("predict", "m.plf", "new.csv", code=2).stdout == ""


@pytest.mark.parametrize("change", ["title", "guessed id", "late commas", "old line ends"])
def test_what_only_the_whole_file_shows_is_judged_from_it(rows, small_blocks, change):
    if change == "guessed id":  # It rises within each block, and not throughout.
        rows = rows.drop(columns="id").assign(step=np.arange(300) % 150 * 3)
    if change == "late commas":
        rows = rows.assign(x0=["1.234"] * 290 + ["2,5"] * 10, x1=1, x2=2)
    Path("new.csv").write_text(
        "Birds of May\n" * (change == "title") + rows.assign(site="pond").to_csv(index=False)
    )
    if change == "old line ends":
        Path("new.csv").write_bytes(Path("new.csv").read_bytes().replace(b"\n", b"\r"))
    whole = cli("predict", "m.plf", "new.csv").stdout
    sizes = small_blocks(50)
    assert cli("predict", "m.plf", "new.csv").stdout == whole and sizes[-1] == 300


def write_folder(rows):
    Path("parts").mkdir()
    for part in range(3):
        rows[100 * part :][:100].to_parquet(f"parts/{part}.parquet", index=False)
    Path("parts/_SUCCESS").touch()


def test_a_folder_is_its_files(rows):
    write_folder(rows.assign(labels="cat|dog"))
    rows.to_csv("new.csv", index=False)
    assert cli("predict", "m.plf", "parts").stdout == cli("predict", "m.plf", "new.csv").stdout
    assert cli("predict", "m.plf", "parts").stderr.count("--use-labels") == 1
    assert "300" in cli("inspect", "parts").stdout
    assert (
        "also an input" in cli("predict", "m.plf", "parts", "-o", "parts/1.parquet", code=2).output
    )
    rows[:5].assign(extra=1).to_parquet("parts/3.parquet")
    assert "3.parquet differ" in cli("predict", "m.plf", "parts").stderr


@pytest.mark.slow
def test_workers_read_and_write_a_file_each_and_a_second_run_skips_them(rows, monkeypatch):
    distributed = pytest.importorskip("distributed")
    write_folder(rows)
    expected = cli("predict", "m.plf", "parts", "-o", "all.parquet")
    rows[:5].drop(columns="x0").to_parquet("parts/3.parquet", index=False)
    monkeypatch.setattr(in_blocks, "read_features", None)  # The client reads no rows.

    def die_while_writing(mark):
        from plframe.io import writing

        def once(frames, stream, metadata, write=writing._write_parquet):
            if not mark.exists():
                mark.touch()
                stream.write(b"half")
                os.kill(os.getpid(), 9)
            write(frames, stream, metadata)

        writing._write_parquet = once

    local = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "dashboard_address": None,
        "host": "127.0.0.1",
    }
    with distributed.LocalCluster(processes=True, **local) as cluster:
        words = "predict", "m.plf", "parts", "-o", "out", "--scheduler", cluster.scheduler_address
        told = cli(*words, "-v", code=1).output
        assert "2 missing values" in told
        assert "'3.parquet' differ" in told and "3.parquet lacks columns" in told
        written = Path("out/0.parquet").stat().st_mtime_ns
        Path("parts/3.parquet").unlink()
        Path("out/1.parquet").unlink()
        with distributed.Client(cluster) as client:
            client.run(die_while_writing, Path("died").absolute())
        again = cli(*words).output
    assert "Skipped 2 files" in again and "300 rows" in again and "300 rows" in expected.output
    assert Path("died").exists() and len([*Path("out").iterdir()]) == 3
    assert Path("out/0.parquet").stat().st_mtime_ns == written
    pd.testing.assert_frame_equal(pd.read_parquet("out"), pd.read_parquet("all.parquet"))


def test_only_the_file_that_kills_its_workers_fails(rows, monkeypatch):
    write_folder(rows)

    def blaming_all(jobs, n_jobs, scheduler):
        """As Dask may, when the others wait on the same worker."""
        deadly = any(job.lost(None).name == "1.parquet" for job in jobs)
        return [job.lost(None) if deadly else job.work(job.data) for job in jobs]

    monkeypatch.setattr(folders, "run_jobs", blaming_all)
    told = cli("predict", "m.plf", "parts", "-o", "out", "--scheduler", "unused", code=1).output
    assert "1 file of 3 failed" in told and "1.parquet killed the workers" in told
    assert sorted(path.name for path in Path("out").iterdir()) == ["0.parquet", "2.parquet"]
