"""The last release's record, from `tests/surface.py`, must still hold."""

import json
from pathlib import Path

import pandas as pd
import pytest

import surface
from helpers import blobs
from plframe import AutoPartialLabelClassifier, CandidateSets, PartialLabelClassifier


@pytest.fixture
def released():
    (record,) = Path(__file__).parent.glob("*.json")
    return json.loads(record.read_text())


@pytest.mark.parametrize("of_losses", [False, pytest.param(True, marks=pytest.mark.torch)])
def test_released_calls_still_bind(released, of_losses):
    names = [name for name in released["signatures"] if (".losses." in name) == of_losses]
    assert names
    for name, found in surface.signatures(names).items():
        now, then = found, released["signatures"][name]
        positional = [p[0] for p in then if p[1]]
        assert [p[0] for p in now if p[1]][: len(positional)] == positional, name
        defaults, earlier = ({p[0]: p[2] for p in each} for each in (now, then))
        assert all(
            defaults.get(key) == value for key, value in earlier.items() if value != "required"
        ), name
        assert set(earlier) <= set(defaults), name
        assert {key for key, value in defaults.items() if value == "required"} <= set(earlier), name


def test_components_and_flags(released):
    assert set(released["lists"]["components"]) <= set(surface.components())
    assert set(released["lists"]["flags"]) <= set(surface.flags())


def test_json_keys_output_columns_and_experiment_keys(released):
    json_keys, columns = surface.outputs()
    for command, then in released["json"].items():
        assert set(then) <= set(json_keys[command]), command
    for table, then in released["columns"].items():
        # A review has the result's columns and then its own, so new ones can stand between.
        assert [name for name in columns[table] if name in then] == then, table
        assert "answer" in then or columns[table][: len(then)] == then, table


def test_fitted_attributes():
    X, sets, _ = blobs()
    frame = pd.DataFrame(X).add_prefix("x")
    models = (
        PartialLabelClassifier().fit(frame, sets),
        AutoPartialLabelClassifier(["ipal"]).fit(frame, sets),
    )
    for each in (*models, CandidateSets(sets)):
        names = surface.ATTRIBUTES[f"plframe.{type(each).__name__}"]
        assert [
            name for name in names + surface.RESULTS * (each in models) if not hasattr(each, name)
        ] == []
