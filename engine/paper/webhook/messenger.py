"""What an account posts to its webhook, and when."""

import datetime as dt
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ....data.table_formats import PRICE_DECIMALS, as_json
from ....wording import Language, Message, for_shell
from ..briefs.order_text import MISSING_DATA, order_text
from ..briefs.sheet import StandingOrders
from ..evening import Evening
from ..journal.database import Journal
from ..journal.notices import notices_since
from .address import Webhook
from .parts import split
from .posting import Poster, WebhookError

NOT_NOTIFIED = "The webhook was not told that the step failed."
"""Begins the note that an exception gets when its message was not taken."""

_LONGEST_ERROR = 3000


@dataclass
class Messenger:
    """With no `hook`, it sends nothing."""

    hook: Webhook | None
    account: str
    language: Language = "en"
    """The account's, once that has opened."""
    notes: list[Message] = field(default_factory=list)
    """The warnings that go with a failure."""

    def post(self, journal: Journal, evening: Evening, notices: list[Message]) -> None:
        """The orders until they are delivered, and after that any new warning; or why none."""
        if not self.hook:
            return
        if evening.missing or not (sheet := evening.orders):
            alerts, notes = evening.alerts, notices + evening.notes
            return self.post_stale(evening.date, evening.missing, alerts, notes)
        last, notes = journal.last("deliveries"), evening.notes + sheet.warnings
        warnings = [warning.to_json() for warning in evening.alerts + notes]
        if last.get("orders_entry") != sheet.entry:
            # A step reports a notice once, but one whose message was refused is still to be sent.
            since = last["entry"] + 1 if last else journal.last("days")["entry"]
            self._post_orders(sheet, evening, notices_since(journal, since) + notes)
        elif {*warnings} - {*json.loads(last["warnings"])}:
            subject = Message.of("chat.warnings", session=sheet.session, entry=sheet.entry)
            details = {
                "date": str(sheet.date),
                "notices": [*map(Message.text, evening.alerts + notes)],
            }
            self._post("warnings", subject, evening.alerts + _notes(notes), **details)
        else:
            return
        journal.add("deliveries", orders_entry=sheet.entry, warnings=json.dumps(warnings))
        journal.commit()

    def post_stale(
        self, day: dt.date, causes: list[Message], alerts: list[Message], notes: list[Message]
    ) -> None:
        missing, notices = [*map(Message.text, causes)], [*map(Message.text, alerts + notes)]
        is_data = all(what.code in MISSING_DATA for what in causes)
        subject = Message.of("chat.stale" if is_data else "chat.stopped", day=day)
        blocks = alerts + _notes(notes)
        try:
            self._post("stale", subject, blocks, date=str(day), missing=missing, notices=notices)
        except WebhookError as error:
            said = f"{error} Its message was: no orders after {day}."
            raise WebhookError("\n".join([said, *notices])) from None

    def _post_orders(self, sheet: StandingOrders, evening: Evening, notes: list[Message]) -> None:
        """They are delivered once every part is taken. Until then, each step sends them all."""
        orders = as_json(sheet.orders, decimals=PRICE_DECIMALS)
        blocks = [*evening.alerts]
        blocks += [Message("chat.replaces"), *sheet.change_texts()] if sheet.changes else []
        blocks += [
            Message.of("chat.order_count" if orders else "chat.no_orders", count=len(orders))
        ]
        blocks += [order_text(number, row) for number, row in enumerate(sheet.rows(), 1)]
        try:
            self._post(
                "orders",
                Message.of("chat.orders", session=sheet.session, entry=sheet.entry),
                blocks + _notes(notes),
                id=f"{sheet.date}/{sheet.entry}",
                orders=orders,
                changes=as_json(sheet.change_table(), decimals=PRICE_DECIMALS),
                transfers=evening.transfers,
                date=str(sheet.date),
                session=str(sheet.session),
                notices=[*map(Message.text, evening.alerts + notes)],
            )
        except WebhookError as error:
            raise WebhookError(
                f"{error} The day is booked and its orders are in {sheet.path}. "
                "Step again to send them."
            ) from None

    @contextmanager
    def reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except WebhookError:
            raise
        except Exception as error:
            text = for_shell(f"{type(error).__name__}: {error}")
            text = text if len(text) <= _LONGEST_ERROR else f"{text[:_LONGEST_ERROR]}…"
            try:
                self._post(
                    "failure", Message("chat.failure"), [Message.given(text), *_notes(self.notes)]
                )
            except WebhookError as refusal:
                error.add_note(f"{NOT_NOTIFIED} {refusal}")
            raise

    def _post(self, event: str, subject: Message, blocks: list[Message], **details: Any) -> None:
        if not self.hook:
            return
        bot, poster = self.hook.bot, Poster(self.hook)
        name, texts = _sendable(Path(self.account).resolve().name), [*map(self._text, blocks)]
        sender = ["Basisline", self.hook.keyword, bot.escape(name) if bot else name]
        heading = f"{' '.join(filter(None, sender))}\n{self._text(subject)}"
        if not bot:
            payload = {"account": _sendable(self.account), "text": "\n".join([heading, *texts])}
            return poster.post({"event": event, **payload, **details})
        parts = split(heading, texts, bot)
        for taken, part in enumerate(parts):
            try:
                poster.post(bot.body(part))
            except WebhookError as error:
                arrived = f" Only {taken} of its {len(parts)} parts arrived." if taken else ""
                raise WebhookError(f"{error}{arrived}") from None

    def _text(self, message: Message) -> str:
        return _sendable(message.text(self.language))


def _notes(notes: list[Message]) -> list[Message]:
    return [Message.of("chat.note", text=text) for text in notes]


def _sendable(text: str) -> str:
    """A path may hold bytes that are not UTF-8."""
    return text.encode(errors="replace").decode()
