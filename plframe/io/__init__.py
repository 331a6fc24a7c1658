"""Reading data, writing tables, and saving models."""

from plframe.data import Dataset
from plframe.io.reading import read_data, read_features
from plframe.io.writing import write_table
from plframe.options import ReadOptions
from plframe.persistence import load_model, save_model

__all__ = [
    "Dataset",
    "ReadOptions",
    "load_model",
    "read_data",
    "read_features",
    "save_model",
    "write_table",
]
