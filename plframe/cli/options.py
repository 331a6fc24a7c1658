"""Options that several commands share. A command takes a whole group as one parameter."""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from plframe import InputError, ReadOptions
from plframe.cli.console import results, session
from plframe.cli.help import GroupedCommand, show_all

_KEYWORD = inspect.Parameter.KEYWORD_ONLY


def option(text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


Source = Annotated[
    list[str],
    typer.Argument(metavar="DATA...", help="One or more files, a folder, or a data set's name."),
]
Seed = Annotated[
    int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="The seed of every random choice.")
]
Jobs = Annotated[int | None, option("Cores to use. By default, all.", "N", "--jobs", "-j")]
Json = Annotated[bool, option("Print JSON.", None, "--json")]
Quiet = Annotated[bool, option("Print only warnings and errors.", None, "--quiet", "-q")]
Verbose = Annotated[bool, option("Print every note, and what auto tried.", None, "--verbose", "-v")]
HelpAll = Annotated[
    bool, typer.Option("--help-all", callback=show_all, is_eager=True, help="Show every option.")
]
Report = Annotated[Path | None, option("Write a page with plots.", "FILE.html")]
Scheduler = Annotated[str | None, option("Spread the work over this Dask cluster.", "ADDRESS")]
Holdout = Annotated[float | None, option("In place of folds, test on this share.", "SHARE")]
Scores = Annotated[
    list[str] | None, option("A score, such as accuracy. Can be repeated.", "SPEC", "--score")
]
AnswerFiles = Annotated[
    list[Path] | None, option("A file of a reviewer's answers. Can be repeated.", "FILE")
]
FitRows = Annotated[int | None, option("Fit on a sample of this many rows: for large data.", "N")]
StoreFile = Annotated[Path | None, option("Keep all answers in this file, and use them.", "FILE")]
Ambiguate = Annotated[
    str | None, option("Add r false candidates to a share p of the rows: p=0.3,r=1.", "SETTING")
]


@dataclass(frozen=True)
class Stages:
    preset: Annotated[str | None, option("A named composition. Default: auto.", "NAME")] = None
    metric: Annotated[
        str | None, option("The distance: name, or name:key=value,key=value.", "SPEC")
    ] = None
    disambiguator: Annotated[str | None, option("How training rows are resolved.", "SPEC")] = None
    predictor: Annotated[
        str | None, option("How new rows are classified. See `plugins list`.", "SPEC")
    ] = None
    solver: Annotated[str | None, option("Finds the neighbours' weights.", "SPEC")] = None
    encoder: Annotated[
        list[str] | None, option("Makes features of text, pictures or sound.", "SPEC")
    ] = None
    aggregator: Annotated[
        str | None, option("How votes are weighed. See `plugins list`.", "SPEC")
    ] = None
    rounds: Annotated[int | None, option("Fit the metric this many times.", "N")] = None
    scale: Annotated[str | None, option("Feature scaling: standard, minmax or none.", "HOW")] = None
    geometry: Annotated[str | None, option("Distances: cosine or euclidean.", "HOW")] = None
    search: Annotated[str | None, option("Neighbours: auto, exact or approximate.", "HOW")] = None
    miss_rate: Annotated[
        float | None,
        option("The share of wrong labels; 0 changes none. Default: estimated.", "SHARE"),
    ] = None
    calibrate: Annotated[
        bool | None, option("Calibrate the confidence, as auto does.", None, "--calibrate")
    ] = None
    members: Annotated[
        list[str] | None, option("For auto: presets to try, or name=weight,... to blend.", "LIST")
    ] = None
    time_budget: Annotated[
        float | None, option("For auto: seconds to aim for in one fit.", "SECONDS")
    ] = None


class DataOptions(dict[str, Any]):
    """The reading options that were given. Their flags are made from `ReadOptions`."""

    @classmethod
    def flags(cls) -> Iterator[inspect.Parameter]:
        for flag in ReadOptions.flags(new_rows=cls is NewRowOptions):
            form: Any = (
                flag.type,
                option(flag.help, flag.metavar, f"--{flag.name.replace('_', '-')}"),
            )
            unset = False if flag.type is bool else None
            yield inspect.Parameter(flag.name, _KEYWORD, default=unset, annotation=Annotated[form])


class NewRowOptions(DataOptions):
    """Those that apply to rows to predict."""


def one_or_all(values: Any) -> Any:
    return values[0] if isinstance(values, list) and len(values) == 1 else values


@dataclass(frozen=True)
class TableOptions:
    output: Annotated[
        Path | None,
        option(
            "Write csv, tsv, xlsx, parquet or jsonl. Default: print CSV.", "FILE", "--output", "-o"
        ),
    ] = None
    min_confidence: Annotated[
        float, option("Leave the label empty below this confidence.", "P")
    ] = 0.0
    coverage: Annotated[
        float | None, option("Add a column of classes that holds the truth this often: 0.9.", "P")
    ] = None
    all_classes: Annotated[
        bool, option("Add the confidence in every class.", None, "--all-classes")
    ] = False
    escape_formulas: Annotated[
        bool, typer.Option(help="In CSV, put ' before text that a spreadsheet would run.")
    ] = True

    def keywords(self, as_json: bool) -> dict[str, Any]:
        if as_json and self.output is None:
            raise InputError("--json prints a summary, so the table needs a file: give -o.")
        return vars(self) | {"output": self.output or results.get()}


def register(
    app: typer.Typer, command: Callable[..., None], name: str | None = None, brief: bool = False
) -> None:
    """Add a command, with its groups spread into options and its errors reported.

    A `brief` one keeps its routine notes for `--verbose`.
    """
    groups: dict[str, tuple[Any, list[inspect.Parameter]]] = {}
    spread: list[inspect.Parameter] = []
    for key, parameter in inspect.signature(command).parameters.items():
        group = parameter.annotation
        if is_dataclass(group):
            groups[key] = group, [*inspect.signature(parameter.annotation).parameters.values()]
        elif group in (DataOptions, NewRowOptions):
            groups[key] = group, [*group.flags()]
        spread += groups[key][1] if key in groups else [parameter]
    if groups:  # They bring more options than most runs need.
        spread.append(inspect.Parameter("help_all", _KEYWORD, default=False, annotation=HelpAll))
    if brief:
        spread.append(inspect.Parameter("verbose", _KEYWORD, default=False, annotation=Verbose))
    spread.append(inspect.Parameter("context", _KEYWORD, annotation=typer.Context))
    spread.append(inspect.Parameter("quiet", _KEYWORD, default=False, annotation=Quiet))

    @functools.wraps(command)
    def run(context: Any, quiet: bool, verbose: bool = True, **values: Any) -> None:
        values.pop("help_all", None)
        for key, (group, members) in groups.items():
            given = {m.name: v for m in members if (v := values.pop(m.name)) not in (m.default, [])}
            for name in given.keys() & {"join", "embeddings"}:
                given[name] = one_or_all(given[name])
            values[key] = group(**given)
        with session(context.meta["words"], quiet, verbose):
            command(**values)

    vars(run)["__signature__"] = inspect.Signature([p.replace(kind=_KEYWORD) for p in spread])
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    app.command(name, cls=GroupedCommand)(run)
