"""Adds files or frames to a store without losing or silently changing what it holds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..checks.import_checks import OnImpossible, ValidationWindow, admit
from ..errors import InputError
from ..exchange.calendar import Calendar, CalendarSettings, spec_of_dates
from ..exchange.codes import is_chinese
from ..exchange.rules import checked_spec
from ..exchange.spec import MarketSpec, bundled_specs, load_spec, spec_of_symbols
from ..market.market import Vouch
from ..reading.dates_numbers import (
    CodeKind,
    DateOrder,
    DecimalMark,
    FormatHints,
    RateUnit,
    VolumeUnit,
)
from ..reading.sheets import Tabular
from ..reading.timestamps import refuse_shifted
from ..store import Store
from ..tables import TABLES, Table
from ..text import some
from .adjusted import unbooked_actions, without_replaced_marks
from .factors import Offered, aligned, unlinked_files
from .merging import OnConflict, merge_rows
from .parsed_sheet import ParsedSheet, notes_of
from .sources import read_sources
from .yahoo import refuse_restated

_MIN_DAYS_TO_INFER_MARKET = 60
ANY_MARKET = "24/5"
"""The market name of a generic calendar, with no exchange rules."""


@dataclass(frozen=True)
class ImportResult:
    """The result of `import_files` or `fetch`.

    Examples
    --------
    >>> import_files([tables["rates"]], "store").tables["added"].tolist()  # already stored
    [0]
    """

    tables: pd.DataFrame
    """For each of the store's tables, the number of rows `read`, `added` and `changed`."""
    skipped: tuple[str, ...] = ()
    """What was not used, and why."""
    read: tuple[str, ...] = ()
    """What each file held."""
    notes: tuple[str, ...] = ()
    """What was converted, or deserves a look."""


@dataclass(frozen=True)
class MergedTables:
    """A merge not yet written. `tables` has the changed tables, with every row of `symbols`."""

    tables: Mapping[str, pd.DataFrame]
    symbols: set[str]
    vouches: list[Vouch]
    counts: pd.DataFrame
    notes: list[str]


def import_files(
    paths: Tabular | Iterable[Tabular],
    store: str | Path,
    symbol: str | None = None,
    replace: bool = False,
    *,
    dates: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    rates: RateUnit | None = None,
    volumes: VolumeUnit | None = None,
    adjusted: bool = False,
    codes: CodeKind | None = None,
    calendar: str | None = None,
    vouch: bool = False,
) -> ImportResult:
    """Adds market data to a store: all of it, or none. A blank never erases a value.

    Parameters
    ----------
    paths
        Files, folders, qlib data folders, DataFrames, or a Series of closes.
    store
        The store's folder, which is made if need be.
    symbol
        The code, for a table that has none.
    replace
        Whether a new value overwrites a stored one that differs. Otherwise it is refused.
    dates, decimal, rates, volumes
        The order of day and month, the decimal mark, the unit of rates and yields, and that of
        volumes, where a file leaves them open.
    adjusted
        Whether the prices already hold their dividends and splits, so that none is booked again.
    codes
        Whether bare codes such as `000905` name Shenzhen's shares or Shanghai's indices.
    calendar
        A new store's market: `XNYS`, another calendar's name, or a TOML file. By default it is
        the bundled market that the codes or the dates show, and failing that `XSHG`.
    vouch
        Whether to take rows that look impossible, and record that you did.

    Examples
    --------
    >>> from arch.data import sp500
    >>> imported = import_files([sp500.load()["2018":]], "us", symbol="SPX")
    >>> int(imported.tables.loc["spot", "added"])
    251
    """
    hints = FormatHints(
        symbol, dates, decimal, rates, volumes, "yes" if adjusted else "refuse", codes
    )
    parsed_sheets, skipped = read_sources(paths, hints)
    on_conflict, on_impossible = "replace" if replace else "refuse", "vouch" if vouch else "refuse"
    return add_parsed(parsed_sheets, Store(store), on_conflict, calendar, skipped, on_impossible)


def add_parsed(
    parsed_sheets: Sequence[ParsedSheet],
    store: Store,
    on_conflict: OnConflict,
    calendar: str | None = None,
    skipped: Sequence[str] = (),
    on_impossible: OnImpossible = "warn",
) -> ImportResult:
    """Merges parsed sheets into the store, under its lock and in one write."""
    with store.lock():
        settings = _calendar_for(store, calendar, parsed_sheets)
        merged = merge_parsed(parsed_sheets, store, settings.build(), on_conflict, on_impossible)
        if merged.tables:
            store.write(merged.tables, settings, merged.vouches, merged.symbols)
    return ImportResult(
        merged.counts,
        (*skipped, *(f"{r.name}: {what}" for r in parsed_sheets for what in r.skipped)),
        tuple(
            f"{r.name}: {_contents(table, rows)}" for r in parsed_sheets for table, rows in r.parts
        ),
        tuple(merged.notes),
    )


