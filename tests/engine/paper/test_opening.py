"""Accounts that start from positions, and that hold what their strategy does not trade."""

import pandas as pd
import pytest
from accounts import HEDGE, held, step
from experiments import cut, plain_config
from futures_broker import FuturesBroker, save_ctp
from mirror import Mirror, daily_path, without_waiting

from basisline.data import InputError, Store
from basisline.engine import paper_fill, paper_init, paper_statement, paper_status
from basisline.reports import tearsheet

START = "2022-04-06"
FUND = HEDGE | {"holding": "510300"}


@pytest.fixture
def opened(store, tmp_path):
    def start(text, strategies=None, data=store, encoding="utf-8", **settings):
        (tmp_path / "held.csv").write_bytes(text.encode(encoding))
        config = plain_config(start=START, strategies=strategies or {"hedge": FUND}, **settings)
        paper_init(tmp_path / "own", config, data, positions=tmp_path / "held.csv")
        return tmp_path / "own"

    return start


@pytest.fixture(scope="module")
def marks(tables):
    spot, futures = tables["spot"].astype({"date": str}), tables["futures"].astype({"date": str})
    closes = spot.set_index(["date", "symbol"]).close
    return closes.to_dict() | futures.set_index(["date", "contract"]).settle.to_dict()


@pytest.fixture(scope="module")
def two_products(tables):
    """The synthetic market, with IH as a copy of IF."""
    futures = tables["futures"].assign(contract=lambda rows: rows.contract.str.replace("IF", "IH"))
    index = tables["spot"].query("symbol == '000300'").assign(symbol="000016")
    more = {"futures": futures, "spot": index}
    return {k: pd.concat([rows, more.get(k)]) for k, rows in tables.items() if k != "options"}


