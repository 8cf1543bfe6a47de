"""An account that follows a real book records only what happened, and gives no order twice."""

import json
import re
import shutil
from functools import partial
from html import unescape
from pathlib import Path

import pandas as pd
import pytest
from accounts import HEDGE, changed, codes, held, journal_rows, set_clock, step
from chat_bots import ChatBot
from command_line import basisline
from experiments import cut, plain_config
from futures_broker import FuturesBroker, cfmmc_sheets, save_ctp, save_workbook
from message_codes import pattern

from basisline.data import ImpossibleDataError, InputError, build_market
from basisline.engine import (
    paper_cash,
    paper_fill,
    paper_history,
    paper_init,
    paper_revise,
    paper_set,
    paper_statement,
    paper_status,
)
from basisline.wording import for_shell

START, FIRST, SECOND, THIRD, ROLL = (f"2022-04-{day:02}" for day in (6, 7, 8, 11, 12))
LOTS, AT_BROKER, FUND = {"IF2204": -60}, 15_000_000, "H00300"


class Desk:
    """70m in a holding and 30m of cash, half of it at the broker, with the hedge on."""

    def __init__(self, account, tables, at_broker=AT_BROKER, lots=LOTS):
        self.account, self.broker = account, FuturesBroker(tables, START, at_broker, lots)

    def file(self, day, *trades, **terms):
        return save_ctp(
            self.account.with_name(f"{day}.txt"), self.broker.settle(day, trades, **terms)
        )

    def evening(self, day, *trades, **terms):
        paper_statement(self.account, self.file(day, *trades, **terms))
        return step(self.account, day)


