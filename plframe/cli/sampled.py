"""`--fit-rows`: whether the data can stay on disk, or must be read whole."""

from pathlib import Path
from typing import Any

from plframe.cli.options import DataOptions
from plframe.errors import InputError, note
from plframe.options import make_options, needing_all_rows, paths_of

_WORTH_A_NOTE = 2**26  # bytes


def open_large_data(
    source: list[str],
    options: DataOptions,
    fit_rows: int | None,
    seed: int,
    answers: list[Path] | None,
    others: dict[str, Any],
    audit: int = 0,
    model: Any = None,
) -> Any:
    """A `LargeData`, or None. `others` has the options that are not about reading."""
    if fit_rows is None:
        return None
    from plframe.io.blocks import NotInBlocks
    from plframe.labelling.in_blocks import require_room
    from plframe.labelling.large_data import hold_sample
    from plframe.model.sampling import checked_size

    fit_rows, files = checked_size(fit_rows), paths_of(source)
    if not all(path.is_file() for path in files):
        return None
    try:
        if flag := needing_all_rows(options | others):
            raise NotInBlocks(f"{flag} needs all the rows at once.")
        return hold_sample(
            files, make_options(options), fit_rows, seed, answers or [], audit, model
        )
    except InputError as error:
        require_room(size := sum(path.stat().st_size for path in files), error)
        if isinstance(error, NotInBlocks) and size > _WORTH_A_NOTE:
            note("read-whole", "{reason} So the data is read whole.", reason=error)
    return None
