"""Reading data, writing tables, and saving models."""

from typing import TYPE_CHECKING

from plframe.data import Dataset
from plframe.io.reading import read_data, read_features
from plframe.io.writing import write_table
from plframe.lazy import lazy_names
from plframe.options import ReadOptions

if TYPE_CHECKING:
    from plframe.persistence import load_model, save_model
else:  # Reading data needs no scikit-learn.
    __getattr__ = lazy_names(__name__, {"persistence": "load_model save_model"})

__all__ = [
    "Dataset",
    "ReadOptions",
    "load_model",
    "read_data",
    "read_features",
    "save_model",
    "write_table",
]
