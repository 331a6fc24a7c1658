"""The networks that the deep methods offer, and keeping any network as arrays.

A model file holds a built-in network's name and weights. So its layers can never change.
"""

import copy
import math
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from plframe import FloatArray, InputError, row_blocks, torch_session

Shape: TypeAlias = tuple[int, ...]
Network: TypeAlias = Literal["mlp", "lenet", "cnn"] | Callable[[Shape, int], Any]

_ROWS_AT_ONCE = 256
_RISE = 1 / 6
_PROBE = "(outputs for fixed inputs)"


def make_network(network: Network, shape: Shape, n_outputs: int) -> Any:
    """Any but `mlp`, which each method builds itself, so that it can predict without PyTorch."""
    from torch import nn

    if len(shape) == 3 and shape[0] > 4 and shape[2] in (1, 3, 4):
        raise InputError(
            f"A picture has the shape {shape}, but its channels must come first. Pass "
            "X.transpose(0, 3, 1, 2)."
        )
    if callable(network):
        return _own_network(network, shape, n_outputs)
    if len(shape) not in (2, 3):
        raise InputError(
            f"The network {network} needs pictures, as they are. Give X the shape (rows, channels, "
            "height, width), or use --encoder pixels with no other feature and no metric."
        )
    channels, height, width = shape if len(shape) == 3 else (1, *shape)
    layers = {"lenet": _lenet, "cnn": _cnn}[network](channels, height, width, n_outputs)
    return nn.Sequential(nn.Flatten(), nn.Unflatten(1, (channels, height, width)), *layers)


def _own_network(make: Callable[[Shape, int], Any], shape: Shape, n_outputs: int) -> Any:
    """A copy of what `make` gives. Were a module shared, each fold would start with what the fold
    before had learnt, its own test rows included."""
    from torch import Tensor, nn

    if isinstance(make, nn.Module):
        raise InputError("`network` is a function. Write `lambda shape, n_outputs: module`.")
    if not isinstance(module := make(shape, n_outputs), nn.Module):
        raise InputError(f"`network` must return a torch.nn.Module, not {type(module).__name__}.")
    module = copy.deepcopy(module).cpu()
    try:
        outputs = _probe(module, shape)  # This also gives lazy layers their weights.
    except RuntimeError as error:
        advice = " For grey pictures, pass X[:, None]." if len(shape) == 2 else ""
        message = f"Your network cannot take a batch of the shape {(2, *shape)}.{advice} {error}"
        raise InputError(message) from error
    if not isinstance(outputs, Tensor):
        raise InputError(f"Your network must return one tensor, not a {type(outputs).__name__}.")
    if outputs.shape[-1] > 1 and outputs.min() >= 0 and (outputs.sum(-1) - 1).abs().max() < 1e-5:
        raise InputError("Your network must give logits. Leave out its last softmax.")
    return module


def _probe(module: Any, shape: Shape) -> Any:
    """Its outputs for two fixed rows of noise."""
    import torch

    device = next(module.parameters(), torch.empty(0)).device
    rows = torch.tensor(np.sin(np.arange(2 * math.prod(shape)) ** 2.0), dtype=torch.float32)
    with torch.no_grad(), torch.random.fork_rng():
        torch.manual_seed(0)
        return module.eval()(rows.reshape(2, *shape).to(device))


def _lenet(channels: int, height: int, width: int, n_outputs: int) -> list[Any]:
    """LeCun et al. (1998), with rectified units and max pooling."""
    from torch import nn

    if min(height, width) < 12:
        raise InputError(f"lenet needs 12×12 pixels or more, and not {height}×{width}. Use cnn.")
    return [
        *(nn.Conv2d(channels, 6, 5, padding=2), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(6, 16, 5), nn.MaxPool2d(2), nn.ReLU(), nn.Flatten()),
        *(nn.Linear(16 * ((height // 2 - 4) // 2) * ((width // 2 - 4) // 2), 120), nn.ReLU()),
        *(nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, n_outputs)),
    ]


def _cnn(channels: int, height: int, width: int, n_outputs: int) -> list[Any]:
    """Each block halves the sides and doubles the channels, until a side has four pixels."""
    from torch import nn

    layers: list[Any] = []
    wider = 16
    while not layers or max(height, width) > 4:
        layers += [nn.Conv2d(channels, wider, 3, padding=1, bias=False)]
        layers += [nn.MaxPool2d(2, ceil_mode=True), nn.BatchNorm2d(wider), nn.ReLU()]
        channels, wider = wider, min(2 * wider, 128)
        height, width = math.ceil(height / 2), math.ceil(width / 2)
    last = nn.Linear(channels * height * width, 128)
    return [*layers, nn.Flatten(), last, nn.ReLU(), nn.Linear(128, n_outputs)]


def on_device(module: Any, network: Network, device: Any) -> Any:
    """Our convolutions run twice as fast on a CPU with the channels last in memory."""
    import torch

    layout = torch.preserve_format if callable(network) else torch.channels_last
    return module.to(device, memory_format=layout)


def one_cycle(done: float) -> float:
    """The share of the learning rate, once this share of the steps is done (Smith, 2018)."""
    if done < _RISE:
        return done / _RISE
    return (1 + math.cos(math.pi * (done - _RISE) / (1 - _RISE))) / 2


def arrays_of(module: Any, network: Network, shape: Shape) -> dict[str, FloatArray]:
    """Its weights. A user's network may change in ways that they do not show, so it is probed."""
    arrays = {name: each.cpu().numpy().copy() for name, each in module.state_dict().items()}
    if callable(network):
        arrays[_PROBE] = _probe(module, shape).cpu().numpy()
    return arrays


def outputs_of(module: Any, rows: Any, device: Any) -> Any:
    """Of a tensor of any length, a block at a time. It leaves the module in evaluation mode."""
    import torch

    with torch.no_grad():
        return torch.cat([module.eval()(part.to(device)) for part in rows.split(_ROWS_AT_ONCE)])


def run_stored(
    network: Network, weights: dict[str, FloatArray], n_outputs: int, rows: FloatArray
) -> FloatArray:
    """The outputs (m, n_outputs) of the network with these weights, for rows (m, ...)."""
    with torch_session(0) as device:
        import torch

        module = make_network(network, rows.shape[1:], n_outputs)
        try:
            module.load_state_dict({k: torch.tensor(v) for k, v in weights.items() if k != _PROBE})
        except RuntimeError as error:
            raise InputError(f"Its weights are of another network than this: {error}") from error
        if _PROBE in weights:
            then, now = weights[_PROBE], _probe(module, rows.shape[1:]).numpy()
            if np.abs(now - then).max() > 0.01 * np.abs(then).max():
                raise InputError("Its weights are of another network: this one's outputs differ.")
        module, outputs = on_device(module, network, device), np.empty((len(rows), n_outputs))
        for block in row_blocks(len(rows), _ROWS_AT_ONCE):
            inputs = torch.tensor(rows[block].clip(-1e6, 1e6), dtype=torch.float32)
            outputs[block] = outputs_of(module, inputs, device).cpu().numpy()
    return outputs
