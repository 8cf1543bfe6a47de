"""A paper account's messages, against stand-ins that keep each service's rules."""

import json
import logging
import random
import re
import shutil
from contextlib import ExitStack
from functools import partial

import pytest
from accounts import HEDGE, changed, journal_rows, step
from chat_bots import TOKEN, ChatBot, Clock
from command_line import basisline
from experiments import cut, plain_config
from loopback import Reply
from message_codes import pattern

from basisline.data import InputError, Message
from basisline.engine import paper_fill, paper_init
from basisline.engine.paper.webhook.address import Webhook
from basisline.engine.paper.webhook.bots import BOTS
from basisline.engine.paper.webhook.messenger import NOT_NOTIFIED, Messenger
from basisline.engine.paper.webhook.parts import split

SECRET = "SEC0f-the-bot"
LOUD = "对冲<@all> @所有人 <at user_id='all'></at> <!channel> *a* & b "
ROLL = "2022-04-12"


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def chat(clock):
    with ExitStack() as stack:
        yield lambda kind, **rules: stack.enter_context(ChatBot(kind, clock=clock, **rules))


@pytest.fixture(scope="module")
def crowded(store, tmp_path_factory):
    """A Chinese account whose 48 orders fill several messages."""
    strategies = {f"{LOUD * 3}{number}": HEDGE for number in range(12)}
    config = plain_config(start="2022-04-06", strategies=strategies, report={"language": "zh"})
    folder = tmp_path_factory.mktemp("crowded")
    paper_init(folder / "account", config, store)
    step(folder / "account", "2022-04-06", cache=folder)
    return folder / "account"


def answering(body, status=200, **headers):
    return Reply(json.dumps(body).encode(), status, headers)


def post_stale(bot, lines=1, url=None, kind=None, secret=None, keyword=None):
    messenger = Messenger(Webhook.parse(url or bot.address, kind, secret, keyword), "account")
    messenger.post_stale("2024-01-02", [], [Message.given("x" * 1900)] * lines, [])


def test_a_server_gets_the_orders_once_and_every_failure(account, chat, tables):
    server = chat("json")
    server.faults = [Reply(status=500)]
    with pytest.raises(InputError, match=r"status 500.*booked.*\.csv"):
        step(account, ROLL, webhook=server.address)
    for _ in range(2):
        step(account, ROLL, webhook=server.address)
    step(account, "2022-04-13", cut(tables, ROLL), webhook=server.address)
    with pytest.raises(InputError, match="no store"):
        step(account, "2022-04-13", account / "nowhere", webhook=server.address)

    refused, orders, stale, failure = server.bodies
    assert refused == orders and orders["account"] == str(account)
    assert [order["instrument"] for order in orders["orders"]] == ["IF2204", "IF2205"] * 3
    assert [
        (body["event"], {*body} - {"event", "account", "text"}) for body in server.bodies[1:]
    ] == [
        ("orders", {"id", "date", "session", "orders", "changes", "transfers", "notices"}),
        ("stale", {"date", "missing", "notices"}),
        ("failure", set()),
    ]
    assert stale["missing"][0] in stale["text"] and "no store" in failure["text"]


@pytest.mark.parametrize("kind", BOTS)
def test_each_bot_gets_orders_stale_data_and_failures(account, chat, clock, tables, kind):
    bot = chat(kind)
    prices = step(account, ROLL, webhook=bot.address).sheet.orders.price
    step(account, "2022-04-13", cut(tables, ROLL), webhook=bot.address)
    with pytest.raises(InputError, match="no store"):
        step(account, "2022-04-13", account / "nowhere", webhook=bot.address)
    orders, stale, failure = bot.texts
    assert re.sub(r"list \d+", "list N", orders).startswith(
        "Basisline account\nOrders for 2022-04-13, list N\n6 in all\n\n"
        f"1. Buy to close 20 IF2204\n"
        f"at the close, protective price {prices[0]}, CFFEX, speculation\n"
        "20220413-001, linked to 20220413-002\nhedge: roll to IF2205\n\n"
        f"2. Sell to open 20 IF2205\n"
        f"at the close, protective price {prices[1]}, CFFEX, speculation\n"
        "20220413-002, linked to 20220413-001\nhedge: roll from IF2204\n\n3. "
    )
    assert re.search(
        f"{pattern('chat.stale', day='2022-04-13')}\n{pattern('chat.lacks')}000300", stale
    )
    assert re.search(pattern("chat.failure") + "\nInputError: .*basisline data import", failure)


