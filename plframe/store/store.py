"""The store as users meet it. It knows no data set."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from plframe.errors import InputError, counted, unknown
from plframe.keywords import FilePath
from plframe.store import database
from plframe.store.ledger import Ledger
from plframe.summary import Summary

if TYPE_CHECKING:
    import pandas as pd


class Store:
    """A file of people's decisions. Give it, or its path, to `resolve` or `fit` as `store`.

    Parameters
    ----------
    path : str or path
        The file. Several processes can use it at once.
    create : bool
        Whether to make it if it is missing.

    Examples
    --------
    >>> from plframe import PartialLabelClassifier, io, labelling
    >>> data = io.Dataset([[0.0], [5.0]], [{"cat"}, {"dog"}], ids=["x", "y"])
    >>> _ = labelling.resolve(data, PartialLabelClassifier(), answers={"x": "cat"}, store="pets.db")
    >>> Store("pets.db").answers()[["id", "answer"]].to_numpy().tolist()
    [['x', 'cat']]
    """

    def __init__(self, path: str | os.PathLike[str], create: bool = True) -> None:
        self.path = Path(path).absolute()
        database.prepare(self.path, create)

    def answers(self, history: bool = False) -> "pd.DataFrame":
        """The answers in force, as a data frame that can be given as `answers` again.

        With `history`, every answer as it was given, in order, and each renaming of a class.
        `in_force` is then false for an answer that was changed or taken back, and a blank `answer`
        takes one back.
        """
        # Imported here, so that a live review can store answers before the numerics have loaded.
        from plframe.store.exports import answers_table, history_table

        with self.reading() as ledger:
            return history_table(ledger) if history else answers_table(ledger)

    def class_names(self) -> list[str]:
        """Those that the answers and signed labels name, and those of the data's last run."""
        with self.reading() as ledger:
            return ledger.class_names()

    def rename(self, names: Mapping[str, str], reviewer: str | None = None) -> Summary:
        """Rename classes in all answers, audits and signed labels. The history keeps old names.

        Parameters
        ----------
        names : mapping
            Each old name's new one. To merge two classes, give one the other's name. To take a
            class's last renaming back, give it its own old name.
        reviewer : str, optional
            Who renames them. By default, the login name.
        """
        names = {str(old): str(new).strip() for old, new in names.items()}
        with self.writing() as ledger:
            known = ledger.class_names()
            former = {old for each in ledger.renames() for old in each.names}
            for old, new in names.items():
                if old not in known and not (old == new and old in former):
                    raise InputError(f"{self.path.name}: {unknown('class', old, known)}")
                if not new:
                    raise InputError(f"The class {old!r} needs a new name that is not blank.")
            ledger.rename(names, reviewer)
        changes = ", ".join(f"{old!r} to {new!r}" for old, new in names.items())
        return Summary({"renamed": names}, f"Renamed {changes} in {self.path.name}.")

    def write_answers(self, output: FilePath | TextIO, history: bool = False) -> Summary:
        """Write `answers` to a file, or as CSV to a stream, as `plframe answers` does."""
        from plframe.io.answers.protection import check_outputs
        from plframe.io.writing import write_table, write_to_stream

        table = self.answers(history)
        if not isinstance(output, str | os.PathLike):
            write_to_stream([table], output, escape_formulas=True)
            return Summary({"rows": len(table)})
        check_outputs([Path(output)], [self.path])
        write_table(table, output)
        text = f"Wrote {counted(len(table), 'answer')} to {output}."
        return Summary({"output": str(output), "rows": len(table)}, text)

    @contextmanager
    def reading(self) -> Iterator[Ledger]:
        with database.transaction(self.path, write=False) as connection:
            yield Ledger(connection, self.path)

    @contextmanager
    def writing(self) -> Iterator[Ledger]:
        """One transaction. Other writers wait for it."""
        with database.transaction(self.path) as connection:
            yield Ledger(connection, self.path)
