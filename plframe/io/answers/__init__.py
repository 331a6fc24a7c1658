"""A reviewer's answers: from a review as a spreadsheet or a tool has saved it, or from Python."""

from plframe.io.answers.reading import REVIEW_COLUMNS, id_column, read_answers

__all__ = ["REVIEW_COLUMNS", "id_column", "read_answers"]
