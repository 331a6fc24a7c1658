"""Load the installed plugins, each on its own, so that a broken one costs only itself."""

import inspect
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module, metadata
from typing import Any

import pluggy

from plframe.errors import ComponentError, InputError, listing, unknown
from plframe.registry.hooks import API_VERSION, Component, Hooks, Preset
from plframe.registry.kinds import KINDS, SETTINGS
from plframe.registry.sources import note_loading
from plframe.runtime.terminal import printing_aside

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*")
OWN_DISTRIBUTION = "plframe"
_RECORDS = {"plframe_components": Component, "plframe_presets": Preset}


@dataclass(frozen=True)
class Entry:
    """A plugin's record, with where it came from."""

    kind: str
    name: str
    summary: str
    distribution: str
    version: str
    target: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    auto: bool = False

    @property
    def qualified_name(self) -> str:
        return f"{self.distribution}/{self.name}"

    def __str__(self) -> str:
        return f"{self.kind} {self.name!r} (from {self.distribution} {self.version})"

    def load(self) -> type[Any]:
        module, _, attribute = self.target.partition(":")
        try:
            with printing_aside():
                cls: type[Any] = getattr(import_module(module), attribute)
        except (Exception, SystemExit) as error:
            raise ComponentError(f"The {self} cannot be imported: {_why(error)}") from error
        methods = KINDS[self.kind].methods
        if not (isinstance(cls, type) and all(callable(getattr(cls, m, None)) for m in methods)):
            raise ComponentError(f"The {self} must be a class with the methods {listing(methods)}.")
        note_loading(cls)
        return cls


@dataclass(frozen=True)
class Failure:
    distribution: str
    version: str
    entry_point: str
    error: str


@dataclass(frozen=True)
class Registry:
    entries: list[Entry]
    failures: list[Failure]

    def named(self, name: str, kind: str | None = None) -> list[Entry]:
        """Every entry that answers to `name` or `distribution/name`; at least one."""
        pool = [entry for entry in self.entries if kind in (None, entry.kind)]
        provider, _, bare = name.rpartition("/")
        found = [e for e in pool if e.name == bare and _canonical(provider) in ("", e.distribution)]
        if not found:
            choices = dict.fromkeys(e.qualified_name if provider else e.name for e in pool)
            message = str(unknown(kind or "component", name, choices))
            if self.failures:
                broken = listing(sorted({failure.distribution for failure in self.failures}))
                message += f" Plugins of {broken} failed to load: see `plframe plugins list`."
            raise InputError(message)
        return found

    def find(self, kind: str, name: str) -> Entry:
        found = self.named(name, kind)
        if len(found) > 1:
            raise InputError(
                f"More than one plugin has a {kind} named {name!r}. "
                f"Pick one by its qualified name: {listing(e.qualified_name for e in found)}."
            )
        return found[0]

    def shortest_name(self, entry: Entry) -> str:
        return entry.name if len(self.named(entry.name, entry.kind)) == 1 else entry.qualified_name

    def qualify(self, kind: str, spec: str, distribution: str) -> str:
        """Where names clash, a preset means its own distribution's component, or else ours."""
        name = spec.partition(":")[0]
        providers = [e.distribution for e in self.entries if (e.kind, e.name) == (kind, name)]
        meant = [each for each in (distribution, OWN_DISTRIBUTION) if each in providers]
        return f"{meant[0]}/{spec}" if meant and len(providers) > 1 else spec

    def entry_of(self, kind: str, component: object) -> Entry | None:
        """The entry whose class is exactly the component's, if it has one."""
        cls = type(component)
        for entry in self.entries:
            module, _, attribute = entry.target.partition(":")
            # Comparing packages first avoids importing unrelated plugins.
            related = module.partition(".")[0] == cls.__module__.partition(".")[0]
            if entry.kind == kind and attribute == cls.__name__ and related and entry.load() is cls:
                return entry
        return None

    def title(self, kind: str, component: object) -> str:
        """How an error names a component."""
        cls: Any = component if inspect.isroutine(component) else type(component)
        return str(self.entry_of(kind, component) or f"{kind} {cls.__module__}.{cls.__qualname__}")


