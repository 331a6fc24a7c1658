"""Specs: a component written as `name` or `name:key=value,key=value`."""

import copy
import inspect
from functools import partial
from typing import Any

from plframe.errors import ComponentError, InputError, PlframeError, listing
from plframe.registry.discovery import Entry, registry
from plframe.registry.kinds import KINDS
from plframe.registry.parameters import (
    check_values,
    fresh,
    literal,
    parameter,
    parameters_of,
    values_of,
)


def split_commas(text: str) -> list[str]:
    """Split at commas that are outside quotes and brackets."""
    parts, depth, quote = [""], 0, ""
    for character in text:
        if quote:
            quote = "" if character == quote else quote
        elif character in "'\"":
            quote = character
        elif character in "([{":
            depth += 1
        elif character in ")]}":
            depth -= 1
        elif character == "," and depth == 0:
            parts.append("")
            continue
        parts[-1] += character
    if quote or depth:
        raise InputError(f"{text!r} has an unclosed quote or bracket.")
    return [part.strip() for part in parts]


def parse_pairs(text: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for part in split_commas(text) if text.strip() else []:
        key, equals, value = (piece.strip() for piece in part.partition("="))
        if not (key and equals and value):
            raise InputError(f"Expected key=value, but found {part!r} in {text!r}.")
        if key in pairs:
            raise InputError(f"{key!r} is set twice in {text!r}.")
        pairs[key] = value
    return pairs


def build(kind: str, stage: Any, seed: int | None = None) -> Any:
    """A checked, unfitted component from a spec or an instance.

    A `random_state` left at None receives `seed`, inside a pipeline too.
    """
    methods = KINDS[kind].methods
    if isinstance(stage, str):
        stage = from_spec(kind, f"plframe/{stage}" if stage in KINDS[kind].defaults else stage)
    elif kind == "predictor" and _is_ordinary_classifier(stage):
        stage = instantiate(registry().find(kind, "plframe/sklearn"), {"estimator": stage})
    elif isinstance(stage, type) or not all(hasattr(stage, name) for name in methods):
        raise InputError(
            f"The {kind} must be a name, a spec, or an instance with the methods "
            f"{listing(methods)}; found {stage!r}."
        )
    values = values_of(stage)
    check_values(type(stage), values, type(stage).__name__)
    wants_seed = values.get("random_state", 0) is None
    built = fresh(stage, random_state=seed) if wants_seed else fresh(stage)
    for key, value in built.get_params().items() if _is_pipeline(built) else ():
        if key.endswith("__random_state") and value is None:
            built.set_params(**{key: seed})
    return built


def _is_pipeline(stage: Any) -> bool:
    return hasattr(stage, "named_steps") or hasattr(stage, "transformer_list")


def _is_ordinary_classifier(stage: Any) -> bool:
    """Its `fit` takes X, where a predictor's takes a Space."""
    ordinary = (
        not isinstance(stage, type) and hasattr(stage, "get_params") and hasattr(stage, "predict")
    )
    return ordinary and next(iter(inspect.signature(stage.fit).parameters), None) == "X"


def from_spec(kind: str, spec: str) -> Any:
    name, _, rest = spec.partition(":")
    entry = registry().find(kind, name.strip())
    cls, pairs = entry.load(), parse_pairs(rest).items()
    values = {key: parameter(cls, key, entry.name).parse(text) for key, text in pairs}
    check_values(cls, values, entry.name, parsed=True)
    return instantiate(entry, values)


def instantiate(entry: Entry, values: dict[str, Any]) -> Any:
    cls = entry.load()
    check_values(cls, values, entry.name)
    for name, known in parameters_of(cls).items():
        if known.default is inspect.Parameter.empty:
            raise ComponentError(f"{cls.__qualname__}: the parameter {name!r} needs a default.")
    try:
        return cls(**values)
    except PlframeError:
        raise
    except ValueError as error:
        raise InputError(f"The {entry} refuses its parameters: {error}") from error
    except Exception as error:
        raise ComponentError(f"The {entry} cannot be created: {error!r}") from error


def with_values(kind: str, stage: Any, changes: dict[str, Any]) -> Any:
    """An instance like `stage` with some parameters changed."""
    if _is_pipeline(stage) or (kind == "predictor" and _is_ordinary_classifier(stage)):
        return copy.deepcopy(stage).set_params(**changes)
    component = build(kind, stage)
    for key, value in changes.items():
        outer, nested, inner = key.partition("__")
        if nested and hasattr(getattr(component, outer, None), "set_params"):
            getattr(component, outer).set_params(**{inner: value})
        else:
            check_values(type(component), {key: value}, spec_of(kind, component).partition(":")[0])
            component = fresh(component, **{key: value})
    return component


def spec_of(kind: str, component: object, defaults: bool = False) -> str:
    """The spec that builds this component, with or without the parameters at their defaults."""
    entry = registry().entry_of(kind, component)
    cls: type[Any] = type(component)
    name = registry().shortest_name(entry) if entry else f"{cls.__module__}.{cls.__qualname__}"
    known = parameters_of(cls)
    pairs = [
        f"{key}={_text(value)}"
        for key, value in values_of(component).items()
        if defaults or key not in known or repr(value) != repr(known[key].default)
    ]
    return f"{name}:{','.join(pairs)}" if pairs else name


def function_name(function: Any) -> str:
    """Like a spec: its name, and any values that `functools.partial` has fixed."""
    if isinstance(function, partial):
        values = ",".join(f"{key}={value}" for key, value in function.keywords.items())
        return f"{function_name(function.func)}:{values}".rstrip(":")
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def is_plain(kind: str, component: object) -> bool:
    """Whether it is registered, and its spec gives back its parameters."""
    texts = map(repr, values_of(component).values())
    return bool(registry().entry_of(kind, component)) and all(repr(literal(t)) == t for t in texts)


def _text(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        plain = value.replace("-", "_").replace(".", "_").isidentifier()
        return value if plain and value.lower() not in ("none", "true", "false") else repr(value)
    if inspect.isfunction(value) or inspect.isclass(value) or isinstance(value, partial):
        return function_name(value)
    return repr(value.tolist() if hasattr(value, "tolist") else value)
