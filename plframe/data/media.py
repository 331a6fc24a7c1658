"""The kinds of content that an encoder turns into features. A new medium is a row of `MEDIA`."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from plframe.data.blocks import are_picture_paths, are_sound_paths, is_prose
from plframe.data.schema import Role, Schema
from plframe.runtime.pictures import Pictures, check_pictures, noise_picture, shades
from plframe.runtime.sounds import Clips, as_wav, check_clips, envelope, noise_clip

_SAMPLE = 2_000
_FEW_CATEGORIES = 20

Cells = Sequence[str | None]


@dataclass(frozen=True)
class Medium:
    name: str
    """Its reading option, its argument of the classifiers, and an encoder's `takes`."""
    role: Role
    unused_role: Role
    """The role of a column that looks like this medium, and is no feature."""
    encoder: str
    """The default one."""
    batch: int
    in_files: bool
    """Whether a cell is a file's path, and not the content itself."""
    fills: Callable[[Iterable[Any]], bool]
    """Whether these cells look like it."""
    digests: Callable[[Cells, Callable[[int], str]], list[bytes | None]]
    """One for each cell's content. It raises for a bad cell, which the second argument names."""
    opened: Callable[[Sequence[Any]], Sequence[Any]]
    """Cells as an encoder takes them."""
    example: Callable[[str], Any]
    """A value to try an encoder on, made from a text."""
    packed: Callable[[str], Any] = str
    """A cell as it is sent to a worker that may not see our files."""
    outline: Callable[[str], Any] = str
    """Of a file: a few numbers from 0 to 1, which stay if it is scaled or saved again."""


def _text_digests(cells: Cells, _: Callable[[int], str]) -> list[bytes | None]:
    return [hashlib.sha256(c.encode(errors="replace")).digest() if c else None for c in cells]


TEXT = Medium(
    "text", Role.TEXT, Role.PROSE, "tfidf", 256, False, is_prose, _text_digests, list, str
)
PICTURE = Medium(
    "image", Role.IMAGE, Role.PATHS, "vision", 32, True,
    are_picture_paths, check_pictures, Pictures, noise_picture,
    lambda path: Path(path).read_bytes(), shades,
)  # fmt: skip
SOUND = Medium(
    "audio", Role.AUDIO, Role.RECORDINGS, "sound", 32, True,
    are_sound_paths, check_clips, Clips, noise_clip, as_wav, envelope,
)  # fmt: skip
MEDIA: dict[str, Medium] = {medium.role: medium for medium in (TEXT, PICTURE, SOUND)}


def media_in(X: Any) -> dict[str, Medium]:
    """The columns of X that hold a medium: by its schema, or failing that by their cells."""
    if not isinstance(X, pd.DataFrame):
        return {}
    roles = Schema.carried_by(X).features
    found = {name: MEDIA[role] for name, role in roles.items() if role in MEDIA and name in X}
    for place, (name, dtype) in enumerate(X.dtypes.items()):
        is_text = dtype.kind in "OU" and dtype.name != "category" and isinstance(name, str)
        if is_text and name not in roles and (medium := _evident_medium(X.iloc[:, place])):
            found[name] = medium
    return found


def _evident_medium(column: Any) -> Medium | None:
    """Strings that seldom repeat are no categories. If they are paths or words, that is taken."""
    cells = [cell for cell in column.iloc[:: len(column) // _SAMPLE + 1] if isinstance(cell, str)]
    if len(set(cells)) <= max(_FEW_CATEGORIES, len(cells) / 2):
        return None
    is_phrases = 2 * sum(" " in cell.strip() for cell in cells) > len(cells)
    return medium_like(cells) or (TEXT if is_phrases and are_nearly_unique(cells) else None)


def are_nearly_unique(cells: Sequence[Any]) -> bool:
    return len(set(cells)) > max(_FEW_CATEGORIES, 0.9 * len(cells))


def medium_like(cells: Sequence[Any]) -> Medium | None:
    return next((medium for medium in MEDIA.values() if medium.fills(cells)), None)


def file_digests(X: Any) -> dict[str, list[bytes | None]]:
    """For each column of paths, what its files hold: one picture may lie under two names."""
    return {
        name: medium.digests(
            X[name].astype(str).where(X[name].notna(), "").tolist(), "Row {}".format
        )
        for name, medium in media_in(X).items()
        if medium.in_files
    }
