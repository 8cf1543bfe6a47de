"""A user's portfolio as a spot series, which may have a value on only some of the days."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ...wording import Message
from ..errors import InputError
from ..market.gaps import fill_forward
from ..market.market import Market, Source
from ..market.series import Series, blank_rows, fields_of
from ..reading.columns import name_of
from ..reading.sheets import Tabular
from .net_values import NetValues, read_net_values

MAX_VALUE_AGE = 30
"""The sessions that a portfolio's value is carried for, which is enough for a monthly one."""

# Whole units of anything more expensive would be too coarse to hold.
_HIGHEST_UNIT_NAV = 10_000
_LAST_CHANGES, _SPARSE = 5, 3
_BAR = ("open", "high", "low", "close", "volume", "last", "distribution", "split")
_FIELDS = (*_BAR, "age", "estimated")


@dataclass(frozen=True)
class Portfolio:
    """The file's values, unscaled unless they are a whole book's value."""

    path: Tabular
    values: NetValues

    @classmethod
    def read(cls, path: Tabular, market: Market) -> Self:
        spots = (name for table, name in market.series if table == "spot")
        codes = filter(market.spec.is_index, spots)
        closes = {code: market.spot(code)["last"] for code in codes}
        indices = pd.DataFrame(closes, pd.DatetimeIndex(market.days))
        return cls(path, read_net_values(path, indices=indices))

    @property
    def units(self) -> float:
        """How many units the file's value is taken as: 1, or a power of ten for a book."""
        first = self.values.price.iloc[0]
        return 1.0 if first < _HIGHEST_UNIT_NAV else 10.0 ** np.floor(np.log10(first))

    def series(self, days: np.ndarray) -> Series:
        """A value dated on a closed day is the next session's, unless that has a value too."""
        values, dates = self.values, self.values.price.index.to_numpy("datetime64[D]")
        inside = (dates >= days[0]) & (dates <= days[-1]) & ~_is_filled_down(values)
        places = days.searchsorted(dates[inside])
        rows = blank_rows(len(days), [(name, float) for name in _FIELDS])
        np.multiply.at(rows["split"], places, values.splits.to_numpy()[inside])
        latest = np.diff(places, append=len(days)) > 0
        rows["close"][places[latest]] = values.price.to_numpy()[inside][latest] / self.units
        rows["age"][places[latest]] = (days[places] != dates[inside])[latest]
        rows["last"] = fill_forward(rows["close"], MAX_VALUE_AGE)
        return Series(days, rows)

    @property
    def note(self) -> Message:
        """How the file was read."""
        values = self.values
        note = Message.of(
            f"funds.read_as_{values.unit}", file=name_of(self.path), column=values.column
        )
        if columns := [Message.of("names.quoted", text=heading) for heading in values.evidence]:
            note = Message.of("funds.with_events", note=note, columns=columns, count=values.events)
        if self.units != 1:
            note = Message.of("funds.with_units", note=note, units=self.units)
        return note


def with_portfolio(market: Market, name: str, path: Tabular) -> Market:
    """`market` with a spot series called `name`, whose `split` also reinvests the payouts.

    It has two more fields. `age` is the sessions by which a `close` is older than its row, and
    `estimated` is 1 where a paper account has put an estimate in place of a late value.
    """
    if market.has(Source("spot", name)) or market.has(Source("main", name)):
        raise InputError(f"The portfolio's name '{name}' is a symbol in the data. Choose another.")
    portfolio = Portfolio.read(path, market)
    return replace(
        market,
        series={**market.series, Source("spot", name): portfolio.series(market.days)},
        file_notes=(*market.file_notes, portfolio.note),
        file_warnings=(*market.file_warnings, *portfolio.values.warnings),
    )


def _is_filled_down(values: NetValues) -> np.ndarray:
    """Repeats, where the last changes came rows apart. Nobody can trade at such a value."""
    repeats = ((values.returns == 0) & (values.splits == 1)).to_numpy()
    changes = np.flatnonzero(~repeats)
    is_sparse = pd.Series(changes, changes).diff().rolling(_LAST_CHANGES, 1).median() >= _SPARSE
    is_sparse = is_sparse.reindex(range(len(repeats)), method="ffill", fill_value=False)
    return is_sparse.to_numpy() & repeats


def is_portfolio(rows: np.ndarray) -> bool:
    return "age" in fields_of(rows)


def value_age(rows: np.ndarray) -> int:
    """The sessions since the day that a portfolio's last value is for. 0 for any other spot."""
    recent = rows[-MAX_VALUE_AGE - 1 :]
    if not is_portfolio(rows) or not len(known := np.flatnonzero(np.isfinite(recent["close"]))):
        return 0
    return min(int(len(recent) - 1 - known[-1] + recent["age"][known[-1]]), len(rows) - 1)


def late_values(market: Market) -> dict[str, dict[str, int]]:
    """By portfolio, the days whose value is an earlier session's, with its age."""
    return {
        source.name: {
            str(series.dates[at]): int(series.rows["age"][at])
            for at in np.flatnonzero(series.rows["age"])
        }
        for source, series in market.series.items()
        if is_portfolio(series.rows)
    }


def observations(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows at whose close a spot was really valued, and a holder's growth to each next one.

    A portfolio's value that only repeats the one before is no observation: it may be filled down.
    """
    units = np.cumprod(rows["split"])
    worth, paid = rows["close"] * units, np.cumsum(rows["distribution"] * units / rows["split"])
    known = places = np.flatnonzero(np.isfinite(worth))
    if is_portfolio(rows):
        known = known[np.diff(worth[known], prepend=np.nan) != 0]
        places = known - rows["age"][known].astype(int)
        is_new = (np.diff(places, append=len(rows)) > 0) & (places >= 0)
        known, places = known[is_new], places[is_new]
    return places, (worth[known][1:] + np.diff(paid[known])) / worth[known][:-1]
