"""From the user's features to a finite, scaled matrix. Everything is fitted on training rows."""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from plframe.arrays import BoolArray, FloatArray
from plframe.data import Role, Schema, is_frame
from plframe.data.blocks import ARRAY, block_of, shape_of
from plframe.data.media import are_nearly_unique
from plframe.data.rows import flat
from plframe.errors import InputError, listing, warn
from plframe.runtime import limits, row_blocks

SCALES = ("standard", "minmax", "none")
_WILD = 300  # times the range of the middle 90%
_LARGEST = 1e100  # Squared distances between larger numbers overflow.


def check_cells(X: Any, impute: bool) -> None:
    """Report a bad value now, by its row in the whole data and not in some fold."""
    numbers = X.select_dtypes("number") if is_frame(X) else flat(X)
    if is_frame(X) or (not sparse.issparse(X) and X.dtype.kind == "f"):
        FeatureScaler("none", impute).find_columns(numbers)


class FeatureScaler:
    """Fills missing numbers with the median, scales numbers, and one-hot encodes categories."""

    def __init__(
        self, scale: str = "standard", impute: bool = False, by_channel: bool = False
    ) -> None:
        self.scale = scale
        self.impute = impute
        self.by_channel = by_channel
        """Whether all the pixels of a picture's channel are scaled alike."""

    def find_columns(self, X: Any) -> FloatArray:
        """Tell the categories from the numbers, and give the numbers, checked."""
        self.n_inputs_: int = X.shape[1]
        self.names_ = _names(X)
        self.categories_: list[list[str] | None] = [None] * self.n_inputs_
        if is_frame(X):
            worded = [i for i, dtype in enumerate(X.dtypes) if dtype.kind not in "fiub"]
            declared = Schema.carried_by(X).features
            for index in worded:
                column = X.iloc[:, index]
                self.categories_[index] = _categories(column, column.name in declared)
        limits.check_features(self.width, "X")
        return self._numbers(X)

    def fit(self, X: Any) -> Self:
        numbers = self.find_columns(X)
        self.fill_ = np.zeros(numbers.shape[1])
        filled = np.flatnonzero(self._fills)
        for block in row_blocks(len(filled), 2**20 // len(numbers)):
            self.fill_[filled[block]] = _medians(numbers[:, filled[block]])
        if self.by_channel and self.shape:
            self._fit_channels(numbers, self.shape[0] if len(self.shape) > 2 else 1)
            return self
        self._fit_bounds(numbers)
        self._fit_scale(numbers)
        self._balance_blocks(X, numbers)
        return self

    @property
    def shape(self) -> tuple[int, ...] | None:
        """A row's, if it is a picture."""
        return shape_of(self.names_)

    def _fit_channels(self, numbers: FloatArray, n_channels: int) -> None:
        n, d = numbers.shape
        self.offset_, self.spread_ = np.zeros(d), np.ones(d)
        if self.scale == "none":
            return
        sample = self._filled(numbers[:: math.ceil(n * d / 2**21)])
        channels = sample.reshape(len(sample), n_channels, -1)
        if self.scale == "standard":
            offset, spread = channels.mean(axis=(0, 2)), channels.std(axis=(0, 2))
        else:
            offset, spread = channels.min(axis=(0, 2)), np.ptp(channels, axis=(0, 2))
        self.offset_ = offset.repeat(d // n_channels)
        self.spread_ = np.where(spread > 0, spread, 1.0).repeat(d // n_channels)

    @cached_property
    def _blocks(self) -> list[str | None]:
        """For each numeric column, the block that it is a part of."""
        names: list[Any] = self.names_ or [None] * self.n_inputs_
        plain = (n for n, kinds in zip(names, self.categories_, strict=True) if kinds is None)
        return [None if block == ARRAY else block for block in map(block_of, plain)]

    @cached_property
    def _fills(self) -> BoolArray:
        """An empty text is always filled, as a missing category is always allowed."""
        return np.array(
            [self.impute or block not in (None, "embedding") for block in self._blocks], dtype=bool
        )

    def _balance_blocks(self, X: Any, numbers: FloatArray) -> None:
        """Give each block the variance of all plain columns together, and keep its own shape."""
        blocks = np.array(self._blocks, dtype=object)
        plain = self.width - np.count_nonzero(blocks)
        given = set(blocks) - {None} == {"embedding"}
        if not blocks.any() or (given and (self.scale == "none" or not plain)):
            return
        sample = slice(None, None, len(numbers) // 20_000 + 1)
        variances = self.transform(X.iloc[sample]).var(axis=0, dtype=np.float64)
        own, indicators = variances[: len(blocks)], variances[len(blocks) :].sum()
        wanted = own[~blocks.astype(bool)].sum() + indicators or len(blocks) / len(set(blocks))
        for name in set(blocks) - {None}:
            total = (own * self.spread_**2)[blocks == name].sum()
            self.spread_[blocks == name] = np.sqrt(total / wanted) or 1.0

    @property
    def width(self) -> int:
        return sum(1 if names is None else len(names) for names in self.categories_)

    @property
    def columns(self) -> dict[str, Role]:
        """What each named feature is."""
        kinds = (Role.NUMERIC if names is None else Role.CATEGORICAL for names in self.categories_)
        return dict(zip(self.names_ or (), kinds, strict=False))

    def check(self) -> None:
        """Raise unless the fitted state, as read from a file, holds together."""
        numbers = np.stack([self.fill_, self.offset_, self.spread_])
        if not (
            numbers.shape == (3, self.categories_.count(None))
            and np.isfinite(numbers).all()
            and (self.spread_ > 0).all()
            and len(self.categories_) == len(self.names_ or self.categories_) == self.n_inputs_
        ):
            raise ValueError("the feature encoding does not hold together")

    def _fit_bounds(self, numbers: FloatArray) -> None:
        """One wild value, such as 999999999 for "missing", would flatten the rest of its column."""
        vars(self).pop("bounds_", None)
        if self.scale == "none" or len(numbers) < 20 or not numbers.size:
            return
        low, high = np.quantile(
            self._filled(numbers[:: len(numbers) // 500 + 1]),
            [0.05, 0.95],
            axis=0,
            method="nearest",
        )
        reach = np.where(high > low, _WILD * (high - low), np.inf)
        bounds = np.array([[-np.inf], [np.inf]]).repeat(len(low), axis=1)
        extremes = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
        for index in np.flatnonzero((extremes[0] < low - reach) | (extremes[1] > high + reach)):
            column = numbers[:, index]
            tame = column[
                (column >= low[index] - reach[index]) & (column <= high[index] + reach[index])
            ]
            # Not where the values themselves run on for that far, as incomes and counts may.
            if np.ptp(tame) < reach[index] / 10:
                bounds[:, index] = tame.min(), tame.max()
        if np.isfinite(bounds).any():
            self.bounds_ = bounds
            plain = [i for i, kinds in enumerate(self.categories_) if kinds is None]
            names = [
                self.names_[plain[i]] if self.names_ else plain[i]
                for i in np.flatnonzero(np.isfinite(bounds[0]))
            ]
            wording = (
                "Some values of {columns:*5} lie far beyond all the others, and count as the "
                'nearest ordinary one. If they mean "missing", leave them empty.'
            )
            warn("wild-values", wording, columns=names)

    def _fit_scale(self, numbers: FloatArray) -> None:
        n, d = numbers.shape
        self.offset_, self.spread_ = np.zeros(d), np.ones(d)
        if self.scale == "none":
            return
        blocks = row_blocks(n, 2**17 // max(d, 1))
        if self.scale == "standard":
            self.offset_ = np.sum([self._filled(numbers[b]).sum(0) for b in blocks], axis=0) / n
            squares = sum(((self._filled(numbers[b]) - self.offset_) ** 2).sum(0) for b in blocks)
            spread = np.sqrt(squares / n)
        else:
            self.offset_ = np.min([self._filled(numbers[b]).min(axis=0) for b in blocks], axis=0)
            spread = np.max([self._filled(numbers[b]).max(axis=0) for b in blocks], axis=0)
            spread -= self.offset_
        # A constant column shows a spread of rounding error, which must not be blown up to 1.
        constant = spread <= 1e-12 * np.abs(self.offset_) + 1e-200
        self.spread_ = np.where(constant, np.maximum(np.abs(self.offset_), 1.0), spread)

    def _filled(self, numbers: FloatArray) -> FloatArray:
        values = numbers.astype(np.float64, order="C")
        if hasattr(self, "bounds_"):
            values.clip(*self.bounds_, out=values)
        return np.where(np.isnan(values), self.fill_, values) if self._fills.any() else values

    def select(self, X: Any, owner: str) -> Any:
        """The fitted columns of X: by name if both sides have names, else by position."""
        if self.shape and is_frame(X) and (found := shape_of(X.columns)) not in (None, self.shape):
            raise InputError(
                f"A row of X has the shape {found}, but the model's have {self.shape}."
            )
        if self.names_ is not None and is_frame(X) and any(isinstance(c, str) for c in X.columns):
            missing = [name for name in self.names_ if name not in X.columns]
            if missing:
                raise InputError(f"X lacks columns that the model needs: {listing(missing)}.")
            X = X[self.names_]
        if X.shape[1] != self.n_inputs_:
            raise InputError(
                f"X has {X.shape[1]} features, but {owner} is expecting {self.n_inputs_} "
                "features as input."
            )
        if not is_frame(X) and any(self.categories_):
            raise InputError("The model has categorical columns, so X must be a data frame.")
        return X

    def transform(self, X: Any, first_row: int = 0) -> FloatArray:
        numbers = self._numbers(X, first_row)
        n, d = numbers.shape
        encoded = np.zeros((n, self.width), dtype=numbers.dtype)
        limit = min(_LARGEST, float(np.finfo(numbers.dtype).max))
        for block in row_blocks(n, 2**17 // max(d, 1)):
            scaled = (self._filled(numbers[block]) - self.offset_) / self.spread_
            encoded[block, :d] = scaled.clip(-limit, limit, out=scaled)
        # Indicators stay unscaled: as z-scores, a rare category would outweigh every number.
        for index, names in enumerate(self.categories_):
            if names is not None:
                codes = _codes(X.iloc[:, index], names)
                encoded[codes >= 0, d + codes[codes >= 0]] = 1
                d += len(names)
        return encoded

    def _numbers(self, X: Any, first_row: int = 0) -> FloatArray:
        columns = [index for index, names in enumerate(self.categories_) if names is None]
        numbers: FloatArray = _frame_numbers(X, columns) if is_frame(X) else X
        limit = min(_LARGEST, float(np.finfo(numbers.dtype).max))
        if numbers.size and not -limit <= numbers.min() <= numbers.max() <= limit:
            bad: BoolArray = (numbers > limit) | (numbers < -limit)
            bad |= np.isnan(numbers) & ~self._fills
            if bad.any():
                row, place = np.unravel_index(bad.argmax(), bad.shape)
                column = repr(self.names_[columns[place]]) if self.names_ else columns[place]
                value = numbers[row, place]
                found = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else value
                advice = "Fill it in, or pass impute=True." if np.isnan(value) else "Correct it."
                raise InputError(
                    f"X holds {found} in row {first_row + row}, column {column} "
                    f"(counting from 0). {advice}"
                )
        return numbers


def _medians(columns: FloatArray) -> FloatArray:
    """Of the known values, or else 0. Sorting is several times as fast as NumPy's own way."""
    ordered = np.array(columns.T, order="C")
    ordered.sort()
    counts = len(columns) - np.isnan(ordered).sum(axis=1, keepdims=True)
    middle = np.take_along_axis(ordered, np.hstack([(counts - 1) // 2, counts // 2]), axis=1)
    return np.where(counts[:, 0] > 0, middle.mean(axis=1), 0)


def _names(X: Any) -> list[str] | None:
    if not is_frame(X) or not all(isinstance(name, str) for name in X.columns):
        return None
    if X.columns.has_duplicates:
        raise InputError(f"X repeats the columns {listing(X.columns[X.columns.duplicated()])}.")
    return list(X.columns)


def _categories(column: Any, is_declared: bool) -> list[str] | None:
    """The column's categories, which are none if it is left out; or None if it holds numbers."""
    if column.dtype.kind not in "OU":
        raise InputError(f"Column {column.name!r} holds {column.dtype}. Turn it into real numbers.")
    present = column.dropna()
    if not isinstance(column.dtype, pd.CategoricalDtype):
        numeric = pd.to_numeric(present.astype(object), errors="coerce").notna()
        if 2 * numeric.sum() >= len(present):
            return None  # A stray word among numbers is reported when they are converted.
        if not is_declared and are_nearly_unique([*map(str, present)]):
            wording = (
                "The column {column!r} is left out, as nearly all its values differ. If it holds "
                "text, name it with --text."
            )
            warn("unique-strings", wording, column=column.name)
            return []
    names = sorted({_category(value) for value in present.unique()})
    if len(names) > limits.MAX_CATEGORIES:
        raise InputError(
            f"Column {column.name!r} has {len(names):,} categories, and the limit is "
            f"{limits.MAX_CATEGORIES:,}. If it holds ids or free text, leave it out."
        )
    return names


def _category(value: Any) -> str:
    """pandas turns whole numbers into floats as soon as one is missing."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if whole else value)


def _codes(column: Any, names: list[str]) -> FloatArray:
    places, values = pd.factorize(column)
    found = pd.Index(names).get_indexer([_category(value) for value in values])
    codes: FloatArray = np.append(found, -1)[places]
    missing = column.isna().to_numpy()
    unseen = column[(codes < 0) & ~missing]
    if len(unseen) and names:
        wording = (
            "Column {column!r} has categories that no training row had, in {n:#row}: {names:*5}. "
            "They count as missing."
        )
        warn("new-categories", wording, column=column.name, n=len(unseen), names=unseen.unique())
    return codes


def _frame_numbers(frame: Any, columns: list[int]) -> FloatArray:
    dtypes = list(frame.dtypes)
    single = bool(columns) and all(dtypes[index] == np.float32 for index in columns)
    dtype = np.float32 if single else np.float64
    if len(columns) == len(dtypes) and all(each == dtype for each in dtypes):
        whole: FloatArray = frame.to_numpy()
        return whole
    numbers = np.empty((len(frame), len(columns)), dtype=dtype, order="F")
    for place, index in enumerate(columns):
        column = frame.iloc[:, index]
        plain = column.dtype.kind in "fiub"
        values = column if plain else pd.to_numeric(column.astype(object), errors="coerce")
        stray = np.flatnonzero(values.isna() & column.notna())
        if len(stray):
            raise InputError(
                f"Column {column.name!r} holds numbers, but row {column.index[stray[0]]} has "
                f"{column.iloc[stray[0]]!r}. Correct it, or give the column the category dtype."
            )
        numbers[:, place] = values.to_numpy(dtype=dtype, na_value=np.nan)
    return numbers
