"""The store's six tables: their columns and what identifies a row."""

from dataclasses import dataclass

import pandas as pd

from .errors import InputError, suggest

DATE_COLUMNS = ("date", "expiry")
TEXT_COLUMNS = ("symbol", "underlying", "contract", "type")


@dataclass(frozen=True)
class Table:
    """`key` identifies a row. A file must have the key and the `required` columns."""

    name: str
    columns: tuple[str, ...]
    key: tuple[str, ...]
    required: tuple[str, ...]

    def empty(self) -> pd.DataFrame:
        return self.typed(pd.DataFrame())

    def typed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`frame` with exactly this table's columns and types, in key order."""
        types = {column: _type_of(column) for column in self.columns}
        whole = frame.reindex(columns=list(self.columns)).astype(types)
        return whole.sort_values(list(self.key), ignore_index=True)


def _type_of(column: str) -> str:
    if column in DATE_COLUMNS:
        return "datetime64[ms]"
    return "str" if column in TEXT_COLUMNS else "float64"


_BAR = ("open", "high", "low", "close")
_TERMS = ("expiry", "type", "strike")
_TRADING = ("settle", "volume", "open_interest")

# From the most particular to the least, since a file goes to the first table that it fits.
TABLES = {
    table.name: table
    for table in (
        Table(
            "options",
            ("date", "underlying", "contract", *_TERMS, "close", *_TRADING),
            ("date", "underlying", "contract"),
            (*_TERMS, "close"),
        ),
        Table("futures", ("date", "contract", *_BAR, *_TRADING), ("date", "contract"), ("close",)),
        Table("spot", ("date", "symbol", *_BAR, "volume"), ("date", "symbol"), ("close",)),
        Table(
            "dividend_yields", ("date", "symbol", "yield_pct"), ("date", "symbol"), ("yield_pct",)
        ),
        Table("distributions", ("date", "symbol", "cash"), ("date", "symbol"), ("cash",)),
        Table("rates", ("date", "rate_pct"), ("date",), ("rate_pct",)),
    )
}


def table_named(name: str) -> Table:
    if name not in TABLES:
        raise InputError(f"There is no table '{name}'. {suggest(name, TABLES)}")
    return TABLES[name]
