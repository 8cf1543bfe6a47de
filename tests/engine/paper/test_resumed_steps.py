"""A step goes on from saved states where it may, and books what a full replay would."""

import datetime as dt
import shutil
import uuid
from dataclasses import replace
from itertools import pairwise

import pandas as pd
import pytest
from accounts import HEDGE, assert_equals_run, backtest, changed, journal_rows, step
from experiments import plain_config
from futures_broker import FuturesBroker, save_ctp

from basisline.data import Calendar, build_market
from basisline.engine import (
    paper_cash,
    paper_fill,
    paper_init,
    paper_revise,
    paper_set,
    paper_statement,
    paper_status,
)
from basisline.engine.paper import booking
from basisline.engine.paper.journal import books, forecasts, states
from basisline.engine.trading.resuming import Resuming

SIGNAL = {"kind": "buy-signal", "instrument": "510300", "model": "parity", "errors": 0}
STRATEGIES = {
    "hedge": {**HEDGE, "contract": "carry", "roll": "open-interest", "roll_over_days": 3},
    "called": {**HEDGE, "holding_share": 0.87, "raise_cash": False},
    "enhance": {"kind": "enhance"},
    "signal": {**SIGNAL, "hold_days": 3},
}


@pytest.fixture
def resumed(monkeypatch):
    """The evening that each replay went on from; None for a full one."""
    days, replay = [], books.backtest

    def watched(*arguments):
        days.append(arguments[-1].state and str(arguments[-1].state.day))
        return replay(*arguments)

    monkeypatch.setattr(books, "backtest", watched)
    return days


@pytest.fixture
def week(account):
    step(account, "2022-04-14")
    return account


def assert_same_journals(first, second):
    ours, theirs = journal_rows(first), journal_rows(second)
    for table in ours.keys() - {"entries", "states", "tabulated", "places", "account"}:
        assert ours[table] == theirs[table], table


def test_each_evening_goes_on_from_the_last_and_equals_the_backtest(
    market, store, tmp_path, resumed
):
    config = plain_config(start="2022-05-16", models={"parity": {}}, strategies=STRATEGIES)
    paper_init(tmp_path, config, store)
    step(tmp_path, "2022-06-10", market)
    days = market.calendar.between("2022-06-10", "2022-06-20").astype(str).tolist()
    for eve, day in pairwise(days):
        resumed.clear()
        assert step(tmp_path, day, market).notices == []
        assert resumed == [eve] * len(STRATEGIES)
    assert_equals_run(tmp_path, backtest(config, market, days[-1]))


def test_a_desks_evenings_are_resumed_and_equal_a_full_replay(
    tables, market, store, tmp_path, resumed, monkeypatch
):
    """The custodian is a day or two late, and a statement comes before its step or after it."""
    days = market.calendar.between("2022-06-07", "2022-06-21").astype(str).tolist()
    closes = tables["spot"].query("symbol == '510300'").set_index("date").close.rename("value")
    closes[: days[0]].to_csv(fund := tmp_path / "fund.csv")
    hedge = {"kind": "hedge", "holding": "fund", "band": 0, "contract": "carry"}
    config = plain_config(start=days[0], portfolios={"fund": str(fund)}, strategies={"a": hedge})
    paper_init(quick := tmp_path / "quick", config, store)
    step(quick, days[0], market)
    sheet, slow = step(quick, days[1], market).sheet, shutil.copytree(quick, tmp_path / "slow")
    held = {row[3]: row[4] for row in journal_rows(quick)["positions"] if row[3] != "fund"}
    broker, waiting = FuturesBroker(tables, days[1], 30_000_000, held), []
    for number, day in enumerate(days[2:], 2):
        closes[: days[number - 1 - number % 2]].to_csv(fund)
        orders = sheet.orders.query("instrument != 'fund'")[::-1]
        trades = [
            (o.instrument, o.lots * (1 if o.side == "buy" else -1)) for o in orders.itertuples()
        ]
        expiring = ["IF2206"] * (day == "2022-06-17")
        period = broker.settle(day, trades, 1e5 * (number == 5), expiring)
        waiting.append(save_ctp(tmp_path / f"{day}.txt", period))
        files = waiting[: len(waiting) - (number % 3 == 0)]

        def evening(account, day=day, files=files, is_early=number % 3 == 1):
            if is_early:
                paper_statement(account, *files)
            done = step(account, day, market)
            return paper_statement(account, *files).sheet or done.sheet if files else done.sheet

        resumed.clear()
        sheet = evening(quick)
        # On the first evening it had not traded, and so saved nothing.
        assert number == 2 or (all(resumed) and min(resumed) >= days[max(number - 5, 0)])
        with monkeypatch.context() as patch:
            patch.setattr(states.States, "resuming", lambda *_: Resuming())
            patch.setattr(forecasts, "_digest", lambda *_: uuid.uuid4().hex)
            evening(slow)
    assert_same_journals(quick, slow)
    assert len(journal_rows(quick)["real_fills"]) > 3 and journal_rows(quick)["corrections"]


