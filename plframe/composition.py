"""From presets and flags to a classifier, and back."""

import shlex
from collections.abc import Mapping
from importlib import metadata
from typing import Any

from plframe import __version__
from plframe.auto import AutoPartialLabelClassifier
from plframe.auto.portfolio import parse_members, resolve_members
from plframe.classifier import PartialLabelClassifier
from plframe.errors import InputError, PlframeError
from plframe.registry.discovery import is_auto, registry
from plframe.registry.hooks import SETTINGS
from plframe.registry.parameters import literal, values_of
from plframe.registry.specs import spec_of

AUTO_SETTINGS = ("members", "time_budget")
ALL_SETTINGS = ("preset", *SETTINGS, "miss_rate", *AUTO_SETTINGS)


def assemble(settings: Mapping[str, Any], seed: int = 0, n_jobs: int | None = None) -> Any:
    """Settings override the preset. With stages and no preset the rest is IPAL's; else `auto`."""
    given = {key: value for key, value in settings.items() if value is not None}
    stages = [key for key in SETTINGS if key in given and key != "search"]
    preset = given.pop("preset", "plframe/ipal" if stages else "plframe/auto")
    # A matrix file cannot hold NaN, so this only ever fills a table's blanks, which are reported.
    common: dict[str, Any] = {"impute": True, "random_state": seed, "n_jobs": n_jobs}
    if is_auto(registry().find("preset", preset)):
        if stages:
            raise InputError(
                f"`auto` chooses its own stages: leave out --{stages[0]}, or --preset."
            )
        if isinstance(given.get("members"), str):
            given["members"] = parse_members(given["members"])
        auto = AutoPartialLabelClassifier(**given, **common)
        auto._check()
        return auto
    for key in AUTO_SETTINGS:
        if key in given:
            raise InputError(f"--{key.replace('_', '-')} goes with `auto` only.")
    model = PartialLabelClassifier.from_preset(preset, **given, **common)
    # Workers get objects, not names, and mistakes show before any data is read.
    return model.set_params(**model._stages(None))


def describe(model: Any) -> dict[str, Any]:
    """Every setting, defaults included."""
    if isinstance(model, AutoPartialLabelClassifier):
        members = resolve_members(model.members)
        return {
            "preset": "auto",
            "members": {name: describe(member) for name, member in members.items()},
            "weights": dict(model.members) if isinstance(model.members, Mapping) else None,
            **{key: getattr(model, key) for key in ("search", "miss_rate", "time_budget")},
        }
    specs = {kind: spec_of(kind, stage, defaults=True) for kind, stage in _stages(model).items()}
    return {key: specs.get(key, getattr(model, key)) for key in (*SETTINGS, "miss_rate")}


def _stages(model: PartialLabelClassifier) -> dict[str, Any]:
    """A third party's broken member of `auto` is reported when it is tried, and not here."""
    try:
        return model._stages(None)
    except PlframeError:
        return {}


def is_described_in_full(model: Any) -> bool:
    """Whether `describe` and `versions` say all there is to say of this classifier."""
    if type(model) is not PartialLabelClassifier:
        return type(model) is AutoPartialLabelClassifier
    return all(
        registry().entry_of(kind, stage)
        and all(repr(literal(repr(value))) == repr(value) for value in values_of(stage).values())
        for kind, stage in model._stages(None).items()
    )


def require_ours(model: Any) -> Any:
    if not isinstance(model, PartialLabelClassifier | AutoPartialLabelClassifier):
        raise InputError(
            f"This takes one of plframe's classifiers, not {type(model).__name__}. A transformer "
            "can be its `metric`; or use scikit-learn's tools with plframe's folds and scorers."
        )
    return model


def short_name(model: Any) -> str:
    if isinstance(model, AutoPartialLabelClassifier):
        return "auto"
    stages = list(model._stages(None).items())[:3]
    return " + ".join(spec_of(kind, stage).partition(":")[0] for kind, stage in stages)


def flags(model: Any) -> str:
    """The flags that make this classifier; for a fitted `auto`, those that repeat its choice."""
    if isinstance(model, AutoPartialLabelClassifier):
        members = getattr(model, "weights_", model.members)
        if isinstance(members, Mapping):
            members = [f"{name}={weight:.6g}" for name, weight in members.items()]
        values = {
            "preset": registry().shortest_name(registry().find("preset", "plframe/auto")),
            "members": ",".join(members or ()),
        }
    else:
        values = {kind: spec_of(kind, stage) for kind, stage in model._stages(None).items()}
        values |= {key: str(getattr(model, key)) for key in ("rounds", "scale", "geometry")}
    values["search"] = "" if model.search == "auto" else model.search
    values["miss-rate"] = str(model.miss_rate or "")
    return " ".join(f"--{key} {shlex.quote(value)}" for key, value in values.items() if value)


def versions(model: Any) -> dict[str, str]:
    """The versions of everything that the result depends on."""
    found = {"plframe": __version__}
    found |= {name: metadata.version(name) for name in ("numpy", "scipy", "scikit-learn")}
    blends = isinstance(model, AutoPartialLabelClassifier)
    for member in resolve_members(model.members).values() if blends else [model]:
        for kind, stage in _stages(member).items():
            if entry := registry().entry_of(kind, stage):
                found.setdefault(entry.distribution, entry.version)
    return found
