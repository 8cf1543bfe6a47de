"""Dates and numbers as people write them. What could be read two ways is refused."""

import datetime as dt
import re
from calendar import monthrange
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InputError
from ..exchange.calendar import LAST_YEAR
from ..text import normalize_text, ungrouped
from .vendor_headings import MULTIPLES

Adjusted = Literal["yes", "no", "if shown", "refuse"]
"""Whether prices hold their dividends and splits. The last two go by the signs of that."""
CodeKind = Literal["shares", "indices"]
DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal["point", "comma"]
RateUnit = Literal["percent", "fraction"]
VolumeUnit = Literal["units", "lots"]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = re.compile(
    r"[ t]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)? ?(?P<half>[ap]m)? ?"
    r"(?:(?P<utc>z|utc|gmt|\+00(?::?00)?)|[+-]\d\d(?::?\d\d)?)?$"
)
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:[ t]?[0-2]\d[0-5]\d(?:[0-5]\d(?:000)?)?)?(?:\.0+)?")
_WEEKDAY = re.compile(r"\(?(?:星期.|周.|\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)\)?,?")
_PARTS = re.compile(r"(\d+|[a-z]+)[-/., 年]+(\d+|[a-z]+)[-/., 月]+(\d+)日?")
_YEAR_AND_MONTH = (
    re.compile(r"(?P<y>\d{4}) ?[-/m年] ?(?P<m>\d\d?|[a-z]{3,9}) ?(?:月份?)?"),
    re.compile(r"(?P<m>\d\d?)[-/](?P<y>\d{4})"),
    re.compile(r"(?P<m>[a-z]{3,9})\.?(?:[-/, ]+(?=\d{4})|-)(?P<y>\d{4}|\d\d)"),
    re.compile(r"(?P<y>\d{4})(?P<m>\d\d)(?:\.0+)?"),
)
_NO_DATE = np.datetime64("NaT", "ms")
_SERIALS = range(20_000, 60_000)
_SERIAL_ZERO = dt.date(1899, 12, 30)

_SPACES = "[ '\u00a0\u202f]"
_BY_POINT = r"(?:[1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.\d*)?(?:e[-+]?\d+)?"
_SWAP_MARKS = str.maketrans(".,", ",.")
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?)[$¥€£]?(?P<digits>{_BY_POINT}) ?(?P<unit>{'|'.join(MULTIPLES)}|%|元|)"
)


@dataclass(frozen=True)
class FormatHints:
    """What a file may leave open. The first seven are options of an import."""

    symbol: str | None = None
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    rates: RateUnit | None = None
    volumes: VolumeUnit | None = None
    adjusted: Adjusted = "refuse"
    codes: CodeKind | None = None
    unnamed: str | None = None
    """The code of a series that nothing else names."""
    are_prices: bool = False
    """Whether a lone column of numbers holds closes, whatever its heading."""
    among_shares: bool = False
    among_tickers: bool = False
    """Whether the import's files are named after Chinese shares, or after tickers."""


@lru_cache(maxsize=2**15)
def _readings(text: str) -> dict[str, dt.date]:
    """The date under each order that can read it; under `""` if the order is unambiguous."""
    text = _WEEKDAY.sub("", normalize_text(text)).strip()
    if time := _TIME.search(text):
        text = text[: time.start()]
    if re.fullmatch(r"\d{5}(?:\.\d+)?", text) and int(text[:5]) in _SERIALS:
        return {"": _SERIAL_ZERO + dt.timedelta(int(text[:5]))}
    compact = _COMPACT.fullmatch(ungrouped(text))
    if not (found := compact or _PARTS.fullmatch(text)):
        return {}
    parts = [*found.groups()]
    if len(parts[0]) == 4 and parts[0].isdigit():
        orders = {"": "ymd"}
    elif named := [at for at, part in enumerate(parts) if part[:3] in _MONTHS]:
        orders = {"": "dmy" if named[0] else "mdy"}
    else:
        orders = {order: order for order in ("dmy", "mdy", "ymd")}
    dates = {name: _date(dict(zip(order, parts, strict=True))) for name, order in orders.items()}
    return {name: date for name, date in dates.items() if date}


def _date(parts: dict[str, str]) -> dt.date | None:
    year, month, day = parts["y"], parts["m"], parts["d"]
    with suppress(ValueError):
        pattern = f"%{'y' if len(year) == 2 else 'Y'} %{'m' if month.isdigit() else 'b'} %d"
        date = dt.datetime.strptime(f"{year} {month[:3]} {day}", pattern).date()
        return date if 1900 <= date.year <= LAST_YEAR else None
    return None


def date_of(text: str) -> dt.date | None:
    """None unless it is an unambiguous date, which a time of day in UTC is not."""
    return None if utc_clock(text) else _readings(text).get("")


def utc_clock(text: str) -> int | None:
    """The seconds since midnight, of a time that is marked as UTC."""
    if not (":" in text and (time := _TIME.search(normalize_text(text))) and time["utc"]):
        return None
    hour = int(time["hour"])
    hour = hour % 12 + 12 * (time["half"] == "pm") if time["half"] else hour
    return 3600 * hour + 60 * int(time["minute"]) + int(time["second"] or 0)


@lru_cache(maxsize=2**15)
def is_date(text: str) -> bool:
    """Whether it is surely a date, which a spreadsheet's day number is not."""
    return not re.fullmatch(r"\d{5}(?:\.\d+)?", text) and bool(_readings(text))


