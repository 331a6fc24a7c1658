"""The choices a user can make about how a file is read."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from typing import Any

from plframe.errors import InputError, unknown


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keyword arguments of `read_data`. Each is also a flag, as `--label-separator`.

    Where several columns are meant, give a list, or one text with commas. `*` is a wildcard.

    Attributes
    ----------
    candidates : str
        The column, or variable, of candidate labels.
    truth : str
        The column, or variable, of true labels.
    id : str
        The column of ids.
    groups : str
        The column, or variable, whose rows must stay together in a fold.
    features : columns
        Use only these columns, or this variable, as features.
    ignore : columns
        Leave these out.
    categorical : columns
        Treat these as categories, even if they hold numbers.
    indicators : columns
        One 0/1 column for each class.
    votes : columns
        One column of vote counts for each class.
    annotators : columns
        One column of labels for each annotator.
    item : str
        Long format: rows with the same value here are votes on one item.
    exclusions : str
        A column of classes that the row is not.
    negation : str
        A prefix, such as "not ", that marks an exclusion inside a label cell.
    taxonomy : path
        A table or JSON object that expands coarse names to classes.
    classes : names
        All the classes. Any other label is then an error.
    blank : names
        Labels, such as "NA", that mean no answer.
    label_separator : str
        What separates labels in a cell; "none", "space" and "newline" are understood.
    case_sensitive : bool
        Keep names apart that differ only in case.
    embeddings : path
        A `.npy` of features, one row for each row or item of the table.
    delimiter : str
        What separates a text file's columns; "tab" and "space" are understood.
    decimal : {".", ","}
        The decimal mark.
    encoding : str
        A text file's encoding.
    sheet : str
        The sheet of a workbook.
    """

    candidates: str | None = None
    truth: str | None = None
    id: str | None = None
    groups: str | None = None
    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    indicators: Sequence[str] = ()
    votes: Sequence[str] = ()
    annotators: Sequence[str] = ()
    item: str | None = None
    exclusions: str | None = None
    negation: str | None = None
    taxonomy: str | os.PathLike[str] | None = None
    classes: Sequence[str] = ()
    blank: Sequence[str] = ()
    label_separator: str | None = None
    case_sensitive: bool = False
    embeddings: str | os.PathLike[str] | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise unknown("decimal mark", self.decimal, ".,")
        layouts = [name for name in LAYOUTS if getattr(self, name)]
        if len(layouts) > 1:
            raise InputError(f"--{layouts[0]} and --{layouts[1]} both name the labels. Give one.")


LAYOUTS = ("candidates", "indicators", "votes", "annotators")


def make_options(values: dict[str, Any]) -> ReadOptions:
    defaults = {field.name: field.default for field in fields(ReadOptions)}
    for name in values:
        if name not in defaults:
            raise unknown("reading option", name, defaults)
    given: dict[str, Any] = {
        name: (value,) if defaults[name] == () and isinstance(value, str) else value
        for name, value in values.items()
        if value is not None
    }
    for name, value in given.items():
        _check_type(name, value, defaults[name])
    return ReadOptions(**given)


def _check_type(name: str, value: Any, default: Any) -> None:
    if default is False:
        fits, expected = isinstance(value, bool), "true or false"
    elif default is None:
        fits, expected = isinstance(value, str | os.PathLike), "text"
    else:
        fits = isinstance(value, Collection) and all(isinstance(item, str) for item in value)
        expected = "text, or a list of texts"
    if not fits:
        raise InputError(f"The reading option {name!r} must be {expected}, not {value!r}.")


def refuse_others(options: ReadOptions, allowed: Sequence[str], what: str) -> None:
    for field in fields(options):
        if field.name not in allowed and getattr(options, field.name):
            raise InputError(f"--{field.name.replace('_', '-')} does not apply to {what}.")
