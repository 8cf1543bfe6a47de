"""What was read from one sheet, on its way into the store."""

from dataclasses import dataclass, field, replace

import pandas as pd

from ..tables import TABLES, Table


@dataclass
class Reading:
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

    def tidied(self) -> "Reading":
        """With one part for each table, and nothing said twice."""
        parts = [
            (table, pd.concat(frames) if len(frames) > 1 else frames[0])
            for table in dict.fromkeys(table for table, _ in self.parts)
            for frames in [[rows for to, rows in self.parts if to is table]]
        ]
        skipped, notes = ([*dict.fromkeys(lines)] for lines in (self.skipped, self.notes))
        return replace(self, parts=parts, skipped=skipped, notes=notes)
