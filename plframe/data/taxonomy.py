"""Coarse names, such as `sparrow sp.`, and what they stand for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from plframe.arrays import LabelArray
from plframe.errors import InputError, listing
from plframe.runtime import limits


@dataclass(frozen=True)
class Taxonomy:
    source: str
    members: Mapping[str, list[str]]
    """The names directly under each coarse name's key."""
    key: Callable[[str], str] = str.lower
    spellings: Mapping[str, str] = field(default_factory=dict)
    """Each key as the file wrote it."""
    _leaves: dict[str, list[str]] = field(default_factory=dict, repr=False, compare=False)

    def expand(self, name: str) -> list[str]:
        """The classes under `name`; the name itself if it is not a coarse one."""
        if (top := self.key(name)) not in self.members:
            return [name]
        if top not in self._leaves:
            self._leaves[top] = self._walk(top)
        return self._leaves[top]

    def _walk(self, top: str) -> list[str]:
        graph: dict[str, dict[str, None]] = {}
        level = {top: None}
        for _ in range(limits.MAX_RANKS):
            graph |= {key: self._coarse_members[key] for key in level}
            level = {below: None for key in level for below in graph[key] if below not in graph}
            if not level:
                break
        if level:
            raise limits.too_deep(self.source, limits.MAX_RANKS)
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            circle = listing(error.args[1][::-1])
            raise InputError(f"{self.source} goes round in a circle: {circle}.") from None
        names = (n for key in graph for n in self.members[key] if self.key(n) not in graph[key])
        return list(dict.fromkeys(names))

    @cached_property
    def _coarse_members(self) -> dict[str, dict[str, None]]:
        """A name that is listed under itself is a class there."""
        return {
            key: {k: None for k in map(self.key, names) if k in self.members and k != key}
            for key, names in self.members.items()
        }

    def groups(self, classes: LabelArray) -> dict[str, list[int]]:
        """The coarse names that hold two or more of `classes`, with their places. Small first."""
        places = {self.key(str(name)): place for place, name in enumerate(classes)}
        found = {}
        for key in self.members:
            held = {places.get(self.key(name), -1) for name in self.expand(key)} - {-1}
            if len(held) > 1:
                below = sum(len(self.expand(name)) for name in self.members[key])
                rank = len(held), below, -len(self.members[key])
                found[self.spellings.get(key, key)] = rank, sorted(held)
        return {name: held for name, (_, held) in sorted(found.items(), key=lambda it: it[1][0])}
