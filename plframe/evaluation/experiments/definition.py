"""An experiment's description, checked in full before anything runs."""

import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from plframe.arrays import IntArray
from plframe.data import Dataset
from plframe.datasets.ambiguity import Setting, ambiguated
from plframe.datasets.loading import fetch, is_named
from plframe.datasets.published import data_folder
from plframe.errors import InputError, listing, unknown, warn
from plframe.evaluation.experiments.protocol import Protocol
from plframe.evaluation.experiments.scoring import Wanted, parse_scores
from plframe.evaluation.experiments.trials import System
from plframe.evaluation.scores import SCORERS
from plframe.evaluation.tuning import at_point, grid_points
from plframe.model import ALL_SETTINGS, ShuffledKFold, as_system, assemble, seed_from
from plframe.options import FILE_OPTIONS, OPTIONS, is_in_memory
from plframe.runtime import limits, require_file

_KEYS = (
    "title",
    "data",
    "ambiguate",
    "systems",
    "baseline",
    "folds",
    "repeats",
    "seed",
    "holdout",
    "scores",
    "join_copies",
)
_DATA_KEYS = ("source", "name", "ambiguate", "rows", *OPTIONS)
_SYSTEM_KEYS = ("name", "model", "grid", "tune", "tune_by", "tune_folds", *ALL_SETTINGS)


@dataclass(frozen=True, eq=False)
class Problem:
    """A data set with its candidate sets: one row of the result table."""

    name: str
    setting: Setting | None
    data: Dataset
    sample: IntArray | None = None
    """The source's rows, if only some are used."""

    def __str__(self) -> str:
        return f"{self.name} {self.setting or ''}".strip()


@dataclass(frozen=True, eq=False)
class Experiment:
    title: str
    problems: list[Problem]
    systems: list[System]
    baseline: str
    protocol: Protocol
    files: list[Path]
    scores: Sequence[Wanted] = ()


def read_experiment(
    given: str | os.PathLike[str] | Mapping[str, Any], overrides: Mapping[str, Any]
) -> Experiment:
    changes = {key: value for key, value in overrides.items() if value is not None}
    if len(ways := changes.keys() & {"folds", "holdout"}) == 1:  # One replaces the other.
        changes |= dict.fromkeys({"folds", "holdout"} - ways)
    if isinstance(given, Mapping):
        return _build({**given, **changes}, Path(), [])
    path = Path(given)
    require_file(path)
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
        limits.check_depth(table, "It")
        return _build({"title": path.stem, **table, **changes}, path.parent, [path])
    except RecursionError:
        raise limits.too_deep(path.name) from None
    except (tomllib.TOMLDecodeError, UnicodeError, InputError) as error:
        raise InputError(f"{path.name}: {error}") from error


def _build(table: Mapping[str, Any], folder: Path, files: list[Path]) -> Experiment:
    _check_keys(table, _KEYS, "experiment")
    seed = seed_from(table.get("seed", 0))
    if table.get("holdout") is not None and table.get("folds") is not None:
        raise InputError("`holdout` and `folds` are two ways to split. Give one.")
    keys = ("folds", "repeats", "holdout", "join_copies")
    protocol = Protocol(
        seed=seed, **{key: table[key] for key in keys if table.get(key) is not None}
    )
    scores, join = parse_scores(table.get("scores") or []), protocol.join_copies
    systems = [replace(_system(e, seed), join_copies=join) for e in _entries(table, "systems")]
    names = [system.name for system in systems]
    _refuse_twins(names, "systems")
    baseline = table.get("baseline", names[0])
    if baseline not in names:
        raise unknown("baseline", baseline, names)
    entries = [{"ambiguate": table.get("ambiguate"), **e} for e in _entries(table, "data")]
    problems = [problem for entry in entries for problem in _problems(entry, folder, seed, files)]
    _refuse_twins([str(problem) for problem in problems], "data sets")
    title = str(table.get("title", "Comparison"))
    return Experiment(title, problems, systems, baseline, protocol, files, scores)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _entries(table: Mapping[str, Any], key: str) -> list[Mapping[str, Any]]:
    short = "source" if key == "data" else "preset"
    if not (is_in_memory(table.get(key)) or table.get(key)):
        raise InputError(f"The experiment needs at least one entry in {key!r}.")
    return [
        item
        if isinstance(item, Mapping)
        else {"model" if key == "systems" and hasattr(item, "fit") else short: item}
        for item in _listed(table[key])
    ]


def _check_keys(table: Mapping[str, Any], known: tuple[str, ...], what: str) -> None:
    for key in table:
        if key in _KEYS and key not in known:
            raise InputError(
                f"{key!r} is a key of the experiment, not of a {what} entry. In TOML, put it above "
                "the first [[table]]."
            )
        if key not in known:
            raise unknown(f"{what} key", key, known)


def _refuse_twins(names: list[str], what: str) -> None:
    if twins := sorted({name for name in names if names.count(name) > 1}):
        raise InputError(f"Two {what} are both called {listing(twins)}. Give each a `name`.")


