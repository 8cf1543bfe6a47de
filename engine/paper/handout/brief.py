"""What an evening's brief says. It reads only the last day's rows where it can."""

import datetime as dt
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ....data import InputError, Market, Message, Source
from ....models import YARDSTICK
from ...accounting.account import Account
from ...accounting.instruments import Instruments
from ...carry_sheet import listed_carries
from ...execution.admission import Admission
from ...trading.forecast_book import ForecastBook
from ...trading.idleness import ONGOING
from ..account import PaperAccount
from ..journal.notices import last_notes, told_notices
from .order_text import terms_text, trade_text
from .sheet import Row, StandingOrders, waits

_ALIKE = ("instrument", "side", "effect", "type", "price", "stop_price", "reason")


class Trade(NamedTuple):
    """The rows that make up one order."""

    side: str
    what: Message
    terms: Message
    reason: Message
    rows: list[Row]


class Book(NamedTuple):
    """One strategy's account. Amounts are in yuan, and NaN is unknown."""

    name: str
    trades: list[Trade]
    positions: list[tuple[str, int]]
    """Of futures."""
    equity: float
    profit_today: float
    profit: float
    holding: float
    ratio: float
    """The short futures' value over the holding's."""
    margin: float
    margin_after: float
    """Once the orders have filled, at tonight's prices."""
    cash: float
    cash_needed: float


class Contract(NamedTuple):
    code: str
    days_left: int
    close: float
    basis: float
    carry_pct: float


@dataclass(frozen=True)
class Evening:
    title: str
    date: dt.date
    session: dt.date
    warnings: Sequence[Message]
    entry: int | None = None
    """The list's number; None if the data gave no orders."""
    books: list[Book] = field(default_factory=list)
    """The leading one first."""
    contracts: list[Contract] = field(default_factory=list)
    spot: str = ""
    forecasts: dict[str, list[Any]] = field(default_factory=dict)
    """By model, its rows of the forecast table."""


def evening_of(paper: PaperAccount, sheet: StandingOrders, warnings: list[Message]) -> Evening:
    journal, config, market = paper.journal, paper.experiment.config, paper.seen
    assert market is not None
    lead = paper.strategy(None)
    books = sorted(_books(paper, sheet, market), key=lambda book: book.name != lead)
    lacking = {book.name: book.cash_needed - book.cash for book in books}
    is_new = journal.read("notices")["entry"] >= journal.last("days")["entry"]
    told = [
        *(Message.of("cash.short", strategy=k, amount=v) for k, v in lacking.items() if v > 0),
        *([Message("brief.synthetic")] if market.synthetic else []),
        *warnings,
        *(notice for notice, new in zip(told_notices(journal), is_new, strict=True) if new),
        *(note for note in last_notes(journal) if note.code in ONGOING),
    ]
    rows = journal.read("forecasts", origin=str(sheet.date), subject=config.spot)
    names = [name for name in config.models if name != YARDSTICK and name in {*rows["model"]}]
    models = {name: [*rows[rows["model"] == name].itertuples()] for name in names or [YARDSTICK]}
    return Evening(
        title=config.title,
        date=sheet.date,
        session=sheet.session,
        warnings=[*{str(one): one for one in told}.values()],
        entry=sheet.entry,
        books=books,
        contracts=[*_contracts(paper, market, books)],
        spot=config.spot,
        forecasts={name: own for name, own in models.items() if own},
    )


def _books(paper: PaperAccount, sheet: StandingOrders, market: Market) -> Iterator[Book]:
    journal, day, rows = paper.journal, str(sheet.date), sheet.rows()
    equity, exposure, held = (
        journal.read(table, date=day).drop(columns="entry")
        for table in ("equity", "exposure", "positions")
    )
    profits = journal.read("profit").drop(columns="entry").set_index(["strategy", "date"])
    profits = profits.sum(axis="columns").groupby("strategy")
    today, in_all = profits.last(), profits.sum()
    held = held.loc[[not market.has(Source("spot", code)) for code in held["instrument"]]]
    for row in equity.merge(exposure).to_dict("records"):
        name, holding = row["strategy"], row["holding_value"]
        own: pd.DataFrame = held[held["strategy"] == name]
        positions = dict(zip(own["instrument"], own["quantity"], strict=True))
        orders = [order for order in rows if order["strategy"] == name]
        yield Book(
            name=name,
            trades=_trades(orders),
            positions=[*positions.items()],
            margin_after=_margin_after(paper, market, positions, orders),
            profit_today=today[name],
            profit=in_all[name],
            holding=holding,
            ratio=-row["futures_value"] / holding if holding > 0 else math.nan,
            **{key: row[key] for key in ("equity", "margin", "cash", "cash_needed")},
        )


def _margin_after(
    paper: PaperAccount, market: Market, held: dict[str, int], orders: list[Row]
) -> float:
    """NaN if no futures are ordered, but for those that wait."""
    if not (orders := [order for order in orders if order["flag"] and not waits(order)]):
        return math.nan
    lots, instruments = Counter(held), Instruments(market, paper.experiment.rules)
    for order in orders:
        lots[order["instrument"]] += order["lots"] if order["side"] == "buy" else -order["lots"]
    terms = paper.experiment.config.account
    moves = ForecastBook(pd.DataFrame()).moves(instruments, YARDSTICK)
    account = Account(instruments, terms, market.today.astype(dt.date), moves)
    prices, futures = Admission(account), [*map(instruments.future, lots)]
    values = [
        (one, lots[one.code] * one.multiplier * prices.last_prices(one)[1]) for one in futures
    ]
    return account.margin_on(values, market.tomorrow.astype(dt.date))


def _trades(orders: list[Row]) -> list[Trade]:
    alike = defaultdict[tuple, list[Row]](list)
    for order in orders:
        alike[tuple(order[name] for name in _ALIKE)].append(order)
    trades = []
    for first, *rest in alike.values():
        sums = {k: first[k] and first[k] + sum(row[k] for row in rest) for k in ("lots", "amount")}
        words = trade_text({**first, **sums}), terms_text(first), first["reason"]
        trades.append(Trade(first["side"], *words, [first, *rest]))
    return trades


def _contracts(paper: PaperAccount, market: Market, books: list[Book]) -> Iterator[Contract]:
    """Those listed in each product that is traded. Carry is NaN without the dividends."""
    experiment = paper.experiment
    names = [name for one in experiment.traders.values() for name in one.plan.instruments()]
    names += [code[:-4] for book in books for code, _ in book.positions]
    for product in dict.fromkeys(name for name in names if market.has(Source("futures", name))):
        listed, index = market.listed(product), experiment.rules.product(product).index
        if not market.has(Source("spot", index)):
            continue
        try:
            carries = listed_carries(market, product, index)
        except InputError:
            carries = np.full(len(listed), np.nan)
        for row, carry in zip(listed, carries, strict=True):
            left = int((row["expiry"] - market.today).astype(int))
            basis = row["close"] - market.spot(index)["close"][-1]
            yield Contract(str(row["contract"]), left, row["close"], basis, 100 * carry)
