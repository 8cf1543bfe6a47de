"""Whether a trade or a position that a user reports can be true."""

import datetime as dt
import math
import re

from ...data import InputError, Market, Source
from ...data.errors import suggest
from ...data.exchange.calendar import to_day
from ...data.exchange.codes import is_continuous, is_listed
from ...data.exchange.contracts import CONTRACT_PATTERN, contract_code, listed_months, product_of
from ...data.exchange.rules import Rules
from .instruments import Bar, Instruments
from .records import Fill

_FARTHEST_PRICE = 0.5
_ROUNDING = 1e-7
_HIGHEST_FEE, _FLAT_FEE = 0.02, 100
# Prices move between the equity that is known and the trade.
_LEEWAY = 1.2


def is_contract(code: str, rules: Rules) -> bool:
    """Whether it is a future in a product whose rules are known."""
    return bool(re.fullmatch(CONTRACT_PATTERN, code)) and product_of(code) in rules.products


def check_known(instruments: Instruments, code: str, day: dt.date) -> None:
    """It must be a month of a known product that trades on `day`, or a symbol in the data."""
    market, products = instruments.market, instruments.rules.products
    months = listed_months(to_day(day), market.calendar)
    known = [contract_code(product, month) for product in products for month in months]
    if code not in known and (is_continuous(code) or not market.has(Source("spot", code))):
        known += [name for table, name in market.series if table == "spot"]
        remedy = " A fund or a share must be in the store, or under [portfolios]."
        raise InputError(
            f"The account cannot trade '{code}' on {day}. {suggest(code, known)}"
            + remedy * (product_of(code) not in products)
        )


def check_price(instruments: Instruments, fill: Fill, must_have_traded: bool) -> None:
    """Against the day's range and volume if they are known, and else against the last close.

    A basket that stands for an index, or a fund's value, has no range that binds it.
    """
    code, is_future = fill.instrument, is_contract(fill.instrument, instruments.rules)
    last = last_price(instruments, code, fill.date)
    if abs(fill.price / last - 1) > _FARTHEST_PRICE:
        raise InputError(
            f"{code} was near {last:g}, so {fill.quantity:,} at {fill.price:g} cannot be right. "
            "The quantity comes first, then the price."
        )
    if (bar := _bar(instruments, code, fill.date)) is None:
        if is_future and must_have_traded:
            raise InputError(
                f"There is no price of {code} on {fill.date}. Fetch or import it first."
            )
        return
    is_outside = fill.price < bar.low - _ROUNDING or fill.price > bar.high + _ROUNDING
    # A broker may show a delivery as a trade at the settlement price.
    if is_outside and (is_future or is_listed(code)) and fill.price != bar.settle:
        raise InputError(
            f"{code} traded from {bar.low:g} to {bar.high:g} on {fill.date}, so a fill at "
            f"{fill.price:g} is outside the day's range."
        )
    if is_future and 0 < bar.volume < abs(fill.quantity):
        raise InputError(
            f"The whole market traded {bar.volume:,.0f} lots of {code} on {fill.date}, so "
            f"{abs(fill.quantity):,} cannot be right."
        )


def check_size(rules: Rules, fill: Fill, held: int, equity: float) -> None:
    """`held` is the position that the day's trades leave, or 0 if they do not add to it."""
    code, size = fill.instrument, abs(fill.quantity)
    worth = fill.price * multiplier_of(code, rules)
    turnover = size * worth
    if fill.fee > max(_HIGHEST_FEE * turnover, _FLAT_FEE):
        raise InputError(
            f"A fee of {fill.fee:,.2f} cannot be right for a trade worth {turnover:,.0f} in {code}."
        )
    # One trade may turn a position round.
    lots = max(abs(held), size // 2)
    needed = cash_taken(rules, code, lots, lots * worth, fill.date)
    if needed > _LEEWAY * max(equity, 0):
        raise InputError(
            f"{max(abs(held), size):,} of {code} on {fill.date} cannot be right: that takes "
            f"{needed:,.0f} or more, and the account is worth {equity:,.0f}."
        )


def cash_taken(rules: Rules, code: str, lots: float, value: float, day: dt.date) -> float:
    """A holding's cost, or the exchange's lowest margin on a future."""
    if not is_contract(code, rules):
        return abs(value)
    margin = rules.product(product_of(code)).margin_on(day, day)
    return abs(value) * margin.hedge / 100 + abs(lots) * margin.per_contract


def multiplier_of(code: str, rules: Rules) -> float:
    return rules.product(product_of(code)).multiplier if is_contract(code, rules) else 1


def last_price(instruments: Instruments, code: str, day: dt.date) -> float:
    """The latest up to `day`; for a contract with none, its product's. NaN if nothing is known."""
    if bar := _bar(instruments, code, min(day, instruments.market.days[-1].item())):
        return bar.settle if bar.settle > 0 else bar.close
    is_future = is_contract(code, instruments.rules)
    source = Source("main", product_of(code)) if is_future else Source("spot", code)
    return _last_close(instruments.market, source, day)


def _last_close(market: Market, source: Source, day: dt.date) -> float:
    if not market.has(source):
        return math.nan
    closes = market.series_of(source).between(market.days[0], to_day(day)).rows["close"]
    return next((float(close) for close in closes[::-1] if close > 0), math.nan)


def _bar(instruments: Instruments, code: str, day: dt.date) -> Bar | None:
    market, product = instruments.market, product_of(code)
    if is_contract(code, instruments.rules):
        is_known = instruments.is_product(product) and code in market.futures(product)["contract"]
    else:
        is_known = market.has(Source("spot", code))
    return instruments.named(code).bars.get(day) if is_known else None
