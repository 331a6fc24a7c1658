"""The kinds of component, finding plugins, and turning `name:key=value` specs into objects."""

from plframe.registry.discovery import Entry, is_auto, registry
from plframe.registry.kinds import KINDS, SETTINGS, STAGES
from plframe.registry.parameters import (
    Range,
    check_values,
    fitted_state,
    fresh,
    literal,
    parameters_of,
    restore,
    values_of,
)
from plframe.registry.specs import (
    build,
    from_spec,
    instantiate,
    parse_pairs,
    spec_of,
    split_commas,
    with_values,
)

__all__ = [
    "KINDS",
    "SETTINGS",
    "STAGES",
    "Entry",
    "Range",
    "build",
    "check_values",
    "fitted_state",
    "fresh",
    "from_spec",
    "instantiate",
    "is_auto",
    "literal",
    "parameters_of",
    "parse_pairs",
    "registry",
    "restore",
    "spec_of",
    "split_commas",
    "values_of",
    "with_values",
]
