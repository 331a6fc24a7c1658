"""Which code a component runs, so that a kept result can follow it. A version does not tell: an
author edits a plugin all day under 0.1.0."""

import hashlib
import inspect
import secrets
import sys
import sysconfig
from functools import cache
from pathlib import Path

_INSTALLED = [Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib", "purelib")]
_CODE = (".py", ".pyx", ".so", ".pyd", ".dll", ".dylib", ".json", ".toml", ".yaml", ".yml")
_WHEN_LOADED: dict[str, str] = {}


def note_loading(cls: type) -> None:
    """Remember its package's files as they were when this process first used it."""
    package = cls.__module__.partition(".")[0]
    if package not in _WHEN_LOADED and package not in ("plframe", "plframe_builtins"):
        _WHEN_LOADED[package] = _digest(package)


def code_of(component: object) -> str:
    """A digest of its package, of plframe, and of what it imports from its author's own folders.

    If the package has changed since it was loaded, no one knows which code runs. The result is
    then like no other.
    """
    cls = type(component)
    package = cls.__module__.partition(".")[0]
    if package in ("plframe", "plframe_builtins"):
        return own_code()
    if (now := _digest(package)) != _WHEN_LOADED.get(package, now):
        return secrets.token_hex()
    used = [*cls.__mro__, *vars(sys.modules[cls.__module__]).values()]
    modules = [each for each in map(inspect.getmodule, used) if getattr(each, "__file__", None)]
    others = {
        module.__name__.partition(".")[0]
        for module in modules
        if module and not any(map(Path(str(module.__file__)).is_relative_to, _INSTALLED))
    }
    return "".join([own_code(), now, *map(_digest, sorted(others - {package, "plframe"}))])


@cache
def own_code() -> str:
    return _digest("plframe") + _digest("plframe_builtins")


def _digest(package: str) -> str:
    module, total = sys.modules.get(package), hashlib.sha256()
    folders = getattr(module, "__path__", None)
    if folders:
        files = sorted(path for each in folders for path in Path(each).rglob("*"))
    else:
        files = [Path(getattr(module, "__file__", None) or "")]
    for path in files:
        if path.suffix in _CODE and path.is_file():
            total.update(path.name.encode(errors="replace") + path.read_bytes())
    return total.hexdigest()
