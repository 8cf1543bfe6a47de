"""What an account tells its webhook, and when."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ....data import Language, Message
from ....data.table_formats import PRICE_DECIMALS, as_json
from ..handout.order_text import ENDED, lack_text, order_text
from ..handout.sheet import StandingOrders
from ..journal.database import Journal
from ..journal.notices import told_notices
from .address import Webhook
from .parts import split
from .posting import Poster, WebhookError

NOT_TOLD = "The webhook was not told that the step failed."
"""Begins the note that an exception gets when its message was not taken."""

_LONGEST_ERROR = 3000


@dataclass
class Messenger:
    """With no `hook`, it sends nothing."""

    hook: Webhook | None
    account: str
    language: Language = "en"
    """The account's, once that has opened."""

    def owes(self, journal: Journal, sheet: StandingOrders) -> bool:
        return bool(self.hook) and journal.last("deliveries").get("orders_entry") != sheet.entry

    def post_orders(self, journal: Journal, sheet: StandingOrders, warnings: list[Message]) -> None:
        """They are delivered once every part is taken. Until then, each step sends them all."""
        booked, sent = journal.last("days")["entry"], journal.last("deliveries").get("orders_entry")
        # A step tells of a notice once, but one whose message was refused is still to be sent.
        is_unsent = journal.read("notices")["entry"] > (sent or booked - 1)
        told = [n for n, unsent in zip(told_notices(journal), is_unsent, strict=True) if unsent]
        told += sheet.warnings + warnings
        orders = as_json(sheet.orders, decimals=PRICE_DECIMALS)
        blocks = [Message.of("chat.order_count" if orders else "chat.no_orders", count=len(orders))]
        blocks += [Message("chat.replaces")] if sent and sent >= booked else []
        blocks += [order_text(number, row) for number, row in enumerate(sheet.rows(), 1)]
        try:
            self._post(
                "orders",
                Message.of("chat.orders", session=sheet.session, entry=sheet.entry),
                blocks + _notes(told),
                id=f"{sheet.date}/{sheet.entry}",
                orders=orders,
                date=str(sheet.date),
                session=str(sheet.session),
                notices=[*map(str, told)],
            )
        except WebhookError as error:
            raise WebhookError(
                f"{error} The day is booked and its orders are in {sheet.path}. "
                "Step again to send them."
            ) from None
        journal.add("deliveries", orders_entry=sheet.entry)
        journal.commit()

    def post_stale(self, day: dt.date, lacking: list[Message], told: list[Message]) -> None:
        missing, notices = [*map(str, lacking)], [*map(str, told)]
        blocks = [lack_text(what) for what in lacking] + _notes(told)
        has_ended = any(what.code == ENDED for what in lacking)
        subject = Message.of("chat.ended" if has_ended else "chat.stale", day=day)
        try:
            self._post("stale", subject, blocks, date=str(day), missing=missing, notices=notices)
        except WebhookError as error:
            said = f"no orders, since {day} lacks {'; '.join(missing)}."
            raise WebhookError("\n".join([f"{error} Its message was: {said}", *notices])) from None

    @contextmanager
    def telling_of_failure(self) -> Iterator[None]:
        try:
            yield
        except WebhookError:
            raise
        except Exception as error:
            text = f"{type(error).__name__}: {error}"
            text = text if len(text) <= _LONGEST_ERROR else f"{text[:_LONGEST_ERROR]}…"
            try:
                self._post("failure", Message("chat.failure"), [Message.given(text)])
            except WebhookError as refusal:
                error.add_note(f"{NOT_TOLD} {refusal}")
            raise

    def _post(self, event: str, subject: Message, blocks: list[Message], **details: Any) -> None:
        if not self.hook:
            return
        bot, poster = self.hook.bot, Poster(self.hook)
        name, texts = _sendable(Path(self.account).resolve().name), [*map(self._text, blocks)]
        sender = ["Basisline", self.hook.keyword, bot.escape(name) if bot else name]
        heading = f"{' '.join(filter(None, sender))}\n{self._text(subject)}"
        if not bot:
            whole = {"account": _sendable(self.account), "text": "\n".join([heading, *texts])}
            return poster.post({"event": event, **whole, **details})
        parts = split(heading, texts, bot)
        for taken, part in enumerate(parts):
            try:
                poster.post(bot.body(part))
            except WebhookError as error:
                arrived = f" Only {taken} of its {len(parts)} parts arrived." if taken else ""
                raise WebhookError(f"{error}{arrived}") from None

    def _text(self, message: Message) -> str:
        return _sendable(message.text(self.language))


def _notes(told: list[Message]) -> list[Message]:
    return [Message.of("chat.note", text=text) for text in told]


def _sendable(text: str) -> str:
    """A path may hold bytes that are not UTF-8."""
    return text.encode(errors="replace").decode()
