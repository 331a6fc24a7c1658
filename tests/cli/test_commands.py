import csv
import errno
import os
import select
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers import blobs, cli, cli_json, spawn, write, write_blobs
from plframe import PartialLabelClassifier

IPAL = "--preset", "ipal"


def rows(path):
    with Path(path).open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def scores(result):
    return [{k: v for k, v in fold.items() if k != "fit_seconds"} for fold in result["per_fold"]]


def test_compose_shows_accuracy_only_with_true_labels():
    write_blobs()
    result = cli_json("compose", "pets.csv", *IPAL)
    assert result["accuracy"] is None and result["covering_rate"]["mean"] > 0.9
    shown = cli("compose", "digits", *IPAL, "--folds", 2)
    assert "disambiguation accuracy  0.9" in shown.stdout and "synthetic" in shown.stderr
    assert cli("compose", "digits", *IPAL, "--folds", 2, "--quiet").stderr == ""


@pytest.mark.slow
def test_the_json_repeats_the_run_at_any_jobs():
    write_blobs(truth=True, spread=3)
    common = "compose", "pets.csv", "--folds", 3, "--seed", 5
    first = cli_json(*common, "--preset", "spfml-knn", "--predictor", "forest:n_estimators=9")
    assert first["composition"]["disambiguator"] == "none" and "numpy" in first["versions"]
    given = {k: v for k, v in first["composition"].items() if v is not None}
    settings = [f"--{k.replace('_', '-')}={v}" for k, v in given.items()]
    assert scores(cli_json(*common, *settings, "--jobs", 2)) == scores(first)
    assert scores(cli_json(*common, *shlex.split(first["flags"]), "--jobs", 1)) == scores(first)
    assert scores(cli_json(*common[:-1], 6, *settings)) != scores(first)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["digts"], "Did you mean 'digits'"),
        (["missing.csv"], "does not exist"),
        (["digits", "--preset", "pl-kn"], "Did you mean 'pl-knn'"),
        (["digits", "--predictor", "knn:n_neighbours=3"], "Did you mean 'n_neighbors'"),
        (["digits", "--scale", "standart"], "Did you mean 'standard'"),
        (["digits", "--preset", "auto", "--metric", "lda"], "chooses its own"),
        (["digits", *IPAL, "--time-budget", 3], "`auto` only"),
        (["digits", "--folds", 1], "2 or more"),
        (["digits", "--jobs", 0], "jobs"),
        (["digits", "--report", "no/folder.html"], "folder does not exist"),
    ],
)
def test_bad_usage_exits_with_2(arguments, message):
    result = cli("compose", *arguments, code=2)
    assert message in result.stderr and result.stdout == ""


@pytest.mark.parametrize("command", ["compose", "disambiguate"])
def test_an_idle_solver_is_reported(command):
    write_blobs()
    assert "no effect" in cli(command, "pets.csv", "--preset", "pl-knn", "--solver", "nnls").stderr
    assert "no effect" not in cli(command, "pets.csv", "--solver", "nnls").stderr


def test_disambiguate():
    truth = write_blobs(p=0.9)
    lines = Path("pets.csv").read_text().splitlines()
    lines[1] = lines[1].rpartition(",")[0] + ",dog|lynx"
    write("pets.csv", "\n".join(lines))
    cli(
        "disambiguate",
        "pets.csv",
        *IPAL,
        "-o",
        "out.csv",
        "--review",
        "r.csv",
        "--all-classes",
        "--min-confidence",
        0.9,
    )
    out, review = rows("out.csv"), rows("r.csv")
    assert list(out[0])[:4] == ["id", "label", "confidence", "runner_up"]
    assert [row["id"] for row in out] == [f"{i:03}" for i in range(90)]
    assert all((row["label"] == "") == (float(row["confidence"]) < 0.9) for row in out)
    answered = [r["label"] == label for r, label in zip(out, truth, strict=True) if r["label"]]
    assert 45 < len(answered) < 90 and np.mean(answered) > 0.97
    assert sum(float(out[5][f"confidence:{name}"]) for name in set(truth)) == pytest.approx(
        1, abs=1e-5
    )
    assert [row["outside"] for row in out] == ["cat"] + [""] * 89
    assert (review[0]["id"], review[0]["candidates"]) == ("000", "dog|lynx")
    rest = [float(row["confidence"]) for row in review[1:]]
    assert rest == sorted(rest)


def test_predict_matches_columns_by_name():
    truth = write_blobs(spread=1.6)
    cli("fit", "pets.csv", *IPAL, "-o", "m.plf")
    table = pd.read_csv("pets.csv", dtype=str).drop(columns="candidates")
    table.iloc[:, ::-1].rename(columns=str.upper).assign(note="x").to_csv(
        "new.csv", index=False, sep=";"
    )
    summary = cli_json("predict", "m.plf", "new.csv", "-o", "out.csv", "--min-confidence", 0.99)
    out = rows("out.csv")
    assert (
        out[7]["ID"] == "007" and summary["abstained"] == sum(not row["label"] for row in out) > 0
    )
    assert all(row["label"] in ("", label) for row, label in zip(out, truth, strict=True))
    table.drop(columns=["x1", "x3"]).to_csv("new.csv", index=False)
    assert "'x1', 'x3'" in cli("predict", "m.plf", "new.csv", code=2).stderr


