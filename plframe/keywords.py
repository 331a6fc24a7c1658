"""The keywords that the jobs share, typed so that an editor can complete them."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypedDict

from plframe.errors import unknown
from plframe.options import FILE_OPTIONS, OPTIONS, paths_of

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from narwhals.typing import IntoDataFrame
    from numpy.typing import NDArray

    from plframe.data import Dataset, Votes

FilePath: TypeAlias = str | os.PathLike[str]
Frame: TypeAlias = "pd.DataFrame | IntoDataFrame"
TableSource: TypeAlias = "FilePath | Sequence[FilePath] | Frame"
"""A file, its batches, or a pandas, Polars or Arrow frame."""
DataSource: TypeAlias = "Dataset | Votes | TableSource"
AnswerSource: TypeAlias = "FilePath | Frame | pd.Series | Mapping[Any, Any]"
AnswerSources: TypeAlias = "AnswerSource | Sequence[AnswerSource] | None"
Columns: TypeAlias = str | Sequence[str]


class ReadKeywords(TypedDict, total=False):
    """The fields of `ReadOptions`."""

    candidates: str | None
    id: str | None
    item: str | None
    voter: str | None
    probability: str | None
    join: "TableSource | None"
    annotators: Columns
    text: Columns
    image: Columns
    audio: Columns
    start: str | None
    end: str | None
    truth: str | None
    features: Columns
    ignore: Columns
    keep: Columns
    embeddings: "FilePath | Sequence[FilePath] | NDArray[np.floating[Any]] | None"
    indicators: Columns
    votes: Columns
    exclusions: str | None
    negation: str | None
    taxonomy: FilePath | None
    classes: str | Sequence[str]
    blank: str | Sequence[str]
    label_separator: str | None
    case_sensitive: bool
    categorical: Columns
    groups: str | None
    group_labels: FilePath | None
    group_rule: str | None
    class_descriptions: FilePath | None
    no_class_names: bool
    fold: str | None
    reader: str | None
    delimiter: str | None
    decimal: str | None
    encoding: str | None
    sheet: str | None


class MethodKeywords(TypedDict, total=False):
    """Those that choose the method, as the flags of the same names do."""

    preset: str | None
    metric: Any
    disambiguator: Any
    predictor: Any
    solver: Any
    encoder: Any
    aggregator: Any
    rounds: int | None
    scale: str | None
    geometry: str | None
    search: str | None
    miss_rate: float | None
    calibrate: bool | None
    members: str | Sequence[str] | Mapping[str, float] | None
    time_budget: float | None


class DataKeywords(ReadKeywords, total=False):
    ambiguate: str | Mapping[str, Any] | Callable[..., Any] | None
    random_state: int | None


class JobKeywords(DataKeywords, MethodKeywords, total=False):
    n_jobs: int | None


@dataclass(frozen=True)
class Request:
    """A job's data and keywords, sorted by what they are for."""

    source: Any
    reading: dict[str, Any] = field(default_factory=dict)
    method: dict[str, Any] = field(default_factory=dict)
    ambiguate: Any = None
    random_state: int | None = None
    n_jobs: int | None = None

    @classmethod
    def of(cls, source: Any, keywords: Mapping[str, Any]) -> Self:
        for name in keywords.keys() - JobKeywords.__annotations__:
            raise unknown("keyword", name, JobKeywords.__annotations__)
        given = {name: value for name, value in keywords.items() if value is not None}
        reading = {name: given.pop(name) for name in OPTIONS if name in given}
        method = {name: given.pop(name) for name in MethodKeywords.__annotations__ if name in given}
        return cls(source, reading, method, **given)

    @property
    def seed(self) -> int:
        return self.random_state or 0

    @property
    def files(self) -> list[Path]:
        """All those that it reads."""
        beside = (self.reading.get(name) for name in FILE_OPTIONS)
        return [path for each in (self.source, *beside) for path in paths_of(each)]
