"""Tells a universe's suspended members from prices that have not come yet."""

from collections.abc import Iterator

import numpy as np

from ...data import Market
from ...data.market.market import UNIVERSE
from ...wording import Message
from .journal.notices import some_symbols

# From 2013 to 2020, more than 5% of the CSI 300 were newly suspended on one day only.
_MOST_SUSPENDED_SHARE, _FEW = 0.05, 2


def missing_members(market: Market, day: np.datetime64) -> Message | None:
    """The members that lack a close on `day`, if they are too many to have been suspended."""
    symbols, total = _newly_unpriced(market, day)
    if not symbols or len(symbols) <= min(max(_MOST_SUSPENDED_SHARE * total, _FEW), total - 1):
        return None
    return Message.of(
        "paper.unpriced_members", count=len(symbols), total=total, symbols=symbols[:3]
    )


def suspension_notes(booked: Market) -> Iterator[Message]:
    """Names the members whose suspension began on the last booked day."""
    if symbols := _newly_unpriced(booked, booked.today)[0]:
        yield Message.of("paper.suspended", day=booked.today, symbols=some_symbols(symbols))


def _newly_unpriced(market: Market, day: np.datetime64) -> tuple[list[str], int]:
    """Of the members that had a close the session before: those with none on `day`, and all."""
    today = int(market.days.searchsorted(day))
    if not (market.has(UNIVERSE) and today):
        return [], 0
    before, now = market.universe()[today - 1 : today + 1]
    usual = now["member"] & np.isfinite(before["close"])
    lacking = np.flatnonzero(usual & np.isnan(now["close"]))
    return sorted(market.symbols[column] for column in lacking), int(usual.sum())