def is_auto(preset: Entry) -> bool:
    return preset.qualified_name == f"{OWN_DISTRIBUTION}/auto"


def registry() -> Registry:
    switch = os.environ.get("PLFRAME_DISABLE_PLUGINS", "").lower()
    return discover(third_party=switch in ("", "0", "false", "no"))


@cache
def discover(third_party: bool) -> Registry:
    found = Registry([], [])
    points = [(*_origin(point), point) for point in metadata.entry_points(group="plframe")]
    points.sort(key=lambda item: (item[0] != OWN_DISTRIBUTION, item[0], item[2].name))
    for distribution, version, point in points:
        if not third_party and distribution != OWN_DISTRIBUTION:
            continue
        try:
            if not version:
                raise InputError("Its installed metadata is missing or damaged. Install it again.")
            # A plugin that prints as it loads must not corrupt the JSON on standard output.
            with printing_aside():
                entries = [_entry(r, distribution, version) for r in _records(point.load())]
            _refuse_repeats([*found.entries, *entries])
        except (Exception, SystemExit) as error:
            found.failures.append(Failure(distribution, version, point.value, _why(error)))
        else:
            found.entries.extend(entries)
    return found


def _origin(point: metadata.EntryPoint) -> tuple[str, str]:
    """The distribution's name and version. An interrupted install can leave neither."""
    try:
        stated: Any = point.dist and point.dist.metadata
        return _canonical(stated.get("Name")), stated.get("Version", "")
    except (AttributeError, TypeError, OSError, ValueError):
        return point.value, ""


def _records(plugin: object) -> list[Component | Preset]:
    wanted = getattr(plugin, "PLFRAME_API", API_VERSION)
    if wanted != API_VERSION:
        raise InputError(f"It targets plugin API {wanted!r}; this plframe has API {API_VERSION}.")
    # One manager a plugin: in a shared one, a hook that raises loses every plugin's results.
    manager = pluggy.PluginManager("plframe")
    manager.add_hookspecs(Hooks)
    manager.register(plugin)
    implemented = [caller.name for caller in manager.get_hookcallers(plugin) or ()]
    if not implemented:
        raise InputError(f"It has no hook. Mark {listing(_RECORDS)} with @plframe.hookimpl.")
    records: list[Component | Preset] = []
    for hook in implemented:
        if hook not in _RECORDS:
            raise unknown("hook", hook, _RECORDS)
        (result,) = getattr(manager.hook, hook)() or [None]
        items: list[Any] = list(result) if isinstance(result, Iterable) else [None]
        if not all(isinstance(item, _RECORDS[hook]) for item in items):
            expected = _RECORDS[hook].__name__
            raise InputError(
                f"{hook} must return a list of plframe.{expected}, not {result!r:.80}."
            )
        records += items
    return records


def _entry(record: Component | Preset, distribution: str, version: str) -> Entry:
    if not (isinstance(record.name, str) and NAME.fullmatch(record.name)):
        raise InputError(f"The name {record.name!r} may hold only letters, digits, '-' and '_'.")
    origin = (record.name, str(record.summary), distribution, version)
    if isinstance(record, Preset):
        for key, value in record.settings.items():
            if key not in SETTINGS:
                raise unknown("preset setting", key, SETTINGS)
            if not isinstance(value, int if key == "rounds" else str):
                expected = "a whole number" if key == "rounds" else "text"
                raise InputError(
                    f"Preset {record.name!r}: {key} must be {expected}, not {value!r}."
                )
        return Entry("preset", *origin, settings=dict(record.settings), auto=bool(record.auto))
    if record.kind not in KINDS:
        raise unknown("kind", record.kind, KINDS)
    if not (isinstance(record.target, str) and re.fullmatch(r"[\w.]+:\w+", record.target)):
        raise InputError(f"The target {record.target!r} must read 'package.module:Class'.")
    return Entry(record.kind, *origin, target=record.target)


def _refuse_repeats(entries: list[Entry]) -> None:
    seen = set()
    for entry in entries:
        if (entry.kind, entry.qualified_name) in seen:
            raise InputError(f"It registers the {entry.kind} {entry.name!r} twice.")
        seen.add((entry.kind, entry.qualified_name))


def _canonical(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution).lower()


def _why(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
