"""PyTorch's tensors and modules, as arrays and plain values.

A module is rebuilt from its attributes, without a call to its `__init__`. Its class must be one of
`torch.nn`'s, or be defined in an installed plugin.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

from plframe.errors import require
from plframe.registry import registry

_PARTS = ("_parameters", "_buffers", "_modules")


def encode_torch(value: Any, inner: Callable[[Any], Any]) -> dict[str, Any] | None:
    """None for anything else, and for what could not be rebuilt."""
    if (torch := sys.modules.get("torch")) is None:
        return None
    if isinstance(value, torch.Tensor):
        array = value.detach().cpu().numpy()
        return {"tensor": inner(array), "parameter": isinstance(value, torch.nn.Parameter)}
    name = getattr(value, "__name__", None)
    if callable(value) and isinstance(name, str):  # as in `self.activation = torch.relu`
        home = next(
            (h for h in _function_homes(torch) if _activation(torch, h, name) is value), None
        )
        return None if home is None else {"activation": name, "home": home}
    if not isinstance(value, torch.nn.Module):
        return None
    cls, blank = type(value), vars(torch.nn.Module())
    hooked = any(vars(value).get(key) for key in blank if key.endswith("hooks"))
    if hooked or "." in cls.__qualname__ or not _is_trusted(cls.__module__):
        return None
    kept = {k: v for k, v in vars(value).items() if k not in blank or k == "training"}
    kept |= {key: dict(vars(value)[key]) for key in _PARTS}
    return {"module": [cls.__module__, cls.__name__], "attributes": inner(kept)}


def decode_torch(value: dict[str, Any], inner: Callable[[Any], Any]) -> Any:
    torch = require("torch", "torch", "This model")
    if "tensor" in value:
        tensor = torch.tensor(inner(value["tensor"]))
        return (
            torch.nn.Parameter(tensor, tensor.is_floating_point()) if value["parameter"] else tensor
        )
    if "activation" in value:
        if (function := _activation(torch, value["home"], value["activation"])) is None:
            raise ValueError("it names an unknown activation")
        return function
    home, name = value["module"]
    cls = getattr(import_module(home), name) if _is_trusted(home) else None
    if not (isinstance(cls, type) and issubclass(cls, torch.nn.Module) and cls.__module__ == home):
        raise ValueError(f"{home}.{name} is no network of PyTorch's or of a plugin's")
    module: Any = object.__new__(cls)
    torch.nn.Module.__init__(module)
    vars(module).update(inner(value["attributes"]))
    return module


def _function_homes(torch: Any) -> dict[str, Any]:
    return {"torch": torch, "functional": torch.nn.functional}


def _activation(torch: Any, home: str, name: str) -> Any:
    known = ("relu", "leaky_relu", "elu", "gelu", "silu", "softplus", "tanh", "sigmoid")
    return getattr(_function_homes(torch)[home], name, None) if name in known else None


def _is_trusted(module: str) -> bool:
    packages = {entry.target.partition(":")[0].partition(".")[0] for entry in registry().entries}
    ours = module.partition(".")[0] in packages - {""} and "__main__" not in module
    return ours or module.startswith("torch.nn.modules.")
