"""The chosen columns of a fund's file or an account's sheet, as numbers by date."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from ...wording import Message
from ..errors import InputError
from ..exchange.codes import is_familiar, normal_code
from ..reading.columns import parse_column, read_frame, refuse_any
from ..reading.dates_numbers import decimal_mark, parse_numbers
from ..reading.sheets import Tabular
from ..reading.table_finder import Framed
from ..reading.timestamps import exchange_dates, refuse_intraday, refuse_shifted
from ..tables import TABLES
from ..text import normalize_text
from .payout_text import parse_payouts
from .roles import EVENTS, role_of
from .selection import is_named, lone_role, roles_in, series_in

Unit = Literal["value", "fraction", "percent"]


@dataclass(frozen=True)
class Columns:
    """A file's numbers by date, with a column and a heading for each role that it has.

    `number` is a column of no known role, which may be values or returns.
    """

    source: str
    rows: pd.DataFrame
    headings: dict[str, str]
    lines: pd.Series | None = None
    in_percent: Collection[str] = ()
    """The roles whose numbers have percent signs."""
    symbol: str | None = None
    """The code of the series, if the file gives one."""

    def headings_of(self, role: str) -> list[str]:
        """Payouts and splits, the `events`, may be listed in several columns."""
        roles = EVENTS if role == "events" else (role,)
        return [*dict.fromkeys(self.headings[name] for name in roles if name in self.headings)]

    def place(self, day: Any) -> Message:
        if self.lines is None:
            return Message.of("funds.place", file=self.source, day=day)
        return Message.of("funds.line", file=self.source, line=self.lines[day], day=day)

    def only(self, role: str, values: pd.Series, heading: str) -> "Columns":
        """With these values, which were worked out from its columns, in their place."""
        return replace(self, rows=values.to_frame(role), headings={role: heading}, in_percent=())


def read_columns(path: Tabular, wanted: str | None, unit: Unit | None) -> Columns:
    """`wanted` names one of the file's series, or one of its columns."""
    file, name = series_in(_dated(read_frame(path)), wanted)
    column = None if is_named(name, wanted) else wanted
    roles = roles_in(file, column, as_returns=unit in ("percent", "fraction"))
    headings = {role: " ".join(file.headings[at].split()) for role, at in roles.items()}
    cells = {role: file.body[at].rename(headings[role]) for role, at in roles.items()}
    rows = _numbers(file.name, cells)
    in_percent = [role for role in cells if _is_in_percent(file.name, cells[role], rows.get(role))]
    if unit in ("value", "fraction") and (signed := [r for r in in_percent if r != "growth"]):
        raise InputError(
            f"{file.name}: '{headings[signed[0]]}' has percent signs, so is no {unit}."
        )
    if "factor" in rows:
        rows["adjusted"] = rows.get("adjusted", rows.get("unit", np.nan) * rows["factor"])
        headings.setdefault("adjusted", headings["factor"])
    stamps = file.body[file.columns["date"][0]].rename("date")
    days = parse_column(file.name, stamps, TABLES["spot"]).rename("date")
    refuse_intraday(file.name, file.body.assign(date=stamps), days.to_frame())
    code = name or next(filter(is_familiar, headings.values()), None)
    return _by_day(
        Columns(file.name, rows, headings, None, in_percent, code and normal_code(code)), days
    )


def columns_of(series: pd.Series, source: str) -> Columns:
    """A series by date, whose name is its heading."""
    if series.index.inferred_type not in ("datetime64", "date") or series.index.hasnans:
        raise InputError(f"{source} must be indexed by date.")
    stamps = pd.DatetimeIndex(series.index)
    times = pd.Series(stamps.tz_localize(None).as_unit("ms"))
    days = exchange_dates(times) if str(stamps.tz) == "UTC" else times.dt.normalize()
    if days.hasnans:
        raise InputError(f"{source} has times in UTC. Convert them to the exchange's time zone.")
    numbers = pd.to_numeric(series, errors="coerce").to_numpy(float)
    if (bad := series.notna().to_numpy() & ~np.isfinite(numbers)).any():
        raise InputError(
            f"{source} has {series[bad].iloc[0]} on {days[bad].iloc[0]:%Y-%m-%d}, but it must be "
            "a number."
        )
    refuse_intraday(source, times.astype(str).to_frame("date"), days.to_frame("date"))
    role = lone_role(heading := source if series.name is None else str(series.name))
    symbol = normal_code(heading) if is_familiar(heading) else None
    columns = Columns(source, pd.DataFrame({role: numbers}), {role: heading}, symbol=symbol)
    return _by_day(columns, days, has_lines=False)


def _dated(file: Framed) -> Framed:
    """By the date of each value, rather than that of its announcement."""
    value_dates = [at for at, heading in file.headings.items() if role_of(heading) == "date"]
    if not (dates := value_dates[:1] or file.columns.get("date", [])[:1]):
        raise InputError(f"{file.name} needs a column of dates, named 'date'.")
    return replace(file, columns=file.columns | {"date": dates})


def _numbers(name: str, cells: dict[str, pd.Series]) -> pd.DataFrame:
    """Payouts and splits that are given in words become `cash` and `split`."""
    figures = {role: column for role, column in cells.items() if role != "events"}
    mark = decimal_mark(name, figures.values())
    rows = pd.DataFrame({role: parse_numbers(column, mark) for role, column in figures.items()})
    worded = [cells["events"]] if "events" in cells else []
    for role, column in figures.items():
        is_text = column.notna() & ~np.isfinite(rows[role])
        if role not in EVENTS:
            refuse_any(name, column, is_text, "a number")
        elif is_text.any():
            worded.append(column.where(is_text))
    for words in worded:
        rows = rows.combine_first(parse_payouts(words))
    return rows


def _is_in_percent(name: str, cells: pd.Series, numbers: pd.Series | None) -> bool:
    signs = cells.dropna().map(normalize_text).astype(str).str.endswith("%")
    if numbers is None or not signs.any():
        return False
    if not signs[numbers != 0].all():
        raise InputError(f"{name}: '{cells.name}' has percent signs, so all must be in percent.")
    return True


def _by_day(columns: Columns, days: pd.Series, has_lines: bool = True) -> Columns:
    """In date order. Rows of one date are merged, if they agree wherever both have a number."""
    rows, days = columns.rows, days.rename("date")
    refuse_shifted(columns.source, days)
    merged, lines = rows.groupby(days).first(), rows.index.to_series().groupby(days).first()
    differs = (rows.notna() & (rows != merged.loc[days].to_numpy())).any(axis="columns")
    if differs.any():
        line = differs.index[differs][0]
        place = f"{columns.source}, line {line}" if has_lines else columns.source
        raise InputError(f"{place}: {days[line]:%Y-%m-%d} has another number too. Keep one.")
    return replace(columns, rows=merged, lines=lines if has_lines else None)
