"""What files of inputs and of forecasts share: columns by heading, moments and signed numbers."""

import datetime as dt
import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from ..errors import InputError
from ..exchange.spec import MarketSpec
from ..reading.columns import parse_column, refuse_any
from ..reading.dates_numbers import decimal_mark, parse_dates, parse_numbers
from ..reading.table_finder import RawTable
from ..reading.timestamps import refuse_shifted, utc_times
from ..tables import TABLES
from ..text import normalize_text

_CLOCK = re.compile(r"[ t](\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([ap]m)? ?(?:([+-]\d\d):?(\d\d))?$")
_UNIT = re.compile(r"\s*(?:[(\[]\D*|%)$")


def headed(table: RawTable, names: Collection[str]) -> int | None:
    """The column under one of `names`, whatever its letter case, or else with a unit added."""
    wanted = {*map(normalize_text, names)}
    headings = {k: normalize_text(v) for k, v in table.headings.items()}
    found = [at for at, heading in headings.items() if heading in wanted]
    found = found or [at for at, heading in headings.items() if _UNIT.sub("", heading) in wanted]
    if len(found) > 1:
        both = " and ".join(f"'{table.headings[at]}'" for at in found[:2])
        raise InputError(f"{table.name} has the columns {both}. Keep one.")
    return next(iter(found), None)


def date_column(table: RawTable) -> int:
    if "date" not in table.columns:
        raise InputError(f"{table.name} needs a column of dates, named 'date'.")
    return table.column("date")


def moments(table: RawTable, at: int, spec: MarketSpec) -> np.ndarray:
    """Each row's date and time at the exchange; midnight where it has no time."""

    def local(utc: pd.Series) -> pd.Series:
        return utc.dt.tz_localize("UTC").dt.tz_convert(spec.time_zone).dt.tz_localize(None)

    cells = table.body[at].rename("date")
    utc = utc_times(cells, parse_dates(table.name, cells))
    stamped = local(utc).where(utc != utc.dt.normalize(), utc)
    cells = cells.mask(utc.notna(), stamped.dt.strftime("%Y-%m-%d %H:%M:%S"))
    days = parse_column(table.name, cells, TABLES["spot"]).to_numpy("datetime64[s]")
    timed, clocks = cells.str.contains(":").to_numpy(bool), np.zeros((len(cells), 2), "m8[s]")
    clocks[:, 1] = np.timedelta64("NaT")
    clocks[timed] = np.array([*map(_clock, cells[timed])], "m8[s]").reshape(-1, 2)
    written, offsets = days + clocks[:, 0], clocks[:, 1]
    converted = local(pd.Series(written - offsets)).to_numpy("datetime64[s]")
    # A row may well be dated the evening before its session, but not at local midnight in UTC.
    midnights = local(pd.Series(written)).dt.time == dt.time.min
    refuse_shifted(table.name, pd.DatetimeIndex(days[midnights & np.isnat(offsets)]))
    return np.where(np.isnat(offsets), written, converted)


def numbers(table: RawTable, at: int) -> pd.Series:
    """Of any sign, with NaN for a blank. `2%` is 2."""
    cells = table.body[at].rename(table.headings.get(at, ""))
    values = parse_numbers(cells, decimal_mark(table.name, [cells]))
    refuse_any(table.name, cells, cells.notna() & ~np.isfinite(values), "a number")
    if has_percent_signs(table, at):
        bare = cells.notna() & (values != 0) & ~cells.str.contains("[%\uff05]")
        refuse_any(table.name, cells, bare, "in percent, as others in its column are")
    return values


def has_percent_signs(table: RawTable, at: int) -> bool:
    return bool(table.body[at].str.contains("[%\uff05]").any())


def without_repeats(table: RawTable, rows: pd.DataFrame) -> pd.DataFrame:
    """`rows` with a `value`, in order of `moment`. Those with all else equal must agree in it."""
    rows = rows.dropna(subset="value").drop_duplicates()
    if len(clashes := rows[rows.drop(columns="value").duplicated()]):
        raise InputError(
            f"{table.name}, line {clashes.index[0]}: {clashes['moment'].iloc[0]:%Y-%m-%d} has "
            "another number too. Keep one: the first that was known."
        )
    return rows.sort_values("moment", kind="stable")


def _clock(text: str) -> tuple[int, int | None]:
    """The time of day and its offset from UTC, if it has one, in seconds."""
    if not (clock := _CLOCK.search(normalize_text(text))):
        return 0, None
    hours, minutes, seconds, half, zone, zone_minutes = clock.groups()
    hour = int(hours) % 12 + 12 * (half == "pm") if half else int(hours)
    since = 3600 * hour + 60 * int(minutes) + int(seconds or 0)
    # Midnight is how programs write a bare date, whatever zone they add.
    if not (zone and since):
        return since, None
    return since, 3600 * int(zone) + 60 * int(zone[0] + zone_minutes)