@pytest.mark.parametrize("kind", BOTS)
def test_a_long_list_comes_whole_in_the_accounts_language_and_pings_nobody(
    crowded, chat, tmp_path, kind
):
    bot, account = chat(kind, keyword="交易提醒"), shutil.copytree(crowded, tmp_path / "<@all>")
    sheet = step(account, "2022-04-06", webhook=bot.address, webhook_keyword="交易提醒").sheet
    count = len(bot.texts)
    assert count > 1 and len(bot.requests) == count and not bot.pings
    assert [re.search(r"委托清单.编号 \d+ \((.*)\)", text)[1] for text in bot.texts] == [
        f"{number}/{count}" for number in range(1, count + 1)
    ]
    pattern = r"(?m)^(\d+)\. (.*)\n.*\n([\d-]+).*\n对冲.* b (\d+)"
    words = {"buy": "买入 H00300\uff0c金额 {0.amount:,.0f}", "sell": "卖出开仓 IF2204 {0.lots} 手"}
    assert [order for text in bot.texts for order in re.findall(pattern, text)] == [
        (str(n + 1), words[o.side].format(o), o.order_id, o.strategy.split()[-1])
        for n, o in enumerate(sheet.orders.itertuples())
    ]
    if kind == "slack":
        assert "&lt;!channel&gt; *a* &amp; b" in bot.texts[0]
        assert all(body["mrkdwn"] is False for body in bot.bodies)


def test_after_a_refused_part_the_next_step_sends_all_of_them_with_the_same_notes(
    crowded, chat, tables, tmp_path, monkeypatch
):
    drift = Message.of("paper.covers_less", model="m", horizons=[1])
    monkeypatch.setattr("basisline.engine.paper.evening.journal_drift", lambda *_: [drift])
    bot, account = chat("wecom"), shutil.copytree(crowded, tmp_path / "account")
    revised = changed(tables, "rates", "date == '2022-03-01'", rate_pct=2.5)
    bot.faults = [None, answering({"errcode": 93000, "errmsg": "invalid webhook url"})]
    with pytest.raises(InputError, match=r"93000.* 1 of .*\d+ parts"):
        step(account, ROLL, revised, webhook=bot.address)
    assert not journal_rows(account)["deliveries"]
    for _ in range(2):
        step(account, ROLL, revised, webhook=bot.address)
    first, *again = bot.texts
    assert first == again[0] and f"({len(again)}/{len(again)})" in again[-1]
    assert "与首次入账时不一致" in "".join(again) and drift.text("zh") in again[-1]
    step(account, "2022-04-13", revised, webhook=bot.address)
    assert "".join(bot.texts).count("与首次入账时不一致") == 1


def test_orders_that_follow_a_real_fill_say_that_they_replace_the_first(account, chat):
    bot = chat("wecom")
    step(account, "2022-04-07", webhook=bot.address)
    paper_fill(account, "2022-04-07", "IF2204", 0)
    step(account, "2022-04-07", webhook=bot.address)
    step(account, "2022-04-08", webhook=bot.address)
    assert ["replaces" in text for text in bot.texts] == [False, True, False]
    assert "Nothing to trade." in bot.texts[0]


