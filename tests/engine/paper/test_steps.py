"""Paper trading is the backtest, one day longer, whatever happens between the steps."""

import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from accounts import (
    HEDGE,
    assert_equals_run,
    assert_only_grew,
    backtest,
    changed,
    held,
    journal_rows,
    set_clock,
    step,
)
from experiments import cut, plain_config, quick_config, quick_tables
from message_codes import says, worded

from basisline.data import InputError, Store, build_market
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.engine import run
from basisline.engine.paper import account as paper_account
from basisline.engine.paper.account import paper_init
from basisline.engine.paper.status import paper_status

PLUG_INS = """
import backtrader as bt
import numpy as np
from basisline.models import Forecaster

class Level(Forecaster):
    def fit(self, history, seed):
        return {"scale": np.array(1.01)}

    def predict(self, state, history):
        return np.array([history.bars(s)["last"][-1] * state["scale"] for s in self.subjects])

class Daily(bt.Strategy):
    def next(self):
        self.buy(size=1, valid=bt.Order.DAY, reason="=1+1")
"""


def test_day_by_day_across_a_refit_and_a_roll_equals_one_run(tmp_path):
    tables = quick_tables(end="2022-07-15")
    config = quick_config(start="2022-06-28", end="2022-07-15")
    Store(tmp_path / "store").write(cut(tables, "2022-06-28"))
    paper_init(tmp_path / "account", config, tmp_path / "store")
    orders = []
    for day in ("06-28", "06-30", "07-01", "07-04", "07-12", "07-13", "07-15"):
        # Each step has an empty cache, so it has only the account's own weights to go on.
        done = step(
            tmp_path / "account", f"2022-{day}", cut(tables, f"2022-{day}"), cache=tmp_path / day
        )
        assert (done.missing, done.notices) == ([], [])
        orders.append(done.sheet.orders)
    whole = run(config, build_market(tables), jobs=1)
    assert_equals_run(tmp_path / "account", whole)
    assert {"roll"} < set(whole.fills.reason)
    assert pd.concat(orders).reason.str.startswith("roll").any()
    refits = {row[4] for row in journal_rows(tmp_path / "account")["weights"]}
    assert refits == {"2022-04-01", "2022-07-01"}


def test_a_step_between_refits_fits_nothing(tmp_path, store, monkeypatch):
    (tmp_path / "own.py").write_text(PLUG_INS)
    models = {"level": {"kind": f"{tmp_path}/own.py:Level"}}
    paper_init(
        tmp_path / "a", plain_config(models=models, strategies={"h": HEDGE}), store, "2022-04-06"
    )
    step(tmp_path / "a", "2022-04-06", cache=tmp_path / "first")
    monkeypatch.delattr("basisline.engine.forecasting.tasks.RefitTask._fitted")
    assert step(tmp_path / "a", "2022-04-07", cache=tmp_path / "empty").booked


def test_a_second_step_on_the_same_day_does_nothing(account):
    before = journal_rows(account)
    again = step(account, "2022-04-07")
    assert (again.booked, str(again.sheet.session)) == ([], "2022-04-08")
    assert journal_rows(account) == before


def test_two_steps_at_once_book_each_day_once(account, hedge_config, market):
    with ThreadPoolExecutor(2) as pool:
        steps = list(pool.map(lambda _: step(account, "2022-04-12"), range(2)))
    assert sorted(len(one.booked) for one in steps) == [0, 3]
    assert_equals_run(account, backtest(hedge_config, market, "2022-04-12"))


