"""Reads a fund's file, or a Series, into a `NavTable`: its columns chosen, parsed and dated."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import InputError
from ..exchange.codes import is_known_code, normal_code
from ..reading.columns import parse_column, read_table, refuse_any
from ..reading.dates_numbers import decimal_mark, parse_numbers
from ..reading.sheets import Tabular
from ..reading.table_finder import RawTable
from ..reading.timestamps import exchange_dates, refuse_intraday, refuse_shifted
from ..tables import TABLES
from ..text import normalize_text
from .nav_table import NavTable, Unit
from .payout_text import parse_payouts
from .roles import EVENTS, role_of
from .selection import is_named, lone_role, roles_in, series_in

Cells = dict[str, pd.Series]
"""By role, a column's text. It is indexed by line, and named by its heading."""


def read_nav_table(source: Tabular, wanted: str | None, unit: Unit | None) -> NavTable:
    """`wanted` names one of the file's series, or one of its columns."""
    file, series_name = series_in(_with_valuation_dates(read_table(source)), wanted)
    cells = _chosen_cells(file, None if is_named(series_name, wanted) else wanted, unit)
    headings = {role: str(column.name) for role, column in cells.items()}
    rows = _parse_cells(file.name, cells)
    in_percent = _roles_in_percent(file.name, cells, rows, unit)
    if "factor" in rows and "adjusted" not in rows:
        rows["adjusted"] = rows.get("unit", np.nan) * rows["factor"]
        headings["adjusted"] = headings["factor"]
    code = series_name or next(filter(is_known_code, headings.values()), None)
    lines = file.body.index.to_series()
    table = NavTable(file.name, rows, headings, lines, in_percent, code and normal_code(code))
    return _indexed_by_date(table, _file_dates(file))


def nav_table_of(series: pd.Series, source: str) -> NavTable:
    """`series` is indexed by date, and its name is its heading."""
    dates = _index_dates(series.index, source)
    numbers = pd.to_numeric(series, errors="coerce").to_numpy(float)
    if (bad := series.notna().to_numpy() & ~np.isfinite(numbers)).any():
        raise InputError(
            f"{source} has {series[bad].iloc[0]} on {dates[bad].iloc[0]:%Y-%m-%d}, but it must be "
            "a number."
        )
    heading = source if series.name is None else str(series.name)
    role, symbol = lone_role(heading), normal_code(heading) if is_known_code(heading) else None
    table = NavTable(source, pd.DataFrame({role: numbers}), {role: heading}, symbol=symbol)
    return _indexed_by_date(table, dates)


def _with_valuation_dates(file: RawTable) -> RawTable:
    """A file may also have the date on which each value was announced."""
    valuation = [at for at, heading in file.headings.items() if role_of(heading) == "date"]
    if not (dates := valuation or file.columns.get("date")):
        raise InputError(f"{file.name} needs a column of dates, named 'date'.")
    return replace(file, columns=file.columns | {"date": dates[:1]})


def _chosen_cells(file: RawTable, column: str | None, unit: Unit | None) -> Cells:
    roles = roles_in(file, column, as_returns=unit in ("percent", "fraction"))
    return {
        role: file.body[at].rename(" ".join(file.headings[at].split()))
        for role, at in roles.items()
    }


def _parse_cells(source: str, cells: Cells) -> pd.DataFrame:
    """Numbers by role. Distributions and splits that are in words become `cash` and `split`."""
    numeric = {role: column for role, column in cells.items() if role != "events"}
    mark = decimal_mark(source, numeric.values())
    rows = pd.DataFrame({role: parse_numbers(column, mark) for role, column in numeric.items()})
    in_words = [cells["events"]] if "events" in cells else []
    for role, column in numeric.items():
        is_text = column.notna() & ~np.isfinite(rows[role])
        if role not in EVENTS:
            refuse_any(source, column, is_text, "a number")
        elif is_text.any():
            in_words.append(column.where(is_text))
    for words in in_words:
        rows = rows.combine_first(parse_payouts(words))
    return rows


def _roles_in_percent(
    source: str, cells: Cells, rows: pd.DataFrame, unit: Unit | None
) -> list[str]:
    """Those with percent signs, which must be on every number but 0, and must fit `unit`."""
    found = []
    for role in (role for role in cells if role in rows):
        has_sign = cells[role].dropna().map(normalize_text).astype(str).str.endswith("%")
        if not has_sign.any():
            continue
        fault = f"{source}: '{cells[role].name}' has percent signs"
        if not has_sign[rows[role] != 0].all():
            raise InputError(f"{fault}, so all must be in percent.")
        if unit in ("value", "fraction") and role != "growth":
            raise InputError(f"{fault}, so is no {unit}.")
        found.append(role)
    return found


def _file_dates(file: RawTable) -> pd.Series:
    written = file.cells("date")
    dates = parse_column(file.name, written, TABLES["spot"]).rename("date")
    refuse_intraday(file.name, file.body.assign(date=written), dates.to_frame())
    return dates


def _index_dates(index: pd.Index, source: str) -> pd.Series:
    if index.inferred_type not in ("datetime64", "date") or index.hasnans:
        raise InputError(f"{source} must be indexed by date.")
    stamps = pd.DatetimeIndex(index)
    times = pd.Series(stamps.tz_localize(None).as_unit("ms"))
    dates = exchange_dates(times) if str(stamps.tz) == "UTC" else times.dt.normalize()
    if dates.hasnans:
        raise InputError(f"{source} has times in UTC. Convert them to the exchange's time zone.")
    refuse_intraday(source, times.astype(str).to_frame("date"), dates.to_frame("date"))
    return dates.rename("date")


def _indexed_by_date(table: NavTable, dates: pd.Series) -> NavTable:
    """In date order. Rows of one date are merged, if they agree wherever both have a number."""
    refuse_shifted(table.source, dates)
    merged = table.rows.groupby(dates).first()
    differs = table.rows.notna() & (table.rows != merged.loc[dates].to_numpy())
    if len(clashes := table.rows.index[differs.any(axis="columns")]):
        place = table.source if table.lines is None else f"{table.source}, line {clashes[0]}"
        raise InputError(f"{place}: {dates[clashes[0]]:%Y-%m-%d} has another number too. Keep one.")
    lines = None if table.lines is None else table.lines.groupby(dates).first()
    return replace(table, rows=merged, lines=lines)
