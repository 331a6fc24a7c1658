"""What a comparison's page shows. Each section has the figures that the results allow."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from plframe.errors import InputError, note
from plframe.evaluation.experiments.definition import Experiment
from plframe.evaluation.experiments.scoring import Wanted
from plframe.evaluation.experiments.series import Series
from plframe.evaluation.experiments.tables import ranking, result_grids, shown_scores
from plframe.evaluation.statistics import mean_and_std
from plframe.labelling.report import voter_sections
from plframe.reports import Grid, Section, plots, render_page

Figures: TypeAlias = Iterator[tuple[str, Any]]

_MOST_DETAILED = 12
_AXES = {
    "epsilon": "chance that the false candidate is the partner, ε",
    "p": "share of rows with false candidates, p",
    "r": "false candidates in such a row, r",
    "probability": "chance that a false class is a candidate",
}
_WORDS = {"n_neighbors": "neighbours", "max_iter": "most steps", "n_estimators": "trees"}


def report_page(experiment: Experiment, series: list[Series], versions: dict[str, str]) -> str:
    ways = dict.fromkeys(experiment.protocol.in_words(each.data) for each in experiment.problems)
    protocol = f"Scored on {'; '.join(ways)}, seed {experiment.protocol.seed}."
    systems = [["system", "flags"], *([s.name, s.model.flags()] for s in experiment.systems)]
    notes = dict.fromkeys(text for problem in experiment.problems for text in problem.data.notes)
    used = ", ".join(f"{name} {version}" for name, version in versions.items())
    sections = [
        Section("", result_grids(experiment, series), (), [protocol]),
        *figure_sections(experiment, series),
        Section("Method", [Grid("", systems)], paragraphs=[*notes, used]),
    ]
    return render_page(experiment.title, sections)


def figure_sections(experiment: Experiment, series: list[Series]) -> list[Section]:
    drawn = [each for each in series if "pictures" in each.results[0]]
    # Systems that learn no metric would all show the same picture.
    mapped = [each for each in drawn if each.results[0]["pictures"]["after"]]
    mapped = mapped or [each for each in drawn if each.system == drawn[0].system]
    distinct = {problem.name: problem.data for problem in experiment.problems}
    shown = list(shown_scores(experiment, series))

    def by_score(draw: Callable[[Wanted, list[Series]], Figures]) -> Figures:
        for wanted, chosen in shown:
            usable = [each for each in chosen if mean_and_std(each.values(wanted.name))]
            yield from (
                (f"{title}, {wanted.words}", figure) for title, figure in draw(wanted, usable)
            )

    return [
        Section("Ranks", figures=by_score(_ranks)),
        Section("Against ambiguity", figures=by_score(_against_ambiguity)),
        Section("Parameter sensitivity", figures=by_score(_sensitivity)),
        Section(
            "Convergence",
            figures=_each([s for s in drawn if s.results[0]["pictures"]["curves"]], _convergence),
        ),
        Section("The data before and after the metric", figures=_each(mapped, _projection)),
        Section("Confusion", figures=_each(series, _confusion)),
        Section("Reliability", figures=_each(series, _reliability)),
        *(section for data in distinct.values() for section in voter_sections(data)),
    ]


def _ranks(wanted: Wanted, series: list[Series]) -> Figures:
    if not ((found := ranking(wanted, series)) and found["friedman"]):
        return
    try:
        figure = plots.critical_difference(
            found["mean_ranks"], found["friedman"]["critical_difference"]
        )
    except InputError as error:  # The other figures need only matplotlib.
        note("no-diagram", "{error}", error=error)
    else:
        yield "Critical differences", figure


def _against_ambiguity(wanted: Wanted, series: list[Series]) -> Figures:
    settings = [(each, each.problem.setting) for each in series if each.problem.setting]
    for key in dict.fromkeys(key for _, setting in settings for key in setting.values):
        points = []
        for each, setting in settings:
            if isinstance(x := (values := setting.values).pop(key, None), Real):
                rest = [f"{k}={v}" for k, v in values.items() if v not in (None, False, "uniform")]
                kind = [str(setting).partition(":")[0]] if ":" in str(setting) else []
                points.append((", ".join([each.problem.name, *kind, *rest]), each.label, x, each))
        yield from _line_charts(wanted, points, _AXES.get(key, _in_words(key)))


def _in_words(key: str) -> str:
    """`predictor.n_neighbors` is the predictor's neighbours."""
    *stage, name = re.split(r"\.|__", key.partition("+")[0])
    words = _WORDS.get(name, name.removeprefix("n_").replace("_", " "))
    return f"{words} of the {stage[0]}" if stage and "+" not in key else words