def test_an_entry_for_an_earlier_day_sets_the_later_states_aside(week, resumed, monkeypatch):
    def enter(account):
        paper_cash(account, 30e6, "2022-04-13")
        paper_fill(account, "2022-04-07", "IF2204", 0, replaces=True)
        step(account, "2022-04-15")
        step(account, "2022-04-18")

    slow = shutil.copytree(week, week.parent / "slow")
    enter(week)
    assert resumed == ["2022-04-12", None, None, "2022-04-15"]
    monkeypatch.setattr(states.States, "resuming", lambda *_: Resuming())
    enter(slow)
    assert_same_journals(week, slow)


@pytest.mark.parametrize("change", ["code", "set", "revise", "holiday"])
def test_a_state_on_other_grounds_is_not_used(week, tables, market, resumed, monkeypatch, change):
    if change == "code":
        monkeypatch.setattr(states, "version_of", lambda *_: "another")
    elif change == "set":
        paper_set(week, {"strategies.hedge.share": 0.5})
    elif change == "revise":
        market = build_market(changed(tables, "rates", "date == '2022-02-10'", rate_pct=2.5))
        assert len(paper_revise(week, market, jobs=1).figures)
    else:
        old = market.calendar
        sessions = old.sessions[old.sessions != dt.date(2022, 8, 19)]
        market = replace(market, calendar=Calendar(sessions, old.published_through, old.name))
    step(week, "2022-04-15", market)
    step(week, "2022-04-18", market)
    assert (resumed[0], resumed[-1]) == (None, "2022-04-15")


def test_a_users_strategy_is_always_replayed(market, store, tmp_path, resumed):
    (tmp_path / "own.py").write_text(
        "import backtrader as bt\nclass Own(bt.Strategy):\n    def next(self): self.buy(size=1)\n"
    )
    own = {"kind": f"{tmp_path / 'own.py'}:Own", "feeds": ["IF"]}
    paper_init(
        tmp_path / "a", plain_config(strategies={"own": own, "hedge": HEDGE}), store, "2022-04-06"
    )
    step(tmp_path / "a", "2022-04-08", market)
    step(tmp_path / "a", "2022-04-11", market)
    assert resumed[2:] == [None, "2022-04-08"]


def test_forecasts_that_the_models_no_longer_give_still_count(tables, store, tmp_path, monkeypatch):
    """After a revision the journal's differ from the models' on some days, and stand there."""
    view = {"kind": "long-short", "model": "parity", "horizon": 5}
    strategies = {"signal": {**SIGNAL, "errors": 0.2}, "view": view, "hedge": HEDGE}
    config = plain_config(
        start="2022-05-16", horizons=[1, 5, 7], models={"parity": {}}, strategies=strategies
    )
    paper_init(quick := tmp_path / "quick", config, store)
    step(quick, "2022-05-27", tables)
    close = build_market(tables).as_of("2022-05-24").spot("000300")["close"][-1]
    where = "symbol == '000300' and date == '2022-05-24'"
    revised = build_market(changed(tables, "spot", where, close=close + 1, high=close + 99))
    paper_revise(quick, revised, jobs=1)
    slow, compared, compare = shutil.copytree(quick, tmp_path / "slow"), [], forecasts._compare
    monkeypatch.setattr(forecasts, "_compare", lambda *given: compared.append(1) or compare(*given))
    seen, book_days = {quick: [], slow: []}, booking.book_days

    for account in (quick, slow):
        with monkeypatch.context() as patch:

            def watched(*given, account=account):
                rows = given[3].query("subject == '000300'").dropna(subset="actual")
                rows = rows.drop(columns="entry", errors="ignore")
                key = ["model", "horizon", "origin"]
                seen[account].append(rows.sort_values(key, ignore_index=True))
                return book_days(*given)

            patch.setattr(booking, "book_days", watched)
            for day in ("2022-05-30", "2022-06-08"):
                step(account, day, revised)
        assert len(compared) == 2 * (account == slow)
        monkeypatch.setattr(forecasts, "_digest", lambda *_: uuid.uuid4().hex)
    assert journal_rows(quick)["tabulated"][-1][2:] == ("2022-05-24", "2022-05-26")
    for ours, theirs in zip(*seen.values(), strict=True):
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)
    assert_same_journals(quick, slow)


@pytest.mark.parametrize("codes", [("IF2204", "H00300"), ("H00300", "IF2204")])
def test_real_fills_in_any_order_leave_the_books_of_a_full_replay(account, monkeypatch, codes):
    fills = paper_status(account).run.fills.set_index("instrument")
    for code in codes:
        paper_fill(account, "2022-04-07", code, int(fills.quantity[code]) // 2, fills.price[code])
    slow = shutil.copytree(account, account.parent / "slow")
    step(account, "2022-04-08")
    monkeypatch.setattr(states.States, "resuming", lambda *_: Resuming())
    step(slow, "2022-04-08")
    assert_same_journals(account, slow)
