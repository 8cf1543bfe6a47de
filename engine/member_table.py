"""The members' prices and exposures, which let a run folder's scores be evaluated with no store."""

import numpy as np
import pandas as pd

from ..data import Market
from ..data.exchange.calendar import to_day
from ..data.market.market import UNIVERSE
from .setup.config import Config

HORIZONS = (1, 5, 10, 21)
"""The holding periods, in sessions, over which scores are evaluated."""
EXPOSURES = ("beta", "volatility", "momentum", "liquidity")
_YEAR, _QUARTER, _MONTH = 250, 60, 21
_TYPES = {
    "date": "datetime64[ms]",
    "symbol": "str",
    **dict.fromkeys(("member", "traded"), "bool"),
    "price": "float32",
    "index_return": "float64",
    **dict.fromkeys(EXPOSURES, "float32"),
}


def no_members() -> pd.DataFrame:
    """The table of a run without a universe."""
    return pd.DataFrame(columns=[*_TYPES]).astype(_TYPES)


def member_table(market: Market, config: Config, held: pd.DataFrame) -> pd.DataFrame:
    """Tabulate what the report needs of each member, as it was known at each close.

    Parameters
    ----------
    market : Market
        Without a universe, the table is empty.
    config : Config
        Beta is to its `spot`. The table begins on its `forecast_from`, and earlier days count
        towards the exposures.
    held : DataFrame
        The `date` and `instrument` of the run's positions.

    Returns
    -------
    DataFrame
        `date, symbol, member, traded, price, index_return` and the `exposures`. `price` is the
        adjusted close, carried over a suspension. A symbol has rows while it is a member or is
        held, and for as long afterwards as its last score takes to mature.
    """
    if not market.has(UNIVERSE):
        return no_members()
    panel, symbols = market.universe(), [*market.symbols]
    index_return = pd.Series(market.spot(config.spot)["last"]).ffill().pct_change().to_numpy()
    wanted, columns = (
        panel["member"].copy(),
        pd.Index(symbols).get_indexer(pd.Index(held["instrument"])),
    )
    rows = market.days.searchsorted(held["date"].to_numpy("datetime64[D]"))
    wanted[rows[columns >= 0], columns[columns >= 0]] = True
    day = np.arange(len(wanted))[:, None]
    age = day - np.maximum.accumulate(np.where(wanted, day, -np.inf))
    kept = (age <= max(HORIZONS) + 1) & (market.days >= to_day(config.forecast_from))[:, None]
    found = exposures(panel, index_return, market.calendar.sessions_a_year)
    rows, columns = np.nonzero(kept)
    table = {
        "date": market.days[rows],
        "symbol": pd.array(symbols, "str").take(columns),
        "member": panel["member"][kept],
        "traded": np.isfinite(panel["close"][kept]),
        "price": panel["last"][kept],
        "index_return": index_return[rows],
        **{name: values[kept] for name, values in found.items()},
    }
    return pd.DataFrame(table).astype(_TYPES)


def exposures(panel: np.ndarray, index_return: np.ndarray, year: int) -> dict[str, np.ndarray]:
    """Compute each symbol's exposures from the sessions up to each close.

    Parameters
    ----------
    panel : ndarray
        As `Market.universe` gives it.
    index_return : ndarray
        The index's return into each day.
    year : int
        The sessions in a year.

    Returns
    -------
    dict of ndarray
        Day by symbol, and NaN while the history is too short. `beta` is to the index, over 250
        sessions. `volatility` is over 60, annualised. `momentum` is the return from 250 sessions
        ago to 21 ago. `liquidity` is the mean value traded a day, over 60 sessions.
    """
    close, last = (pd.DataFrame(panel[name], dtype=float) for name in ("close", "last"))
    # The return across a suspension is not one day's.
    returns = close / close.shift() - 1
    index = (returns * 0).add(index_return, axis="index")

    def mean(values: pd.DataFrame) -> pd.DataFrame:
        return values.rolling(_YEAR, _QUARTER).mean()

    drift = mean(index)
    variance = mean(index**2) - drift**2
    found = {
        "beta": (mean(returns * index) - mean(returns) * drift) / variance.where(variance > 0),
        "volatility": returns.rolling(_QUARTER, _MONTH).std() * year**0.5,
        "momentum": last.shift(_MONTH) / last.shift(_YEAR) - 1,
        "liquidity": pd.DataFrame(panel["turnover"]).rolling(_QUARTER, _MONTH).mean(),
    }
    return {name: values.to_numpy() for name, values in found.items()}
