"""The bench, as a researcher with a new method uses it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from helpers import blobs, cli, cli_json, expecting, write_blobs
from plframe import Dataset
from plframe.evaluation import compare
from plframe.model import assemble

X, SETS, TRUTH = blobs(30)


@pytest.fixture
def scaffolded(install_plugin, monkeypatch, tmp_path):
    """Makes a plugin with a name of its own, and gives that name and its method's file."""

    def make(kind):
        name = f"mine{abs(hash(tmp_path))}"
        cli("plugins", "new", name, "--kind", kind)
        monkeypatch.syspath_prepend(Path(name).absolute())
        install_plugin(name, f"from plframe_{name} import *")
        monkeypatch.setenv("PYTHONPATH", str(Path(name).absolute()), prepend=":")
        write_blobs(truth=True)
        return name, Path(name, f"plframe_{name}/predictor.py")

    return make


def test_the_cache_follows_a_plugins_code(scaffolded):
    name, source = scaffolded("predictor")
    job = "compare", "pets.csv", "--preset", name, "--folds", "2", "--jobs", "1"

    def accuracy(record):
        return record["results"][0]["accuracy"]["mean"]

    assert accuracy(cli_json(*job)) > 0.9 and "2 of 2 cells" in cli(*job).stderr
    source.write_text(source.read_text().replace("by_rank)", "by_rank)[:, ::-1]"))
    assert "from the cache" not in cli(*job).stderr  # This process still runs the old code.
    anew = subprocess.check_output([sys.executable, "-m", "plframe", *job, "--json"])
    assert accuracy(json.loads(anew)) < 0.5


@pytest.mark.parametrize("kind", ["predictor", pytest.param("loss", marks=pytest.mark.torch)])
def test_from_a_scaffold_to_a_table(scaffolded, kind):
    name, _ = scaffolded(kind)
    assert f"compare digits --preset {name}" in Path(name, "README.md").read_text()
    assert assemble({"predictor": name}).flags() == assemble({"preset": name}).flags()
    assert "--disambiguator none" in assemble({"preset": name}).flags()
    result = compare("pets.csv", preset=[name, "pl-knn"], folds=2)
    assert min(each["accuracy"]["mean"] for each in result.summary()) > 0.9


@pytest.mark.parametrize(
    "given",
    [
        np.arange(30 * 8, dtype=np.uint8).reshape(30, 2, 2, 2),
        np.arange(60).reshape(30, 2),
        sparse.csr_matrix(X),
        [f"text number {row}" for row in range(30)],
        [[1] * (row + 1) for row in range(30)],
        [{"nodes": row} for row in range(30)],
    ],
    ids=["pictures", "tokens", "sparse", "texts", "ragged", "objects"],
)
@expecting("from a copy")
def test_a_users_estimator_gets_any_x_untouched(given):
    seen = []

    class Own:
        def fit(self, rows, y):
            seen.append(rows)
            self.classes_ = y.classes

        def predict(self, rows):
            return np.repeat(
                self.classes_[0], rows.shape[0] if hasattr(rows, "shape") else len(rows)
            )

    folds = [(np.arange(20), np.arange(20, 30))]
    result = compare({"data": Dataset(given, SETS, TRUTH), "systems": [Own()], "folds": folds})
    assert not result.summary()[0]["errors"] and type(seen[0]) is type(given)
    assert repr(seen[0]) == repr(given[:20])
    shuffled = compare({"data": Dataset(given, SETS, TRUTH), "systems": [Own()], "folds": 2})
    assert not shuffled.summary()[0]["errors"]


def test_an_entrys_other_files_are_found_in_the_data_folder_too(tmp_path, monkeypatch):
    (folder := tmp_path / "data").mkdir()
    monkeypatch.setenv("PLFRAME_DATA", str(folder))
    (folder / "items.csv").write_text("label,truth\n" + "".join(f"c{t},c{t}\n" for t in TRUTH))
    np.save(folder / "rows.npy", X)
    entry = '{ source = "items.csv", embeddings = "rows.npy" }'
    Path("mine.toml").write_text(f'folds = 2\ndata = [{entry}]\nsystems = ["ipal"]')
    assert re.search(r"items.csv +0\.[6-9].* 30\n", cli("compare", "mine.toml", "--jobs", 1).stdout)
