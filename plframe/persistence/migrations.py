"""The format's versions. An older file's manifest is rewritten, step by step, as it is read."""

from typing import Any

VERSION = 3
STORED_STAGES = ("metric", "disambiguator", "predictor", "solver")
"""What a composition in a file of this version has, whatever kinds the registry knows."""


def _from_1(model: dict[str, Any]) -> None:
    """The id column and decimal mark were a result, which only `plframe fit` wrote."""
    model["schema"] = dict(model["results"].pop("reading_", {"dict": []})["dict"])
    model["encoding"] = {}
    if "encoder" in model:
        model["scaler"] = model.pop("encoder")


def _from_2(model: dict[str, Any]) -> None:
    """It lacks `votes`, so that new rows' votes need a refit, and how its labels were read."""
    model["schema"]["labels"] = {"dict": []}


def upgraded(model: dict[str, Any], version: int) -> dict[str, Any]:
    for step in [_from_1, _from_2][version - 1 :]:
        for each in (model, *model.get("members", {}).values()):
            step(each)
    return model
