"""Candidate sets made from true labels, for controlled experiments."""

import re
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

from plframe.arrays import BoolArray, IntArray
from plframe.data import CandidateSets, Dataset, as_rows
from plframe.errors import Finding, InputError, note, unknown
from plframe.registry import (
    Range,
    build,
    check_values,
    parameters_of,
    parse_pairs,
    spec_of,
    values_of,
    with_values,
)
from plframe.registry.contracts import blaming, checked_sets
from plframe.registry.specs import function_name

_SPEC = re.compile(r"\s*[A-Za-z][\w/-]+\s*(:|$)")


@dataclass(frozen=True)
class Ambiguity:
    """The IPAL paper's protocol. `plframe.datasets.ambiguate` explains the parameters."""

    p: Annotated[float, Range(0, 1)] = 1.0
    r: Annotated[int, Range(1)] = 1
    epsilon: Annotated[float, Range(0, 1)] | None = None
    mode: Literal["uniform", "features"] = "uniform"

    @classmethod
    def parse(cls, given: "str | Mapping[str, Any] | Ambiguity") -> "Ambiguity":
        if isinstance(given, Ambiguity):
            return given
        known, values = parameters_of(cls), {}
        for name, value in (parse_pairs(given) if isinstance(given, str) else given).items():
            if name not in known:
                raise unknown("ambiguate setting", name, known)
            values[name] = known[name].parse(value) if isinstance(value, str) else value
        check_values(cls, values, "ambiguate")
        setting = cls(**values)
        if setting.epsilon is not None and (setting.r != 1 or setting.mode != "uniform"):
            raise InputError("ambiguate: epsilon goes with r=1 and mode=uniform only.")
        return setting

    def generate(self, truth: IntArray, n_classes: int, X: Any, rng: Any) -> BoolArray:
        (n, q), r = (len(truth), n_classes), self.r
        if r >= q:
            raise InputError(f"r={r} false candidates need {r + 1} classes, but there are {q}.")
        rows = np.sort(rng.permutation(n)[: round(self.p * n)])
        # The r greatest of log-odds plus Gumbel noise are a weighted draw without replacement.
        keys = rng.gumbel(size=(len(rows), q))
        if self.mode == "features":
            if X is None or len(X := as_rows(X)) != n:
                raise InputError("mode=features needs X, with one row for each label.")
            keys -= np.log(2) * _resemblance_ranks(X, truth, rows, q, rng)
        if self.epsilon is not None:
            cycle = rng.permutation(q)
            partners = np.roll(cycle, 1)[np.argsort(cycle)][truth[rows]]
            keys[np.arange(len(rows)), partners] = np.where(
                rng.random(len(rows)) < self.epsilon, 1e9, -1e9
            )
        keys[np.arange(len(rows)), truth[rows]] = -np.inf
        mask = np.arange(q) == truth[:, None]
        mask[rows[:, None], np.argsort(-keys, axis=1)[:, :r]] = True
        return np.asarray(mask)

    def __str__(self) -> str:
        extra = "" if self.epsilon is None else f",epsilon={self.epsilon:g}"
        mode = ",mode=features" if self.mode == "features" else ""
        return f"p={self.p:g},r={self.r}{extra}{mode}"


def ambiguate(
    labels: Any,
    p: float = 1.0,
    r: int = 1,
    epsilon: float | None = None,
    *,
    mode: str = "uniform",
    generator: Any = None,
    X: Any = None,
    random_state: int | None = 0,
) -> CandidateSets:
    """Hide true labels among false ones, by the protocol of the IPAL paper or by any generator.

    Parameters
    ----------
    labels : array-like of shape (n,)
        The true labels.
    p : float
        The share of rows that get false candidates.
    r : int
        How many each of those gets.
    epsilon : float, optional
        Each class has one partner, which is its false candidate with this probability.
        Otherwise one of the remaining classes is.
    mode : {"uniform", "features"}
        With "features", a class is the likelier to be drawn the more the row resembles it: its
        odds halve with each place down the ranking by distance to the class's nearest rows.
    generator : str, Generator or function, optional
        Any other way to make the sets, such as "flip:probability=0.3", in place of those four.
    X : array-like of shape (n, d), optional
        The features, for `mode="features"` or a generator that uses them.
    random_state : int or None
        The seed.

    Examples
    --------
    >>> ambiguate(["a", "b", "c", "a"], p=0.5, r=1).mask.sum()
    np.int64(6)
    """
    values = {"p": p, "r": r, "epsilon": epsilon, "mode": mode}
    if generator is not None and values != asdict(Ambiguity()):
        raise InputError("With a generator, leave out p, r, epsilon and mode.")
    setting = Setting.parse(values if generator is None else generator)
    return setting.candidates(labels, X, random_state)


