"""Plots of plain values. matplotlib loads with the first one."""

import math
import textwrap
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from plframe.arrays import BoolArray, FloatArray, IntArray, LabelArray
from plframe.errors import counted, require
from plframe.model import calibration_error, reliability

_MOST_CLASSES = 30
_MOST_NAMED_VOTERS = 30
_LEGEND_WIDTH = 46  # characters


def _axes(columns: int = 1, size: tuple[float, float] = (4.6, 3.4)) -> tuple[Any, Any]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(size[0] * columns, size[1]), layout="constrained")
    return figure, figure.subplots(1, columns)


def lines(
    named: dict[str, list[tuple[Any, list[float]]]],
    x_label: str,
    y_label: str,
    limits: tuple[float, float],
) -> Any:
    """A line for each name, through the mean and standard error of the scores at each x."""
    names = [textwrap.fill(name, _LEGEND_WIDTH) for name in named]
    # An entry's marker takes the room of about eight characters.
    columns = min(3, max(1, (_LEGEND_WIDTH + 8) // (max(map(len, names)) + 8)))
    rows = math.ceil(sum(name.count("\n") + 1 for name in names) / columns)
    figure, axes = _axes(size=(4.6, 3.2 + 0.21 * rows))
    xs = [x for points in named.values() for x, _ in points]
    numeric = all(isinstance(x, Real) and not isinstance(x, bool) for x in xs)
    handles = []
    for index, points in enumerate(named.values()):
        points = sorted(points, key=lambda point: point[0]) if numeric else points
        places = [x if numeric else str(x) for x, _ in points]
        errors = [np.std(v) / np.sqrt(max(len(v) - 1, 1)) for _, v in points]
        style = {"marker": "osD^v<>"[index % 7], "markersize": 4, "elinewidth": 0.6}
        handles.append(axes.errorbar(places, [np.mean(v) for _, v in points], errors, **style))
    positive = sorted(x for x in set(xs) if x > 0) if numeric else []
    if positive and positive[-1] >= 100 * positive[0]:
        axes.set_xscale("symlog", linthresh=positive[0])
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_xticks(sorted(set(xs))[:: math.ceil(len(set(xs)) / 7)])
    elif numeric and len(set(xs)) <= 9:
        axes.set_xticks(sorted(set(xs)))
    axes.set(xlabel=x_label, ylabel=f"{y_label} ± standard error", ylim=limits)
    axes.grid(alpha=0.25)
    figure.legend(handles, names, loc="outside upper center", ncols=columns, frameon=False)
    return figure


def heat_map(table: Any, label: str, limits: tuple[float, float]) -> Any:
    """Of a frame whose index and columns are named."""
    figure, axes = _axes(size=(2.2 + 0.55 * max(table.shape[1], 3), 1.3 + 0.4 * max(len(table), 4)))
    image = axes.imshow(
        table, cmap="viridis", vmin=limits[0], vmax=limits[1], aspect="auto", origin="lower"
    )
    for (row, column), value in np.ndenumerate(table.to_numpy()):
        dark = value < np.mean(limits)
        text = "" if np.isnan(value) else f"{value:.3f}"
        axes.text(
            column, row, text, ha="center", va="center", fontsize=7, color="w" if dark else "k"
        )
    axes.set_xticks(range(table.shape[1]), _short(table.columns))
    axes.set_yticks(range(len(table)), _short(table.index))
    axes.set(xlabel=table.columns.name, ylabel=table.index.name)
    figure.colorbar(image, label=label)
    return figure


def critical_difference(mean_ranks: dict[str, float], difference: float) -> Any:
    """Bars join the systems whose mean ranks differ by less than the critical difference."""
    posthocs = require("scikit_posthocs", "scikit-posthocs", "A critical-difference diagram")
    ranks = pd.Series(mean_ranks)
    apart = np.abs(np.subtract.outer(ranks.to_numpy(), ranks.to_numpy())) > difference
    figure, axes = _axes(size=(7.0, 1.2 + 0.2 * len(ranks)))
    p_values = pd.DataFrame(1.0 - apart, ranks.index, ranks.index)
    style: dict[str, Any] = {
        "label_fmt_left": "{label} ({rank:.2f})",
        "label_fmt_right": "({rank:.2f}) {label}",
    }
    style |= {
        "crossbar_props": {"linewidth": 3.5, "color": "C0"},
        "elbow_props": {"linewidth": 0.7},
    }
    posthocs.critical_difference_diagram(
        ranks, p_values, ax=axes, color_palette=dict.fromkeys(ranks.index, "0.15"), **style
    )
    low, high = axes.get_xlim()
    axes.set_xlim(low, max(high, low + 1.05 * difference))
    above = {"transform": axes.get_xaxis_transform(), "clip_on": False}
    height = 1 + 0.35 / (axes.get_position().height * figure.get_figheight())  # inches over it
    axes.plot(
        [low, low + difference],
        [height] * 2,
        "|-",
        color="0.15",
        gid="scale",
        scalex=False,
        scaley=False,
        **above,
    )
    axes.annotate(
        f"critical difference in mean rank: {difference:.2f}",
        (low, height),
        (0, 6),
        above["transform"],
        "offset points",
        fontsize=9,
        annotation_clip=False,
    )
    return figure


def curve(values: list[float], y_label: str) -> Any:
    figure, axes = _axes()
    axes.plot(values)
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="step", ylabel=y_label)
    axes.grid(alpha=0.25)
    return figure


def scatters(panels: dict[str, Any], labels: list[int]) -> Any:
    figure, row = _axes(len(panels), (3.6, 3.4))
    colours = np.array(labels) % 20
    colours = colours % 10 * 2 + colours // 10  # the palette's dark shades first
    for axes, (title, points) in zip(np.atleast_1d(row), panels.items(), strict=True):
        axes.scatter(*np.array(points).T, c=colours, cmap="tab20", vmin=0, vmax=19, s=7)
        axes.set(title=title, xticks=[], yticks=[])
    return figure


def confusion(truth: IntArray, predicted: IntArray, classes: LabelArray) -> tuple[str, Any]:
    counts = np.zeros((len(classes), len(classes)), dtype=np.int32)
    np.add.at(counts, (truth[truth >= 0], predicted[truth >= 0]), 1)
    totals = counts.sum(axis=1)
    shown = np.sort(np.argsort(-totals, kind="stable")[:_MOST_CLASSES])
    figure, axes = _axes(size=(5.4, 4.6))
    shares = counts[np.ix_(shown, shown)] / totals[shown, None].clip(1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(image, label="share of the true class")
    names = _short(classes[shown])
    axes.set_xticks(range(len(shown)), names, rotation=90, fontsize=7)
    axes.set_yticks(range(len(shown)), names, fontsize=7)
    axes.set(xlabel="predicted", ylabel="true")
    cut = f", the {len(shown)} largest classes" if len(shown) < len(classes) else ""
    return f"{counted(int(totals.sum()), 'prediction')} of all folds{cut}", figure


def calibration(confidence: FloatArray, correct: BoolArray) -> tuple[str, Any]:
    figure, axes = _axes(size=(3.8, 3.6))
    axes.plot([0, 1], [0, 1], color="grey", linewidth=0.8)
    axes.plot(*reliability(confidence, correct).T[:2], marker="o")
    axes.set(xlabel="stated confidence", ylabel="accuracy")
    error = calibration_error(confidence, correct)
    return f"calibration error {error:.3f}, on {counted(len(correct), 'prediction')}", figure


def histogram(values: FloatArray, x_label: str) -> Any:
    figure, axes = _axes()
    axes.hist(values, bins=20, range=(0, 1))
    axes.set(xlabel=x_label, ylabel="rows")
    return figure


def voters(report: Any) -> Iterator[tuple[str, Any]]:
    """From a voter report: the busiest voters by name, and then everyone."""
    named = report.nlargest(_MOST_NAMED_VOTERS, "votes").sort_values("accuracy")
    figure, axes = _axes(size=(5.0, 1.3 + 0.16 * len(named)))
    places, accuracy = np.arange(len(named)), named["accuracy"]
    reach = accuracy - named["low"], named["high"] - accuracy
    axes.errorbar(accuracy, places, xerr=reach, fmt="o", markersize=4, label="estimate")
    axes.plot(named["chance"], places, "|", color="grey", label="chance")
    axes.set_yticks(places, _short(named["voter"]), fontsize=7)
    axes.set(xlabel="accuracy, with its 95% interval", xlim=(0, 1))
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    yield "each voter" if len(named) == len(report) else f"the {len(named)} with most votes", figure
    figure, axes = _axes()
    axes.scatter(report["votes"], report["accuracy"], s=12, alpha=0.6)
    axes.set(xscale="log", xlim=(0.8, 2 * report["votes"].max()), xlabel="votes")
    axes.set(ylim=(0, 1), ylabel="estimated accuracy")
    axes.xaxis.set(major_formatter="{x:,.0f}", minor_formatter="")
    axes.grid(alpha=0.25)
    yield counted(len(report), "voter"), figure


def shares(table: Any) -> Any:
    """From one group's prevalence table: the commonest classes, counted and corrected."""
    shown = table.nlargest(_MOST_CLASSES, "counted").sort_index()[::-1]
    figure, axes = _axes(size=(5.0, 1.3 + 0.24 * len(shown)))
    places, share = np.arange(len(shown)), shown["share"]
    axes.barh(places, shown["counted"], 0.6, color="0.82", label="counted labels")
    if share.notna().any():
        reach = (share - shown["low"]).clip(0), (shown["high"] - share).clip(0)
        axes.errorbar(share, places, xerr=reach, fmt="o", capsize=3, label="audited, 95% interval")
    axes.set_yticks(places, _short(shown["class"]))
    axes.set(xlabel="share of the rows", xlim=(0, None))
    axes.xaxis.set_major_formatter("{x:.0%}")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def _short(names: Iterable[Any]) -> list[str]:
    return ["".join(filter(str.isprintable, str(name)))[:24] for name in names]
