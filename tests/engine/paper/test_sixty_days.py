"""A desk's autumn of 2024, with all that goes wrong in it, against loopback servers."""

import os

import pandas as pd
import pytest
from accounts import changed, step
from chat_bots import ChatBot, Clock
from experiments import cut, quick_tables
from futures_broker import FuturesBroker, cfmmc_sheets, save_ctp, save_workbook
from mirror import Mirror, without_waiting

from basisline.data import Store
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.data.exchange.contracts import expiry_of, month_of
from basisline.data.tables import TABLES
from basisline.engine import paper_init, paper_revise, paper_set, paper_statement, paper_status
from basisline.engine.paper.journal.database import open_journal

START, CALENDAR = "2024-08-28", shanghai_calendar()
DAYS = CALENDAR.between("2024-08-29", "2024-11-29").astype(str).tolist()
TYPO, NOTICED, NEW_RATIO, MOVED = "2024-10-22", "2024-10-24", "2024-10-30", "2024-11-05"
TRANSFERS = {"2024-09-27": 8_000_000, "2024-11-12": -3_000_000}
UNITS, CASH, AT_BANK = 40_000_000, 40_000_000, 10_000_000
CONFIG = """
spot = "000300"
product = "IF"
forecast_from = 2024-08-01
horizons = [1]
portfolios.fund = "fund.csv"
account = { kind = "hedge", interest_share = 0 }

[strategies.hedge]
holding = "fund"
holding_share = 0.5
rebalance_band = 0.4
"""


@pytest.fixture
def autumn(request):
    """The real prices where there are any."""
    names = ("spot", "futures", "rates")
    if not os.environ.get("BASISLINE_TEST_DATA"):
        tables = quick_tables(start="2024-05-01", end="2024-11-29")
    else:
        folder = request.getfixturevalue("real_data") / "market-2024"
        read = {k: pd.read_csv(folder / f"{k}.csv", dtype={"symbol": str}) for k in names}
        tables = {
            k: TABLES[k].typed(rows).query("date >= '2024-05-01'") for k, rows in read.items()
        }
    return {
        "spot": tables["spot"].query("symbol == '000300'"),
        "futures": tables["futures"][tables["futures"].contract.str.startswith("IF")],
        "rates": tables["rates"],
    }


