"""How a job resolves its rows: the model, and what is asked of its fit."""

from dataclasses import dataclass, replace
from typing import Any, Self

from sklearn.base import clone

from plframe.arrays import BoolArray
from plframe.data import Dataset
from plframe.errors import Finding, InputError, tell_notes, warn
from plframe.keywords import Request
from plframe.model import Model, as_model, assemble, description, seed_from
from plframe.model.sampling import checked_size, sample_rows, tell_sample

_FOR_VOTES_ALONE = "aggregator", "miss_rate"


@dataclass(frozen=True, eq=False)
class Method:
    model: Model
    request: Request
    is_users_model: bool = False
    """Whether it was given as an object, and not chosen by keywords."""
    check_outside: bool = True
    fit_rows: int | None = None
    scheduler: str | None = None

    @classmethod
    def of(
        cls,
        model: Any,
        request: Request,
        check_outside: bool = True,
        fit_rows: int | None = None,
        scheduler: str | None = None,
    ) -> Self:
        """Checks all the settings, before any data is read."""
        if model is None:
            ours = assemble(request.method, request.seed, request.n_jobs)
        elif request.method or request.n_jobs:
            name = next(iter(request.method), "n_jobs")
            raise InputError(
                f"Give a `model`, or keywords such as `{name}` that make one: not both."
            )
        else:
            ours = as_model(model)
        size = None if fit_rows is None else checked_size(fit_rows)
        return cls(ours, request, model is not None, check_outside, size, scheduler)

    @property
    def seed(self) -> int:
        return seed_from(self.model.random_state)

    def anew(self) -> Self:
        """The same, with a model that is not fitted."""
        return replace(self, model=clone(self.model))

    def for_data(self, data: Dataset) -> Self:
        """Votes with no features need only an aggregator."""
        if data.X.shape[1] or self.is_users_model:
            return self
        chosen = self.request.method
        kept = {name: chosen[name] for name in _FOR_VOTES_ALONE if name in chosen}
        if chosen not in (kept, kept | {"preset": "auto"}):
            warn("idle-stages", "There are no features, so only the aggregator has any effect.")
        tell_notes([Finding("votes-alone", "There are no features, so the votes alone decide.")])
        return replace(self, model=assemble(kept, self.request.seed, self.request.n_jobs))

    def sample(self, data: Dataset) -> BoolArray | None:
        """The rows to fit on, or None for all."""
        if self.fit_rows is None or not data.X.shape[1] or data.y.say_nothing:
            return None
        sample = sample_rows(data.y, self.fit_rows, self.seed)
        if sample is not None:
            tell_sample(int(sample.sum()), len(sample))
        return sample

    def explain(self, data: Dataset) -> None:
        """After the fit, say which method ran, and what it could not do."""
        chosen = self.request.method
        if self.is_users_model or not data.X.shape[1] or data.y.say_nothing:
            return
        if "aggregator" in chosen and not data.y.ballots:
            wording = "--aggregator has no effect: these labels are sets, and not votes."
            warn("idle-aggregator", wording)
        if choice := self.model.choice():
            tell_notes([choice])
        elif "preset" not in chosen:
            wording = "These flags choose a composition in place of auto: {flags}"
            tell_notes([Finding("not-auto", wording, flags=self.model.flags())])
        if "solver" in chosen:
            self.model.report_idle_solver()

    def record(self, data: Dataset) -> dict[str, Any]:
        """What repeats the fit, as plain values."""
        record = description.record(self.model)
        if not data.X.shape[1]:
            record["composition"] = {"aggregator": record["composition"]["aggregator"]}
        return record
