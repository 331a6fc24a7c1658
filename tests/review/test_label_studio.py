"""A review as Label Studio's tasks, and back."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

import studio
from helpers import cli, cli_json, write_blobs

RUN = "disambiguate", "pets.csv", "--preset", "ipal", "-o", "labels.csv"


def test_tasks_have_guesses_except_on_audit_rows():
    write_blobs(spread=3)
    cli(*RUN, "--review", "tasks.json", "--audit", 10)
    tasks = json.loads(Path("tasks.json").read_text())
    assert [len(task["predictions"]) for task in tasks] == [0] * 10 + [1] * 80
    assert tasks[0]["label"] is None and '<Choice value="lynx"' in Path("tasks.xml").read_text()


@pytest.mark.label_studio
def test_the_round_trip(tmp_path):
    if not os.environ.get("LABEL_STUDIO"):
        pytest.skip("needs Label Studio: run `tox -e label-studio`")
    truth = write_blobs(spread=3)
    cli(*RUN, "--review", "tasks.json", "--audit", 10)
    (folder := tmp_path / "studio").mkdir()
    with studio.running(folder) as server:
        number, tasks = server.project(
            Path("tasks.xml").read_text(), json.loads(Path("tasks.json").read_text())
        )
        assert [task["total_predictions"] for task in tasks] == [0] * 10 + [1] * 80
        for task in tasks[:25]:
            server.annotate(task, "answer", "shown", [truth[task["data"]["input_row"] - 1]])
        server.annotate(tasks[25], "answer", "shown", ["cat"], was_cancelled=True, result=[])
        formats = {"JSON": "a.json", "JSON_MIN": "min.json", "CSV": "a.csv", "TSV": "a.tsv"}
        for kind, name in formats.items():
            Path(name).write_bytes(server.export(number, kind))
    for name in formats.values():
        assert cli_json(*RUN, "--answers", name)["audit"]["rows"] == 10
        labels = pd.read_csv("labels.csv")
        assert (
            labels["answered"].sum() == 25 and (labels["label"] == truth)[labels["answered"]].all()
        )
