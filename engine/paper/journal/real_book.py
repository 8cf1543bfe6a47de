"""What a journal knows of the real account: its first positions, its fills, what it holds."""

import re
from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from ....data import Message, Rules, product_of
from ....data.exchange.contracts import CONTRACT_PATTERN
from ...accounting.amendments import Holding, Opening
from ...accounting.records import Fill, frame_of
from ...setup.experiment import Experiment
from .database import Journal

REAL_FILL = Message.of("events.real_fill")
CASH = "cash"
"""The instrument of the opening row that gives the cash."""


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
    journal: Journal, strategy: str, fills: list[Fill], replaces: bool, unchecked_from: object
) -> None:
    """Those dated from `unchecked_from` on have yet to be set against their day's prices."""
    rows = frame_of(Fill, {strategy: fills})
    marks = {
        "replaces": replaces & ~rows.duplicated(["date", "instrument"]),
        "unchecked": rows["date"] >= unchecked_from,
    }
    journal.append("real_fills", rows.assign(**{k: v.astype(int) for k, v in marks.items()}))


def is_contract(code: str, rules: Rules) -> bool:
    """Whether it is a future in a product whose rules are known."""
    return bool(re.fullmatch(CONTRACT_PATTERN, code)) and product_of(code) in rules.products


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