@dataclass(frozen=True)
class Setting:
    """A generator, as an experiment or `--ambiguate` gives it."""

    generator: Any

    @classmethod
    def parse(cls, given: Any) -> "Setting":
        """From `p=0.3,r=1`, a spec, a table of either's values, an instance, or a function."""
        if isinstance(given, Mapping) and "generator" in given:
            values = {key: value for key, value in given.items() if key != "generator"}
            if callable(base := given["generator"]) and not hasattr(base, "generate"):
                return cls(partial(base, **values))
            return cls(with_values("generator", base, values))
        if isinstance(given, Mapping) or (isinstance(given, str) and not _SPEC.match(given)):
            return cls(Ambiguity.parse(given))
        if hasattr(given, "generate") or callable(given):
            return cls(given)
        generator = build("generator", given)
        return cls(
            Ambiguity.parse(asdict(generator)) if isinstance(generator, Ambiguity) else generator
        )

    @property
    def values(self) -> dict[str, Any]:
        return (
            values_of(self.generator)
            if hasattr(self.generator, "generate")
            else {**getattr(self.generator, "keywords", {})}
        )

    def __str__(self) -> str:
        if not hasattr(self.generator, "generate"):
            return function_name(self.generator)
        usual = isinstance(self.generator, Ambiguity)
        return str(self.generator) if usual else spec_of("generator", self.generator, defaults=True)

    def candidates(self, labels: Any, X: Any, seed: int | None) -> CandidateSets:
        single, generator = CandidateSets(labels), self.generator
        if single.mask.sum() != len(single):
            raise InputError("Making candidate sets needs exactly one true label in each row.")
        given = single.mask.argmax(axis=1), single.shape[1], X, np.random.default_rng(seed)
        with nullcontext() if isinstance(generator, Ambiguity) else blaming("generator", generator):
            mask = checked_sets(getattr(generator, "generate", generator)(*given), single.shape)
        if n := int((single.mask & ~mask).sum()):
            wording = "The generator {name} left the true class out of {n:#set}."
            note("sets-miss", wording, name=str(self), n=n)
        return CandidateSets(mask, single.classes)


def ambiguated(data: Dataset, setting: Setting, seed: int) -> Dataset:
    truth = data.truth
    if truth is None and data.y.mask.sum() == len(data.y):
        truth = data.y.classes[data.y.mask.argmax(axis=1)]
    if truth is None or any(label is None for label in truth):
        raise InputError(
            f"--ambiguate needs a true label in every row of {data.name}: see --truth."
        )
    candidates = setting.candidates(truth, data.X, seed)
    made = Finding("synthetic", "The candidate sets are synthetic, made from the true labels.")
    return replace(data, candidates=candidates, truth=truth, findings=[*data.findings, made])


def _resemblance_ranks(
    X: Any, truth: IntArray, rows: IntArray, q: int, rng: np.random.Generator
) -> IntArray:
    from plframe.model import FeatureScaler
    from plframe.space import Space

    scaled = FeatureScaler("standard", impute=True).fit(X).transform(X)
    distances = np.empty((len(rows), q))
    for label in range(q):
        members = rng.permutation(np.flatnonzero(truth == label))[:2000]
        nearest = Space(scaled[members], "euclidean").neighbors(3, scaled[rows])
        distances[:, label] = nearest.distances.mean(axis=1)
    return distances.argsort(axis=1).argsort(axis=1)
