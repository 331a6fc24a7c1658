"""The results of one system on one problem, and its test against the baseline."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from plframe.data import class_indices
from plframe.evaluation.experiments.definition import Problem
from plframe.evaluation.experiments.protocol import Fold
from plframe.evaluation.experiments.scoring import SCORES, Wanted
from plframe.evaluation.statistics import outcome, paired_p_value


@dataclass(eq=False)
class Series:
    """All the folds of one system, at one grid point, on one problem."""

    problem: Problem
    system: str
    point: dict[str, Any]
    results: list[dict[str, Any]]
    folds: list[Fold]
    test: dict[str, Any] | None = None

    @property
    def label(self) -> str:
        return " ".join([self.system, *(f"{key}={value}" for key, value in self.point.items())])

    @property
    def errors(self) -> list[str]:
        return [result["error"] for result in self.results if "error" in result]

    @property
    def score(self) -> str:
        """What tables show and tests compare: accuracy if there are true labels."""
        known = all(result.get("accuracy", 0) is not None for result in self.results)
        return "accuracy" if known else "covering_rate"

    @property
    def rows_scored(self) -> dict[str, int]:
        """How many different rows each score rests on."""
        data = self.problem.data
        test = data.test or data.take(
            np.unique(np.concatenate([self._tested(f) for f in self.folds]))
        )
        train = data.take(np.unique(np.concatenate([fold.train for fold in self.folds])))
        found = [0 if d.truth is None else int(pd.notna(d.truth).sum()) for d in (test, train)]
        covered = int(test.y.voted.sum()) if test.candidates else found[0]
        return dict(zip(SCORES, (found[0], covered, found[1]), strict=True))

    def spread(self, name: str) -> str | None:
        """What a score's standard deviation is over. None if nothing could make it vary."""
        splits = len(self.folds) // (self.folds[-1].repeat + 1)
        if splits == 1:
            return "seeds" if len(set(self.values(name))) > 1 else None
        return "folds" if splits == len(self.folds) else "folds and seeds"

    def _tested(self, fold: Fold) -> Any:
        data = self.problem.data
        return np.arange((data.test or data).X.shape[0]) if fold.test is None else fold.test

    def values(self, name: str) -> list[Any]:
        """A mean over the folds that happened to work would mislead: one failure voids all."""
        return [] if self.errors else [(r["scores"] | r)[name] for r in self.results]

    def predictions(self) -> dict[str, Any] | None:
        """For the test rows of all folds: the fold, the row, and the predicted class's place."""
        if self.errors:
            return None
        rows = [self._tested(fold) for fold in self.folds]
        each = len(rows) // (self.folds[-1].repeat + 1)
        names = [fold.name or fold.number % each + 1 for fold in self.folds]
        return {
            "fold": np.repeat(names, [*map(len, rows)]),
            "repeat": np.repeat([fold.repeat for fold in self.folds], [*map(len, rows)]),
            "row": np.concatenate(rows),
            **{key: np.concatenate(self.values(key)) for key in ("predicted", "confidence")},
        }

    def outcomes(self) -> dict[str, Any] | None:
        """Those of the predictions that have a true label, with it."""
        data, found = self.problem.data, self.predictions()
        if found is None or (truth := (data.test or data).truth) is None:
            return None
        known = pd.notna(truth)[found["row"]]
        pooled = {key: values[known] for key, values in found.items()}
        pooled["truth"] = class_indices(truth, data.y.classes)[pooled["row"]]
        pooled["correct"] = pooled["truth"] == pooled["predicted"]
        return pooled if known.any() else None

    def against(self, baseline: "Series", wanted: Wanted | None = None) -> dict[str, Any] | None:
        if self is baseline or self.errors or baseline.errors:
            return None
        wanted = wanted or Wanted(self.score)
        name, sign = wanted.name, wanted.sign
        # Seeds on one split are not more evidence about the data, so they are averaged.
        repeats = self.folds[-1].repeat + 1
        both = np.array([baseline.values(name), self.values(name)], dtype=float)
        both = sign * both.reshape(2, repeats, -1).mean(axis=1)
        first, second = both[:, ~np.isnan(both).any(axis=0)].tolist()
        if len(first) < 2:
            return None
        overlap = sum(self.values("n_test")) / sum(self.values("n_train"))
        plain, corrected = paired_p_value(first, second), paired_p_value(first, second, overlap)
        return {
            "baseline": baseline.label,
            "score": name,
            "p_value": plain,
            "outcome": outcome(sum(first) - sum(second), plain),
            "corrected_p_value": corrected,
            "corrected_outcome": outcome(sum(first) - sum(second), corrected),
        }


def count_outcomes(series: list[Series], corrected: bool) -> dict[str, tuple[int, int, int]]:
    found = defaultdict(list)
    for each in series:
        if each.test:
            found[each.label].append(each.test["corrected_outcome" if corrected else "outcome"])
    return {k: (v.count("win"), v.count("tie"), v.count("loss")) for k, v in found.items()}
