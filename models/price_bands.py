"""The bands of the index and of each implied spot, as the band networks' inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data import MAX_PRICE_AGE, Market, Source, fill_forward
from .bands import BANDS, LOW, Banding
from .implied_spot import OPTION_SOURCES

SOURCES = ("spot", *OPTION_SOURCES)


@dataclass(frozen=True)
class PriceBands:
    """Source by band: today's edge values as shares of the close, less 1 in the low band."""

    spot: str
    banding: Banding
    name: str = "bands"

    @property
    def reads(self) -> Sequence[Source]:
        return Source("spot", self.spot), Source("output", "implied")

    @property
    def lookback(self) -> int:
        return self.banding.window + MAX_PRICE_AGE

    def compute(self, history: Market) -> np.ndarray:
        closes = history.spot(self.spot)["last"]
        ratios = np.column_stack([np.ones(len(closes)), history.output("implied")])
        edges = np.full((len(SOURCES), len(BANDS)), np.nan)
        for source in np.flatnonzero(np.isfinite(ratios[-1])):
            # An earlier day with no usable call keeps the premium of the day before it.
            prices = closes * fill_forward(ratios[:, source], MAX_PRICE_AGE)
            edges[source] = self.banding.edge(prices) / closes[-1]
        edges[:, LOW] -= 1
        return edges


def band_inputs(edges: np.ndarray) -> np.ndarray:
    """Day by source by band, as source by band by day by input.

    Each network gets the index's own band, then the option series' three (equations 7 to 9).
    The spot-only networks get the first alone (equation 11).
    """
    days, sources, bands = edges.shape
    inputs = np.zeros((sources, bands, days, 1 + bands))
    inputs[..., 0] = edges[:, 0].T
    inputs[1:, :, :, 1:] = edges[:, 1:].transpose(1, 0, 2)[:, None]
    return inputs
