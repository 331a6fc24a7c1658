"""The classes that a store names, held against those of the data."""

import shlex
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from plframe.data import NO_LABELS, CandidateSets, Dataset
from plframe.errors import InputError, listing
from plframe.messages import on_command_line

UNNAMED_CLASS = "\0"
_PADDING = [f"{UNNAMED_CLASS}1", f"{UNNAMED_CLASS}2"]


def classes_of(data: Dataset) -> dict[str, bool]:
    """Each class's name, and whether any row's label names it."""
    if data.candidates is None:
        return {}
    mask = data.y.mask
    is_used = np.asarray(mask[~mask.all(axis=1)].any(axis=0))
    return dict(zip(map(str, data.y.classes.tolist()), is_used.tolist(), strict=True))


def respelt(stored: Collection[str], present: Collection[str]) -> dict[str, str]:
    """The stored names that the data has in another case, each with the data's."""
    spellings = {name.casefold(): name for name in present if name not in stored}
    gone = (name for name in stored if name not in present)
    return {name: spellings[name.casefold()] for name in gone if name.casefold() in spellings}


def check_none_has_left(
    needed: Collection[str],
    before: Mapping[str, bool],
    present: Mapping[str, bool],
    store: str,
    data_name: str,
) -> None:
    """Refuse if a class that the store's decisions need was the data's, and is no longer.

    One that was only listed, and never a label, may just have been left out of the options. So it
    counts only if another has come in its place.
    """
    new = [name for name in present if name not in before]
    left = sorted(n for n in needed if n in before and n not in present and (before[n] or new))
    if not (left and present):
        return
    renamed = new[0] if len(new) == len(left) == 1 else "NEW"
    if on_command_line():
        mend = shlex.join(["plframe", "answers", store, "--rename", f"{left[0]}={renamed}"])
    else:
        mend = f"plframe.Store({store!r}).rename({ {left[0]: renamed}!r})"
    if not present.keys() & before.keys():
        raise InputError(
            f"{store} is from another data set: its classes are {listing(left, 5)}, and "
            f"{data_name} has none of them. Give each data set its own store. If the classes were "
            f"only renamed, run `{mend}` for each."
        )
    raise InputError(
        f"{data_name} no longer has {listing(left, 5)}, which {store} has decisions about. If a "
        f"class was renamed or merged, run `{mend}`. To keep it as it is, name it in --classes."
    )


def with_no_labels(data: Dataset, classes: list[str]) -> Dataset:
    """Each row may be of any of these classes. Fewer than two are filled up."""
    classes = [*classes, *_PADDING[len(classes) :]]
    everything = np.ones((data.X.shape[0], len(classes)), bool)
    return replace(data, candidates=CandidateSets(everything, classes))


def with_classes(data: Dataset, named: list[str], is_live: bool) -> Dataset:
    """With those of the `named` classes that it lacks. Data with no labels takes their order."""
    if data.candidates is None:
        if len(named) < 2 and not is_live:
            raise InputError(f"{data.name}: {NO_LABELS}")
        return with_no_labels(data, named)
    new = sorted({*named} - {*map(str, data.y.classes.tolist())})
    return replace(data, candidates=data.y.with_classes(new)) if new else data
