"""Encoding once what no fit changes, so that no fold needs to repeat it."""

from dataclasses import replace
from typing import Any

from plframe.data import Dataset
from plframe.model.base import Model
from plframe.model.encoding.choosing import choose_encoders
from plframe.model.encoding.columns import is_frozen
from plframe.model.encoding.step import Encoding


def embedded(model: Any, data: Dataset) -> Dataset:
    """The data with what the model's frozen encoders make of it."""
    chosen = choose_encoders(data.X, model, 0) if isinstance(model, Model) else {}
    encoding = Encoding({name: each for name, each in chosen.items() if is_frozen(each)})
    if not encoding.encoders:
        return data
    X = encoding.fit_transform(data.X, 0)
    test = data.test and replace(data.test, X=encoding.transform(data.test.X))
    return replace(data, X=X, test=test)
