"""Paper trading is the backtest, one day longer, whatever happens between the steps."""

import datetime as dt
import json
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest
from accounts import assert_equals_run, assert_only_grew, journal_rows
from experiments import cut, plain_config, quick_config, quick_tables

from basisline.data import InputError, Store, build_market, shanghai_calendar
from basisline.engine import journal, paper_account, run
from basisline.engine.paper_account import paper_init
from basisline.engine.paper_entries import paper_cash, paper_fill
from basisline.engine.paper_scores import drift_warnings, forecast_scores
from basisline.engine.paper_standing import paper_status
from basisline.engine.paper_stepping import paper_step
from basisline.reports import daily_returns, performance

HEDGE = {"kind": "hedge", "holding": "H00300"}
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


@pytest.fixture(scope="module")
def tables():
    return quick_tables(start="2022-02-01", end="2022-06-30")


@pytest.fixture(scope="module")
def market(tables):
    return build_market(tables)


@pytest.fixture(scope="module")
def store(tables, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    Store(folder).write(tables)
    return folder


@pytest.fixture(scope="module")
def hedge_config():
    return plain_config(start="2022-04-06", models={"parity": {}}, strategies={"hedge": HEDGE})


@pytest.fixture(scope="module")
def stepped(hedge_config, store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stepped")
    paper_init(folder / "account", hedge_config, store)
    paper_step(folder / "account", "2022-04-07", jobs=1, cache=folder)
    return folder / "account"


@pytest.fixture
def account(stepped, tmp_path):
    """A hedge that was ordered on 6 April, and put on at the close of the 7th."""
    return shutil.copytree(stepped, tmp_path / "account")


def step(account, until, data=None, **options):
    data = build_market(data) if isinstance(data, dict) else data
    return paper_step(account, until, data, jobs=1, **options)


def backtest(config, market, end):
    return run(config.model_copy(update={"end": dt.date.fromisoformat(end)}), market, jobs=1)


def changed(tables, name, where, **values):
    rows = tables[name].reset_index(drop=True)
    for column, value in values.items():
        rows.loc[rows.astype({"date": str}).eval(where), column] = value
    return tables | {name: rows}


def held(account):
    return paper_status(account).positions.set_index("instrument").quantity.to_dict()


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
    monkeypatch.delattr("basisline.engine.tasks.RefitTask._fitted")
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


@pytest.mark.parametrize("moment", ["Journal.commit", "issue_orders"])
def test_a_killed_step_loses_and_doubles_nothing(account, hedge_config, market, moment):
    script = f"""
import os, sys
from basisline.engine import paper_stepping as module
module.{moment} = lambda *_: os._exit(9)
module.paper_step({str(account)!r}, "2022-04-12", jobs=1)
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
    database.executescript("PRAGMA user_version = 2")
    database.close()
    with pytest.raises(InputError, match="has format 2"):
        paper_status(account)
    (account / "journal.sqlite").write_text("not a database, but long enough to have a header")
    with pytest.raises(InputError, match="restore it from a backup"):
        paper_status(account)


def test_an_account_starts_on_the_last_day_and_is_never_overwritten(tmp_path, store):
    config = plain_config(strategies={"hedge": HEDGE})
    assert str(paper_init(tmp_path, config, store)) == "2022-06-30"
    assert step(tmp_path, "2022-06-29").sheet is None
    assert len(step(tmp_path, "2022-06-30").sheet.orders) == 2
    with pytest.raises(InputError, match="already a paper account"):
        paper_init(tmp_path, config, store)


def test_the_clock_says_what_is_due_and_what_was_written_in_time(
    hedge_config, store, tmp_path, monkeypatch
):
    paper_init(tmp_path, hedge_config, store)
    booked = []
    for moment in ("04-06T18:00", "04-07T14:59", "04-11T09:00"):
        clock = dt.datetime.fromisoformat(f"2022-{moment}+08:00")
        for module in (journal, paper_account):
            monkeypatch.setattr(module, "now", lambda clock=clock: clock)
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
    assert (done.sheet, done.missing, [day.day for day in done.booked]) == (None, [said], [8])
    assert [path.name for path in (account / "orders").iterdir()] == ["2022-04-08.csv"]
    assert step(account, "2022-04-11").notices == []
    assert_equals_run(account, backtest(hedge_config, market, "2022-04-11"))


def test_stale_data_gives_no_orders(account, tables):
    done = step(account, "2022-04-12", cut(tables, "2022-04-08"))
    assert (done.sheet, done.missing) == (
        None,
        ["the close of 000300, and perhaps more: the data ends on 2022-04-08"],
    )


def test_a_fetch_that_fails_in_part_is_a_warning(account, store, monkeypatch):
    def fetch(folder, progress):
        raise InputError(f"No IM for {folder}.")

    monkeypatch.setattr("basisline.data.fetch", fetch)
    done = step(account, "2022-04-08", fetch=True)
    assert (len(done.booked), done.warnings) == (1, [f"No IM for {store}."])


@pytest.mark.parametrize("accept", [False, True])
def test_a_gap_that_stays_is_booked_as_the_backtest_books_it(account, tables, hedge_config, accept):
    gappy = changed(tables, "futures", "date == '2022-04-08'", settle=np.nan)
    assert bool(step(account, "2022-04-08", gappy, accept_gaps=accept).sheet) == accept
    step(account, "2022-04-11", gappy)
    assert_equals_run(account, backtest(hedge_config, build_market(gappy), "2022-04-11"))


def test_a_revision_is_reported_once_and_the_journal_stands(account, tables, hedge_config, market):
    before = journal_rows(account)
    revised = changed(tables, "futures", "date == '2022-04-07'", close=3000, settle=3000)
    (notice,) = step(account, "2022-04-08", revised).notices
    assert "'futures' rows for IF have changed since they were first seen, on 2022-04-07" in notice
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
    code, forecasts, orders = done.notices
    assert "The code or a library changed" in code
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


def test_a_real_fill_replaces_the_simulated_one_and_shows_its_shortfall(account, tables):
    before, rows = paper_status(account), journal_rows(account)
    fill = before.run.fills.query("instrument == 'IF2204'").iloc[0]
    settle = tables["futures"].set_index(["date", "contract"]).settle["2022-04-07", "IF2204"]
    paper_fill(account, "2022-04-07", "IF2204", -99, fill.price)
    paper_fill(account, "2022-04-07", "IF2204", -10, fill.price - 2, fee=100, replaces=True)
    sheet = paper_fill(account, "2022-04-07", "IF2204", -5, fill.price)

    usual_fee = round(5 * 300 * fill.price * 0.23e-4, 2)
    real = 300 * (10 * (fill.price - 2 - settle) + 5 * (fill.price - settle)) - 100 - usual_fee
    shortfall = -fill.quantity * 300 * (fill.price - settle) - fill.fee - real
    after = paper_status(account)
    assert after.shortfalls.iloc[0, 3:].tolist() == pytest.approx([fill.quantity, -15, shortfall])
    assert after.balances.equity.item() == pytest.approx(
        before.balances.equity.item() - shortfall, abs=0.005
    )
    assert sheet.orders[["instrument", "side", "lots"]].to_numpy().tolist() == [
        ["IF2204", "sell", -fill.quantity - 15]
    ]
    assert step(account, "2022-04-08").notices == []
    assert held(account)["IF2204"] == fill.quantity
    assert_only_grew(rows, journal_rows(account))


def test_a_fill_counts_the_same_before_its_step_or_after(account, tmp_path):
    late = shutil.copytree(account, tmp_path / "late")
    for one in (account, late):
        step(one, "2022-04-12")
    assert paper_fill(account, "2022-04-13", "IF2205", 0) is None
    assert paper_status(account).warnings == [
        "Not yet booked, for 2022-04-13: +0 IF2205 in 'hedge'."
    ]
    for one in (account, late):
        step(one, "2022-04-13")
    paper_fill(late, "2022-04-13", "IF2205", 0)
    assert set(held(late)) == {"H00300"}
    assert_equals_run(late, paper_status(account).run)


def test_a_fill_of_an_earlier_day_keeps_the_orders_that_were_given_since(account):
    step(account, "2022-04-11")
    lots, given = held(account)["IF2204"], journal_rows(account)["orders"]
    sheet = paper_fill(account, "2022-04-07", "IF2204", 0)
    assert set(held(account)) == {"H00300"}
    assert sheet.orders.lots.tolist() == [-lots]
    assert len(journal_rows(account)["orders"]) == len(given) + 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("2022-04-07", "IF2207", -1, 4000), "cannot trade 'IF2207'"),
        (("2022-04-09", "IF2204", -1, 4000), "exchange was closed"),
        (("2022-04-01", "IF2204", -1, 4000), "not between the account's start"),
        (("2022-04-07", "IF2204", -1), "needs its price"),
        (("2022-04-07", "IF2204", 4000, 2), "quantity comes first"),
        (("2022-04-07", "H00300", -1, 4000), "than was held"),
    ],
)
def test_a_fill_that_cannot_be_is_refused_and_leaves_no_trace(account, arguments, message):
    before = journal_rows(account)
    with pytest.raises(InputError, match=message):
        paper_fill(account, *arguments)
    assert journal_rows(account) == before


def test_a_subscription_is_invested_and_is_no_return(account):
    before = paper_status(account)
    equity = before.balances.equity.item()
    with pytest.raises(InputError, match="Redeem less"):
        paper_cash(account, -equity - 1)
    sheet = paper_cash(account, round(equity, 2))
    assert sheet.orders.lots.tolist() == pytest.approx(
        before.positions.quantity.abs().tolist(), rel=0.03
    )
    after = paper_status(account)
    assert after.balances[["equity", "profit"]].iloc[0].tolist() == pytest.approx(
        [2 * equity, equity - 1e8]
    )
    assert daily_returns(after.run).hedge.tolist() == pytest.approx(
        daily_returns(before.run).hedge.tolist()
    )

    assert step(account, "2022-04-08").notices == []
    status = paper_status(account)
    grown = status.balances.equity.item() / (2 * equity) - 1
    assert daily_returns(status.run).hedge.iloc[-1] == pytest.approx(grown)
    assert status.run.profit.sum(numeric_only=True).sum() == pytest.approx(
        status.run.equity.equity.iloc[-1] - 1e8
    )
    # The same trades were made twice, the second time with twice the money behind them.
    first, both = (performance(one.run).loc["hedge"] for one in (before, status))
    days = len(status.run.equity) - 1
    assert both.turnover * days == pytest.approx(1.5 * first.turnover * (days - 1), rel=0.05)
    assert both.cost_bp == pytest.approx(first.cost_bp, rel=0.05)


def test_status_names_the_coming_roll(account):
    (roll,) = paper_status(account).rolls.itertuples()
    # The third Friday is the 15th. Two sessions before it is the 13th, four after the 7th.
    assert (roll.instrument, roll.expiry.day, roll.roll_by.day, roll.sessions_left) == (
        "IF2204",
        15,
        13,
        4,
    )


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            listener.got.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(listener.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.got, listener.status = [], 200
        listener.url = f"http://127.0.0.1:{listener.server_port}/secret"
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        yield listener
        listener.shutdown()


def test_the_webhook_gets_the_orders_once_and_every_failure(account, server, tables, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server.status = 500
    with pytest.raises(InputError, match=r"status 500\. The day is booked") as refusal:
        step(account, "2022-04-12", webhook=server.url)
    assert "secret" not in str(refusal.value)
    server.status = 200
    for _ in range(2):
        step(account, "2022-04-12", webhook=server.url)
    step(account, "2022-04-13", cut(tables, "2022-04-12"), webhook=server.url)
    with pytest.raises(InputError, match="no store"):
        step(account, "2022-04-13", account / "nowhere", webhook=server.url)

    refused, orders, stale, failure = server.got
    assert refused == orders
    assert [order["instrument"] for order in orders["orders"]] == ["IF2204", "IF2205"]
    assert (stale["event"], failure["event"]) == ("stale", "failure")
    assert "no store" in failure["text"]


@pytest.mark.parametrize(("miss", "warnings"), [(1, 0), (3, 2)])
def test_drift_out_of_the_backtests_range_is_a_warning(miss, warnings):
    # No-change always misses by 2. The model misses by 1, until the account starts.
    days = pd.bdate_range("2022-01-03", periods=120)
    forecast = 102 + np.where(np.arange(120) < 100, 1, miss)
    prices = {
        "last": 100,
        "actual": 102,
        "forecast": forecast,
        "lo80": forecast - 2,
        "hi80": forecast + 2,
    }
    rows = pd.DataFrame({"model": "m", "subject": "000300", "horizon": 1, "origin": days, **prices})
    config = plain_config(start=days[100].date(), models={"m": {}})
    (score,) = forecast_scores(rows, config).itertuples()
    assert (score.matured, score.mae_ratio, score.mae_ratio_high) == pytest.approx(
        (20, miss / 2, 0.5)
    )
    assert len(drift_warnings(rows, config)) == warnings
