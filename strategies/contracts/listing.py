"""A product's contracts as one evening shows them, whatever is held."""

import math
from typing import NamedTuple

import numpy as np

from ...data import Market, Source
from ...data.market.main_contract import next_main
from ..market_cache import cached_per_market


class Listed(NamedTuple):
    code: str
    sessions_left: int
    is_overtaken: bool
    """Whether tomorrow's main contract is a later one."""
    volume: float
    """Its recent mean; infinite if that is not known."""


class Listing(NamedTuple):
    """The contracts that have a price and do not expire today, nearest first."""

    rows: np.ndarray
    contracts: list[Listed]


@cached_per_market
def listing(history: Market, product: str, volume_days: int) -> Listing:
    listed, today = history.listed(product), history.today
    main = next_main(listed, history.main(product)["expiry"][-1], history.tomorrow)
    rows = listed[(listed["expiry"] > today) & (listed["close"] > 0)]
    futures = history.series_of(Source("futures", product))
    recent = futures.rows[futures.dates.searchsorted(history.days[-volume_days:][0]) :]
    volumes: dict[str, list[float]] = {code: [] for code in rows["contract"].tolist()}
    for code, volume in zip(recent["contract"].tolist(), recent["volume"].tolist(), strict=True):
        if code in volumes and not math.isnan(volume):
            volumes[code].append(volume)
    left = history.calendar.count(today, rows["expiry"]).tolist()
    overtaken = (rows["expiry"] < (today if main is None else main["expiry"])).tolist()
    means = [sum(daily) / len(daily) if daily else math.inf for daily in volumes.values()]
    return Listing(rows, [*map(Listed, volumes, left, overtaken, means)])
