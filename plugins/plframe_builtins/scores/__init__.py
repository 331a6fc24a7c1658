"""Scores of a fold's predictions."""
