"""The tables and figures that go into a paper."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from helpers import blobs, cli, write
from plframe import PartialLabelClassifier
from plframe.evaluation import compare
from plframe.evaluation.statistics import friedman
from plframe.io import Dataset
from plframe.reports import plots
from plframe_builtins.predictors.knn import KNN

SOURCES = [
    {"source": Dataset(*blobs(spread=3, seed=seed)), "name": f"set_{seed} & 5% λ≤"}
    for seed in range(3)
]


def error_rate(truth, predicted):
    return (truth != predicted).mean()


error_rate.lower_is_better = True


@pytest.fixture(scope="module")
def result():
    scores = ["accuracy", "transductive accuracy", error_rate]
    systems = ["ipal", "pl-knn", "clpl", "sure"]
    return compare({"data": SOURCES, "systems": systems, "folds": 3, "scores": scores})


def figures(**experiment):
    """The words in each figure, by its file's name."""
    paths = compare({"data": SOURCES[:1], "folds": 2} | experiment).save_figures("figures")
    assert all(p.read_bytes().startswith(b"%PDF") for p in paths if p.suffix == ".pdf")
    assert sorted(paths) == sorted(Path("figures").iterdir())
    texts = {p.stem: p.read_text("utf-8") for p in paths if p.suffix == ".svg"}
    return {name: re.findall(r"<text[^>]*>([^<]*)<", text) for name, text in texts.items()}


def named(found, word):
    return [words for name, words in found.items() if word in name]


def test_each_score_has_a_table_with_its_best_values_in_bold(result):
    result.save("t.tex")
    tables = Path("t.tex").read_text().split(r"\begin{table}")[1:]
    labels = [re.search(r"\\label\{(.*)\}", table)[1] for table in tables]
    assert len(set(labels)) == len(labels) and all(r"\toprule" in table for table in tables)
    for table, best in zip(tables, (max, max, min), strict=False):
        rows = [line for line in table.splitlines() if line.startswith("set")]
        assert len(rows) == 3
        for row in rows:
            means = re.findall(r"(\\textbf\{)?(\d\.\d+) \$\\pm", row)
            top = best(mean for _, mean in means)
            assert [bool(bold) for bold, _ in means] == [mean == top for _, mean in means]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(result):
    result.save("t.tex")
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    write("paper.tex", preamble + r"\begin{document}\input{t}\end{document}")
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_ranks(result):
    means = np.reshape([each["accuracy"]["mean"] for each in result.summary()], (3, 4))
    expected = stats.rankdata(-means.round(9), axis=1).mean(axis=0).tolist()
    for name in ("accuracy", "error_rate"):
        assert [*result.ranks()[name]["mean_ranks"].values()] == pytest.approx(expected)


def test_friedman_and_nemenyi_by_hand():
    """Four systems in one order on 14 data sets. Demšar (2006) has a difference of 1.25."""
    found = friedman(np.tile([0.1, 0.2, 0.3, 0.4], (14, 1)))
    assert found["statistic"] == pytest.approx(14 * 3)
    assert found["critical_difference"] == pytest.approx(1.25, abs=0.005)
    assert friedman(np.ones((5, 4))) is None
    # On two data sets, no ranks can differ by the critical difference.
    assert friedman(np.tile([0.1, 0.2, 0.3], (2, 1))) is None
    assert friedman(np.tile([0.1, 0.2, 0.3], (3, 1)))["critical_difference"] < 2


@pytest.mark.slow
def test_the_critical_difference_diagram_names_each_system():
    found = figures(data=SOURCES, systems=["ipal", "pl-knn", "clpl"])
    (words,) = named(found, "critical")
    assert all(any(name in word for word in words) for name in ("ipal", "pl-knn", "clpl"))


def test_a_grid_of_two_parameters_is_a_heat_map():
    grid = {"disambiguator.alpha": [0.5, 0.9], "predictor.n_neighbors": [3, 5, 9]}
    (words,) = named(figures(systems={"preset": "ipal", "grid": grid}), "sensitivity")
    assert {"alpha of the disambiguator", "neighbours of the predictor", "accuracy"} <= set(words)


def test_only_what_varies_is_plotted_and_on_one_range():
    data = [{"source": Dataset(*blobs(q=4, spread=s)), "name": f"s{s}"} for s in (1, 4)]
    found = figures(data=data, systems="pl-knn", ambiguate={"p": 0.5, "r": [1, 2]})
    easy, hard = named(found, "ambiguity")
    assert easy == hard and "false candidates in such a row, r" in easy


@pytest.mark.parametrize(("count", "length"), [(2, 4), (15, 10), (12, 40), (4, 120)])
def test_a_legend_fits_and_leaves_room_for_the_plot(count, length):
    points = [(1, [0.5, 0.6]), (2, [0.4, 0.5])]
    names = [f"{n} {'alpha=0.5, ' * length}"[:length] for n in range(count)]
    figure = plots.lines(dict.fromkeys(names, points), "r", "accuracy", (0, 1))
    figure.draw_without_rendering()
    legend, axes = figure.legends[0].get_window_extent(), figure.axes[0].bbox
    assert 0 <= legend.x0 < legend.x1 <= figure.bbox.x1 and legend.y0 >= axes.y1
    assert axes.height > 2.3 * figure.dpi


class Descending(KNN):
    def fit(self, space, confidence):
        self.loss_curve_ = [3.0, 2.0, 1.5]
        return super().fit(space, confidence)


def test_a_plugins_curve_is_called_a_loss():
    found = figures(systems=PartialLabelClassifier(predictor=Descending()))
    (own,), (ipal,) = named(found, "the-predictor"), named(found, "the-disambiguator")
    assert "loss" in own and "change in confidence" not in own and "change in confidence" in ipal


def test_outputs_are_checked_before_the_work():
    write("taken", "")
    command = "compare", "digits", "--preset", "ipal"
    assert "taken" in cli(*command, "--figures", "taken", code=2).stderr
    assert ".csv" in cli(*command, "--predictions", "p.xls", code=2).stderr
    assert not list(Path().glob(".plframe-cache/*.json"))
