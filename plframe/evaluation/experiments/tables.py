"""What a comparison's tables say."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import pandas as pd

from plframe.evaluation.experiments.definition import Experiment
from plframe.evaluation.experiments.series import Series, count_outcomes
from plframe.evaluation.experiments.trials import SCORES
from plframe.evaluation.statistics import mean_and_std
from plframe.reports import Grid

_MARKS = {"win": " •", "loss": " ◦", "tie": ""}


def _spread(summary: dict[str, float] | None) -> str:
    return "failed" if summary is None else f"{summary['mean']:.3f} ± {summary['std']:.3f}"


def result_grids(experiment: Experiment, results: list[Series]) -> list[Grid]:
    def score(series: Series) -> str:
        text = _spread(mean_and_std(series.values(series.score)))
        return text + (_MARKS[series.test["outcome"]] if series.test else "")

    def seconds(series: Series) -> str:
        summary = mean_and_std(series.values("fit_seconds"))
        return "failed" if summary is None else f"{summary['mean']:.2f}"

    baseline = next(series.label for series in results if series.system == experiment.baseline)
    plain, corrected = count_outcomes(results, False), count_outcomes(results, True)
    legend = f" • and ◦: {baseline} is better or worse (paired t-test, 0.05)." if plain else ""
    found = []
    for name in ("accuracy", "covering_rate"):
        if chosen := [series for series in results if _score_of(results, series) == name]:
            caption = f"{name.replace('_', ' ').capitalize()}, mean ± std over folds.{legend}"
            rows = {str(series.problem): f"{series.rows_scored[name]:,}" for series in chosen}
            found.append(Grid(caption, _pivot(chosen, score, rows)))
    if plain:
        counts = [[n, *("/".join(map(str, c[n])) for c in (plain, corrected))] for n in plain]
        header = ["against", "paired t-test", "corrected resampled"]
        found.append(Grid(f"Win/tie/loss of {baseline}.", [header, *counts]))
    tuned = {system.name for system in experiment.systems if system.tune}
    if usual := [[str(s.problem), s.label, _usual(s)] for s in results if s.system in tuned]:
        found.append(Grid("What tuning chose most often.", [["data", "system", "values"], *usual]))
    found.append(Grid("Mean seconds for one fit.", _pivot(results, seconds)))
    failures = [
        [str(s.problem), s.label, f"{len(s.errors)} of {len(s.results)}", s.errors[0]]
        for s in results
        if s.errors
    ]
    if failures:
        found.append(Grid("Failures.", [["data", "system", "folds", "first error"], *failures]))
    return found


def _usual(series: Series) -> str:
    texts = [" ".join(f"{k}={v}" for k, v in each.items()) for each in series.values("chosen")]
    if not texts:
        return "failed"
    text, count = Counter(texts).most_common(1)[0]
    return f"{text} ({count} of {len(texts)} folds)"


def _score_of(results: list[Series], series: Series) -> str:
    """A failed series goes in the same table as the others on its data."""
    return max(other.score for other in results if other.problem is series.problem)


def _pivot(
    chosen: list[Series], text: Callable[[Series], str], scored: dict[str, str] | None = None
) -> list[list[str]]:
    """Problems down and systems across, or the other way if that is much narrower."""
    cells = {(str(series.problem), series.label): text(series) for series in chosen}
    cells |= {(problem, "rows scored"): count for problem, count in (scored or {}).items()}
    down, across = (list(dict.fromkeys(key[side] for key in cells)) for side in (0, 1))
    rows = [["data", *across], *([a, *(cells[a, b] for b in across)] for a in down)]
    if len(across) > max(len(down), 6):
        rows[0][0] = "system"
        return [list(row) for row in zip(*rows, strict=True)]
    return rows


def long_frame(summary: list[dict[str, Any]]) -> Any:
    rows = []
    for entry in summary:
        row = {key: entry[key] for key in ("data", "setting", "system")}
        for name in (*SCORES, "fit_seconds"):
            row |= {f"{name}_{part}": (entry[name] or {}).get(part) for part in ("mean", "std")}
        for key in ("baseline", "p_value", "outcome", "corrected_p_value", "corrected_outcome"):
            row[key] = (entry["test"] or {}).get(key)
        errors = entry["errors"]
        row |= {"failed_folds": len(errors), "error": errors[0] if errors else None}
        rows.append(row | {f"{name}_rows": n for name, n in entry["rows_scored"].items()})
    return pd.DataFrame(rows)
