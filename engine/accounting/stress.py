"""The cash that an account would need if the market moved against it."""

import math
from collections.abc import Mapping

from .account import Account, CashAtRisk, MarkedContract, Sized
from .adverse_move import SESSIONS_TO_TOP_UP
from .instruments import Instrument


def cash_at_limit(account: Account) -> float:
    """The loss and the margin if all futures went to tomorrow's limit, in the worse direction."""
    gain, up, down = 0.0, [], []
    for position in account.ledger.futures():
        future, lots, value = position.instrument, position.quantity, position.value
        change = value * (future.stress_pct(account.tomorrow) / 100)
        gain += change
        up.append((future, lots, value + change))
        down.append((future, lots, value - change))
    day = account.last_settlement
    return max(account.margin_on(up, day) - gain, account.margin_on(down, day) + gain)


def cash_needed(account: Account, lots: Mapping[str, float]) -> float:
    """What margin and losses on `lots` stay under until a top-up could arrive, at 99%.

    The lots are signed, by contract, and count from tonight's settlement.
    """
    return _needed(account, _marked(account, lots))


def margin_needed(account: Account, lots: Mapping[str, float]) -> float:
    """On signed `lots` by contract, at tonight's settlement prices and tomorrow's rates."""
    return account.margin_on(_sized(_marked(account, lots)), account.tomorrow)


def _needed(account: Account, held: list[MarkedContract]) -> float:
    if not held:
        return 0.0
    today, prices = account.today, []
    values = _sized(held)
    moves = account.moves.against([(future, value) for future, _, value in values], today)
    for (future, _, mark), move in zip(held, moves, strict=True):
        lowest, highest = account.moves.within(future, today)
        bar = future.bars.get(today)
        moved = (bar.close if bar and bar.close > 0 else mark) * (1 + move)
        prices.append(min(max(moved, mark * lowest), mark * highest))
    loss, moved_values = _at_prices(held, prices)
    needed = account.margin_on(values, today)
    for day in account.moves.sessions_after(today):
        needed = max(needed, loss + account.margin_on(moved_values, day))
    return needed


def state_cash(account: Account) -> tuple[float, float]:
    """After settlement: tonight's `cash_needed`, and the overrun of the figure that ends tonight.

    A figure is held to the futures that it was stated for, whatever was traded since.
    """
    open_figures, overrun = account.open_figures, math.nan
    for stated in open_figures:
        for number, (future, _, _) in enumerate(stated.held):
            if (mark := _mark(account, future)) is not None:
                stated.prices[number] = mark
        loss, values = _at_prices(stated.held, stated.prices)
        stated.taken.append(loss + account.margin_on(values, account.today))
    if open_figures and len(open_figures[0].taken) == SESSIONS_TO_TOP_UP:
        stated = open_figures.popleft()
        overrun = max(stated.taken) - stated.needed
    held = _marked(account, {p.instrument.code: p.quantity for p in account.ledger.futures()})
    needed = _needed(account, held)
    if held:
        open_figures.append(CashAtRisk(needed, held, [mark for _, _, mark in held]))
    return needed, overrun


def _marked(account: Account, lots: Mapping[str, float]) -> list[MarkedContract]:
    """Those that have a settlement price tonight."""
    held = []
    for code, quantity in lots.items():
        if quantity:
            future = account.instruments.future(code)
            if (mark := _mark(account, future)) is not None:
                held.append((future, quantity * future.multiplier, mark))
    return held


def _mark(account: Account, future: Instrument) -> float | None:
    if position := account.ledger.positions.get(future.code):
        return position.mark
    bar = future.bars.get(account.today)
    return bar and (bar.settle if bar.settle > 0 else bar.close)


def _sized(held: list[MarkedContract]) -> list[Sized]:
    return [(future, size / future.multiplier, size * mark) for future, size, mark in held]


def _at_prices(held: list[MarkedContract], prices: list[float]) -> tuple[float, list[Sized]]:
    """The loss from their marks to `prices`, and their signed values there."""
    loss, values = 0.0, []
    for (future, size, mark), price in zip(held, prices, strict=True):
        loss -= size * (price - mark)
        values.append((future, size / future.multiplier, size * price))
    return loss, values
