"""Real fills, subscriptions and redemptions."""

import shutil
from functools import partial

import pytest
from accounts import (
    assert_equals_run,
    assert_only_grew,
    held,
    journal_rows,
    step,
)
from experiments import cut, plain_config
from message_codes import worded

from basisline.data import InputError, Store
from basisline.engine import paper_init
from basisline.engine.paper.entries import paper_cash, paper_fill
from basisline.engine.paper.status import paper_status
from basisline.reports import daily_returns, performance


def test_a_real_fill_replaces_the_simulated_one_and_shows_its_shortfall(account, tables):
    before, rows = paper_status(account), journal_rows(account)
    fill = before.run.fills.query("instrument == 'IF2204'").iloc[0]
    settle = tables["futures"].set_index(["date", "contract"]).settle["2022-04-07", "IF2204"]
    paper_fill(account, "2022-04-07", "IF2204", -99, fill.price)
    paper_fill(account, "2022-04-07", "IF2204", -10, fill.price - 2, fee=100, replaces=True)
    sheet = paper_fill(account, "2022-04-07", "IF2204", -5, fill.price)

    usual_fee = round(5 * 300 * fill.price * 0.23e-4, 2) + 1
    real = 300 * (10 * (fill.price - 2 - settle) + 5 * (fill.price - settle)) - 100 - usual_fee
    shortfall = -fill.quantity * 300 * (fill.price - settle) - fill.fee - real
    after = paper_status(account)
    assert after.shortfalls.iloc[0, 3:].tolist() == pytest.approx([fill.quantity, -15, shortfall])
    assert after.balances.equity.item() == pytest.approx(
        before.balances.equity.item() - shortfall, abs=0.005
    )
    assert sheet.orders[["instrument", "side", "lots"]].to_numpy().tolist() == [
        ["IF2204", "sell", lots] for lots in (20, 20, -fill.quantity - 55)
    ]
    assert step(account, "2022-04-08").notices == []
    assert held(account)["IF2204"] == fill.quantity
    assert_only_grew(rows, journal_rows(account))


def test_a_fill_counts_the_same_before_its_step_or_after(account, tmp_path):
    late = shutil.copytree(account, tmp_path / "late")
    for one in (account, late):
        step(one, "2022-04-12")
    assert paper_fill(account, "2022-04-13", "IF2205", 0) is None
    assert [*map(str, paper_status(account).warnings)] == [
        worded(
            "paper.waiting_real_fills",
            date="2022-04-13",
            quantity=0,
            instrument="IF2205",
            strategy="hedge",
        )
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
    assert sheet.orders.lots.sum() == -lots
    assert len(journal_rows(account)["orders"]) == len(given) + len(sheet.orders)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("2022-04-07", "IF2207", -1, 4000), "cannot trade 'IF2207'"),
        (("2022-04-09", "IF2204", -1, 4000), "exchange was closed"),
        (("2022-04-01", "IF2204", -1, 4000), "2022-04-01.*start.*2022-04-06"),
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
    assert sheet.orders.groupby("instrument").lots.sum().tolist() == pytest.approx(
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


def test_a_fill_outside_the_days_range_or_of_an_absurd_size_is_refused(account, tables):
    bar = tables["futures"].set_index(["date", "contract"]).loc[("2022-04-07", "IF2204")]
    before = journal_rows(account)
    for quantity, price, fee, message in (
        (-1, bar.high + 0.2, None, "outside the day's range"),
        (1, bar.low - 0.2, None, "outside the day's range"),
        (-int(bar.volume) - 1, bar.low, None, "whole market traded"),
        (-1000, bar.low, None, "worth 100,000,000"),
        (-1, bar.low, 50_000, "A fee of 50,000"),
    ):
        with pytest.raises(InputError, match=message):
            paper_fill(account, "2022-04-07", "IF2204", quantity, price, fee=fee)
    assert journal_rows(account) == before
    for price in (bar.low, bar.high):
        paper_fill(account, "2022-04-07", "if2204.CFE", -1, price)
    assert held(account)["IF2204"] == -2


def test_a_fill_that_came_before_its_days_prices_is_checked_by_the_step(
    hedge_config, tables, market, tmp_path
):
    Store(tmp_path / "store").write(cut(tables, "2022-04-06"))
    paper_init(account := tmp_path / "account", hedge_config, tmp_path / "store")
    step(account, "2022-04-06")
    high = tables["futures"].set_index(["date", "contract"]).high["2022-04-07", "IF2204"]
    assert paper_fill(account, "2022-04-07", "IF2204", -3, high + 1) is None
    with pytest.raises(InputError, match=r"'hedge'.*range.*replaces=True"):
        step(account, "2022-04-07", market)
    paper_fill(account, "2022-04-07", "IF2204", -3, high, replaces=True)
    assert step(account, "2022-04-07", market).sheet and held(account)["IF2204"] == -3


def test_a_repeated_command_is_refused_unless_it_is_said_to_be_a_second_one(account):
    price = paper_status(account).run.fills.price.iloc[-1]
    for enter in (
        partial(paper_fill, account, "2022-04-07", "IF2204", -3, price),
        partial(paper_cash, account, 5000),
    ):
        enter()
        with pytest.raises(InputError, match=r"already recorded.*again=True"):
            enter()
        enter(again=True)
    assert (held(account)["IF2204"], paper_status(account).balances.deposits.item()) == (-6, 10_000)


def test_an_entry_that_comes_late_is_no_departure_of_the_strategy(account):
    price = paper_status(account).run.fills.price.iloc[-1]
    step(account, "2022-04-12")
    paper_fill(account, "2022-04-07", "IF2204", -3, price)
    paper_cash(account, 50_000_000, "2022-04-08")
    assert step(account, "2022-04-14").notices == paper_status(account).notices == []


def test_a_real_fill_is_taken_off_an_order_that_the_simulation_left_resting(
    store, tables, tmp_path
):
    (tmp_path / "resting.py").write_text(
        "import backtrader as bt\n"
        "class Resting(bt.Strategy):\n"
        "    def nextstart(self):\n"
        "        self.buy(size=5, exectype=bt.Order.Limit, price=0.92 * self.data.close[0])\n"
    )
    resting = {"kind": f"{tmp_path / 'resting.py'}:Resting", "feeds": ["IF"]}
    config = plain_config(start="2022-04-06", strategies={"resting": resting})
    paper_init(account := tmp_path / "own", config, store)
    assert step(account, "2022-04-07").sheet.orders.lots.tolist() == [5]
    low = tables["futures"].set_index(["date", "contract"]).low["2022-04-07", "IF2204"]
    assert paper_fill(account, "2022-04-07", "IF2204", 2, low).orders.lots.tolist() == [3]
    done = step(account, "2022-04-08")
    assert (done.sheet.orders.lots.tolist(), done.notices) == ([3], [])
