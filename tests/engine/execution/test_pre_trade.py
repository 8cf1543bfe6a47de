"""No row of a sheet would be refused by the exchange."""

import math
from collections import Counter
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from experiments import quick_tables
from message_codes import says, worded
from scenario import bar, tiny_market

from basisline.data import Message, build_market
from basisline.data.exchange.rules import load_rules
from basisline.engine import AccountConfig
from basisline.engine.accounting.account import Account
from basisline.engine.accounting.instruments import Instruments
from basisline.engine.execution.order_book import Roll, Ticket
from basisline.engine.execution.order_sheet import order_sheet
from basisline.engine.execution.session import SessionSimulator
from basisline.engine.trading.forecast_book import ForecastBook

FUND, IF = "510300", "IF2103"
OPENING, POSITION = 70, 110


class Nobody:
    def __getattr__(self, name):
        return lambda *_: None


def first_evening(market, feeds, kind="speculative", **futures):
    tight = {"position_lots": POSITION}
    rules = load_rules({"futures": futures, "products": {"IF": tight}})
    terms = AccountConfig(cash=1e10, max_volume_share=1, kind=kind, rate_pct=0)
    instruments = Instruments(market, rules)
    moves = ForecastBook(pd.DataFrame()).moves(instruments, "")
    account = Account(instruments, terms, market.days[1].item(), moves)
    sessions = SessionSimulator(account, feeds, 1, Nobody())
    sessions.trade_day()
    sessions.settle()
    return sessions


def place(sessions, feed, size, style="market", level=math.nan, parent=None, oco=None, **terms):
    ticket = Ticket(feed, size, style, level, last_day=sessions.account.tomorrow, **terms)
    sessions.checks.check_contract(feed, ticket.contract)
    sessions.book.add(ticket, parent, oco, transmit=True)
    return ticket


def sheet_of(sessions):
    return order_sheet(sessions.account, sessions.router)


def place_at_random(sessions, rng, names_contracts):
    account, book = sessions.account, sessions.book
    market = account.instruments.history(account.today)
    contracts = market.listed("IF")["contract"].tolist()
    for _ in range(rng.integers(5)):
        feed, size = "IF", int(rng.integers(1, 90) * rng.choice([-1, 1]))
        if rng.random() < 0.25:
            feed, size = FUND, 31_700 * size
        contract = str(rng.choice(contracts)) if feed == "IF" and names_contracts else None
        style = str(rng.choice(["market", "close", "limit", "auction", "stop", "stop-limit"]))
        level, limit = market.bars(feed)["last"][-1] * rng.uniform(0.8, 1.2, 2)
        entry = place(sessions, feed, size, style, level, contract=contract, limit=limit)
        if rng.random() < 0.25:
            place(sessions, feed, -size, "close", parent=entry, contract=contract)
    for style in ("market", "close"):
        book.link([t for t in book.due() if t.style == style and not t.children][-3:])
    for old, lots in account.held("IF").items():
        new = account.instruments.future(str(rng.choice(contracts[1:])))
        if names_contracts and rng.random() < 0.3 and new.code != old:
            book.rolls.append(Roll(account.instruments.future(old), new, lots, "close"))


def check_as_the_exchange_does(orders, market, held, kind):
    """In exact decimals, from the rule book's own figures."""
    held, opened, listed = Counter(held), Counter(), market.listed("IF")
    for order in orders:
        code, side = order.instrument, {"buy": 1, "sell": -1}[order.side]
        if code == FUND:
            base, tick, width = market.spot(FUND)["close"][-1], "0.001", "0.1"
            assert (order.exchange, order.flag) == ("SSE", "")
            assert order.lots <= 1_000_000 and order.lots % 100 == 0
            assert side > 0 or order.lots <= held[code] - opened[code]
        else:
            (row,) = listed[listed["contract"] == code]
            base, tick = row["settle"], "0.2"
            width = "0.2" if row["expiry"] == market.tomorrow else "0.1"
            assert row["expiry"] >= market.tomorrow and order.lots <= 20
            assert (order.exchange, order.flag) == ("CFFEX", kind.replace("ive", "ion"))
        price, base = Decimal(str(order.price)), Decimal(f"{base:.6f}")
        assert price % Decimal(tick) == 0 and abs(price - base) <= base * Decimal(width)
        assert order.type == "stop" or not side * (order.price - order.limit) > 0
        if order.effect == "close":
            assert order.lots <= -side * held[code]
        else:
            assert side * held[code] >= 0
            opened[code] += order.lots
        held[code] += side * order.lots
        if code != FUND and kind == "speculative":
            assert opened[code] <= OPENING and abs(held[code]) <= POSITION


