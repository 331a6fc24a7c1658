"""Tools for plugin authors: the conformance suite, and Hypothesis strategies."""

from plframe.errors import require

require("hypothesis", "hypothesis", "plframe.testing")

from plframe.testing import strategies  # noqa: E402
from plframe.testing.conformance import check_component  # noqa: E402

__all__ = ["check_component", "strategies"]
