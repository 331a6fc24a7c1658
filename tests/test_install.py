"""Real installs into fresh environments, used from another folder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import ROOT, write_blobs
from plframe.registry import KINDS, STAGES

pytestmark = pytest.mark.install


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def environment(requirement):
    run(sys.executable, "-m", "venv", "env")
    tools = Path("env", "Scripts" if os.name == "nt" else "bin").absolute()
    run(tools / "pip", "install", "--no-compile", requirement)
    result = json.loads(run(tools / "plframe", "compose", "digits", "--preset", "ipal", "--json"))
    assert result["accuracy"]["mean"] > 0.9
    return tools


def test_from_a_git_url_with_no_extras():
    ignored = shutil.ignore_patterns(".*", "site", "__pycache__")
    shutil.copytree(ROOT, "source", ignore=ignored)
    git = ["git", "-C", "source", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        run(*git, *step)
    tools = environment(f"git+{Path('source').absolute().as_uri()}")
    done = subprocess.run(
        [tools / "plframe", "plugins", "check", "knn"], capture_output=True, text=True
    )
    assert done.returncode == 2 and "pip install hypothesis" in done.stderr


def test_from_the_wheel_with_a_new_plugin_of_each_kind():
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", "dist", ROOT)
    tools = environment(f"{next(Path('dist').glob('*.whl'))}[testing]")
    plframe, truth = tools / "plframe", write_blobs(truth=True)
    for kind in KINDS:
        run(plframe, "plugins", "new", f"my-{kind}", "--kind", kind)
    run(tools / "pip", "install", *(f"./my-{kind}" for kind in KINDS))
    for kind in KINDS:
        run(tools / "pytest", f"my-{kind}")
        assert "FAILED" not in run(plframe, "plugins", "check", f"my-{kind}")
    votes = "disambiguate", ROOT / "docs/votes.csv", "--aggregator", "my-aggregator", "-o", "l.csv"
    assert "plframe-my-aggregator" in json.loads(run(plframe, *votes, "--json"))["versions"]
    texts = (
        "compose",
        ROOT / "docs/reviews.csv",
        "--encoder",
        "my-encoder",
        "--preset",
        "ipal",
        "--json",
    )
    assert json.loads(run(plframe, *texts))["covering_rate"]["mean"] > 0.7
    for kind in STAGES:
        stage = f"--{kind}", f"my-{kind}"
        result = json.loads(run(plframe, "compose", "pets.csv", *stage, "--jobs", 2, "--json"))
        assert result["accuracy"]["mean"] > 0.9 and f"plframe-my-{kind}" in result["versions"]
        run(plframe, "fit", "pets.csv", *stage, "-o", "model.plf")
        labels = [
            row.split(",")[1] for row in run(plframe, "predict", "model.plf", "pets.csv").split()
        ]
        assert (labels[1:] == truth).mean() > 0.9