@lru_cache(maxsize=2**12)
def month_end(text: str) -> dt.date | None:
    """The last day of a month that is written with its year and no day."""
    found = next(
        filter(None, (form.fullmatch(normalize_text(text)) for form in _YEAR_AND_MONTH)), None
    )
    first = _date(found.groupdict() | {"d": "1"}) if found else None
    return first and first.replace(day=monthrange(first.year, first.month)[1])


def is_month(text: str) -> bool:
    """Whether it is surely a month, which `202301` is not: it may be a code or an amount."""
    return month_end(text) is not None and not is_number(text)


def parse_dates(
    name: str, cells: pd.Series, order: DateOrder | None = None, months: bool = True
) -> pd.Series:
    """The dates as written, or NaT. One order of day and month must fit the whole column.

    A column of `months` gives their last days. Among whole dates, a month is a date cut short.
    """
    which, found = cells.factorize()
    distinct = pd.Series(found, dtype=str)
    # Most files have ISO dates, and a folder has the same ones many times over.
    iso = pd.to_datetime(distinct, format="%Y-%m-%d", errors="coerce")
    if (iso.dt.year.between(1900, LAST_YEAR) & (distinct.str.len() == 10)).all():
        return pd.Series(np.append(iso.to_numpy("datetime64[ms]"), _NO_DATE)[which], cells.index)
    spellings = distinct.tolist()
    readings = [_readings(text) for text in spellings]
    if months and not any(readings):
        # 201203 may as well be 2020-12-03, so some other row must show that they are months.
        ends = [month_end(text) for text in spellings]
        if not all(re.match(r"20(?:0[1-9]|1[0-2])\d\d", text) for text in spellings):
            readings = [{"": end} if end else {} for end in ends]
    ambiguous = [reading for reading in readings if reading and "" not in reading]
    fits = {way: sum(way in reading for reading in ambiguous) for way in ("dmy", "mdy", "ymd")}
    orders = [order] if order else [way for way in fits if fits[way] == max(fits.values())]
    for text, reading in zip(spellings, readings, strict=True):
        if len({reading.get(way) for way in orders}) > 1:
            raise InputError(
                f"{name}, line {(cells == text).idxmax()}: '{text}' does not show which is the day "
                f"and which the month. Write the year first, in four digits, or import with "
                f"{' or '.join(f'`dates={way!r}`' for way in orders)}."
            )
    dates = [reading.get("") or reading.get(orders[0]) for reading in readings]
    return pd.Series(np.array([*dates, None], "datetime64[ms]")[which], cells.index)


def number_of(text: str, mark: DecimalMark) -> float:
    text = re.sub(rf"(?<=\d){_SPACES}(?=\d{{3}}(?!\d))", "", normalize_text(text)).replace(
        "\u2212", "-"
    )
    text = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", text)
    found = _NUMBER.fullmatch(text.translate(_SWAP_MARKS) if mark == "comma" else text)
    with suppress(ValueError):
        if found:
            value = float(found["sign"] + found["digits"].replace(",", ""))
            multiple = MULTIPLES.get(found["unit"])
            return round(value * multiple, 3) if multiple else value
    return np.nan


def is_number(text: str) -> bool:
    return not (np.isnan(number_of(text, "point")) and np.isnan(number_of(text, "comma")))


def decimal_mark(name: str, columns: Iterable[pd.Series]) -> DecimalMark:
    """The mark that some number in these columns can only be read with."""
    columns = list(columns)
    commas = [cells[cells.str.contains(",", regex=False)] for cells in columns]
    if not any(map(len, commas)):
        return "point"
    by_comma, dotted = [], False
    for text in (text for cells in columns for text in cells.dropna().unique()):
        point, comma = np.isfinite([number_of(text, "point"), number_of(text, "comma")])
        if point and not comma:
            return "point"
        if comma and not point:
            by_comma.append(text)
        dotted |= "." in text
    if by_comma and (not dotted or any("." in text for text in by_comma)):
        return "comma"
    example = next(filter(len, commas))
    raise InputError(
        f"{name}, line {example.index[0]}: the comma in '{example.iloc[0]}' may mark thousands or "
        "decimals. Save the numbers without it, or add `decimal='point'` or `decimal='comma'`."
    )


def parse_numbers(cells: pd.Series, mark: DecimalMark) -> pd.Series:
    """NaN where a cell is not a number. A percent sign is dropped: `2%` is 2."""
    if mark == "point":
        with suppress(pa.ArrowInvalid):
            numbers = pa.array(cells, pa.large_string()).cast(pa.float64())
            return pd.Series(numbers.to_numpy(zero_copy_only=False), cells.index)
    which, spellings = cells.factorize()
    numbers = np.array([*(number_of(text, mark) for text in spellings), np.nan])
    return pd.Series(numbers[which], cells.index)


def rounding_of(values: pd.Series, coarsest: float, series: pd.Series | None = None) -> pd.Series:
    """One in the last decimal place that each number, or an earlier one of its `series`, has."""
    numbers, units = values.to_numpy(), np.full(len(values), 1e-8)
    for decimals in range(7, round(-np.log10(coarsest)) - 1, -1):
        is_whole = ~(np.abs(numbers - numbers.round(decimals)) > 1e-12 * np.abs(numbers))
        units[is_whole] = 10.0**-decimals
    last_digits = pd.Series(units, values.index)
    return last_digits.cummin() if series is None else last_digits.groupby(series).cummin()
