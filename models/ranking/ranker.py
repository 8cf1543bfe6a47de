"""What a ranking model is, and the returns that it learns."""

from collections.abc import Sequence

import numpy as np

from ...data import Market, Source
from ...data.market.market import UNIVERSE
from ..forecaster import Column, Forecaster

SCORES = "/scores"
"""Ends the name under which a model that also forecasts prices has its ranker."""


class Ranker(Forecaster):
    """A model that scores the members of the config's `universe`.

    `fit(history, seed)` returns a dict of arrays, as for any `Forecaster`. `predict(state,
    history)` returns one score for each of `history.symbols`: the return over the members' mean
    that an order sent after today's close is expected to earn, or anything that sorts like it.
    NaN is no score, and the scores of those that are not members today are dropped.

    Examples
    --------
    >>> class Reversal(Ranker):
    ...     def fit(self, history, seed):
    ...         return {}
    ...     def predict(self, state, history):
    ...         closes = history.universe()["last"]  # day by symbol
    ...         return 1 - closes[-1] / closes[-6]
    """

    @property
    def requires(self) -> Sequence[Source]:
        return Source("spot", self.target.spot), UNIVERSE

    @property
    def subjects(self) -> tuple[str, ...]:
        return ()

    @property
    def columns(self) -> Sequence[Column]:
        return ()


def forward_returns(history: Market, horizon: int = 1) -> np.ndarray:
    """The labels for a ranking: each symbol's return from the next close, which an order can get.

    Parameters
    ----------
    history
        A market with a universe. No label reaches past its last day.
    horizon
        The sessions for which the symbol is held.

    Returns
    -------
    numpy.ndarray
        Day by symbol, as fractions, with dividends. NaN where the return has not ended, or the
        symbol is not a member that day, or it is suspended in the next session.

    Examples
    --------
    >>> from basisline.data import Synthetic, synthetic_market
    >>> labels = forward_returns(synthetic_market(Synthetic(members=10)), horizon=5)
    >>> bool(np.isnan(labels[-6:]).all())
    True
    """
    bars = history.universe()
    today, entry, exit_ = bars[: -1 - horizon], bars[1:-horizon], bars[1 + horizon :]
    returns = np.full(bars.shape, np.nan, np.float32)
    earned = exit_["last"] / entry["close"] - 1
    returns[: len(today)] = np.where(today["member"], earned, np.nan)
    return returns
