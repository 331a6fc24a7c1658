"""`plframe compare`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from plframe.cli.console import show, show_json
from plframe.cli.options import DataOptions, Jobs, Json, Report, noted, option
from plframe.cli.outputs import check_outputs, check_report
from plframe.errors import InputError, PlframeError
from plframe.registry.hooks import KINDS


def compare(
    sources: Annotated[
        list[str], typer.Argument(metavar="EXPERIMENT.toml | DATA...", help="What to run on.")
    ],
    *,
    preset: Annotated[list[str] | None, option("A system. Repeat it.", "NAME")] = None,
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
    seed: Annotated[int | None, option("Default: the file's, or 0.", "N")] = None,
    output: Annotated[
        list[Path] | None, option("csv, json, md or tex. Repeat it.", "FILE", "--output", "-o")
    ] = None,
    report: Report = None,
    cache: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Where finished cells are kept.")
    ] = Path(".plframe-cache"),
    no_cache: Annotated[bool, option("Keep and reuse nothing.", None, "--no-cache")] = False,
    scheduler: Annotated[str | None, option("Run on this Dask cluster.", "ADDRESS")] = None,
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
    from plframe.evaluation.comparison import check_format
    from plframe.evaluation.experiment import read_experiment
    from plframe.evaluation.running import run

    reading = {key: value for key, value in asdict(options).items() if value}
    given: Any = sources[0]
    if any(source.lower().endswith(".toml") for source in sources):
        if len(sources) > 1 or preset or ambiguate or grid or tune or tune_by or reading:
            raise InputError("An experiment file names its own data and systems. Give it alone.")
    elif not preset:
        raise InputError("Name the systems to compare, as in --preset ipal --preset pl-knn.")
    else:
        search = {"grid": _grid(grid), "tune": _grid(tune), "tune_by": tune_by or "covering_rate"}
        given = {
            "data": [{"source": source, **reading} for source in sources],
            "ambiguate": ambiguate,
            "systems": [{"preset": name, **search} for name in preset],
        }
    check_report(report)
    for path in output or ():
        check_format(path)
    overrides = {"folds": folds, "repeats": repeats, "seed": seed, "baseline": baseline}
    experiment = read_experiment(given, overrides)
    check_outputs([*(output or ()), report], experiment.files)
    for problem in experiment.problems:
        noted(problem.data)
    result = run(experiment, None if no_cache else cache, -1 if jobs is None else jobs, scheduler)
    show_json(result.to_dict()) if as_json else show(str(result))
    for path in filter(None, (*(output or ()), report)):
        result.save(path)
    if failed := sum(len(series.errors) for series in result._series):
        raise PlframeError(f"{failed} of the cells failed. They are in no average.")


def _grid(entries: list[str] | None) -> dict[str, list[Any]]:
    from plframe.registry.parameters import literal
    from plframe.registry.specs import split_commas

    grid = {}
    for entry in entries or ():
        key, equals, values = entry.partition("=")
        if not equals or key.strip() in grid:
            raise InputError(f"Expected a new key=value,value,... but found {entry!r}.")
        grid[key.strip()] = [
            v if key.strip() in (*KINDS, "scale") else literal(v) for v in split_commas(values)
        ]
    return grid
