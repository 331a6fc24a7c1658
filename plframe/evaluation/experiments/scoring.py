"""The scores that an experiment asks for."""

import re
import secrets
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from plframe.arrays import FloatArray, LabelArray
from plframe.data import Dataset, class_indices
from plframe.errors import InputError, listing, warn
from plframe.evaluation.scores import SCORERS
from plframe.registry import build, contracts, registry, spec_of
from plframe.registry.sources import code_of
from plframe.registry.specs import function_name, is_plain

SCORES = ("accuracy", "covering_rate", "disambiguation_accuracy")
"""Every trial has these."""
_ALIASES = {"transductive_accuracy": "disambiguation_accuracy"}


class Wanted(NamedTuple):
    name: str
    score: Any = None
    """None for one of `SCORES`."""

    @classmethod
    def parse(cls, given: Any) -> "Wanted":
        given = given.__name__ if given in SCORERS.values() else given
        if isinstance(given, str):
            key = given.replace("-", "_").replace(" ", "_")
            if (key := _ALIASES.get(key, key)) in SCORES:
                return cls(key)
            own = {"approximated_accuracy", "log_likelihood"}
            return cls(given, build("score", key.replace("_", "-") if key in own else given))
        if hasattr(given, "score"):
            return cls(spec_of("score", given), given)
        if not callable(given):
            raise InputError(
                f"A score is a name, a spec, an instance or a function; not {given!r}."
            )
        name = function_name(given)
        return cls(name + (" (function)" if name in SCORES else ""), given)

    @property
    def words(self) -> str:
        name, _, values = self.name.partition(":")
        return re.sub("[-_]", " ", name) + (f" ({values.replace(',', ', ')})" if values else "")

    @property
    def rows_like(self) -> str:
        """Which of `SCORES` rests on the same rows."""
        if self.score is None:
            return self.name
        return "accuracy" if "truth" in contracts.score_inputs(self.score) else "covering_rate"

    def tell_if_idle(self, data: Dataset) -> None:
        if self.rows_like != "covering_rate" and data.truth is None and not data.test:
            wording = "{score} needs true labels, and {name} has none: see --truth."
            warn("no-truth", wording, score=self.name, name=data.name)

    @property
    def sign(self) -> int:
        """As in scikit-learn, a name that ends in "loss" or "error" is better low."""
        by_name = re.search(r"(^|[-_])(loss|error)(:|$)", self.name)
        return -1 if getattr(self.score, "lower_is_better", by_name) else 1

    @property
    def recipe(self) -> Any:
        """No version vouches for unregistered code, so its results are never found again."""
        entry = registry().entry_of("score", self.score)
        if entry is None or not is_plain("score", self.score):
            return secrets.token_hex()
        return self.name, spec_of("score", self.score, defaults=True), code_of(self.score)

    def of(self, test: Dataset, classes: LabelArray, proba: FloatArray) -> float | None:
        """None if the test rows lack what it needs."""
        needs, rows = contracts.score_inputs(self.score), np.ones(len(proba), bool)
        given = {"predicted": classes[proba.argmax(axis=1)], "proba": proba}
        if "truth" in needs:
            if test.truth is None:
                return None
            given["truth"], rows = test.truth, pd.notna(test.truth)
        if "candidates" in needs:
            if test.candidates is None:
                return None
            columns = class_indices(classes, test.y.classes)
            given["candidates"], rows = (
                test.y.mask[:, columns] & (columns >= 0),
                rows & test.y.voted,
            )
        if not rows.any():
            return None
        given = {name: values[rows] for name, values in given.items()} | {"classes": classes}
        if "truth" in given:
            given["truth"] = np.array(given["truth"].tolist())
        with contracts.blaming("score", self.score):
            return contracts.scored(self.score, given)


def parse_scores(given: Any) -> list[Wanted]:
    wanted = [
        Wanted.parse(each) for each in (given if isinstance(given, list | tuple) else [given])
    ]
    if len({each.name for each in wanted}) < len(wanted):
        raise InputError(f"Two scores have one name: {listing(each.name for each in wanted)}.")
    return wanted
