"""Try each rule on generated inputs, and shrink any failure to a minimal one."""

import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Flaky

from plframe.errors import InputError, holding_warnings, listing, unknown
from plframe.registry import KINDS, build, from_spec, registry
from plframe.registry.contracts import BrokenRule
from plframe.runtime import using_threads
from plframe.testing import readers, rules, strategies

_OWN_RULES = {"reader": readers.RULES}


def check_component(component: Any, kind: str | None = None, *, examples: int = 25) -> None:
    """Run the conformance suite, and raise `AssertionError` if a rule is broken.

    The message states each broken rule and a minimal input that breaks it.

    Parameters
    ----------
    component : str or object
        A registered name, a spec, or an instance.
    kind : str, optional
        Needed only if the name, or the instance's methods, fit more than one kind.
    examples : int
        Generated inputs for each rule. They are the same on every run.

    Examples
    --------
    >>> check_component("identity", examples=2)
    """
    __tracebackhide__ = True
    kind = kind or _kind_of(component)
    if kind not in KINDS:
        raise unknown("kind", kind, KINDS)
    failures = [failure for _, failure in run_suite(component, kind, examples) if failure]
    if failures:
        name = component if isinstance(component, str) else type(component).__name__
        raise AssertionError("\n".join([f"The {kind} {name!r} does not conform:", *failures]))


def _kind_of(component: Any) -> str:
    if isinstance(component, str):
        found = {entry.kind for entry in registry().named(component.partition(":")[0])} - {"preset"}
    else:
        found = {k for k in KINDS if all(hasattr(component, name) for name in KINDS[k].methods)}
    if len(found) != 1:
        raise InputError(f"{component!r} fits the kinds [{listing(sorted(found))}]. Pass `kind`.")
    return found.pop()


def run_suite(component: Any, kind: str, examples: int) -> Iterator[tuple[str, str | None]]:
    """Yield each check's title, and its failure or None."""
    try:
        rules.cloning(from_spec(kind, component) if isinstance(component, str) else component)
    except BrokenRule as error:
        yield "cloning", f"  {error}"
        return
    yield "cloning", None
    seeded = build(kind, component, seed=0)
    checks = _OWN_RULES.get(kind) or rules.RULES | rules.RULES_BY_KIND.get(kind, {})
    for title, rule in checks.items():
        failure = _search(rule, seeded, kind, examples)
        yield title, failure
        if failure and rule in (
            rules.output_contract,
            rules.repeatability,
            readers.reads_its_sample,
        ):
            return  # The later rules compare outputs, so they would only echo this one.


def _search(
    rule: Callable[[Any, rules.Case], None], component: Any, kind: str, examples: int
) -> str | None:
    failures: list[str] = []

    @settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        phases=[Phase.generate, Phase.shrink],
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @given(_cases(kind))
    def attempt(case: Any) -> None:
        shown = str(case)
        try:
            rule(component, case)
        except Exception as error:
            if isinstance(error, InputError) and isinstance(error.__cause__, ImportError):
                raise  # An extra that is not installed breaks no rule.
            failures.append(f"  {_explained(error)}\n  Minimal input:\n{shown}")
            raise _Failed from None

    with holding_warnings(), using_threads(1), np.errstate(all="ignore"):
        try:
            attempt()
        except (_Failed, Flaky):
            return failures[-1]
    return None


class _Failed(Exception):
    pass


def _explained(error: Exception) -> str:
    if isinstance(error, BrokenRule):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    ours = str(Path(__file__).parents[1]) + "/"
    frame = next(
        (f for f in frames if not f.filename.replace("\\", "/").startswith(ours)), frames[-1]
    )
    place = f"{Path(frame.filename).name}, line {frame.lineno}"
    return f"[no exception] it must accept any valid input, but raised {error!r} ({place})"


@st.composite
def _cases(draw: st.DrawFn, kind: str) -> Any:
    if kind == "reader":
        start, stop = sorted(draw(st.tuples(st.integers(0, 100), st.integers(0, 100))))
        return readers.ReaderCase(start, stop, draw(st.binary(max_size=4)))
    if kind == "solver":
        return rules.SolverCase(*draw(strategies.solver_problems()))
    if kind == "encoder":
        return rules.EncoderCase(draw(strategies.texts()), draw(strategies.texts()))
    if kind == "aggregator":
        votes = draw(strategies.votes())
        proba = 0.9 * draw(strategies.confidences(*votes.shape)) + 0.1 / votes.shape[1]
        cast, proba = votes.ballots, proba if draw(st.booleans()) else None
        return rules.AggregatorCase(
            cast.counts.toarray(), cast.voter, cast.answer, cast.n_voters, proba
        )
    X, confidence = draw(strategies.problems())
    if kind == "generator":
        return rules.GeneratorCase(confidence.argmax(axis=1), confidence.shape[1] + 4, X)
    if kind == "score":
        proba = draw(strategies.confidences(*confidence.shape))
        return rules.ScoreCase(confidence.argmax(axis=1), proba, confidence > 0)
    queries = draw(strategies.features(draw(st.integers(1, 4)), X.shape[1]))
    queries *= (np.abs(X).max() or 1) / (np.abs(queries).max() or 1)
    if draw(st.booleans()):
        queries[0] = X[0]
    if kind == "metric":
        return rules.MetricCase(X, confidence, queries)
    geometry = draw(st.sampled_from(["euclidean", "cosine"]))
    if kind == "disambiguator":
        return rules.DisambiguatorCase(X, confidence, geometry)
    return rules.PredictorCase(X, confidence, queries, geometry)
