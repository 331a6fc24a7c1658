"""A picture's own pixels, for a network that is trained on them."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np

from plframe import FloatArray, Range


class Pixels:
    """The middle square of a picture, at a fixed size. It needs Pillow, and no download.

    Parameters
    ----------
    size : int
        The side, in pixels. A network's time grows with its square.
    grey : bool
        One channel, in place of red, green and blue.

    Examples
    --------
    >>> from PIL import Image
    >>> encoder = Pixels(size=8)
    >>> encoder.shape, encoder.encode([Image.new("RGB", (60, 40), "white")]).mean().item()
    ((3, 8, 8), 1.0)
    """

    takes = "image"

    def __init__(self, size: Annotated[int, Range(4, 180)] = 32, grey: bool = False) -> None:
        self.size = size
        self.grey = grey

    @property
    def shape(self) -> tuple[int, int, int]:
        return 1 if self.grey else 3, self.size, self.size

    def fit(self, values: Sequence[Any]) -> Self:
        return self

    def fingerprint(self) -> str:
        return f"pixels in the shape {self.shape}"

    def encode(self, values: Sequence[Any]) -> FloatArray:
        from PIL import ImageOps

        rows = np.empty((len(values), *self.shape), np.float32)
        for row, picture in enumerate(values):
            small = ImageOps.fit(picture.convert("L" if self.grey else "RGB"), self.shape[1:])
            rows[row] = np.atleast_3d(small).transpose(2, 0, 1) / 255
        return rows.reshape(len(values), -1)
