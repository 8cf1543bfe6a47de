"""What is known of a share at a close, from its own bars and the index's."""

from collections.abc import Iterator

import numpy as np

from .windows import lagged, means, rolling

LOOKBACK = 251
"""The sessions that one day's features read."""
TOKENS = ("gap", "intraday", "range", "upper_shadow", "excess", "volume", "place", "size")
"""What describes one of a share's recent days."""
_LIMIT = 5


class ShareFeatures:
    """`bars` is `Market.universe()`, and `index` the benchmark's closes on the same days."""

    def __init__(self, bars: np.ndarray, index: np.ndarray) -> None:
        names = ("open", "high", "low", "close", "last", "volume", "turnover")
        opens, high, low, close, self.last, self.volume, self.turnover = (
            np.ascontiguousarray(bars[name]) for name in names
        )
        before = lagged(self.last, 1)
        self.returns = close / before - 1
        self.market = (index / lagged(index, 1) - 1).astype(np.float32)[:, None]
        self.candle = {
            "gap": opens / before - 1,
            "intraday": close / opens - 1,
            "range": (high - low) / before,
            "upper_shadow": (high - np.maximum(opens, close)) / before,
            "lower_shadow": (np.minimum(opens, close) - low) / before,
            "place": (close - low) / (high - low) - 0.5,
        }
        self.variance = means(self.returns**2, (5, 20, 60))
        self.mean_volume = means(self.volume, (1, 5, 20, 60))

    def characteristics(self) -> Iterator[np.ndarray]:
        """Each is day by symbol, and reaches a model as its rank among the day's members."""
        last, returns, variance = self.last, self.returns, self.variance
        for days in (1, 2, 3, 5, 10, 20, 60, 120, 250):
            yield last / lagged(last, days)
        for days in (120, 250):
            yield lagged(last, 20) / lagged(last, days)
        for values in self.candle.values():
            yield from means(values, (1, 5, 20)).values()
        for short, long in ((1, 5), (1, 20), (5, 20), (5, 60), (20, 60)):
            yield self.mean_volume[short] / self.mean_volume[long]
        yield from variance.values()
        yield variance[5] / variance[60]
        for extreme in (np.fmax, np.fmin):
            yield from rolling(extreme, returns, (5, 20)).values()
            yield from (last / level for level in rolling(extreme, last, (5, 20, 60, 240)).values())
        turnover = means(self.turnover, (5, 60))
        yield from turnover.values()
        yield np.sqrt(variance[20]) / turnover[60]
        market = np.where(np.isfinite(returns), self.market, np.nan)
        yield means(returns * market, (60,))[60] / means(market**2, (60,))[60]
        signed = means(np.sign(returns) * self.volume, (5, 20))
        yield from (flow / self.mean_volume[days] for days, flow in signed.items())

    def tokens(self) -> np.ndarray:
        """Day by symbol by `TOKENS`. Returns are in units of the share's volatility."""
        volatility = np.sqrt(self.variance[60])
        columns = {name: values / volatility for name, values in self.candle.items()}
        excess = (self.returns - self.market) / volatility
        columns |= {
            "range": columns["range"] - 1.3,
            "place": 3 * self.candle["place"],
            "excess": excess,
            "volume": 2 * np.log(self.volume / self.mean_volume[20]),
            "size": np.abs(excess) - 0.6,
        }
        tokens = np.empty((*volatility.shape, len(TOKENS)), np.float32)
        for at, name in enumerate(TOKENS):
            tokens[..., at] = bounded(columns[name])
        return tokens


def bounded(values: np.ndarray) -> np.ndarray:
    """Of values whose usual size is 1: outliers are clipped, and what is unknown is 0."""
    return np.where(np.isnan(values), 0, values.clip(-_LIMIT, _LIMIT))
