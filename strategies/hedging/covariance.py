"""The recent covariance of a holding with the instruments that could hedge it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...data import Market
from ...data.funds.portfolio import observations

_FEWEST_RETURNS = 5


@dataclass(frozen=True)
class Covariance:
    """Returns in rows, so scaled that one column times another is their yearly covariance."""

    holding: np.ndarray
    hedges: np.ndarray
    names: tuple[str, ...]
    """Of the columns of `hedges`."""

    @classmethod
    def measure(
        cls,
        history: Market,
        holding: np.ndarray,
        prices: Mapping[str, np.ndarray],
        days: int,
        half_life: float,
    ) -> Self | None:
        """From what holders earned between the holding's values in the last `days` sessions.

        `holding` has rows as of `Market.spot`.

        A return's weight halves with every `half_life` later ones, or never if that is 0. Those
        `prices` that cover under half of the sessions are left out. None if too little is left.
        """
        spot = holding[-days - 2 :]
        places, growth = observations(spot)
        levels = np.array([closes[-len(spot) :] for closes in prices.values()])[:, places]
        returns, sessions = np.vstack([growth, levels[:, 1:] / levels[:, :-1]]) - 1, np.diff(places)
        # The extra row shows whether the next one only repeats it.
        known = np.isfinite(returns) & (places[:-1] >= len(spot) - days - 1)
        usable = (known @ sessions >= days / 2) & (known & (returns != 0)).any(axis=1)
        usable[0] = True
        known = known[usable].all(axis=0)
        returns, sessions = returns[usable][:, known], sessions[known]
        if usable.sum() < 2 or sessions.sum() < days / 2 or len(sessions) < _FEWEST_RETURNS:
            return None
        weights = 0.5 ** (np.arange(len(sessions))[::-1] / (half_life or np.inf))
        weights /= weights.sum()
        drift = returns @ weights / (sessions @ weights)
        yearly = history.calendar.sessions_a_year * weights / (1 - weights @ weights) / sessions
        scaled = (returns - np.outer(drift, sessions)) * np.sqrt(yearly)
        return cls(scaled[0], scaled[1:].T, tuple(np.array([*prices])[usable[1:]].tolist()))

    def min_variance_mix(self, most: np.ndarray) -> np.ndarray | None:
        """Each one's share of the mix of shorts that leaves the least variance.

        No ratio in that mix is above its `most`. The first has it all if no short helps, and
        None means that the solver failed.
        """
        ratios, usable = np.zeros(len(most)), most > 0
        if usable.any() and len(most) > 1:
            from scipy.optimize import lsq_linear  # Slow to load, and one product needs none.

            fit = lsq_linear(self.hedges[:, usable], self.holding, (0, most[usable]), "bvls")
            if not fit.success:
                return None
            ratios[usable] = fit.x
        return ratios / ratios.sum() if ratios.sum() > 0 else np.eye(len(most))[0]

    def beta(self, shares: np.ndarray) -> float:
        """The ratio in that mix that leaves the least variance."""
        mix = self.hedges @ shares
        return float(self.holding @ mix / (mix @ mix))

    def volatility(self, ratios: np.ndarray) -> float:
        """Yearly, of the holding less those shorts."""
        return float(np.linalg.norm(self.holding - self.hedges @ ratios))

    def ratio_for(self, shares: np.ndarray, volatility: float) -> float:
        """The least ratio that brings yearly volatility down to this; `beta` if none can."""
        beta = self.beta(shares)
        spare = max(volatility**2 - self.volatility(beta * shares) ** 2, 0)
        return beta - spare**0.5 / float(np.linalg.norm(self.hedges @ shares))
