"""Each listed contract's basis, carry and liquidity on one evening."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ..data import InputError, Market, Source, Store
from ..data.checks.impossible import refuse_impossible
from ..data.exchange.calendar import Day, to_day
from ..data.exchange.rules import load_rules
from ..data.market.dividends import (
    borrowed_sources,
    dividend_sources,
    dividend_warnings,
    expected_dividends,
)
from ..strategies.contracts.carry import linear_decay, yearly_carry

# Carry a year swings ever more widely near expiry, so like is ranked with like.
_SIMILAR_SHARE, _SIMILAR_DAYS = 0.2, 2
_FEWEST = 30


def carry_sheet(
    store: str | Path | Market = "store", day: Day | None = None, products: Sequence[str] = ()
) -> pd.DataFrame:
    """List each futures contract's basis, carry and liquidity at one close.

    Parameters
    ----------
    store : str, Path or Market, default "store"
        The data. Nothing after `day` is used.
    day : date or str, optional
        By default, the data's last day.
    products : sequence of str, optional
        Such as `["IF"]`. By default, all.

    Returns
    -------
    pandas.DataFrame
        A row for each contract. `basis` is its close minus the index, and `roll_spread` the next
        contract's close minus its own, in points. `carry_pct` is what a short expects to lose, in
        percent a year, after the `dividends_pct` due before expiry. `percentile` ranks that among
        the `history` earlier carries with about as many days left. `attrs["warnings"]` lists what
        the data lacks.

    Examples
    --------
    >>> carry_sheet("store", "2023-11-14")["contract"].tolist()
    ['IF2311', 'IF2312', 'IF2403', 'IF2406']
    """
    market = store if isinstance(store, Market) else Store(store).market()
    rules = load_rules(spec=market.spec)
    names = products or [name for name in rules.products if market.has(Source("futures", name))]
    indices = {name: rules.product(name).index for name in names}
    priced = [
        np.intersect1d(
            market.futures(name)["date"], market.days[np.isfinite(market.spot(index)["close"])]
        )
        for name, index in indices.items()
    ]
    days = np.concatenate([market.days[:0], *priced])
    if not len(days):
        raise InputError("The data has no day with both futures and their index. Import them.")
    today = days.max() if day is None else to_day(day)
    if today not in days:
        earlier = days[days < today]
        nearest = earlier.max() if len(earlier) else days.min()
        raise InputError(f"There are no futures and index closes on {today}. Try {nearest}.")
    market, read = market.as_of(today), {Source("futures", name) for name in indices}
    for index in indices.values():
        read |= set(dividend_sources(index, market.spec)) - borrowed_sources(market, index)
    refuse_impossible(market, read, rules)
    sheet = pd.concat([_sheet(market, *pair) for pair in indices.items()], ignore_index=True)
    sheet.attrs["warnings"] = [
        *(
            str(warning)
            for index in indices.values()
            for warning in dividend_warnings(market, index)
        ),
        *(f"{name} has no prices on {today}." for name in indices if not len(market.listed(name))),
    ]
    return sheet


def _sheet(market: Market, product: str, index: str) -> pd.DataFrame:
    market = market.only([Source("futures", product), *dividend_sources(index, market.spec)])
    listed, level = market.listed(product), market.spot(index)["close"][-1]
    rows = market.futures(product)
    carries = np.concatenate(
        [
            np.empty(0),
            *(listed_carries(market.as_of(day), product, index) for day in np.unique(rows["date"])),
        ]
    )
    left = (rows["expiry"] - rows["date"]).astype(int)
    past = (rows["date"] < market.today) & np.isfinite(carries)
    today = rows["date"] == market.today
    peers = [
        carries[past & (np.abs(left - days) <= max(_SIMILAR_SHARE * days, _SIMILAR_DAYS))]
        for days in left[today]
    ]
    return pd.DataFrame(
        {
            "date": listed["date"].astype("datetime64[ms]"),
            "contract": pd.Series(listed["contract"], dtype=str),
            "expiry": listed["expiry"].astype("datetime64[ms]"),
            "days_left": left[today],
            "close": listed["close"],
            "index": level,
            "basis": listed["close"] - level,
            "dividends_pct": 100 * expected_dividends(market, index, listed["expiry"]),
            "carry_pct": 100 * carries[today],
            "percentile": list(map(_percentile, carries[today], peers)),
            "history": np.array([len(earlier) for earlier in peers], int),
            "roll_spread": np.diff(listed["close"], append=np.nan),
            "volume": listed["volume"],
            "open_interest": listed["open_interest"],
        }
    )


def listed_carries(history: Market, product: str, index: str) -> np.ndarray:
    """For each of the day's contracts; NaN on its last day."""
    listed = history.listed(product)
    carry, lives = np.full(len(listed), np.nan), listed["expiry"] > history.today
    gains = linear_decay(history, index, listed[lives])
    carry[lives] = yearly_carry(history, index, gains, listed["expiry"][lives])
    return carry


def _percentile(carry: float, earlier: np.ndarray) -> float:
    known = np.isfinite(carry) and len(earlier) >= _FEWEST
    return 100 * float(np.mean(earlier < carry)) if known else np.nan
