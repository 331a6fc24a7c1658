"""A component's parameters, read from the signature of its `__init__` and from its docstring."""

import ast
import copy
import inspect
import math
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real
from typing import Annotated, Any, Literal, TypeVar

from plframe.errors import ComponentError, InputError, unknown

T = TypeVar("T")

_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_PHRASES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


@dataclass(frozen=True)
class Range:
    """Bounds on a numeric parameter, as in `n_neighbors: Annotated[int, Range(1)] = 10`.

    Parameters
    ----------
    low, high : float
        The least and the greatest value.
    exclusive : bool
        Whether the bounds themselves are refused.

    Examples
    --------
    >>> 0 in Range(0, 1), 0 in Range(0, 1, exclusive=True)
    (True, False)
    """

    low: float = -math.inf
    high: float = math.inf
    exclusive: bool = False

    def __contains__(self, value: float) -> bool:
        return self.low < value < self.high if self.exclusive else self.low <= value <= self.high

    def __str__(self) -> str:
        above, below = (">", "<") if self.exclusive else (">=", "<=")
        sides = [(above, self.low), (below, self.high)]
        return " and ".join(f"{sign} {edge:g}" for sign, edge in sides if math.isfinite(edge))


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Any
    hint: Any
    stated: bool = True
    """Whether the type is annotated. One guessed from the default binds specs, not instances."""

    @property
    def expected(self) -> str:
        return " or ".join(_phrase(*option) for option in _options(self.hint))

    def accepts(self, value: Any) -> bool:
        return any(_fits(value, *option) for option in _options(self.hint))

    def parse(self, text: str) -> Any:
        """The first reading of `text` that the type allows, else the text itself."""
        value = literal(text)
        readings = [value, _WORDS.get(text.lower(), value), text]
        if isinstance(value, float) and value.is_integer():
            readings.insert(1, int(value))
        if value in (0, 1):
            readings.insert(1, bool(value))
        return next((reading for reading in readings if self.accepts(reading)), text)


def literal(text: str) -> Any:
    """Read a Python literal, with true, false and none in any case; other text stays text."""
    if text.lower() in ("true", "false", "none"):
        text = text.capitalize()
    if "\\" in text and text[:1] not in "'\"":
        return text
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text


def _read_parameters(cls: Any) -> dict[str, Parameter]:
    return {
        name: Parameter(name, given.default, _hint(cls, given), given.annotation is not given.empty)
        for name, given in _signature(cls).items()
        if given.kind not in (given.VAR_KEYWORD, given.VAR_POSITIONAL)
    }


parameters_of: Callable[[Any], dict[str, Parameter]] = cache(_read_parameters)


def open_keywords(cls: type[Any]) -> str | None:
    """The name of `**keywords` in the signature. The component keeps them under that name."""
    return next((p.name for p in _signature(cls).values() if p.kind is p.VAR_KEYWORD), None)


def parameter(cls: type[Any], name: str, owner: str) -> Parameter:
    known = parameters_of(cls)
    if name in known:
        return known[name]
    if open_keywords(cls):
        return Parameter(name, None, Any)
    if not known:
        raise InputError(f"The component {owner!r} has no parameters, so {name!r} cannot be set.")
    raise unknown(f"{owner} parameter", name, known)


def values_of(component: object) -> dict[str, Any]:
    """The arguments that would make this component again."""
    cls: type[Any] = type(component)
    try:
        values = {name: getattr(component, name) for name in parameters_of(cls)}
        extra = open_keywords(cls)
        return values | (getattr(component, extra) if extra else {})
    except AttributeError as error:
        raise ComponentError(
            f"{cls.__qualname__}.__init__ must store each parameter under its own name: {error}"
        ) from error


def fresh(component: T, **changes: Any) -> T:
    """An unfitted copy."""
    return type(component)(**copy.deepcopy(values_of(component) | changes))


def fitted_state(component: object) -> dict[str, Any]:
    return {name: value for name, value in vars(component).items() if _is_fitted_name(name)}


