"""What a plugin implements. The records are light, so that listing them imports no numerics."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pluggy

API_VERSION = 1

hookspec = pluggy.HookspecMarker("plframe")
hookimpl = pluggy.HookimplMarker("plframe")
"""Decorator that marks a plugin's function as one of plframe's hooks."""


@dataclass(frozen=True)
class Component:
    """A component that a plugin offers.

    Parameters
    ----------
    kind : str
        "metric", "disambiguator", "predictor", "solver", "aggregator", "encoder", "reader",
        "generator" or "score".
    name : str
        What users type: letters, digits, `-` and `_`. Model files record it.
    target : str
        The class, as "package.module:Class". It is imported only when used.
    summary : str
        One line for `plframe plugins list`.

    Examples
    --------
    >>> Component("metric", "whiten", "my_plugin.whiten:Whiten", "Decorrelate the features").name
    'whiten'
    """

    kind: str
    name: str
    target: str
    summary: str = ""


@dataclass(frozen=True)
class Preset:
    """A named composition.

    Parameters
    ----------
    name : str
        What users type after `--preset`.
    settings : mapping
        Arguments of `PartialLabelClassifier`: the stages as specs, `rounds`, `scale`,
        `geometry`, `search`, `aggregator` and `encoder`. The rest are IPAL's.
    summary : str
        One line for `plframe plugins list`.
    auto : bool
        Whether `auto` should try this composition as a member of its portfolio.

    Examples
    --------
    >>> Preset("wide-knn", {"predictor": "knn:n_neighbors=30"}, "A wide vote", auto=True).auto
    True
    """

    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    summary: str = ""
    auto: bool = False


class Hooks:
    """The hook specifications. A plugin implements either or both."""

    @hookspec
    def plframe_components(self) -> Iterable[Component]:
        """Return the plugin's components."""
        raise NotImplementedError

    @hookspec
    def plframe_presets(self) -> Iterable[Preset]:
        """Return the plugin's presets."""
        raise NotImplementedError
