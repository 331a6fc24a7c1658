"""Running PyTorch so that the seed alone decides the result."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from plframe.errors import require

_LOCK = threading.RLock()


@contextmanager
def torch_session(seed: int | None) -> Iterator[Any]:
    """Seed PyTorch, and give the device to train on: a GPU if there is one.

    PyTorch's generator belongs to the whole process, so sessions take turns, and each leaves it as
    it was. Within one, PyTorch uses one CPU thread, since its rounding depends on their number.

    Parameters
    ----------
    seed : int or None
        Usually the component's `random_state`. None draws a fresh one.
    """
    torch = require("torch", "torch", "This method")
    gpus = list(range(torch.cuda.device_count()))
    with _LOCK, torch.random.fork_rng(gpus), torch.enable_grad():
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        if seed is None:
            torch.seed()
        else:
            torch.manual_seed(seed)
        try:
            yield torch.device("cuda" if gpus else "cpu")
        finally:
            torch.set_num_threads(threads)
