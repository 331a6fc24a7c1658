"""What the built-in readers of general formats share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from plframe.io.formats.text import format_of
from plframe.io.tables import Table
from plframe.options import ReadOptions

SAMPLE_ROWS = pd.DataFrame({"mass": [4.5, 30.0, 11.0], "label": ["cat", "dog", "cat|dog"]})


class Format(ABC):
    suffixes: tuple[str, ...] = ()

    def accepts(self, path: Path) -> bool:
        return format_of(path) in self.suffixes

    @abstractmethod
    def read(self, path: Path, options: ReadOptions, expected: Sequence[str] = ()) -> Table:
        """`expected` are more names that the header should have, besides those in the options."""


def hints_from(options: ReadOptions, expected: Sequence[str]) -> list[str]:
    """Names by which to tell the header from a title, and the right sheet from others."""
    lists = ("annotators", "indicators", "votes", "features", "text", "image", "audio")
    named = (
        getattr(options, key)
        for key in ("candidates", "truth", "id", "item", "voter", "exclusions")
    )
    listed = (name for key in lists for text in getattr(options, key) for name in text.split(","))
    return [*filter(None, named), *listed, *expected]
