"""What an account first saw, booked and ordered, where that has since been replaced."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ....data.exchange.calendar import to_day
from ....data.table_formats import in_time_zone
from ..briefs.sheet import COLUMNS, changes_of, lists_of, order_table
from ..journal.database import Journal, open_journal
from ..journal.market import journal_calendar
from ..journal.schema import BOOKED_WITH

_DAY = ["strategy", "date"]
_HALF_A_CENT = 0.005


@dataclass(frozen=True)
class History:
    """The result of `paper_history`.

    Examples
    --------
    >>> paper_history("practice").equity.empty  # no day has been recalculated
    True
    """

    settings: pd.DataFrame
    """`date, key, was, now, written_at`. `date` is the first evening with the new value."""
    figures: pd.DataFrame
    """`date, kind, name, field, was, now, written_at`: corrections, and estimates made good."""
    equity: pd.DataFrame
    """`strategy, date, was, now, change`, where it is no longer as first booked."""
    orders: pd.DataFrame
    """Every list of each evening whose orders were replaced: the sheet's columns, and these.

    `list` is its number, and `action` what it did with the order. `version` is first, later or now,
    or cancelled for an order that the list took away.
    """


def paper_history(account: str | Path) -> History:
    """List a paper account's changed settings, corrected figures and replaced orders.

    Parameters
    ----------
    account : str or Path
        The account's folder. Only its journal is read, so the store is not needed.

    Returns
    -------
    History
        Each change, with the original.

    Examples
    --------
    >>> changed = paper_set("practice", {"strategies.hedge.cap": 0.5})
    >>> paper_history("practice").settings["key"].tolist()
    ['strategies.hedge.cap']
    """
    with open_journal(Path(account), "history") as journal:
        return History(
            journal.timed(journal.read("changes")),
            journal.timed(journal.read("corrections")),
            changed_equity(_as_first_booked(journal, "equity"), journal.read("equity")),
            _replaced_orders(journal),
        )


def changed_equity(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    both = before[[*_DAY, "equity"]].rename(columns={"equity": "was"})
    both = both.merge(after[[*_DAY, "equity"]].rename(columns={"equity": "now"}))
    both["change"] = (both["now"] - both["was"]).round(2)
    return both[both["change"].abs() > _HALF_A_CENT].sort_values(_DAY, ignore_index=True)


def _as_first_booked(journal: Journal, table: str) -> pd.DataFrame:
    firsts = journal.read_ever(BOOKED_WITH[table]).drop_duplicates(_DAY)[[*_DAY, "entry"]]
    return journal.read_ever(table).merge(firsts)


def _replaced_orders(journal: Journal) -> pd.DataFrame:
    counts, rows = Counter(row.date for row in journal.rows("lists")), []
    for evening in (evening for evening, count in counts.items() if count > 1):
        lists = lists_of(journal, evening)
        session = journal_calendar(journal).shift(to_day(evening), 1).item()
        evening_rows, before = [], {}
        for place, (entry, orders) in enumerate(lists.items()):
            changes = changes_of([*lists.values()][: place + 1], session)
            actions = {change.order_id: change.action for change in changes}
            version = "now" if entry == max(lists) else "later" if place else "first"
            now = {
                k["order_id"]: k for k in order_table(journal, orders, session).to_dict("records")
            }
            marks = {"list": entry, "written_at": journal.written_at(entry)}
            for id_, row in ({k: row for k, row in before.items() if k not in now} | now).items():
                kind = version if id_ in now else "cancelled"
                evening_rows.append(
                    row | marks | {"version": kind, "action": actions.get(id_, "new")}
                )
            before = now
        if any(row["version"] != "first" and row["action"] != "keep" for row in evening_rows):
            rows += evening_rows
    times = dict.fromkeys(("date", "session", "written_at"), "datetime64[ms]")
    table = pd.DataFrame(rows, columns=[*COLUMNS, "list", "version", "action"]).astype(times)
    return in_time_zone(table, journal.spec)
