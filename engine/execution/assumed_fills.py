"""What a real book is taken to have traded where no statement or typed fill says."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from ...wording import Message
from ..accounting.account import Account
from ..accounting.instruments import Instrument
from ..accounting.matching import Style
from ..accounting.records import Fill

_IN_STEP = Message.of("events.followed_futures")

Fills = dict[str, list[Fill]]
"""One session's, by instrument."""


class SentOrder(NamedTuple):
    """A row of the session's sheet, with a signed `quantity`."""

    instrument: str
    quantity: int
    style: Style


def assumed_fills(
    account: Account, sheet: Sequence[SentOrder], known: Fills, linked: Container[str]
) -> Fills:
    """The session's fills in each instrument that `known` lacks, after its simulation.

    Only what was on the `sheet` trades. A holding that is `linked` to futures trades the share of
    its order that those did, and any other order fills as it was simulated.
    """
    named, fills = account.instruments.named, defaultdict[str, list[Fill]](list)
    capacity = Counter[tuple[str, bool]]()
    for code, quantity, _ in sheet:
        capacity[code, quantity > 0] += abs(_in_todays_units(account, named(code), quantity))
    for fill in account.fills_today():
        key, side = (fill.instrument, fill.quantity > 0), 1 if fill.quantity > 0 else -1
        size = min(abs(fill.quantity), capacity[key])
        capacity[key] -= size
        cut = fill._replace(quantity=side * size, fee=math.nan)
        fills[fill.instrument] += [fill if cut.quantity == fill.quantity else cut] * bool(size)
    share = _share_traded(account, sheet, fills | known)
    for code in dict.fromkeys(order.instrument for order in sheet):
        if code in linked and not (spot := named(code)).is_margined and not math.isnan(share):
            orders = [order for order in sheet if order.instrument == code]
            fills[code] = _in_step(account, spot, orders, share)
    return {code: instrument_fills for code, instrument_fills in fills.items() if code not in known}


def _share_traded(account: Account, sheet: Sequence[SentOrder], fills: Mapping) -> float:
    """Of the sheet's net change in each product, which leaves rolls out. NaN if it has none."""
    ordered, traded, lot_values = Counter[str](), Counter[str](), dict[str, float]()
    for code, quantity, _ in sheet:
        if (future := account.instruments.named(code)).is_margined:
            ordered[future.feed] += quantity
            level = account.index(future)
            lot_values[future.feed] = future.multiplier * (level if level > 0 else 1)
    for code, instrument_fills in fills.items():
        for fill in instrument_fills:
            traded[account.instruments.named(code).feed] += fill.quantity
    values = {product: abs(lots) * lot_values[product] for product, lots in ordered.items() if lots}
    done = sum(min(max(traded[k] / ordered[k], 0), 1) * value for k, value in values.items())
    return done / sum(values.values()) if values else math.nan


def _in_step(
    account: Account, spot: Instrument, orders: list[SentOrder], share: float
) -> list[Fill]:
    simulated = [fill for fill in account.fills_today() if fill.instrument == spot.code]
    traded, bar = sum(fill.quantity for fill in simulated), spot.bars.get(account.today)
    quantity = _in_todays_units(account, spot, sum(order.quantity for order in orders))
    if share < 1:
        quantity = round(share * quantity / spot.lot) * spot.lot
    quantity = max(quantity, traded - account.held().get(spot.code, 0))
    if quantity == traded:
        return simulated
    if not (quantity and bar):
        return []
    if simulated:
        return [simulated[0]._replace(quantity=quantity, fee=math.nan)]
    phase = "open" if orders[0].style == "market" and bar.open > 0 else "close"
    price = getattr(bar, phase)
    return [Fill(account.today, spot.code, phase, quantity, price, math.nan, _IN_STEP)]


def _in_todays_units(account: Account, instrument: Instrument, quantity: int) -> int:
    return round(quantity * instrument.splits.get(account.today, 1))
