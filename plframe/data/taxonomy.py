"""Coarse names, such as `sparrow sp.`, and what they stand for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from plframe.errors import InputError, listing


@dataclass(frozen=True)
class Taxonomy:
    source: str
    members: Mapping[str, list[str]]
    """The names directly under each coarse name's key."""
    key: Callable[[str], str] = str.lower

    def expand(self, name: str, above: tuple[str, ...] = ()) -> list[str]:
        """The classes under `name`; the name itself if it is not a coarse one."""
        key = self.key(name)
        if key in above:
            raise InputError(f"{self.source} goes round in a circle: {listing([*above, key])}.")
        found: dict[str, None] = {}
        for member in self.members.get(key, [name]):
            itself = self.key(member) == key
            found |= dict.fromkeys([member] if itself else self.expand(member, (*above, key)))
        return list(found)
