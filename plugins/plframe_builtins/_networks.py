"""The networks that the deep methods offer, and keeping any network as arrays.

A model file holds a built-in network's name and weights. So its layers can never change.
"""

import math
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from plframe import FloatArray, InputError, row_blocks, torch_session

Shape: TypeAlias = tuple[int, ...]
Network: TypeAlias = Literal["mlp", "lenet", "cnn"] | Callable[[Shape, int], Any]

_ROWS_AT_ONCE = 256
_RISE = 1 / 6


def make_network(network: Network, shape: Shape, n_outputs: int) -> Any:
    """Any but `mlp`, which each method builds itself, so that it can predict without PyTorch."""
    from torch import nn

    if callable(network):
        if not isinstance(module := network(shape, n_outputs), nn.Module):
            raise InputError(
                f"`network` must return a torch.nn.Module, not {type(module).__name__}."
            )
        return module
    if len(shape) not in (2, 3):
        raise InputError(
            f"The network {network} needs pictures, as they are. Give X the shape (rows, channels, "
            "height, width), or use --encoder pixels with no other feature and no metric."
        )
    channels, height, width = shape if len(shape) == 3 else (1, *shape)
    if channels > 4 and width in (1, 3, 4):
        raise InputError(
            f"A picture has the shape {shape}, but its channels must come first. Pass "
            "X.transpose(0, 3, 1, 2)."
        )
    layers = {"lenet": _lenet, "cnn": _cnn}[network](channels, height, width, n_outputs)
    return nn.Sequential(nn.Flatten(), nn.Unflatten(1, (channels, height, width)), *layers)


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


def arrays_of(module: Any) -> dict[str, FloatArray]:
    return {name: each.cpu().numpy().copy() for name, each in module.state_dict().items()}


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
            module.load_state_dict({name: torch.tensor(each) for name, each in weights.items()})
        except RuntimeError as error:
            raise InputError(f"Its weights are of another network than this: {error}") from error
        module, outputs = on_device(module, network, device), np.empty((len(rows), n_outputs))
        for block in row_blocks(len(rows), _ROWS_AT_ONCE):
            inputs = torch.tensor(rows[block].clip(-1e6, 1e6), dtype=torch.float32)
            outputs[block] = outputs_of(module, inputs, device).cpu().numpy()
    return outputs
