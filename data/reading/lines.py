"""A sheet line by line, as the search for its headings and totals reads it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pandas as pd

from .sheets import Sheet

Row = dict[int, str]
"""A line's cells that are not blank, by column."""


@dataclass(frozen=True)
class Line:
    source: str
    number: int
    cells: Row

    def __str__(self) -> str:
        return f"{self.source}, line {self.number}"


def rows_of(cells: pd.DataFrame) -> dict[int, Row]:
    """By line number."""
    return {
        line: {at: cell for at, cell in enumerate(row) if isinstance(cell, str)}
        for line, row in zip(cells.index, cells.to_numpy(object), strict=True)
    }


def lines_of(sheets: Iterable[Sheet]) -> Iterator[Line]:
    """Those that are not blank."""
    for sheet in sheets:
        for number, cells in rows_of(sheet.cells.dropna(how="all")).items():
            yield Line(sheet.name, number, cells)
