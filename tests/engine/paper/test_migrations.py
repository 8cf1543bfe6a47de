"""A journal of an older format opens whole, and steps on as if it had always had this one."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from accounts import journal_rows, step

from basisline.data import InputError, Message
from basisline.engine import paper_fill, paper_status
from basisline.engine.paper.journal import schema
from basisline.reports.statistics.trading import rolls
from basisline.wording import catalogue

ADDED = {
    **{table: ["message"] for table in ("fills", "events", "simulated")},
    "orders": ["message", "stop_price", "exchange", "flag", "price", "amount", "linked"],
    "real_fills": ["message", "unchecked"],
    "decisions": ["margin_after", "cash_needed_after"],
    "deliveries": ["warnings"],
    "equity": ["share_cash", "futures_cash"],
    "exposure": ["cash_needed", "cash_overrun"],
}
NEW_COLUMNS = [(table, name) for table, names in ADDED.items() for name in names]
NEW_TABLES = (
    "opening",
    "statements",
    "lists",
    "sent_orders",
    "broker_days",
    "adoptions",
    "places",
    "changes",
    "corrections",
    "terms",
)
CASH = {"equity": ["share_cash", "futures_cash"], "exposure": ["cash_needed", "cash_overrun"]}


def without_messages(decision):
    decision = json.loads(decision)
    for order in decision["orders"]:
        order["reason"] = str(Message.from_json(order.pop("message")))
    return json.dumps(decision)


def execute(account, script):
    with closing(sqlite3.connect(account / "journal.sqlite")) as journal:
        journal.create_function("without_messages", 1, without_messages)
        journal.executescript(script)


def format_of(account):
    with closing(sqlite3.connect(account / "journal.sqlite")) as journal:
        return journal.execute("PRAGMA user_version").fetchone()[0]


@pytest.fixture
def old(account, tmp_path):
    """`account`, past a real fill and a roll, as format 1 kept it."""
    paper_fill(account, "2022-04-07", "IF2204", -10, paper_status(account).run.fills.price.min())
    step(account, "2022-04-14")
    old = shutil.copytree(account, tmp_path / "old")
    execute(
        old,
        "".join(f"ALTER TABLE {table} DROP {name};" for table, name in NEW_COLUMNS)
        + "".join(f"DROP TABLE {table};" for table in NEW_TABLES)
        + "DROP TRIGGER decisions_update;"
        + "UPDATE decisions SET decision = without_messages(decision); PRAGMA user_version = 1",
    )
    return old


def test_old_rows_stay_and_gain_their_reasons_as_messages(old):
    before = journal_rows(old)
    fills = paper_status(old).run.fills
    assert {"roll", "real fill", "buy the holding"} < set(fills.reason)
    others = fills[fills.reason != "roll"]
    assert [*map(Message.from_json, others.message)] == [*map(Message.given, others.reason)]
    assert 2 * len(rolls(fills)) == len(fills) - len(others)
    after = journal_rows(old)
    added = [table for table, _ in NEW_COLUMNS]
    assert {k: [row[: len(row) - added.count(k)] for row in after[k]] for k in before} == before
    assert format_of(old) == schema.FORMAT_VERSION
    assert (old / "journal.check").is_file()
    for table in ("fills", "decisions", "entries"):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            execute(old, f"UPDATE {table} SET entry = 0")


def test_it_steps_on_with_no_notice_and_with_the_same_books(old, account):
    assert [step(one, "2022-05-20").notices for one in (old, account)] == [[], []]
    runs = [paper_status(one).run for one in (old, account)]
    for table, added in CASH.items():
        migrated, own = (getattr(run, table) for run in runs)
        own.loc[own.date <= "2022-04-14", added] = float("nan")
        assert migrated.equals(own)
    assert runs[0].fills.drop(columns="message").equals(runs[1].fills.drop(columns="message"))
    assert Message.from_json(runs[0].fills.message.iloc[-1]).code.startswith("events.")


def test_an_order_that_the_record_puts_back_keeps_its_reason(old, account):
    """With nothing traded on the 7th, the strategy would have given other orders on the 8th."""
    for one, code in ((old, ""), (account, "events.hedge_ratio")):
        paper_fill(one, "2022-04-07", "IF2204", 0, replaces=True)
        fill = paper_status(one).run.fills.query("instrument == 'IF2204'").iloc[0]
        assert fill.reason.startswith("hedge ratio")
        assert Message.from_json(fill.message).code == code


def test_a_migration_that_fails_halfway_changes_nothing(old, monkeypatch):
    before = journal_rows(old)
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", schema.MIGRATIONS | {10: "DELETE FROM nowhere"})
        with pytest.raises(InputError, match="no such table"):
            paper_status(old)
    assert (format_of(old), journal_rows(old)) == (1, before)
    assert len(paper_status(old).run.fills)


def test_a_damaged_journal_is_left_in_its_format(old):
    execute(old, "UPDATE decisions SET decision = '{'")
    with pytest.raises(InputError, match=r"damaged.*backup"):
        paper_status(old)
    assert format_of(old) == 1


def test_a_reason_that_is_reworded_is_no_departure(account, monkeypatch):
    monkeypatch.setitem(catalogue("en")["events"], "hedge_ratio", "other words")
    assert step(account, "2022-04-08").notices == []
