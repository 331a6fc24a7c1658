"""The format's versions. An older file's manifest is rewritten, step by step, as it is read."""

from typing import Any

VERSION = 4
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


def _from_3(model: dict[str, Any]) -> None:
    """A miss rate of 0 kept rows within their sets, and only `fence` within their votes."""
    settings = model["settings"]
    has_votes = bool(model.get("votes", {}).get("kept"))
    if settings.pop("fence", False) and (has_votes or not settings.get("miss_rate")):
        settings["miss_rate"] = 0.0
    elif not settings.get("miss_rate"):
        settings["miss_rate"] = None


def upgraded(model: dict[str, Any], version: int) -> dict[str, Any]:
    for step in [_from_1, _from_2, _from_3][version - 1 :]:
        for each in (model, *model.get("members", {}).values()):
            step(each)
    return model
