"""A table as it leaves the program: as text to read, as CSV and as JSON."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

import pandas as pd

from .exchange.spec import MarketSpec

PRICE_DECIMALS = 10
"""Few enough that a price on its tick shows no rounding error."""
_BEGINS_A_FORMULA = "=+-@"
_DAY = "%Y-%m-%d"


@dataclass(frozen=True)
class TextTable:
    """For a page or a terminal."""

    headings: list[str]
    numeric: list[bool]
    rows: list[list[str]]

    def __bool__(self) -> bool:
        return bool(self.rows)


def formatted(value: Any, style: str, undefined: str = "") -> str:
    if pd.isna(value):
        return undefined
    return format(value, _DAY if isinstance(value, pd.Timestamp) else style)


def as_text(
    table: pd.DataFrame, columns: Mapping[str, tuple[str, str]], undefined: str = ""
) -> TextTable:
    """`columns` of `table` and its index, each with its heading and its format ("" for text)."""
    rows = [
        [formatted(row[name], style, undefined) for name, (_, style) in columns.items()]
        for row in table.reset_index().to_dict("records")
    ]
    headings, styles = zip(*columns.values(), strict=True)
    return TextTable([*headings], [*map(bool, styles)], rows)


def in_time_zone(table: pd.DataFrame, spec: MarketSpec) -> pd.DataFrame:
    """Marks a table's times as that market's local ones, so that `as_json` gives their offset."""
    table.attrs["time_zone"] = spec.time_zone
    return table


def _moments(table: pd.DataFrame, column: str) -> pd.Series:
    zone = ZoneInfo(name) if (name := table.attrs.get("time_zone")) else None
    return table[column].map(
        lambda time: time.to_pydatetime().replace(tzinfo=zone).isoformat(timespec="seconds"),
        na_action="ignore",
    )


def as_json(table: pd.DataFrame, orient: Any = "records", decimals: int = 15) -> Any:
    """Lists and dicts, with None for NaN. A column named as `written_at` holds times, not days."""
    dates = {
        name: _moments(table, name) if name.endswith("_at") else table[name].dt.strftime(_DAY)
        for name in table.select_dtypes("datetime").columns
    }
    text = table.assign(**dates).to_json(
        orient=orient, double_precision=decimals, date_format="iso"
    )
    return json.loads(text)


def as_csv(table: pd.DataFrame) -> bytes:
    """Excel opens it with its Chinese intact, and runs none of its text as a formula."""
    cells = table.map(escape_formula).rename(columns=escape_formula)
    return cells.to_csv(index=False, lineterminator="\n").encode("utf-8-sig")


def escape_formula(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    is_text = isinstance(cell, str) and cell
    return f"'{cell}" if is_text and (cell[0] in _BEGINS_A_FORMULA or cell[0].isspace()) else cell
