"""Limits, and what is said when something gives way."""

import json
import os
import pickle
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from helpers import blobs, cli, expecting, spawn, write, write_blobs
from plframe import InputError, Notice, PartialLabelClassifier, PlframeError
from plframe.io import load_model, read_data, save_model
from plframe.runtime import executors, limits

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and devices")
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.mark.parametrize("name", ["data.bin", "data.csv", "data.parquet", "data.mat", "data.xlsx"])
def test_a_file_is_named_for_what_it_is(name):
    save_model(PartialLabelClassifier().fit(*blobs()[:2]), "m.plf")
    contents = {
        "pickle": pickle.dumps({"a": 1}),
        "model file": Path("m.plf").read_bytes(),
        "PDF": b"%PDF-1.7\n",
    }
    for kind, content in contents.items():
        Path(name).write_bytes(content)
        with pytest.raises(InputError, match=kind) as caught:
            read_data(name)
        assert "encoding" not in str(caught.value) and "damaged" not in str(caught.value)


def test_what_is_no_model_is_not_called_damaged():
    write_blobs()
    with pytest.raises(InputError, match=r"not a plframe model\. It is text"):
        load_model("pets.csv")


@pytest.mark.parametrize("depth", [300, 100_000])
def test_deep_nesting(depth):
    nested = "[" * depth + "]" * depth
    write_blobs()
    with zipfile.ZipFile("m.plf", "w") as archive:
        archive.writestr("model.json", nested)
    for command in (
        ["inspect", write("a.jsonl", f'{{"x": 1, "label": {nested}}}')],
        ["inspect", "pets.csv", "--taxonomy", write("t.json", f'{{"a": {nested}}}')],
        ["compare", write("e.toml", f"data = {nested}")],
        ["predict", "m.plf", "pets.csv"],
    ):
        assert "more than 200 levels" in cli(*command, code=2).output


def test_a_long_or_tangled_taxonomy():
    write("a.csv", "x,label\n1,a0\n2,z\n")
    write("t.csv", "".join(f"{p}{i},a{i + 1}|b{i + 1}\n" for i in range(300) for p in "ab"))
    assert read_data("a.csv", taxonomy="t.csv").y[0] == {"a300", "b300"}
    write("t.csv", "".join(f"a{i},a{i + 1}\n" for i in range(5000)))
    with pytest.raises(InputError, match="more than 1,000 levels"):
        read_data("a.csv", taxonomy="t.csv")


def test_a_long_cell_is_read_and_a_long_error_is_cut():
    text = "word " * 60_000
    assert read_data(write("a.csv", f"t,label\n{text},a\nb,b\n"), text="t").X["t"][0] == text
    with pytest.raises(InputError) as caught:
        read_data(write("a.csv", f"t,label\n1,a\n2,a\n{text},b\n"))
    assert len(str(caught.value)) < 1000 and "line 4" in str(caught.value)


def test_a_containers_cap(tmp_path):
    files = {
        "proc/self/cgroup": "0::/pod/job\n",
        "sys/fs/cgroup/pod/memory.max": "1000",
        "sys/fs/cgroup/pod/job/memory.max": "max",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert set(limits.cgroup_caps(tmp_path)) == {1000}


def limited(kind, size, *arguments, **options):
    import resource

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(getattr(resource, kind), (size, size))

    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    process = spawn(*arguments, preexec_fn=limit, env=environment, **PIPES | options)
    return process.communicate()[1]


@linux
def test_ulimit_is_honoured():
    write("a.csv", "x,label\n" + "".join(f"{i % 7},c{i % 4000}\n" for i in range(40_000)))
    assert "GB of memory, and there is" in limited("RLIMIT_AS", 3 * 2**30, "inspect", "a.csv")


def test_running_out_of_memory_is_not_damage(monkeypatch):
    def exhausted(*_, **__):
        raise MemoryError

    np.savez("a.npz", X=np.eye(2))
    monkeypatch.setattr(np, "load", exhausted)
    assert "ran out of memory" in cli("inspect", "a.npz", code=2).output


def test_a_model_files_size_is_checked_before_unpacking(monkeypatch):
    with zipfile.ZipFile("m.plf", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", json.dumps(" " * 2**23))
    monkeypatch.setenv("PLFRAME_MEMORY_GB", "0.001")
    with pytest.raises(InputError, match="unpacks to more") as caught:
        load_model("m.plf")
    assert "damaged" not in str(caught.value)


@linux
@pytest.mark.slow
def test_a_full_disk_and_a_full_output():
    pytest.importorskip("openpyxl")
    write_blobs(n=600)
    command = "disambiguate", "pets.csv", "--preset", "ipal", "-q", "--no-check-outside"
    (line,) = limited("RLIMIT_FSIZE", 2000, *command, "-o", "out.xlsx").splitlines()
    assert line.startswith("error: Writing out.xlsx failed") and not Path("out.xlsx").exists()
    with Path("/dev/full").open("w") as full:
        said = spawn(*command, stdout=full, stderr=subprocess.PIPE).communicate()[1]
    assert said == "error: Writing to standard output failed: No space left on device.\n"


def test_a_killed_worker():
    with pytest.raises(PlframeError, match="worker process was killed"):
        list(executors.run_jobs([executors.Job(1, os._exit)] * 2, 2))


@expecting("has no workers")
def test_a_scheduler_with_no_workers(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "WORKER_WAIT", 0.3)
    local = {"n_workers": 0, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(**local) as empty, pytest.raises(InputError, match="no workers"):
        list(executors.run_jobs([executors.Job(1, abs)], None, empty.scheduler_address))


def test_a_worker_with_other_versions_is_refused(cluster, tmp_path):
    (info := tmp_path / "other/scipy-0.1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: scipy\nVersion: 0.1\n")
    address, _ = cluster(PYTHONPATH=str(info.parent))
    arguments = "normal-uci", "--preset", "ipal", "--scheduler", address, "--cache", "cells"
    assert "scipy 0.1 for our" in cli("compare", *arguments, code=2).output
    assert not list(Path("cells").iterdir())


def test_approximate_search_is_announced_and_leaves_the_threads_alone():
    faiss = pytest.importorskip("faiss")
    X, sets, _ = blobs()
    model = PartialLabelClassifier.from_preset("pl-knn", search="approximate", n_jobs=1)
    faiss.omp_set_num_threads(3)
    with pytest.warns(Notice, match="approximate"):
        model.fit(X, sets)
    with pytest.warns(Notice, match="recall 1.00"):
        model.predict(X)
    assert faiss.omp_get_max_threads() == 3
