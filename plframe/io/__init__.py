"""Reading data, writing tables, and saving models."""

from plframe.io.dataset import Dataset
from plframe.io.models import load_model, save_model
from plframe.io.options import ReadOptions
from plframe.io.reading import read_data, read_features
from plframe.io.writing import write_table

__all__ = [
    "Dataset",
    "ReadOptions",
    "load_model",
    "read_data",
    "read_features",
    "save_model",
    "write_table",
]
