"""What a job reports."""

import html
from collections.abc import Mapping
from typing import Any

from plframe.messages import printable


class Summary(dict[str, Any]):
    """What a command reports. As a dict it is what `--json` prints, and as text what is printed
    without that flag.

    Examples
    --------
    >>> summary = Summary({"rows": 3}, "Wrote 3 rows.")
    >>> summary["rows"], str(summary)
    (3, 'Wrote 3 rows.')
    """

    def __init__(self, values: Mapping[str, Any] | None = None, text: str = "") -> None:
        super().__init__(values or {})
        self._text = printable(text)

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self._text)}</pre>"
