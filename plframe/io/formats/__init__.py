"""From a file's bytes to a table or to arrays, a format a file."""

from pathlib import Path
from typing import Any

from plframe.registry import registry
from plframe.registry.discovery import OWN_DISTRIBUTION


def own_readers(package: str) -> list[Any]:
    """plframe's registered readers in one of its packages."""
    own = (
        e for e in registry().entries if (e.kind, e.distribution) == ("reader", OWN_DISTRIBUTION)
    )
    return [entry.load()() for entry in own if entry.target.startswith(package)]


def format_for(path: Path) -> Any:
    """By the file's suffix, and else the first, which takes any text."""
    formats = own_readers(__name__)
    return next((each for each in formats if each.accepts(path)), formats[0])