@pytest.fixture(scope="module")
def opened(store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("opened")
    rows = f"instrument,quantity,amount\n{FUND},,70000000\nIF2204,-60,\ncash,,30000000\n"
    (folder / "held.csv").write_text(rows)
    config = plain_config(start=START, account={"interest_share": 0}, strategies={"hedge": HEDGE})
    paper_init(folder / "account", config, store, positions=folder / "held.csv")
    assert step(folder / "account", START).sheet.orders.empty
    return folder / "account"


@pytest.fixture
def account(opened, tmp_path):
    return shutil.copytree(opened, tmp_path / "account")


@pytest.fixture
def desk(account, tables):
    return Desk(account, tables)


@pytest.fixture
def redeemed(desk):
    """Its sheet for the second day sells some of the holding, and buys back 8 lots."""
    desk.evening(FIRST)
    sale, cover = paper_cash(desk.account, -14_000_000).orders.itertuples()
    assert (sale.instrument, cover.lots) == (FUND, 8)
    return sale.lots


def equity(account):
    return paper_status(account).balances.equity.item()


def brief(account, session):
    return unescape((account / f"briefs/{session}.en.html").read_text("utf-8"))


# Only what was sent can trade


def test_a_session_that_had_no_sheet_trades_nothing(desk, account):
    units = held(account)[FUND]
    paper_statement(account, desk.file(FIRST))
    paper_cash(account, -13_000_000)
    done = desk.evening(SECOND)
    assert held(account) == {FUND: units, **LOTS}
    assert done.sheet.orders.side.tolist() == ["sell", "buy"]


def test_a_live_book_gets_no_sheet_for_a_session_that_is_over(desk, account, monkeypatch):
    set_clock(monkeypatch, f"{FIRST}T19:00")
    desk.evening(FIRST)
    set_clock(monkeypatch, f"{THIRD}T19:00")
    assert codes(desk.evening(SECOND).missing) == ["paper.step_again"]
    assert desk.evening(THIRD).sheet and not (account / f"orders/{THIRD}.csv").exists()


def test_a_resting_order_waits_out_a_missed_evening(store, tables, tmp_path):
    (tmp_path / "once.py").write_text(
        "import backtrader as bt\n"
        "class Once(bt.Strategy):\n"
        "    def next(self):\n"
        "        if len(self) == 2: self.buy(size=1000)\n"
    )
    once = {"kind": f"{tmp_path / 'once.py'}:Once", "feeds": ["510300"]}
    paper_init(tmp_path / "own", plain_config(start=START, strategies={"once": once}), store)
    step(tmp_path / "own", START)
    desk = Desk(tmp_path / "own", tables, lots={})
    paper_statement(desk.account, desk.file(FIRST))
    assert desk.evening(SECOND).sheet.orders.lots.tolist() == [1000] and not held(desk.account)
    desk.evening(THIRD)
    assert held(desk.account) == {"510300": 1000}


@pytest.mark.parametrize("lots", [0, 2, 8])
def test_a_linked_holding_trades_the_share_that_its_futures_did(desk, account, redeemed, lots):
    units = held(account)[FUND]
    done = desk.evening(SECOND, *[("IF2204", lots)] * bool(lots))
    assert units - held(account)[FUND] == round(redeemed * lots / 8)
    (assumed,) = (one for one in done.warnings if one.code == "book.assumed_trade")
    assert for_shell(assumed.values["command"]) in brief(account, THIRD)

    *_, code, quantity, price, _, day = for_shell(assumed.values["command"]).split()
    assert (code, int(quantity), day) == (FUND, -round(redeemed * lots / 8), SECOND)
    paper_fill(account, day, code, -100, float(price))
    assert held(account)[FUND] == units - 100
    assert "book.assumed_trade" not in codes(paper_status(account).warnings)


def test_a_redemption_that_the_bank_still_owes_brings_no_margin_call(desk, account):
    desk.evening(FIRST)
    sheet = paper_cash(account, -25_000_000)
    assert "margin call" not in {*sheet.orders.reason} and len(sheet.orders)
    assert "book.overdrawn" in codes(paper_status(account).warnings)


# A sheet is final


def test_news_after_the_statement_goes_into_the_next_sheet(desk, account):
    units, sheet = held(account)[FUND], (account / f"orders/{FIRST}.csv").read_bytes()
    paper_statement(account, desk.file(FIRST))
    assert paper_cash(account, -12_000_000, START) is None
    assert paper_set(account, {"strategies.hedge.share": 0.9}, tonight=True).sheet is None
    assert (account / f"orders/{FIRST}.csv").read_bytes() == sheet
    assert len(step(account, FIRST).sheet.orders) == 2 and held(account)[FUND] == units


def test_news_after_a_step_that_lacked_its_data_goes_into_the_next_sheet(account, tables):
    assert step(account, ROLL, cut(tables, START)).missing
    assert paper_cash(account, -12_000_000) is None
    units = held(account)[FUND]
    assert len(step(account, FIRST).sheet.orders) == 2 and held(account)[FUND] == units


@pytest.mark.parametrize(("moment", "is_final"), [("09:14", False), ("09:15", True)])
def test_a_simulated_sheet_is_final_from_the_open(account, monkeypatch, moment, is_final):
    set_clock(monkeypatch, f"{FIRST}T19:00")
    step(account, None)
    units = held(account)[FUND]
    set_clock(monkeypatch, f"{SECOND}T{moment}")
    assert (paper_cash(account, -12_000_000) is None) == is_final
    set_clock(monkeypatch, f"{SECOND}T19:00")
    with pytest.raises(InputError, match="already recorded"):
        paper_cash(account, -12_000_000)
    done = step(account, None)
    assert (held(account)[FUND] == units, len(done.sheet.orders) > 0) == (is_final, is_final)


def test_a_new_list_says_what_to_cancel_what_stands_and_what_is_new(account):
    paper_set(account, {"strategies.hedge.share": 0.6}, tonight=True)
    sheet = paper_set(account, {"strategies.hedge.share": 0.5}, tonight=True).sheet
    changes = pd.read_csv(account / f"orders/{FIRST}.changes.csv")
    assert [*zip(changes.action, changes.order_id.str[-1], changes.lots, strict=True)] == [
        *(("cancel", "2", 4), ("keep", "1", 20), ("new", "3", 10))
    ]
    assert "Cancel: 20220407-002" in brief(account, FIRST) and len(sheet.changes) == 3
    actions = paper_history(account).orders.groupby("list").action.agg(list).tolist()
    assert actions == [["new", "new"], ["cancel", "keep", "new"]]


def test_an_order_keeps_its_id_when_only_its_protective_price_moves(account, tables):
    first = step(account, ROLL).sheet.orders
    futures = tables["futures"].copy()
    futures.loc[futures.date == ROLL, ["close", "settle"]] += 0.2
    now = paper_revise(account, build_market(tables | {"futures": futures}), jobs=1).sheet
    assert now.orders.order_id.equals(first.order_id) and (now.orders.price != first.price).all()
    assert [change.action for change in now.changes] == ["reprice"] * 6
    assert paper_history(account).orders.action.tolist() == ["new"] * 6 + ["reprice"] * 6


# Doubt


def test_without_tonights_statement_nothing_is_booked_until_the_gap_is_accepted(
    desk, account, redeemed, monkeypatch, capsys
):
    run = partial(basisline, monkeypatch, capsys, "paper", "step", account, f"--until={SECOND}")
    refused = run()
    assert refused.status == 1 and f"no statement for {SECOND}" in refused.out
    assert str(paper_status(account).date) == FIRST and f"for {SECOND}" in brief(account, THIRD)
    assert not (account / f"orders/{THIRD}.csv").exists()
    for done in (run("--accept-gaps", "--jobs=1"), run()):
        assert done.status == 0 and re.match(
            pattern("book.assumed_filled", strategy="hedge"), done.out
        )
    assert held(account)["IF2204"] == -52
    paper_statement(account, desk.file(SECOND))
    assert held(account)["IF2204"] == -60
    assert "book.assumed_filled" not in codes(paper_status(account).warnings)


@pytest.mark.parametrize("transfer", [0, 5_000_000])
def test_a_missing_statement_matters_only_if_the_next_does_not_follow_on(desk, account, transfer):
    desk.evening(FIRST)
    lost = desk.file(SECOND, transfer=transfer)
    assert codes(desk.evening(THIRD).missing) == ["book.statement_missing"] * bool(transfer)
    assert step(account, THIRD, accept_gaps=True).sheet
    before = equity(account)
    paper_statement(account, lost)
    assert equity(account) == pytest.approx(before, abs=0.005)


def test_other_positions_stop_the_orders_until_they_are_adopted(account, tables):
    desk = Desk(account, tables, lots={"IF2204": -30, "IF2205": -2})
    done = desk.evening(FIRST)
    for one in (done, step(account, FIRST, accept_gaps=True)):
        assert one.sheet is None and codes(one.missing)[-1] == "book.positions_unlike"
    assert "-30 lots of IF2204" in brief(account, SECOND)
    before = equity(account)
    assert paper_statement(account, account.with_name(f"{FIRST}.txt"), adopt=True).differences[
        "item"
    ].tolist() == ["equity"]
    assert held(account).items() > {"IF2204": -30, "IF2205": -2}.items()
    assert equity(account) == pytest.approx(before, abs=0.005)
    orders = step(account, FIRST).sheet.orders
    assert orders.lots.where(orders.side == "sell", -orders.lots).sum() == 28
    assert desk.evening(SECOND).notices == []


def test_other_positions_still_stop_the_orders_once_they_have_expired(account, tables):
    desk, expiry = Desk(account, tables, lots={"IF2204": -59}), "2022-04-15"
    for day in (FIRST, SECOND, THIRD, ROLL, "2022-04-13", "2022-04-14"):
        paper_statement(account, desk.file(day))
    assert desk.evening(expiry, expiring=["IF2204"]).missing[0].values["date"] == "2022-04-14"
    paper_statement(account, account.with_name(f"{expiry}.txt"), adopt=True)
    assert step(account, expiry).sheet


def test_doubt_that_comes_after_the_sheet_withdraws_it(account, tables):
    ids = step(account, ROLL).sheet.orders.order_id.tolist()
    wrong = FuturesBroker(tables, THIRD, AT_BROKER, {"IF2204": -30}).settle(ROLL)
    sheet = paper_statement(account, save_ctp(account.with_name("day.txt"), wrong)).sheet
    assert [(one.action, one.order_id) for one in sheet.changes] == [("cancel", k) for k in ids]
    assert pd.read_csv(sheet.path).empty and "sheet.to_cancel" in codes(
        step(account, ROLL).warnings
    )


def test_a_large_sum_that_no_statement_explains_stops_the_orders(desk, account):
    desk.evening(FIRST)
    desk.broker.equity += 4_000_000
    assert codes(desk.evening(SECOND).missing) == ["book.unexplained"]
    assert equity(account) == pytest.approx(1e8, rel=0.005)


# Cash


@pytest.mark.parametrize("by_trade", [False, True])
def test_a_transfer_moves_cash_between_the_pots_and_changes_no_equity(desk, account, by_trade):
    still = shutil.copytree(account, account.with_name("still"))
    step(still, FIRST)
    day = desk.broker.settle(FIRST, transfer=10_000_000)
    paper_statement(account, save_workbook(account.with_name("a.xls"), cfmmc_sheets(day, by_trade)))
    done, status = step(account, FIRST), paper_status(account)
    assert done.sheet.orders.empty and equity(account) == pytest.approx(equity(still), abs=0.005)
    pots = status.cash[["futures_cash", "share_cash"]].iloc[0].tolist()
    assert pots == pytest.approx([float(day.equity), 5_000_000], abs=0.005)


def test_a_transfer_that_the_bank_cannot_explain_asks_and_then_counts_once(desk, account):
    (question,) = desk.evening(FIRST, transfer=20_000_000).missing
    assert (question.code, question.values["amount"]) == ("book.unfunded", 5_000_000)
    assert step(account, FIRST, accept_gaps=True).missing == [question]
    before = equity(account)
    paper_cash(account, 20_000_000, FIRST)
    done = step(account, FIRST)
    assert equity(account) == pytest.approx(before + 20e6) and done.sheet.orders.side[0] == "buy"


def test_only_the_bank_earns_the_accounts_own_interest(desk, account, market):
    paper_set(account, {"account.interest_share": 1})
    desk.evening(FIRST)
    interest = paper_status(account).run.equity.interest.iloc[-1]
    assert interest == round(15_000_000 * market.as_of(START).rate()[-1] / 360, 2)


def test_the_sum_to_transfer_covers_the_futures_that_the_sheet_adds(desk, account):
    desk.evening(FIRST)
    needed = paper_status(account).cash.cash_needed.item()
    lots = paper_cash(account, 50_000_000).orders.query("instrument == 'IF2204'").lots.sum()
    lacking = needed * (60 + lots) / 60 - float(desk.broker.equity)
    assert paper_status(account).evening.transfers == {"hedge": pytest.approx(lacking, abs=2)}


def test_cash_for_a_purchase_is_called_back_from_the_broker(account, tables):
    Desk(account, tables, 30_000_000).evening(FIRST)
    sheet = paper_set(account, {"strategies.hedge.holding_share": 0.78}, tonight=True).sheet
    transfers = paper_status(account).evening.transfers
    assert transfers == {"hedge": pytest.approx(-sheet.orders.amount[0], abs=1)}


# Warnings and files


def test_each_warning_is_the_same_everywhere_until_its_cause_ends(
    account, tables, monkeypatch, capsys
):
    """The broker holds 9m, which is under margin, and has settled a tick away from the store."""
    where = f"date == '{FIRST}' and contract == 'IF2204'"
    settle = tables["futures"].astype({"date": str}).query(where).settle.item()
    desk = Desk(account, changed(tables, "futures", where, settle=settle + 0.2), 9_000_000)
    paper_statement(account, desk.file(FIRST))
    run = partial(basisline, monkeypatch, capsys, "paper")
    with ChatBot("json") as bot:
        first = step(account, FIRST, webhook=bot.address)
    assert codes(first.warnings)[:3] == [
        "book.top_up",
        "cash.margin_call",
        "book.settlement_differs",
    ]
    told, lacking = (
        [one.text() for one in first.warnings],
        paper_status(account).cash.cash_lacking.item(),
    )
    assert first.warnings[0].values["amount"] == pytest.approx(lacking, abs=1)
    commands = ("step", account, f"--until={FIRST}"), ("status", account)
    assert [json.loads(run(*command, "--json").out)["warnings"] for command in commands] == [
        told
    ] * 2
    for text in (*(run(*command).out for command in commands), brief(account, SECOND), *bot.texts):
        assert all(one in " ".join(text.split()) for one in told)
    assert bot.texts[0].splitlines()[2] == told[0]
    assert "book.top_up" not in codes(desk.evening(SECOND, transfer=8_000_000).warnings)


def test_a_warning_that_comes_after_the_orders_is_sent_without_them(desk, account):
    with ChatBot("json") as bot:
        step(account, FIRST, webhook=bot.address)
        paper_cash(account, 1000, SECOND)
        for _ in range(2):
            step(account, FIRST, webhook=bot.address)
    assert [body["event"] for body in bot.bodies] == ["orders", "warnings"]


def test_an_evening_with_a_bad_figure_has_a_brief_that_says_so(account, tables):
    where = f"date == '{FIRST}' and symbol == '000300'"
    with pytest.raises(ImpossibleDataError):
        step(account, FIRST, changed(tables, "spot", where, close=40_000, high=40_000))
    assert f"No orders for {SECOND}" in brief(account, SECOND)
    assert codes(paper_status(account).warnings) == ["paper.failed"]
    assert step(account, FIRST).warnings == []


@pytest.mark.parametrize("folder", ["orders", "briefs"])
@pytest.mark.parametrize(
    "command",
    [
        partial(paper_set, changes={"strategies.hedge.share": 0.5}, tonight=True),
        partial(paper_cash, amount=-12e6),
        partial(step, until=FIRST),
    ],
)
def test_a_command_that_cannot_write_its_files_changes_nothing(
    account, monkeypatch, folder, command
):
    def files():
        return {path: path.read_bytes() for path in account.glob("orders/*")}

    def read_only(path, mode="r", *more, opener=Path.open, **terms):
        if "w" in mode and path.parent.name == folder:
            raise PermissionError(13, "Permission denied")
        return opener(path, mode, *more, **terms)

    before = journal_rows(account), files()
    monkeypatch.setattr(Path, "open", read_only)
    with pytest.raises(InputError, match="Nothing was changed"):
        command(account)
    assert (journal_rows(account), files()) == before
