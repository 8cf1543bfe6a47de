"""Builds a product's main (most active) contract series, chosen each day from earlier data."""

import math
from typing import NamedTuple

import numpy as np

from .gaps import MAX_PRICE_AGE, fill_forward
from .series import blank_rows

_BAR = ("open", "high", "low", "close", "volume", "open_interest")
_FIELDS = [
    ("contract", "U8"),
    ("expiry", "datetime64[D]"),
    *((name, float) for name in (*_BAR, "last", "factor")),
]
_NO_EXPIRY = int(np.datetime64("NaT", "D").astype(int))  # Less than any real date.


class _Quote(NamedTuple):
    expiry: int
    close: float
    open_interest: float
    volume: float


def next_main(listed: np.ndarray, current: np.datetime64, day: np.datetime64) -> np.void | None:
    """The row of `listed` (one earlier day's contracts) that is the main contract on `day`.

    It is the one with most open interest, or else most volume, of the two nearest contracts. It
    expires after `day`, and not before `current`, the expiry of the main contract so far.
    None means that the rows do not decide it.
    """
    tenor = _tenor_of_main(_quotes(listed), *np.array([current, day]).astype(int).tolist())
    return None if tenor is None else listed[tenor]


def _quotes(rows: np.ndarray) -> list[_Quote]:
    """Plain numbers, since numpy is slow on four rows at a time."""
    columns = rows["expiry"].astype(int), rows["close"], rows["open_interest"], rows["volume"]
    return [*map(_Quote._make, zip(*(column.tolist() for column in columns), strict=True))]


def _tenor_of_main(listed: list[_Quote], current: int, day: int) -> int | None:
    allowed = [
        tenor
        for tenor, quote in enumerate(listed)
        if quote.expiry > day and quote.expiry >= current and quote.close > 0
    ]
    if not (candidates := [tenor for tenor in allowed if tenor < 2]):
        return allowed[0] if allowed else None
    # A day without the current contract's row says nothing about who leads.
    if current > day and all(listed[tenor].expiry != current for tenor in candidates):
        return None
    for measure in ("open_interest", "volume"):
        sizes = [getattr(listed[tenor], measure) for tenor in candidates]
        if not any(map(math.isnan, sizes)):
            return candidates[sizes.index(max(sizes))]
    return candidates[0]


def main_series(days: np.ndarray, futures: np.ndarray) -> np.ndarray:
    """One row for each of `days`, from one product's rows in date and expiry order.

    Prices are unadjusted. `factor` is the cumulative roll ratio, so `close * factor` has no roll
    gaps. `last` is the close, carried forward for up to `MAX_PRICE_AGE` sessions.
    """
    quotes, codes, dates = _quotes(futures), futures["contract"].tolist(), futures["date"].copy()
    starts, stops = dates.searchsorted(days).tolist(), dates.searchsorted(days, "right").tolist()
    chosen, bar_rows, factors = np.full(len(days), -1), np.full(len(days), -1), np.ones(len(days))

    row, expiry, close, factor, previous = -1, _NO_EXPIRY, math.nan, 1.0, slice(0, 0)
    for at, day in enumerate(days.astype(int).tolist()):
        if (tenor := _tenor_of_main(quotes[previous], expiry, day)) is not None:
            old_row, row = row, previous.start + tenor
            if old_row >= 0 and codes[row] != codes[old_row]:
                factor *= close / quotes[row].close
            expiry, close = quotes[row].expiry, quotes[row].close
        chosen[at], factors[at] = row, factor
        for listed in range(starts[at], stops[at]):
            previous = slice(starts[at], stops[at])
            if row >= 0 and codes[listed] == codes[row]:
                bar_rows[at] = listed
                close = quotes[listed].close if quotes[listed].close > 0 else close

    main, begun, quoted = blank_rows(len(days), _FIELDS), chosen >= 0, bar_rows >= 0
    main["factor"][begun] = factors[begun]
    for name in ("contract", "expiry"):
        main[name][begun] = futures[name][chosen[begun]]
    for name in _BAR:
        main[name][quoted] = futures[name][bar_rows[quoted]]
    carried = fill_forward(main["close"] * main["factor"], MAX_PRICE_AGE) / main["factor"]
    main["last"] = np.where(np.isnan(main["close"]), carried, main["close"])
    return main
