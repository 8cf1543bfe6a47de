"""Adds files or frames to a store without losing or silently changing what it holds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..checks.admission import OnImpossible, Surroundings, admit
from ..errors import InputError
from ..exchange.calendar import Calendar, CalendarSettings
from ..reading.dates_numbers import CodeKind, DateOrder, DecimalMark, Hints, RateUnit, VolumeUnit
from ..reading.sheets import SUFFIXES, Sheet, open_sheets, sheet_of
from ..reading.table_finder import NoTable
from ..reading.timestamps import refuse_shifted
from ..store import Store
from ..tables import TABLES, Table
from ..text import some
from .factors import Offered, aligned, seams
from .merging import OnConflict, merge_rows
from .reading import Reading
from .row_routing import read_sheet
from .yahoo import refuse_restated

Input = str | Path | pd.DataFrame


@dataclass(frozen=True)
class ImportResult:
    """`tables` counts the rows `read`, `added` and `changed`.

    `read` says what each file held, `skipped` what was not used, and `notes` what was converted
    or deserves a look.
    """

    tables: pd.DataFrame
    skipped: tuple[str, ...] = ()
    read: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def import_files(
    paths: Input | Iterable[Input],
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
    """Import files, the files in folders, or DataFrames: all or none.

    A value that disagrees with a stored one needs `replace`. A blank never erases a value.
    `symbol`, `dates`, `decimal`, `rates`, `volumes` and `codes` settle what a file leaves open.
    `calendar` names a new store's exchange. Rows that cannot be true are refused unless you
    `vouch` for them, and adjusted prices unless `adjusted` is set.
    """
    inputs = [paths] if isinstance(paths, str | Path | pd.DataFrame) else [*paths]
    hints = Hints(symbol, dates, decimal, rates, volumes, adjusted, codes)
    readings, skipped = [], []
    for number, source in enumerate(inputs, start=1):
        before, nothing = len(readings), f"Nothing to import in '{source!s:.200}'."
        for sheet in _sheets(source, number, skipped):
            try:
                readings.append(read_sheet(sheet, hints))
            except NoTable as error:
                skipped.append(f"{sheet.name}: no table in it")
                nothing = str(error)
            del sheet
        if len(readings) == before:
            raise InputError(f"{nothing} These kinds of file are read: {', '.join(SUFFIXES)}.")
    if not any(reading.parts for reading in readings):
        raise InputError("Nothing to import: no row holds a value that the store has a place for.")
    on_conflict, on_impossible = "replace" if replace else "refuse", "vouch" if vouch else "refuse"
    return add_readings(readings, Store(store), on_conflict, calendar, skipped, on_impossible)


def add_readings(
    readings: Sequence[Reading],
    store: Store,
    on_conflict: OnConflict,
    calendar: str | None = None,
    skipped: Sequence[str] = (),
    on_impossible: OnImpossible = "tell",
) -> ImportResult:
    """Merges what was read into the store, in one step."""
    counts, updated = {}, {}
    notes = [f"{reading.name}: {note}" for reading in readings for note in reading.notes]
    offers = {
        name: [(r.name, rows) for r in readings for to, rows in r.parts if to is table]
        for name, table in TABLES.items()
    }
    given = {name: [rows for _, rows in offered] for name, offered in offers.items() if offered}
    near = Surroundings.of(given)
    with store.lock():
        settings = _calendar_for(store, calendar)
        for name in given:
            table, offered, stored = TABLES[name], offers[name], near.stored(store, name)
            read = sum(len(rows) for _, rows in offered)
            _refuse_shifted(table, offered, settings.build())
            if name == "spot":
                refuse_restated(readings, stored)
            elif name == "factors":
                offered = aligned(stored, offered)
            merged = merge_rows(table, stored, offered, on_conflict)
            if name == "factors":
                notes += seams(merged.rows, stored, any(r.restates for r in readings))
            counts[name] = {"read": read, "added": merged.added, "changed": merged.changed}
            if merged.added or merged.changed:
                updated[name] = merged.rows
            for count, how in ((merged.rounded, "only by rounding "), (merged.kept, "")):
                if count:
                    notes.append(f"{name}: {count:,} values differ {how}from ones that were kept")
            if "close" in table.columns:
                notes += _off_calendar(name, given[name], settings.build())
        if given:
            admitted = admit(store, updated, near, settings.build(), on_impossible)
            notes += admitted.notes
            if admitted.tables:
                store.write(admitted.tables, settings, admitted.vouches, near.names)
    summary = pd.DataFrame.from_dict(counts, orient="index", columns=["read", "added", "changed"])
    return ImportResult(
        summary.rename_axis("table"),
        (*skipped, *(f"{r.name}: {what}" for r in readings for what in r.skipped)),
        tuple(f"{r.name}: {_contents(table, rows)}" for r in readings for table, rows in r.parts),
        tuple(notes),
    )


def _sheets(source: Input, number: int, skipped: list[str]) -> Iterator[Sheet]:
    if isinstance(source, pd.DataFrame):
        yield sheet_of(f"DataFrame {number}", source)
        return
    path = Path(source)
    if not path.exists():
        raise InputError(f"There is no file or folder '{path}'. Check the path.")
    if not path.is_dir():
        yield from open_sheets(path)
        return
    for file in sorted(filter(Path.is_file, path.rglob("*"))):
        if any(part.startswith((".", "~$")) for part in file.relative_to(path).parts):
            continue
        if Store(file.parent).holds(file):
            skipped.append(f"{file}: part of a store")
        elif file.name.lower().endswith(SUFFIXES):
            yield from open_sheets(file)
        else:
            skipped.append(f"{file}: not a kind of file that is read")


def _calendar_for(store: Store, name: str | None) -> CalendarSettings:
    stored = store.calendar_settings()
    if name is None or (wanted := CalendarSettings.parse({"name": name})).name == stored.name:
        return stored
    if store.exists():
        raise InputError(
            f"The store '{store.folder}' follows the calendar {stored.name}, and holds one market. "
            f"Use another --store, or change it with: basisline data calendar {wanted.name}"
        )
    return wanted


def _refuse_shifted(table: Table, offered: Offered, calendar: Calendar) -> None:
    """Only where the exchange keeps Saturday and Sunday as its weekend."""
    if np.is_busday(calendar.between("2012-01-01", "2012-12-31")).all():
        for name, rows in offered:
            refuse_shifted(name, rows["date"], weekends="close" not in table.columns)


def _off_calendar(table: str, frames: list[pd.DataFrame], calendar: Calendar) -> Iterator[str]:
    days = np.unique(np.concatenate([rows["date"].unique() for rows in frames]))
    days = days.astype("datetime64[D]")
    if len(closed := days[~np.isin(days, calendar.sessions)]):
        yield (
            f"{table}: runs will leave out the rows of {some([*closed])}, when {calendar.name} was "
            "closed. For another market, name its calendar: basisline data calendar NAME"
        )
    if calendar.is_provisional(days[-1]):
        yield f"{table}: {calendar.caveat}"


def _contents(table: Table, rows: pd.DataFrame) -> str:
    names = table.series_names(rows)
    of = f" for {some(sorted(names.unique()))}" if table.name != "rates" else ""
    first, last = rows["date"].min(), rows["date"].max()
    return f"{len(rows):,} '{table.name}' rows{of}, {first:%Y-%m-%d} to {last:%Y-%m-%d}"
