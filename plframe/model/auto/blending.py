"""From a finished race to the members' weights."""

import numpy as np
from scipy.special import softmax

from plframe.data import CandidateSets
from plframe.model.auto.race import SMALL, Race

_LEAST_WEIGHT = 0.08
_LARGE = 20_000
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
    most = 4 if len(race.judged_by) < _LARGE else 2
    kept = ranked[:1] + [name for name in ranked[1:most] if weights[name] >= _LEAST_WEIGHT]
    return scorer.blend({name: probas[name] for name in kept})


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
