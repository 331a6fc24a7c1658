"""What a model needs to say how far it can be relied on: prediction sets, and unfamiliar rows.

It costs a composition five more fits, so it is worked out when it is first wanted or saved.
"""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.confidence.label_noise import mended
from plframe.confidence.prediction_sets import Thresholds, truth_odds
from plframe.data import Answers, is_frame
from plframe.data.blocks import block_of
from plframe.errors import InputError, holding_warnings
from plframe.model.encoding.columns import is_frozen
from plframe.model.encoding.step import Encoding
from plframe.model.familiarity import FEWEST_ROWS, MOST_ROWS, Familiarity, Wording
from plframe.model.scaling import FeatureScaler
from plframe.model.training import Training
from plframe.registry import fitted_state, restore
from plframe.registry.contracts import medium_of
from plframe.runtime import using_threads

_TOO_OLD = (
    "This model was saved before plframe had prediction sets and unfamiliar rows. Fit it again."
)
_SAMPLE = 5_000
_FALSE_FLAGS = 0.036


class Sample(NamedTuple):
    """What a fit keeps until `Uncertainty` is wanted. None of it is the caller's, or raw text."""

    training: Training
    """Copies of some encoded rows."""
    rows: IntArray
    """Their places among all."""
    wording: dict[str, Wording]
    audit: tuple[FloatArray, IntArray] | None = None
    """The audited rows' held-out probabilities, and their classes."""

    @classmethod
    def of(cls, encoded: Training, raw: Any, encoding: Encoding) -> "Sample":
        n = len(encoded.y)
        rows = np.arange(n)
        if n > _SAMPLE:
            rows = np.sort(np.random.default_rng(0).choice(n, _SAMPLE, replace=False))
        wording = {
            name: Wording.of(column)
            for name, encoder in encoding.encoders.items()
            if not (is_frozen(encoder) or medium_of(encoder).in_files)
            and (column := raw[name].iloc[rows]).notna().any()
        }
        kept = replace(encoded, cache=None).take(rows)
        X = kept.X.copy().reset_index(drop=True) if is_frame(kept.X) else kept.X
        return cls(replace(kept, X=X), rows, wording)


def uncertainty_of(model: Any) -> "Uncertainty":
    check_is_fitted(model)
    if (kept := model.uncertainty_) is None:
        raise InputError(_TOO_OLD)
    if isinstance(kept, Sample):
        with holding_warnings(), using_threads(model.n_jobs):
            held_out = model.held_out_proba(kept.training, kept.rows)
        confidence, sets = model.confidence_[kept.rows], kept.training.y
        if model.label_noise_ and not sets.ballots:
            training = replace(kept.training, y=sets.within(mended(sets.mask, confidence)))
            kept = kept._replace(training=training)
        model.uncertainty_ = kept = Uncertainty.of(kept, held_out, confidence)
    assert isinstance(kept, Uncertainty)
    return kept


def take_audit(model: Any, held_out: FloatArray, answers: Answers) -> None:
    """Let the audited rows set the prediction sets' thresholds of a model that was just fitted."""
    rows = answers.audit & answers.settled & answers.audits_all
    if rows.any() and isinstance(sample := getattr(model, "uncertainty_", None), Sample):
        audit = held_out[rows], answers.allowed[rows].argmax(axis=1)
        model.uncertainty_ = sample._replace(audit=audit)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    thresholds: Thresholds
    wording: dict[str, Wording]
    """For each column of text whose encoder learns."""
    scaler: FeatureScaler | None
    """For the other features, if there are any."""
    reference: FloatArray | None
    """Distinct training rows, standardised."""

    @classmethod
    def of(cls, sample: Sample, held_out: FloatArray, confidence: FloatArray) -> Self:
        mask, wording = sample.training.y.mask, sample.wording
        # A row that allows every class would only repeat the model's own word.
        rows = informative if (informative := ~mask.all(axis=1)).any() else slice(None)
        odds = truth_odds(held_out[rows], mask[rows], confidence[rows])
        thresholds = Thresholds.estimate(held_out[rows], odds)
        thresholds = thresholds.with_audit(*sample.audit) if sample.audit else thresholds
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
            scaler = restore(FeatureScaler("standard", impute=True), scaler)
            scaler.check()
        thresholds = Thresholds(**values)
        if thresholds.shares.shape != (n_classes,) or (
            scaler and reference.shape[1] != scaler.width
        ):
            raise ValueError("its thresholds do not match it")
        return cls(thresholds, wording, scaler, reference)


def _without(X: Any, blocks: Container[str]) -> Any:
    return X[[name for name in X if block_of(name) not in blocks]] if blocks else X