def _sensitivity(wanted: Wanted, series: list[Series]) -> Figures:
    maps: dict[str, dict[tuple[str, ...], float]] = defaultdict(dict)
    names, flat = {}, []
    for each in series:
        if len(varied := _varied(series, each)) != 2:
            flat.append(each)
            continue
        title, summary = f"{each.problem}, {each.system}", mean_and_std(each.values(wanted.name))
        maps[title][tuple(str(each.point[key]) for key in varied)] = (summary or {})["mean"]
        names[title] = [*map(_in_words, varied)]
    limits = _limits([value for cells in maps.values() for value in cells.values()], 0)
    for title, cells in maps.items():
        down, across = (_in_order(side) for side in zip(*cells, strict=True))
        table = pd.Series(cells).rename_axis(names[title]).unstack().loc[down, across]
        yield title, plots.heat_map(table, wanted.words, limits)
    for key in dict.fromkeys(key for each in flat for key in each.point):
        points = []
        for each in (each for each in flat if key in each.point):
            rest = [f"{k}={v}" for k, v in each.point.items() if k != key]
            points.append((" ".join([each.system, *rest]), each.problem, each.point[key], each))
        yield from _line_charts(wanted, points, _in_words(key))


def _in_order(values: tuple[str, ...]) -> list[str]:
    distinct = list(dict.fromkeys(values))
    try:
        return sorted(distinct, key=float)
    except ValueError:
        return distinct


def _varied(series: list[Series], one: Series) -> list[str]:
    points = [each.point for each in series if each.system == one.system]
    return [key for key in one.point if len({repr(point[key]) for point in points}) > 1]


def _limits(values: list[float], margin: float) -> tuple[float, float]:
    low, high = min(values, default=0), max(values, default=1)
    room = max(margin * (high - low), 1e-3)
    return low - room, high + room


def _line_charts(
    wanted: Wanted, points: list[tuple[str, Any, Any, Series]], x_label: str
) -> Figures:
    """Each point has its chart's title, its line's name, its x, and its results."""
    charts: dict[str, Any] = defaultdict(lambda: defaultdict(list))
    for title, name, x, each in points:
        charts[title][str(name)].append((x, [v for v in each.values(wanted.name) if v is not None]))
    charts = {title: named for title, named in charts.items() if max(map(len, named.values())) > 1}
    scores = [v for named in charts.values() for line in named.values() for _, v in line]
    ends = [
        np.mean(v) + side * np.std(v) / np.sqrt(max(len(v) - 1, 1))
        for v in scores
        for side in (-1, 1)
    ]
    for title, named in charts.items():  # They share one range, and so can be compared.
        yield title, plots.lines(named, x_label, wanted.words, _limits(ends, 0.05))


def _each(series: list[Series], draw: Callable[[Series], Figures]) -> Figures:
    """Draw for the first grid point of each system and the first setting of each data set."""
    firsts: dict[tuple[str, str], Series] = {}
    for each in (each for each in series if not each.errors):
        firsts.setdefault((each.problem.name, each.system), each)
    for each in list(firsts.values())[:_MOST_DETAILED]:
        yield from ((f"{each.problem}, {each.label}: {title}", fig) for title, fig in draw(each))


def _convergence(series: Series) -> Figures:
    for kind, (y_label, values) in series.results[0]["pictures"]["curves"].items():
        yield f"the {kind}, first fold", plots.curve(values, y_label)


def _projection(series: Series) -> Figures:
    pictures = series.results[0]["pictures"]
    panels = {f"{side} the metric": pictures[side] for side in ("before", "after")}
    panels = panels if pictures["after"] else {"the scaled features": pictures["before"]}
    source = "resolved" if series.problem.data.truth is None else "true"
    title = f"two principal components, coloured by {source} class"
    yield title, plots.scatters(panels, pictures["labels"])


def _confusion(series: Series) -> Figures:
    if found := series.outcomes():
        yield plots.confusion(found["truth"], found["predicted"], series.problem.data.y.classes)


def _reliability(series: Series) -> Figures:
    if found := series.outcomes():
        yield plots.calibration(found["confidence"], found["correct"])
