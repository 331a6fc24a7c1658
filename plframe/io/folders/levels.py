"""Which level of a tree of folders names the classes, and which only parts training from test."""

import re
from collections import defaultdict
from typing import NamedTuple

_TRAINING = {"train", "training"}
_TESTING = {"val", "valid", "validation", "test", "testing", "dev", "eval", "holdout"}
_NO_CLASS = {"unlabeled", "unlabelled", "unsorted", "unsup"}
_BESIDE_SPLITS = {"pred", "predict", "inference", "extra", "new", *_NO_CLASS}
_CONTAINERS = {"images", "imgs", "audio", "data", "files"}


class Places(NamedTuple):
    splits: list[str]
    """Each file's, or ""."""
    classes: list[str]
    within_classes: dict[str, set[str]]
    """The subfolders of each class that has some."""


def places_of(folders: list[tuple[str, ...]]) -> Places:
    """From the folders that lead to each file."""
    found = Places([""] * len(folders), [""] * len(folders), defaultdict(set))
    splits, classes, children = found.splits, found.classes, defaultdict(set)
    for parts in {*folders}:
        for depth, name in enumerate(parts):
            children[parts[:depth]].add(name)
    n_levels = max(map(len, folders))
    for depth in range(n_levels):
        level = {row: parts[depth] for row, parts in enumerate(folders) if len(parts) > depth}
        names, is_last = {*level.values()}, depth == n_levels - 1
        is_split = _are_splits(names, is_last)
        if len(names) == 1 and len(level) == len(folders) and not (is_split or is_last):
            continue  # It only wraps the others, as an unpacked archive's folder does.
        for row, name in level.items():
            is_alone = children[folders[row][:depth]] == {name}
            only_holds = is_alone and (name.lower() in _CONTAINERS or name == splits[row])
            if is_split:
                splits[row] = splits[row] or name
            elif classes[row]:
                found.within_classes[classes[row]] |= set() if only_holds else {name}
            elif not only_holds:
                classes[row] = name
    classes[:] = ["" if each.lower() in _NO_CLASS else each for each in classes]
    return found


def _are_splits(names: set[str], is_last: bool) -> bool:
    """A `train` beside `bus` is a vehicle, and a `blood_test` beside `urine_test` a class."""
    words = [set(re.findall("[a-z]+", re.sub("set$|data$", "", name.lower()))) for name in names]
    if all(len(each) == 1 and each <= _TRAINING | _TESTING for each in words):
        return True
    trains, tests = (any(each & kind for each in words) for kind in (_TRAINING, _TESTING))
    are_all_parts = all(each & (_TRAINING | _TESTING | _BESIDE_SPLITS) for each in words)
    if is_last:
        return trains and tests and are_all_parts
    return trains and (tests or are_all_parts)
