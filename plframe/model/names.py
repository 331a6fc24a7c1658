"""Placing the classes' names among the rows, with the model's pretrained encoders."""

from typing import Any

import numpy as np

from plframe.arrays import FloatArray
from plframe.confidence.class_names import ClassNamePrior, name_logits, words_for
from plframe.confidence.similarity import Similarity
from plframe.confidence.spreading import LeaveOneOut
from plframe.data import CandidateSets, Dataset
from plframe.errors import holding_warnings, note, warn
from plframe.model.base import Model
from plframe.model.encoding.choosing import choose_encoders
from plframe.model.encoding.columns import Column
from plframe.model.training import seed_from
from plframe.registry.contracts import blaming, checked_points, medium_of

_IDLE = "The descriptions have no effect: they need --encoder sentence, or SigLIP."


def logits_from_names(model: Any, data: Dataset) -> FloatArray | None:
    """How near each row is to each class's name (n, q). None if the names cannot be placed."""
    encoders = _encoders_of_names(model, data)
    if data.descriptions and not encoders:
        warn("idle-descriptions", _IDLE)
    words = words_for(data.y.classes.tolist(), data.descriptions or {})
    if not words:
        return None
    found = []
    for name, encoder in encoders.items():
        column = Column(data.X[name], medium_of(encoder))
        with blaming("encoder", column.fit(encoder)):
            names = encoder.encode_names(words)
            if names is not None:
                found.append(name_logits(column.encode(encoder), checked_points(names, len(words))))
    return np.mean(found, axis=0) if found else None


def _encoders_of_names(model: Any, data: Dataset) -> dict[str, Any]:
    """By their columns."""
    if not isinstance(model, Model) or data.descriptions is None or not data.X.shape[1]:
        return {}
    with holding_warnings():
        encoders = choose_encoders(data.X, model, seed_from(model.random_state))
    return {name: each for name, each in encoders.items() if hasattr(each, "encode_names")}


def credible_prior(
    logits: FloatArray, sets: CandidateSets, similarity: Similarity
) -> ClassNamePrior | None:
    """None if the labels speak against the names."""
    prior = ClassNamePrior(logits, sets, LeaveOneOut(similarity))
    if not prior.credible:
        note("class-names", "The labels speak against the classes' names, so those are not used.")
        return None
    note("class-names", "The classes' names count too. --no-class-names leaves them out.")
    return prior