def test_a_hedge_that_is_already_on_is_kept_and_costs_nothing_to_take_over(opened, marks, tmp_path):
    units = int(7e7 / marks[START, "510300"] / 100) * 100
    lots = round(7e7 / marks[START, "000300"] / 300) - 1
    both = {"hedge": FUND, "hold": {"holding": "510300"}}
    rows = f"instrument,quantity\n510300,{units}\nIF2204,{-lots}\n"
    account = opened(rows, both, account={"interest_share": 0})
    assert {*step(account, START).sheet.orders.strategy} == {"hold"}
    step(account, "2022-04-07")
    status = paper_status(account, tmp_path / "run")
    moves = [marks["2022-04-07", code] - marks[START, code] for code in ("510300", "IF2204")]
    equity = status.run.equity.query("strategy == 'hedge'").equity.tolist()
    assert equity == pytest.approx([1e8, 1e8 + units * moves[0] - lots * 300 * moves[1]], abs=0.005)
    assert {*status.run.fills.strategy} == {"hold"}
    tearsheet(status.run, tmp_path / "run")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("510300,1000000\nIF2205,-7\ncash,5000000\n", "utf-8"),
        ('Instrument;Quantity\r\n510300.SH;"1,000,000"\r\nif2205;-7\r\nCash;5e6\r\n\r\n', "utf-16"),
        (
            "持仓查询\n合约代码,名称,买卖,总持仓,市值\nsh510300,沪深300ETF,,100万,1\nIF2205,股指,卖,9,\n"
            "IF2205,股指,买,2,\nIF2206,股指,卖,0,\n现金,,,,5000000\n合计,,,11,\n",
            "gbk",
        ),
    ],
)
def test_a_file_of_positions_reads_the_same_however_it_was_saved(opened, marks, text, encoding):
    step(account := opened(text, encoding=encoding), START)
    assert held(account) == {"510300": 1_000_000, "IF2205": -7}
    worth = 5e6 + 1e6 * marks[START, "510300"]
    assert paper_status(account).balances.equity.item() == pytest.approx(worth, abs=0.005)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("IF2203,-5", "line 2: .*'IF2203'"),
        ("IF,-5", "cannot trade"),
        ("600519,100", r"'600519'.*\[portfolios\]"),
        ("IF2204,-5.5", "a whole number"),
        ("IF2204,", "quantity is blank"),
        ("510300,-100", "510300.*short"),
        ("510300,1,000,000", "line 2.*commas"),
        ("510300,90000000", "give the cash"),
        ("IF2204,-50\ncash,100000", "of margin"),
        ("", "lists no position"),
    ],
)
def test_positions_that_cannot_be_make_no_account(opened, tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        opened(f"instrument,quantity\n{rows}\n")
    assert not (tmp_path / "own").exists()


def test_a_product_that_is_only_held_is_fetched_waited_for_marked_and_delivered(
    opened, two_products, marks, tmp_path, monkeypatch
):
    Store(tmp_path / "store").write(cut(two_products, START))
    hold = {"hold": {"holding": "510300", "holding_share": 0.5}}
    account = opened("IH2204,3\n", hold, tmp_path / "store", product=None)
    step(account, START)
    without_waiting(monkeypatch)
    with Mirror(two_products) as site:
        site.lost = {"2022-04-07"}
        site.zipped_through = "2022-03-31"
        assert "IH2204" in str(step(account, "2022-04-07", fetch=True, mirror=site.url).missing[0])
        site.lost = set()
        assert step(account, "2022-04-15", fetch=True, mirror=site.url).notices == []
        site.asked = []
        assert step(account, "2022-04-18", fetch=True, mirror=site.url).sheet
        assert daily_path("2022-04-18") not in site.asked
    run = paper_status(account).run
    gain = 900 * (marks["2022-04-15", "IF2204"] - marks[START, "IF2204"])
    assert run.profit[["index_move", "basis"]].sum().sum() == pytest.approx(gain)
    assert run.fills.query("phase == 'delivery'").quantity.item() == -3


def test_a_late_fill_in_another_product_takes_its_prices_from_the_store(
    opened, tables, two_products, tmp_path
):
    store = Store(tmp_path / "store")
    store.write({name: rows for name, rows in tables.items() if name != "options"})
    account = opened("cash,30000000\n", {"hedge": HEDGE}, tmp_path / "store")
    step(account, "2022-04-08")
    broker = FuturesBroker(two_products, START, 3_000_000)
    file = save_ctp(tmp_path / "7.txt", broker.settle("2022-04-07", [("IH2205", -2)]))
    with pytest.raises(InputError, match=r"price .*IH2205 .*2022-04-07"):
        paper_statement(account, file)
    store.write(two_products)
    assert paper_statement(account, file).warnings == []
    close = tables["spot"].query("symbol == '510300'").set_index("date").close["2022-04-08"]
    paper_fill(account, "2022-04-08", "510300", 1000, close)
    assert step(account, "2022-04-11").notices == []
    assert held(account).items() >= {"IH2205": -2, "510300": 1000}.items()


def test_a_margin_call_also_cuts_what_the_strategy_does_not_trade(opened, marks):
    margin = 10 * 300 * marks[START, "IF2205"] * 0.13
    hold = {"hold": {"holding": "510300", "holding_share": 0.01}}
    account = opened(f"IF2205,10\ncash,{margin:.0f}\n", hold)
    orders = step(account, START).sheet.orders.set_index("instrument")
    assert orders.loc["IF2205", ["side", "reason"]].tolist() == ["sell", "margin call"]
    step(account, "2022-04-07")
    assert held(account)["IF2205"] == 10 - orders.lots["IF2205"]


def test_futures_that_are_held_from_the_start_roll_though_no_order_was_ever_given(opened, tmp_path):
    (tmp_path / "idle.py").write_text("import backtrader\nclass Idle(backtrader.Strategy): pass\n")
    idle = {"kind": f"{tmp_path / 'idle.py'}:Idle", "feeds": ["IF"]}
    account = opened("IF2204,-5\n", {"idle": idle})
    assert step(account, "2022-04-07").warnings == step(account, "2022-04-18").notices == []
    assert held(account) == {"IF2205": -5}
