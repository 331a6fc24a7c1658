"""One JSON object of objects: each voter's labels by item, or each item's by voter."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from plframe.errors import InputError
from plframe.io.exports.base import Export, parsing, with_columns
from plframe.io.tables import LABELLED_NAMES, Table, name_key
from plframe.options import LAYOUTS, ReadOptions


class Keyed(Export):
    """JSON such as {"ann": {"item 1": "cat"}}. pandas writes a table in the same shape."""

    tool = "JSON keyed by voter or by item"
    sample_rows: ClassVar[list[dict[str, Any]]] = [
        {"ann": {"1": "cat", "2": "dog", "3": "cat"}, "bo": {"1": "cat"}}
    ]

    def recognises(self, table: Table) -> bool:
        cells = (str(values[0]) for values in table.columns.values())
        return len(table) == 1 and all(cell.startswith("{") for cell in cells)

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        outer: dict[str, dict[str, Any]] = {}
        for name in table.columns:
            with parsing(table, 0, name) as members:
                outer[name] = dict(members)
        inner = [*dict.fromkeys(key for members in outer.values() for key in members)]
        if not inner:
            raise InputError(f"{table.source} has no rows.")
        named = [*options.annotators, *filter(None, [options.candidates])]

        def score(keys: Any) -> tuple[bool, bool, int]:
            """Of these as the columns. There are mostly fewer voters than items."""
            probe = replace(table, columns=dict.fromkeys(keys, np.zeros(1)))
            return (
                probe.has(named),
                any(name_key(key) in LABELLED_NAMES for key in keys),
                -len(keys),
            )

        rows = (
            outer
            if score(inner) > score(outer)
            else {key: {n: outer[n].get(key) for n in outer} for key in inner}
        )
        names = [*dict.fromkeys(name for row in rows.values() for name in row)]
        key = "item" if "item" not in names else "key of the item"
        empty = replace(table, columns={}, lines=np.arange(1, len(rows) + 1), unit="item")
        table = with_columns(empty, [{key: item} | row for item, row in rows.items()])
        assumed: dict[str, Any] = {"id": key}
        if not (any(getattr(options, layout) for layout in LAYOUTS) or score(names)[1]):
            assumed["annotators"] = names
            table.note("keyed", "Taking the keys {names:*3} for the voters.", names=names)
        return replace(table, assumed=assumed)
