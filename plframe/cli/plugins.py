"""`plframe plugins list | describe | new | check`"""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from textwrap import fill, indent
from typing import Annotated, Any

import typer

from plframe.cli.console import show, show_json
from plframe.cli.options import Json, option, register
from plframe.errors import InputError, PlframeError, counted, require, unknown
from plframe.registry import KINDS, STAGES, Entry, is_auto, parameters_of, registry
from plframe.registry.parameters import descriptions
from plframe.runtime import aligned

app = typer.Typer(
    help="List, describe, create and check components.", no_args_is_help=True, rich_markup_mode=None
)

Name = Annotated[str, typer.Argument(metavar="NAME", help="A name, or distribution/name.")]
_KIND = option(f"One of {', '.join(KINDS)}.", "KIND", "--kind")
Kind = Annotated[str | None, _KIND]


def _record(entry: Entry) -> dict[str, Any]:
    keys = ("kind", "name", "qualified_name", "summary", "distribution", "version")
    return {key: getattr(entry, key) for key in keys}


def list_(as_json: Json = False) -> None:
    """List the components and presets, and the plugins that failed to load."""
    found = registry()
    entries = sorted(found.entries, key=lambda entry: (*KINDS, "preset").index(entry.kind))
    uses = Counter((entry.kind, entry.name) for entry in entries)
    clashes = [entry.qualified_name for entry in entries if uses[entry.kind, entry.name] > 1]
    if as_json:
        components, failures = [*map(_record, entries)], [*map(asdict, found.failures)]
        return show_json({"components": components, "failures": failures, "clashes": clashes})
    rows = [[e.kind, found.shortest_name(e), e.distribution, e.summary] for e in entries]
    show(aligned([["kind", "name", "from", "summary"], *rows]))
    if clashes:
        show(f"\nThese names clash, and must be given in full: {', '.join(clashes)}")
    for failure in found.failures:
        show(f"\nFailed: {failure.distribution} {failure.version} ({failure.entry_point})")
        show(f"  {failure.error}")
    return None


def _named(name: str, kind: str | None) -> list[Entry]:
    if kind not in (None, *KINDS, "preset"):
        raise unknown("kind", kind, KINDS)
    return registry().named(name, kind)


def describe(name: Name, kind: Kind = None, as_json: Json = False) -> None:
    """Show a component's parameters, or a preset's settings.

    \b
    Examples:
      plframe plugins describe spfml
      plframe plugins describe kernel --kind predictor
    """
    records = [_details(entry) for entry in _named(name, kind)]
    show_json({"components": records}) if as_json else show("\n\n".join(map(_text, records)))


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


def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The component's name.")],
    kind: Annotated[str, _KIND],
    torch: Annotated[bool, option("Start from a PyTorch network.", None, "--torch")] = False,
) -> None:
    """Write an installable plugin into a new folder NAME.

    \b
    Example:
      plframe plugins new my-metric --kind metric
    """
    from plframe.registry.scaffold import create_plugin

    create_plugin(name, kind, Path(), torch)
    show(f'Wrote {name}/. Next:\n  pip install -e "./{name}[test]"\n  plframe plugins check {name}')


def check(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A name, or a spec.")],
    kind: Kind = None,
    examples: Annotated[int, typer.Option(min=1, metavar="N", help="Inputs for each rule.")] = 25,
    as_json: Json = False,
) -> None:
    """Run the conformance suite on a component, or on a preset's stages.

    It exits with 1 if a rule is broken.

    \b
    Examples:
      plframe plugins check my-metric
      plframe plugins check knn:n_neighbors=1 --examples 200
    """
    require("hypothesis", "hypothesis", "The conformance suite")
    from plframe.testing.conformance import run_suite

    bare = name.partition(":")[0]
    specs = {entry.kind: name for entry in _named(bare, kind) if entry.kind != "preset"}
    results = [
        {"kind": each, "name": spec.partition(":")[0], "check": title, "failure": failure}
        for each, spec in (specs or _stages_of(name)).items()
        for title, failure in run_suite(spec, each, examples)
    ]
    if as_json:
        show_json({"results": results})
    for result in () if as_json else results:
        verdict = f"FAILED\n{result['failure']}" if result["failure"] else "ok"
        show("{kind} {name}: {check} ... ".format(**result) + verdict)
    if failed := sum(bool(result["failure"]) for result in results):
        raise PlframeError(f"{bare} failed {counted(failed, 'check')}.")


def _stages_of(preset: str) -> dict[str, str]:
    from plframe.model import PartialLabelClassifier

    if is_auto(registry().find("preset", preset)):
        raise InputError("`auto` has no stages of its own. Check its members one by one.")
    model = PartialLabelClassifier.from_preset(preset)
    model.check()
    chosen = registry().find("preset", preset).settings
    return {kind: getattr(model, kind) for kind in KINDS if kind in STAGES or kind in chosen}


for _command in (list_, describe, new, check):
    register(app, _command, _command.__name__.rstrip("_"))
