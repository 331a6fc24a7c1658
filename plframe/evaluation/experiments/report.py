"""What a comparison's page shows. Each section has the figures that the results allow."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any, TypeAlias

import numpy as np

from plframe.evaluation.experiments.definition import Experiment
from plframe.evaluation.experiments.series import Series
from plframe.evaluation.experiments.tables import result_grids
from plframe.labelling.report import voter_sections
from plframe.reports import Grid, Section, plots, render_page

Figures: TypeAlias = Iterator[tuple[str, Any]]

_MOST_DETAILED = 12


def report_page(experiment: Experiment, series: list[Series], versions: dict[str, str]) -> str:
    protocol = f"{experiment.repeats} × {experiment.folds}-fold cross-validation"
    if all(problem.data.test is not None for problem in experiment.problems):
        protocol = "The file's own train/test split"
    # Systems that learn no metric would all show the same picture.
    mapped = [each for each in series if not each.errors and each.results[0]["pictures"]["after"]]
    mapped = mapped or [each for each in series if each.system == series[0].system]
    systems = [["system", "flags"], *([s.name, s.model.flags()] for s in experiment.systems)]
    notes = dict.fromkeys(text for problem in experiment.problems for text in problem.data.notes)
    used = ", ".join(f"{name} {version}" for name, version in versions.items())
    distinct = {problem.name: problem.data for problem in experiment.problems}
    sections = [
        Section("", result_grids(experiment, series), (), [f"{protocol}, seed {experiment.seed}."]),
        Section("Accuracy against ambiguity", figures=_against_ambiguity(series)),
        Section("Parameter sensitivity", figures=_sensitivity(series)),
        Section("Convergence", figures=_each(series, _convergence)),
        Section("The data before and after the metric", figures=_each(mapped, _projection)),
        Section("Confusion", figures=_each(series, _confusion)),
        Section("Reliability", figures=_each(series, _reliability)),
        *(section for data in distinct.values() for section in voter_sections(data)),
        Section("Method", [Grid("", systems)], paragraphs=[*notes, used]),
    ]
    return render_page(experiment.title, sections)


def _against_ambiguity(series: list[Series]) -> Figures:
    for key, symbol in (("epsilon", "ε"), ("p", "p")):
        points = []
        for each in series:
            values = asdict(each.problem.setting) if each.problem.setting else {}
            if (x := values.pop(key, None)) is not None:
                rest = [f"{k}={v}" for k, v in values.items() if v not in (None, "uniform")]
                points.append((", ".join([each.problem.name, *rest]), each.label, x, each))
        yield from _line_charts(points, symbol)


def _sensitivity(series: list[Series]) -> Figures:
    for key in dict.fromkeys(key for each in series for key in each.point):
        points = []
        for each in (each for each in series if key in each.point):
            rest = [f"{k}={v}" for k, v in each.point.items() if k != key]
            points.append((" ".join([each.system, *rest]), each.problem, each.point[key], each))
        yield from _line_charts(points, key)


def _line_charts(points: list[tuple[str, Any, Any, Series]], x_label: str) -> Figures:
    """Each point has its chart's title, its line's name, its x, and its results."""
    charts: dict[tuple[str, str], Any] = defaultdict(lambda: defaultdict(list))
    for title, name, x, each in points:
        charts[title, each.score][str(name)].append(
            (x, [v for v in each.values(each.score) if v is not None] or [np.nan])
        )
    for (title, score), named in charts.items():
        if max(map(len, named.values())) > 1:
            yield title, plots.lines(named, x_label, score.replace("_", " "))


def _each(series: list[Series], draw: Callable[[Series], Figures]) -> Figures:
    """Draw for the first grid point of each system and the first setting of each data set."""
    firsts: dict[tuple[str, str], Series] = {}
    for each in (each for each in series if not each.errors):
        firsts.setdefault((each.problem.name, each.system), each)
    for each in list(firsts.values())[:_MOST_DETAILED]:
        yield from ((f"{each.problem}, {each.label}: {title}", fig) for title, fig in draw(each))


def _convergence(series: Series) -> Figures:
    for kind, values in series.results[0]["pictures"]["curves"].items():
        y_label = "change in confidence" if kind == "disambiguator" else "loss"
        yield f"the {kind}, first fold", plots.curve(values, y_label)


def _projection(series: Series) -> Figures:
    pictures = series.results[0]["pictures"]
    panels = {f"{side} the metric": pictures[side] for side in ("before", "after")}
    panels = panels if pictures["after"] else {"the metric changes nothing": pictures["before"]}
    source = "resolved" if series.problem.data.truth is None else "true"
    title = f"two principal components, coloured by {source} class"
    yield title, plots.scatters(panels, pictures["labels"])


def _confusion(series: Series) -> Figures:
    if found := series.outcomes():
        yield plots.confusion(found["truth"], found["predicted"], series.problem.data.y.classes)


def _reliability(series: Series) -> Figures:
    if found := series.outcomes():
        yield plots.calibration(found["confidence"], found["correct"])
