"""`plframe compare`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from plframe.cli.console import show, show_json
from plframe.cli.options import (
    DataOptions,
    Holdout,
    Jobs,
    Json,
    Report,
    Scheduler,
    Scores,
    noted,
    option,
)
from plframe.cli.outputs import check_outputs, check_report
from plframe.errors import InputError, PlframeError
from plframe.registry import KINDS, literal, parameters_of, split_commas


def compare(
    sources: Annotated[
        list[str], typer.Argument(metavar="EXPERIMENT.toml | DATA...", help="What to run on.")
    ],
    *,
    preset: Annotated[list[str] | None, option("A system. Repeat it.", "NAME")] = None,
    encoder: Annotated[
        list[str] | None, option("For every system's text or pictures.", "SPEC")
    ] = None,
    ambiguate: Annotated[
        list[str] | None, option("A candidate setting, as p=0.3,r=1. Repeat it.", "SETTING")
    ] = None,
    grid: Annotated[
        list[str] | None, option("Report each value: predictor.n_neighbors=5,10.", "KEY=LIST")
    ] = None,
    tune: Annotated[
        list[str] | None, option("Choose a value inside each fold.", "KEY=LIST")
    ] = None,
    tune_by: Annotated[str | None, option("The score to tune by.", "SCORE")] = None,
    baseline: Annotated[str | None, option("Test against it. Default: the first.", "NAME")] = None,
    folds: Annotated[int | None, option("Default: the file's, or 10.", "N")] = None,
    repeats: Annotated[int | None, option("Default: the file's, or 1.", "N")] = None,
    holdout: Holdout = None,
    scores: Scores = None,
    seed: Annotated[int | None, option("Default: the file's, or 0.", "N")] = None,
    output: Annotated[
        list[Path] | None, option("csv, json, md or tex. Repeat it.", "FILE", "--output", "-o")
    ] = None,
    report: Report = None,
    figures: Annotated[Path | None, option("Write each figure as PDF and SVG.", "FOLDER")] = None,
    predictions: Annotated[Path | None, option("Write each fold's predictions.", "FILE")] = None,
    cache: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Where finished cells are kept.")
    ] = Path(".plframe-cache"),
    no_cache: Annotated[bool, option("Keep and reuse nothing.", None, "--no-cache")] = False,
    scheduler: Scheduler = None,
    options: DataOptions,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Compare systems on identical folds, with significance tests.

    Run it again to resume. It exits with 1 if any cell failed.

    \b
    Examples:
      plframe compare lost msrcv2 --preset ipal --preset pl-knn -o table.tex
      plframe compare digits --preset pl-knn --grid predictor.n_neighbors=1,5,25
      plframe compare experiment.toml --report report.html
    """
    from plframe.evaluation.experiments.comparison import check_format, figure_folder
    from plframe.evaluation.experiments.definition import read_experiment
    from plframe.evaluation.experiments.running import run_experiment
    from plframe.io.writing import check_table_format, write_table

    search = {"grid": grid, "tune": tune, "tune_by": tune_by}
    given: Any = sources[0]
    if any(source.lower().endswith(".toml") for source in sources):
        if len(sources) > 1:
            raise InputError("An experiment file names its own data and systems. Give it alone.")
        for key, value in {
            "preset": preset,
            "encoder": encoder,
            "ambiguate": ambiguate,
            **search,
            **options,
        }.items():
            if value:
                flag = key.replace("_", "-")
                raise InputError(f"--{flag} does not go with an experiment file: set it there.")
    elif not preset:
        raise InputError("Name the systems to compare, as in --preset ipal --preset pl-knn.")
    else:
        common = {
            key: value for key, value in (("tune_by", tune_by), ("encoder", encoder)) if value
        }
        systems = [
            {"name": p, "preset": p, "grid": _grid(grid, p), "tune": _grid(tune, p)} for p in preset
        ]
        data = [{"source": source, **options} for source in sources]
        given = {"data": data, "ambiguate": ambiguate, "systems": [s | common for s in systems]}
    check_report(report)
    for path in output or ():
        check_format(path)
    overrides = {"folds": folds, "repeats": repeats, "seed": seed, "baseline": baseline}
    experiment = read_experiment(given, overrides | {"holdout": holdout, "scores": scores or None})
    check_outputs([*(output or ()), report, predictions], experiment.files)
    if predictions:
        check_table_format(predictions)
    if figures:
        figure_folder(figures)
    for problem in experiment.problems:
        noted(problem.data)
    workers = -1 if jobs is None else jobs
    result = run_experiment(experiment, None if no_cache else cache, workers, scheduler)
    try:
        show_json(result.to_dict()) if as_json else show(str(result))
    finally:  # A closed pipe must not cost the files.
        for path in filter(None, (*(output or ()), report)):
            result.save(path)
        if predictions:
            write_table(result.predictions(), predictions)
        if figures:
            result.save_figures(figures)
    if failed := sum(len(series.errors) for series in result.series):
        raise PlframeError(f"{failed} of the cells failed. They are in no average.")


def _grid(entries: list[str] | None, preset: str) -> dict[str, list[Any]]:
    from plframe.model import assemble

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
    for entry in entries or ():
        key, equals, values = (part.strip() for part in entry.partition("="))
        if not equals:
            raise InputError(f"Expected key=value,value,... but found {entry!r}.")
        if key in grid:
            raise InputError(f"{key!r} is given twice. List its values once, with commas.")
        grid[key] = [read(key, text) for text in split_commas(values)]
    return grid
