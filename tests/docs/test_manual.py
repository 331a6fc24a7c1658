"""The manual's examples, run as written."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import ROOT, builtin, cli
from plframe.registry import KINDS

pytestmark = pytest.mark.slow

BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
FRACTION = re.compile(r"(\d+\.\d+%?)")


def missing(shown, seen):
    """The lines of `shown` that are no whole line of `seen`. Fractions may differ a little."""

    def parts(line):
        words = FRACTION.split(line.rstrip())
        numbers = [float(n.rstrip("%")) / (100 if "%" in n else 1) for n in words[1::2]]
        return words[::2], pytest.approx(numbers, abs=0.03), numbers

    found = [parts(line)[::2] for line in seen.splitlines()]
    return [line for line in shown.splitlines() if parts(line)[:2] not in found]


def test_only_whole_lines_match():
    lines = ["It is 0.51 right.", "It is 0.6 right.", "It is"]
    assert missing("\n".join(lines), "It is 0.5 right.") == lines[1:]


def follow(page, run_command):
    """Write titled blocks to files, run sh and python, and look for `text` in what came out."""
    for sample in (ROOT / "docs").glob("*.csv"):
        shutil.copy(sample, ".")
    scope, printed, steps = {}, "", 0
    for language, title, body in BLOCK.findall((ROOT / "docs" / page).read_text("utf-8")):
        steps += 1
        if title:
            Path(title).write_text(body, "utf-8")
        elif language == "python":
            exec(body, scope)
        elif language == "sh":
            printed += "".join(run_command(shlex.split(line)) for line in body.splitlines())
        elif language == "text":
            seen = printed + "".join(path.read_text("utf-8") for path in Path().glob("*.csv"))
            assert missing(body, seen) == []
    assert steps >= 3


@pytest.mark.parametrize(
    "page",
    [
        "walkthrough.md",
        "votes.md",
        "language-models.md",
        "review.md",
        "second-batch.md",
        "groups-and-names.md",
        "text-and-pictures.md",
        "python.md",
        "experiments.md",
    ],
)
def test_examples(page):
    follow(page, lambda words: cli(*words[1:]).output)


@pytest.mark.install
def test_the_plugin_tutorial():
    subprocess.run([sys.executable, "-m", "venv", "env"], check=True)
    tools = Path("env", "Scripts" if os.name == "nt" else "bin").absolute()

    def run(words):
        done = subprocess.run([tools / words[0], *words[1:]], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(["pip", "install", ROOT])
    follow("plugin-tutorial.md", run)
    assert len(Path("predictions.csv").read_text().splitlines()) == 1798


def test_the_readmes_first_command():
    readme = (ROOT / "README.md").read_text("utf-8")
    command = re.search(r"\.venv/bin/plframe (compose digits.*)", readme)[1]
    assert re.search(r"accuracy +0\.9", cli(*shlex.split(command)).stdout)
    tests = re.search(r"^python3 .*pytest.*", readme, re.MULTILINE)[0]
    assert tests in (ROOT / ".ci/run").read_text()


def test_the_readmes_votes():
    readme = (ROOT / "README.md").read_text("utf-8")
    command = re.search(r"^plframe (disambiguate docs/votes.csv.*)", readme, re.MULTILINE)[1]
    printed = cli(*shlex.split(command.replace("docs/", f"{ROOT}/docs/"))).output
    shown = re.search(r"```text\n(.*?)```", readme, re.DOTALL)[1]
    assert missing(shown, printed) == []


def test_every_public_name_and_component_is_documented():
    import plframe.datasets
    import plframe.evaluation
    import plframe.io
    import plframe.labelling
    import plframe.store
    import plframe.testing

    reference = (ROOT / "docs/api.md").read_text("utf-8").split()
    modules = plframe.datasets, plframe.evaluation, plframe.io, plframe.labelling, plframe.store
    for module in (*modules, plframe.testing):
        assert {f"{module.__name__}.{name}" for name in module.__all__} <= set(reference)
    homes = "plframe", "plframe.io", "plframe.labelling", "plframe.store"
    for name in plframe.__all__:
        assert {f"{home}.{name}" for home in homes} & set(reference), name
    pages = "".join(
        (ROOT / "docs" / page).read_text("utf-8") for page in ("components.md", "auto.md")
    )
    assert [
        name for kind in (*KINDS, "preset") for name in builtin(kind) if f"`{name}`" not in pages
    ] == []
