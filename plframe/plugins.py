"""The jobs of `plframe plugins`: list, describe, create and check components."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from textwrap import fill, indent
from typing import Any

from plframe.errors import InputError, require, unknown
from plframe.registry import KINDS, STAGES, Entry, is_auto, parameters_of, registry
from plframe.registry.parameters import descriptions
from plframe.runtime import aligned
from plframe.summary import Summary

__all__ = ["check", "describe", "installed", "new"]


def installed() -> Summary:
    """The `components` and presets, the `failures` of plugins to load, and names' `clashes`.

    Examples
    --------
    >>> "ipal" in [each["name"] for each in installed()["components"]]
    True
    """
    found = registry()
    entries = sorted(found.entries, key=lambda entry: (*KINDS, "preset").index(entry.kind))
    uses = Counter((entry.kind, entry.name) for entry in entries)
    clashes = [entry.qualified_name for entry in entries if uses[entry.kind, entry.name] > 1]
    rows = [[e.kind, found.shortest_name(e), e.distribution, e.summary] for e in entries]
    parts = [aligned([["kind", "name", "from", "summary"], *rows])]
    if clashes:
        parts.append(f"These names clash, and must be given in full: {', '.join(clashes)}")
    for each in found.failures:
        parts.append(
            f"Failed: {each.distribution} {each.version} ({each.entry_point})\n  {each.error}"
        )
    values = {"components": [*map(_record, entries)], "failures": [*map(asdict, found.failures)]}
    return Summary(values | {"clashes": clashes}, "\n\n".join(parts))


def describe(name: str, kind: str | None = None) -> Summary:
    """The parameters of the `components` of this name, or a preset's settings."""
    records = [_details(entry) for entry in _named(name, kind)]
    return Summary({"components": records}, "\n\n".join(map(_text, records)))


def new(name: str, kind: str, torch: bool = False) -> Summary:
    """Write an installable plugin into a new folder `name`; with `torch`, one with a network."""
    from plframe.registry.scaffold import create_plugin

    create_plugin(name, kind, Path(), torch)
    steps = f'  pip install -e "./{name}[test]"\n  plframe plugins check {name}'
    return Summary({"output": name}, f"Wrote {name}/. Next:\n{steps}")


def check(name: str, kind: str | None = None, examples: int = 25) -> Summary:
    """Run the conformance suite on a component or a spec, or on a preset's stages.

    Each of the `results` has a `check`, and its `failure` or None.
    """
    require("hypothesis", "hypothesis", "The conformance suite")
    from plframe.testing.conformance import run_suite

    entries = _named(name.partition(":")[0], kind)
    specs = {entry.kind: name for entry in entries if entry.kind != "preset"}
    results = [
        {"kind": each, "name": spec.partition(":")[0], "check": title, "failure": failure}
        for each, spec in (specs or _stages_of(name)).items()
        for title, failure in run_suite(spec, each, examples)
    ]
    lines = []
    for result in results:
        verdict = f"FAILED\n{result['failure']}" if result["failure"] else "ok"
        lines.append("{kind} {name}: {check} ... ".format(**result) + verdict)
    return Summary({"results": results}, "\n".join(lines))


def _record(entry: Entry) -> dict[str, Any]:
    keys = ("kind", "name", "qualified_name", "summary", "distribution", "version")
    return {key: getattr(entry, key) for key in keys}


def _named(name: str, kind: str | None) -> list[Entry]:
    if kind not in (None, *KINDS, "preset"):
        raise unknown("kind", kind, KINDS)
    return registry().named(name, kind)


def _details(entry: Entry) -> dict[str, Any]:
    if entry.kind == "preset":
        return _record(entry) | {"description": entry.summary, "settings": entry.settings}
    cls = entry.load()
    prose, texts = descriptions(cls)
    parameters = [
        {"name": name, "type": p.expected, "default": p.default, "description": texts.get(name, "")}
        for name, p in parameters_of(cls).items()
    ]
    return _record(entry) | {"description": prose or entry.summary, "parameters": parameters}


def _text(record: dict[str, Any]) -> str:
    lines = ["{kind} {name} (from {distribution} {version})".format(**record)]
    lines += [indent(record["description"], "  ")]
    if record.get("settings"):
        lines.append("  " + " ".join(f"--{k} {v}" for k, v in record["settings"].items()))
    for parameter in record.get("parameters", ()):
        lines.append("\n  {name} = {default}  ({type})".format(**parameter))
        lines.append(indent(fill(parameter["description"], 90), " " * 6))
    return "\n".join(filter(None, lines))


def _stages_of(preset: str) -> dict[str, str]:
    from plframe.model import PartialLabelClassifier

    if is_auto(registry().find("preset", preset)):
        raise InputError("`auto` has no stages of its own. Check its members one by one.")
    model = PartialLabelClassifier.from_preset(preset)
    model.check()
    chosen = registry().find("preset", preset).settings
    return {kind: getattr(model, kind) for kind in KINDS if kind in STAGES or kind in chosen}
