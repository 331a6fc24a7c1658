"""Options that several commands share. A command takes a whole group as one parameter."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from plframe.cli.console import session
from plframe.errors import Notice, warn


def option(text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


Source = Annotated[str, typer.Argument(metavar="DATA", help="A file, or a data set's name.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Seed of all chance.")]
Jobs = Annotated[int | None, option("Cores to use. By default, all.", "N", "--jobs", "-j")]
Json = Annotated[bool, option("Print JSON.", None, "--json")]
Quiet = Annotated[bool, option("No progress or notes; warnings stay.", None, "--quiet", "-q")]
Report = Annotated[Path | None, option("Write a page with plots.", "FILE.html")]
Ambiguate = Annotated[
    str | None, option("Make candidate sets from the true labels, as in p=0.3,r=1.", "SETTING")
]


@dataclass(frozen=True)
class Stages:
    preset: Annotated[str | None, option("A named composition. Default: auto.", "NAME")] = None
    metric: Annotated[str | None, option("name, or name:key=value,key=value.", "SPEC")] = None
    disambiguator: Annotated[str | None, option("See `plframe plugins list`.", "SPEC")] = None
    predictor: Annotated[str | None, option("Stages left out are IPAL's.", "SPEC")] = None
    solver: Annotated[str | None, option("Finds the neighbours' weights.", "SPEC")] = None
    rounds: Annotated[int | None, option("Fit the metric this many times.", "N")] = None
    scale: Annotated[str | None, option("standard, minmax or none.", "HOW")] = None
    geometry: Annotated[str | None, option("cosine or euclidean.", "HOW")] = None
    search: Annotated[str | None, option("Neighbours: auto, exact or approximate.", "HOW")] = None
    miss_rate: Annotated[
        float | None, option("Share of sets that may miss the truth. Default: 0.", "SHARE")
    ] = None
    members: Annotated[
        list[str] | None, option("auto: presets to try, or name=weight,... to blend.", "LIST")
    ] = None
    time_budget: Annotated[float | None, option("auto: seconds for one fit.", "SECONDS")] = None

    def model(self, seed: int, jobs: int | None) -> Any:
        from plframe.composition import assemble
        from plframe.runtime import thread_count

        thread_count(jobs)
        members = ",".join(self.members) if self.members else None
        return assemble(asdict(self) | {"members": members}, seed, jobs)


@dataclass(frozen=True)
class FileOptions:
    id: Annotated[str | None, option("The column of ids.", "COLUMN", "--id")] = None
    item: Annotated[str | None, option("Long format: one vote a row.", "COLUMN")] = None
    features: Annotated[list[str] | None, option("Use only these as features.", "COLUMNS")] = None
    ignore: Annotated[list[str] | None, option("Leave these out.", "COLUMNS")] = None
    embeddings: Annotated[Path | None, option("Features beside the table.", "FILE.npy")] = None
    delimiter: Annotated[str | None, option("What separates the columns.", "CHAR")] = None
    decimal: Annotated[str | None, option("The decimal mark: . or ,", "CHAR")] = None
    encoding: Annotated[str | None, option("A text file's encoding.", "NAME")] = None
    sheet: Annotated[str | None, option("A workbook's sheet.", "NAME")] = None

    def paths(self, source: str) -> list[Path]:
        return [Path(source), *(value for value in vars(self).values() if isinstance(value, Path))]


@dataclass(frozen=True)
class DataOptions(FileOptions):
    candidates: Annotated[str | None, option("The candidate labels.", "COLUMN")] = None
    truth: Annotated[str | None, option("True labels. They only score.", "COLUMN")] = None
    indicators: Annotated[
        list[str] | None, option("A 0/1 column for each class: a,b,c or 'is_*'.", "COLUMNS")
    ] = None
    votes: Annotated[list[str] | None, option("A count for each class.", "COLUMNS")] = None
    annotators: Annotated[list[str] | None, option("A column an annotator.", "COLUMNS")] = None
    exclusions: Annotated[str | None, option("Classes that the row is not.", "COLUMN")] = None
    negation: Annotated[str | None, option("A prefix that excludes, as not.", "TEXT")] = None
    taxonomy: Annotated[Path | None, option("Coarse names and their classes.", "FILE")] = None
    classes: Annotated[list[str] | None, option("All the classes.", "NAMES")] = None
    blank: Annotated[list[str] | None, option("Labels that mean no answer.", "NAMES")] = None
    label_separator: Annotated[str | None, option("Between labels, or none.", "TEXT")] = None
    case_sensitive: Annotated[bool, option("Keep a and A apart.", None, "--case-sensitive")] = False
    categorical: Annotated[list[str] | None, option("Read as categories.", "COLUMNS")] = None
    groups: Annotated[str | None, option("Keep these rows in one fold.", "COLUMN")] = None

    def load(self, source: str, ambiguate: str | None, seed: int) -> Any:
        from plframe.datasets import load

        return noted(load(source, ambiguate=ambiguate, random_state=seed, **asdict(self)))


@dataclass(frozen=True)
class TableOptions:
    output: Annotated[
        Path | None,
        option("csv, tsv, xlsx, parquet or jsonl. Default: print CSV.", "FILE", "--output", "-o"),
    ] = None
    min_confidence: Annotated[float, option("Leave the label empty below this.", "P")] = 0.0
    all_classes: Annotated[bool, option("A confidence for each class.", None, "--all-classes")] = (
        False
    )
    escape_formulas: Annotated[
        bool, typer.Option(help="In CSV, put ' before text that a spreadsheet would run.")
    ] = True


def noted(data: Any) -> Any:
    for note in data.notes:
        warn(note, Notice)
    return data


def register(app: typer.Typer, command: Callable[..., None], name: str | None = None) -> None:
    """Add a command, with its groups spread into options and its errors reported."""
    groups: dict[str, Any] = {}
    spread: list[inspect.Parameter] = []
    for key, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[key] = parameter.annotation
            spread += inspect.signature(groups[key]).parameters.values()
        else:
            spread.append(parameter)
    keyword = inspect.Parameter.KEYWORD_ONLY
    spread.append(inspect.Parameter("quiet", keyword, default=False, annotation=Quiet))

    @functools.wraps(command)
    def run(quiet: bool, **values: Any) -> None:
        for key, group in groups.items():
            values[key] = group(**{n: values.pop(n) for n in inspect.signature(group).parameters})
        with session(quiet):
            command(**values)

    vars(run)["__signature__"] = inspect.Signature([p.replace(kind=keyword) for p in spread])
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    app.command(name)(run)