def _flat(grid: Any, prefix: str = "") -> dict[str, Any]:
    """In TOML an unquoted `predictor.n_neighbors` is a nested table."""
    if not isinstance(grid, Mapping):
        raise InputError(f"A grid must be a table of lists, not {grid!r}.")
    flat: dict[str, Any] = {}
    for key, value in grid.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
        )
    return flat


def _name_part(key: str, value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return value if isinstance(value, str) else f"{key}={value}"


def _system(entry: Mapping[str, Any], seed: int) -> System:
    _check_keys(entry, _SYSTEM_KEYS, "system")
    settings = {key: entry[key] for key in ALL_SETTINGS if entry.get(key) is not None}
    if "model" in entry and settings:
        raise InputError(f"A system with a `model` takes no {next(iter(settings))!r}.")
    if not isinstance(settings.get("preset", ""), str):
        raise InputError(
            "A system is a preset's name, or a table with `preset`, stages or `model`."
        )
    if not (settings or "model" in entry):
        raise InputError(
            f"System {entry.get('name', '')!r} has no `preset` and no stage. Its `name` is only "
            "what tables call it."
        )
    if not entry.get("tune") and (idle := {"tune_by", "tune_folds"} & set(entry)):
        raise InputError(f"{listing(sorted(idle))} has no effect without `tune`.")
    model = as_system(entry["model"]) if "model" in entry else assemble(settings, seed)
    parts = [_name_part(key, value) for key, value in settings.items()]
    system = System(
        str(entry.get("name") or " ".join(parts) or type(entry["model"]).__name__),
        model,
        _flat(entry.get("grid", {})),
        _flat(entry.get("tune", {})),
        str(entry.get("tune_by", System.tune_by)).replace("-", "_"),
        entry.get("tune_folds", System.tune_folds),
    )
    if str(system.tune_by) not in SCORERS:
        raise unknown("score", system.tune_by, SCORERS)
    ShuffledKFold(system.tune_folds)
    reported = {name for key in system.grid for name in (key, re.split(r"\.|__", key)[0])}
    if both := reported & set(system.tune):
        raise InputError(
            f"System {system.name!r} varies {listing(both)} in both `grid` and `tune`, so the "
            "tuned value would replace the grid's."
        )
    try:
        for point in grid_points({**system.grid, **system.tune}):
            at_point(model, point)
    except InputError as error:
        raise InputError(f"System {system.name!r}: {error}") from error
    return system


def _settings(given: Any) -> list[Setting]:
    """A table with lists in it stands for every combination."""
    found = []
    for item in _listed(given):
        if not (isinstance(item, str | Mapping) or callable(item) or hasattr(item, "generate")):
            raise InputError(f"`ambiguate` takes text such as 'p=0.3,r=1', or tables: {item!r}.")
        table = isinstance(item, Mapping)
        points = grid_points({k: _listed(v) for k, v in item.items()}) if table else [item]
        found += [Setting.parse(point) for point in points]
    return found


def _find(path: str | os.PathLike[str], folder: Path) -> Path | None:
    """A data file lies beside the experiment file, or else in the folder of data sets."""
    places = [place / path for place in (folder, data_folder()) if place]
    return next((place for place in places if place.exists()), None)


def _problems(
    entry: Mapping[str, Any], folder: Path, seed: int, files: list[Path]
) -> list[Problem]:
    _check_keys(entry, _DATA_KEYS, "data")
    settings = _settings(entry["ambiguate"] or [])
    data = entry.get("source")
    if not isinstance(data, Dataset):
        if not (isinstance(data, str | os.PathLike) or is_in_memory(data)):
            raise InputError(f"Each data entry needs a `source`, a file or a name; not {data!r}.")
        options = {key: entry[key] for key in _DATA_KEYS[4:] if entry.get(key) is not None}
        for key in (k for k in options.keys() & FILE_OPTIONS if not is_in_memory(options[k])):
            paths = [
                _find(str(each), folder) or folder / str(each)
                for each in np.atleast_1d(options[key])
            ]
            options[key] = paths[0] if len(paths) == 1 else paths
            files.extend(paths)
        source: Any = data
        if isinstance(data, str | os.PathLike):
            source = data if is_named(data) else _find(data, folder) or data
            files.append(Path(source))
        data = fetch(source, options, truth_only=bool(settings))
    rows, chosen = entry.get("rows"), None
    if rows is not None:
        if not isinstance(rows, int) or rows < 2:
            raise InputError(f"`rows` must be a whole number of 2 or more, not {rows!r}.")
        if rows > data.X.shape[0]:
            wording = "`rows` is {rows:,}, but {name} has only {n:,}."
            warn("few-rows", wording, rows=rows, name=data.name, n=data.X.shape[0])
        chosen = np.sort(np.random.default_rng(seed).permutation(data.X.shape[0])[:rows])
        data = data.take(chosen)
    name = str(entry.get("name", data.name))
    made = [Problem(name, setting, ambiguated(data, setting, seed), chosen) for setting in settings]
    return made or [Problem(name, None, data, chosen)]
