"""The evening's brief: one page for a phone, in each language."""

import math
from collections.abc import Iterator
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from ....data import InputError, Market, Source
from ....data.exchange.contracts import product_of
from ....models import BASELINE
from ....wording import LANGUAGES, Message, label
from ...carry_sheet import listed_carries
from ..account import PaperAccount
from ..evening import Evening
from ..journal.notices import tonights_notices
from ..night import Night
from .order_text import price_text, trade_text, venue_text, when_text
from .sheet import Row

_ROLLS = ("events.roll_to", "events.roll_from")


class Batch(NamedTuple):
    """Consecutive orders with one reason and one time. A roll's pairs are one batch."""

    when: Message
    reason: Message
    rows: list[Row]


class Book(NamedTuple):
    night: Night
    batches: list[Batch]
    profit_today: float
    profit: float


class Contract(NamedTuple):
    code: str
    days_left: int
    close: float
    basis: float
    carry: float
    """Annualized, as a fraction."""


def brief_pages(paper: PaperAccount, evening: Evening) -> dict[str, bytes]:
    """The brief's HTML, by language."""
    journal, market, sheet = paper.journal, paper.seen, evening.sheet
    books = sorted(_books(paper, evening), key=lambda b: b.night.strategy != paper.strategy(None))
    is_booked = bool(market and evening.date == paper.booked_through)
    notes = [*evening.notes, *(sheet.warnings if sheet else ())]
    notes += tonights_notices(journal) if market else []
    changes = evening.orders.change_texts() if evening.orders else ()
    content = {
        "account": paper.name,
        "title": paper.title,
        "evening": evening,
        "booked": paper.booked_through,
        "is_synthetic": bool(market and market.synthetic),
        "notes": notes,
        "cancelled": [text for text in changes if text.code == "sheet.to_cancel"],
        "actions": {change.order_id: change.action for change in sheet.changes} if sheet else {},
        "books": books,
        "contracts": [*_contracts(paper, market, books)] if market and is_booked else [],
        "forecast": _forecast(paper) if is_booked else None,
    }
    return {
        language: _template()
        .render(
            content,
            language=language,
            say=partial(_say, language),
            named=partial(label, language=language),
        )
        .encode(errors="replace")
        for language in LANGUAGES
    }


@cache
def _template() -> Template:
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"figure": _figure, "trade": trade_text, "price": price_text}
    pages.filters["venue"], pages.tests["known"] = venue_text, math.isfinite
    return pages.get_template("phone.html")


def _say(language: str, what: str | Message, /, **values: Any) -> str:
    message = what if isinstance(what, Message) else Message.of(f"brief.{what}", **values)
    return message.text(language)


def _figure(value: float, style: str = ",.0f") -> str:
    """No sign on what rounds to nothing."""
    if not math.isfinite(value):
        return "\N{EN DASH}"
    text = format(value, style)
    return text if text.strip("+-0.%") else text.lstrip("+-")


def _books(paper: PaperAccount, evening: Evening) -> Iterator[Book]:
    orders = evening.sheet.rows() if evening.sheet else []
    for night in evening.nights:
        profits = [
            sum(cell for cell in vars(row).values() if isinstance(cell, float))
            for row in paper.journal.rows("profit", strategy=night.strategy)
        ]
        strategy_orders = (order for order in orders if order["strategy"] == night.strategy)
        batches = [Batch(*key, [*rows]) for key, rows in groupby(strategy_orders, _batch_of)]
        yield Book(night, batches, profits[-1], sum(profits))


def _batch_of(order: Row) -> tuple[Message, Message]:
    reason = order["reason"]
    if reason.code in _ROLLS:
        pair = order["instrument"], reason.values["contract"]
        old, new = pair if reason.code == _ROLLS[0] else reversed(pair)
        reason = Message.of("brief.roll", old=old, new=new)
    return when_text(order), reason


def _forecast(paper: PaperAccount) -> Any:
    """The first model's, at its nearest horizon."""
    config = paper.experiment.config
    rows = paper.journal.rows("forecasts", origin=paper.booked_through, subject=config.spot)
    for model in (*(name for name in config.models if name != BASELINE), BASELINE):
        if model_rows := [row for row in reversed(rows) if row.model == model]:
            return min(model_rows, key=lambda row: row.horizon)
    return None


def _contracts(paper: PaperAccount, market: Market, books: list[Book]) -> Iterator[Contract]:
    """Those listed in each product that is traded. Carry is NaN without the dividends."""
    experiment = paper.experiment
    names = [
        name for strategy in experiment.strategies.values() for name in strategy.plan.instruments()
    ]
    names += [product_of(held.instrument) for book in books for held in book.night.futures]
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
            yield Contract(str(row["contract"]), left, row["close"], basis, carry)
