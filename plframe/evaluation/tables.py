"""A comparison's tables, as plain text, Markdown, LaTeX and a data frame."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from plframe.evaluation.comparison import Comparison, Series
from plframe.evaluation.statistics import mean_and_std
from plframe.evaluation.trials import SCORES
from plframe.layout import aligned

_MARKS = {"win": " •", "loss": " ◦", "tie": ""}
_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "•": r"$\bullet$",
    "◦": r"$\circ$",
    "\n": " ",
}


@dataclass(frozen=True)
class Grid:
    caption: str
    rows: list[list[str]]
    """The header first."""


def spread(summary: dict[str, float] | None) -> str:
    return "failed" if summary is None else f"{summary['mean']:.3f} ± {summary['std']:.3f}"


def problem_name(series: Series) -> str:
    return f"{series.problem.name} {series.problem.setting or ''}".strip()


def grids(result: Comparison) -> list[Grid]:
    def score(series: Series) -> str:
        test = result._test(series)
        text = spread(mean_and_std(series.values(series.score)))
        return text + (_MARKS[test["outcome"]] if test else "")

    def seconds(series: Series) -> str:
        summary = mean_and_std(series.values("fit_seconds"))
        return "failed" if summary is None else f"{summary['mean']:.2f}"

    baseline = next(iter(result._baselines.values())).label
    plain, corrected = result.win_tie_loss(), result.win_tie_loss(corrected=True)
    legend = f" • and ◦: {baseline} is better or worse (paired t-test, 0.05)." if plain else ""
    found = []
    for name in ("accuracy", "covering_rate"):
        if chosen := [series for series in result._series if _score_of(result, series) == name]:
            caption = f"{name.replace('_', ' ').capitalize()}, mean ± std over folds.{legend}"
            found.append(Grid(caption, _pivot(chosen, score)))
    if plain:
        counts = [[n, *("/".join(map(str, c[n])) for c in (plain, corrected))] for n in plain]
        header = ["against", "paired t-test", "corrected resampled"]
        found.append(Grid(f"Win/tie/loss of {baseline}.", [header, *counts]))
    tuned = {system.name for system in result._experiment.systems if system.tune}
    if rows := [[problem_name(s), s.label, _usual(s)] for s in result._series if s.system in tuned]:
        found.append(Grid("What tuning chose most often.", [["data", "system", "values"], *rows]))
    found.append(Grid("Mean seconds for one fit.", _pivot(result._series, seconds)))
    failures = [
        [problem_name(s), s.label, f"{len(s.errors)} of {len(s.results)}", s.errors[0]]
        for s in result._series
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


def _score_of(result: Comparison, series: Series) -> str:
    """A failed series goes in the same table as the others on its data."""
    scores = {other.score for other in result._series if other.problem is series.problem}
    return max(scores)


def _pivot(chosen: list[Series], text: Callable[[Series], str]) -> list[list[str]]:
    """Problems down and systems across, or the other way if that is much narrower."""
    cells = {(problem_name(series), series.label): text(series) for series in chosen}
    down, across = (list(dict.fromkeys(key[side] for key in cells)) for side in (0, 1))
    rows = [["data", *across], *([a, *(cells[a, b] for b in across)] for a in down)]
    if len(across) > max(len(down), 6):
        rows[0][0] = "system"
        return [list(row) for row in zip(*rows, strict=True)]
    return rows


def plain(result: Comparison) -> str:
    return "\n\n".join(f"{grid.caption}\n{aligned(grid.rows)}" for grid in grids(result))


def markdown(result: Comparison) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_|<>\[\]&$])", r"\\\1", " ".join(text.split()))

    parts = []
    for grid in grids(result):
        header, *rows = (f"| {' | '.join(map(escaped, row))} |" for row in grid.rows)
        rule = "|---" * len(grid.rows[0]) + "|"
        parts.append("\n".join([escaped(grid.caption), "", header, rule, *rows]))
    return "\n\n".join(parts) + "\n"


def latex(result: Comparison) -> str:
    def escaped(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in text)

    lines = []
    for grid in grids(result):
        header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in grid.rows)
        lines += [r"\begin{table}", r"\centering", rf"\caption{{{escaped(grid.caption)}}}"]
        lines += [rf"\begin{{tabular}}{{{'l' * len(grid.rows[0])}}}", r"\hline", header, r"\hline"]
        lines += [*rows, r"\hline", r"\end{tabular}", r"\end{table}", ""]
    return "\n".join(lines)


def long_frame(result: Comparison) -> Any:
    import pandas as pd

    rows = []
    for entry in result.summary():
        row = {key: entry[key] for key in ("data", "setting", "system")}
        for name in (*SCORES, "fit_seconds"):
            row |= {f"{name}_{part}": (entry[name] or {}).get(part) for part in ("mean", "std")}
        for key in ("baseline", "p_value", "outcome", "corrected_p_value", "corrected_outcome"):
            row[key] = (entry["test"] or {}).get(key)
        errors = entry["errors"]
        rows.append(row | {"failed_folds": len(errors), "error": errors[0] if errors else None})
    return pd.DataFrame(rows)
