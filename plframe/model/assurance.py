"""What a model needs to say how far it can be relied on: prediction sets, and unfamiliar rows.

It costs a composition five more fits, so it is worked out when it is first wanted or saved.
"""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.data import take_rows
from plframe.data.blocks import block_of
from plframe.model.encoding.columns import is_frozen, takes_pictures
from plframe.model.encoding.step import Encoding
from plframe.model.familiarity import FEWEST_ROWS, MOST_ROWS, Familiarity, Wording
from plframe.model.prediction_sets import Thresholds, truth_odds
from plframe.model.scaling import FeatureScaler
from plframe.model.training import Training
from plframe.registry import fitted_state, restore

_SAMPLE = 5_000
_FALSE_FLAGS = 0.036


class Sample(NamedTuple):
    """Some training rows, encoded and as they came, and their places among all."""

    training: Training
    raw: Any
    rows: IntArray

    @classmethod
    def of(cls, training: Training, raw: Any) -> "Sample":
        training, n = replace(training, cache=None), len(training.y)
        if n <= _SAMPLE:
            return cls(training, raw, np.arange(n))
        rows = np.sort(np.random.default_rng(0).choice(n, _SAMPLE, replace=False))
        return cls(training.take(rows), take_rows(raw, rows), rows)


@dataclass(frozen=True, eq=False)
class Assurance:
    thresholds: Thresholds
    wording: dict[str, Wording]
    """For each column of text whose encoder learns."""
    scaler: FeatureScaler | None
    """For the other features, if there are any."""
    reference: FloatArray | None
    """Distinct training rows, standardised."""

    @classmethod
    def of(
        cls, sample: Sample, encoding: Encoding, held_out: FloatArray, confidence: FloatArray
    ) -> Self:
        mask = sample.training.y.mask
        # A row that allows every class would only repeat the model's own word.
        rows = telling if (telling := ~mask.all(axis=1)).any() else slice(None)
        odds = truth_odds(held_out[rows], mask[rows], confidence[rows])
        thresholds = Thresholds.estimate(held_out[rows], odds)
        wording = {
            name: Wording.of(sample.raw[name])
            for name, encoder in encoding.encoders.items()
            if not (is_frozen(encoder) or takes_pictures(encoder))
            and sample.raw[name].notna().any()
        }
        if not (X := _without(sample.training.X, wording)).shape[1]:
            return cls(thresholds, wording, None, None)
        scaler = FeatureScaler("standard", impute=True).fit(X)
        points = scaler.transform(X).astype(np.float32)
        distinct = np.sort(np.unique(points, axis=0, return_index=True)[1])
        chosen = np.sort(np.random.default_rng(0).permutation(distinct)[:MOST_ROWS])
        return cls(thresholds, wording, scaler, points[chosen])

    @cached_property
    def _familiarity(self) -> Familiarity | None:
        # Beside text, a few categories are no reason to refuse.
        if self.reference is None or (self.wording and len(self.reference) < FEWEST_ROWS):
            return None
        return Familiarity(self.reference)

    def unfamiliar(self, raw: Any, encoded: Any) -> BoolArray:
        share = _FALSE_FLAGS / (len(self.wording) + bool(self._familiarity))
        flags = [
            wording.unfamiliar(raw[name] if name in raw else raw.iloc[:, 0], share)
            for name, wording in self.wording.items()
        ]
        if self._familiarity and self.scaler:
            points = self.scaler.transform(_without(encoded, self.wording))
            flags.append(self._familiarity.unfamiliar(points, share))
        return np.asarray(np.any(flags, axis=0))

    def table(self) -> dict[str, Any]:
        return vars(self.thresholds) | {
            "wording": {name: list(each) for name, each in self.wording.items()},
            "scaler": self.scaler and fitted_state(self.scaler),
            "reference": self.reference,
        }

    @classmethod
    def from_table(cls, table: dict[str, Any], n_classes: int) -> Self:
        values = dict(table)
        wording = {name: Wording(*each) for name, each in values.pop("wording").items()}
        scaler, reference = values.pop("scaler"), values.pop("reference")
        if scaler is not None:
            (scaler := restore(FeatureScaler("standard", impute=True), scaler)).check()
        thresholds = Thresholds(**values)
        if thresholds.shares.shape != (n_classes,) or (
            scaler and reference.shape[1] != scaler.width
        ):
            raise ValueError("its thresholds do not match it")
        return cls(thresholds, wording, scaler, reference)


def _without(X: Any, blocks: Container[str]) -> Any:
    return X[[name for name in X if block_of(name) not in blocks]] if blocks else X
