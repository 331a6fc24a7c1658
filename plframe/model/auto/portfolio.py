"""Which compositions `auto` tries."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

from plframe.errors import InputError
from plframe.model.classifier import PartialLabelClassifier
from plframe.registry import is_auto, literal, parse_pairs, registry, split_commas


def parse_members(text: str) -> list[str] | dict[str, Any]:
    """`a,b` names the members to try; `a=0.7,b=0.3` fixes the blend."""
    if "=" not in text:
        return split_commas(text)
    return {name: literal(weight) for name, weight in parse_pairs(text).items()}


def resolve_members(members: Any) -> dict[str, PartialLabelClassifier]:
    if members is None:
        members = [registry().shortest_name(entry) for entry in registry().entries if entry.auto]
    listed = isinstance(members, list | tuple | Mapping) and members
    if not (listed and all(isinstance(name, str) for name in members)):
        raise InputError(f"members must list presets, or map them to weights; not {members!r}.")
    for name, weight in members.items() if isinstance(members, Mapping) else ():
        if not (isinstance(weight, Real) and 0 < float(weight) < math.inf):
            raise InputError(f"The weight of {name!r} must be a number above 0, not {weight!r}.")
    if any(is_auto(registry().find("preset", name)) for name in members):
        raise InputError("`auto` cannot be one of its own members.")
    return {name: PartialLabelClassifier.from_preset(name) for name in members}