def restore(component: T, state: dict[str, Any]) -> T:
    if not all(map(_is_fitted_name, state)):
        raise ValueError("fitted state must have names that end in '_'")
    vars(component).update(state)
    return component


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def check_parameters(component: object) -> None:
    """Raise `InputError` unless each parameter fits its annotation.

    The framework calls this for you. Call it in `fit` if the component is also used alone.

    Parameters
    ----------
    component : object
        It stores each argument of its `__init__` under the same name.

    Examples
    --------
    >>> class Vote:
    ...     def __init__(self, k: Annotated[int, Range(1)] = 5):
    ...         self.k = k
    >>> check_parameters(Vote(0))
    Traceback (most recent call last):
    plframe.errors.InputError: Vote: k must be a whole number >= 1, not 0.
    """
    cls: type[Any] = type(component)
    check_values(cls, values_of(component), cls.__name__)


def check_values(cls: type[Any], values: dict[str, Any], owner: str, parsed: bool = False) -> None:
    for name, value in values.items():
        known = parameter(cls, name, owner)
        if value is known.default or known.accepts(value) or not (known.stated or parsed):
            continue
        if typing.get_origin(known.hint) is Literal:
            raise unknown(f"{owner} {name}", value, typing.get_args(known.hint))
        raise InputError(f"{owner}: {name} must be {known.expected}, not {value!r}.")


def descriptions(cls: type[Any]) -> tuple[str, dict[str, str]]:
    """The prose of the class's docstring, and what it says of each parameter."""
    from docstring_parser import parse

    own = parse(inspect.getdoc(cls) or "")
    bases = (base for base in cls.__mro__[:0:-1] if base.__init__ is cls.__init__)  # type: ignore[misc]
    inherited = [item for base in bases for item in parse(base.__doc__ or "").params]
    documented = [*inherited, *own.params, *parse(cls.__init__.__doc__ or "").params]
    texts = {
        name.strip("* "): " ".join((item.description or "").split())
        for item in documented
        for name in item.arg_name.split(",")
    }
    return (own.description or "").strip(), texts


def _signature(cls: type[Any]) -> dict[str, inspect.Parameter]:
    return {} if cls.__init__ is object.__init__ else dict(inspect.signature(cls).parameters)


def _hint(cls: type[Any], given: inspect.Parameter) -> Any:
    if given.annotation is not given.empty:
        holder = types.SimpleNamespace(__annotations__={"value": given.annotation})
        scope = vars(inspect.getmodule(cls) or typing) | getattr(cls.__init__, "__globals__", {})
        try:
            return typing.get_type_hints(holder, scope, include_extras=True)["value"]
        except (NameError, TypeError, AttributeError, SyntaxError):
            pass  # An annotation that only a type checker can resolve: go by the default.
    # `alpha=1` may well take 0.5, and `gamma="scale"` a number.
    return {bool: bool, int: float, float: float}.get(type(given.default), Any)


def _options(hint: Any, bounds: Range | None = None) -> list[tuple[Any, Range | None]]:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        return _options(arguments[0], next((a for a in arguments if isinstance(a, Range)), bounds))
    if origin in (typing.Union, types.UnionType):
        return [option for argument in arguments for option in _options(argument, bounds)]
    return [(hint, bounds)]


def _fits(value: Any, hint: Any, bounds: Range | None) -> bool:
    if typing.get_origin(hint) is Literal:
        choices = typing.get_args(hint)
        return any(isinstance(value, type(choice)) and value == choice for choice in choices)
    if hint in (int, float):
        if isinstance(value, bool) or not isinstance(value, Integral if hint is int else Real):
            return False
        number: Any = value
        return -1e300 < number < 1e300 and (bounds is None or number in bounds)
    if hint is bool:
        return type(value).__name__ == "bool"  # NumPy's too
    if hint in (str, type(None)):
        return isinstance(value, hint)
    if (typing.get_origin(hint) or hint) in (list, tuple):
        return isinstance(value, list | tuple)
    if typing.get_origin(hint) is Callable:
        return callable(value)
    return True


def _phrase(hint: Any, bounds: Range | None) -> str:
    if typing.get_origin(hint) is Literal:
        return " or ".join(map(str, typing.get_args(hint)))
    if hint is type(None):
        return "none"
    if typing.get_origin(hint) is Callable:
        return "a function"
    phrase = _PHRASES.get(hint) or ("any value" if hint is Any else getattr(hint, "__name__", hint))
    return f"{phrase} {bounds}" if bounds and hint in (int, float) else str(phrase)
