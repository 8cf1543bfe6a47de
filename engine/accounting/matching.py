"""Whether a daily bar reaches an order, and at what price."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from .instruments import Bar, on_tick

Style = Literal["market", "close", "limit", "auction", "stop", "stop-limit"]
Moment = Literal["open", "session", "close"]
MOMENTS: tuple[Moment, ...] = get_args(Moment)


class Quote(NamedTuple):
    """The market's price, and the price paid after slippage."""

    market: float
    paid: float
    is_locked: bool = False
    """The price is at the limit against the order, where there is only a queue, and stays there."""


class OrderPrices(NamedTuple):
    """An order's prices, unadjusted and on a tick. NaN where it has none."""

    stop: float = math.nan
    limit: float = math.nan


NO_PRICES = OrderPrices()


def quote(
    bar: Bar,
    moment: Moment,
    style: Style,
    buying: bool,
    order_prices: OrderPrices,
    tick: float,
    slippage: int,
) -> Quote | None:
    """None if the order does not trade at this moment."""
    side = 1 if buying else -1
    if style == "stop-limit":
        market = _reached_after_stop(bar, moment, side, order_prices)
    else:
        market = _reached(
            bar, moment, style, side, order_prices.stop if style == "stop" else order_prices.limit
        )
    if math.isnan(market):
        return None
    worst = bar.upper if buying else bar.lower
    slippages = [slippage * tick, max(side * (worst - market), 0)]
    if order_prices.limit > 0:
        slippages.append(side * (order_prices.limit - market))
    # Once the price has left the limit, the whole queue at the limit has been served.
    later = {"open": bar.low if buying else bar.high, "session": bar.close}.get(moment, math.nan)
    leaves = style != "auction" and side * (worst - later) > 0
    is_locked = side * (market - worst) >= 0 and not leaves
    return Quote(market, round(market + side * min(slippages), 8), is_locked)


def prices_on_tick(stop: float, limit: float, tick: float, buying: bool) -> OrderPrices:
    """Each goes to the side that makes a fill less likely."""
    return OrderPrices(on_tick(stop, tick, up=buying), on_tick(limit, tick, up=not buying))


def triggers(bar: Bar, buying: bool, stop: float, moments: Iterable[Moment] = MOMENTS) -> bool:
    """Whether the price reaches a stop."""
    return any(_reached(bar, at, "stop", 1 if buying else -1, stop) > 0 for at in moments)


def _reached_after_stop(bar: Bar, moment: Moment, side: int, order_prices: OrderPrices) -> float:
    """The high and the low say nothing of a limit that only begins during the session."""
    if triggers(bar, side > 0, order_prices.stop, ("open", "close")):
        return _reached(bar, moment, "limit", side, order_prices.limit)
    if math.isnan(_reached(bar, moment, "stop", side, order_prices.stop)):
        return math.nan
    if side * (order_prices.limit - order_prices.stop) >= 0:
        return order_prices.stop
    turned_back = (bar.close < bar.open) == (side > 0)
    return (
        order_prices.limit
        if turned_back and side * (order_prices.limit - bar.close) >= 0
        else math.nan
    )


def _reached(bar: Bar, moment: Moment, style: Style, side: int, level: float) -> float:
    # A bar that has only a close trades everything there, except for the auction.
    first = "close" if math.isnan(bar.open) and style != "auction" else "open"
    price = bar.open if moment == "open" else bar.close
    if style in ("market", "close"):
        return price if moment == (first if style == "market" else "close") else math.nan
    # A buy stop and a sell limit wait for a rise; the other two wait for a fall.
    direction = side if style == "stop" else -side
    if moment == first:
        return price if direction * (price - level) >= 0 else math.nan
    if moment == "session" and style != "auction" and first == "open":
        extreme = bar.high if direction > 0 else bar.low
        return level if direction * (extreme - level) >= 0 else math.nan
    return math.nan
