"""What candidate sets say of members' held-out predictions: a score each, and their blend.

A class that is a candidate nearly everywhere is covered whether or not it is right, so the plain
covering rate rewards predicting it. The score therefore counts a hit by how rarely its class is a
candidate. That in turn rewards guessing rare classes, which `gamblers` guards against.
"""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import softmax

from plframe.arrays import FloatArray
from plframe.confidence.calibration import SetLikelihood
from plframe.confidence.probabilities import floored_logs

_PULL = 8.0  # How many rows' worth of evidence it takes to move a blend from its starting point.
_MOST_WEIGHT = 8.0
_SHARPNESSES = (0.25, 0.5, 1, 2, 4)
_RARER = 1.08  # How much more a gambler's hits are worth, on average.

Probas = Mapping[str, FloatArray]


class HeldOutScorer(SetLikelihood):
    def hits(self, proba: FloatArray) -> FloatArray:
        """For each row, how far the predicted class is a candidate."""
        return np.asarray(self.support[np.arange(len(proba)), proba.argmax(axis=1)] * self.counts)

    def scores(self, proba: FloatArray) -> FloatArray:
        """For each row, the surprise in nats that the predicted class is a candidate, or 0."""
        return np.asarray(self.hits(proba) * np.log(self.rarity[proba.argmax(axis=1)]).clip(0.01))

    def shortfalls(self, probas: Probas) -> dict[str, float]:
        """How many standard errors each member's score lies below the best one's."""
        return _behind({name: self.scores(proba) for name, proba in probas.items()})

    def likelihood_shortfalls(self, probas: Probas) -> dict[str, float]:
        """The same for the log probability of each set, with each member at its best sharpness."""

        def logs(proba: FloatArray) -> FloatArray:
            tempered = (softmax(power * floored_logs(proba), axis=1) for power in _SHARPNESSES)
            found = (self.counts * np.log((p * self.support).sum(axis=1) + 1e-3) for p in tempered)
            return np.asarray(max(found, key=np.mean))

        return _behind({name: logs(proba) for name, proba in probas.items()})

    def least_loss(self, logs: FloatArray) -> float:
        """For each informative row, of log probabilities at their best sharpness."""
        rows = logs[self.informative]
        found = minimize_scalar(lambda power: self.loss(power * rows)[0], bounds=(0.1, 7))
        return float(found.fun / max(len(rows), 1))

    def gamblers(self, probas: Probas) -> list[str]:
        """The members that miss the sets more often than the one that misses least, and whose hits
        are on rarer classes. A miss is an error for certain, and no weight makes up for it."""
        hits = {name: self.hits(proba) for name, proba in probas.items()}
        worth = {n: self.scores(p).sum() / (hits[n].sum() + 1e-9) for n, p in probas.items()}
        behind = _behind(hits)
        usual = worth[min(behind, key=behind.__getitem__)]
        return [name for name in probas if behind[name] > 1 and worth[name] > _RARER * usual]

    def blend(self, probas: Probas) -> dict[str, float]:
        """Weights for pooling log probabilities. With few rows they stay near the scores' order."""
        logs = np.array([floored_logs(proba[self.informative]) for proba in probas.values()])
        start = softmax(-0.5 * np.array(list(self.shortfalls(probas).values())))

        def objective(weights: FloatArray) -> tuple[float, FloatArray]:
            loss, slope = self.loss(np.tensordot(weights, logs, 1))
            offset = weights - start * weights.sum()
            pull = 2 * _PULL * (offset - offset @ start)
            return loss + _PULL * offset @ offset, np.tensordot(logs, slope, 2) + pull

        weights = minimize(objective, start, jac=True, bounds=[(0, _MOST_WEIGHT)] * len(start)).x
        weights = weights / weights.sum() if weights.sum() > 0.05 else start
        return dict(zip(probas, weights.tolist(), strict=True))


def _behind(values: Mapping[str, FloatArray]) -> dict[str, float]:
    """In standard errors of the difference from the best, row by row."""
    best = max(values.values(), key=np.mean)
    return {
        name: float((best - own).sum() / ((best - own).std() * len(own) ** 0.5 + 0.5))
        for name, own in values.items()
    }
