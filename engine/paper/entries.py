"""What a user types into a paper account: real fills, subscriptions and redemptions."""

import datetime as dt
import math
from pathlib import Path
from typing import NoReturn

import pandas as pd

from ...data import Day, InputError, Market, Source, to_day
from ...data.exchange.codes import normal_code
from ...data.funds.portfolio import Portfolio
from ..accounting.plausibility import is_contract
from ..accounting.records import Fill
from .account import PaperAccount, open_account
from .journal.database import now
from .journal.portfolios import scale_on
from .journal.real_book import REAL_FILL, REPEATED, STATED, TYPED
from .orders import StandingOrders
from .real_fills import RealBook

_LARGEST = 1e13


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
    again: bool = False,
) -> StandingOrders | None:
    """Records a real trade, in place of that day's simulated ones in the instrument.

    `quantity` is signed; 0 says that nothing traded. Real trades of one day add up, unless this
    one `replaces` those recorded before. One that is the same as an earlier one is refused, unless
    it was traded `again`. Returns the new orders, or None if the day is not booked.
    """
    with open_account(account, "fill") as paper:
        book, (market, date) = RealBook(paper, strategy, account), _session(paper, day)
        is_portfolio = instrument in paper.experiment.config.portfolios
        code = instrument if is_portfolio else normal_code(instrument) or instrument
        if quantity:
            _check_figures(quantity, price, fee)
        if is_portfolio and quantity and price:
            scale = _scale_of(paper, market, code, date, price)
            quantity, price = round(quantity / scale), price * scale
        if is_contract(code, book.rules) and pd.Timestamp(date) in {
            *book.read("stated_days")["date"]
        }:
            raise InputError(
                f"The futures of {date} are booked from the broker's statement. If that was "
                "wrong, import a corrected one."
            )
        earlier = book.fills()[["date", "instrument", "quantity", "price"]]
        is_repeated = (earlier == [pd.Timestamp(date), code, quantity, price]).all(axis=1).any()
        if quantity and is_repeated and not (again or replaces):
            _refuse_repeat(book, f"{quantity:+,} {code} at {price:g} on {date}")
        paid, charged = (math.nan if figure is None else figure for figure in (price, fee))
        book.record([Fill(date, code, "close", quantity, paid, charged, REAL_FILL)], replaces)
        return book.commit([date])


def paper_cash(
    account: str | Path,
    amount: float,
    day: Day | None = None,
    *,
    strategy: str | None = None,
    again: bool = False,
) -> StandingOrders | None:
    """Records yuan paid in, or out if negative, after the close of `day` or of the last booked one.

    The same amount as the day already has is refused, unless it was paid `again`. Returns the new
    orders, or None if the day is not booked.
    """
    with open_account(account, "cash") as paper:
        book, (market, date) = RealBook(paper, strategy, account), _session(paper, day)
        if not 0.01 <= abs(amount) <= _LARGEST:
            raise InputError(f"The amount must be from 0.01 to {_LARGEST:,.0f} yuan, in or out.")
        amount, balances, deposits = round(amount, 2), book.read("equity"), book.read("deposits")
        alike = deposits[deposits["amount"] == amount]
        is_stated_next = (alike["origin"] == STATED) & (
            alike["date"] == market.calendar.shift(to_day(date), 1)
        )
        if ((alike["date"] == to_day(date)) | is_stated_next).any() and not again:
            _refuse_repeat(book, f"{amount:+,.2f} yuan on {date}")
        waiting = deposits["amount"][deposits["date"] > market.today].sum()
        since = balances["equity"][balances["date"] >= min(to_day(date), market.today)]
        if (left := since.min() + min(waiting, 0)) + amount <= 0:
            raise InputError(
                f"'{book.strategy}' has {left:,.2f} yuan of equity. Redeem less than that."
            )
        row = {"date": date, "amount": amount, "origin": REPEATED if again else TYPED}
        paper.journal.add("deposits", strategy=book.strategy, **row)
        return book.commit([date])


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


def _check_figures(quantity: int, price: float | None, fee: float | None) -> None:
    if price is None or not 0 < price < math.inf:
        raise InputError("A trade needs its price, above 0.")
    if not abs(quantity) <= _LARGEST or quantity % 1:
        raise InputError(f"A quantity is a whole number, of {_LARGEST:,.0f} at most.")
    if fee is not None and not 0 <= fee <= _LARGEST:
        raise InputError(f"A fee is in yuan, and 0 or more, not {fee}.")


def _refuse_repeat(book: RealBook, what: str) -> NoReturn:
    book.make_good()
    raise InputError(
        f"{what} is already recorded, so nothing was changed. If there were two, add --again."
    )
