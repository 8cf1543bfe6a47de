"""The notices that a paper account has issued. Older rows have only their English."""

import json
from collections.abc import Iterable

import numpy as np

from ....wording import Message
from .database import Journal

REVISED = (
    *("paper.store_revised", "paper.portfolio_revised"),
    *("paper.members_revised", "paper.member_prices_revised"),
    *("signals.input_revised", "signals.forecasts_revised"),
)
_MOST_NAMED = 5


def notices_since(journal: Journal, entry: int) -> list[Message]:
    """Those of that entry and of later ones."""
    return [_read(row.text) for row in journal.rows("notices", "entry >= :since", since=entry)]


def tonights_notices(journal: Journal) -> list[Message]:
    return notices_since(journal, journal.last("days")["entry"])


def standing_notices(journal: Journal) -> list[Message]:
    """All notices, except those about corrections that have since been applied."""
    revised = journal.last_entry("revise")
    issued = ((row.entry, _read(row.text)) for row in journal.rows("notices"))
    return [notice for entry, notice in issued if entry > revised or notice.code not in REVISED]


def record_notices(journal: Journal, notices: Iterable[Message]) -> list[Message]:
    """Adds those that are new, and returns them."""
    issued = {*map(str, standing_notices(journal))}
    new = [notice for notice in notices if str(notice) not in issued]
    journal.extend("notices", ({"text": notice.to_json()} for notice in new))
    return new


def record_step(journal: Journal, code: str, notes: Iterable[Message]) -> None:
    journal.add("steps", code=code, notes=json.dumps([note.to_json() for note in notes]))


def last_notes(journal: Journal) -> list[Message]:
    return [*map(_read, json.loads(journal.last("steps")["notes"]))]


def days_named(days: np.ndarray) -> Message | np.datetime64:
    span = Message.of("names.days", count=len(days), first=days[0], last=days[-1])
    return span if len(days) > 1 else days[0]


def some_symbols(symbols: Iterable[str]) -> Message | list[str]:
    """The first few, and how many more there are."""
    names = sorted({*symbols})
    more = Message.of("paper.and_more", first=names[:_MOST_NAMED], count=len(names) - _MOST_NAMED)
    return more if len(names) > _MOST_NAMED else names


def _read(text: str) -> Message:
    return Message.from_json(text) if text.startswith('{"_": ') else Message.given(text)
