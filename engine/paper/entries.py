"""What a user types into a paper account: real fills, subscriptions and redemptions."""

import datetime as dt
import math
from pathlib import Path
from typing import NoReturn

from ...data import InputError, Market, Source
from ...data.exchange.calendar import Day, to_day
from ...data.frames import tabular
from ...data.funds.portfolio import Portfolio
from ..accounting.fill_checks import is_contract
from ..accounting.records import Fill
from .account import PaperAccount, open_account
from .finality import latest_session
from .journal.portfolios import scale_on
from .journal.real_book import REAL_FILL
from .orders import StandingOrders
from .real_fills import RealBook
from .typed_codes import instrument_code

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
    """Record a real trade, in place of that day's simulated ones in the instrument.

    Parameters
    ----------
    account : str or Path
        The account's folder.
    day : date or str
        The day of the trade.
    instrument : str
        A contract, or a holding's symbol.
    quantity : int
        Lots or units. It is negative for a sale, and 0 if nothing traded.
    price : float, optional
        It is needed unless `quantity` is 0, and must lie within the day's range.
    fee : float, optional
        The total, in the account's currency. By default, the standard fee.
    strategy : str, optional
        The strategy that traded. By default, the config's `report.strategy`.
    replaces : bool, default False
        Discard the trades already recorded for this instrument and day. Otherwise they add up.
    again : bool, default False
        Record it although an identical trade exists, which is otherwise refused.

    Returns
    -------
    StandingOrders or None
        The new order sheet, or None if the trade counts only in a later one.

    Examples
    --------
    >>> sheet = paper_fill("practice", "2023-11-14", "IF2311", 0)  # the order did not fill
    >>> paper_status("practice").shortfalls["real"].tolist()
    [0]
    """
    with open_account(account, "fill") as paper:
        book, (market, date) = RealBook(paper, strategy), _session(paper, day)
        is_portfolio = instrument in paper.experiment.config.portfolios
        code = instrument_code(instrument, paper.experiment, book.strategy, market, date)
        if quantity:
            _check_figures(quantity, price, fee)
        if is_portfolio and quantity and price:
            scale = _scale_of(paper, market, code, date, price)
            quantity, price = round(quantity / scale), price * scale
        if is_contract(code, book.rules) and date > paper.start and date in book.stated_days():
            raise InputError(
                f"The futures of {date} are booked from the broker's statement. If that was "
                "wrong, import a corrected one."
            )
        earlier = [(row.date, row.instrument, row.quantity, row.price) for row in book.fills()]
        is_repeated = (date, code, quantity, price) in earlier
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
    """Record a subscription or a redemption.

    Parameters
    ----------
    account
        The account's folder.
    amount
        In the account's currency, and negative for a redemption.
    day
        It counts after this close. By default, that of the latest session to have opened.
    strategy
        Whose it is. By default, the one that the report leads with.
    again
        It is a second one. Without this, the same amount as is already recorded is refused.

    Returns
    -------
    StandingOrders or None
        The new orders, or None if it counts only in a later sheet.

    Examples
    --------
    >>> sheet = paper_cash("practice", -5_000_000, "2023-11-14")
    >>> float(paper_status("practice").balances["deposits"].sum())
    -5000000.0
    """
    with open_account(account, "cash") as paper:
        book, date = RealBook(paper, strategy), _session(paper, day)[1]
        if not 0.01 <= abs(amount) <= _LARGEST:
            raise InputError(f"The amount must be from 0.01 to {_LARGEST:,.0f}, in or out.")
        amount = paper.journal.spec.round_cash(amount)
        deposits = book.rows("deposits")
        booked = paper.booked_through
        # A command that is repeated after the open would take another day.
        since = booked if day is None else date
        if not again and any(r.amount == amount and since <= r.date <= date for r in deposits):
            _refuse_repeat(book, f"{amount:+,.2f} on {date}")
        waiting = sum(row.amount for row in deposits if row.date > booked)
        least = min(row.equity for row in book.rows("equity") if row.date >= min(date, booked))
        if (left := least + min(waiting, 0)) + amount <= 0:
            raise InputError(f"'{book.strategy}' has {left:,.2f} of equity. Redeem less than that.")
        paper.journal.add("deposits", strategy=book.strategy, date=date, amount=amount)
        return book.commit([date])


def _session(paper: PaperAccount, day: Day | None) -> tuple[Market, dt.date]:
    """The booked market, and `day` or else the latest session to have opened."""
    if (market := paper.seen) is None:
        raise InputError("The account has booked no day yet. Run `paper_step()` first.")
    date = latest_session(paper) if day is None else to_day(day).astype(dt.date)
    if not paper.start <= date <= paper.journal.clock.today():
        raise InputError(f"{date} is not between the account's start, {paper.start}, and today.")
    if not len(market.calendar.between(date, date)):
        raise InputError(f"The exchange was closed on {date}. Name a trading day.")
    return market, date


def _scale_of(paper: PaperAccount, market: Market, name: str, day: dt.date, price: float) -> float:
    """What turns a portfolio's `price` into the account's, be it on the file's scale or not."""
    portfolio = Portfolio.read(tabular(paper.experiment.config.portfolios[name]), market)
    booked = market.series[Source("spot", name)]
    scale = scale_on(to_day(day), booked, portfolio.series(market.days))
    if scale != 1 and to_day(day) > market.today:
        raise InputError(
            f"The file of '{name}' no longer has the values that the account booked. Run "
            f"`paper_step()` through {day}, which joins the two, and then record the fill."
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
        raise InputError(f"A fee is an amount of 0 or more, not {fee}.")


def _refuse_repeat(book: RealBook, what: str) -> NoReturn:
    """It may have been killed before it wrote its files, so those are written."""
    book.commit([])
    raise InputError(
        f"{what} is already recorded, so nothing was changed. If there were two, add `again=True`."
    )
