"""Snorkel's label matrix: a row an item, a column a labelling function, and -1 to abstain."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from plframe.errors import InputError, warn
from plframe.io.exports.base import (
    Export,
)
from plframe.io.formats.arrays import load_matrix
from plframe.io.tables import LABELLED_NAMES, Table, name_key
from plframe.options import LAYOUTS, ReadOptions

_RULE = re.compile(r"lf[_\s\d].*", re.IGNORECASE)
_VOTE = re.compile(r"\s*(-1|\d+)(\.0)?\s*")


class Snorkel(Export):
    """A label matrix as a `.npy`, or as columns named `lf_*` in a table with no label column."""

    tool = "Snorkel"
    sample_rows: ClassVar[list[dict[str, Any]]] = [{"lf_a": 0, "lf_b": -1}, {"lf_a": 1, "lf_b": 1}]

    def opens(self, path: Path) -> bool:
        return path.suffix.lower() == ".npy"

    def load(self, path: Path, options: ReadOptions) -> Table:
        if not self.opens(path):
            return super().load(path, options)
        matrix = load_matrix(path)
        if not isinstance(matrix, np.ndarray) or matrix.min() != -1 or (matrix % 1).any():
            raise InputError(
                f"{path.name} has no labels: it is no label matrix of class numbers and -1. For "
                "features, give a label table, and --embeddings."
            )
        columns = {f"lf_{j}": column for j, column in enumerate(matrix.T)}
        return Table(path.name, columns, np.arange(1, len(matrix) + 1), "row")

    def recognises(self, table: Table) -> bool:
        rules = [*filter(_RULE.fullmatch, table.columns)]
        if len(rules) < 2 or any(
            name_key(n) in LABELLED_NAMES and name_key(n) != "y" for n in table.columns
        ):
            return False
        cells = {cell for name in rules for cell in table.codes(name)[1]}
        return (
            all(map(_VOTE.fullmatch, cells))
            and bool(cells & {"-1", "-1.0"})
            and not cells <= {"-1", "1"}
        )

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        # Whoever names the voters also says what no vote looks like.
        if not labelled or any(getattr(options, layout) for layout in LAYOUTS):
            return table
        table.note(
            "export",
            "Read as a label matrix, in which {no} is no vote.",
            no=", ".join(options.blank) or -1,
        )
        rules = [*filter(_RULE.fullmatch, table.columns)]
        values, counts = np.unique(
            np.concatenate([table.columns[n].astype(float) for n in rules]), return_counts=True
        )
        if values.tolist() == [-1, 0, 1] and counts.argmax() == 1 and not options.blank:
            wording = (
                "-1 is taken for no vote, as in Snorkel, but 0 is the commonest value. If "
                "the votes "
                "are -1 and 1, pass --blank 0. If not, --blank -1 says so."
            )
            warn("signed-votes", wording)
        return replace(table, assumed={"annotators": rules, "blank": ["-1"]})
