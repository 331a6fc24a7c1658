"""The classes that a store names, held against those of the data."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from plframe.data import NO_LABELS, CandidateSets, Dataset
from plframe.data.spellings import class_key, undecorated
from plframe.errors import InputError, listing
from plframe.messages import on_command_line

UNNAMED_CLASS = "\0"
_PADDING = [f"{UNNAMED_CLASS}1", f"{UNNAMED_CLASS}2"]
_NEARLY_ALL, _FEWEST_ROWS = 0.95, 3


def classes_of(data: Dataset) -> dict[str, bool]:
    """Each class's name, and whether any row's label names it."""
    if data.candidates is None:
        return {}
    mask = data.y.mask
    is_used = np.asarray(mask[~mask.all(axis=1)].any(axis=0))
    return dict(zip(map(str, data.y.classes.tolist()), is_used.tolist(), strict=True))


def respelt(stored: Collection[str], present: Collection[str]) -> dict[str, str]:
    """The stored names that the data has in another spelling, each with the data's."""
    spellings = {class_key(name): name for name in present}
    found = {name: spellings.get(class_key(name)) for name in stored if name not in present}
    # Two stored names that differ only in case were kept apart on purpose.
    return {
        old: new
        for old, new in found.items()
        if new and (new not in stored or undecorated(old) != old)
    }


def labels_of(data: Dataset, rows: Iterable[int]) -> list[list[str]]:
    """The names of each row's classes. A row with no label has none."""
    names, masks = data.y.classes.astype(str), (data.y.mask[row] for row in rows)
    return [[] if mask.all() else sorted(names[mask].tolist()) for mask in masks]


def apparent_renames(then: Sequence[list[str]], now: Sequence[list[str]]) -> dict[str, str]:
    """From the same rows' labels at two times: each class whose rows now all have another."""
    together = Counter((a, b) for old, new in zip(then, now, strict=True) for a in old for b in new)
    n_then, n_now = (Counter(name for each in labels for name in each) for labels in (then, now))
    found = {}
    for old, n in n_then.items():
        taken_over = [new for new in n_now if together[old, new] >= _NEARLY_ALL * n]
        if n >= _FEWEST_ROWS and taken_over and old not in taken_over:
            found[old] = min(taken_over, key=n_now.__getitem__)
    return found


@dataclass(frozen=True)
class ClassCheck:
    """Refuses data whose classes have other names than the store's decisions use."""

    store: str
    data_name: str
    before: Mapping[str, bool]
    present: Mapping[str, bool]
    """As `classes_of` gives them, in the last run and in this."""
    apparent: Mapping[str, str]
    """The renamings that the rows' labels show."""

    def _command(self, names: Mapping[str, str]) -> str:
        if not on_command_line():
            return f"`plframe.Store({self.store!r}).rename({dict(names)!r})`"
        pairs = (word for old, new in names.items() for word in ("--rename", f"{old}={new}"))
        return f"`{shlex.join(['plframe', 'answers', self.store, *pairs])}`"

    def none_has_left(self, needed: Collection[str]) -> None:
        """A class that was only listed, and never a label, may just have been left out of the
        options. So it counts only if another has come in its place."""
        before, present = self.before, self.present
        has_new = bool(present.keys() - before.keys())
        gone = (name for name in needed if name in before and name not in present)
        if not present or not (left := sorted(n for n in gone if before[n] or has_new)):
            return
        mend = self._command(dict.fromkeys(left, "NEW") | dict(self.apparent))
        if not present.keys() & before.keys():
            raise InputError(
                f"{self.store} is from another data set: its classes are {listing(left, 5)}, and "
                f"{self.data_name} has none of them. Give each data set its own store. If the "
                f"classes were only renamed, run {mend}."
            )
        raise InputError(
            f"{self.data_name} no longer has {listing(left, 5)}, which {self.store} has decisions "
            f"about. If classes were renamed or merged, run {mend}. To keep one as it is, name it "
            "in --classes."
        )

    def none_has_swapped(self) -> None:
        if swapped := sorted({*self.apparent} & {*self.apparent.values()}):
            raise InputError(
                f"In {self.data_name}, the classes {listing(swapped, 5)} have changed places since "
                f"{self.store} was last used. If they were renamed, run "
                f"{self._command(self.apparent)}. If only the data's labels were wrong, and the "
                f"answers are right, run {self._command({swapped[0]: swapped[0]})}."
            )

    def none_has_stayed(self, renamed_away: Collection[str]) -> None:
        if stayed := [name for name in renamed_away if self.present.get(name)]:
            raise InputError(
                f"{listing(stayed, 5)} was renamed in {self.store}, and is still a label in "
                f"{self.data_name}. Rename it there too, or take the renaming back with "
                f"{self._command({name: name for name in stayed})}."
            )


def with_no_labels(data: Dataset, classes: list[str]) -> Dataset:
    """Each row may be of any of these classes. Fewer than two are filled up."""
    classes = [*classes, *_PADDING[len(classes) :]]
    everything = np.ones((data.X.shape[0], len(classes)), bool)
    return replace(data, candidates=CandidateSets(everything, classes))


def with_classes(data: Dataset, named: list[str], is_live: bool) -> Dataset:
    """With those of the `named` classes that it lacks. Data with no labels takes their order."""
    if data.candidates is None:
        if len(named) == 1 and not is_live:
            raise InputError(
                f"{data.name} has no labels, and the answers name only the class {named[0]!r}. "
                "Answer a row of another class, or list the classes in --classes."
            )
        if not (named or is_live):
            raise InputError(f"{data.name}: {NO_LABELS}")
        return with_no_labels(data, named)
    new = sorted({*named} - {*map(str, data.y.classes.tolist())})
    return replace(data, candidates=data.y.with_classes(new)) if new else data
