"""Nearest-neighbour search, for `Space`."""
