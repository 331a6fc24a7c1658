"""Classes that a reviewer renames, merges or removes on the page.

The data's file and the options still have the old name. So the store also keeps it as an *alias*,
and every later run reads the data under the new one.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from plframe.data import Dataset
from plframe.errors import InputError
from plframe.store.ledger import Ledger
from plframe.store.records import PAGE, Answer, Record, in_force
from plframe.store.stored_classes import classes_of


def with_aliases(data: Dataset, aliases: Mapping[str, str | None]) -> Dataset:
    """A class that was removed stays if the data has since come to use it as a label."""
    present = classes_of(data)
    names = {
        name: aliases.get(name, name) or (name if used else None) for name, used in present.items()
    }
    if all(old == new for old, new in names.items()):
        return data
    if len({*names.values()} - {None}) < 2 and not any(present.values()):
        return replace(data, candidates=None)
    truth = data.truth
    if truth is not None:
        truth = np.array(
            [None if e is None else names.get(str(e)) or str(e) for e in truth], object
        )
    return replace(data, candidates=data.y.renamed([*names.values()]), truth=truth)


def rename_class(ledger: Ledger, data: Dataset, old: str, new: str, reviewer: str) -> None:
    """`data` is under the aliases so far."""
    if not (new := " ".join(new.split())) or new == old:
        raise InputError("Give the class a new name.")
    present = classes_of(data)
    if data.taxonomy and old in present:
        raise InputError("This class is in a taxonomy. Rename it there and in the data.")
    if any(present.values()) and len({new if name == old else name for name in present}) < 2:
        raise InputError("That would leave only one class.")
    ledger.rename({old: new}, reviewer)
    ledger.set(
        "renames_on_page", [*(ledger.setting("renames_on_page") or ()), len(ledger.renames()) - 1]
    )
    ledger.set("removed_classes", [n for n in ledger.setting("removed_classes") or () if n != new])
    ledger.set("renamed_away", [])


def remove_class(ledger: Ledger, data: Dataset, name: str, reviewer: str) -> None:
    """The answers that name it are taken back, or if they name others too, keep those."""
    if classes_of(data).get(name):
        raise InputError(
            f"The data's own labels use {name!r}. Merge it into another class instead."
        )
    if any(each.label == name for each in ledger.signatures().values()):
        raise InputError(f"Signed labels use {name!r}. Merge it into another class instead.")
    for key, current in in_force(ledger.records()).items():
        for each in current:
            assert each.said is not None
            left = Answer(*(tuple(n for n in side if n != name) for side in each.said))
            if left != each.said:
                said = left if left.named or left.denied else None
                who = each.reviewer if said else reviewer
                ledger.add(Record(key, said, (each.number,), who, "", None, each.fingerprint, PAGE))
    ledger.set("removed_classes", [*(ledger.setting("removed_classes") or ()), name])
