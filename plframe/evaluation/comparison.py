"""An experiment's results: summaries, significance tests, and files."""

import json
import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from plframe.composition import describe, versions
from plframe.errors import require, unknown
from plframe.evaluation.experiment import Experiment, Problem
from plframe.evaluation.scores import calibration_error
from plframe.evaluation.statistics import mean_and_std, outcome, paired_p_value
from plframe.evaluation.trials import SCORES
from plframe.io.atomic import write_text

FORMATS = (".csv", ".json", ".md", ".tex", ".html")


@dataclass(frozen=True, eq=False)
class Cell:
    problem: Problem
    system: str
    point: dict[str, Any]
    fold: int
    result: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Series:
    """All the folds of one system, at one grid point, on one problem."""

    problem: Problem
    system: str
    point: dict[str, Any]
    results: list[dict[str, Any]]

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


def check_format(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise unknown("result format", path.suffix, FORMATS)
    if path.suffix.lower() == ".html":
        require("matplotlib", "matplotlib", "An HTML report")


class Comparison:
    """What `compare` and `cross_validate` return. `print` it for the table."""

    def __init__(self, experiment: Experiment, cells: list[Cell]) -> None:
        self._experiment = experiment
        found: dict[tuple[int, str, str], Series] = {}
        for cell in cells:
            key = id(cell.problem), cell.system, repr(cell.point)
            series = found.setdefault(key, Series(cell.problem, cell.system, cell.point, []))
            series.results.append(cell.result)
        self._series = list(found.values())
        # Reversed, so that a baseline with a grid is represented by its first point.
        self._baselines = {
            series.problem: series
            for series in reversed(self._series)
            if series.system == experiment.baseline
        }

    def summary(self) -> list[dict[str, Any]]:
        """One entry for each data set, candidate setting, system and grid point.

        Each has `accuracy`, `covering_rate`, `disambiguation_accuracy` and `fit_seconds` as
        `{"mean", "std"}` or None, the baseline's `test` against it, its `folds` and its `errors`.
        """
        return [self._entry(series) for series in self._series]

    def _entry(self, series: Series) -> dict[str, Any]:
        pooled = series.outcomes()
        kept = (*SCORES, "fit_seconds", "n_train", "n_test", "chosen", "error")
        return {
            "data": series.problem.name,
            "setting": str(series.problem.setting or ""),
            "system": series.label,
            "parameters": series.point,
            **{name: mean_and_std(series.values(name)) for name in (*SCORES, "fit_seconds")},
            "calibration_error": pooled
            and calibration_error(pooled["confidence"], pooled["correct"]),
            "test": self._test(series),
            "errors": series.errors,
            "folds": [{key: r[key] for key in kept if key in r} for r in series.results],
        }

    def _test(self, series: Series) -> dict[str, Any] | None:
        baseline = self._baselines[series.problem]
        if series is baseline or series.errors or baseline.errors or len(series.results) < 2:
            return None
        first, second = baseline.values(series.score), series.values(series.score)
        overlap = sum(series.values("n_test")) / sum(series.values("n_train"))
        plain, corrected = paired_p_value(first, second), paired_p_value(first, second, overlap)
        return {
            "baseline": baseline.label,
            "score": series.score,
            "p_value": plain,
            "outcome": outcome(sum(first) - sum(second), plain),
            "corrected_p_value": corrected,
            "corrected_outcome": outcome(sum(first) - sum(second), corrected),
        }

    def win_tie_loss(self, corrected: bool = False) -> dict[str, tuple[int, int, int]]:
        """How often the baseline beats, ties with and loses to each system, at the 0.05 level."""
        found = defaultdict(list)
        for series in self._series:
            if test := self._test(series):
                found[series.label].append(test["corrected_outcome" if corrected else "outcome"])
        return {k: (v.count("win"), v.count("tie"), v.count("loss")) for k, v in found.items()}

    def to_dict(self) -> dict[str, Any]:
        """Everything that the JSON output holds."""
        experiment = self._experiment
        return {
            **{key: getattr(experiment, key) for key in ("title", "folds", "repeats", "seed")},
            "baseline": experiment.baseline,
            "systems": {
                system.name: {"composition": describe(system.model), "grid": system.grid}
                | ({"tune": system.tune, "tune_by": system.tune_by} if system.tune else {})
                for system in experiment.systems
            },
            "versions": {k: v for s in experiment.systems for k, v in versions(s.model).items()},
            "results": self.summary(),
            "win_tie_loss": self.win_tie_loss(),
            "corrected_win_tie_loss": self.win_tie_loss(corrected=True),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `.csv`, `.json`, `.md`, `.tex`, or an `.html` report with plots."""
        from plframe.evaluation import report, tables
        from plframe.io import write_table

        path = Path(path)
        check_format(path)
        writers = {
            ".json": lambda result: json.dumps(result.to_dict(), indent=2, default=str) + "\n",
            ".md": tables.markdown,
            ".tex": tables.latex,
            ".html": report.page,
        }
        if path.suffix.lower() == ".csv":
            write_table(tables.long_frame(self), path)
        else:
            write_text(path, writers[path.suffix.lower()](self))

    def __str__(self) -> str:
        from plframe.evaluation import tables

        return tables.plain(self)
