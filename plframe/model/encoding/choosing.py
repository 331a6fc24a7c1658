"""Which columns of a frame are text or pictures, and which encoder each one gets."""

from typing import Any

from plframe.data import ENCODED, Role, Schema, is_frame
from plframe.data.blocks import are_picture_paths, block_of, is_prose
from plframe.data.rows import LONE
from plframe.errors import InputError, note, unknown, warn
from plframe.model.encoding.columns import takes_pictures
from plframe.registry import build, spec_of
from plframe.runtime import limits

_USUAL = {Role.TEXT: "tfidf", Role.IMAGE: "vision"}


def listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def encoders_by_role(encoder: Any, seed: int | None = None) -> dict[Role, Any]:
    """The encoders that were asked for, checked and unfitted."""
    built = [build("encoder", each, seed) for each in listed(encoder)]
    found = {Role.IMAGE if takes_pictures(each) else Role.TEXT: each for each in built}
    if len(found) < len(built):
        raise InputError("Give at most one encoder of text, and one of pictures.")
    return found


def choose_encoders(X: Any, encoder: Any, text: Any, image: Any, seed: int) -> dict[str, Any]:
    """An unfitted encoder for each column that needs one."""
    given = encoders_by_role(encoder, seed)
    columns = list(X.columns) if is_frame(X) else []
    done = {block_of(column) for column in columns} - {None}
    roles = {
        name: Role(role)
        for name, role in Schema.carried_by(X).features.items()
        if role in ENCODED and name in columns
    }
    if columns == [LONE] and len(given) == 1:
        roles = {LONE: next(iter(given))}
    for role, names in ((Role.TEXT, text), (Role.IMAGE, image)):
        for name in (name for name in listed(names) if name not in done):
            if name not in columns and columns != [LONE]:
                raise unknown(f"{role} column", name, columns)
            roles[name if name in columns else LONE] = role
    if not (roles or done):
        roles = _guess(X, columns, given)
    if roles and not all(isinstance(name, str) for name in columns):
        raise InputError("A frame with text or pictures needs a name, as text, for each column.")
    for role in given.keys() - roles.values() if not done else ():
        flag = "text" if role == Role.TEXT else "image"
        wording = "The encoder {name!r} has no effect: no column is named in --{flag}."
        warn("idle-encoder", wording, name=spec_of("encoder", given[role]), flag=flag)
    return {
        name: build("encoder", given.get(role, _USUAL[role]), seed) for name, role in roles.items()
    }


def _guess(X: Any, columns: list[Any], given: dict[Role, Any]) -> dict[str, Role]:
    worded = {
        c: X.iloc[:, i]
        for i, c in enumerate(columns)
        if X.dtypes.iloc[i].kind in "OU" and X.dtypes.iloc[i].name != "category"
    }
    prose = [name for name, cells in worded.items() if is_prose(cells)]
    roles = {
        n: Role.IMAGE
        for n, cells in worded.items()
        if Role.IMAGE in given and are_picture_paths(cells)
    }
    if Role.TEXT in given and len(columns) == len(worded) == 1 and not roles:
        prose = list(worded)
    few = min(20, X.shape[0] / 2)  # A few phrases that recur are categories.
    for name in prose:
        if (
            Role.TEXT in given
            or (len(prose) == len(columns) and (name == LONE or worded[name].nunique() > few))
            or worded[name].nunique() > limits.MAX_CATEGORIES
        ):
            roles[name] = Role.TEXT
        elif worded[name].nunique() > 20:
            wording = "The column {column!r} looks like free text, but is one-hot encoded. "
            wording += "Name it in `text=`."
            warn("prose-as-categories", wording, column=name)
    if roles:
        note("encoded", "Encoding {columns:*} as text or pictures.", columns=list(roles))
    return roles
