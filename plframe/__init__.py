"""Partial-label learning: each row has a set of candidate labels, one of which is true."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from plframe.auto import AutoPartialLabelClassifier
    from plframe.candidates import CandidateSets
    from plframe.classifier import PartialLabelClassifier
    from plframe.errors import ComponentError, InputError, Notice, PlframeError, PlframeWarning
    from plframe.protocols import Disambiguator, FloatArray, MetricLearner, Predictor, Solver
    from plframe.registry.hooks import Component, Preset, hookimpl
    from plframe.registry.parameters import Range, check_parameters
    from plframe.runtime import parallel_map, progress, row_blocks
    from plframe.space import Space

__all__ = [
    "AutoPartialLabelClassifier",
    "CandidateSets",
    "Component",
    "ComponentError",
    "Disambiguator",
    "FloatArray",
    "InputError",
    "MetricLearner",
    "Notice",
    "PartialLabelClassifier",
    "PlframeError",
    "PlframeWarning",
    "Predictor",
    "Preset",
    "Range",
    "Solver",
    "Space",
    "check_parameters",
    "hookimpl",
    "parallel_map",
    "progress",
    "row_blocks",
]

# Names load on first use, so that listing plugins never pays for importing the numerics.
_HOMES = {
    "auto": ("AutoPartialLabelClassifier",),
    "candidates": ("CandidateSets",),
    "classifier": ("PartialLabelClassifier",),
    "errors": ("ComponentError", "InputError", "Notice", "PlframeError", "PlframeWarning"),
    "protocols": ("Disambiguator", "FloatArray", "MetricLearner", "Predictor", "Solver"),
    "registry.hooks": ("Component", "Preset", "hookimpl"),
    "registry.parameters": ("Range", "check_parameters"),
    "runtime": ("parallel_map", "progress", "row_blocks"),
    "space": ("Space",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"plframe.{module}"), name)
        raise AttributeError(f"module 'plframe' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
