"""Which rows an audit could have drawn. It speaks for those alone."""

import numpy as np
from scipy import stats

from plframe.arrays import BoolArray, IntArray
from plframe.data.answers import BY_HAND
from plframe.data.identity import Identity
from plframe.errors import warn

_PLAINLY = 3e-4  # How seldom a random sample fails one of the tests.
_CURE = " They count as answers, but give no accuracy and no shares. Draw a new audit with --audit."


def frame_of(name: str, audited: BoolArray, identity: Identity) -> BoolArray | None:
    """The rows of that name, or for rows marked by hand all the rows. None if that cannot be so."""
    if name != BY_HAND:
        frame = identity.rows_named(name)
        # Rows that are known by their numbers may have moved.
        if frame is None or (audited & ~frame).any():
            tell_lost_frame(audited)
            return None
        return frame
    keys = np.array(identity.keys)
    even = _looks_random(identity.places[audited], identity.n_rows)
    if even and len(keys) == identity.n_rows:
        by_key = np.lexsort((keys, np.strings.str_len(keys)))
        even = _looks_random(np.flatnonzero(audited[by_key]), len(keys))
    if not even:
        wording = (
            "The {n:#audited row} are no random sample of all the rows: they gather in a part."
        )
        warn("partial-audit", wording + _CURE, n=int(audited.sum()))
    return np.ones(len(keys), bool) if even else None


def tell_lost_frame(audited: BoolArray) -> None:
    wording = "{n:#audited row} came from a set of rows that cannot be found in this data."
    warn("partial-audit", wording + _CURE, n=int(audited.sum()))


def _looks_random(places: IntArray, n: int) -> bool:
    """By the longest stretch with no audited row, and by Kolmogorov and Smirnov's test."""
    gap, m = np.diff(np.r_[-1, places, n]).max() - 1, len(places)
    if (m + 1) * stats.hypergeom.pmf(0, n, gap, m) < _PLAINLY:
        return False
    return bool(stats.kstest((places + 0.5) / n, "uniform").pvalue > _PLAINLY)