@pytest.mark.parametrize("kind", ["speculative", "hedge"])
@pytest.mark.parametrize("names_contracts", [False, True])
def test_no_row_of_many_random_evenings_would_be_refused(kind, names_contracts):
    market, rng = build_market(quick_tables()), np.random.default_rng(names_contracts)
    sessions = first_evening(market, [FUND, "IF"], kind, contract_opening_lots=OPENING)
    account, seen = sessions.account, Counter()
    for _ in sessions.days[1:]:
        place_at_random(sessions, rng, names_contracts)
        sheet = sheet_of(sessions)
        sent = [order for order in sheet if order.lots]
        check_as_the_exchange_does(sent, market.as_of(account.today), account.held(), kind)
        for at, order in enumerate(sheet):
            assert all(str(at) in sheet[int(k)].linked.split() for k in order.linked.split())
        seen.update(rows=len(sent), linked=sum(bool(order.linked) for order in sent))
        seen.update(order.reason.values["obstacle"].code for order in sheet if not order.lots)
        sessions.trade_day()
        sessions.settle()
    assert seen["rows"] > 1000 and seen["linked"] > 200 and seen["sheet.beyond_limits"] > 50
    assert bool(seen["events.opening_limit"]) == (kind == "speculative")
    assert bool(seen["sheet.expired"]) == names_contracts


@pytest.fixture
def evening():
    """IF closed at 4,010 and settled at 4,000, and nothing has moved."""
    days = [bar(4010, settle=4000)] * 3
    market = tiny_market({IF: days, "IF2104": days, FUND: [4] * 3})
    return first_evening(market, ["IF", FUND], contract_opening_lots=30)


@pytest.mark.parametrize(
    ("size", "style", "level", "price"),
    [
        (1, "market", math.nan, 4090.2),  # 4,010 x 1.02
        (-1, "close", math.nan, 3929.8),
        (1, "limit", 4500, 4400),
        (-1, "limit", 4011.1, 4011.2),
        (-1, "stop", 3900, 3822),
        (-1, "stop", 3610, 3600),
        (-1, "stop", 4300, 3929.8),
    ],
)
def test_the_price_to_send(evening, size, style, level, price):
    place(evening, "IF", size, style, level)
    (order,) = sheet_of(evening)
    assert (order.price, order.amount) == (price, 4010 * 300)


def test_a_protective_price_widens_with_the_indexs_moves():
    market = tiny_market({IF: [4000] * 2}, index=[4000, 4000 * math.exp(0.02)])
    sessions = first_evening(market, ["IF"])
    sessions.trade_day()
    place(sessions, "IF", 1)
    # Moves of 0 and 2% have a root mean square of 1.414%, and 4,000 x 1.05657 is 4,226.27.
    assert sheet_of(sessions)[0].price == 4226.2


def test_a_bid_under_the_days_limit_is_left_off_with_its_exit(evening):
    entry = place(evening, "IF", 5, "limit", 3500, reason=Message.given("dip"))
    place(evening, "IF", -5, "close", parent=entry)
    (left,) = sheet_of(evening)
    assert left.lots == 0
    order = {"action": worded("sheet.buying"), "lots": 5, "instrument": "IF2103", "reason": "dip"}
    assert says(left.reason, "sheet.held_back", **order)
    assert sorted(left.reason.values["obstacle"].values.values()) == [3500, 3600, 4400]


def test_legs_are_cut_alike_and_their_rows_name_those_of_the_same_share(evening):
    evening.book.link([place(evening, FUND, 4_000_000), place(evening, "IF", -60)])
    sheet = sheet_of(evening)
    assert [(order.instrument, order.lots, order.linked) for order in sheet] == [
        *((FUND, 0, ""), (FUND, 1_000_000, "4"), (FUND, 1_000_000, "4 5")),
        *((IF, 0, ""), (IF, 20, "1 2"), (IF, 10, "2")),
    ]


def test_a_brackets_exits_name_each_other_and_each_closes_the_position(evening):
    place(evening, "IF", 25)
    evening.trade_day()
    evening.settle()
    place(evening, "IF", -25, "limit", 4100, oco=place(evening, "IF", -25, "stop", 3900))
    assert [(o.type, o.effect, o.lots, o.linked) for o in sheet_of(evening)] == [
        *(("stop", "close", 20, "2"), ("stop", "close", 5, "3")),
        *(("limit", "close", 20, "0"), ("limit", "close", 5, "1")),
    ]
