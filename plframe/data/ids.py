"""Matching the ids of items and voters, as people and programs spell them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from plframe.arrays import IntArray
from plframe.errors import InputError, counted, listing, note, warn

_WHOLE = re.compile(r"(-?\d+)\.0+")


def id_key(value: Any) -> str:
    """`7`, `7.0` and `" 7"` are one id, as a column with a gap in it is often saved as decimals."""
    text = str(value).strip()
    whole = _WHOLE.fullmatch(text) if text.endswith("0") else None
    return whole[1] if whole else text


def number_ids(
    codes: IntArray, spellings: Sequence[Any], what: str, case_sensitive: bool = False
) -> tuple[IntArray, IntArray]:
    """From codes for each spelling, make codes for each id. Also gives each id's first spelling."""
    merged, keys = pd.factorize(np.array([id_key(each) for each in spellings], dtype=object))
    firsts = np.unique(merged, return_index=True)[1]
    for place in np.flatnonzero(firsts[merged] != np.arange(len(merged))).tolist():
        pair = str(spellings[firsts[merged[place]]]).strip(), str(spellings[place]).strip()
        if pair[0] != pair[1]:
            note(
                "merged-ids",
                "{a!r} and {b!r} are read as one {what}.",
                a=pair[0],
                b=pair[1],
                what=what,
            )
            break
    distinct = case_sensitive or (whole := "".join(keys)) == whole.casefold()
    folded = pd.Series([] if distinct else [key.casefold() for key in keys], dtype=object)
    if len(again := folded[folded.duplicated()]):
        wording = (
            "{names:*2} differ only in case, and are read as different {what}s. If they are one, "
            "spell them alike; if not, pass --case-sensitive."
        )
        warn("twin-ids", wording, names=keys[(folded == again.iloc[0]).to_numpy()], what=what)
    return merged.astype(np.int32)[codes], firsts


def locate_ids(wanted: Sequence[Any], known: Sequence[Any], source: str) -> IntArray:
    """The place in `known` of each wanted item. `source` is what errors call the known ones."""
    index = pd.Index([id_key(each) for each in known], dtype=object)
    if index.has_duplicates:
        twice = index[index.duplicated()][0]
        raise InputError(f"{source} lists the item {twice!r} twice. It needs one row an item.")
    places: IntArray = index.get_indexer([id_key(each) for each in wanted])
    if missing := [id_key(wanted[place]) for place in np.flatnonzero(places < 0).tolist()]:
        loose = missing[0].casefold().lstrip("0")
        near = next((key for key in index if key.casefold().lstrip("0") == loose), None)
        hint = (
            ""
            if near is None
            else f" It has {near!r}, which differs only in case or leading zeros."
        )
        lacking = f"{counted(len(missing), 'item')} with votes: {listing(missing, 5)}"
        raise InputError(f"{source} lacks {lacking}.{hint}")
    return places
