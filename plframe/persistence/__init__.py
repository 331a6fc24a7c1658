"""Model files, and their migrations."""

from plframe.persistence.models import load_model, save_model

__all__ = ["load_model", "save_model"]
