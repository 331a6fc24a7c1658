"""Learning from uncertain labels. Start with `plframe.resolve(frame)`."""

from typing import TYPE_CHECKING

from plframe.lazy import lazy_names

__version__ = "0.4.0"

if TYPE_CHECKING:
    from plframe.arrays import BoolArray, FloatArray, IntArray
    from plframe.data import Ballots, CandidateSets, Dataset, Votes
    from plframe.errors import ComponentError, InputError, Notice, PlframeError, PlframeWarning
    from plframe.io import load_model, read_data, save_model
    from plframe.labelling import Resolution, disambiguate, fit, inspect_data, predict, resolve
    from plframe.messages import printable
    from plframe.model import AutoPartialLabelClassifier, PartialLabelClassifier
    from plframe.options import ReadOptions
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
    from plframe.review.hosting import ReviewServer
    from plframe.runtime import parallel_map, progress, row_blocks, torch_session
    from plframe.runtime.command_line import command_line
    from plframe.serving import serve
    from plframe.space import Space
    from plframe.store import Store
    from plframe.summary import Summary

__all__ = [
    "Aggregator",
    "AutoPartialLabelClassifier",
    "Ballots",
    "BoolArray",
    "CandidateSets",
    "Component",
    "ComponentError",
    "Dataset",
    "Disambiguator",
    "Encoder",
    "FloatArray",
    "Generator",
    "InputError",
    "IntArray",
    "MetricLearner",
    "Notice",
    "PartialLabelClassifier",
    "PlframeError",
    "PlframeWarning",
    "Predictor",
    "Preset",
    "Range",
    "ReadOptions",
    "Reader",
    "Resolution",
    "ReviewServer",
    "Score",
    "Solver",
    "Space",
    "Store",
    "Summary",
    "Votes",
    "check_parameters",
    "command_line",
    "disambiguate",
    "fit",
    "hookimpl",
    "inspect_data",
    "load_model",
    "parallel_map",
    "predict",
    "printable",
    "progress",
    "read_data",
    "resolve",
    "row_blocks",
    "save_model",
    "serve",
    "torch_session",
]

# Names load on first use, so that listing plugins never pays for importing the numerics.
_HOMES = {
    "arrays": "BoolArray FloatArray IntArray",
    "data": "Ballots CandidateSets Dataset Votes",
    "errors": "ComponentError InputError Notice PlframeError PlframeWarning",
    "io": "load_model read_data save_model",
    "labelling": "Resolution disambiguate fit inspect_data predict resolve",
    "messages": "printable",
    "model": "AutoPartialLabelClassifier PartialLabelClassifier",
    "options": "ReadOptions",
    "protocols": "Aggregator Disambiguator Encoder Generator MetricLearner Predictor Reader Score "
    "Solver",
    "registry.hooks": "Component Preset hookimpl",
    "registry.parameters": "Range check_parameters",
    "review.hosting": "ReviewServer",
    "runtime": "parallel_map progress row_blocks torch_session",
    "runtime.command_line": "command_line",
    "serving": "serve",
    "space": "Space",
    "store": "Store",
    "summary": "Summary",
}

if not TYPE_CHECKING:
    __getattr__ = lazy_names(__name__, _HOMES)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