def really_traded(broker, day, orders, number):
    """One day in three fills half of each order, in two trades. One in seven fills nothing."""
    trades = []
    for order in orders.itertuples() if number % 7 != 6 else ():
        lots = (order.lots if number % 3 else order.lots // 2) * (1 if order.side == "buy" else -1)
        for part, share in ((lots // 2, 0.3), (lots - lots // 2, 0.6)):
            trades += [(order.instrument, part, broker.price(day, order.instrument, share))] * bool(
                part
            )
    return trades


def test_sixty_days_end_equal_to_a_plain_ledger_of_the_statements(autumn, tmp_path, monkeypatch):
    project = tmp_path / "desk"
    Store(project / "store").write(cut(autumn, START))
    index = autumn["spot"].astype({"date": str}).set_index("date").close
    wobble = pd.Series([1 + 0.002 * (number % 5) for number in range(len(index))], index.index)
    values = (index / index[START] * wobble * 1.25).round(4).rename("value")
    held = {"IF2409": -round(0.8 * UNITS * values[START] / index[START] / 300), "IF2412": -10}
    rows = {"instrument": "quantity", "fund": UNITS, "cash": CASH + AT_BANK, **held}
    (project / "held.csv").write_text("".join(f"{k},{n}\n" for k, n in rows.items()))
    (project / "hedge.toml").write_text(CONFIG)
    values[:START].to_csv(project / "fund.csv")
    terms = {"store": project / "store", "positions": project / "held.csv"}
    paper_init(project / "account", project / "hedge.toml", **terms)
    orders = step(project / "account", START).sheet.orders

    broker, periods, unsent, told, ordered = FuturesBroker(autumn, START, CASH, held), [], [], [], 0
    true_settle = broker.bars.settle[TYPO, "IF2411"]
    mistyped = changed(
        autumn, "futures", f"date == '{TYPO}' and contract == 'IF2411'", settle=true_settle + 4
    )
    without_waiting(monkeypatch)
    clock = Clock(monkeypatch)
    with Mirror(mistyped) as site, ChatBot("wecom", clock=clock) as bot:
        for number, (day, eve) in enumerate(zip(DAYS, [START, *DAYS], strict=False)):
            if day == MOVED:
                project = project.rename(tmp_path / "elsewhere")
            account, site.through, clock.now = project / "account", day, clock.now + 86_400
            if day == NEW_RATIO:
                paper_set(account, {"strategies.hedge.share": 0.6})
            trades = really_traded(broker, day, orders, number)
            ordered += orders.lots.sum()
            expiring = [k for k in broker.held if str(expiry_of(month_of(k), CALENDAR)) == day]
            periods.append(period := broker.settle(day, trades, TRANSFERS.get(day, 0), expiring))
            (folder := project / "statements").mkdir(exist_ok=True)
            if number % 2:
                unsent.append(save_ctp(folder / f"{day}.txt", period))
            else:
                sheets = cfmmc_sheets(period, by_trade=number % 4 == 2)
                unsent.append(save_workbook(folder / f"{day}.xls", sheets))

            # The custodian is a day late for two weeks in four. A statement comes before the step,
            # after it has refused, or with the next one.
            values[: eve if number // 10 % 2 == 0 else day].to_csv(project / "fund.csv")
            options = {"fetch": True, "mirror": site.url, "webhook": bot.address}
            if number % 10 in (4, 7):
                assert step(account, day, **options).missing
            if number % 10 == 4:
                orders = orders[:0]
                continue
            told += paper_statement(account, *reversed(unsent)).warnings
            done, unsent = step(account, day, **options), []
            orders, told = done.sheet.orders, told + done.notices + done.warnings
            if day == NOTICED:
                Store(project / "store").write(cut(autumn, day))
                revision = paper_revise(account, jobs=1)
                assert revision.figures.now.tolist() == [true_settle]
                orders = revision.sheet.orders

    done = paper_statement(account, folder)
    assert (len(DAYS), {*done.statements.outcome}, done.warnings) == (60, {"known"}, [])
    status = paper_status(account)
    bank = AT_BANK - pd.Series({p.date: TRANSFERS.get(p.date, 0) for p in periods}).cumsum()
    plain = {
        "equity": [float(p.equity) + bank[p.date] + UNITS * values[p.date] for p in periods],
        "futures_cash": [float(p.equity) for p in periods],
        "margin": [float(p.margin) for p in periods],
    }
    with open_journal(account, "read") as journal:
        booked = journal.read("equity")[1:]
    for name, figures in plain.items():
        assert booked[name].tolist() == pytest.approx(figures, abs=0.005, rel=0), name
    assert status.balances.equity.item() == pytest.approx(plain["equity"][-1], abs=0.005, rel=0)
    positions = status.run.positions.astype({"date": str}).groupby("date")
    for period in periods:
        own = positions.get_group(period.date).set_index("instrument").quantity.to_dict()
        assert own == {"fund": UNITS, **period.held}

    # All of it did happen, and only the mistyped price ever differed from the broker.
    assert 100 < sum(abs(trade[2]) for p in periods for trade in p.trades) < ordered
    ratio = -sum(periods[-1].held.values()) * 300 * index[DAYS[-1]] / (UNITS * values[DAYS[-1]])
    assert ratio == pytest.approx(0.6, abs=0.04)
    codes = {message.code for message in told}
    assert {"book.settlement_differs", "paper.estimated"} <= codes
    assert {m.values["date"] for m in told if "_differs" in m.code} == {TYPO, "2024-10-23"}
    assert status.notices == [] and len(bot.texts) >= 60
