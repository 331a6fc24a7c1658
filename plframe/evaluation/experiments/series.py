"""The results of one system on one problem, and its test against the baseline."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from plframe.evaluation.experiments.definition import Problem
from plframe.evaluation.experiments.trials import SCORES, is_labelled
from plframe.evaluation.statistics import outcome, paired_p_value


@dataclass(eq=False)
class Series:
    """All the folds of one system, at one grid point, on one problem."""

    problem: Problem
    system: str
    point: dict[str, Any]
    results: list[dict[str, Any]]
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
        train = self.problem.data
        test = train.test or train
        known = [0 if d.truth is None else int(pd.notna(d.truth).sum()) for d in (test, train)]
        covered = int(is_labelled(test.y).sum()) if test.candidates else known[0]
        return dict(zip(SCORES, (known[0], covered, known[1]), strict=True))

    def values(self, name: str) -> list[Any]:
        """A mean over the folds that happened to work would mislead: one failure voids all."""
        return [] if self.errors else [result[name] for result in self.results]

    def outcomes(self) -> dict[str, Any] | None:
        """Truth, prediction and confidence of the test rows of all folds."""
        if self.errors or "outcomes" not in self.results[0]:
            return None
        parts = [result["outcomes"] for result in self.results]
        pooled = {key: np.array([v for part in parts for v in part[key]]) for key in parts[0]}
        pooled["correct"] = pooled["truth"] == pooled["predicted"]
        return pooled if len(pooled["truth"]) else None

    def against(self, baseline: "Series") -> dict[str, Any] | None:
        if self is baseline or self.errors or baseline.errors or len(self.results) < 2:
            return None
        pairs = zip(baseline.values(self.score), self.values(self.score), strict=True)
        first, second = np.array([p for p in pairs if None not in p]).reshape(-1, 2).T.tolist()
        overlap = sum(self.values("n_test")) / sum(self.values("n_train"))
        plain, corrected = paired_p_value(first, second), paired_p_value(first, second, overlap)
        return {
            "baseline": baseline.label,
            "score": self.score,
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
