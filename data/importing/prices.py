"""Prices from a file or a DataFrame as checked tables, for a run that has no store."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..exchange.calendar import Calendar, load_calendar
from ..exchange.spec import load_spec, spec_of_symbols
from ..reading.dates_numbers import FormatHints
from ..reading.sheets import Tabular
from ..tables import TABLES
from .importer import ANY_MARKET, merge_parsed, series_in
from .parsed_sheet import ParsedSheet
from .sources import read_sources


@dataclass(frozen=True)
class Prices:
    """`tables` are laid out as a store's. `notes` say what was converted or left out."""

    tables: dict[str, pd.DataFrame]
    notes: tuple[str, ...]


def read_prices(
    sources: Tabular | Iterable[Tabular],
    symbol: str | None = None,
    calendar: str | None = None,
    *,
    unnamed: str | None = None,
    **hints: Any,
) -> Prices:
    """Reads and checks prices as an import does, and stores nothing.

    No row is dropped for its date. Prices that show themselves to be adjusted are taken as such.

    Parameters
    ----------
    sources
        Files, folders, DataFrames or a Series of closes, in any layout that an import reads.
    symbol
        The code of a series that has none in its columns or its title.
    calendar
        The exchange, such as `XNYS`. By default the prices' dates are the sessions.
    unnamed
        The code of a series that nothing names, not even its file.
    **hints
        `dates`, `decimal`, `rates`, `volumes` and `codes`, as for `import_files`.

    Examples
    --------
    >>> closes = pd.Series([100.0, 101.5], pd.to_datetime(["2024-07-01", "2024-07-02"]))
    >>> read_prices(closes, "SPY").tables["spot"]["close"].tolist()
    [100.0, 101.5]
    """
    settled = FormatHints(symbol, adjusted="if shown", unnamed=unnamed, are_prices=True, **hints)
    parsed_sheets, skipped = read_sources(sources, settled)
    named = calendar and load_calendar(calendar)
    merged = merge_parsed(
        parsed_sheets, None, named or _calendar_of(parsed_sheets), "refuse", "refuse"
    )
    skipped += [f"{parsed.name}: {what}" for parsed in parsed_sheets for what in parsed.skipped]
    tables = {name: TABLES[name].typed(rows) for name, rows in merged.tables.items()}
    return Prices(tables, (*merged.notes, *(f"skipped {what}" for what in skipped)))


def _calendar_of(parsed_sheets: Sequence[ParsedSheet]) -> Calendar:
    """A bundled market's if it fits, so that its limits are checked, and else the priced days."""
    priced = [
        rows["date"] for r in parsed_sheets for table, rows in r.parts if "close" in table.columns
    ]
    if not priced:
        raise InputError(
            f"{parsed_sheets[0].name} has no prices. Name its column of closes 'close'."
        )
    days = np.unique(pd.concat(priced).unique().to_numpy("datetime64[D]"))
    usual = load_calendar((spec_of_symbols(series_in(parsed_sheets)) or load_spec()).reference)
    return usual if np.isin(days, usual.sessions).all() else Calendar(days, days[-1], ANY_MARKET)
