"""What the models of voters share: the E step, and honest confidence."""

from typing import Any

import numpy as np
from scipy import sparse

from plframe import Ballots, FloatArray, parallel_map, row_blocks
from plframe_builtins._confidence import normalise_rows

FIRST_SKILL = 0.6
"""How often a voter is taken to know the answer, until the votes say otherwise."""

_SHARED_WITH_FEATURES = 1.25
_TIED = 1e-4  # A lead in log odds this small is rounding, which EM would feed until it won.
_BEND = 2.0  # The log odds from which confidence grows only by their logarithm.


class Crowd:
    """The ballots, with what every step needs of them. Arrays of items are float32."""

    def __init__(self, ballots: Ballots, proba: FloatArray | None) -> None:
        self.ballots, self.voter, self.by_voter = ballots, ballots.voter, ballots.by_voter
        self.counts = ballots.counts.astype(np.float32)
        self.q = ballots.answer.shape[1]
        self.shares = normalise_rows(ballots.answer)
        self.named = sparse.coo_array(self.shares)
        self.single = ballots.answer.sum(axis=1) == 1
        self.uses = ballots.counts.sum(axis=0)
        self.cast = self.by_voter(self.uses)
        self.voted = (self.counts.sum(axis=1) > 0).astype(np.float32)
        self._features = None if proba is None else np.log(proba.astype(np.float32) + 1e-30)

    def knowing(self, skill: FloatArray) -> FloatArray:
        """The likelihood (b, q) of each ballot, if its voter knows the answer or else guesses."""
        own, (ballots, classes) = skill[self.voter], self.named.coords
        likelihood = np.repeat((1 - own[:, None]) / self.q, self.q, axis=1)
        likelihood[ballots, classes] += own[ballots] * self.named.data
        return likelihood

    def posterior(
        self, likelihood: FloatArray, classes: FloatArray | None = None, silence: Any = 0
    ) -> FloatArray:
        """The E step. What the features say takes the place of the classes' overall shares.

        `silence` is each class's log likelihood for an item with no vote.
        """
        logs = np.log(likelihood).astype(np.float32)
        result = np.empty((len(self.voted), self.q), np.float32)

        def fill(rows: slice) -> None:
            scores = self._counts_of(rows) @ logs
            scores += silence
            if self._features is not None:
                scores += self._features[rows]
            elif classes is not None:
                scores += np.log(classes).astype(np.float32)
            if self.ballots.allowed is not None:
                scores[~self.ballots.allowed[rows]] = -np.inf
            scores -= scores.max(axis=1, keepdims=True)
            scores *= scores < -_TIED
            np.exp(scores.clip(-80, out=scores), out=scores)
            np.divide(scores, scores.sum(axis=1, keepdims=True), out=result[rows])

        list(parallel_map(fill, row_blocks(len(result), 2**19 // self.q)))
        return result

    def _counts_of(self, rows: slice) -> Any:
        """Without the copy that slicing makes."""
        ends = self.counts.indptr[rows.start : rows.stop + 1]
        cells, shape = slice(ends[0], ends[-1]), (len(ends) - 1, len(self.voter))
        parts = self.counts.data[cells], self.counts.indices[cells], ends - ends[0]
        return sparse.csr_array(parts, shape)

    def tally(self, posterior: FloatArray) -> FloatArray:
        """How often each ballot was cast on an item of each class (b, q)."""
        blocks = row_blocks(len(posterior), 2**19)
        total = np.zeros((len(self.voter), self.q))
        for part in parallel_map(lambda rows: self._counts_of(rows).T @ posterior[rows], blocks):
            total += part
        return total

    def correlation(self, posterior: FloatArray) -> float:
        """The intraclass correlation of being right, among the votes on one item."""
        right = self.by_voter((self.tally(posterior) * self.ballots.answer).sum(axis=1))
        accuracy = ((right + 1) / (self.cast + 2))[self.voter]
        excess = scale = 0.0
        for block in row_blocks(len(posterior), 2**20 // self.q):
            counts = self.counts[block]
            mean, variance = counts @ accuracy, counts @ (accuracy * (1 - accuracy))
            squares = (counts @ self.ballots.answer - mean[:, None]) ** 2
            excess += np.vdot(squares, posterior[block]) - variance.sum()
            scale += variance @ (counts.sum(axis=1) - 1).clip(0)
        return float(np.clip(excess / (scale + 1), 0, 0.5))

    def tempered(self, posterior: FloatArray) -> FloatArray:
        """Take back the certainty that comes from treating voters as independent.

        The evidence of m votes is divided by Kish's design effect, 1 + ρ(m − 1), for the
        correlation ρ that the votes show. Features were learnt from the same voters, and add to
        the effect. An error that all voters share does not show, so long odds are then bent
        towards their logarithm. None of this changes which class leads.
        """
        rho, result = self.correlation(posterior), np.empty(posterior.shape)
        for block in row_blocks(len(posterior), 2**20 // self.q):
            effect = 1 + rho * (self.counts[block].sum(axis=1) - 1).clip(0)
            effect *= 1 if self._features is None else _SHARED_WITH_FEATURES
            proba = normalise_rows(posterior[block].astype(np.float64) ** (1 / effect[:, None]))
            leads = proba > 0.5
            rest = (proba * ~leads).sum(axis=1, keepdims=True).clip(1e-300, 1)
            odds = np.exp(_BEND * np.arcsinh(np.log((1 / rest - 1).clip(1)) / _BEND))
            bent = np.where(leads, odds, proba / rest) / (1 + odds)
            result[block] = np.where(leads.any(axis=1, keepdims=True), bent, proba)
        return normalise_rows(result) if self.q == 1 else result
