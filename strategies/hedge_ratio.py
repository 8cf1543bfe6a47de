"""Hedge ratios that come from the holding's recent co-movement with the future."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..data import SESSIONS_A_YEAR, Market


@dataclass(frozen=True)
class Comovement:
    """Daily variances of the holding and of the future, and their covariance."""

    holding: float
    future: float
    covariance: float

    @classmethod
    def measure(cls, history: Market, holding: str, product: str, days: int) -> Self | None:
        """From what holders earned in the last `days` sessions. None if over half are missing."""
        spot, main = history.spot(holding)[-days - 1 :], history.main(product)[-days - 1 :]
        adjusted = main["close"] * main["factor"]
        growth = np.array(
            [
                (spot["close"] + spot["distribution"])[1:] / spot["close"][:-1],
                adjusted[1:] / adjusted[:-1],
            ]
        )
        growth = growth[:, np.isfinite(growth).all(axis=0)]
        if growth.shape[1] < days / 2 or np.ptp(growth[1]) == 0:
            return None
        (own, covariance), (_, future) = np.cov(growth)
        return cls(own, future, covariance)

    @property
    def beta(self) -> float:
        """The ratio that leaves the least variance."""
        return self.covariance / self.future

    def ratio_for(self, volatility: float) -> float:
        """The least ratio that brings yearly volatility down to this; `beta` if none can."""
        unhedgeable = self.holding - self.beta * self.covariance
        room = max(volatility**2 / SESSIONS_A_YEAR - unhedgeable, 0)
        return self.beta - float(np.sqrt(room / self.future))
