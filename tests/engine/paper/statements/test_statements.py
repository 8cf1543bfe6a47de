"""A paper account that follows its broker's statements."""

import shutil
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal

import pytest
from accounts import HEDGE, assert_only_grew, codes, held, journal_rows, step
from command_line import basisline
from experiments import plain_config
from futures_broker import FuturesBroker, cfmmc_sheets, month_of, save_ctp, save_workbook

from basisline.data import InputError
from basisline.engine import paper_cash, paper_fill, paper_init, paper_statement, paper_status

START, CASH, AT_BROKER = "2022-04-06", 30_000_000, 20_000_000
DAYS = {
    "2022-04-07": {"trades": [("IF2204", -20), ("IF2204", -7)]},
    "2022-04-08": {"transfer": 2_000_000},
    "2022-04-11": {"trades": [("IF2204", 5), ("IF2205", -9)], "transfer": -500_000},
}


@pytest.fixture(scope="module")
def opened(store, tmp_path_factory):
    """It has ordered its whole hedge. With no interest, its cash moves as the broker's does."""
    folder = tmp_path_factory.mktemp("opened")
    (folder / "held.csv").write_text(f"instrument,amount\nH00300,70000000\ncash,{CASH}\n")
    hedge = HEDGE | {"rebalance_band": 0.5}
    config = plain_config(start=START, account={"interest_share": 0}, strategies={"hedge": hedge})
    paper_init(folder / "account", config, store, positions=folder / "held.csv")
    step(folder / "account", START)
    return folder / "account"


@pytest.fixture
def account(opened, tmp_path):
    return shutil.copytree(opened, tmp_path / "account")


@pytest.fixture
def broker(tables):
    return FuturesBroker(tables, START, AT_BROKER)


@pytest.fixture
def days(broker):
    return [broker.settle(day, **terms) for day, terms in DAYS.items()]


@pytest.fixture
def files(days, tmp_path):
    return [save_ctp(tmp_path / f"{day.date}.txt", day) for day in days]


def assert_follows(account, days):
    status = paper_status(account)
    books = status.run.positions.query("instrument != 'H00300'").astype({"date": str})
    for day in days:
        own = books[books.date == day.date]
        assert dict(zip(own.instrument, own.quantity, strict=True)) == day.held
    last = status.balances.iloc[0]
    assert last.margin == pytest.approx(float(days[-1].margin), abs=0.005)
    assert status.cash.futures_cash.item() == pytest.approx(float(days[-1].equity), abs=0.005)
    bank = CASH - AT_BROKER - float(sum(day.moved("银期转账") for day in days))
    assert status.cash.share_cash.item() == pytest.approx(bank + last.deposits, abs=0.005)
    first = status.run.equity.equity.iloc[0]
    assert last.equity == pytest.approx(first + last.deposits + last.profit, abs=0.005)
    assert status.notices == []
    return status


def test_what_is_in_a_statement_is_booked_and_an_absent_order_did_not_trade(account, days, files):
    wanted = paper_status(account).sheet.orders.lots.sum()
    for day, file in zip(days, files, strict=True):
        assert step(account, day.date, accept_gaps=True).notices == []
        before = journal_rows(account)
        done = paper_statement(account, file)
        assert (done.warnings, done.statements.outcome.item()) == ([], "new")
        lacking = done.sheet.orders.query("instrument != 'H00300' and side == 'sell'").lots.sum()
        assert day is days[2] or lacking == pytest.approx(wanted - 27, abs=2)
        assert_only_grew(before, journal_rows(account))
    status = assert_follows(account, days)
    assert (status.balances.deposits.item(), status.warnings) == (0, [])
    unfilled = status.shortfalls.set_index("date").loc["2022-04-08"]
    assert (unfilled.simulated < 0, unfilled.real) == (True, 0)


@pytest.mark.parametrize("stepped_to", [None, START, "2022-04-08", "2022-04-11"])
def test_any_order_and_any_repeat_give_the_same_books(account, days, files, store, stepped_to):
    if stepped_to is None:
        config, held_file = paper_status(account).run.config, account.with_name("held.csv")
        held_file.write_text(f"instrument,amount\nH00300,70000000\ncash,{CASH}\n")
        paper_init(account := account.with_name("new"), config, store, positions=held_file)
    else:
        step(account, stepped_to)
    for number in (2, 0, 1):
        paper_statement(account, files[number], files[number])
    done = step(account, "2022-04-11")
    assert (done.notices, done.warnings) == ([], [])
    assert_follows(account, days)

    before = journal_rows(account)
    workbook = save_workbook(files[0].with_suffix(".xls"), cfmmc_sheets(days[2], by_trade=True))
    done = paper_statement(account, *files, workbook)
    assert {*done.statements.outcome} == {"known"} and done.differences.empty
    assert journal_rows(account) == before
    assert step(account, "2022-04-12").notices == []


def test_a_corrected_statement_replaces_the_earlier_one_for_good(account, tables, days, files):
    step(account, "2022-04-07")
    wrong = FuturesBroker(tables, START, AT_BROKER).settle("2022-04-07", [("IF2205", -3)], 70_000)
    wrong = save_ctp(files[0].with_name("wrong.txt"), wrong)
    with pytest.raises(InputError, match=r"2022-04-07.*differ"):
        paper_statement(account, wrong, files[0])
    paper_statement(account, wrong)
    assert paper_statement(account, files[0]).statements.outcome.item() == "corrects"
    assert paper_statement(account, wrong).statements.outcome.item() == "superseded"
    assert assert_follows(account, days[:1]).balances.deposits.item() == 0
    paper_statement(account, wrong, replaces=True)
    assert held(account)["IF2205"] == -3 and "IF2204" not in held(account)


