"""No disambiguation."""

from plframe import FloatArray, Space


class NoDisambiguation:
    """Keep the prior: every candidate counts alike, or as much as its votes.

    The predictor learns from that, and a training row's label is then its best candidate.

    Examples
    --------
    >>> prior = np.array([[1.0, 0.0], [0.25, 0.75]])
    >>> NoDisambiguation().disambiguate(Space(np.eye(2)), prior).tolist()
    [[1.0, 0.0], [0.25, 0.75]]
    """

    defers = True

    def disambiguate(self, space: Space, prior: FloatArray) -> FloatArray:
        return prior.copy()
