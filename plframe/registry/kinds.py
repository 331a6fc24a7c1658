"""The kinds of component. Discovery, specs, scaffolds and `plframe plugins` all read this table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    methods: tuple[str, ...]
    """What a class needs to be of this kind."""
    defaults: tuple[str, ...] = ()
    """plframe's own components that serve unless told otherwise. No plugin can displace them."""
    is_stage: bool = False
    """Whether it is one of a composition's stages."""
    tried_with: str = "compose digits"
    """The command that a new plugin's README suggests."""
    flag: str | None = None
    """The option that names one, if it is not the kind's own name."""


KINDS = {
    "metric": Kind(("fit", "transform"), ("identity",), is_stage=True),
    "disambiguator": Kind(("disambiguate",), ("ipal",), is_stage=True),
    "predictor": Kind(("fit", "predict_proba"), ("reconstruction",), is_stage=True),
    "solver": Kind(("solve",), ("nnls",), is_stage=True),
    "aggregator": Kind(("aggregate",), ("shares", "blend"), tried_with="disambiguate votes.csv"),
    "encoder": Kind(("fit", "encode"), ("tfidf", "vision"), tried_with="compose reviews.csv"),
    "reader": Kind(("accepts", "read"), tried_with="inspect FILE"),
    "generator": Kind(("generate",), ("uniform",), flag="ambiguate"),
    "score": Kind(("score",), tried_with="compare digits --preset ipal"),
}
STAGES = tuple(name for name, kind in KINDS.items() if kind.is_stage)
SETTINGS = (*STAGES, "rounds", "scale", "geometry", "search", "aggregator", "encoder")
"""What a preset can set."""