def test_another_broker_account_is_refused_until_it_is_said_to_be_meant(account, days, files):
    paper_statement(account, files[0])
    other, before = save_ctp(files[1], replace(days[1], client="990077")), journal_rows(account)
    with pytest.raises(InputError, match=r"broker account 990077.*00880123"):
        paper_statement(account, other, files[2])
    assert journal_rows(account) == before
    assert paper_statement(account, other, new_broker=True).statements.outcome.item() == "new"


def test_each_difference_is_listed_by_the_import_the_step_and_the_status(account, days, files):
    day = days[0]
    other = replace(
        day,
        held={"IF2204": -28, "T2206": 1},
        settles={"IF2204": day.settles["IF2204"] + 1, "T2206": 100},
        margin=day.margin + 50,
        equity=day.equity + Decimal("0.01"),
    )
    assert not paper_statement(account, save_ctp(files[0], other)).statements.is_reconciled.item()
    told = step(account, day.date).warnings
    done = paper_statement(account, files[0])
    assert done.differences[["item", "difference"]].to_numpy().tolist() == [
        *(["position", -1], ["settlement", 1], ["margin", 50], ["equity", 0.01]),
    ]
    assert told == paper_status(account).warnings and {*map(str, done.warnings)} < {*map(str, told)}
    assert "also has T2206" in str(done.warnings[0]) and "-28 lots of IF2204" in str(told[0])

    paper_statement(account, files[2])
    assert codes(step(account, "2022-04-11").missing)[:2] == [
        *("book.statement_missing", "book.position_differs")
    ]
    differences = paper_statement(account, files[1]).differences
    assert differences[["item", "difference"]].to_numpy().tolist() == [["opening", -0.01]]
    paper_statement(account, save_ctp(files[0], day))
    assert step(account, "2022-04-11").sheet


def test_what_was_typed_in_is_not_doubled_by_its_statement(account, broker, days, files):
    step(account, "2022-04-07")
    paper_fill(account, "2022-04-07", "IF2205", -4, broker.price("2022-04-07", "IF2205"))
    paper_cash(account, 2_000_000)
    step(account, "2022-04-11")
    paper_statement(account, *files)
    assert assert_follows(account, days).balances.deposits.item() == 2_000_000
    with pytest.raises(InputError, match=r"futures.*2022-04-07.*statement"):
        paper_fill(account, "2022-04-07", "IF2204", 0)


def test_a_month_fills_in_the_days_that_have_no_statement(account, broker, days, files, market):
    for day in market.calendar.between("2022-04-12", "2022-04-30").astype(str):
        days.append(broker.settle(day, expiring=["IF2204"] * (day == "2022-04-15")))
    assert days[6].delivery_fee == 2200
    month = save_workbook(files[0].with_name("month.xls"), cfmmc_sheets(month_of(days)))
    paper_statement(account, month, files[2])
    step(account, "2022-04-29")
    assert_follows(account, days)
    done = paper_statement(account, save_ctp(files[0], days[6]), files[1])
    assert done.warnings == []
    assert_follows(account, days)


@pytest.mark.parametrize("stepped_to", [START, "2022-04-07"])
def test_a_trade_that_cannot_be_books_no_statement(account, tables, files, stepped_to):
    step(account, stepped_to)
    before, broker = journal_rows(account), FuturesBroker(tables, START, AT_BROKER)
    high = broker.bars.high["2022-04-07", "IF2204"]
    for trade, cause in (
        ((-1, round(high + 0.2, 1)), "outside the day's range"),
        ((-900,), "takes"),
    ):
        day = FuturesBroker(tables, START, AT_BROKER).settle("2022-04-07", [("IF2204", *trade)])
        with pytest.raises(InputError, match=cause):
            paper_statement(account, save_ctp(files[0], day), files[1])
    assert journal_rows(account) == before


@pytest.mark.parametrize("moment", ["Journal.commit", "pathlib.Path.replace"])
def test_a_killed_import_loses_and_doubles_nothing(account, days, files, moment):
    step(account, "2022-04-11")
    script = f"""
import os, pathlib
from basisline.engine.paper.journal.database import Journal
from basisline.engine import paper_statement
{moment} = lambda *_: os._exit(9)
paper_statement({str(account)!r}, *{[*map(str, files)]})
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9
    outcomes = {*paper_statement(account, *files).statements.outcome}
    assert outcomes == {"new" if moment == "Journal.commit" else "known"}
    sheet = assert_follows(account, days).sheet
    assert sheet.path.read_text("utf-8").count("IF22") >= len(sheet.orders) > 0


def test_the_command_says_what_it_did(account, files, monkeypatch, capsys):
    step(account, "2022-04-08")
    done = basisline(monkeypatch, capsys, "paper", "statement", account, *files)
    assert done.status == 0
    assert all(text in done.out for text in ("2,000,000.00", "Reconciled", "Not reconciled yet: 1"))
    done = basisline(monkeypatch, capsys, "paper", "statement", account, files[0], "--json")
    assert '"outcome": "known"' in done.out