@pytest.mark.parametrize("moment", ["Journal.commit", "pathlib.Path.replace"])
def test_a_killed_step_loses_and_doubles_nothing(account, hedge_config, market, moment):
    script = f"""
import os, pathlib
from basisline.engine.paper import step
from basisline.engine.paper.journal.database import Journal
{moment} = lambda *_: os._exit(9)
step.paper_step({str(account)!r}, "2022-04-12", jobs=1)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9
    assert len(step(account, "2022-04-12").booked) == (3 if moment == "Journal.commit" else 0)
    assert "roll to IF2205" in (account / "orders/2022-04-13.csv").read_text("utf-8")
    assert_equals_run(account, backtest(hedge_config, market, "2022-04-12"))


def test_the_journal_refuses_changes_and_other_formats(account):
    database = sqlite3.connect(account / "journal.sqlite")
    for statement in ("DELETE FROM fills", "UPDATE entries SET written_at = ''"):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            database.execute(statement)
    database.executescript("PRAGMA user_version = 99")
    database.close()
    with pytest.raises(InputError, match="has format 99"):
        paper_status(account)
    (account / "journal.sqlite").write_text("not a database, but long enough to have a header")
    with pytest.raises(InputError, match=r"damaged.*backup"):
        paper_status(account)


def test_an_account_starts_on_the_last_day_and_is_never_overwritten(tmp_path, store):
    config = plain_config(strategies={"hedge": HEDGE})
    assert str(paper_init(tmp_path, config, store)) == "2022-06-30"
    assert step(tmp_path, "2022-06-29").sheet is None
    assert len(step(tmp_path, "2022-06-30").sheet.orders) == 4
    with pytest.raises(InputError, match="already a paper account"):
        paper_init(tmp_path, config, store)


def test_the_clock_says_what_is_due_and_what_was_written_in_time(
    hedge_config, store, tmp_path, monkeypatch
):
    paper_init(tmp_path, hedge_config, store)
    booked = []
    for moment in ("04-06T18:00", "04-07T14:59", "04-11T09:00"):
        set_clock(monkeypatch, f"2022-{moment}")
        booked.append([day.day for day in step(tmp_path, None).booked])
    assert booked == [[6], [], [7, 8]]
    status = paper_status(tmp_path)
    assert status.evenings.in_time.tolist() == [True, False, True]
    assert set(status.forecasts.written_at) == {pd.Timestamp("2022-04-11 09:00")}


@pytest.mark.parametrize(
    ("table", "where", "column", "said"),
    [
        ("futures", "contract == 'IF2209'", "settle", "IF2209 (settle)"),
        ("spot", "symbol == 'H00300'", "close", "'spot' rows for H00300 (close)"),
        ("rates", "rate_pct > 0", "rate_pct", "'rates' rows (close)"),
    ],
)
def test_partial_data_gives_no_orders_until_it_is_whole(
    account, tables, hedge_config, market, table, where, column, said
):
    partial = changed(tables, table, f"date == '2022-04-11' and {where}", **{column: np.nan})
    done = step(account, "2022-04-11", partial)
    assert (done.sheet, [day.day for day in done.booked]) == (None, [8])
    assert [*map(str, done.missing)] == [said]
    assert [path.name for path in (account / "orders").iterdir()] == ["2022-04-08.csv"]
    assert step(account, "2022-04-11").notices == []
    assert_equals_run(account, backtest(hedge_config, market, "2022-04-11"))


def test_stale_data_gives_no_orders(account, tables):
    done = step(account, "2022-04-12", cut(tables, "2022-04-08"))
    assert (done.sheet, [*map(str, done.missing)]) == (
        None,
        [worded("paper.data_ends", spot="000300", last="2022-04-08")],
    )


@pytest.mark.parametrize("accept", [False, True])
def test_a_gap_that_stays_is_booked_as_the_backtest_books_it(account, tables, hedge_config, accept):
    gappy = changed(tables, "futures", "date == '2022-04-08'", settle=np.nan)
    assert bool(step(account, "2022-04-08", gappy, accept_gaps=accept).sheet) == accept
    step(account, "2022-04-11", gappy)
    assert_equals_run(account, backtest(hedge_config, build_market(gappy), "2022-04-11"))


def test_a_revision_is_reported_once_and_the_journal_stands(account, tables, hedge_config, market):
    before = journal_rows(account)
    revised = changed(tables, "futures", "date == '2022-04-07'", close=3870, settle=3870)
    (notice,) = step(account, "2022-04-08", revised).notices
    assert says(
        notice, "paper.store_revised", source=worded("names.futures", name="IF"), days="2022-04-07"
    )
    assert "IF 的期货行情" in notice.text("zh")
    assert step(account, "2022-04-11", revised).notices == []
    assert paper_status(account).notices == [notice]
    assert_only_grew(before, journal_rows(account))
    assert_equals_run(account, backtest(hedge_config, market, "2022-04-11"))


def test_an_order_outlives_a_holiday_that_is_announced_late(account, tables):
    step(account, "2022-04-12")
    calendar = shanghai_calendar()
    closed = replace(
        calendar, sessions=np.setdiff1d(calendar.sessions, [np.datetime64("2022-04-13")])
    )
    step(account, "2022-04-14", build_market(tables, closed))
    assert "IF2204" not in held(account)


def test_the_journals_market_is_the_stores_even_after_a_late_closure_moves_an_expiry(
    account, tables
):
    calendar = shanghai_calendar()
    sessions = np.setdiff1d(calendar.sessions, [np.datetime64("2022-04-15")])
    fresh = build_market(tables, replace(calendar, sessions=sessions)).as_of("2022-04-14")
    step(account, "2022-04-14", fresh)
    with paper_account.open_account(account, "status") as paper:
        assert str(paper.seen.as_of("2022-04-06").chain("000300")["expiry"].min()) == "2022-04-18"
        assert paper.seen.digest() == fresh.digest()


def test_after_an_upgrade_the_journal_stands_and_trading_goes_on_from_it(tmp_path, store):
    own = tmp_path / "own.py"
    own.write_text(PLUG_INS)
    config = plain_config(
        models={"level": {"kind": f"{own}:Level"}},
        strategies={"daily": {"kind": f"{own}:Daily", "feeds": ["IF"]}},
    )
    paper_init(tmp_path, config, store, "2022-04-06")
    assert "'=1+1" in step(tmp_path, "2022-04-08").sheet.path.read_text("utf-8")
    before, status = journal_rows(tmp_path), paper_status(tmp_path)

    own.write_text(
        PLUG_INS.replace("1.01", "1.0201").replace("self.buy(size=1", "self.sell(size=5")
    )
    done = step(tmp_path, "2022-04-11")
    code, forecasts, orders = map(str, done.notices)
    assert says(code, "paper.code_changed")
    assert "'level'" in forecasts and "1.000% apart" in forecasts
    assert "'daily'" in orders and "3 days from 2022-04-06 to 2022-04-08" in orders
    # Friday's order to buy one still fills. Only then does the new code sell five.
    assert sum(held(tmp_path).values()) == 3
    assert done.sheet.orders[["effect", "lots"]].to_numpy().tolist() == [["close", 3], ["open", 2]]
    assert step(tmp_path, "2022-04-12").notices == []
    assert sum(held(tmp_path).values()) == -2

    after = paper_status(tmp_path).run
    assert_only_grew(before, journal_rows(tmp_path))
    assert after.equity[:3].equals(status.run.equity)
    assert after.profit.sum(numeric_only=True).sum() == pytest.approx(
        after.equity.equity.iloc[-1] - 1e8
    )
    level = after.forecasts.query("model == 'level' and subject == '000300'")
    assert (level.forecast / level["last"]).round(4).tolist()[-3:] == [1.01, 1.0201, 1.0201]
