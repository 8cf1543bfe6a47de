"""Each model's daily IC, quintile returns, turnover and exposures."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ....engine.member_table import EXPOSURES, HORIZONS
from .factors import residuals
from .information import correlations, forward_returns, ranks
from .panel import ScorePanel
from .quintiles import QUINTILES, quintile_returns, quintiles, turnover

QUINTILE_COLUMNS = [f"q{number}" for number in range(1, QUINTILES + 1)]


@dataclass(frozen=True)
class DailyScores:
    """One model's figures, with a row for each day on which it gave scores."""

    by_horizon: dict[int, pd.DataFrame]
    """`ic`, `rank_ic`, the returns `q1` to `q5`, and the top quintile's `turnover`."""
    exposures: pd.DataFrame
    """The scores' correlation with each exposure, and `residual_ic`, the IC without them."""


class Scorer:
    """Evaluates scores against the returns that follow, among the members that could be bought."""

    def __init__(self, panel: ScorePanel) -> None:
        self._days = panel.days
        self._buyable = panel.member & np.roll(panel.traded, -1, axis=0)
        self._buyable[-1] = panel.member[-1]
        # Most symbols are not members on a given day, so each day's are packed to the left.
        width = max(self._buyable.sum(axis=1).max(), 1)
        self._places = np.argsort(~self._buyable, axis=1, kind="stable")[:, :width]
        self._loadings = np.take_along_axis(panel.loadings, self._places[:, None], 2)
        self._returns = {
            horizon: self._packed(forward_returns(panel.price, panel.traded, horizon))
            for horizon in HORIZONS
        }
        self._ranks = {horizon: ranks(returns) for horizon, returns in self._returns.items()}

    def ic(self, scores: np.ndarray) -> pd.DataFrame:
        """Only the daily `ic` and `rank_ic`, at the shortest horizon."""
        packed = self._packed(scores)
        return pd.DataFrame(self._ic(packed, ranks(packed), HORIZONS[0]), self._days)

    def daily(self, scores: np.ndarray) -> DailyScores:
        """`scores` are day by symbol, as the panel is."""
        packed = self._packed(scores)
        ranked = ranks(packed)
        groups, top, by_horizon = quintiles(ranked), np.zeros(scores.shape, bool), {}
        np.put_along_axis(top, self._places, groups == QUINTILES, 1)
        for horizon, returns in self._returns.items():
            fifths = dict(zip(QUINTILE_COLUMNS, quintile_returns(groups, returns).T, strict=True))
            figures = {**self._ic(packed, ranked, horizon), **fifths}
            figures["turnover"] = turnover(top, horizon)
            by_horizon[horizon] = pd.DataFrame(figures, self._days)
        exposures = {
            name: correlations(packed, self._loadings[:, at])
            for at, name in enumerate(EXPOSURES, 1)
        }
        residual = correlations(residuals(packed, self._loadings), self._returns[HORIZONS[0]])
        return DailyScores(
            by_horizon, pd.DataFrame(exposures | {"residual_ic": residual}, self._days)
        )

    def _ic(self, scores: np.ndarray, ranked: np.ndarray, horizon: int) -> dict[str, np.ndarray]:
        returns, return_ranks = self._returns[horizon], self._ranks[horizon].copy()
        # On a day when the model left some members out, the others' returns are ranked anew.
        partial = (np.isnan(scores) & np.isfinite(returns)).any(axis=1)
        return_ranks[partial] = ranks(np.where(np.isnan(scores), np.nan, returns)[partial])
        return {"ic": correlations(scores, returns), "rank_ic": correlations(ranked, return_ranks)}

    def _packed(self, values: np.ndarray) -> np.ndarray:
        known = self._buyable & np.isfinite(values)
        return np.take_along_axis(np.where(known, values, np.nan), self._places, 1)
