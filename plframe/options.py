"""The choices a user can make about how a file is read: keywords, flags and experiment keys."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeAlias

from plframe.errors import InputError, unknown

Text: TypeAlias = str | None
Texts: TypeAlias = Sequence[str]
File: TypeAlias = str | os.PathLike[str] | None
Files: TypeAlias = File | Sequence[str | os.PathLike[str]]


class Help(NamedTuple):
    text: str
    takes: str | None = None
    new_rows: bool = False
    """Whether it also applies to rows to predict."""


class Flag(NamedTuple):
    name: str
    type: Any
    help: str
    metavar: str | None


@dataclass(frozen=True, eq=False)
class InMemory:
    """A frame or an array, where an option could also name a file."""

    value: Any


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keyword arguments of `read_data`. Each is also a flag, as `--label-separator`.

    Each field states its meaning, and the manual's page on data files has the details. Where
    several columns are meant, give a list, or one text with commas. `*` is a wildcard. In a matrix
    file, `candidates`, `truth`, `features` and `groups` name variables. `join` and `embeddings`
    can be lists, with a file for each batch; or a data frame and an array.

    Examples
    --------
    >>> ReadOptions(annotators=["rater*"], blank=["NA"]).annotators
    ['rater*']
    """

    candidates: Annotated[Text, Help("The column of labels, such as cat or cat|dog.", "COLUMN")] = (
        None
    )
    id: Annotated[Text, Help("The column of ids.", "COLUMN", True)] = None
    item: Annotated[Text, Help("With one vote in each row: the item voted on.", "COLUMN", True)] = (
        None
    )
    voter: Annotated[Text, Help("With one vote in each row: who voted.", "COLUMN")] = None
    probability: Annotated[
        Text, Help("With one vote in each row: how sure the voter was.", "COLUMN")
    ] = None
    join: Annotated[Files, Help("A table of the items that the votes are about.", "FILE")] = None
    annotators: Annotated[
        Texts, Help("One column for each annotator, such as 'rater*'.", "COLUMNS")
    ] = ()
    text: Annotated[Texts, Help("Columns of free text to learn from.", "COLUMNS")] = ()
    image: Annotated[Texts, Help("Paths of pictures, from the table's folder.", "COLUMNS")] = ()
    audio: Annotated[
        Texts, Help("Paths of recordings, from the table's folder.", "COLUMNS", True)
    ] = ()
    start: Annotated[
        Text, Help("With --audio: where each clip starts, in seconds.", "COLUMN", True)
    ] = None
    end: Annotated[
        Text, Help("With --audio: where each clip ends, in seconds.", "COLUMN", True)
    ] = None
    truth: Annotated[Text, Help("True labels, used only to score the result.", "COLUMN")] = None
    features: Annotated[Texts, Help("Use only these as features.", "COLUMNS", True)] = ()
    ignore: Annotated[Texts, Help("Do not use these columns as features.", "COLUMNS", True)] = ()
    keep: Annotated[Texts, Help("Copy these columns to the output.", "COLUMNS", True)] = ()
    embeddings: Annotated[
        Files, Help("An array with the features of each row.", "FILE.npy", True)
    ] = None
    indicators: Annotated[
        Texts, Help("One 0/1 column for each class, such as 'is_*'.", "COLUMNS")
    ] = ()
    votes: Annotated[Texts, Help("One column of vote counts for each class.", "COLUMNS")] = ()
    exclusions: Annotated[Text, Help("A column of classes that are ruled out.", "COLUMN")] = None
    negation: Annotated[Text, Help("A word that rules a class out, such as not.", "TEXT")] = None
    taxonomy: Annotated[File, Help("A table of coarse names and the classes in each.", "FILE")] = (
        None
    )
    classes: Annotated[Texts, Help("List all the classes, such as cat,dog.", "NAMES")] = ()
    blank: Annotated[Texts, Help("Labels that mean no answer.", "NAMES")] = ()
    label_separator: Annotated[
        Text, Help("What separates the labels in a cell, or none.", "TEXT")
    ] = None
    case_sensitive: Annotated[bool, Help("Do not merge spellings such as cat and Cat.")] = False
    categorical: Annotated[
        Texts, Help("Read these columns as categories, not numbers.", "COLUMNS")
    ] = ()
    groups: Annotated[Text, Help("Rows with the same value stay in one fold.", "COLUMN")] = None
    group_labels: Annotated[File, Help("A table of the labels found in each group.", "FILE")] = None
    group_rule: Annotated[
        Text,
        Help(
            "A group's rows use all its labels (complete), differ (distinct), or agree (same).",
            "RULE",
        ),
    ] = None
    class_descriptions: Annotated[File, Help("Words to use for each class's name.", "FILE")] = None
    no_class_names: Annotated[bool, Help("Do not learn from the classes' names.")] = False
    fold: Annotated[Text, Help("A column that gives each row's test fold.", "COLUMN")] = None
    reader: Annotated[Text, Help("The file's format, if it is not recognised.", "SPEC", True)] = (
        None
    )
    delimiter: Annotated[Text, Help("What separates the columns.", "CHAR", True)] = None
    decimal: Annotated[Text, Help("The decimal mark: . or ,", "CHAR", True)] = None
    encoding: Annotated[Text, Help("A text file's encoding.", "NAME", True)] = None
    sheet: Annotated[Text, Help("The sheet of a workbook to read.", "NAME", True)] = None

    @staticmethod
    def flags(new_rows: bool = False) -> list["Flag"]:
        """Each option's `name`, `type`, `help` and `metavar`; or those that apply to `predict`."""
        types = {Texts: list[str] | None, File: Path | None, Files: list[Path] | None}
        described = (
            (name, hint.__origin__, hint.__metadata__[0]) for name, hint in OPTIONS.items()
        )
        return [
            Flag(name, types.get(kind, kind), about.text, about.takes)
            for name, kind, about in described
            if not new_rows or about.new_rows or name in (*LABEL_OPTIONS, "join", "taxonomy")
        ]

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise unknown("decimal mark", self.decimal, ".,")
        layouts = [name for name in LAYOUTS if getattr(self, name)]
        if len(layouts) > 1:
            raise InputError(f"--{layouts[0]} and --{layouts[1]} both name the labels. Give one.")
        if self.group_rule not in (None, *GROUP_RULES):
            raise unknown("group rule", self.group_rule, GROUP_RULES)
        if self.group_labels and (self.item or self.join or {*layouts} - {"candidates"}):
            raise InputError(
                "--group-labels gives all the labels, and does not go with votes or --join."
            )
        for name in ("voter", "probability"):
            if getattr(self, name) and (self.annotators or self.votes):
                raise InputError(f"--{name} goes with one vote a row, and not with --{layouts[0]}.")


PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
GROUP_RULES = ("complete", "distinct", "same")
LAYOUTS = ("candidates", "indicators", "votes", "annotators")
OPTIONS: dict[str, Any] = ReadOptions.__annotations__
FILE_OPTIONS = [name for name, hint in OPTIONS.items() if hint.__origin__ in (File, Files)]


LABEL_OPTIONS = (
    *LAYOUTS,
    "item",
    "voter",
    "probability",
    "exclusions",
    "negation",
    "blank",
    "label_separator",
    "case_sensitive",
)
"""Those that a model remembers, to read the labels of new rows alike."""


NEED_ALL_ROWS = (
    *("item", "voter", "annotators", "votes", "join", "embeddings", "group_labels", "group_rule"),
    *("ambiguate", "store", "report", "voter_report", "use_labels"),
)
"""The options with which a file cannot be worked on in blocks, nor a folder file by file."""


def needing_all_rows(given: Mapping[str, Any]) -> str | None:
    """The flag of the first such option that has a value."""
    for name in NEED_ALL_ROWS:
        if is_in_memory(given.get(name)) or given.get(name):
            return "--" + name.replace("_", "-")
    return None


def is_in_memory(source: Any) -> bool:
    return isinstance(source, InMemory) or any(hasattr(source, each) for each in ("shape", "X"))


def paths_of(files: Any) -> list[Path]:
    """A folder of Parquet files stands for them. Any other folder is read as a whole."""
    if is_in_memory(files):
        return []
    one, found = isinstance(files, str | os.PathLike), []
    for path in map(Path, [files] if one else files or ()):
        found += parquet_files(path) or [path]
    return found


def parquet_files(folder: Path) -> list[Path]:
    """Those directly in it, less what Spark and the like hide. None if it has partitions."""
    inside = sorted(folder.glob("[!._]*")) if os.access(folder, os.X_OK) else []
    if any("=" in path.name and path.is_dir() for path in inside):
        return []
    return [path for path in inside if path.suffix.lower() in PARQUET_SUFFIXES]


def make_options(values: Mapping[str, Any]) -> ReadOptions:
    for name in values.keys() - OPTIONS:
        raise unknown("reading option", name, OPTIONS)
    return ReadOptions(
        **{k: _checked(k, value) for k, value in values.items() if value is not None}
    )


def _checked(name: str, value: Any) -> Any:
    kind = OPTIONS[name].__origin__
    if kind is bool:
        fits, expected = isinstance(value, bool), "true or false"
    elif kind == Texts:
        value = (value,) if isinstance(value, str) else value
        fits = isinstance(value, Collection) and all(isinstance(item, str) for item in value)
        expected = "text, or a list of texts"
    elif kind == Files and is_in_memory(value):
        return value if isinstance(value, InMemory) else InMemory(value)
    elif kind == Files and isinstance(value, list | tuple):
        fits, expected = all(isinstance(each, str | os.PathLike) for each in value), "paths"
    else:
        fits, expected = isinstance(value, str | os.PathLike), "text"
    if not fits:
        raise InputError(f"The reading option {name!r} must be {expected}, not {value!r}.")
    return value


def refuse_others(options: ReadOptions, allowed: Sequence[str], what: str) -> None:
    for name, value in vars(options).items():
        if value and name not in allowed:
            hint = (
                f" For {value} folds, compose takes --folds {value}."
                if name == "fold" and value.isdecimal()
                else ""
            )
            raise InputError(f"--{name.replace('_', '-')} does not apply to {what}.{hint}")
