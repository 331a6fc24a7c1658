"""The figures of a report. Each function yields (title, figure) for what the results allow."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from plframe.evaluation.comparison import Series
from plframe.evaluation.scores import calibration_error, reliability
from plframe.evaluation.tables import problem_name

Figures: TypeAlias = Iterator[tuple[str, Any]]
Lines: TypeAlias = dict[str, dict[str, list[tuple[Any, Series]]]]

_MOST_DETAILED = 12
_MOST_CLASSES = 30


def _axes(columns: int = 1, size: tuple[float, float] = (4.6, 3.4)) -> tuple[Any, Any]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(size[0] * columns, size[1]), layout="constrained")
    return figure, figure.subplots(1, columns)


def against_ambiguity(series: list[Series]) -> Figures:
    for name, symbol in (("epsilon", "ε"), ("p", "p")):
        panels: Lines = defaultdict(lambda: defaultdict(list))
        for each in series:
            values = asdict(each.problem.setting) if each.problem.setting else {}
            if values.get(name) is not None:
                rest = [
                    f"{k}={v}"
                    for k, v in values.items()
                    if k != name and v not in (None, "uniform")
                ]
                title = ", ".join([each.problem.name, *rest])
                panels[title][each.label].append((values[name], each))
        yield from _line_charts(panels, symbol)


def sensitivity(series: list[Series]) -> Figures:
    for key in dict.fromkeys(key for each in series for key in each.point):
        panels: Lines = defaultdict(lambda: defaultdict(list))
        for each in series:
            if key in each.point:
                rest = [f"{k}={v}" for k, v in each.point.items() if k != key]
                title = " ".join([each.system, *rest])
                panels[title][problem_name(each)].append((each.point[key], each))
        yield from _line_charts(panels, key)


def _line_charts(panels: Lines, x_label: str) -> Figures:
    for title, lines in panels.items():
        if max(map(len, lines.values())) < 2:
            continue
        figure, axes = _axes()
        xs = [x for points in lines.values() for x, _ in points]
        numeric = all(isinstance(x, Real) and not isinstance(x, bool) for x in xs)
        handles = []
        for index, points in enumerate(lines.values()):
            points = sorted(points, key=lambda point: point[0]) if numeric else points
            scores = [each.values(each.score) or [np.nan] for _, each in points]
            handles.append(
                axes.errorbar(
                    [x if numeric else str(x) for x, _ in points],
                    [np.mean(values) for values in scores],
                    [np.std(values) / np.sqrt(max(len(values) - 1, 1)) for values in scores],
                    marker="osD^v"[index % 5],
                    markersize=4,
                    elinewidth=0.6,
                )
            )
            axes.set_ylabel(points[0][1].score.replace("_", " ") + " ± standard error")
        positive = sorted(x for x in set(xs) if x > 0) if numeric else []
        if positive and positive[-1] >= 100 * positive[0]:
            axes.set_xscale("symlog", linthresh=positive[0])
            axes.xaxis.set_major_formatter("{x:g}")
            axes.set_xticks(sorted(set(xs))[:: -(-len(set(xs)) // 7)])
        axes.set_xlabel(x_label)
        axes.grid(alpha=0.25)
        figure.legend(handles, list(lines), loc="outside upper center", ncols=3, frameon=False)
        yield title, figure


def _each(draw: Callable[[Series], Figures]) -> Callable[[list[Series]], Figures]:
    """Draw for the first grid point of each system and the first setting of each data set."""

    def figures(series: list[Series]) -> Figures:
        firsts: dict[tuple[str, str], Series] = {}
        for each in series:
            if not each.errors:
                firsts.setdefault((each.problem.name, each.system), each)
        for each in list(firsts.values())[:_MOST_DETAILED]:
            name = f"{problem_name(each)}, {each.label}: "
            yield from ((name + title, figure) for title, figure in draw(each))

    return figures


@_each
def convergence(series: Series) -> Figures:
    for kind, curve in series.results[0]["pictures"]["curves"].items():
        figure, axes = _axes()
        axes.plot(curve)
        axes.set(
            xlabel="step", ylabel="change in confidence" if kind == "disambiguator" else "loss"
        )
        axes.grid(alpha=0.25)
        yield f"the {kind}, first fold", figure


def projections(series: list[Series]) -> Figures:
    """Systems that learn no metric would all show the same picture."""
    learned = [each for each in series if not each.errors and each.results[0]["pictures"]["after"]]
    return _projection(learned or [each for each in series if each.system == series[0].system])


@_each
def _projection(series: Series) -> Figures:
    pictures = series.results[0]["pictures"]
    sides = [side for side in ("before", "after") if pictures[side] is not None]
    figure, panels = _axes(len(sides), (3.6, 3.4))
    colours = np.array(pictures["labels"]) % 20
    colours = colours % 10 * 2 + colours // 10  # the palette's dark shades first
    for axes, side in zip(np.atleast_1d(panels), sides, strict=True):
        axes.scatter(*np.array(pictures[side]).T, c=colours, cmap="tab20", vmin=0, vmax=19, s=7)
        title = f"{side} the metric" if len(sides) > 1 else "the metric changes nothing"
        axes.set(title=title, xticks=[], yticks=[])
    source = "resolved" if series.problem.data.truth is None else "true"
    yield f"two principal components, coloured by {source} class", figure


@_each
def confusion(series: Series) -> Figures:
    if (outcomes := series.outcomes()) is None:
        return
    classes, known = series.problem.data.y.classes, outcomes["truth"] >= 0
    truth, predicted = outcomes["truth"][known], outcomes["predicted"][known]
    counts = np.zeros((len(classes), len(classes)), dtype=np.int32)
    np.add.at(counts, (truth, predicted), 1)
    totals = counts.sum(axis=1)
    shown = np.sort(np.argsort(-totals, kind="stable")[:_MOST_CLASSES])
    figure, axes = _axes(size=(5.4, 4.6))
    shares = counts[np.ix_(shown, shown)] / totals[shown, None].clip(1)
    figure.colorbar(
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1), label="share of the true class"
    )
    names = ["".join(filter(str.isprintable, str(name)))[:24] for name in classes[shown]]
    axes.set_xticks(range(len(shown)), names, rotation=90, fontsize=7)
    axes.set_yticks(range(len(shown)), names, fontsize=7)
    axes.set(xlabel="predicted", ylabel="true")
    yield "all folds" + f", the {len(shown)} largest classes" * (len(shown) < len(classes)), figure


@_each
def calibration(series: Series) -> Figures:
    if (outcomes := series.outcomes()) is None:
        return
    figure, axes = _axes(size=(3.8, 3.6))
    axes.plot([0, 1], [0, 1], color="grey", linewidth=0.8)
    axes.plot(*reliability(outcomes["confidence"], outcomes["correct"]).T[:2], marker="o")
    axes.set(xlabel="stated confidence", ylabel="accuracy")
    error = calibration_error(outcomes["confidence"], outcomes["correct"])
    yield f"calibration error {error:.3f}", figure


SECTIONS = {
    "Accuracy against ambiguity": against_ambiguity,
    "Parameter sensitivity": sensitivity,
    "Convergence": convergence,
    "The data before and after the metric": projections,
    "Confusion": confusion,
    "Reliability": calibration,
}
