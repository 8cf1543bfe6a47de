"""The store's tables: their columns and what identifies a row."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from .errors import InputError, suggest
from .exchange.contracts import products_of

DATE_COLUMNS = ("date", "expiry")
TEXT_COLUMNS = ("symbol", "underlying", "contract", "type")
PRICE_COLUMNS = ("open", "high", "low", "close", "settle")


@dataclass(frozen=True)
class Table:
    """`key` identifies a row."""

    name: str
    columns: tuple[str, ...]
    key: tuple[str, ...]

    @property
    def symbol(self) -> str | None:
        """The column that names a share, a fund or an index, if it has one."""
        return next((name for name in ("symbol", "underlying") if name in self.columns), None)

    def empty(self) -> pd.DataFrame:
        return self._empty.copy(deep=False)

    @cached_property
    def _empty(self) -> pd.DataFrame:
        return pd.DataFrame({column: pd.Series(dtype=_type_of(column)) for column in self.columns})

    def conform(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`frame` with exactly this table's columns and types."""
        frame = frame.reindex(columns=self._empty.columns)
        for column, has, needs in zip(self.columns, frame.dtypes, self._empty.dtypes, strict=True):
            if has != needs:
                frame[column] = frame[column].astype(needs)
        return frame

    def typed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`frame` conformed, in key order."""
        return self.conform(frame).sort_values(list(self.key), ignore_index=True)

    def series_names(self, rows: pd.DataFrame) -> pd.Series:
        """For each row, the symbol, product or underlying of its series. Rates have no name."""
        if self.name == "futures":
            return products_of(rows["contract"])
        return rows[self.key[1]] if len(self.key) > 1 else pd.Series("", rows.index, str)


def _type_of(column: str) -> str:
    if column in DATE_COLUMNS:
        return "datetime64[ms]"
    return "str" if column in TEXT_COLUMNS else "float64"


_BAR = ("open", "high", "low", "close")
_TERMS = ("expiry", "type", "strike")
_TRADING = ("settle", "volume", "open_interest")

TABLES = {
    table.name: table
    for table in (
        Table(
            "options",
            ("date", "underlying", "contract", *_TERMS, "close", *_TRADING),
            ("date", "underlying", "contract"),
        ),
        Table("futures", ("date", "contract", *_BAR, *_TRADING), ("date", "contract")),
        Table("spot", ("date", "symbol", *_BAR, "volume"), ("date", "symbol")),
        Table("dividend_yields", ("date", "symbol", "yield_pct"), ("date", "symbol")),
        Table("distributions", ("date", "symbol", "cash"), ("date", "symbol")),
        Table("splits", ("date", "symbol", "split"), ("date", "symbol")),
        Table("factors", ("date", "symbol", "factor", "ex_factor"), ("date", "symbol")),
        Table("adjusted", ("date", "symbol", "is_adjusted"), ("date", "symbol")),
        Table("rates", ("date", "rate_pct"), ("date",)),
    )
}


def table_named(name: str) -> Table:
    if name not in TABLES:
        raise InputError(f"There is no table '{name}'. {suggest(name, TABLES)}")
    return TABLES[name]
