"""From a finished race to the members' weights."""

import math
from collections.abc import Iterable

import numpy as np
from scipy.special import softmax

from plframe.arrays import FloatArray
from plframe.confidence.probabilities import floored_logs
from plframe.data import CandidateSets
from plframe.model.auto.race import SMALL, Race
from plframe.model.auto.scoring import HeldOutScorer

_LEAST_WEIGHT = 0.08
_LARGE = 20_000
_LOSS_SPARED, _SCORE_SPARED = 0.005, 0.001  # in nats a row, and as a share
_HEDGE = 0.7  # The share of the weight that is spread over all the members.
_ERRORS = 2.0  # standard errors behind the best, at which a member's part of that falls by e
_LEAST_HEDGED = 0.02


def is_hard_to_judge(sets: CandidateSets) -> bool:
    """Few rows, of which many have several candidates. A hit on such a set is often a wrong class,
    so the race's winner is partly chance."""
    sizes = sets.mask.sum(axis=1)
    is_open = (sizes > 1) & (sizes < sets.shape[1])
    return bool(len(sets) < SMALL and not sets.ballots and is_open.mean() > 0.25)


def best_weights(race: Race) -> dict[str, float]:
    """Of the few members that the held-out sets favour."""
    scorer, probas = race.scorer(), {runner.name: runner.proba for runner in race.running}
    weights = scorer.blend(probas)
    ranked = sorted(weights, key=lambda name: -weights[name])
    n_rows = len(race.judged_by)
    most = 4 if n_rows < _LARGE else 2
    kept = ranked[:1] + [name for name in ranked[1:most] if weights[name] >= _LEAST_WEIGHT]
    chosen = {name: probas[name] for name in kept}
    if n_rows >= SMALL:
        # On large data each member costs much time, so it must add hits.
        chosen = _needed(scorer, chosen, _LOSS_SPARED if n_rows < _LARGE else math.inf)
    return scorer.blend(chosen)


def _needed(
    scorer: HeldOutScorer, probas: dict[str, FloatArray], loss_spared: float
) -> dict[str, FloatArray]:
    """Less each member that the blend does as well without. It would only slow predictions."""

    def quality(names: Iterable[str]) -> tuple[float, float]:
        weights = scorer.blend({name: probas[name] for name in names})
        logs = np.sum([each * floored_logs(probas[name]) for name, each in weights.items()], axis=0)
        return scorer.least_loss(logs), float(scorer.scores(logs).mean())

    names, (loss, score) = [*probas], quality(probas)
    while len(names) > 1:
        without = {name: quality(each for each in names if each != name) for name in names[::-1]}
        spare = [
            name
            for name, (own_loss, own_score) in without.items()
            if own_loss <= loss + loss_spared and own_score >= score * (1 - _SCORE_SPARED)
        ]
        if not spare:
            break
        names.remove(min(spare, key=lambda name: round(without[name][0], 3)))
    return {name: probas[name] for name in names}


def hedged(race: Race, weights: dict[str, float]) -> dict[str, float]:
    """Moved towards an even blend of all the members, as far as the race fails to tell them apart.

    If that changes no held-out row's class, the members are all of one mind, and the few will do.
    """
    race.catch_up()
    probas = {runner.name: runner.proba for runner in race.runners if not runner.error}
    behind = race.scorer().likelihood_shortfalls(probas)
    even = softmax(-np.array([behind[name] for name in probas]) / _ERRORS)
    mixed = {
        name: (1 - _HEDGE) * weights.get(name, 0) + _HEDGE * float(share)
        for name, share in zip(probas, even, strict=True)
    }
    mixed = {name: weight for name, weight in mixed.items() if weight >= _LEAST_HEDGED}
    before, after = (
        np.argmax(sum(weight * probas[name] for name, weight in each.items()), axis=1)
        for each in (weights, mixed)
    )
    if (before == after).all():
        return weights
    return dict(sorted(mixed.items(), key=lambda pair: -pair[1]))
