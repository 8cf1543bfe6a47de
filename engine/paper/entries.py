"""What a user tells a paper account: real fills, subscriptions and redemptions."""

import datetime as dt
import math
from dataclasses import replace
from pathlib import Path

from ...data import (
    Day,
    InputError,
    Market,
    Message,
    Source,
    contract_code,
    listed_months,
    product_of,
    suggest,
    to_day,
)
from ...data.funds.portfolio import Portfolio
from .account import PaperAccount, open_account
from .journal.books import book_days
from .journal.database import now
from .journal.forecasts import journal_forecasts
from .journal.notices import record_notices
from .journal.portfolios import scale_on
from .orders import StandingOrders, issue_orders

_REAL_FILL = Message.of("events.real_fill")
_LARGEST = 1e13
_FARTHEST_PRICE = 0.5


def paper_fill(
    account: str | Path,
    day: Day,
    instrument: str,
    quantity: int,
    price: float | None = None,
    *,
    fee: float | None = None,
    strategy: str | None = None,
    replaces: bool = False,
) -> StandingOrders | None:
    """Records a real trade, in place of that day's simulated ones in the instrument.

    `quantity` is signed; 0 says that nothing traded. Real trades of one day add up, unless this
    one `replaces` those recorded before. Returns the new orders, or None if the day is not booked.
    """
    with open_account(account, "fill") as paper:
        name, (market, date) = paper.strategy(strategy), _session(paper, day)
        known = _tradable(paper, name, market, date)
        if instrument not in known:
            raise InputError(
                f"'{name}' cannot trade '{instrument}' on {date}. {suggest(instrument, known)}"
            )
        is_portfolio = instrument in paper.experiment.config.portfolios
        if is_portfolio and quantity and price and 0 < price < math.inf:
            scale = _scale_of(paper, market, instrument, date, price)
            quantity, price = round(quantity / scale), price * scale
        if quantity:
            _check_trade(market, date, instrument, quantity, price, fee)
        fill = {"date": date, "instrument": instrument, "quantity": quantity, "price": price}
        terms = {"phase": "close", "fee": fee, "replaces": replaces, "unchecked": 0}
        terms |= {"reason": _REAL_FILL, "message": _REAL_FILL.to_json()}
        paper.journal.add("real_fills", strategy=name, **fill, **terms)
        return _book_again(paper, market, Path(account), name, date)


def paper_cash(
    account: str | Path, amount: float, day: Day | None = None, *, strategy: str | None = None
) -> StandingOrders | None:
    """Records yuan paid in, or out if negative, after the close of `day` or of the last booked one.

    Returns the new orders, or None if the day is not booked.
    """
    with open_account(account, "cash") as paper:
        name, (market, date) = paper.strategy(strategy), _session(paper, day)
        if not 0.01 <= abs(amount) <= _LARGEST:
            raise InputError(f"The amount must be from 0.01 to {_LARGEST:,.0f} yuan, in or out.")
        balances = paper.journal.read("equity", strategy=name)
        deposits = paper.journal.read("deposits", strategy=name)
        waiting = deposits["amount"][deposits["date"] > market.today].sum()
        since = balances["equity"][balances["date"] >= min(to_day(date), market.today)]
        if (left := since.min() + min(waiting, 0)) + amount <= 0:
            raise InputError(f"'{name}' has {left:,.2f} yuan of equity. Redeem less than that.")
        paper.journal.add(
            "deposits", strategy=name, date=date, amount=round(amount, 2), origin="hand"
        )
        return _book_again(paper, market, Path(account), name, date)


def _session(paper: PaperAccount, day: Day | None) -> tuple[Market, dt.date]:
    """The booked market, and `day` or else its last one."""
    if (market := paper.seen) is None:
        raise InputError("The account has booked no day yet. Run basisline paper step first.")
    date, today = to_day(market.today if day is None else day).astype(dt.date), now().date()
    if not paper.start <= date <= today:
        raise InputError(f"{date} is not between the account's start, {paper.start}, and today.")
    if not len(market.calendar.between(date, date)):
        raise InputError(f"The exchange was closed on {date}. Name a trading day.")
    return market, date


def _tradable(paper: PaperAccount, strategy: str, market: Market, day: dt.date) -> list[str]:
    codes, months = [], listed_months(to_day(day), market.calendar)
    for name in paper.experiment.traders[strategy].plan.instruments():
        is_product = market.source_of(name).table == "main"
        codes += [contract_code(name, month) for month in months] if is_product else [name]
    return codes


def _scale_of(paper: PaperAccount, market: Market, name: str, day: dt.date, price: float) -> float:
    """What turns a portfolio's `price` into the account's, be it on the file's scale or not."""
    portfolio = Portfolio.read(Path(paper.experiment.config.portfolios[name]), market)
    booked = market.series[Source("spot", name)]
    scale = scale_on(to_day(day), booked, portfolio.series(market.days))
    if scale != 1 and to_day(day) > market.today:
        raise InputError(
            f"The file of '{name}' no longer has the values that the account booked. Run "
            f"basisline paper step through {day}, which joins the two, and then record the fill."
        )
    last = market.as_of(day).spot(name)["last"][-1]
    scales = (1.0, scale, scale / portfolio.units)
    return min(scales, key=lambda one: abs(math.log(price * one / last)))


def _check_trade(
    market: Market, day: dt.date, code: str, quantity: int, price: float | None, fee: float | None
) -> None:
    if price is None or not 0 < price < math.inf:
        raise InputError("A trade needs its price, above 0.")
    if fee is not None and not 0 <= fee <= _LARGEST:
        raise InputError(f"A fee is in yuan, and 0 or more, not {fee}.")
    is_future = market.source_of(product_of(code)).table == "main"
    last = market.as_of(day).bars(product_of(code) if is_future else code)["last"][-1]
    if abs(price / last - 1) > _FARTHEST_PRICE or abs(quantity) * price > _LARGEST:
        raise InputError(
            f"{code} was near {last:g}, so {quantity:,} at {price:g} cannot be right. "
            "The quantity comes first, then the price."
        )


def _book_again(
    paper: PaperAccount, market: Market, folder: Path, strategy: str, first: dt.date
) -> StandingOrders | None:
    journal, experiment = paper.journal, paper.experiment
    if to_day(first) > market.today:
        journal.commit()
        return None
    alone = replace(experiment, traders={strategy: experiment.traders[strategy]})
    notices, _ = book_days(journal, alone, market, journal_forecasts(journal), first)
    record_notices(journal, notices)
    journal.commit()
    return issue_orders(paper, folder)
