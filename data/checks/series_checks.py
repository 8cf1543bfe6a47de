"""The gaps and lesser faults of one series, which stop no command."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..exchange.codes import is_share
from ..exchange.contracts import contract_code, expiries_of, listed_months, month_of
from ..exchange.rules import Rules
from ..tables import PRICE_COLUMNS
from .findings import CheckedSeries, Finding

_STALE_SESSIONS = 5
_LEVEL_JUMP, _LEVEL_SESSIONS = 30, 10
_THIN_SHARE = 0.5


def check_spot(series: CheckedSeries) -> Iterator[Finding]:
    yield from _prices(series)
    # A share's volume dries up at its price limit, and a cheap one's price may stand still.
    level = "note" if is_share(series.name) else "fault"
    yield from (found._replace(level=level) for found in _level_jump(series, "volume"))
    close = series.rows["close"].where(series.rows["close"] > 0)
    run = close.groupby((close != close.shift()).cumsum()).cumcount()
    what = "the same close for a week or more"
    yield from series.flag("stale", run >= _STALE_SESSIONS - 1, what, level)


def check_futures(series: CheckedSeries, rules: Rules) -> Iterator[Finding]:
    rows = series.rows
    is_last = rows["date"] == expiries_of(rows["contract"].to_numpy(str), series.calendar)
    yield from _prices(series)
    unsettled = is_last & ~(rows["settle"] > 0) & bool(rows["settle"].count())
    yield from series.flag("final settlement", unsettled, "no final settlement price")
    if series.name not in rules.products:
        return
    days = rows["date"].drop_duplicates()
    held = set(zip(rows["date"].to_numpy("datetime64[D]"), rows["contract"], strict=True))
    # A product's first contracts may skip the month that it is listed in.
    first = min(map(month_of, rows["contract"].unique()))
    absent = [
        day
        for day in days.to_numpy("datetime64[D]")
        for month in listed_months(day, series.calendar)
        if month >= first and (day, contract_code(series.name, month)) not in held
    ]
    yield from series.flag_days(
        "missing contracts", np.array(absent), "listed contracts have no row"
    )


def check_options(series: CheckedSeries) -> Iterator[Finding]:
    rows = series.rows
    yield from _blanks(series, ("close", "settle", "volume", "open_interest"))
    yield from series.flag("zero", rows["close"] == 0, "a close of 0, which runs treat as missing")
    counts = rows.groupby("date").size()
    usual = counts.rolling(41, center=True, min_periods=1).median()
    thin = counts.index[counts < _THIN_SHARE * usual].to_numpy("datetime64[D]")
    yield from series.flag_days("thin", thin, "days with under half the usual contracts", "note")


def _prices(series: CheckedSeries) -> Iterator[Finding]:
    rows = series.rows
    yield from _blanks(
        series, [c for c in (*PRICE_COLUMNS, "volume", "open_interest") if c in rows]
    )
    prices = rows[[column for column in PRICE_COLUMNS if column in rows]]
    zero = (prices == 0).any(axis="columns") & ((rows["volume"] != 0) | (rows["close"] == 0))
    yield from series.flag("zero", zero, "a price of 0, which runs treat as missing")


def _blanks(series: CheckedSeries, columns: list[str] | tuple[str, ...]) -> Iterator[Finding]:
    """A column that is never given is a note. Columns that share their holes share a finding."""
    rows = series.rows
    if never := [column for column in columns if rows[column].isna().all()]:
        yield Finding(
            "note", "absent", series.table, series.name, len(rows), f"no {', '.join(never)}", []
        )
    alike: dict[bytes, list[str]] = {}
    holes = rows[[column for column in columns if column not in never]].isna()
    for column in holes:
        # A contract that did not trade has no open, high or low.
        if column in ("open", "high", "low"):
            holes[column] &= rows["volume"] != 0
        alike.setdefault(holes[column].to_numpy().tobytes(), []).append(str(column))
    for names in alike.values():
        yield from series.flag("blank", holes[names[0]], f"rows without {', '.join(names)}")


def _level_jump(series: CheckedSeries, column: str) -> Iterator[Finding]:
    """The days around which the usual size of `column` changes as a change of unit would."""
    sizes = series.rows[column].where(series.rows[column] > 0).dropna()
    before = sizes.rolling(_LEVEL_SESSIONS).median().shift()
    after = sizes[::-1].rolling(_LEVEL_SESSIONS).median()[::-1]
    lasting = np.abs(np.log(after / before)) > np.log(_LEVEL_JUMP)
    sudden = np.abs(np.log(sizes / sizes.shift())) > np.log(_LEVEL_JUMP) / 2
    jump = pd.Series(lasting & sudden).reindex(series.rows.index, fill_value=False)
    return series.flag("unit jump", jump, f"{column} changes its scale over {_LEVEL_JUMP} times")
