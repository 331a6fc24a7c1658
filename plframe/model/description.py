"""Saying what a model is, so that a fit can be repeated: as flags, as settings, and by versions."""

import shlex
from importlib import metadata
from typing import Any

from sklearn.base import clone

from plframe import __version__
from plframe.data import MEDIA
from plframe.model.encoding.choosing import encoders_by_medium, listed
from plframe.registry import build, registry, spec_of
from plframe.registry.sources import code_of
from plframe.registry.specs import is_plain


def aggregator_spec(model: Any, defaults: bool = False) -> str:
    return spec_of("aggregator", build("aggregator", model.aggregator), defaults)


def encoder_specs(model: Any, defaults: bool = False) -> list[str]:
    return [spec_of("encoder", e, defaults) for e in encoders_by_medium(model.encoder).values()]


def shared_settings(model: Any) -> dict[str, Any]:
    """Those that both classifiers have. The rarer ones show only when they are set."""
    rare = {"encoder": encoder_specs(model, defaults=True)}
    rare |= {medium.name: getattr(model, medium.name) for medium in MEDIA.values()}
    usual = {"aggregator": aggregator_spec(model, defaults=True)}
    return usual | {key: value for key, value in rare.items() if value}


def as_flags(model: Any, own: dict[str, Any], usual_aggregator: str) -> str:
    """A classifier's `own` flags, and then those that both have."""
    aggregator = aggregator_spec(model)
    values = own | {
        "search": model.search != "auto" and model.search,
        "miss-rate": "0" if model.miss_rate == 0 else model.miss_rate,
        "aggregator": aggregator.removeprefix("plframe/") != usual_aggregator and aggregator,
        "encoder": encoder_specs(model),
        **{medium.name: getattr(model, medium.name) for medium in MEDIA.values()},
    }
    pairs = ((key, each) for key, value in values.items() if value for each in listed(value))
    return " ".join(f"--{key} {shlex.quote(str(value))}" for key, value in pairs)


def _components(model: Any) -> list[tuple[str, Any]]:
    """Each with its kind. An estimator that is not ours has none."""
    if not (parts := clone(model).parts()):
        return []
    stages = [pair for part in parts for pair in part.working_stages().items()]
    encoders = [("encoder", each) for each in encoders_by_medium(model.encoder).values()]
    return [*stages, ("aggregator", build("aggregator", model.aggregator)), *encoders]


def versions(model: Any) -> dict[str, str]:
    """The versions of everything that the result depends on."""
    found = {name: metadata.version(name) for name in ("numpy", "scipy", "scikit-learn")}
    entries = (registry().entry_of(*pair) for pair in _components(model))
    found |= {entry.distribution: entry.version for entry in entries if entry}
    return {"plframe": "", **found} | {"plframe": __version__}


def code_digests(model: Any) -> list[str]:
    """They change whenever the code of one of its components does."""
    return [code_of(component) for _, component in _components(model)]


def is_described_in_full(model: Any) -> bool:
    """Whether `describe` and `versions` say all there is to say of it. Not so of a subclass."""
    ours = vars(type(model)).get("describes_itself", False)
    return ours and all(is_plain(*pair) for pair in _components(model))


def record(model: Any) -> dict[str, Any]:
    """What repeats a fit, as plain values."""
    made = {"composition": model.describe(), "flags": model.flags(), "seed": model.random_state}
    choice = model.choice()
    return made | {"versions": versions(model)} | ({"trials": model.trials_} if choice else {})
