"""What the readers of labelling tools' exports share."""

import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from plframe.data.blocks import is_prose
from plframe.data.media import medium_like
from plframe.errors import InputError, PlframeError, listing, warn
from plframe.io.formats import format_for
from plframe.io.formats.json_lines import parse_json
from plframe.io.labels.cells import parse_cell
from plframe.io.opening import opening
from plframe.io.tables import LABELLED_NAMES, Table, name_key, text_column, tidy
from plframe.io.tables.numbers import plain_truth
from plframe.io.tables.remarks import named_like_remarks
from plframe.io.tables.roles import named_like_id
from plframe.io.tables.table import TRUTH_NAMES
from plframe.options import LAYOUTS, ReadOptions

_USUAL_QUESTIONS = (*LABELLED_NAMES, "choice", "choices", "category", "sentiment", "answer")


class Export(ABC):
    """An export is known by its columns, in whatever general format it has been saved."""

    tool: ClassVar[str]
    separator: ClassVar[str | None] = "|"
    names: ClassVar[tuple[str, ...]] = ()
    """Its own columns, which a user may have respelt in case or spacing."""
    keeps_rows: ClassVar[bool] = False
    """Whether its items are the rows that it came with, so that a frame's index still holds."""
    sample_rows: ClassVar[list[dict[str, Any]]]

    @abstractmethod
    def recognises(self, table: Table) -> bool: ...

    @abstractmethod
    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        """The table with one vote a row, its bookkeeping, and the options that it implies."""

    def respelt(self, table: Table) -> Table:
        """With its columns named as the tool does. A name that ends in . or : is a prefix."""

        def own(column: str) -> str:
            for name in self.names:
                if name[-1] in ".:" and column.lower().startswith(name.lower()):
                    column = name + column[len(name) :]
                elif name_key(column) == name_key(name) and column.startswith(
                    "_"
                ) == name.startswith("_"):
                    column = name
            return column

        columns = {own(name): values for name, values in table.columns.items()}
        return replace(table, columns=columns) if len(columns) == len(table.columns) else table

    def opens(self, path: Path) -> bool:
        """Whether the file is in a format of the tool's own, which `load` reads."""
        return False

    def load(self, path: Path, options: ReadOptions) -> Table:
        table: Table = format_for(path).read(path, options)
        return table

    def accepts(self, path: Path) -> bool:
        try:
            with opening(path):
                return self.recognises(self.respelt(self.load(path, ReadOptions())))
        except PlframeError:
            return False

    def read(self, path: Path, options: ReadOptions, labelled: bool = True) -> Table:
        if not self.recognises(table := self.respelt(self.load(path, options))):
            columns = listing(table.columns)
            raise InputError(f"{path.name} is no export of {self.tool}: its columns are {columns}.")
        return self.unpack(replace(table, folder=path.parent), options, labelled)

    def sample(self, folder: Path) -> Path:
        path = folder / "sample.json"
        path.write_text(json.dumps(self.sample_rows))
        return path

    def describe(
        self,
        table: Table,
        options: ReadOptions,
        labelled: bool,
        questions: Sequence[str],
        bookkeeping: Iterable[str],
        titles: Mapping[str, str] | None = None,
        **assumed: Any,
    ) -> Table:
        """Choose the question. The others' answers are no features, and join the bookkeeping.

        `shown` are the columns that may hold what the person was looking at.
        """
        assumed = {key: value for key, value in assumed.items() if value}
        if labelled and not any(getattr(options, layout) for layout in LAYOUTS):
            if "candidates" not in assumed:
                assumed["candidates"] = self._only(table, questions, titles or {})
        elif labelled and options.candidates and not table.lookup(options.candidates):
            self._only(table, [*questions], titles or {}, options.candidates)
        question = table.lookup(options.candidates or "") or assumed.get("candidates")
        truths = assumed.pop("truths", {})
        if question in truths and any(map(tidy, table.text(truths[question]))):
            assumed["truth"] = truths[question]
        if "truth" in assumed and labelled and not (options.truth or options.join):
            wording = (
                "The gold labels in {column!r} only score the result. To learn from them, give "
                "--answers a file with the columns {item!r} and 'answer'."
            )
            table.note("gold", wording, column=assumed["truth"], item=assumed.get("item", "id"))
        shown = [name for name in assumed.pop("shown", ()) if name not in questions]
        media, lost = _contents(table, shown, options) if labelled else ({}, [])
        assumed |= media | ({"text": [assumed["text"]]} if "text" in assumed else {})
        unused = frozenset(
            {*bookkeeping, *lost, *questions, *truths.values()} & table.columns.keys()
        )
        if labelled and (others := [n for n in questions if n != question]):
            wording = (
                "{columns:*5} may hold answers, and so are no features unless --features says so."
            )
            table.note("other-answers", wording, columns=others)
        # A tool keeps several choices apart in its own way, so a comma is part of a name.
        assumed.setdefault("label_separator", self.separator)
        table.note("export", "Read as an export of {tool}.", tool=self.tool)
        return replace(table, assumed=assumed, bookkeeping=unused)

    def _only(
        self, table: Table, questions: Sequence[str], titles: Mapping[str, str], wanted: str = ""
    ) -> str:
        filled = [name for name in questions if any(map(tidy, table.text(name)))]
        # A box for comments is no question to learn from.
        closed = [name for name in filled if not is_comment(table, name)] or filled
        if len(closed) == 1 and not wanted:
            return closed[0]
        shown = ", ".join(
            repr(name) + (f" ({titles[name][:60]})" if titles.get(name) else "")
            for name in closed[:30]
        )
        asks = f"the questions {shown}" if len(closed) > 1 else f"the question {shown}"
        found = (
            asks
            if closed
            else f"no answers that label a row. Its columns are {listing(table.columns, 30)}"
        )
        raise InputError(
            f"{table.source}, from {self.tool}, has {found}. Name one with --candidates"
            + (f", in place of {wanted!r}." if wanted else ".")
        )