def test_embeddings_from_fit_to_predict():
    X, _, _ = blobs()
    truth = write_blobs()
    np.save("e.npy", X)
    cli("fit", "pets.csv", "--embeddings", "e.npy", *IPAL, "-o", "m.plf")
    for source in (["e.npy"], ["pets.csv", "--embeddings", "e.npy"]):
        cli("predict", "m.plf", *source, "-o", "out.csv")
        assert (truth == [row["label"] for row in rows("out.csv")]).mean() > 0.95


def test_inspect_warns_of_what_matters():
    rng = np.random.default_rng(0)
    labels = np.array(["sparrow", "[red]", "crow|raven"])[np.arange(120) % 3]
    labels[0] = "sparow"
    leak = np.arange(120) % 3 + rng.uniform(0, 0.5, 120)
    frame = pd.DataFrame({"noise": rng.normal(size=120), "flat": 1, "leak": leak, "label": labels})
    frame.to_csv("t.csv", index=False)
    summary = cli_json("inspect", "t.csv")
    assert summary["set_sizes"] == {"1": 80, "2": 40} and summary["roles"]["label"] == "candidates"
    for warning, part in zip(
        summary["warnings"], ["'flat'", "'crow', 'raven'", "'sparow'", "'leak'"], strict=True
    ):
        assert part in warning
    assert "[red]" in cli("inspect", "t.csv").stdout
    write_blobs(spread=3)
    assert cli_json("inspect", "pets.csv")["warnings"] == []


def test_formulas_stay_text():
    write("t.csv", "id,x,label\n@a,1,=1+1\n-2,2,-1\n\x1b[2J,3,-1\n")
    result = cli("disambiguate", "t.csv", *IPAL, "-o", "out.csv")
    assert [(r["id"], r["label"]) for r in rows("out.csv")][:2] == [("'@a", "'=1+1"), ("-2", "-1")]
    assert "apostrophe" in result.stderr
    cli("disambiguate", "t.csv", *IPAL, "-o", "out.csv", "--no-escape-formulas")
    assert rows("out.csv")[0]["label"] == "=1+1"
    assert "\x1b" not in cli("inspect", "t.csv", "--candidates", "id").stdout
    write("t.csv", "x,label\n1,=1+1\n2,b\n")
    cli("disambiguate", "t.csv", *IPAL, "-o", "out.xlsx")
    assert pd.read_excel("out.xlsx")["label"][0] == "=1+1"


@pytest.mark.parametrize("command", ["fit", "disambiguate"])
@pytest.mark.parametrize("output", ["pets.csv", "link.csv", "no/out.csv", "."])
def test_the_output_is_checked_before_the_work(command, output, monkeypatch):
    write_blobs()
    os.link("pets.csv", "link.csv")
    monkeypatch.setattr(PartialLabelClassifier, "fit", None)
    assert "output" in cli(command, "pets.csv", *IPAL, "-o", output, code=2).stderr


@pytest.mark.parametrize("command", ["fit", "disambiguate"])
@pytest.mark.parametrize(
    ("error", "code"), [(KeyboardInterrupt(), 130), (OSError(errno.ENOSPC, "No space"), 1)]
)
def test_a_failed_write_leaves_the_earlier_file(command, error, code, monkeypatch):
    def fail(_):
        raise error

    write_blobs()
    write("out", "earlier")
    monkeypatch.setattr(os, "fsync", fail)
    cli(command, "pets.csv", *IPAL, "-o", "out", code=code)
    assert Path("out").read_text() == "earlier" and len(list(Path().iterdir())) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.slow
def test_a_terminal_shows_progress_and_ctrl_c_stops_the_work(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = os.openpty()
    process = spawn(
        "fit", "digits", "--predictor", "forest:n_estimators=100000", "-o", "m.plf",
        stderr=theirs, stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )  # fmt: skip
    os.close(theirs)
    shown = b""
    try:
        while b"Growing trees" not in shown:
            shown += os.read(ours, 4096)
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        deadline = time.monotonic() + 60
        with suppress(OSError):  # Read on, as a terminal does: a full one would block the exit.
            while select.select([ours], [], [], 60)[0] and os.read(ours, 4096):
                assert time.monotonic() < deadline
        assert process.wait(60) == 130 and not Path("m.plf").exists()
    finally:
        process.kill()
        os.close(ours)


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_a_column_of_vectors_from_fit_to_predict(suffix):
    X, sets, truth = blobs()
    frame = pd.DataFrame({"vector": X.tolist(), "labels": [sorted(row) for row in sets]})
    frame.to_parquet("t.parquet")
    frame.to_json("t.jsonl", orient="records", lines=True)
    cli("fit", f"t.{suffix}", *IPAL, "-o", "m.plf")
    cli("predict", "m.plf", f"t.{suffix}", "-o", "out.jsonl.gz")
    assert (pd.read_json("out.jsonl.gz", lines=True)["label"] == truth).mean() > 0.95


def test_predict_remembers_the_id_and_doubts_a_point_after_decimal_commas():
    write("t.csv", "tag;mass;len;label\n7;1.900;2,05;dog\n9;1.000;1,5;cat\n")
    cli("fit", "t.csv", "--id", "tag", *IPAL, "-o", "m.plf")
    write("new.csv", "tag,mass,len\n5,1.900,2\n")
    assert "--decimal" in cli("predict", "m.plf", "new.csv", code=2).stderr
    assert "5,dog" in cli("predict", "m.plf", "new.csv", "--decimal", ",").stdout
