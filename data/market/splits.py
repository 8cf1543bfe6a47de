"""Splits of a fund's or a share's units: found in its prices, and taken out of them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..tables import TABLES
from .gaps import MAX_PRICE_AGE
from .market import Market, Source
from .series import Series, fields_of

_WHOLE = np.array([2, 3, 4, 5, 10])
_RATIOS = np.concatenate([_WHOLE, 1 / _WHOLE])
_OPENING_GAP, _A_DAYS_MOVE = 0.03, 0.2


def evident_splits(market: Market) -> pd.DataFrame:
    """Rows for the `splits` table, where a price limit leaves no other reading of the prices.

    The bar opens at a whole ratio of the last close, and the next one stays at that level.
    """
    found = []
    for table, symbol in market.series:
        if table != "spot" or market.spec.is_index(symbol) or not symbol[0].isdigit():
            continue
        priced = np.flatnonzero(np.isfinite(market.spot(symbol)["close"]))
        bars = market.spot(symbol)[priced]
        old, new, following = bars[:-2], bars[1:-1], bars[2:]
        reference = (old["close"] - new["distribution"])[:, None] / _RATIOS
        fits = np.abs(new["open"][:, None] - reference) < _OPENING_GAP * reference
        stays = (np.abs(new["close"] / new["open"] - 1) < _A_DAYS_MOVE) & (
            np.abs(following["close"] / new["close"] - 1) < _A_DAYS_MOVE
        )
        unexplained = (new["split"] == 1) & (np.diff(priced[:-1]) <= MAX_PRICE_AGE)
        for at, ratio in np.argwhere(fits & (stays & unexplained)[:, None]):
            found.append((market.days[priced[at + 1]], symbol, _RATIOS[ratio]))
    return TABLES["splits"].typed(pd.DataFrame(found, columns=[*TABLES["splits"].columns]))


def without_splits(market: Market) -> Market:
    """Each spot's prices, and its options', for one of the first day's units, so none jumps."""
    scaled = {}
    for source, series in market.series.items():
        spot = Source("spot", source.name)
        if source.table not in ("spot", "options") or not market.has(spot):
            continue
        if (market.rows(spot)["split"] == 1).all():
            continue
        units = np.cumprod(market.rows(spot)["split"])[market.days.searchsorted(series.dates)]
        rows = series.rows.copy()
        for name in {"open", "high", "low", "close", "last", "strike"} & {*fields_of(rows)}:
            rows[name] *= units
        if source == spot:
            rows["distribution"] *= units / rows["split"]
            rows["split"] = 1
        scaled[source] = Series(series.dates, rows)
    return replace(market, series={**market.series, **scaled}) if scaled else market
