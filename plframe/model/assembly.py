"""From presets and flags to a classifier."""

from collections.abc import Mapping
from typing import Any

from plframe.errors import InputError, note
from plframe.model.auto.classifier import AutoPartialLabelClassifier
from plframe.model.auto.portfolio import parse_members
from plframe.model.base import Model
from plframe.model.classifier import PartialLabelClassifier
from plframe.model.encoding.choosing import listed
from plframe.registry import SETTINGS, STAGES, build, from_spec, is_auto, registry
from plframe.registry.specs import parse_pairs
from plframe.runtime import thread_count

AUTO_SETTINGS = ("members", "time_budget")
ALL_SETTINGS = ("preset", *SETTINGS, "miss_rate", "calibrate", *AUTO_SETTINGS)


def assemble(settings: Mapping[str, Any], seed: int = 0, n_jobs: int | None = None) -> Model:
    """Settings override the preset. With stages and no preset the rest is IPAL's; else `auto`."""
    thread_count(n_jobs)
    given = {key: value for key, value in settings.items() if value is not None}
    stages = [
        key for key in SETTINGS if key in given and key not in ("search", "aggregator", "encoder")
    ]
    if "predictor" in given and not given.keys() & {"preset", "disambiguator"}:
        predictor = build("predictor", given["predictor"])
        if getattr(predictor, "disambiguates", False):
            given = {"disambiguator": "plframe/none", "geometry": "euclidean"} | given
    preset = given.pop("preset", "plframe/ipal" if stages else "plframe/auto")
    if len(encoders := listed(given.get("encoder"))) == 1:
        given["encoder"] = encoders[0]
    # A matrix file cannot hold NaN, so this only ever fills a table's blanks, which are reported.
    common: dict[str, Any] = {"impute": True, "random_state": seed, "n_jobs": n_jobs}
    if is_auto(registry().find("preset", preset)):
        if stages:
            raise InputError(
                f"`auto` chooses its own stages: leave out --{stages[0]}, or --preset."
            )
        given.pop("calibrate", None)  # It always does.
        members = listed(given.get("members"))
        if members and all(isinstance(each, str) for each in members):
            given["members"] = parse_members(",".join(members))
        auto = AutoPartialLabelClassifier(**given, **common)
        auto.check()
        return auto
    for key in AUTO_SETTINGS:
        if key in given:
            raise InputError(f"--{key.replace('_', '-')} goes with `auto` only.")
    model = PartialLabelClassifier.from_preset(preset, **given, **common)
    model.check()
    _tell_dropped_parameters(preset, given)
    # Workers get objects, not names. A name that was typed is refused if it clashes.
    typed = {k: from_spec(k, v) for k, v in given.items() if k in STAGES and isinstance(v, str)}
    return model.set_params(**model.stages() | typed)


def _tell_dropped_parameters(preset: str, given: Mapping[str, Any]) -> None:
    """A spec replaces the preset's whole spec, which surprises if both name one component."""
    for stage, before in registry().find("preset", preset).settings.items():
        if stage not in STAGES or not isinstance(given.get(stage), str):
            continue
        (name, _, old), (typed, _, new) = str(before).partition(":"), given[stage].partition(":")
        lost = parse_pairs(old).keys() - parse_pairs(new).keys()
        if name == typed and lost:
            wording = (
                "{typed} replaces the preset's {before}, so {lost:*} go back to their defaults."
            )
            note("replaced-spec", wording, typed=given[stage], before=before, lost=sorted(lost))
