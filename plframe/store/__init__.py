"""People's decisions, kept in one SQLite file: answers, audits and sign-offs."""

from plframe.store.store import Store

__all__ = ["Store"]
