"""The recent prices of a product and of its contracts, with no jump at a roll."""

import numpy as np

from ...data import Market, Source


def product_prices(history: Market, product: str, index: str, days: int) -> np.ndarray:
    """The main contract's last `days` closes. Until the product lists, it moves as its index."""
    main, closes = history.main(product)[-days:], history.spot(index)["close"][-days:]
    prices, first = main["close"] * main["factor"], np.isfinite(main["factor"]).argmax()
    prices[:first] = closes[:first] * prices[first] / closes[first]
    return prices


def generic_prices(history: Market, product: str, main: np.ndarray, count: int) -> np.ndarray:
    """A row for each generic contract: always the nearest, always the second, and so on.

    `main` is from `product_prices`, and stands in on a day when a contract has no return.
    """
    days = history.days[-len(main) :]
    rows = history.series[Source("futures", product)].between(days[0], days[-1]).rows
    expiries, columns = np.unique(rows["expiry"], return_inverse=True)
    closes = np.full((len(days), len(expiries)), np.nan)
    closes[days.searchsorted(rows["date"]), columns] = rows["close"]
    returns = np.diff(np.log(np.where(closes > 0, closes, np.nan)), axis=0)
    # After an expiry there is one contract fewer for a night, and the farthest fills in.
    ranks = np.cumsum(np.isfinite(returns), axis=1)
    wanted = np.minimum(np.arange(1, count + 1)[:, None], ranks[:, -1])
    chosen = returns[np.arange(len(returns)), (ranks == wanted[..., None]).argmax(axis=2)]
    gaps = np.nan_to_num(chosen - np.diff(np.log(main)))
    return main * np.exp(np.cumsum(np.insert(gaps, 0, 0, axis=1), axis=1))
