"""Partial-label learning: each row has a set of candidate labels, one of which is true."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

if TYPE_CHECKING:
    from plframe.arrays import FloatArray
    from plframe.data import Ballots, CandidateSets, Votes
    from plframe.errors import ComponentError, InputError, Notice, PlframeError, PlframeWarning
    from plframe.model import AutoPartialLabelClassifier, PartialLabelClassifier
    from plframe.protocols import (
        Aggregator,
        Disambiguator,
        Encoder,
        Generator,
        MetricLearner,
        Predictor,
        Reader,
        Score,
        Solver,
    )
    from plframe.registry.hooks import Component, Preset, hookimpl
    from plframe.registry.parameters import Range, check_parameters
    from plframe.runtime import parallel_map, progress, row_blocks, torch_session
    from plframe.space import Space

__all__ = [
    "Aggregator",
    "AutoPartialLabelClassifier",
    "Ballots",
    "CandidateSets",
    "Component",
    "ComponentError",
    "Disambiguator",
    "Encoder",
    "FloatArray",
    "Generator",
    "InputError",
    "MetricLearner",
    "Notice",
    "PartialLabelClassifier",
    "PlframeError",
    "PlframeWarning",
    "Predictor",
    "Preset",
    "Range",
    "Reader",
    "Score",
    "Solver",
    "Space",
    "Votes",
    "check_parameters",
    "hookimpl",
    "parallel_map",
    "progress",
    "row_blocks",
    "torch_session",
]

# Names load on first use, so that listing plugins never pays for importing the numerics.
_HOMES = "errors registry.hooks registry.parameters runtime protocols data space model"

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'plframe' has no attribute {name!r}")
        homes = (vars(import_module(f"plframe.{home}")) for home in _HOMES.split())
        return next(home[name] for home in homes if name in home)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
