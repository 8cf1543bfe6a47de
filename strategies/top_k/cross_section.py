"""The universe on one evening: who is a member, who trades, and how they rank."""

import numpy as np

from ...data import Market
from ...wording import Message
from .exposures import standard_exposures


class CrossSection:
    """Its arrays have an entry for each of `symbols`.

    `limits` are on the exposures to beta and to volatility, over `days`. `exposures` has a column
    for each that is not None.
    """

    def __init__(
        self, history: Market, scores: np.ndarray, limits: tuple[float | None, ...], days: int
    ) -> None:
        self.symbols, self.bars, self._scores = history.symbols, history.universe(), scores
        today = self.bars[-1]
        self.is_member, self.is_trading = today["member"], np.isfinite(today["close"])
        self.is_scored = np.isfinite(scores) & self.is_member & self.is_trading
        self.limits = np.array([limit for limit in limits if limit])
        self.exposures = np.zeros((len(self.symbols), 0))
        if len(self.limits):
            self.exposures = standard_exposures(self.bars, days)[:, [*map(bool, limits)]]

    def scores_for(self, sign: int) -> np.ndarray:
        """Higher is better for a long (`sign` 1) or a short (-1). One with no score comes last."""
        scores = sign * self._scores
        worst = scores[self.is_scored].min()
        return np.where(self.is_scored, scores, worst - abs(worst) - 1)

    def with_rank(self, code: str, column: int) -> Message:
        """The reason for an order, with the symbol's rank among those scored."""
        if not self.is_scored[column]:
            return Message.of("top_k.unscored")
        scores = self._scores[self.is_scored]
        rank = int((scores > self._scores[column]).sum()) + 1
        return Message.of(code, rank=rank, count=len(scores))
