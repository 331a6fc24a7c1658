"""No disambiguation."""

from plframe import FloatArray, Space


class NoDisambiguation:
    """Keep the prior: every candidate counts alike, or as much as its votes."""

    def disambiguate(self, space: Space, prior: FloatArray) -> FloatArray:
        return prior.copy()
