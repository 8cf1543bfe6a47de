"""Paper accounts on the synthetic market, and how they are compared with a backtest."""

import sqlite3
from contextlib import closing

import pandas as pd

from basisline.engine.paper_standing import paper_status

TABLES = ("forecasts", "details", "fills", "equity", "events", "positions", "profit", "exposure")
_KEYS = ("strategy", "model", "subject", "horizon", "origin", "date", "name")


def assert_equals_run(account, run):
    """Every table of the account is exactly the backtest's."""
    booked = paper_status(account).run
    for name in (*TABLES, "risk_free"):
        frames = [getattr(one, name) for one in (booked, run)]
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
