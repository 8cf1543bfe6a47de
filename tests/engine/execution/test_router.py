"""The order sheet and the simulated day follow one plan, and neither needs backtrader."""

import ast
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from experiments import quick_tables

from basisline.data import Message, build_market
from basisline.data.exchange.rules import load_rules
from basisline.engine import AccountConfig, execution
from basisline.engine.accounting.account import Account
from basisline.engine.accounting.amendments import deposit
from basisline.engine.accounting.instruments import Instruments
from basisline.engine.execution.order_book import Roll, Ticket
from basisline.engine.execution.order_sheet import order_sheet
from basisline.engine.execution.session import SessionSimulator
from basisline.engine.trading.forecast_book import ForecastBook

FUND = "510300"


class Nobody:
    def __getattr__(self, name):
        return lambda *_: None


def place_at_random(sessions, rng, names_contracts):
    """Market, close and limit orders that any bar reaches, with exits and links, and rolls."""
    account, book = sessions.account, sessions.book
    market = account.instruments.history(account.today)
    listed = market.listed("IF")
    contracts = [str(row["contract"]) for row in listed if row["expiry"] > market.tomorrow]
    for number in range(rng.integers(5)):
        feed, size = ("IF", int(rng.choice([-5, -2, -1, 1, 2, 5])))
        if rng.random() < 0.25:
            feed, size = FUND, 10_000 * size
        contract = str(rng.choice(contracts)) if feed == "IF" and names_contracts else None
        style = str(rng.choice(["market", "close", "limit"]))
        level = market.bars(feed)["last"][-1] * (1 + np.sign(size) / 2)
        terms = {"contract": contract, "last_day": account.tomorrow}
        ticket = Ticket(feed, size, style, level, reason=Message.given(f"#{number}"), **terms)
        sessions.checks.check_contract(feed, contract)
        book.add(ticket, None, None, transmit=True)
        if feed == "IF" and rng.random() < 0.25:
            leave = Ticket(feed, -2 * size, "close", reason=Message.given("leave"), **terms)
            book.add(leave, ticket, None, transmit=True)
    for style in ("market", "close"):
        plain = [t for t in book.due() if t.style == style and not t.children]
        if rng.random() < 0.5:
            book.link(plain[-3:])
    for old, lots in account.held("IF").items():
        if names_contracts and rng.random() < 0.3 and (new := str(rng.choice(contracts))) != old:
            legs = map(account.instruments.future, (old, new))
            book.rolls.append(Roll(*legs, lots, str(rng.choice(["open", "close"]))))


def as_sent(fills, held):
    """Each fill as the exchange takes it: what it closes, and then what it opens."""
    held = Counter(held)
    for fill in fills:
        position, lots = held[fill.instrument], abs(fill.quantity)
        closed = min(lots, abs(position)) if position * fill.quantity < 0 else 0
        side, why = "buy" if fill.quantity > 0 else "sell", str(fill.reason)
        for effect, part in (("close", closed), ("open", lots - closed)):
            if part:
                yield fill.instrument, fill.phase, side, effect, part, why.split()[0]
        held[fill.instrument] += fill.quantity


def as_listed(order):
    phase, why = "close" if order.type == "close" else "open", str(order.reason).split()[0]
    return order.instrument, phase, order.side, order.effect, order.lots, why.rstrip(";")


@pytest.mark.parametrize("names_contracts", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_sheet_is_the_next_days_fills_in_their_order_when_all_can_fill(seed, names_contracts):
    market, rng = build_market(quick_tables(seed=seed)), np.random.default_rng(seed)
    policy = ["sell-holding", "cut-futures"][seed % 2]
    terms = AccountConfig(cash=1e7, max_volume_share=1, margin_call=policy)
    instruments = Instruments(market, load_rules({"futures": {"order_lots": np.inf}}))
    moves = ForecastBook(pd.DataFrame()).moves(instruments, "")
    account = Account(instruments, terms, market.days[1].item(), moves)
    sessions, seen = SessionSimulator(account, [FUND, "IF"], 1, Nobody()), Counter()
    sessions.trade_day()
    for _ in sessions.days[1:]:
        sessions.settle()
        # Now and then, so much is paid out that a margin call follows.
        wanted = -0.2 * account.margin() if rng.random() < 0.15 else 2e7
        deposit(account, wanted - account.free_cash())
        place_at_random(sessions, rng, names_contracts)
        sheet, held = order_sheet(account, sessions.router), account.held()
        events = len(account.records.events)
        sessions.trade_day()
        if {event.kind for event in account.records.events[events:]} <= {"forced"}:
            assert [*map(as_listed, sheet)] == [*as_sent(account.fills_today(), held)]
            seen.update(["day", *(as_listed(order)[-1] for order in sheet)])
            seen["linked"] += any("in step with" in str(order.reason) for order in sheet)
    assert seen["day"] > 280
    assert min(seen[why] for why in ("roll", "margin", "leave", "linked")) >= 10


def test_this_package_knows_nothing_of_backtrader_or_of_the_ledger():
    for path in Path(execution.__file__).parent.glob("*.py"):
        nodes = [*ast.walk(ast.parse(path.read_text("utf-8")))]
        imports = [ast.unparse(n) for n in nodes if isinstance(n, ast.Import | ast.ImportFrom)]
        assert not [n for n in imports if re.search(r"backtrader|\.trading\b|strategies", n)]
        assert "ledger" not in {node.attr for node in nodes if isinstance(node, ast.Attribute)}
