"""What a journal knows of the real account: its first positions, its fills, what it holds."""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from ....data import Market, Message, Rules, product_of
from ...accounting.amendments import Holding, Opening
from ...accounting.plausibility import is_contract
from ...accounting.records import Fill, frame_of
from ...setup.experiment import Experiment
from .database import Journal

REAL_FILL = Message.of("events.real_fill")
CASH = "cash"
"""The instrument of the opening row that gives the cash."""
TYPED, REPEATED, STATED = "hand", "again", "statement"
"""A deposit's origins. A repeated one was typed as being another than its like."""


def opening_of(journal: Journal, strategy: str) -> Opening | None:
    rows = journal.read("opening", strategy=strategy)[["instrument", "quantity", "amount"]]
    holdings = {code: Holding(quantity, amount) for code, quantity, amount in rows.to_numpy()}
    cash = holdings.pop(CASH, None)
    return Opening(holdings, cash.amount if cash else None) if len(rows) else None


def standing_fills(journal: Journal, strategy: str) -> pd.DataFrame:
    """The real fills that no later one has replaced. One of 0 lots says that nothing traded."""
    rows = journal.read("real_fills", strategy=strategy)
    if not rows["replaces"].any():
        return rows
    key = [rows["date"], rows["instrument"]]
    rounds = rows["replaces"].groupby(key).cumsum()
    return rows.loc[rounds == rounds.groupby(key).transform("max")]


def record_fills(
    journal: Journal, strategy: str, fills: Sequence[Fill], replaces: bool, booked: dt.date
) -> None:
    """Those dated after the last `booked` day have yet to be set against their day's prices."""
    rows = frame_of(Fill, {strategy: fills})
    marks = {
        "replaces": replaces & ~rows.duplicated(["date", "instrument"]),
        "unchecked": pd.Series([fill.date > booked for fill in fills]),
    }
    journal.append("real_fills", rows.assign(**{k: v.astype(int) for k, v in marks.items()}))


def amended_trades(journal: Journal, simulated: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    """Each `strategy, date, instrument` with a real fill, or whose order a statement lacks."""
    key = ["strategy", "date", "instrument"]
    stated = simulated[key].merge(journal.read("stated_days")[key[:2]])
    futures = [code for code in {*stated["instrument"]} if is_contract(code, rules)]
    rows = pd.concat([journal.read("real_fills")[key], stated[stated["instrument"].isin(futures)]])
    return rows.drop_duplicates().sort_values(key, ignore_index=True)


def waiting_entries(journal: Journal, experiment: Experiment, market: Market) -> list[Message]:
    """The real fills and the deposits of days that are not booked."""
    tables = [("real_fills", standing_fills(journal, name)) for name in experiment.traders]
    return [
        Message.of(f"paper.waiting_{table}", **{str(name): cell for name, cell in row.items()})
        for table, rows in (*tables, ("deposits", journal.read("deposits")))
        for row in rows[rows["date"] > market.today].to_dict("records")
    ]


def holding(experiment: Experiment, strategy: str, codes: Iterable[str]) -> Experiment:
    """The experiment, whose strategy now also needs the prices of these instruments."""
    trader, rules = experiment.traders[strategy], experiment.rules
    feeds = {product_of(code) if is_contract(code, rules) else code for code in codes}
    holds = tuple(sorted({*trader.holds, *feeds}))
    return replace(
        experiment, traders=experiment.traders | {strategy: replace(trader, holds=holds)}
    )


def with_holdings(experiment: Experiment, journal: Journal) -> Experiment:
    """So that what is held, or waits to be booked, is fetched, checked and waited for."""
    today = journal.last("days").get("date", "")
    held = journal.read("positions", date=today) if today else journal.read("opening")
    for name in experiment.traders:
        codes = {*held["instrument"][held["strategy"] == name]} - {CASH}
        fills = standing_fills(journal, name)
        is_waiting = (fills["date"].astype(str) > today) & (fills["quantity"] != 0)
        experiment = holding(experiment, name, [*codes, *fills["instrument"][is_waiting]])
    return experiment
