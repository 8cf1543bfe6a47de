"""The brief as HTML. It is built as a tree, since a template engine would slow each step."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

from ....data import Message
from ....data.wording.labels import label
from .brief import Book, Evening, Trade

Part = Element | str
_MOST_IDS = 6
_TONES = {"+": "gain", "-": "loss"}


def brief_page(evening: Evening, language: str) -> bytes:
    head = _tag(
        "head",
        Element("meta", charset="utf-8"),
        Element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        Element("meta", name="format-detection", content="telephone=no"),
        _tag("title", f"{evening.session} {label(evening.title, language)}"),
        _tag("style", Path(__file__).with_name("phone.css").read_text("utf-8")),
    )
    page = Element("html", lang=language)
    page.extend([head, _tag("body", *_Writer(language).body(evening))])
    return f"<!DOCTYPE html>\n{tostring(page, 'unicode', method='html')}\n".encode(errors="replace")


class _Writer:
    def __init__(self, language: str) -> None:
        self._language = language

    def body(self, evening: Evening) -> Iterator[Element]:
        say, books, named = self._say, evening.books, partial(label, language=self._language)
        heading, dated = ("heading", "decided") if books else ("stale", "incomplete")
        yield _tag("h1", say(heading, session=evening.session))
        yield _tag("p", named(evening.title))
        yield _tag("p.aside", say(dated, date=evening.date, entry=evening.entry))
        yield from (_tag("p.warning", say(warning)) for warning in evening.warnings)
        if not books:
            return
        yield _tag("h2", say("orders", strategy=named(books[0].name)))
        yield from self._orders(books[0])
        yield _tag("h2", say("account"))
        yield from self._figures(books[0])
        if books[0].positions:
            yield _tag("p.aside", say("cash_note"))
        if evening.contracts:
            yield from self._carry(evening)
        for number, (model, rows) in enumerate(evening.forecasts.items()):
            if number:
                yield _tag("details", _tag("summary", named(model)), self._forecasts(rows))
                continue
            yield _tag("h2", say("forecasts", spot=evening.spot))
            yield _tag("p.aside", say("from_close", model=named(model), last=rows[0].last))
            yield self._forecasts(rows)
        if len(books) > 1:
            yield _tag("h2", say("others"))
        for book in books[1:]:
            words = say("summary", strategy=named(book.name), count=len(book.trades))
            summary = _tag("summary", words, " ", _signed(book.profit_today))
            yield _tag("details", summary, *self._orders(book), *self._figures(book))

    def _orders(self, book: Book) -> list[Element]:
        return [*map(self._order, book.trades)] or [_tag("p", self._say("nothing"))]

    def _order(self, trade: Trade) -> Element:
        say, size = self._say, " \N{MULTIPLICATION SIGN}{lots:,}" * (len(trade.rows) > 1)
        ids = [("{order_id}" + size).format_map(row) for row in trade.rows]
        if len(ids) > _MOST_IDS:
            first, last = (trade.rows[at]["order_id"] for at in (0, -1))
            ids = [say("many_rows", count=len(ids), first=first, last=last)]
        return _tag(
            f"div.order.{trade.side}",
            _tag("b", say(trade.what)),
            _tag("p", say(trade.terms)),
            _tag("p", say("why", reason=trade.reason)),
            _tag("p.aside", *_items(ids)),
        )

    def _figures(self, book: Book) -> Iterator[Element]:
        say, cells = self._say, dict[str, Part]()
        cells |= {"profit_today": _signed(book.profit_today), "profit": _signed(book.profit)}
        cells |= {"equity": _figure(book.equity), "cash": _figure(book.cash)}
        if book.positions:
            cells |= {"margin": _figure(book.margin), "cash_needed": _figure(book.cash_needed)}
        if book.holding:
            cells |= {"holding": _figure(book.holding), "ratio": _figure(book.ratio, ".2f")}
        if math.isfinite(book.margin_after):
            cells["margin_after"] = _figure(book.margin_after)
        pairs = (_tag("div", _tag("dt", say(k)), _tag("dd", cell)) for k, cell in cells.items())
        yield _tag("dl", *pairs)
        held = [
            say("long" if lots > 0 else "short", contract=code, lots=abs(lots))
            for code, lots in book.positions
        ]
        if held:
            yield _tag("p", say("futures"), " ", *_items(held))

    def _carry(self, evening: Evening) -> Iterator[Element]:
        held = dict(evening.books[0].positions)
        rows = [
            (
                _tag("b", one.code) if one.code in held else one.code,
                *(str(one.days_left), _figure(one.close, ",.1f"), _figure(one.basis, "+.1f")),
                _figure(one.carry_pct / 100, "+.1%"),
            )
            for one in evening.contracts
        ]
        yield _tag("h2", self._say("carry"))
        yield self._table(("contract", "days_left", "close", "basis", "carry_pct"), rows)
        yield _tag("p.aside", self._say("carry_note"))

    def _forecasts(self, rows: list[Any]) -> Element:
        style = ".3f" if rows[0].last < 100 else ".0f"

        def interval(low: float, high: float) -> str:
            ends = (_figure(end, style) for end in (low, high))
            return "\N{EN DASH}".join(ends) if math.isfinite(low) else _figure(low)

        cells = [
            (
                f"{row.target_date:%m-%d}",
                *(_figure(row.forecast, style), _signed(row.forecast / row.last - 1, "+.1%")),
                *(interval(row.lo80, row.hi80), interval(row.lo95, row.hi95)),
            )
            for row in rows
        ]
        return self._table(("target", "forecast", "change", "interval80", "interval95"), cells)

    def _table(self, headings: Iterable[str], rows: Iterable[Iterable[Part]]) -> Element:
        head = _tag("tr", *(_tag("th", self._say(name)) for name in headings))
        return _tag("table", head, *(_tag("tr", *(_tag("td", c) for c in row)) for row in rows))

    def _say(self, what: str | Message, /, **values: Any) -> str:
        message = what if isinstance(what, Message) else Message.of(f"brief.{what}", **values)
        return message.text(self._language)


def _tag(selector: str, *parts: Part) -> Element:
    """`selector` is a tag with its classes, as in CSS. Text is escaped when the page is written."""
    name, *classes = selector.split(".")
    element = Element(name, {"class": " ".join(classes)} if classes else {})
    for part in parts:
        if not isinstance(part, str):
            element.append(part)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + part
        else:
            element.text = (element.text or "") + part
    return element


def _items(texts: Iterable[str]) -> list[Part]:
    return [part for text in texts for part in (_tag("span.item", text), " ")]


def _signed(value: float, style: str = "+,.0f") -> Part:
    text = _figure(value, style)
    return _tag(f"span.{_TONES[text[0]]}", text) if text[0] in _TONES else text


def _figure(value: float, style: str = ",.0f") -> str:
    """No sign on what rounds to nothing."""
    if not math.isfinite(value):
        return "\N{EN DASH}"
    text = format(value, style)
    return text if text.strip("+-0.%") else text.lstrip("+-")
