"""Writing a new plugin's folder from the templates."""

import json
import re
import shutil
from importlib import resources
from pathlib import Path
from string import Template

from plframe.errors import InputError, unknown
from plframe.registry.discovery import registry
from plframe.registry.hooks import API_VERSION
from plframe.registry.kinds import KINDS

_TEMPLATES = resources.files(__package__) / "templates"


def create_plugin(name: str, kind: str, parent: Path, torch: bool = False) -> None:
    """A `loss` is no kind of its own: it makes a predictor that trains a network on one."""
    if kind not in (*KINDS, "loss"):
        raise unknown("kind", kind, [*KINDS, "loss"])
    is_loss = kind == "loss"
    kind, torch = ("predictor", True) if is_loss else (kind, torch)
    if torch and not (_TEMPLATES / f"torch-{kind}.txt").is_file():
        raise InputError(f"--torch makes a metric or a predictor, and not a {kind}.")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise InputError(
            f"The name {name!r} must start with a letter, and be letters and digits joined by "
            "'-' or '_'."
        )
    words = re.split("[-_]", name)
    # The prefix keeps a plugin called `json` or `numpy` from shadowing the real one.
    package = "_".join(["plframe", *words]).lower()
    if package == "plframe_builtins":
        raise InputError(f"The name {name!r} is plframe's own. Choose another.")
    distribution = package.replace("_", "-")
    title = "".join(word.capitalize() for word in words)
    cls = title if title.lower().endswith(kind) else title + kind.capitalize()
    values = {"name": name, "kind": kind, "package": package, "cls": cls, "api": API_VERSION}
    values |= {"distribution": distribution, "more": ', "torch"' if torch else ""}
    values |= _for_stage(name, kind) if KINDS[kind].is_stage else _for_other(name, kind)
    source = "loss" if is_loss else f"torch-{kind}" if torch else kind
    test = "test-loss" if is_loss else "test" if KINDS[kind].is_stage else f"test-{kind}"
    files = {
        "pyproject.toml": "pyproject",
        "README.md": "readme",
        f"{package}/__init__.py": "hooks",
        f"{package}/{kind}.py": source,
        f"tests/test_{package}.py": test,
    }
    folder = parent / name
    if folder.exists() or folder.is_symlink():
        raise InputError(f"{folder} exists already, and is left as it is. Choose another name.")
    for entry in registry().entries:
        is_same_kind = entry.kind == kind or (entry.kind == "preset" and KINDS[kind].is_stage)
        if is_same_kind and entry.name == name and entry.distribution != distribution:
            raise InputError(f"The {entry} has that name already. Choose another.")
    try:
        folder.mkdir()
    except OSError as error:
        raise InputError(f"{folder} cannot be made: {error.strerror}.") from error
    try:
        for path, template in files.items():
            text = _template(template)
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_text(text.substitute(values), "utf-8")
    except BaseException:
        shutil.rmtree(folder)
        raise


def _template(name: str) -> Template:
    return Template((_TEMPLATES / f"{name}.txt").read_text("utf-8"))


def _for_stage(name: str, kind: str) -> dict[str, str]:
    """A stage comes with a preset, so that it can be compared with other methods at once."""
    plain = {"disambiguator": "none", "predictor": "knn", "geometry": "euclidean"}
    settings = (plain if kind in ("metric", "predictor") else {}) | {kind: name}
    preset = _template("preset").substitute(name=name, kind=kind, settings=json.dumps(settings))
    command = f"compare digits --preset {name} --preset ipal --preset pl-knn"
    return {"imports": "Component, Preset", "preset": preset, "command": command}


def _for_other(name: str, kind: str) -> dict[str, str]:
    command = f"{KINDS[kind].tried_with} --{KINDS[kind].flag or kind} {name}"
    return {"imports": "Component", "preset": "", "command": command}
