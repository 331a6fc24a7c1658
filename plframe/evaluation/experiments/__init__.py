"""Data sets × systems × folds: describing an experiment, running it, and showing its results."""