def _contents(
    table: Table, shown: Sequence[str], options: ReadOptions
) -> tuple[dict[str, list[str]], list[str]]:
    """Which of these columns are text and pictures, and which name pictures that are not here."""
    media, lost = defaultdict(list), []
    for name in shown:
        cells = table.codes(name)[1]
        if (medium := medium_like(cells)) is None:
            continue
        if not medium.in_files or any(
            (table.folder / cell).is_file() for cell in cells[:20] if len(cell) < 250
        ):
            media[medium.name].append(name)
        elif not (
            options.join or options.embeddings or options.features or getattr(options, medium.name)
        ):
            lost.append(name)
            wording = (
                "The files that were labelled, such as {path!r}, are not in the folder of "
                "{file}, so "
                "they are left out. Put them there, at the paths in {column!r}, or give "
                "--embeddings."
            )
            warn(
                "lost-content",
                wording,
                path=next(filter(None, cells)),
                file=table.source,
                column=name,
            )
    return dict(media), lost


def with_gold(
    table: Table, gold: Sequence[bool], item: str, questions: Sequence[str]
) -> tuple[Table, dict[str, str]]:
    """Make true labels of the rows that the tool marks as gold. Gives each question's column."""
    if not any(gold):
        return table, {}
    items, truths = table.text(item), {name: f"{name} (gold)" for name in questions}
    columns = dict(table.columns)
    for name, truth in truths.items():
        cells = table.text(name)
        labels = {items[row]: _one_label(cells[row]) for row in np.flatnonzero(gold)}
        columns[truth] = text_column(labels.get(each) for each in items)
        columns[name] = text_column(np.where(gold, "", cells))
    # An item that has nothing but gold keeps one row.
    frame = pd.DataFrame({"item": items, "gold": gold}).sort_values("gold", kind="stable")
    kept = frame.index[~(frame["gold"] & frame["item"].duplicated())].sort_values()
    return replace(table, columns=columns).take(kept.to_numpy()), truths


