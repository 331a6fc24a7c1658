"""A package's names, each imported when it is first used. A quick command then stays quick."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def lazy_names(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """The package's `__getattr__`. `homes` has each module under plframe, with its names."""

    def find(name: str) -> Any:
        for home, names in homes.items():
            if name in names.split():
                return getattr(import_module(f"plframe.{home}"), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
