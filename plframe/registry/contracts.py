"""What each stage's output must be. The framework and the conformance suite share these rules."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from plframe.arrays import BoolArray, FloatArray
from plframe.data.media import MEDIA, Medium
from plframe.errors import ComponentError, InputError, PlframeError, listing
from plframe.registry.discovery import registry


class BrokenRule(Exception):
    """An output is not what its protocol promises."""

    def __init__(self, rule: str, found: str) -> None:
        super().__init__(rule, found)
        self.rule, self.found = rule, found

    def __str__(self) -> str:
        return f"[{self.rule}] {self.found}"


@contextmanager
def blaming(kind: str, component: object) -> Iterator[None]:
    """Name the component and its distribution in whatever goes wrong inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"The {registry().title(kind, component)}: {error}") from error
    except (PlframeError, MemoryError, Warning):
        raise
    except BrokenRule as error:
        title = registry().title(kind, component)
        raise ComponentError(f"The {title} broke its contract: {error}") from error
    except Exception as error:
        title = registry().title(kind, component)
        raise ComponentError(f"The {title} failed: {type(error).__name__}: {error}") from error


def medium_of(encoder: object) -> Medium:
    """What an encoder takes."""
    known, takes = (
        {medium.name: medium for medium in MEDIA.values()},
        getattr(encoder, "takes", "text"),
    )
    if not (isinstance(takes, str) and takes in known):
        raise BrokenRule("takes", f"`takes` must be one of {listing(known)}, not {takes!r}")
    return known[takes]


_Array = TypeVar("_Array", bound=NDArray[Any])


def read_only(array: _Array) -> _Array:
    view = array.view()
    view.flags.writeable = False
    return view


def checked_points(output: Any, n_rows: int, width: int | None = None) -> FloatArray:
    points = checked_numbers(output, (n_rows, width))
    _require_finite(points)
    return points if points.dtype == np.float32 else points.astype(np.float64, copy=False)


def checked_probabilities(output: Any, shape: tuple[int, ...]) -> FloatArray:
    values = checked_numbers(output, shape).astype(np.float64, copy=False)
    sums = values.sum(axis=1)
    if not np.isfinite(sums).all():
        _require_finite(values)
    _require_non_negative(values)
    error = np.abs(sums - 1)
    if error.max(initial=0) > 1e-4:
        row = int(error.argmax())
        raise BrokenRule(
            "sums to one", f"each row must sum to 1, but row {row} sums to {sums[row]}"
        )
    return values / sums[:, None] if error.max(initial=0) > 1e-12 else values


def checked_confidence(output: Any, candidates: BoolArray) -> FloatArray:
    values = checked_probabilities(output, candidates.shape)
    outside = (values > 0) & ~candidates
    if outside.any():
        raise BrokenRule(
            "candidates only",
            f"confidence must be zero outside the candidates, but {_first(values, outside)}",
        )
    return values


def checked_sets(output: Any, shape: tuple[int, ...]) -> BoolArray:
    marks = checked_numbers(output, shape)
    if (other := (marks != 0) & (marks != 1)).any():
        raise BrokenRule(
            "booleans", f"the output must be true or false, but {_first(marks, other)}"
        )
    if len(empty := np.flatnonzero(~marks.any(axis=1))):
        raise BrokenRule("not empty", f"each row needs a candidate, but row {empty[0]} has none")
    return np.asarray(marks != 0)


_SCORE_INPUTS = {
    **{name: name for name in ("truth", "predicted", "proba", "classes", "candidates")},
    **dict.fromkeys(("y_proba", "y_prob", "y_score"), "proba"),
    "y_true": "truth",
    "y_pred": "predicted",
}


def scored(score: Any, given: dict[str, Any]) -> float:
    """Call a score, or a plain function, with those of `given` that it names."""
    function = getattr(score, "score", score)
    value = function(*(given[name] for name in score_inputs(score)))
    if not (isinstance(value, Real) and np.isfinite(float(value))):
        raise BrokenRule("finite", f"a score must be one finite number, not {value!r:.60}")
    return float(value)


def score_inputs(score: Any) -> list[str]:
    """By its arguments' names, or scikit-learn's. Others get the truth and the predictions."""
    function = getattr(score, "score", score)
    names = [
        _SCORE_INPUTS.get(p.name)
        for p in inspect.signature(function).parameters.values()
        if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD
    ]
    if getattr(function, "__name__", "") == "log_loss":  # Its second name differs by version.
        return ["truth", "proba"]
    return [*filter(None, names)] if names and all(names) else ["truth", "predicted"]


def checked_weights(output: Any, shape: tuple[int, ...]) -> FloatArray:
    weights = checked_numbers(output, shape)
    _require_finite(weights)
    # Solvers that work to a tolerance may stop a hair outside the bound.
    _require_non_negative(weights, tolerance=1e-9)
    clipped: FloatArray = np.maximum(weights, 0.0)
    return clipped


def checked_numbers(output: Any, shape: tuple[int | None, ...]) -> FloatArray:
    array = np.asarray(output)
    fits = array.ndim == len(shape) and all(
        size > 0 if wanted is None else size == wanted
        for size, wanted in zip(array.shape, shape, strict=True)
    )
    if not fits or array.dtype.kind not in "fiub":
        wanted = str(shape).replace("None", "1 or more")
        found = f"{type(output).__name__} of {array.dtype} with shape {array.shape}"
        raise BrokenRule("shape", f"the output must be real numbers of shape {wanted}, not {found}")
    return array


def _require_finite(values: FloatArray) -> None:
    if not np.isfinite(values).all():
        found = _first(values, ~np.isfinite(values))
        raise BrokenRule("finite", f"the output must be finite, but {found}")


def _require_non_negative(values: FloatArray, tolerance: float = 0.0) -> None:
    if values.min(initial=0) < -tolerance:
        found = _first(values, values < -tolerance)
        raise BrokenRule("non-negative", f"the output must not be negative, but {found}")


def _first(values: FloatArray, bad: BoolArray) -> str:
    row, column = np.argwhere(bad)[0]
    return f"row {row}, column {column} is {values[row, column]}"
