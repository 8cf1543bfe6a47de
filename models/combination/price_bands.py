"""The bands of the index and of each implied spot, as the band networks' inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...data import Market, Source
from ...data.market.gaps import fill_forward
from ...data.market.volatility import VOLATILITY_DAYS
from .bands import BANDS, LOW, Banding
from .implied_spot import IMPLIED_SOURCES

SOURCES = ("spot", *IMPLIED_SOURCES)
# After a fund's ex-date, its chain can lack a usable call for weeks.
_MAX_PREMIUM_AGE = 30


@dataclass(frozen=True)
class PriceBands:
    """Source by band: today's edge values as shares of the close, less 1 in the low band."""

    spot: str
    banding: Banding
    name: str = "bands"

    @property
    def reads(self) -> Sequence[Source]:
        return Source("spot", self.spot), Source("output", "filtered")

    @property
    def lookback(self) -> int:
        return self.banding.window + _MAX_PREMIUM_AGE

    def compute(self, history: Market) -> np.ndarray:
        closes = history.spot(self.spot)["last"]
        ratios = np.column_stack([np.ones(len(closes)), history.output("filtered")[:, 0]])
        edges = np.full((len(SOURCES), len(BANDS)), np.nan)
        for source in np.flatnonzero(np.isfinite(ratios[-1])):
            # An earlier day with no usable call keeps the premium of the day before it.
            prices = closes * fill_forward(ratios[:, source], _MAX_PREMIUM_AGE)
            edges[source] = self.banding.edge(prices) / closes[-1]
        edges[:, LOW] -= 1
        return edges


def band_inputs(edges: np.ndarray) -> np.ndarray:
    """Day by source by band, as source by day by band by input.

    Each network gets the index's band, then the option series' three (equations 7 to 9).
    The spot-only networks get the first alone (equation 11).
    """
    days, sources, bands = edges.shape
    inputs = np.zeros((sources, days, bands, 1 + bands))
    inputs[..., 0] = edges[:, 0]
    inputs[1:, :, :, 1:] = edges[:, 1:].transpose(1, 0, 2)[:, :, None]
    return inputs


def premiums(edges: np.ndarray) -> np.ndarray:
    """Source by day: the implied spot over the close, less 1. It is 0 for the spot itself."""
    return (edges.sum(axis=2) - edges[:, :1].sum(axis=2)).T


def plain_inputs(edges: np.ndarray, closes: np.ndarray) -> np.ndarray:
    """As `band_inputs`, for the paper's one network on the close and the implied spot.

    The close is taken over its recent mean, so that all years look alike.
    """
    padded = np.append(np.full(VOLATILITY_DAYS - 1, np.nan), closes)
    level = closes / sliding_window_view(padded, VOLATILITY_DAYS).mean(axis=1) - 1
    inputs = np.zeros_like(band_inputs(edges))
    inputs[:, :, 0, 0], inputs[:, :, 0, 1] = level, premiums(edges)
    return inputs
