"""A file's table as text, and its columns as dates, codes or numbers."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from ..exchange.codes import normal_code
from ..tables import DATE_COLUMNS, PRICE_COLUMNS, TEXT_COLUMNS, Table
from ..text import normalize_text
from .dates_numbers import FormatHints, decimal_mark, month_end, parse_dates, parse_numbers
from .sheets import Tabular, open_sheets, sheet_of
from .table_finder import NoTable, RawTable, find_table
from .timestamps import exchange_dates, utc_times
from .vendor_headings import WORDS

_PERCENTAGES = ("rate_pct", "yield_pct")
_MAY_BE_NEGATIVE = ("rate_pct",)
_TYPES = dict.fromkeys(WORDS["calls"], "C") | dict.fromkeys(WORDS["puts"], "P")
_NO_HINTS = FormatHints()


def read_table(source: Tabular) -> RawTable:
    """The one table in a file, or a DataFrame. A Series without a name is headed `value`."""
    if isinstance(source, pd.Series):
        source = source.to_frame("value" if source.name is None else source.name)
    if isinstance(source, pd.DataFrame):
        return find_table(sheet_of(name_of(source), source))
    path = Path(source)
    tables, empty = [], NoTable(f"{path} is empty.")
    for sheet in open_sheets(path):
        try:
            tables.append(find_table(sheet))
        except NoTable as error:
            empty = error
    if len(tables) > 1:
        raise InputError(f"{path} holds {len(tables)} tables. Save the one you mean by itself.")
    if not tables:
        raise empty
    return tables[0]


def name_of(source: Tabular) -> str:
    """What a note calls it."""
    return Path(source).name if isinstance(source, str | Path) else "DataFrame"


def parse_column(
    path: Path | str, cells: pd.Series, table: Table, hints: FormatHints = _NO_HINTS
) -> pd.Series:
    """One column of text as dates, codes or numbers, according to its name."""
    name = str(cells.name)
    if name in DATE_COLUMNS:
        values = parse_dates(str(path), cells, hints.dates)
        expected = "a date at the exchange, such as 2023-12-29"
        if (is_utc := (times := utc_times(cells, values)).notna()).any():
            values = values.mask(is_utc, exchange_dates(times))
            why = "As a Unix time or a time in UTC, it may be on either of two days there"
            refuse_any(path, cells, is_utc & values.isna(), f"{expected}. {why}")
    elif name == "type":
        values = _each(cells, lambda text: _TYPES.get(normalize_text(text).rstrip(".")))
        expected = "C or P"
    elif name in TEXT_COLUMNS:
        values, expected = _each(cells, normal_code), "a code"
    else:
        numbers = parse_numbers(cells, hints.decimal or decimal_mark(str(path), [cells]))
        signed = name in _MAY_BE_NEGATIVE
        is_valid = np.isfinite(numbers) & (signed | (numbers >= 0))
        if name not in _PERCENTAGES:
            is_valid &= ~cells.str.contains("%", regex=False)
        values = numbers.where(is_valid)
        expected = "a number" if signed else "a number of 0 or more"
        if name in PRICE_COLUMNS and (numbers < 0).any():
            expected += " (adjusted prices can fall below 0: export them unadjusted)"
    refuse_any(path, cells, values.isna() & (name in table.key or cells.notna()), expected)
    return values


def refuse_months(path: Path | str, cells: pd.Series, reason: str) -> None:
    """For dates that `parse_column` would take as the ends of months, where the day matters."""
    if any(map(month_end, cells.dropna()[:1])):
        refuse_any(path, cells, cells.notna(), f"a whole date, since {reason}")


def refuse_any(path: Path | str, cells: pd.Series, bad: pd.Series | bool, expected: str) -> None:
    """Names the first of `cells` that is `bad`."""
    if np.any(bad):
        faulty = cells[np.broadcast_to(bad, len(cells))]
        found = "blank" if pd.isna(faulty.iloc[0]) else repr(faulty.iloc[0][:60])
        raise InputError(
            f"{path}, line {faulty.index[0]}: '{cells.name}' is {found}, but must be {expected}. "
            f"Correct that ({len(faulty):,} in all) and try again."
        )


def _each(cells: pd.Series, convert: Callable[[str], str | None]) -> pd.Series:
    which, spellings = cells.factorize()
    converted = pd.Series([*map(convert, spellings), None], dtype=str)
    return converted.take(which).set_axis(cells.index)
