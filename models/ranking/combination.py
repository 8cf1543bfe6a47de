"""The combination method on a universe: each member's CEEMDAN bands, as a network's inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from ...data import Market, Source
from ...data.market.market import UNIVERSE
from ...data.settings import A_SHARE, sensible
from ..combination.bands import BANDS, LOW, Banding
from ..emd.decomposition import Backend
from ..forecaster import Feature
from .transformer import NetworkRanker


@dataclass(frozen=True)
class MemberBands:
    """Symbol by feature: each band's newest value and its last change, as shares of the close."""

    banding: Banding
    name: str = "bands"
    reads: tuple[Source, ...] = (UNIVERSE,)

    @property
    def lookback(self) -> int:
        return self.banding.window

    def compute(self, history: Market) -> np.ndarray:
        bars = history.universe()
        edges = np.full((len(history.symbols), 2, len(BANDS)), np.nan)
        scored = bars[-1]["member"] & np.isfinite(bars[-1]["close"] + bars[0]["last"])
        for symbol in np.flatnonzero(scored & (len(bars) == self.lookback)):
            closes = bars["last"][:, symbol].astype(float)
            before, newest = self.banding.split(closes / closes[-1])[:, -2:].T
            edges[symbol] = newest, newest - before
        edges[:, 0, LOW] -= 1
        return edges.reshape(len(edges), 2 * len(BANDS))


class CombinationRanker(NetworkRanker):
    """The bands take the place of attention, as the summary of a share's recent days."""

    bands: bool = True
    """Whether each share's CEEMDAN bands are features. Use `false` to see what they add."""
    window: int = Field(default=64, ge=16, le=2048)
    """The number of sessions in each decomposition."""
    trials: int = Field(default=10, ge=1, le=2000)
    """The number of noise trials that CEEMDAN averages."""
    noise: Annotated[PositiveFloat, sensible(0, 1, A_SHARE)] = 0.005
    """The size of that noise, as a fraction of the series' standard deviation."""
    backend: Backend = "numba"
    """The implementation of CEEMDAN. Both give the same modes, and numba is faster."""
    heads: int = Field(default=0, ge=0, le=16)

    def features(self) -> Sequence[Feature]:
        banding = Banding(self.window, self.trials, self.noise, self.backend)
        return (MemberBands(banding),) if self.bands else ()

    def characteristics(self, history: Market) -> Iterator[np.ndarray]:
        yield from super().characteristics(history)
        if self.bands:
            yield from np.moveaxis(history.output("bands"), -1, 0)