def _one_label(cell: str) -> list[str] | None:
    with suppress(InputError):
        return labels if len(labels := parse_cell(cell, None)) == 1 else None
    return None


def is_comment(table: Table, name: str) -> bool:
    cells = [cell for cell in table.text(name) if cell.strip() not in ("", "{}")]
    return named_like_remarks(name) or (is_prose(cells) and not cells[0].startswith(("[", "{")))


def likely_questions(
    table: Table, item: str, columns: Sequence[str], known: Sequence[str]
) -> list[str]:
    """Where a format marks no questions: the `known` ones, and those that voters differ on.

    If the voters never overlap, or never differ, any column of a few repeated values may be one.
    """
    items = table.codes(item)[0]
    first = np.unique(items, return_index=True)[1][items]
    columns = [name for name in columns if name_key(name) not in TRUTH_NAMES]

    def differs(name: str) -> bool:
        codes, cells = table.codes(name)
        return bool((codes != codes[first]).any()) and not (
            named_like_id(name) or _numbers(cells) > 20
        )

    def repeats(name: str) -> bool:
        cells = table.codes(name)[1]
        few = _numbers(cells) <= 10 and not any(
            "." in cell and _numbers([cell]) for cell in cells[:20]
        )
        return 1 < len(cells) <= len(table) / 2 and few and not is_prose(cells)

    differing = [name for name in columns if differs(name)]
    found = [name for name in columns if name in known or name in differing]
    if all(is_comment(table, name) for name in differing):
        found += filter(repeats, columns)
    return list(dict.fromkeys(found)) or [n for n in columns if name_key(n) in _USUAL_QUESTIONS]


def _numbers(cells: list[str]) -> int:
    return int(pd.to_numeric(pd.Series(cells), errors="coerce").notna().sum())


@contextmanager
def parsing(table: Table, row: int, column: str) -> Iterator[Any]:
    """Gives the cell's JSON. Within, a value of an unexpected shape is the cell's fault."""
    text, place = str(table.columns[column][row]), table.where(row, column)
    try:
        yield parse_json(text, "its text") if text.strip() else None
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    except (AttributeError, KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"{place} is not as the tool writes it: {text[:80]!r}") from error


def with_columns(table: Table, rows: Sequence[Mapping[str, Any]]) -> Table:
    """With a column for each key of these, one mapping for each row of the table."""
    names = dict.fromkeys(name for row in rows for name in row)
    added = {tidy(name): text_column(row.get(name) for row in rows) for name in names}
    return replace(table, columns=table.columns | added, letters={})


def without_votes(table: Table, rows: Sequence[bool], questions: Iterable[str], why: str) -> Table:
    """Blank these rows' answers. Their items stay, even if no other vote is left."""
    if not any(rows):
        return table
    table.note("dropped-votes", "Skipped the {why}, in {n:#row}.", why=why, n=sum(rows))
    blanked = {name: text_column(np.where(rows, "", table.text(name))) for name in questions}
    return replace(table, columns=table.columns | blanked)


def flagged(table: Table, column: str, *values: str) -> list[bool]:
    """Whether each cell is one of these, in any case. The column may be missing."""
    cells = table.text(column) if column in table.columns else [""] * len(table)
    return [plain_truth(tidy(cell).lower()) in values for cell in cells]


def input_roles(names: Iterable[str], prefix: str) -> tuple[str | None, list[str]]:
    """Among a task's inputs, the true label if there is one, and all that is named like a label."""
    keys = {name: name_key(name[len(prefix) :]) for name in names if name.startswith(prefix)}
    truths = [name for name, key in keys.items() if key in TRUTH_NAMES]
    labels = [
        name for name, key in keys.items() if key in (*LABELLED_NAMES, *TRUTH_NAMES) and key != "y"
    ]
    return truths[0] if len(truths) == 1 else None, labels
