"""What each column is, and how it was read. It goes from the reader into a model and its file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, Self

import pandas as pd

_KEY = "plframe.schema"


class Role(StrEnum):
    """What a column is used as. `plframe inspect` shows the values."""

    ID = "id"
    GROUPS = "groups"
    FOLD = "fold"
    CANDIDATES = "candidates"
    VOTER = "voter"
    PROBABILITY = "probability"
    ANNOTATOR = "annotator"
    INDICATOR = "indicator"
    VOTES = "votes"
    EXCLUSIONS = "exclusions"
    TRUTH = "true label"
    FEATURE = "feature"
    """Not yet known to be numeric or categorical."""
    NUMERIC = "numeric feature"
    CATEGORICAL = "categorical feature"
    TEXT = "text"
    IMAGE = "picture"
    AUDIO = "sound"
    STRETCH = "start or end of the clip"
    IGNORED = "ignored"
    UNUSED = "not used"
    OF_VOTE = "left out: describes the vote"
    REMARKS = "left out: remarks on the votes"
    BOOKKEEPING = "left out: the tool's bookkeeping"
    VARYING = "left out: differs within an item"
    LIKE_LABEL = "left out: named like a label"
    ECHO = "left out: repeats the label"
    LIKE_ID = "left out: looks like an id"
    LIKE_DATE = "left out: looks like a date or time"
    LIKE_TEXT = "left out: looks like free text or ids"
    PROSE = "left out: looks like free text"
    PATHS = "left out: looks like paths of pictures"
    RECORDINGS = "left out: looks like paths of recordings"
    EMPTY = "left out: looks empty"


@dataclass(frozen=True)
class Schema:
    """The id column, the features by name, and the decimal mark that the file had."""

    id: str | None = None
    features: Mapping[str, str] = field(default_factory=dict)
    decimal: str = "."
    matrix: str | None = None
    """Which of a file's matrices held the features, if it has several."""
    variables: Sequence[str] = ()
    """The names of that matrix's columns, if it has any."""
    labels: Mapping[str, Any] = field(default_factory=dict)
    """The reading options that named the labels."""
    stretch: Sequence[str | None] = ()
    """The columns with the start and the end of each clip."""

    def attach(self, X: Any) -> None:
        """Let a frame carry the schema to `fit`. As text it survives copies and Parquet."""
        if isinstance(X, pd.DataFrame):
            X.attrs[_KEY] = json.dumps(asdict(self))

    @classmethod
    def carried_by(cls, X: Any) -> Self:
        return cls(**json.loads(X.attrs.get(_KEY, "{}"))) if isinstance(X, pd.DataFrame) else cls()
