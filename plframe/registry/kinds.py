"""The kinds of component. Discovery, specs, scaffolds and `plframe plugins` all read this table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    methods: tuple[str, ...]
    """What a class needs to be of this kind."""
    default: str | None = None
    """For a stage of a composition: plframe's own component that fills it unless told otherwise."""


KINDS = {
    "metric": Kind(("fit", "transform"), "identity"),
    "disambiguator": Kind(("disambiguate",), "ipal"),
    "predictor": Kind(("fit", "predict_proba"), "reconstruction"),
    "solver": Kind(("solve",), "nnls"),
}
STAGES = tuple(name for name, kind in KINDS.items() if kind.default)
SETTINGS = (*STAGES, "rounds", "scale", "geometry", "search")
"""What a preset can set."""
