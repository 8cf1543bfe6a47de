"""What a column of a fund's file or of an account's sheet holds, by its heading."""

import re

from ..reading.vendor_headings import field_of, spellings_of
from ..text import normalize_text

VALUES = re.compile(r"value|nav|close|equity|price|balance|净值|权益|收盘|资产")
RETURNS = re.compile(r"ret|chg|change|growth|收益|回报|涨跌幅|涨幅|增长率")

LEVELS = ("unit", "cumulative", "adjusted")
"""A fund's values of a unit: as it is, plus past payouts, and with them reinvested."""
EVENTS = ("events", "cash", "split")
"""Its payouts and splits: in words, or as numbers."""
TOTALS = ("net_assets", "assets", "holdings")
"""An account's worth, the most complete first. Money paid in or out moves these."""
FLOWS = ("flow", "inflow", "outflow", "principal")
"""That money: net, each way, or as a running total."""
GAINS = ("profit", "profit_so_far", "growth", "growth_so_far")
"""What it earned, in money or as a return: on the day, or since the start."""

_NAV = "(?:nav|netvalue|netassetvalue)"
# A strategy's 累计净值 is its equity curve. Anything else before a heading is a fund's name.
_FUND = "(?!.*(?:策略|基准|超额|组合|指数)(?:累计|单位|复权)).*"
_SUM = "(?:acc|accum|accumulated|accumulative|cum|cumulative)"
_OWNER = "(?:我的|账户|客户|产品|基金|组合|期末|动态|当前|当日|account|portfolio|ending|my)*"
_TODAY, _AMOUNT = "(?:当日|本日|今日|本期|当期|daily)?", "(?:金额|资金|款|额|amount)?"
_IN = (
    "(?:申购|认购|入金|存入|转入|追加|投入|充值|银转证"
    "|(?:deposit|contribution|subscription|inflow)s?)"
)
_OUT = "(?:赎回|出金|取出|转出|提取|提现|证转银|(?:withdrawal|redemption|outflow)s?)"
_EITHER = (
    f"(?:(?:净|net)?{_IN}{_OUT}|(?:净|net){_IN}|净?出入金?|申赎|存取|银证转[账帐]|资金(?:进出|流入)"
    "|净?现金流|净流入|(?:net|external)?(?:cash|fund|capital)?(?:flow|transfer)s?)"
)

# Whole headings without punctuation or a currency, each tried in this order.
_ROLES = {
    "date": "(?:nav|price|valuation|end)date|fsrq|净值(?:日期?|时间)|估值(?:日期?|基准日)|截止日期",
    "adjusted": (
        f"{_FUND}(?<!不)(?:复权(?:累计|单位|份额)*净值|净值[前后]?复权)|f?navadj(?:usted)?"
        f"|(?:adj|adjusted|refactor|reinvested|totalreturn)(?:unit)?(?:{_NAV}|close)"
    ),
    "cumulative": (
        f"{_FUND}累[计积](?:单位|份额)?净值|ljjz|sumvalue|f?nav{_SUM}"
        f"|{_SUM}(?:unit)?{_NAV}(?:per(?:unit|share))?"
    ),
    "unit": (
        f"{_FUND}(?:单位|份额)净值(?:不复权)?|dwjz"
        f"|unit(?:{_NAV}|value|price)|f?{_NAV}(?:per)?(?:unit|share)"
    ),
    "growth": (
        "(?:单位|复权|复权单位)?(?:净值)?当?日?(?:净值)?(?:增长率|涨跌幅|涨幅|回报率?|收益率)|jzzzl"
        "|pct(?:chg|change)|changerate|(?:daily)?(?:growth(?:rate)?|return)(?:pct)?"
    ),
    "events": "分红送配|分红拆分|分红信息|分红方案|fhsp",
    "cash": "(?:每份|单位)?分红(?:金额)?|(?:cash)?dividends?|distributions?|divcash",
    "split": "(?:份额)?(?:拆分|分拆|折算|拆分折算)比例|(?:stock)?splits?(?:ratio)?",
    "net_assets": (
        f"{_OWNER}(?:净资产|资产净值|总?权益|期末结存|(?:total)?(?:equity|netassets?)|aum"
        "|netliquidation(?:value)?)|(?:account|portfolio|total|ending)value"
    ),
    "assets": f"{_OWNER}(?:总?资产|资产(?:总值|总额|合计|规模)|(?:total)?(?:assets?|balance))",
    "holdings": f"{_OWNER}(?:持仓|证券|股票)?市值|marketvalue",
    "idle_cash": "现金|可用资金|资金余额|可用余额|cash|cashbalance",
    "units": (
        f"{_OWNER}(?:总|持有)?份额(?:总[数额])?|(?:total)?units(?:outstanding|held|inissue)?"
        "|sharesoutstanding|totalshares"
    ),
    "flow": f"{_TODAY}{_EITHER}{_AMOUNT}",
    "inflow": f"{_TODAY}(?:资金)?{_IN}{_AMOUNT}|cashin",
    "outflow": f"{_TODAY}(?:资金)?{_OUT}{_AMOUNT}|cashout",
    "principal": (
        f"(?:累[计积]|{_SUM})(?:{_EITHER}|{_IN}){_AMOUNT}|(?:累计|投入|总)*本金"
        "|principal|(?:total|net)?invested(?:capital)?"
    ),
    "other_flow": f"(?!.*(?:费|率|状态|fee|status)).*(?:{_IN}|{_OUT}|出入金|申赎).*",
    "profit": f"{_TODAY}(?:盈亏|损益|pnl|pl|profit)|(?:当日|今日)收益",
    "profit_so_far": f"(?:累[计积]|{_SUM})(?:盈亏|损益|收益|pnl|pl|profit)",
    "growth_so_far": f"(?:累[计积]|{_SUM})(?:收益率|回报率|returns?)",
}
_CURRENCY = r"(?<=[(\[])(?:[千万亿]?[元份]|元/份|yuan|rmb|cny|usd)(?=[)\]])"


def role_of(heading: str) -> str | None:
    """`unit` for `单位净值(元)`, and None for a heading that has no role."""
    if field_of(heading) in ("adjusted_close", "factor"):
        return "factor" if field_of(heading) == "factor" else "adjusted"
    for text in spellings_of(heading)[:2]:
        stem = re.sub(rf"[\W_]|{_CURRENCY}", "", normalize_text(text))
        if role := next(
            (role for role, words in _ROLES.items() if re.fullmatch(words, stem)), None
        ):
            return role
    return None
