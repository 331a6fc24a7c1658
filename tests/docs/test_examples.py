"""The manual's examples, run as written. Where they need the reader's files, we make some."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from docs.following import BLOCK, DOCS, follow, missing, run
from helpers import ROOT, blobs, cli, write, write_blobs
from plframe.registry import discovery
from recordings import write_recordings

pytestmark = pytest.mark.slow

README = (ROOT / "README.md").read_text("utf-8")
WITH_THEIR_OWN_FILES = [
    "tutorials/first-labels.md",
    "how-to/compare-methods.md",
    "how-to/groups-and-names.md",
    "how-to/language-models.md",
    "how-to/review-by-file.md",
    "how-to/second-batch.md",
    "how-to/text-and-pictures.md",
    "how-to/votes.md",
    "how-to/wrong-labels.md",
    "reference/python.md",
    "reference/review-page.md",
]


def test_only_whole_lines_match():
    lines = ["It is 0.51 right.", "It is 0.6 right.", "It is"]
    assert missing("\n".join(lines), "It is 0.5 right.") == lines[1:]


def test_no_page_with_code_is_left_out():
    notebook = "tutorials/notebook.md"  # It is made from the notebook, which has its own test.
    for path in DOCS.rglob("*.md"):
        languages = {language for language, *_ in BLOCK.findall(path.read_text("utf-8"))}
        page = path.relative_to(DOCS).as_posix()
        if languages & {"sh", "console", "python"} and page != notebook:
            assert f'"{page}"' in Path(__file__).read_text("utf-8")


@pytest.mark.parametrize("page", WITH_THEIR_OWN_FILES)
def test_examples(page):
    follow(page)


def test_renaming_a_class():
    answers = write("given.csv", "item,answer\nt001,spam\n")
    votes = DOCS / "tickets.csv", "--classes", "complaint,praise,question,request,spam"
    cli("disambiguate", *votes, "--store", "tickets.db", "--answers", answers)
    follow("reference/answers.md")
    assert ",junk" in cli("answers", "tickets.db").stdout


def test_cells():
    anndata = pytest.importorskip("anndata")
    X, _, truth = blobs()
    coarse = np.where((truth != "dog") & (np.arange(90) % 2 == 0), "feline", truth)
    obs = pd.DataFrame({"cluster": pd.Categorical(coarse)}, [f"c{i}" for i in range(90)])
    with anndata.settings.override(allow_write_nullable_strings=True):
        anndata.AnnData(X, obs, obsm={"X_pca": X[:, :3]}).write_h5ad("cells.h5ad")
    write("types.csv", "feline,cat|lynx\n")
    follow("reference/exports.md")
    assert (anndata.read_h5ad("out.h5ad").obs["label"] == truth).mean() > 0.95


def test_sound():
    pytest.importorskip("soundfile")
    truth = write_recordings()
    calls = pd.read_csv("calls.csv")
    for name, source in (("0412", "0.wav"), ("0413", "4.wav")):
        Path(f"{name}.wav").write_bytes(Path(source).read_bytes())
        own = calls[calls["recording"] == source]
        columns = {"start": "Begin Time (s)", "end": "End Time (s)", "truth": "Species"}
        table = own[[*columns]].rename(columns=columns).assign(Selection=[1, 2, 3, 4])
        table.to_csv(f"{name}.selections.txt", sep="\t", index=False)
    printed = follow("how-to/sound.md")
    assert pd.read_csv("labels.csv")["label"].tolist() == truth
    assert len(re.findall(r"^041[23].*,(owl|robin|wren),", printed, re.MULTILINE)) == 8


def test_large_data(cluster):
    address, _ = cluster()
    truth = write_blobs(n=10_500)
    rows = pd.read_csv("pets.csv")
    rows.to_parquet("rows.parquet")
    Path("parts").mkdir()
    for part in range(2):
        rows[:60][part::2].to_parquet(f"parts/{part}.parquet")
    cli("fit", "parts", "--preset", "pl-knn", "-o", "birds.plf")

    def on_our_cluster(words):
        return run([address if word.startswith("tcp://") else word for word in words])

    follow("how-to/large-data.md", on_our_cluster)
    assert (pd.read_parquet("labels.parquet")["label"] == truth).mean() > 0.98
    assert len(pd.read_parquet("predictions")) == 60


def write_photographs(n=24):
    """Blue coasts and green forests: sorted into folders, listed in a table, and unsorted."""
    image, rng = pytest.importorskip("PIL.Image"), np.random.default_rng(0)
    lines = ["file,labels"]
    for number in range(n + 4):
        name, colour = [("coast", (20, 60, 200)), ("forest", (20, 160, 40))][number % 2]
        path = Path(f"photos/{name}" if number < n else "new-photos", f"{number}.jpg")
        path.parent.mkdir(parents=True, exist_ok=True)
        image.fromarray((rng.integers(50, size=(40, 40, 3)) + colour).astype(np.uint8)).save(path)
        lines.append(f"{path},{name if number % 3 else 'coast|forest'}")
    write("photos.csv", "\n".join(lines[: n + 1]))


@pytest.mark.pretrained
def test_photographs():
    pytest.importorskip("sentence_transformers", reason="needs the extra `pretrained`")
    write_photographs()
    printed = follow("how-to/text-and-pictures.md", extras=True)
    assert re.findall(r"^2[4-7].jpg,(\w+)", printed, re.MULTILINE) == ["coast", "forest"] * 2


@pytest.mark.pretrained
def test_class_names():
    pytest.importorskip("sentence_transformers", reason="needs the extra `pretrained`")
    follow("how-to/groups-and-names.md", extras=True)
    assert pd.read_csv("labels.csv")["label"].tolist()[:2] == ["billing", "delivery"]


@pytest.mark.torch
def test_networks(install_plugin, monkeypatch):
    def with_pip(words):
        if words[0] != "pip":
            return run(words)
        # A folder of this test's stands in for the environment.
        apart = "--no-deps", "--no-build-isolation", "--target", "site", "--upgrade"
        subprocess.run([sys.executable, "-m", "pip", "install", *apart, words[-1]], check=True)
        monkeypatch.syspath_prepend(Path("site").absolute())
        discovery.discover.cache_clear()
        return ""

    write_photographs()
    printed = follow("how-to/train-a-network.md", with_pip, extras=True)
    assert re.search(r"^digits .*0\.[89]\d\d ± .*0\.[89]\d\d ± ", printed, re.MULTILINE)
    assert Path("photos.plf").exists()


@pytest.mark.install
def test_the_plugin_tutorial():
    subprocess.run([sys.executable, "-m", "venv", "env"], check=True)
    tools = Path("env", "Scripts" if os.name == "nt" else "bin").absolute()

    def in_the_environment(words):
        done = subprocess.run([tools / words[0], *words[1:]], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    in_the_environment(["pip", "install", ROOT])
    follow("tutorials/plugin.md", in_the_environment)
    assert len(Path("predictions.csv").read_text().splitlines()) == 1798


def test_the_readme():
    def past_the_installing(words):
        commands = [shlex.split(part) for part in shlex.join(words).split("'&&'")]
        return "".join(
            run(["plframe", *each[1:]]) for each in commands if each[0].endswith("plframe")
        )

    Path("docs").mkdir()
    for sample in DOCS.glob("*.csv"):
        Path("docs", sample.name).write_bytes(sample.read_bytes())
    assert re.search(r"accuracy +0\.9", follow("../README.md", past_the_installing))
    tests = re.search(r"^python3 .*pytest.*", README, re.MULTILINE)[0]
    assert tests in (ROOT / ".ci/run").read_text()
