"""One way to name data: a file, or a data set's name."""

import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from plframe.datasets import synthetic
from plframe.datasets.ambiguity import Ambiguity
from plframe.datasets.ambiguity import ambiguate as make_candidates
from plframe.datasets.published import PUBLISHED, load_published
from plframe.errors import InputError, unknown
from plframe.io import Dataset
from plframe.io.options import make_options, refuse_others
from plframe.io.reading import read_labelled

NAMED: dict[str, Callable[[], Dataset]] = {
    "digits": synthetic.digits,
    "normal-uci": partial(synthetic.normal, at_borders=False),
    "normal-partial": partial(synthetic.normal, at_borders=True),
    **{name: partial(load_published, name) for name in PUBLISHED},
}


def load(
    source: str | os.PathLike[str],
    *,
    ambiguate: str | Mapping[str, Any] | None = None,
    random_state: int = 0,
    **options: Any,
) -> Dataset:
    """Load a file, or a named data set.

    Parameters
    ----------
    source : str or path
        A file, or "digits", "lost", "msrcv2", "birdsong", "fg-net", "normal-uci" or
        "normal-partial".
    ambiguate : str or mapping, optional
        Make the candidate sets from the true labels, as in "p=0.3,r=1".
    random_state : int
        The seed of those sets.
    **options
        The fields of `plframe.io.ReadOptions`.
    """
    setting = None if ambiguate is None else Ambiguity.parse(ambiguate)
    data = fetch(source, options, truth_only=setting is not None)
    return data if setting is None else ambiguated(data, setting, random_state)


def is_named(source: str | os.PathLike[str]) -> bool:
    return str(source).lower() in NAMED and not Path(source).is_file()


def fetch(source: str | os.PathLike[str], options: dict[str, Any], truth_only: bool) -> Dataset:
    chosen, path = make_options(options), Path(source)
    if is_named(source):
        refuse_others(chosen, (), f"the named data set {str(source)!r}")
        return NAMED[str(source).lower()]()
    if not path.exists() and not path.suffix and len(path.parts) == 1:
        raise InputError(
            f"There is no file {str(source)!r}. {unknown('data set', str(source), NAMED)}"
        )
    return read_labelled(path, chosen, truth_only)


def ambiguated(data: Dataset, setting: Ambiguity, seed: int) -> Dataset:
    truth = data.truth
    if truth is None and data.y.mask.sum() == len(data.y):
        truth = data.y.classes[data.y.mask.argmax(axis=1)]
    if truth is None or any(label is None for label in truth):
        raise InputError(
            f"--ambiguate needs a true label in every row of {data.name}: see --truth."
        )
    candidates = make_candidates(truth, **asdict(setting), X=data.X, random_state=seed)
    note = "The candidate sets are synthetic, made from the true labels."
    return replace(data, candidates=candidates, truth=truth, notes=[*data.notes, note])
