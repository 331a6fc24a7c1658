"""The job `compare`: an experiment from a file, a mapping or keywords, and its outputs."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from plframe.errors import InputError, tell_notes
from plframe.evaluation.experiments.comparison import Comparison, check_format, figure_folder
from plframe.evaluation.experiments.definition import read_experiment
from plframe.evaluation.experiments.running import run_experiment
from plframe.io.answers.protection import check_outputs
from plframe.io.writing import check_table_format, write_table
from plframe.keywords import DataSource, FilePath, ReadKeywords
from plframe.messages import on_command_line
from plframe.model import assemble
from plframe.model.encoding.choosing import listed
from plframe.registry import KINDS, literal, parameters_of, split_commas
from plframe.reports.page import check_report


def compare(
    experiment: "FilePath | Mapping[str, Any] | DataSource | Sequence[DataSource]",
    *,
    preset: str | Sequence[str] | None = None,
    encoder: str | Sequence[str] | None = None,
    ambiguate: str | Sequence[str] | None = None,
    grid: str | Sequence[str] | None = None,
    tune: str | Sequence[str] | None = None,
    tune_by: str | None = None,
    baseline: str | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    holdout: float | None = None,
    scores: Any = None,
    random_state: int | None = None,
    output: FilePath | Sequence[FilePath] | None = None,
    report: FilePath | None = None,
    figures: FilePath | None = None,
    predictions: FilePath | None = None,
    cache: FilePath | None = None,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[ReadKeywords],
) -> Comparison:
    """Run an experiment, as `plframe compare` does.

    Parameters
    ----------
    experiment : path or mapping; or data, or a list of data
        A TOML file, or a mapping with the same keys. In a mapping, a data entry's `source` can
        be a frame or a `Dataset`, a system any estimator, and a generator or a score a function.
    preset, encoder, ambiguate, grid, tune, tune_by, **options
        With data in place of an experiment: the systems, and how to read the data.
    baseline, folds, repeats, holdout, scores, random_state
        These replace the experiment's own.
    output, report, figures, predictions : path, optional
        Files to write, which are checked before the work starts.
    cache : path, optional
        A folder in which finished cells are kept and looked up.
    n_jobs : int, optional
        Worker processes. By default cells run one at a time, each on every core.
    scheduler : str, optional
        The address of a Dask scheduler to run on instead.

    Examples
    --------
    >>> result = compare({"data": "normal-uci", "systems": ["ipal", "pl-knn"], "folds": 3})
    >>> [entry["system"] for entry in result.summary()]
    ['ipal', 'pl-knn']
    """
    of_systems = {"encoder": encoder, "grid": grid, "tune": tune, "tune_by": tune_by}
    given = _described(listed(experiment), listed(preset), ambiguate, of_systems, dict(options))
    page, table = (None if each is None else Path(each) for each in (report, predictions))
    results = [Path(each) for each in listed(output)]
    check_report(page)
    for path in results:
        check_format(path)
    changes = {"folds": folds, "repeats": repeats, "seed": random_state, "baseline": baseline}
    planned = read_experiment(given, changes | {"holdout": holdout, "scores": scores or None})
    check_outputs([*results, page, table], planned.files)
    if table:
        check_table_format(table)
    if figures:
        figure_folder(figures)
    if on_command_line():
        tell_notes(each for problem in planned.problems for each in problem.data.findings)

    result = run_experiment(planned, None if cache is None else Path(cache), n_jobs, scheduler)
    for path in filter(None, (*results, page)):
        result.save(path)
    if table:
        write_table(result.predictions(), table)
    if figures:
        result.save_figures(figures)
    return result


def _described(
    sources: list[Any],
    presets: list[str],
    ambiguate: Any,
    of_systems: dict[str, Any],
    reading: dict[str, Any],
) -> Any:
    """The experiment's file, or a mapping with its keys."""
    if any(map(_is_experiment, sources)):
        if len(sources) > 1:
            raise InputError("An experiment file names its own data and systems. Give it alone.")
        others = (
            {"preset": presets, "ambiguate": ambiguate} | of_systems | dict.fromkeys(reading, True)
        )
        if name := next((name for name, value in others.items() if value), None):
            flag = name.replace("_", "-")
            raise InputError(f"--{flag} does not go with an experiment file: set it there.")
        return sources[0]
    if not presets:
        raise InputError("Name the systems to compare, such as ipal and pl-knn, with --preset.")
    systems = [
        {"name": preset, "preset": preset}
        | {key: _grid(listed(of_systems[key]), preset) for key in ("grid", "tune")}
        | {key: of_systems[key] for key in ("tune_by", "encoder") if of_systems[key]}
        for preset in presets
    ]
    data = [{"source": source, **reading} for source in sources]
    return {"data": data, "ambiguate": ambiguate, "systems": systems}


def _is_experiment(source: Any) -> bool:
    is_toml = isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".toml"
    return is_toml or isinstance(source, Mapping)


def _grid(entries: list[str], preset: str) -> dict[str, list[Any]]:
    model = assemble({"preset": preset}) if entries else None

    def read(key: str, text: str) -> Any:
        """As a spec would, where the preset's stage declares the parameter's type."""
        kind, _, name = key.partition("+")[0].replace("__", ".").partition(".")
        if kind in (*KINDS, "scale") and not name:
            return text
        stage = getattr(model, kind, None) if kind in KINDS else None
        declared = parameters_of(type(stage)).get(name)
        value = declared.parse(text) if declared else None
        return value if declared and declared.accepts(value) else literal(text)

    grid = {}
    for entry in entries:
        key, equals, values = (part.strip() for part in entry.partition("="))
        if not equals:
            raise InputError(f"Expected key=value,value,... but found {entry!r}.")
        if key in grid:
            raise InputError(f"{key!r} is given twice. List its values once, with commas.")
        grid[key] = [read(key, text) for text in split_commas(values)]
    return grid
