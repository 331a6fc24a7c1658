"""The training points, their geometry, and exact and approximate neighbour search."""

from plframe.space.approximate import has_faiss, require_faiss
from plframe.space.geometry import GEOMETRIES
from plframe.space.space import SEARCHES, Space, choose_search

__all__ = ["GEOMETRIES", "SEARCHES", "Space", "choose_search", "has_faiss", "require_faiss"]
