"""Names for the arrays that signatures speak of."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

FloatArray: TypeAlias = NDArray[np.floating[Any]]
"""A NumPy array of float64, or of float32 where the user's features are float32."""

IntArray: TypeAlias = NDArray[np.integer[Any]]
"""A NumPy array of whole numbers, such as rows or classes by their places."""

BoolArray: TypeAlias = NDArray[np.bool_]
"""A NumPy array of booleans."""

LabelArray: TypeAlias = NDArray[Any]
"""Classes or ids, which may be text or numbers."""
