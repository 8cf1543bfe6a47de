"""Keeps a book small enough for its cash to last until a top-up could arrive."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..data import Settings
from ..wording import Message
from .base import StrategyBroker
from .config import CASH_MODEL, ForecastFeed

# It raises this share more than is needed, or the next day would take another sale.
_CUSHION = 0.1


class SizeCap(NamedTuple):
    """The size to keep a book at, as a multiple of the one that the strategy would like."""

    scale: float = 1
    urgent: Message | None = None
    """Why a book above it has to shrink in the next session, however small the trade."""


class CashReserve(Settings):
    """For a strategy whose holding and futures, long or short, grow and shrink together."""

    raise_cash: bool = True
    """Whether it shrinks its positions when its cash would not cover the cash at risk. With `false`
    it keeps them, and takes the margin calls."""
    cash_model: str = CASH_MODEL
    """The model whose one-session intervals size the cash at risk. If the run lacks the default
    model, it uses `no-change`."""

    def cash_forecasts(self, subject: str) -> Sequence[ForecastFeed]:
        """The usual model is read only if the run happens to have it."""
        is_named = self.cash_model != CASH_MODEL
        return (ForecastFeed(model=self.cash_model, subject=subject),) if is_named else ()

    def size_cap(
        self, broker: StrategyBroker, holding: float, lots: Mapping[str, float], present: float
    ) -> SizeCap:
        """For the book that it would like: a holding of that value, which may be 0, with `lots`.

        Those are as for the broker's `cash_needed`. The book now stands at `present` times that.
        """
        if called := broker.called_share():
            return SizeCap(present * (1 - called), Message.of("cash.match_call"))
        if not (self.raise_cash and (needed := broker.cash_needed(lots)) > 0):
            return SizeCap()
        is_short = max(broker.cash_needed(), present * needed) > broker.total_cash()
        scale = min(broker.getvalue() / (holding + (1 + _CUSHION) * needed), 1)
        return SizeCap(scale, Message.of("cash.raise_cash") if is_short else None)
