"""What a comparison's tables say."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from plframe.evaluation.experiments.definition import Experiment
from plframe.evaluation.experiments.scoring import SCORES, Wanted
from plframe.evaluation.experiments.series import Series, count_outcomes
from plframe.evaluation.statistics import friedman, mean_and_std, ranks
from plframe.reports import Grid
from plframe.reports.tables import Best

_MARKS = {"win": " •", "loss": " ◦", "tie": ""}


def shown_scores(
    experiment: Experiment, results: list[Series]
) -> Iterator[tuple[Wanted, list[Series]]]:
    """Those asked for; or else accuracy, and the covering rate for data with no true labels."""
    for wanted in experiment.scores:
        yield wanted, results
    for name in () if experiment.scores else ("accuracy", "covering_rate"):
        if chosen := [series for series in results if _score_of(results, series) == name]:
            yield Wanted(name), chosen


def mean_table(wanted: Wanted, results: list[Series]) -> Any:
    """Problems down and systems across, higher being better, if at least two of each are whole."""
    means: dict[str, dict[str, float | None]] = {}
    for series in results:
        summary = mean_and_std(series.values(wanted.name))
        means.setdefault(series.label, {})[str(series.problem)] = (
            wanted.sign * summary["mean"] if summary else None
        )
    table = pd.DataFrame(means, dtype=float).dropna(how="all").dropna(axis=1)
    return table if min(table.shape) > 1 else None


def ranking(wanted: Wanted, results: list[Series]) -> dict[str, Any] | None:
    if (table := mean_table(wanted, results)) is None:
        return None
    means = dict(zip(table.columns, ranks(table.to_numpy()).mean(axis=0).tolist(), strict=True))
    return {"mean_ranks": means, "n": len(table), "friedman": friedman(table.to_numpy())}


def _label(experiment: Experiment, name: str) -> str:
    return "tab:" + "-".join(re.findall("[a-z0-9]+", f"{experiment.title} {name}".lower()))


def _score_grid(experiment: Experiment, wanted: Wanted, results: list[Series]) -> Grid:
    baselines = {s.problem: s for s in results[::-1] if s.system == experiment.baseline}
    summaries = {series: mean_and_std(series.values(wanted.name)) for series in results}
    tests = {series: series.against(baselines[series.problem], wanted) for series in results}

    def rounded(series: Series) -> float:
        summary = summaries[series]
        return wanted.sign * round(summary["mean"], 3) if summary else -float("inf")

    def cell(series: Series) -> str:
        if (summary := summaries[series]) is None:
            return "failed" if series.errors else "–"
        text = f"{summary['mean']:.3f}"
        if series.spread(wanted.name):
            text += f" ± {summary['std']:.3f}"
        text += _MARKS[test["outcome"]] if (test := tests[series]) else ""
        rivals = [rounded(other) for other in results if other.problem is series.problem]
        return Best(text) if len(rivals) > 1 and rounded(series) == max(rivals) else text

    over = next(filter(None, (series.spread(wanted.name) for series in results)), None)
    caption = wanted.words[0].upper() + wanted.words[1:]
    if wanted.sign < 0:
        caption += " (lower is better)"
    caption += f", mean ± std over {over}." if over else "."
    if any(tests.values()):
        name = next(iter(baselines.values())).label
        caption += f" • and ◦: {name} is better or worse (paired t-test, 0.05)."
    rows = {str(s.problem): f"{s.rows_scored[wanted.rows_like]:,}" for s in results}
    return Grid(caption, _pivot(results, cell, rows), _label(experiment, wanted.name))


def _rank_grid(experiment: Experiment, wanted: Wanted, found: dict[str, Any]) -> Grid:
    caption = f"Mean rank by {wanted.words}, over {found['n']} problems."
    if test := found["friedman"]:
        caption += (
            f" Friedman test: statistic {test['statistic']:.1f}, p = {test['p_value']:.2g}. "
            f"Nemenyi's critical difference at 0.05 is {test['critical_difference']:.2f}."
        )
    order = sorted(found["mean_ranks"].items(), key=lambda pair: pair[1])
    rows = [[name, (Best if rank == order[0][1] else str)(f"{rank:.2f}")] for name, rank in order]
    return Grid(
        caption, [["system", "mean rank"], *rows], _label(experiment, f"{wanted.name} ranks")
    )


def result_grids(experiment: Experiment, results: list[Series]) -> list[Grid]:
    def seconds(series: Series) -> str:
        summary = mean_and_std(series.values("fit_seconds"))
        return "failed" if summary is None else f"{summary['mean']:.2f}"

    baseline = next(series.label for series in results if series.system == experiment.baseline)
    plain, corrected = count_outcomes(results, False), count_outcomes(results, True)
    shown = list(shown_scores(experiment, results))
    found = [_score_grid(experiment, wanted, chosen) for wanted, chosen in shown]
    found += [
        _rank_grid(experiment, w, ranked) for w, chosen in shown if (ranked := ranking(w, chosen))
    ]
    if plain:
        tested = dict.fromkeys(s.score.replace("_", " ") for s in results if s.test)
        by = f", by {' or '.join(tested)}" if experiment.scores else ""
        counts = [[n, *("/".join(map(str, c[n])) for c in (plain, corrected))] for n in plain]
        header, label = (
            ["against", "paired t-test", "corrected resampled"],
            _label(experiment, "wins"),
        )
        found.append(Grid(f"Win/tie/loss of {baseline}{by}.", [header, *counts], label))
    tuned = {system.name for system in experiment.systems if system.tune}
    if usual := [[str(s.problem), s.label, _usual(s)] for s in results if s.system in tuned]:
        rows = [["data", "system", "values"], *usual]
        found.append(Grid("What tuning chose most often.", rows, _label(experiment, "tuning")))
    found.append(
        Grid("Mean seconds for one fit.", _pivot(results, seconds), _label(experiment, "seconds"))
    )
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
        row |= {f"{name}_rows": n for name, n in entry["rows_scored"].items()}
        for name, found in entry["scores"].items():
            row |= {f"{name}_{part}": (found or {}).get(part) for part in ("mean", "std")}
        rows.append(row)
    return pd.DataFrame(rows)


def prediction_frame(results: list[Series]) -> Any:
    frames = []
    for series in results:
        if (found := series.predictions()) is None:
            continue
        data, rows = series.problem.data, found["row"]
        sample = None if data.test else series.problem.sample
        ids, truth = (data.test or data).ids, (data.test or data).truth
        names = {
            "data": series.problem.name,
            "setting": str(series.problem.setting or ""),
            "system": series.label,
        }
        columns = {
            "fold": found["fold"],
            "repeat": found["repeat"] + 1,
            "input_row": (rows if sample is None else sample[rows]) + 1,
            "id": None if ids is None else ids[rows],
            "label": data.y.classes[found["predicted"]].astype(object),
            "confidence": found["confidence"],
            "truth": None if truth is None else truth[rows].astype(object),
        }
        frames.append(pd.DataFrame(names | columns))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=["data"])
