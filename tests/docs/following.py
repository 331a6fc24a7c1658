"""Follow a page of the manual, as its reader would."""

import json
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from browsers import request
from helpers import ROOT, cli, spawn

DOCS = ROOT / "docs"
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


def run(words):
    """Gives what a command prints. A review is opened, and stopped as by Ctrl-C."""
    assert words[0] == "plframe"
    if words[1] != "review":
        return cli(*words[1:]).output
    process = spawn(*words[1:], "--no-browser", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    try:
        address = process.stdout.readline().strip()
        assert address.startswith("http://127.0.0.1:"), process.communicate()[1]
        assert json.loads(request(address, "next", '{"tab": "t", "n": 1}')[1])["rows"]
        process.send_signal(signal.SIGINT)
        printed = process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert process.returncode == 0, printed
    return printed


def follow(page, run_command=run, extras=False):
    """Write titled blocks to files, run the code, and look for `text` blocks in what came out.

    `console` blocks need PyTorch, and are run only with `extras`.
    """
    for sample in DOCS.glob("*.csv"):
        shutil.copy(sample, ".")
    scope, printed, steps = {}, "", 0
    for language, title, body in BLOCK.findall((DOCS / page).read_text("utf-8")):
        if title:
            Path(title).write_text(body, "utf-8")
        elif language == "python":
            exec(body, scope)
            steps += 1
        elif language == "sh" or (language == "console" and extras):
            lines = [shlex.split(line, comments=True) for line in body.splitlines()]
            printed += "".join(map(run_command, lines))
            steps += 1
        elif language == "text":
            seen = printed + "".join(path.read_text("utf-8") for path in Path().glob("*.csv"))
            assert missing(body, seen) == []
    assert steps
    return printed
