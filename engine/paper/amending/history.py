"""What an account first saw, booked and ordered, where that has since been replaced."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..journal.database import Journal, open_journal
from ..journal.schema import BOOKED_WITH

_DAY = ["strategy", "date"]
_ORDER = [*_DAY, "instrument", "side", "effect", "lots", "type", "limit"]
_HALF_A_FEN = 0.005


@dataclass(frozen=True)
class History:
    settings: pd.DataFrame
    """`date, key, was, now, written_at`. `date` is the first evening with the new value."""
    figures: pd.DataFrame
    """`date, kind, name, field, was, now, written_at`: corrections, and estimates made good."""
    equity: pd.DataFrame
    """`strategy, date, was, now, change`, where it is no longer as first booked."""
    orders: pd.DataFrame
    """For each evening whose orders were replaced by others, both: `version` is first or now."""


def paper_history(account: str | Path) -> History:
    """It reads the journal alone, so it needs neither the store nor the account's files."""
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
    return both[both["change"].abs() > _HALF_A_FEN].sort_values(_DAY, ignore_index=True)


def _as_first_booked(journal: Journal, table: str) -> pd.DataFrame:
    firsts = journal.read_ever(BOOKED_WITH[table]).drop_duplicates(_DAY)[[*_DAY, "entry"]]
    return journal.read_ever(table).merge(firsts)


def _replaced_orders(journal: Journal) -> pd.DataFrame:
    first, now = _as_first_booked(journal, "orders"), journal.read("orders")
    both = first[_ORDER].merge(now[_ORDER], "outer", indicator=True)
    evenings = both[both["_merge"] != "both"][_DAY].drop_duplicates()
    rows = pd.concat([first.assign(version="first"), now.assign(version="now")]).merge(evenings)
    return journal.timed(rows).sort_values(["date", "strategy"], kind="stable", ignore_index=True)
