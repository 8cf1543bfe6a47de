"""What was read from one sheet, on its way into the store."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from ..tables import TABLES, Table
from ..text import some

_LISTED_APART = 3


@dataclass
class ParsedSheet:
    """A sheet's rows, indexed by line, with what was `skipped` and what was converted (`notes`)."""

    name: str
    parts: list[tuple[Table, pd.DataFrame]] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    restates: bool = False
    """Whether its vendor rescales past prices, so that two downloads may not fit together."""

    def add(self, name: str, rows: pd.DataFrame) -> None:
        table = TABLES[name]
        if len(rows):
            self.parts.append((table, table.conform(rows)))

    def tidied(self) -> "ParsedSheet":
        """With one part for each table, and nothing said twice."""
        parts = [
            (table, pd.concat(frames) if len(frames) > 1 else frames[0])
            for table in dict.fromkeys(table for table, _ in self.parts)
            for frames in [[rows for to, rows in self.parts if to is table]]
        ]
        skipped, notes = ([*dict.fromkeys(lines)] for lines in (self.skipped, self.notes))
        return replace(self, parts=parts, skipped=skipped, notes=notes)


def notes_of(parsed_sheets: Sequence[ParsedSheet]) -> list[str]:
    """Each under its file's name. One that is said of many symbols, one by one, is said once."""
    alike: dict[str, list[tuple[str, str]]] = {}
    for parsed in parsed_sheets:
        for note in parsed.notes:
            subject, _, text = note.partition(": ")
            key = text if text and " " not in subject else f"{parsed.name}: {note}"
            alike.setdefault(key, []).append((subject, f"{parsed.name}: {note}"))
    notes = []
    for text, found in alike.items():
        subjects, whole = zip(*found, strict=True)
        is_many = len({*subjects}) > _LISTED_APART
        notes += [f"{some([*dict.fromkeys(subjects)])}: {text}"] if is_many else whole
    return notes
