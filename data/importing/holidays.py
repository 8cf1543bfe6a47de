"""Sets a store's calendar: its exchange, and a user's own list of holidays."""

import datetime as dt
import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from ..errors import InputError
from ..exchange.calendar import Calendar, CalendarSettings
from ..exchange.rules import checked_spec
from ..reading.columns import parse_column, refuse_months
from ..reading.dates_numbers import is_date
from ..reading.lines import lines_of
from ..reading.sheets import Sheet, open_sheets
from ..store import Store
from ..tables import TABLES
from ..text import normalize_text

_OPEN = re.compile(r"(?<![a-z-])open(?![a-z])|开市")
_CLOSED = re.compile(r"(?<![a-z])(?:closed|shut)|[休闭停]市")
_NOT_OPEN = re.compile(
    r"(?:\bnot|n['\u2019]t|\bnever|\bnon?)[ -](?:be )?open|[不未非停][再予 ]?开市"
)
_NOT_CLOSED = re.compile(r"\bnot closed|不休市")
# Beside `open`, these deny it or speak of another day.
_AMBIGUOUS = re.compile(
    r"\b(?:no|not|false|again|on|next|after|from|until)\b|open\W+0|[?不否后起至]|恢复|次日|[月号]"
)
_REOPENS = re.compile(r"reopen|(?<!not )open|恢复")
_FLAG = re.compile(r"is_?(?:open|trad\w+)|open\??|是否\w*(?:开市|交易)\w*")


def set_calendar(
    store: str | Path,
    name: str | None = None,
    holidays: str | Path | None = None,
    through: dt.date | None = None,
    *,
    clear_holidays: bool = False,
) -> Calendar:
    """Change a store's market or its holidays. Whatever is not given is kept.

    Parameters
    ----------
    store : str or Path
        The store's folder.
    name : str, optional
        `"XSHG"`, `"XNYS"`, another calendar, or a market's TOML file. A new market starts with no
        holidays of yours.
    holidays : str or Path, optional
        A file with one closed day a line, or a day and the word `open`. It replaces the last one.
    through : datetime.date, optional
        The last day that the file covers in full.
    clear_holidays : bool, default False
        Remove the holidays that you added.

    Returns
    -------
    Calendar
        The store's new calendar.

    Examples
    --------
    >>> set_calendar("london", "XLON").name
    'XLON'
    """
    target = Store(store)
    changes: dict[str, object] = {"through": through} if through else {}
    if holidays is not None:
        changes = {**_read_holidays(Path(holidays)), "through": through}
    elif clear_holidays:
        changes = {"closed": (), "open": (), "through": through}
    with target.lock():
        settings = target.calendar_settings()
        if name:
            is_same = (spec := checked_spec(name)).name == settings.spec.name
            settings = (settings if is_same else CalendarSettings()).model_copy(
                update={"name": spec.reference}
            )
        settings = CalendarSettings.parse(settings.model_dump() | changes)
        if through and not settings.closed:
            raise InputError(
                "`through=` says how far a list of holidays goes. Add `holidays=FILE`."
            )
        target.write({}, settings)
    return settings.build()


def _read_holidays(path: Path) -> dict[str, list[dt.date]]:
    days: dict[str, list[dt.date]] = {"closed": [], "open": []}
    for sheet in open_sheets(path):
        found = [*_entries(sheet)]
        texts = pd.Series([x[1] for x in found], [x[0] for x in found], str, "date")
        refuse_months(sheet.name, texts, "a holiday is a day")
        parsed = parse_column(sheet.name, texts, TABLES["rates"])
        for day, (_, _, state) in zip(parsed, found, strict=True):
            days[state].append(day.date())
    if not any(days.values()):
        raise InputError(
            f"{path} holds no dates, so the store's list was kept. Put one day on each line, or "
            "empty the list with `clear_holidays=True`."
        )
    if both := set(days["open"]) & set(days["closed"]):
        raise InputError(f"{path} has {min(both)} as both open and closed. Keep one.")
    return {state: sorted(set(dates)) for state, dates in days.items()}


def _entries(sheet: Sheet) -> Iterator[tuple[int, str, str]]:
    """Each day's line, its date as written, and whether it is `open` or `closed`."""
    for line in lines_of([sheet]):
        words = [word for cell in line.cells.values() for word in _parts(cell)]
        if words[0].startswith("#"):
            continue
        dates = [*filter(is_date, words)] or [word for word in words if word[0].isdigit()][:1]
        if not dates:
            if len(words) > 1 and any(_FLAG.fullmatch(normalize_text(word)) for word in words):
                raise InputError(
                    f"{line}: this looks like a full calendar, with a flag for each day. List only "
                    "the closed days."
                )
            continue
        remark = " ".join(word for word in words if word != dates[0])
        state = _state(normalize_text(remark))
        # A second date may be the day on which a closed market opens again.
        reopens = state == "closed" and _REOPENS.search(
            normalize_text(remark).partition(normalize_text(dates[-1]))[0]
        )
        if len(dates) > (2 if reopens else 1):
            raise InputError(f"{line}: put each day on its own line.")
        if not state:
            raise InputError(
                f"{line}: '{remark}' does not make clear whether {dates[0]} is open. Write just "
                "open or closed after the date."
            )
        yield line.number, dates[0], state


def _state(remark: str) -> str | None:
    """A day is open only if its remark plainly says so. None if that can be read both ways."""
    remark = _NOT_CLOSED.sub(" open ", _NOT_OPEN.sub(" closed ", remark.partition("#")[0]))
    opens, closes = _OPEN.search(remark), _CLOSED.search(remark)
    if closes and (not opens or closes.start() < opens.start()):
        return "closed"
    if not opens:
        return None if re.search(r"reopen\w*\W*$", remark) else "closed"
    before, after = (re.sub(r"[\W\d]", "", part) for part in _OPEN.split(remark, maxsplit=1))
    is_plain = not (before and after) and not (closes or _AMBIGUOUS.search(remark))
    return "open" if is_plain else None


def _parts(cell: str) -> list[str]:
    return (
        [cell] if is_date(cell) else re.sub(r"(?<=\d)[,;\uff0c\uff1b]", " ", cell).split() or [cell]
    )