def merge_parsed(
    parsed_sheets: Sequence[ParsedSheet],
    store: Store | None,
    calendar: Calendar,
    on_conflict: OnConflict,
    on_impossible: OnImpossible,
) -> MergedTables:
    """Merges parsed sheets with the stored rows, and validates the result. Nothing is written."""
    counts, updated = {}, {}
    notes = notes_of(parsed_sheets)
    offers = {
        name: [(r.name, rows) for r in parsed_sheets for to, rows in r.parts if to is table]
        for name, table in TABLES.items()
    }
    given = {name: [rows for _, rows in offered] for name, offered in offers.items() if offered}
    window = ValidationWindow.of(given, calendar.spec)
    stored = window.stored(store)
    for name, frames in given.items():
        table, offered = TABLES[name], offers[name]
        _refuse_shifted(table, offered, calendar)
        if name == "spot":
            refuse_restated(parsed_sheets, stored[name])
        elif name == "factors":
            offered = aligned(stored[name], offered)
        merged = merge_rows(table, stored[name], offered, on_conflict)
        if name == "factors":
            notes += unlinked_files(
                merged.rows, stored[name], any(r.restates for r in parsed_sheets)
            )
        counts[name] = [sum(map(len, frames)), merged.added, merged.changed]
        if merged.added or merged.changed:
            updated[name] = merged.rows
        for count, how in ((merged.rounded, "only by rounding "), (merged.kept, "")):
            if count:
                notes.append(f"{name}: {count:,} values differ {how}from ones that were kept")
        if "close" in table.columns:
            notes += _off_calendar(name, frames, calendar)
    if on_conflict == "replace":
        updated |= without_replaced_marks((stored | updated)["adjusted"], given)
    notes += unbooked_actions(stored | updated, given)
    summary = pd.DataFrame.from_dict(counts, orient="index", columns=["read", "added", "changed"])
    vouched = store.vouched() if store else ()
    admitted = admit(stored, vouched, updated, window, calendar, on_impossible)
    notes += admitted.notes
    return MergedTables(
        admitted.tables, window.names, admitted.vouches, summary.rename_axis("table"), notes
    )


def series_in(parsed_sheets: Sequence[ParsedSheet], *tables: str) -> set[str]:
    """The symbols and products that were read, for these tables or else for all."""
    parts = [
        part
        for parsed in parsed_sheets
        for part in parsed.parts
        if part[0].name in (tables or TABLES)
    ]
    return {name for table, rows in parts for name in table.series_names(rows).unique()}


def _infer_market(parsed_sheets: Sequence[ParsedSheet]) -> MarketSpec | None:
    """Infers the market from the symbols, or else from the trading dates, if there are enough."""
    names = series_in(parsed_sheets)
    if (spec := spec_of_symbols(names)) or any(map(is_chinese, names)):
        return spec
    priced = [
        rows["date"] for r in parsed_sheets for table, rows in r.parts if "close" in table.columns
    ]
    days = np.unique(
        np.concatenate([np.empty(0, "datetime64[ms]"), *priced]).astype("datetime64[D]")
    )
    return spec_of_dates(days) if len(days) >= _MIN_DAYS_TO_INFER_MARKET else None


def _calendar_for(
    store: Store, name: str | None, parsed_sheets: Sequence[ParsedSheet]
) -> CalendarSettings:
    settings = store.calendar_settings()
    if not store.exists() or (settings == CalendarSettings() and not store.has_prices()):
        spec = checked_spec(name) if name else _infer_market(parsed_sheets)
        settings = CalendarSettings(name=spec.reference) if spec else settings
    wanted = load_spec(name) if name else settings.spec
    if wanted in bundled_specs():
        wanted = spec_of_symbols(series_in(parsed_sheets, "futures")) or wanted
    if wanted.reference != settings.name:
        raise InputError(
            f"The store '{store.folder}' is of the market {settings.spec.name}, and these files "
            f"are of {'another version of ' * (wanted.name == settings.spec.name)}{wanted.name}. "
            "A store holds one market. Use another `store=`, or change its market with: "
            f"`set_calendar(store, name={name or wanted.name!r})`"
        )
    return settings


def _refuse_shifted(table: Table, offered: Offered, calendar: Calendar) -> None:
    """Refuses dates that look off by a day, in markets that trade from Monday to Friday."""
    sample_year = calendar.between("2012-01-01", "2012-12-31")
    if calendar.market == ANY_MARKET or np.is_busday(sample_year).all():
        for name, rows in offered:
            refuse_shifted(name, rows["date"], weekends="close" not in table.columns)


def _off_calendar(table: str, frames: list[pd.DataFrame], calendar: Calendar) -> Iterator[str]:
    """Notes on rows dated when the market was closed, or where the calendar is provisional."""
    days = np.unique(np.concatenate([rows["date"].unique() for rows in frames]))
    days = days.astype("datetime64[D]")
    trades_on_holidays = table == "futures" and calendar.spec.contracts.extended_hours
    if len(closed := days[~np.isin(days, calendar.sessions)]) and not trades_on_holidays:
        yield (
            f"{table}: runs will leave out the rows of {some([*closed])}, when {calendar.name} was "
            "closed. For another market, name its calendar: `set_calendar(store, NAME)`"
        )
    if calendar.is_provisional(days[-1]):
        yield f"{table}: {calendar.caveat}"


def _contents(table: Table, rows: pd.DataFrame) -> str:
    names = table.series_names(rows)
    of = f" for {some(sorted(names.unique()))}" if table.name != "rates" else ""
    first, last = rows["date"].min(), rows["date"].max()
    return f"{len(rows):,} '{table.name}' rows{of}, {first:%Y-%m-%d} to {last:%Y-%m-%d}"