@pytest.mark.parametrize(
    ("kind", "code"), [("wecom", 40008), ("dingtalk", 400105), ("feishu", 9499)]
)
def test_a_refusal_with_status_200_is_a_failure_also_through_a_relay(
    account, chat, tables, monkeypatch, capsys, kind, code
):
    bot = chat(kind)
    run = partial(basisline, monkeypatch, capsys, "paper", "step", account, "--webhook", bot.relay)
    orders = run(f"--until={ROLL}", "--jobs=1")
    failure = run("--store", account / "nowhere")
    for done in (orders, failure):
        assert done.status == 2 and str(code) in done.err and "--webhook-kind" in done.err
    assert NOT_NOTIFIED in failure.err and "no store" in failure.err
    with pytest.raises(InputError, match=rf"{code}.*no orders"):
        step(account, "2022-04-13", cut(tables, ROLL), webhook=bot.relay)
    assert not bot.texts
    assert run(f"--until={ROLL}", "--webhook-kind", kind).status == 0 and "IF2205" in bot.texts[0]


@pytest.mark.parametrize(
    "reply",
    [
        *(Reply(status=204), Reply(b"thanks"), answering([1]), answering({"code": "created"})),
        *(answering({"code": 200}), answering({"code": 1, "msg": "success"})),
    ],
)
def test_a_users_server_may_say_yes_in_its_own_way(chat, reply):
    server = chat("json")
    server.faults = [reply]
    post_stale(server)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("kind", "reply", "said"),
    [
        ("wecom", Reply(b"<html>Log in</html>"), "not WeCom's"),
        ("feishu", answering({"errcode": 0}), "not Feishu's"),
        ("feishu", answering({"code": 9499, "msg": "Bad Request"}, 400), "9499 Bad Request"),
        ("dingtalk", answering({"errcode": 410100}), "ten minutes"),
        ("slack", Reply(b"channel_is_archived", 410), r"410 \(channel_is_archived\)"),
        ("json", answering({"ok": False, "error": "no_text"}), "no_text"),
        ("json", Reply(status=302, headers={"Location": "/"}), "status 302"),
    ],
)
def test_other_refusals_are_named_and_not_repeated(chat, kind, reply, said):
    bot = chat(kind)
    bot.faults = [reply]
    with pytest.raises(InputError, match=said):
        post_stale(bot)
    assert len(bot.requests) == 1


def test_signatures_equal_those_that_openssl_computes(chat, clock):
    clock.now = 1_700_000_000.5
    dingtalk, feishu = (chat(kind, secret=SECRET) for kind in ("dingtalk", "feishu"))
    for bot in (dingtalk, feishu):
        post_stale(bot, secret=SECRET)
    signed = {"timestamp": "1700000000500", "sign": "vc8PHNy7fk9A9M0e6bsX7O1Anu7UUAwmvLe3IQTIYII="}
    assert dingtalk.requests[0].query == {"access_token": TOKEN, **signed}
    signed = {"timestamp": "1700000000", "sign": "DWK4ll1+vYr1A5p24+MYQBNT0w8qwbvii3iXnhWNuG4="}
    assert signed.items() <= feishu.bodies[0].items()


@pytest.mark.parametrize("kind", ["dingtalk", "feishu"])
def test_the_secret_and_the_address_are_used_and_never_shown_or_kept(
    account, chat, monkeypatch, capsys, caplog, kind
):
    caplog.set_level(logging.DEBUG, "httpx")
    bot = chat(kind, secret=SECRET)
    run = partial(basisline, monkeypatch, capsys, "paper", "step", account, f"--until={ROLL}")
    monkeypatch.setenv("BASISLINE_WEBHOOK", f" {bot.address}\r\n")
    unsigned = run("--jobs=1")
    assert unsigned.status == 2 and "--webhook-secret" in unsigned.err
    echo = f"bad {bot.address}, {TOKEN}, {SECRET}"
    bot.faults = [answering({"errcode": 1, "code": 1, "errmsg": echo})]
    echoed = run("--webhook-secret", SECRET)
    monkeypatch.setenv("BASISLINE_WEBHOOK_SECRET", SECRET + "\n")
    runs = [unsigned, echoed, run(), run("--help")]
    assert [done.status for done in runs] == [2, 2, 0, 0] and len(bot.texts) == 1
    kept = [path.read_bytes() for path in account.rglob("*") if path.is_file()]
    assert not re.search(rf"{SECRET}|{TOKEN}|127\.0\.0\.1", str([runs, kept, caplog.text]))


