"""An experiment's results: summaries, significance tests, and files."""

import json
import os
from pathlib import Path
from typing import Any

import pandas as pd

from plframe.data.showing import as_html
from plframe.errors import InputError, require, unknown
from plframe.evaluation.experiments.definition import Experiment
from plframe.evaluation.experiments.report import figure_sections, report_page
from plframe.evaluation.experiments.scoring import SCORES
from plframe.evaluation.experiments.series import Series, count_outcomes
from plframe.evaluation.experiments.tables import (
    long_frame,
    prediction_frame,
    ranking,
    result_grids,
    shown_scores,
)
from plframe.evaluation.statistics import mean_and_std
from plframe.io import write_table
from plframe.model import calibration_error
from plframe.model.description import versions
from plframe.reports import latex, markdown, plain
from plframe.reports.page import save_figures
from plframe.runtime import write_text

FORMATS = (".csv", ".json", ".md", ".tex", ".html")


def check_format(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise unknown("result format", path.suffix, FORMATS)
    if path.suffix.lower() == ".html":
        require("matplotlib", "matplotlib", "An HTML report")


def figure_folder(folder: str | os.PathLike[str]) -> Path:
    require("matplotlib", "matplotlib", "Drawing figures")
    try:
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be made: {error.strerror}.") from error
    return folder


class Comparison:
    """What `compare` and `cross_validate` return. It shows as its table.

    Examples
    --------
    >>> from plframe.evaluation import compare
    >>> result = compare({"data": "normal-uci", "systems": ["pl-knn", "ipal"], "folds": 3})
    >>> sum(result.win_tie_loss()["ipal"])
    1
    """

    def __init__(self, experiment: Experiment, cells: list[tuple[Any, ...]]) -> None:
        self._experiment = experiment
        found: dict[tuple[int, str, str], Series] = {}
        for problem, system, point, fold, result in cells:
            key = id(problem), system, repr(point)
            found.setdefault(key, Series(problem, system, point, [], [])).results.append(result)
            found[key].folds.append(fold)
        self.series = list(found.values())
        # Reversed, so that a baseline with a grid is represented by its first point.
        baselines = {s.problem: s for s in self.series[::-1] if s.system == experiment.baseline}
        for series in self.series:
            series.test = series.against(baselines[series.problem])

    def summary(self) -> list[dict[str, Any]]:
        """One entry for each data set, candidate setting, system and grid point.

        Each has `accuracy`, `covering_rate`, `disambiguation_accuracy` and `fit_seconds` as
        `{"mean", "std"}` or None, the `rows_scored` for the first three, any further `scores`,
        the baseline's `test` against it, its `folds` and its `errors`.
        """
        return [self._entry(series) for series in self.series]

    def _entry(self, series: Series) -> dict[str, Any]:
        pooled = series.outcomes()
        error = pooled and calibration_error(pooled["confidence"], pooled["correct"])
        kept = (*SCORES, "fit_seconds", "n_train", "n_test", "chosen", "error", "scores")
        further = [each.name for each in self._experiment.scores if each.score is not None]
        return {
            "data": series.problem.name,
            "setting": str(series.problem.setting or ""),
            "system": series.label,
            "parameters": series.point,
            **{name: mean_and_std(series.values(name)) for name in (*SCORES, "fit_seconds")},
            "calibration_error": error,
            "scores": {name: mean_and_std(series.values(name)) for name in further},
            "rows_scored": series.rows_scored,
            "test": series.test,
            "errors": series.errors,
            "folds": [{key: r[key] for key in kept if key in r} for r in series.results],
        }

    def win_tie_loss(self, corrected: bool = False) -> dict[str, tuple[int, int, int]]:
        """How often the baseline beats, ties with and loses to each system, at the 0.05 level."""
        return count_outcomes(self.series, corrected)

    def ranks(self) -> dict[str, Any]:
        """For each score, over two or more problems: the systems' `mean_ranks`, the problems' `n`,
        and, for three or more systems, the `friedman` test with its `critical_difference`."""
        shown = shown_scores(self._experiment, self.series)
        return {each.name: found for each, chosen in shown if (found := ranking(each, chosen))}

    def predictions(self) -> pd.DataFrame:
        """A data frame with a row for each test row of each fold, for each system."""
        return prediction_frame(self.series)

    def save_figures(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write each of the report's figures into a folder, as PDF and SVG. Returns the paths."""
        return save_figures(figure_sections(self._experiment, self.series), figure_folder(folder))

    def to_dict(self) -> dict[str, Any]:
        """Everything that the JSON output holds."""
        experiment, protocol = self._experiment, self._experiment.protocol
        first = self.series[0]
        fixed = protocol.kind(first.problem.data) not in ("folds", "grouped folds")
        return {
            "title": experiment.title,
            "folds": max(len(first.folds) // protocol.repeats, 1) if fixed else protocol.folds,
            **{key: getattr(protocol, key) for key in ("repeats", "seed", "holdout")},
            "baseline": experiment.baseline,
            "systems": {
                system.name: {"composition": system.model.describe(), "grid": system.grid}
                | ({"tune": system.tune, "tune_by": system.tune_by} if system.tune else {})
                for system in experiment.systems
            },
            "versions": {k: v for s in experiment.systems for k, v in versions(s.model).items()},
            "results": self.summary(),
            "win_tie_loss": self.win_tie_loss(),
            "corrected_win_tie_loss": self.win_tie_loss(corrected=True),
            "ranks": self.ranks(),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `.csv`, `.json`, `.md`, `.tex`, or an `.html` report with plots."""
        path = Path(path)
        check_format(path)
        suffix, grids = path.suffix.lower(), result_grids(self._experiment, self.series)
        if suffix == ".csv":
            write_table(long_frame(self.summary()), path)
        elif suffix == ".json":
            write_text(path, json.dumps(self.to_dict(), indent=2, default=str) + "\n")
        elif suffix == ".html":
            write_text(path, report_page(self._experiment, self.series, self.to_dict()["versions"]))
        else:
            write_text(path, (markdown if suffix == ".md" else latex)(grids))

    def __repr__(self) -> str:
        return plain(result_grids(self._experiment, self.series))

    def _repr_html_(self) -> str:
        grids = result_grids(self._experiment, self.series)
        tables = (pd.DataFrame(grid.rows[1:], columns=grid.rows[0]) for grid in grids)
        return "".join(
            as_html(grid.caption, [], table, index=False)
            for grid, table in zip(grids, tables, strict=True)
        )
