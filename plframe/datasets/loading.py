"""One way to name data: a file, or a data set's name."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from plframe.data import Dataset, Votes
from plframe.datasets.ambiguity import Setting, ambiguated
from plframe.datasets.fashion import fashion_mnist
from plframe.datasets.published import PUBLISHED, load_published
from plframe.datasets.synthetic import digits, normal
from plframe.errors import InputError, tell_notes, unknown
from plframe.io.reading import read_file
from plframe.keywords import ReadKeywords, Request, TableSource
from plframe.options import make_options, paths_of, refuse_others

NAMED: dict[str, Callable[[], Dataset]] = {
    "digits": digits,
    "normal-uci": partial(normal, at_borders=False),
    "normal-partial": partial(normal, at_borders=True),
    "fashion-mnist": fashion_mnist,
    **{name: partial(load_published, name) for name in PUBLISHED},
}


def load(
    source: TableSource,
    *,
    ambiguate: str | Mapping[str, Any] | Callable[..., Any] | None = None,
    random_state: int = 0,
    **options: Unpack[ReadKeywords],
) -> Dataset:
    """Load a file, or a named data set.

    Parameters
    ----------
    source : str or path, a list of paths, or a data frame
        A file, its batches, or "digits", "lost", "msrcv2", "birdsong", "fg-net", "fashion-mnist",
        "normal-uci" or "normal-partial".
    ambiguate : str, mapping, Generator or function, optional
        Make the candidate sets from the true labels, as in "p=0.3,r=1" or "flip:probability=0.3".
    random_state : int
        The seed of those sets.
    **options
        The fields of `plframe.io.ReadOptions`.

    Examples
    --------
    >>> data = load("digits", ambiguate="p=1,r=3")
    >>> data.X.shape, int(data.y.mask[0].sum())
    ((1797, 64), 4)
    """
    setting = None if ambiguate is None else Setting.parse(ambiguate)
    data = fetch(source, options, truth_only=setting is not None)
    return data if setting is None else ambiguated(data, setting, random_state)


def requested_data(request: Request, labels_are_optional: bool = False) -> Dataset:
    """The data of a job, in whatever form it was given. The reader's notes are told."""
    source, setting = request.source, None
    if request.ambiguate is not None:
        setting = Setting.parse(request.ambiguate)
    if isinstance(source, Dataset | Votes):
        refuse_others(make_options(request.reading), (), "data that has been read already")
        if isinstance(source, Votes):
            source = Dataset(None, source, ids=source.items, id_name="item")
        data = source
    else:
        data = fetch(source, request.reading, bool(setting), labels_are_optional and not setting)
    data = ambiguated(data, setting, request.seed) if setting else data
    if not isinstance(source, Dataset):
        tell_notes(data.findings)
    return data


def is_named(source: TableSource) -> bool:
    """A file of that name comes first, and so does a folder with several subfolders."""
    paths = paths_of(source)
    if len(paths) != 1 or str(paths[0]).lower() not in NAMED or paths[0].is_file():
        return False
    return sum(each.is_dir() for each in paths[0].glob("[!.]*")) < 2


def fetch(
    files: TableSource,
    options: Mapping[str, Any],
    truth_only: bool,
    labels_are_optional: bool = False,
) -> Dataset:
    chosen, source = make_options(options), next(iter(paths_of(files)), Path())
    if is_named(files):
        refuse_others(chosen, (), f"the named data set {str(source)!r}")
        return NAMED[str(source).lower()]()
    if not source.exists() and not source.suffix and len(source.parts) == 1:
        raise InputError(
            f"There is no file {str(source)!r}. {unknown('data set', str(source), NAMED)}"
        )
    return read_file(files, chosen, truth_only=truth_only, labels_are_optional=labels_are_optional)