@pytest.mark.parametrize("kind", BOTS)
def test_many_parts_keep_to_the_bots_pace(chat, kind):
    bot = chat(kind)
    post_stale(bot, lines=50)
    assert len(bot.requests) == len(bot.texts) > 20
    assert "".join(bot.texts).count("x" * 1900) == 50


@pytest.mark.parametrize(
    ("kind", "reply", "waits"),
    [
        ("wecom", answering({"errcode": 45009}), [2, 10, 50]),
        ("dingtalk", answering({"errcode": -1}), [2, 10, 50]),
        ("dingtalk", answering({"errcode": 660026}), [2, 10, 50]),
        ("feishu", answering({"code": 11232}), [2, 10, 50]),
        ("feishu", answering({"code": 9499, "msg": "too many request"}, 400), [2, 10, 50]),
        ("slack", Reply(b"", 429, {"Retry-After": 30}), [30, 30, 50]),
    ],
)
def test_a_busy_bot_is_waited_for_three_times(chat, clock, kind, reply, waits):
    bot = chat(kind)
    bot.faults = [reply] * 7
    with pytest.raises(InputError):
        post_stale(bot)
    post_stale(bot)
    assert ([*filter(None, clock.waits)], len(bot.texts)) == (waits * 2, 1)


@pytest.mark.parametrize("kind", BOTS)
def test_any_text_is_split_within_the_size_and_loses_nothing(kind):
    rng, bot = random.Random(0), BOTS[kind]
    for _ in range(30):
        sizes = rng.choices([0, 5, 300, 3000], k=rng.randint(1, 8))
        blocks = ["".join(rng.choices("a汉😀&<@\n", [99] * 6 + [1], k=size)) for size in sizes]
        parts = split("标题", blocks, bot)
        assert max(len(part.encode()) for part in parts) <= bot.max_bytes
        lines = [line for part in parts for line in part.split("\n")[1:]]
        given = bot.escape("\n".join(blocks)).split("\n")
        assert "".join(lines) == "".join(given)
        assert {line for line in given if len(line.encode()) < 2000} <= {*lines}


@pytest.mark.parametrize(
    ("url", "kind"),
    [
        ("https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=k", "wecom"),
        ("HTTPS://OAPI.dingtalk.com/robot/send?access_token=k", "dingtalk"),
        ("https://open.feishu.cn/open-apis/bot/v2/hook/k", "feishu"),
        ("https://open.larksuite.com/open-apis/bot/v2/hook/k", "feishu"),
        ("https://hooks.slack.com/services/T1/B2/k", "slack"),
        ("https://www.feishu.cn/flow/api/trigger-webhook/k", "json"),
        ("https://example.com/?to=https://oapi.dingtalk.com/robot/send", "json"),
    ],
)
def test_the_kind_follows_from_the_address_unless_it_is_given(url, kind):
    assert Webhook.parse(url, None, None, None).bot is BOTS.get(kind)
    assert Webhook.parse(url, "JSON", None, None).bot is None


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (("example.com/k", None, None, None), "begins with http"),
        (("http://example.com:port/k", None, None, None), "begins with http"),
        (("http://example.com/k", "wecon", None, None), "Did you mean 'wecom'"),
        (("http://example.com/k", None, "s", None), "dingtalk.*`webhook_kind=`"),
        (("", "wecom", None, None), "without its address"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(given, said):
    with pytest.raises(InputError, match=said):
        Webhook.parse(*given)
