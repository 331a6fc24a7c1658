"""Writing a new plugin's folder from the templates."""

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
    if kind not in KINDS:
        raise unknown("kind", kind, KINDS)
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
    values |= {"distribution": distribution, "use": KINDS[kind].tried_with}
    values |= {"flag": KINDS[kind].flag or kind, "more": ', "torch"' * torch}
    files = {
        "pyproject.toml": "pyproject",
        "README.md": "readme",
        f"{package}/__init__.py": "hooks",
        f"{package}/{kind}.py": "torch-" * torch + kind,
        f"tests/test_{package}.py": "test" if KINDS[kind].is_stage else f"test-{kind}",
    }
    folder = parent / name
    if folder.exists() or folder.is_symlink():
        raise InputError(f"{folder} exists already, and is left as it is. Choose another name.")
    for entry in registry().entries:
        if (entry.kind, entry.name) == (kind, name) and entry.distribution != distribution:
            raise InputError(f"The {entry} has that name already. Choose another.")
    try:
        folder.mkdir()
    except OSError as error:
        raise InputError(f"{folder} cannot be made: {error.strerror}.") from error
    try:
        for path, template in files.items():
            text = Template((_TEMPLATES / f"{template}.txt").read_text("utf-8"))
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_text(text.substitute(values), "utf-8")
    except BaseException:
        shutil.rmtree(folder)
        raise
