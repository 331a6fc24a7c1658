"""Finished cells on disk, one small file each, so that a killed run resumes."""

import json
from pathlib import Path
from typing import Any

from plframe.errors import InputError
from plframe.evaluation.experiments.scoring import SCORES
from plframe.runtime import check_output, write_text


class CellCache:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        if folder is not None:
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"The cache {folder} cannot be made: {error.strerror}.") from error
            check_output(folder / "cell.json")

    def get(self, key: str) -> dict[str, Any] | None:
        """The cell's result. One that is missing or damaged is simply run again."""
        if self._folder is None:
            return None
        try:
            result = json.loads((self._folder / f"{key}.json").read_bytes())
        except (OSError, ValueError):
            return None
        return (
            result if isinstance(result, dict) and {*SCORES, "predicted"} <= set(result) else None
        )

    def put(self, key: str, result: dict[str, Any]) -> None:
        if self._folder is not None and "error" not in result:
            write_text(self._folder / f"{key}.json", json.dumps(result, default=str))
