"""What the pages of both papers share."""

import tomllib
from pathlib import Path
from typing import Any

import pandas as pd

from ...data.table_formats import TextTable, formatted
from ..rendering.page import Answer, Block, Page, Report
from ..rendering.words import Words


class Reproduction(Report[dict[str, pd.DataFrame]]):
    """Its `findings` are the paper's tables, which are saved as `table1.csv` and so on."""

    FILE = "reproduction.html"

    def _beside(self, folder: Path) -> dict[str, bytes]:
        return {f"{name}.csv": rows.to_csv().encode() for name, rows in self.findings.items()}


def published(paper: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("published.toml").read_text("utf-8"))[paper]


def reproduction(
    paper: str,
    answers: list[Answer],
    conclusion: tuple[pd.DataFrame, str],
    tables: list[tuple[pd.DataFrame, str]],
    drawn: list[Block],
    say: Words,
) -> Reproduction:
    """`tables` are in the paper's order. Each, and the `conclusion`, has its figures' format."""
    named = {f"table{number}": table for number, table in enumerate(tables, start=1)}
    blocks = [say.block(f"{paper}_{name}", _text(*table, say)) for name, table in named.items()]
    first = say.block(f"{paper}_conclusion", _text(*conclusion, say))
    sections = [first, *blocks, say.block("paper_charts", drawn)]
    title, subtitle = say(f"{paper}_title"), say("reproduction_subtitle")
    page = Page(say, title, subtitle, answers, sections, brief=[first])
    return Reproduction({name: rows for name, (rows, _) in named.items()}, page, {})


def _text(table: pd.DataFrame, style: str, say: Words) -> TextTable:
    def label(name: object) -> str:
        return say.term(say.name(str(name)))

    rows = [
        [
            *map(label, labels if isinstance(labels, tuple) else [labels]),
            *(formatted(v, ".2e" if style and abs(v) >= 1e5 else style) for v in values),
        ]
        for labels, values in zip(table.index, table.to_numpy(), strict=True)
    ]
    headings = [""] * table.index.nlevels + [*map(label, table.columns)]
    return TextTable(headings, [*map(bool, headings)], rows)
