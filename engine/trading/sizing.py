"""Sizes in whole lots, by what a lot is really worth."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import backtrader as bt

from ...data import InputError
from ...wording import Message
from ..accounting.instruments import Instrument
from ..execution.session import SessionSimulator


class CommissionInfo(bt.CommInfoBase):
    """What `getcommissioninfo` gives. Prices are on the feed's scale, and amounts are real."""

    def __init__(self, feed: Any, code: str, sessions: SessionSimulator) -> None:
        super().__init__()
        self.code, self.feed, self._sessions = code, feed, sessions
        self.lot, self.p.mult = feed.lot, feed.multiplier
        self.realised = math.nan
        """In a fill's copy, what the ledger realised, rolls included. Its trade gets that."""

    def as_of_today(self) -> Self:
        """Rates change with the date, and margin with the price."""
        account, price = self._sessions.account, self.feed.close[0] if len(self.feed) else None
        if instrument := self._sessions.instrument_of(self.code):
            real = (price or math.nan) / self._factor()
            self.p.commission = instrument.fee_rate(real, account.today, account.terms)
            self.p.margin = price and self.get_margin(price)
        return self

    def getsize(self, price: float, cash: float) -> int:
        size = int(cash // self.getvaluesize(self.lot, price)) * self.lot if price > 0 else 0
        instrument = self._sessions.instrument_of(self.code)
        return 0 if instrument and abs(size) < instrument.min_units else size

    def getvaluesize(self, size: float, price: float) -> float:
        return size * price / self._factor() * self.p.mult

    def getoperationcost(self, size: float, price: float) -> float:
        return self.getvaluesize(abs(size), price)

    def getvalue(self, position: Any, price: float) -> float:
        return self.getvaluesize(position.size, price)

    def get_margin(self, price: float) -> float | None:
        """On one long lot. None for a holding."""
        account, instrument = self._sessions.account, self._instrument()
        rate = account.margin_rate(instrument, False, account.today)
        return rate.on(1, self.getvaluesize(1, price)) if instrument.is_margined else None

    def profitandloss(self, size: float, price: float, newprice: float) -> float:
        if math.isnan(self.realised):
            return self.getvaluesize(size, newprice - price)
        return self.realised

    def _getcommission(self, size: float, price: float, pseudoexec: bool) -> float:
        account, real = self._sessions.account, price / self._factor()
        return account.fee(self._instrument(), int(size), real) if size else 0.0

    def _factor(self) -> float:
        return self._sessions.scale(self.code)

    def _instrument(self) -> Instrument:
        if not (self._sessions.done and (instrument := self._sessions.instrument_of(self.code))):
            raise InputError("Fees and margin depend on the day. Ask for them in next().")
        return instrument


def size_in_lots(strategy: Any, note: Callable[[str, Message], None]) -> None:
    """Takes over the strategy's calls that work out a size. `note` records why one gave none."""
    strategy.getsizing = partial(_from_sizer, strategy, note)
    for name in ("order_target_size", "order_target_value", "order_target_percent"):
        setattr(strategy, name, partial(_to_target, strategy, note, getattr(strategy, name)))


def _from_sizer(
    strategy: Any, note: Callable[[str, Message], None], data: Any = None, isbuy: bool = True
) -> float:
    feed = strategy.datas[0] if data is None else data
    broker = strategy.broker
    sizer = strategy.sizer
    comminfo = broker.getcommissioninfo(feed)
    is_percent = type(sizer)._getsizing is bt.sizers.PercentSizer._getsizing
    if is_percent:
        # It divides the cash by the price, and knows nothing of a multiplier.
        size = sizer._getsizing(
            comminfo, broker.getcash() / comminfo.getvaluesize(1, 1), feed, isbuy
        )
        size = max(size, 0) if not broker.getposition(feed) else size
    else:
        size = sizer.getsizing(feed, isbuy) or 0
    if type(sizer).__module__.startswith("backtrader.") and getattr(sizer.p, "stake", 0) == 1:
        size *= comminfo.lot
    # The odd units that a split leaves are sold in one go.
    if not math.isfinite(size) or (not isbuy and size == broker.getposition(feed).size > 0):
        return size
    whole = int(round(size / comminfo.lot, 9)) * comminfo.lot
    if not whole and (size or is_percent):
        note(comminfo.code, _under_a_lot("own.sizer", comminfo, feed))
    return whole


def _to_target(
    strategy: Any,
    note: Callable[[str, Message], None],
    order: Callable[..., Any],
    *arguments: Any,
    **terms: Any,
) -> Any:
    """backtrader passes over a target of NaN in silence, and over one that is under a lot."""
    broker, named = strategy.broker, dict(zip(("data", "target"), arguments, strict=False)) | terms
    data, target = named.get("data"), named.get("target", 0)
    # What a paper account has already ordered stands.
    if not (math.isfinite(target) or (broker.replay and broker.replay.today().decision)):
        raise InputError(
            f"{order.__name__} was given a target of {target} on {broker.history.today}. Give a "
            "number, or no order: a forecast or an indicator may be NaN on some days."
        )
    given = order(*arguments, **terms)
    if given is None and order.__name__ == "order_target_value" and 0 < abs(target) < math.inf:
        feed = strategy.getdatabyname(data) if isinstance(data, str) else data
        feed = strategy.datas[0] if feed is None else feed
        if not broker.getposition(feed) and feed.close[0] > 0:
            comminfo = broker.getcommissioninfo(feed)
            note(comminfo.code, _under_a_lot("own.target", comminfo, feed))
    return given


def _under_a_lot(code: str, comminfo: CommissionInfo, feed: Any) -> Message:
    return Message.of(
        code, lot=comminfo.lot, value=round(comminfo.getvaluesize(comminfo.lot, feed.close[0]), 2)
    )
