"""All that a fit may see. True labels are not among it."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import has_fit_parameter

from plframe.data import CandidateSets, as_rows, as_sets, take_rows
from plframe.errors import InputError
from plframe.model.stage_cache import StageCache
from plframe.runtime import limits

_MOST_COPIES = 8
_NO_FEATURES = (
    "There are votes but no features, and a classifier needs features to know new items by. Add "
    "them with --join or --embeddings. `disambiguate` can label these items without any."
)


@dataclass(frozen=True, eq=False)
class Training:
    X: Any
    y: CandidateSets
    groups: Any = None
    sample_weight: Any = None
    cache: StageCache | None = None
    resolve: bool = True
    """Whether the training rows' own labels are wanted, and not only predictions."""
    group_rule: str | None = None
    """The rule that will act on those labels."""
    classify: bool = True
    """Whether new rows are to be classified, and not only these resolved."""

    @classmethod
    def checked(cls, X: Any, y: Any, groups: Any = None, weights: Any = None) -> Self:
        if getattr(y, "ballots", None) and (X is None or getattr(X, "shape", ())[1:] == (0,)):
            raise InputError(_NO_FEATURES)
        X, sets = as_rows(X), as_sets(y)
        (n, d), q = X.shape, len(sets.classes)
        if n != len(sets):
            hint = " Is y transposed?" if n == q else ""
            raise InputError(
                f"X has {n} rows but y has {len(sets)}, so row {min(n, len(sets))} "
                f"(counting from 0) has no partner.{hint}"
            )
        d = 0 if sparse.issparse(X) else d  # It will be reduced.
        limits.check_features(d, "X")
        what = f"A fit on {n:,} rows, {d:,} features and {q:,} classes"
        advice = "Check that the right column is the label, or fit on a sample with --fit-rows."
        limits.check_memory(8.0 * n * (4 * q + 2 * d), what, advice)
        if weights is not None:
            weights = np.asarray(weights, dtype=np.float64)
            if weights.shape != (n,) or not 0 <= weights.min() <= weights.max() < np.inf:
                raise InputError(f"sample_weight must be {n} finite numbers of 0 or more.")
            if not weights.any():
                raise InputError("sample_weight is zero in every row.")
        return cls(X, sets, None if groups is None else np.asarray(groups), weights)

    def take(self, rows: Any) -> Self:
        names = ("X", "y", "groups", "sample_weight")
        return replace(self, **{name: take_rows(getattr(self, name), rows) for name in names})

    @property
    def n_units(self) -> int:
        """The rows, or the groups, that folds are made of."""
        return len(self.y if self.groups is None else np.unique(self.groups))

    def copies(self) -> Any:
        """An index that repeats each row by its weight, since the protocols take no weights."""
        weights = self.sample_weight
        if weights is None or not np.ptp(weights):
            return slice(None)
        if (weights % 1).any() or weights.mean() > _MOST_COPIES:  # systematic resampling
            weights = np.diff(np.floor(np.cumsum(weights / weights.mean()) + 0.5), prepend=0)
        return np.repeat(np.arange(len(weights)), weights.astype(np.intp))

    def fit(self, model: Any) -> Any:
        """Fit any estimator, giving it as much of this as its `fit` takes."""
        extra = {
            k: v
            for k, v in vars(self).items()
            if k not in ("X", "y") and v is not None and v is not True
        }
        model.fit(self.X, self.y, **{k: v for k, v in extra.items() if has_fit_parameter(model, k)})
        return model


def seed_from(random_state: Any) -> int:
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32:
        return int(random_state)
    raise InputError(f"The seed must be a whole number from 0 to 2**32 - 1, not {random_state!r}.")
