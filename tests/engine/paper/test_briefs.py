"""The files that an evening hands to a trader."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from accounts import HEDGE, step
from browser import CHROMIUM, chromium
from experiments import cut, plain_config
from message_codes import pattern, says, worded

from basisline.data import Message
from basisline.engine import carry_sheet, paper_fill, paper_init, paper_status
from basisline.engine.paper.briefs.order_text import order_text
from basisline.engine.paper.briefs.terminal_tables import Terminal

EXAMPLE = Path(__file__).parents[3] / "examples/terminal.toml"
ROLL, HOSTILE = "2022-04-12", "=1+1<script>document.title='x'</script>"
ORDER = {
    **{
        "strategy": "s",
        "date": "2024-03-01",
        "session": "2024-03-04",
        "instrument": "IF2403",
        "code": "IF2403",
    },
    **{"side": "sell", "effect": "close", "lots": 1200, "type": "market", "limit": None},
    **{"stop_price": None, "order_id": "A", "exchange": "CFFEX", "flag": "hedge", "price": 3.5},
    **{"amount": 4200.0, "linked": None, "reason": Message.given("{why}")},
}


@pytest.fixture
def open_in_excel(monkeypatch):
    """The names in this set can be neither replaced nor removed, as on Windows."""
    names, replace, unlink = set(), Path.replace, Path.unlink

    def free(path):
        if path.name in names:
            raise PermissionError(13, "Access is denied")
        return path

    monkeypatch.setattr(Path, "replace", lambda self, to: replace(self, free(to)))
    monkeypatch.setattr(Path, "unlink", lambda self, **how: unlink(free(self), **how))
    return names


def text_of(brief):
    return re.sub(r"<.*?>", " ", brief.read_text("utf-8").partition("<body>")[2])


def test_the_released_columns_keep_their_places_and_a_roll_goes_pair_by_pair(account):
    sheet = pd.read_csv(step(account, ROLL).sheet.path)
    released = "strategy date session instrument side effect lots type limit reason written_at"
    assert [*sheet][:11] == released.split() and sheet.limit.isna().all()
    assert sheet.instrument.tolist() == ["IF2204", "IF2205"] * 3
    assert sheet.order_id.tolist() == [f"20220413-00{n}" for n in (1, 2, 3, 4, 5, 6)]
    assert sheet.linked.tolist() == [f"20220413-00{n}" for n in (2, 1, 4, 3, 6, 5)]


def test_a_repeated_step_leaves_every_file_as_it_is(account):
    shutil.copy(EXAMPLE, account)
    files = []
    for _ in range(2):
        step(account, ROLL)
        files.append({path: path.stat().st_mtime_ns for path in account.glob("*/*-13.*")})
    assert files[0] == files[1] and len(files[0]) == 4


def test_the_same_trade_keeps_its_id_in_a_new_list_and_no_id_is_used_again(account):
    price = paper_status(account).run.fills.query("instrument == 'IF2204'").price.item()
    lists = [
        paper_fill(account, "2022-04-07", "IF2204", -lots, price, replaces=True).orders
        for lots in (35, 60, 30)
    ]
    assert [[*zip(one.order_id.str[-1], one.lots, strict=True)] for one in lists] == [
        [("1", 20), ("2", 5)],
        [],
        [("3", 20), ("4", 10)],
    ]


def test_a_sheet_that_is_open_gets_a_spare_until_it_is_closed(account, open_in_excel):
    own = account / "orders/2022-04-08.csv"
    open_in_excel.add(own.name)
    sheet = paper_fill(account, "2022-04-07", "IF2204", 0)
    assert len(pd.read_csv(sheet.path)) == 3 and pd.read_csv(own).empty
    assert says(sheet.warnings[0], "sheet.in_use", spare=sheet.path.name)
    assert sheet.path.name in text_of(sheet.brief)
    assert step(account, "2022-04-07").sheet.path == paper_status(account).sheet.path == sheet.path
    open_in_excel.clear()
    sheet = step(account, "2022-04-07").sheet
    assert ([*own.parent.glob("*list*")], sheet.path, sheet.warnings) == ([], own, [])
    assert len(pd.read_csv(own)) == 3


def test_the_example_terminal_gets_its_headings_codes_and_encoding(account):
    shutil.copy(EXAMPLE, account)
    sheet = step(account, ROLL).sheet
    assert [path.name for path in sheet.tables] == ["2022-04-13.terminal-close.csv"]
    assert sheet.tables[0].read_bytes().decode("gbk").split("\r\n")[:2] == [
        "资金账号,交易日,交易所,合约代码,买卖,开平,投保,委托价格,委托数量,备注",
        f"00123456,20220413,中金所,IF2204,买入,平仓,投机,{sheet.orders.price[0]},20,20220413-001",
    ]


def test_a_table_of_a_replaced_list_is_removed_or_else_disowned(account, open_in_excel):
    shutil.copy(EXAMPLE, account)
    price = paper_status(account).run.fills.query("instrument == 'IF2204'").price.item()
    (table,) = paper_fill(account, "2022-04-07", "IF2204", 0).tables
    open_in_excel.add(table.name)
    sheet = paper_fill(account, "2022-04-07", "IF2204", -60, price)
    assert not sheet.tables and says(sheet.warnings[0], "sheet.out_of_date", name=table.name)
    open_in_excel.clear()
    assert not step(account, "2022-04-07").sheet.warnings and not table.exists()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"gbk"', '"gbkk"', "no encoding"),
        ('"gbk"', '"ascii"', "cannot hold"),
        ('"{lots}"', '"{lot}"', "no field 'lot'.*lots"),
        ('"{lots}"', '"{lots.real}"', "no field"),
        ('"{lots}"', '"lots"', "written as it is"),
        ('"{flag}"', '"{flag:.1f}"', "does not fit"),
        ('"{flag}"', '"1"', "would not be used"),
        (', sell = "卖出"', "", "no code for 'sell'"),
        ("hedge =", "hedging =", "never 'hedging'"),
        ('"买卖"', "买卖", "not valid TOML"),
        ("encoding =", 'strategy = "none"\nencoding =', "no strategy 'none'"),
    ],
)
def test_a_faulty_description_is_told_and_costs_no_orders(account, old, new, cause):
    (account / "terminal.toml").write_text(EXAMPLE.read_text("utf-8").replace(old, new), "gbk")
    sheet = paper_fill(account, "2022-04-07", "IF2204", 0)
    assert len(sheet.orders) == 3 and not sheet.tables
    assert re.search(f"Correct terminal.toml.*{cause}", str(sheet.warnings[0]))


def test_a_terminal_takes_no_order_that_waits_and_runs_no_formula():
    columns = {"a": "{action}", "b": "{reason}", "c": "{strategy}"}
    codes = {"action": {"sell-close": "-1"}}
    terminal = Terminal(columns=columns, codes=codes, headings=False, encoding="gbk")
    exit_ = Message.of("events.follows_entry", reason=ORDER["reason"])
    waiting = [{"type": "stop"}, {"reason": exit_}, {"exchange": "SSE", "flag": None}]
    assert terminal.takes(ORDER) and not any(terminal.takes(ORDER | one) for one in waiting)
    rows = [ORDER | {"reason": Message.given("=1,2"), "strategy": "@🙂"}, ORDER | {"type": "close"}]
    assert terminal.tables(rows, "en") == {
        "open": b"-1,\"'=1,2\",'@?\r\n",
        "close": b"-1,{why},s\r\n",
    }


CLOSING = worded(
    "chat.futures_trade", action=worded("chat.sell_to_close"), lots=1200, instrument="IF2403"
)
SALE, AT_OPEN = (
    {"action": worded("chat.sell"), "lots": 1200, "amount": 4200},
    worded("chat.when_market"),
)
PROTECTED = [worded("chat.protected", price=3.5), "CFFEX", worded("chat.hedge")]
UNLISTED = {"instrument": "H00300", "exchange": None, "flag": None, "price": None}


@pytest.mark.parametrize(
    ("changes", "trade", "terms"),
    [
        ({}, CLOSING, [AT_OPEN, *PROTECTED]),
        (
            {"type": "stop", "stop_price": 3.6, "limit": 3.6},
            CLOSING,
            [worded("chat.when_stop", stop=3.6), *PROTECTED],
        ),
        (
            {"instrument": "510300", "type": "auction", "exchange": "SSE", "flag": None},
            worded("chat.fund_trade", instrument="510300", **SALE),
            [worded("chat.when_auction"), worded("chat.limit", price=3.5), "SSE"],
        ),
        (UNLISTED, worded("chat.basket_trade", instrument="H00300", **SALE), [AT_OPEN]),
        (
            UNLISTED | {"amount": None},
            worded("chat.units_trade", instrument="H00300", **SALE),
            [AT_OPEN],
        ),
    ],
)
def test_an_order_in_words(changes, trade, terms):
    order = ORDER | changes
    lines = str(order_text(7, order | {"code": order["instrument"]})).splitlines()
    assert lines == ["", f"7. {trade}", ", ".join(terms), "A", "s: {why}"]


def test_the_brief_has_the_figures_of_status_and_of_the_carry_sheet(account, store, market):
    words = " ".join(text_of(step(account, ROLL).sheet.brief).split())
    status = paper_status(account)
    balances, (holding, future) = status.balances.iloc[0], status.positions.value
    forecast = status.forecasts.query("model == 'parity' and subject == '000300'").iloc[0]
    contract = carry_sheet(store, ROLL, ["IF"]).iloc[1]
    settle = market.as_of(ROLL).listed("IF")["settle"][1]
    spare = status.cash.eval("futures_cash - cash_needed").item()
    margin = 0.14 * 300 * -status.positions.quantity.iloc[1] * settle  # 12%, and the broker's 2%
    assert says(words, "brief.short", lots=60, contract="IF2204", by="2022-04-13")
    for expected in (
        "account " + worded("brief.heading", session="2022-04-13"),
        worded("brief.roll", old="IF2204", new="IF2205"),
        f"{worded('brief.spare')} {spare:,.0f}",
        f"{worded('brief.profit_today')} {balances.profit_today:+,.0f}",
        f"{worded('brief.profit')} {balances.profit:+,.0f}",
        f"{worded('brief.ratio')} {-future / holding:.2f}",
        f"{worded('brief.cash_needed')} {status.cash.cash_needed.item():,.0f}",
        f"{worded('brief.margin_after')} {margin:,.0f}",
        f"IF2205 38 {contract.close:,.1f} {contract.basis:+.1f} {contract.carry_pct:+.1f}%",
        f"{forecast.lo80:,.0f} to {forecast.hi80:,.0f}",
    ):
        assert expected in words
    assert re.findall(r"20 (IF220\d) 20220413-00(\d) protective price", words) == [
        (("IF2204", "IF2205")[place % 2], str(place + 1)) for place in range(6)
    ]
    assert words.count("80% interval") == 1 and "Basisline run" not in words


def test_an_evening_without_its_data_has_a_brief_that_says_so(account, tables):
    step(account, "2022-04-08", cut(tables, "2022-04-07"))
    brief = account / "briefs/2022-04-11.en.html"
    assert says(text_of(brief), "brief.stale", session="2022-04-11")
    assert re.search(pattern("chat.lacks") + "000300", text_of(brief))
    assert step(account, "2022-04-08").sheet.brief == brief and "No orders" not in text_of(brief)


def test_the_chinese_brief_has_the_reports_labels_for_bundled_names(store, tmp_path):
    strategies = {"hedge": HEDGE, "front-month": HEDGE}
    config = plain_config(start="2022-04-06", strategies=strategies, models={"parity": {}})
    paper_init(tmp_path, config, store)
    step(tmp_path, "2022-04-06")
    words = text_of(tmp_path / "briefs/2022-04-07.zh.html")
    assert not re.search("Basisline run|回测|hedge|front-month|no-change|parity", words)
    assert all(label in words for label in (tmp_path.name, "近月合约", "期现平价"))


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium")
def test_the_brief_fits_a_phone_in_each_language_and_runs_nobodys_text(store, tmp_path):
    strategies = {HOSTILE * 3: HEDGE, "other": HEDGE}
    config = plain_config(start="2022-04-06", title=HOSTILE, strategies=strategies)
    paper_init(tmp_path, config, store)
    step(tmp_path, ROLL)
    redness = """kind => {
        const probe = document.body.appendChild(document.createElement("span"));
        probe.className = kind;
        const [red, green] = getComputedStyle(probe).color.match(/\\d+/g);
        return red - green;
    }"""
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 390, "height": 844})
        for language, gains_are_red in (("en", False), ("zh", True)):
            page.goto((tmp_path / f"briefs/2022-04-13.{language}.html").as_uri())
            assert HOSTILE in page.inner_text("body") and not page.locator("script").count()
            assert ("买入平仓" in page.inner_text(".order")) == (language == "zh")
            assert page.evaluate("document.documentElement.scrollHeight") < 2 * 844
            page.click("summary")
            assert page.evaluate("document.documentElement.scrollWidth") == 390
            assert (page.evaluate(redness, "gain") > 0) == gains_are_red
            assert (page.evaluate(redness, "loss") < 0) == gains_are_red
            for kind, sign in (("gain", "+"), ("loss", "-")):
                assert {text[0] for text in page.locator(f"dd .{kind}").all_inner_texts()} <= {sign}
            assert page.locator("dd .gain, dd .loss").count() == 4
