"""What one fit hands to the fast half."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.confidence.group_rules import GroupRule
from plframe.confidence.misses import Misses
from plframe.confidence.similarity import Similarity
from plframe.confidence.vote_model import VoteModel
from plframe.data import CandidateSets


@dataclass(eq=False)
class Views:
    labels: CandidateSets
    """The sets or votes, without any answers."""
    fitted: FloatArray
    """The fit's confidence (n, q)."""
    blind: FloatArray
    """The same, but a row whose answer the fit saw is judged without that answer."""
    is_blind: BoolArray
    """False for the rows for which that could not be done."""
    points: Callable[[], FloatArray] | None = None
    """Makes the standardised features, if there are any."""
    held_out: FloatArray | None = None
    """What the features say of each row, by a model that did not see it."""
    miss_chance: FloatArray | float = 0.0
    """The chance that each row's set misses the truth."""
    outside: IntArray | None = None
    """The class outside each row's set to which the features point firmly, or -1."""
    misses: Misses | None = None
    """What found those two."""
    voters: VoteModel | None = None
    """The votes under their aggregator, unless they count as sets."""
    rule: GroupRule | None = None
    by_names: bool = False
    """Whether the classes' names have a say in `fitted`."""
    from_nothing: bool = False
    """Whether there were no labels to fit on, so that the pool alone learns from the answers."""

    @cached_property
    def similarity(self) -> Similarity | None:
        return Similarity(self.points()) if self.points else None
