"""Tables, plots and pages, made from plain values."""

from plframe.reports.page import Section, render_page
from plframe.reports.tables import Grid, latex, markdown, plain

__all__ = ["Grid", "Section", "latex", "markdown", "plain", "render_page"]
