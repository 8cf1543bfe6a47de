"""Paper accounts on the synthetic market, and how they are compared with a backtest."""

import datetime as dt
import sqlite3
from contextlib import closing

import pandas as pd

from basisline.data import build_market
from basisline.engine import paper_status, paper_step, run
from basisline.engine.paper import clock

HEDGE = {"kind": "hedge", "holding": "H00300"}
TABLES = ("forecasts", "details", "fills", "equity", "events", "positions", "profit", "exposure")
_KEYS = ("strategy", "model", "subject", "horizon", "origin", "date", "name")


def assert_equals_run(account, result):
    """Every table of the account is exactly the backtest's."""
    booked = paper_status(account).run
    for name in (*TABLES, "risk_free"):
        frames = [getattr(one, name) for one in (booked, result)]
        keys = [key for key in _KEYS if key in frames[0]]
        ordered = [rows.sort_values(keys, kind="stable", ignore_index=True) for rows in frames]
        pd.testing.assert_frame_equal(*ordered, check_exact=True, obj=name)


def journal_rows(account):
    """All of the journal, by table."""
    with closing(sqlite3.connect(account / "journal.sqlite")) as database:
        names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: database.execute(f"SELECT * FROM {name}").fetchall() for (name,) in names}


def assert_only_grew(before, after):
    assert all(after[table][: len(rows)] == rows for table, rows in before.items())


def step(account, until, data=None, **options):
    data = build_market(data) if isinstance(data, dict) else data
    return paper_step(account, until, data, jobs=1, **options)


def set_clock(monkeypatch, moment):
    monkeypatch.setattr(clock, "now", lambda: dt.datetime.fromisoformat(f"{moment}+08:00"))


def codes(messages):
    return [message.code for message in messages]


def backtest(config, market, end):
    return run(config.model_copy(update={"end": dt.date.fromisoformat(end)}), market, jobs=1)


def changed(tables, name, where, **values):
    rows = tables[name].reset_index(drop=True)
    for column, value in values.items():
        rows.loc[rows.astype({"date": str}).eval(where), column] = value
    return tables | {name: rows}


def held(account):
    return paper_status(account).positions.set_index("instrument").quantity.to_dict()
