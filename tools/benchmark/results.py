"""A file of measured rows, in which new ones replace their own."""

import json
from pathlib import Path
from typing import Any

from workload import Json


def shorten(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: shorten(item) for key, item in value.items()}
    return float(f"{value:.5g}") if isinstance(value, float) else value


class Results:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows: list[Json] = json.loads(path.read_text()) if path.exists() else []

    def replace(self, key: Json, row: Json | None) -> None:
        """Saves at once, so that a run that is cut short keeps what it has."""
        same = [index for index, old in enumerate(self.rows) if key.items() <= old.items()]
        place = slice(same[0], same[0] + 1) if same else slice(len(self.rows), None)
        self.rows[place] = [key | shorten(row)] if row else []
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text("[\n" + ",\n".join(map(json.dumps, self.rows)) + "\n]\n")
