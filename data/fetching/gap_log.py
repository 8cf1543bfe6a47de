"""What a store remembers of the days that its sources did not give. Its files can be deleted."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from pydantic import TypeAdapter

from ..files import write_atomically

_GAPS, _FAILURES = "gaps.json", "failures.json"

Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Gaps:
    """The gaps and failed requests of the supplier with this `name`."""

    folder: Path
    name: str

    def at_source(self) -> np.ndarray:
        """The days on which the source itself has no rows, which are not requested again."""
        with suppress(ValueError):
            days = self._read(_GAPS, TypeAdapter(dict[str, list[str]])).get(self.name, [])
            return np.array(days, "datetime64[D]")
        return np.array([], "datetime64[D]")

    def add_at_source(self, days: np.ndarray) -> None:
        gaps = self._read(_GAPS, TypeAdapter(dict[str, list[str]]))
        self._write(
            _GAPS, {**gaps, self.name: np.union1d(self.at_source(), days).astype(str).tolist()}
        )

    def failures(self, days: np.ndarray) -> np.ndarray:
        """How many fetches have asked in vain for each of `days`."""
        counts = self._failures().get(self.name, {})
        return np.array([counts.get(str(day), 0) for day in days], int)

    def count(self, failed: np.ndarray, answered: np.ndarray) -> None:
        every = self._failures()
        counts = Counter(every.get(self.name, {})) + Counter(map(str, failed))
        for day in answered:
            del counts[str(day)]
        if counts != every.get(self.name, {}):
            self._write(_FAILURES, {**every, self.name: counts})

    def _failures(self) -> dict[str, dict[str, int]]:
        return self._read(_FAILURES, TypeAdapter(dict[str, dict[str, int]]))

    def _read(self, file: str, layout: TypeAdapter[dict[str, Entry]]) -> dict[str, Entry]:
        with suppress(OSError, ValueError):
            return layout.validate_json((self.folder / file).read_bytes())
        return {}

    def _write(self, file: str, content: object) -> None:
        write_atomically(self.folder / file, json.dumps(content).encode())
