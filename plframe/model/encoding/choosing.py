"""Which columns of a frame are text or pictures, and which encoder each one gets."""

from typing import Any

from plframe.data import MEDIA, Schema, is_frame, media_in
from plframe.data.blocks import block_of
from plframe.data.media import TEXT, Medium
from plframe.data.rows import LONE
from plframe.errors import InputError, note, unknown, warn
from plframe.registry import build, spec_of
from plframe.registry.contracts import blaming, medium_of
from plframe.runtime import limits


def listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def encoders_by_medium(encoder: Any, seed: int | None = None) -> dict[Medium, Any]:
    """The encoders that were asked for, checked and unfitted."""
    found = {}
    for spec in listed(encoder):
        built = build("encoder", spec, seed)
        with blaming("encoder", built):
            found[medium_of(built)] = built
    if len(found) < len(listed(encoder)):
        raise InputError("Give at most one encoder each of text, of pictures and of sound.")
    return found


def choose_encoders(X: Any, model: Any, seed: int) -> dict[str, Any]:
    """An unfitted encoder for each column that needs one, by the model's arguments."""
    given, media = encoders_by_medium(model.encoder, seed), media_in(X)
    columns = list(X.columns) if is_frame(X) else []
    done = {block_of(column) for column in columns} - {None}
    if columns == [LONE] and len(given) == 1:
        media = {LONE: next(iter(given))}
    for medium in MEDIA.values():
        for name in (name for name in listed(getattr(model, medium.name)) if name not in done):
            if name not in columns and columns != [LONE]:
                raise unknown(f"{medium.role} column", name, columns)
            media[name if name in columns else LONE] = medium
    if not (media or done):
        media = _guess(X, columns, given)
    named = {*Schema.carried_by(X).features}
    named.update(name for each in MEDIA.values() for name in listed(getattr(model, each.name)))
    if guessed := [name for name in media if name not in named and name != LONE]:
        note("encoded", "Encoding {columns:*} as text or pictures.", columns=guessed)
    if media and not all(isinstance(name, str) for name in columns):
        raise InputError("A frame with text or pictures needs a name, as text, for each column.")
    for idle in given.keys() - media.values() if not done else ():
        wording = "The encoder {name!r} has no effect: no column is named in --{flag}."
        warn("idle-encoder", wording, name=spec_of("encoder", given[idle]), flag=idle.name)
    return {name: build("encoder", given.get(m, m.encoder), seed) for name, m in media.items()}


def _guess(X: Any, columns: list[Any], given: dict[Medium, Any]) -> dict[str, Medium]:
    """Where the cells alone do not show it, by the encoders that were asked for."""
    worded = {
        columns[place]: X.iloc[:, place]
        for place, dtype in enumerate(X.dtypes if columns else ())
        if dtype.kind in "OU" and dtype.name != "category"
    }
    prose = [name for name, cells in worded.items() if TEXT.fills(cells)]
    media = {
        name: medium
        for name, cells in worded.items()
        for medium in given
        if medium.in_files and medium.fills(cells)
    }
    if TEXT in given and len(columns) == len(worded) == 1 and not media:
        prose = list(worded)
    few = min(20, X.shape[0] / 2)  # A few phrases that recur are categories.
    for name in prose:
        is_all_text = len(prose) == len(columns) and (name == LONE or worded[name].nunique() > few)
        if TEXT in given or is_all_text or worded[name].nunique() > limits.MAX_CATEGORIES:
            media[name] = TEXT
    return media
