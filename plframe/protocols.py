"""The kinds of component. They are structural: a component inherits nothing from here.

One array carries all label knowledge between stages. *Confidence* has shape (n, q), is
non-negative, sums to 1 in each row, and is zero wherever the prior is. The *prior* is the
first such array. No component that takes part in a fit sees true labels. Only an encoder may see
the classes' names, through `encode_names`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, Self, runtime_checkable

from plframe.arrays import BoolArray, FloatArray, IntArray, LabelArray

if TYPE_CHECKING:
    from pathlib import Path

    from plframe.data import Ballots
    from plframe.options import ReadOptions
    from plframe.space import Space


@runtime_checkable
class MetricLearner(Protocol):
    """Learns a map under which rows of one class lie close together.

    A class that sets `takes_pictures = True` gets pictures in their shape, and not laid flat.
    """

    def fit(self, X: FloatArray, confidence: FloatArray) -> Self:
        """Learn from scaled features (n, d) and confidence (n, q)."""

    def transform(self, X: FloatArray) -> FloatArray:
        """Map rows (m, d) to points (m, d')."""


@runtime_checkable
class Disambiguator(Protocol):
    """Decides which candidate of each training row is the true one."""

    def disambiguate(self, space: Space, prior: FloatArray) -> FloatArray:
        """Return confidence (n, q), zero wherever `prior` is zero."""


@runtime_checkable
class Predictor(Protocol):
    """Gives class probabilities for new rows.

    One that also learns the training rows' confidence has `training_confidence()`, which returns
    it (n, q) after `fit`. It then needs no disambiguator. One that sets `disambiguates = True` gets
    none when it is the only stage named. With `takes_pictures = True`, pictures are scaled by
    channel, and `space.shape` is theirs.
    """

    def fit(self, space: Space, confidence: FloatArray) -> Self:
        """Learn from the training points and their confidence (n, q)."""

    def predict_proba(self, space: Space, queries: FloatArray) -> FloatArray:
        """Return probabilities (m, q) for points (m, d') that have been through the metric."""


@runtime_checkable
class Solver(Protocol):
    """Solves a batch of small non-negative quadratic problems."""

    def solve(self, gram: FloatArray, rhs: FloatArray) -> FloatArray:
        """Minimise ½wᵀGw − rhsᵀw over w ≥ 0: shapes (b, k, k), (b, k) -> (b, k).

        Each G is positive definite, with a mean diagonal of 1 and a condition number of up to
        1e10·k. Several threads may call this at once.
        """


@runtime_checkable
class Aggregator(Protocol):
    """Turns votes into the prior."""

    def aggregate(self, ballots: Ballots, proba: FloatArray | None) -> FloatArray:
        """Return each item's class probabilities (n, q), for items with no vote too.

        `proba` (n, q), if there is one, is what each item's features say, from a model that did
        not see its votes. Use it in place of the classes' overall shares, to judge the voters and
        in the result. If it is ignored, the framework multiplies it in.
        """


@runtime_checkable
class Encoder(Protocol):
    """Turns a column of texts, or of pictures, into features.

    A class that sets `takes = "image"` gets upright RGB Pillow images. With "audio" it gets pairs
    of one channel's samples and their rate, and otherwise strings.
    Missing values never reach it. One that learns nothing from the rows should also have
    `fingerprint() -> str`, naming all that decides its output: it is then fitted on no rows, run in
    batches, and cached on disk. One that can place words beside its rows may have
    `encode_names(names) -> (q, d)`, and the classes' names are then used. One whose features are a
    picture laid flat has its `shape`.
    """

    def fit(self, values: Sequence[Any]) -> Self:
        """Learn from the training rows' values. It sees no labels."""

    def encode(self, values: Sequence[Any]) -> FloatArray:
        """Map m values to features (m, d)."""


@runtime_checkable
class Reader(Protocol):
    """Turns a file into a table. The framework then finds its labels and features as in a CSV.

    It may also have `assume(columns) -> dict`: reading options that hold unless the user gives
    others, such as `item`, `voter`, `candidates` and `ignore`. For the conformance suite it needs
    `sample(folder) -> Path`, which writes a small file of its format.
    """

    def accepts(self, path: Path) -> bool:
        """Whether the file is of its format. It is asked of every file, so a glance must do."""

    def read(self, path: Path, options: ReadOptions) -> Any:
        """A data frame, or a dict of equally long columns. Raise `InputError` for a bad file."""


@runtime_checkable
class Generator(Protocol):
    """Makes synthetic candidate sets, for experiments. It alone is given true labels to use."""

    def generate(self, truth: IntArray, n_classes: int, X: Any, rng: Any) -> BoolArray:
        """Return booleans (n, q) with a candidate in each row, for class numbers (n,).

        `X` is the features as they were read. Draw all chance from `rng`, a NumPy generator.
        """


@runtime_checkable
class Score(Protocol):
    """Turns a fold's predictions into a number. Higher is better, unless `lower_is_better` is set.

    In place of `truth` and `predicted`, or beside them, `score` may name `proba` (m, q), `classes`
    (q,) and `candidates` (m, q). If it names `truth`, it gets only the rows that have one.
    """

    def score(self, truth: LabelArray, predicted: LabelArray) -> float:
        """From the true and the predicted labels (m,)."""
