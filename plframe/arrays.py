"""Names for the arrays that signatures speak of."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

FloatArray: TypeAlias = NDArray[Any]
"""A NumPy array of float64, or of float32 where the user's features are float32."""

IntArray: TypeAlias = NDArray[Any]
BoolArray: TypeAlias = NDArray[Any]
LabelArray: TypeAlias = NDArray[Any]
