"""A market of IF, IC and IM, with carries that are planted, and funds that are mixes of them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from experiments import plain_config

from basisline.data import build_market
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.data.exchange.contracts import contract_code, expiry_of, listed_months, years_between
from basisline.engine import run

INDICES = {"IF": "000300", "IC": "000905", "IM": "000852"}
LISTING = pd.Timestamp("2022-07-22")
CALENDAR = shanghai_calendar()
DAYS = CALENDAR.between("2021-06-01", "2022-10-31")
_NORMALS = np.random.default_rng(0).standard_normal((len(DAYS), 5))
# Each index is the market's move and one of its own. The last column is a fund's own.
RETURNS = pd.DataFrame(0.01 * _NORMALS[:, :1] + 0.004 * _NORMALS[:, 1:4], DAYS, [*INDICES])
OWN_MOVES = 0.002 * _NORMALS[:, 4]


@cache
def three_tables(carries=(0, 0, 0), volumes=(1e5, 1e5, 1e5)):
    """A short pays `carries` a year in every month. There are no dividends and no interest."""
    months = np.stack([listed_months(day, CALENDAR) for day in DAYS])
    years, spot, futures = years_between(DAYS[:, None], expiry_of(months, CALENDAR)), [], []
    for (product, index), carry, volume in zip(INDICES.items(), carries, volumes, strict=True):
        closes = (4000 * (1 + RETURNS[product]).cumprod()).round(2).to_numpy()
        for symbol in (index, "H" + index[1:]):
            spot.append(pd.DataFrame({"date": DAYS, "symbol": symbol, "close": closes}))
        prices = (np.round(5 * closes[:, None] * np.exp(-carry * years)) / 5).ravel()
        rows = {
            "date": np.repeat(DAYS, 4),
            "contract": [contract_code(product, month) for month in months.ravel()],
            **dict.fromkeys(("open", "high", "low", "close", "settle"), prices),
            "volume": volume,
            "open_interest": np.tile([4e4, 3e4, 2e4, 1e4], len(DAYS)),
        }
        futures.append(pd.DataFrame(rows))
    futures[-1] = futures[-1][futures[-1].date >= LISTING]
    spot, yields = pd.concat(spot), {"date": DAYS, "yield_pct": 0.0}
    return {
        "spot": spot.assign(open=spot.close, high=spot.close, low=spot.close),
        "futures": pd.concat(futures),
        "rates": pd.DataFrame({"date": DAYS, "rate_pct": 0.0}),
        "dividend_yields": pd.concat(
            pd.DataFrame(yields | {"symbol": k}) for k in INDICES.values()
        ),
    }


def market_of(tables):
    return replace(build_market(tables), synthetic=True)


def fund_values(weights, own=1):
    returns = RETURNS @ np.array(weights) + own * OWN_MOVES
    return (1 + returns).cumprod().rename("value").rename_axis("date")


def with_fund(tables, values):
    """For the plain ledger."""
    fund = values.rename("close").reset_index().assign(symbol="fund")
    return tables | {"spot": pd.concat([tables["spot"], fund])}


def fund_config(folder, values, strategies, **tables):
    """Each of `strategies` is a hedge of the fund in all three products, unless it says not."""
    values.to_csv(folder / "fund.csv")
    usual = {"kind": "hedge", "holding": "fund", "products": [*INDICES], "ratio": "min-variance"}
    filled = {k: own if "kind" in own else usual | own for k, own in strategies.items()}
    return plain_config(
        **{"account": {"cash": 3e8, "kind": "hedge"}, "strategies": filled, **tables},
        portfolios={"fund": str(folder / "fund.csv")},
    )


def hedge_fund(folder, weights, strategies, tables=None, **config):
    config = fund_config(folder, fund_values(weights), strategies, **config)
    return run(config, market_of(tables or three_tables()), jobs=1)
