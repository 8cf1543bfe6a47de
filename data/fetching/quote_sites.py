"""The address and the layout of each site that quotes daily bars or the overnight rate.

Each gives a frame with headings that the importer knows, whose first column is the date.
"""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..exchange.codes import is_share
from .downloads import Request, Site
from .supplier import compact

CSINDEX = Site("CSIndex", "https://www.csindex.com.cn", request_limit=8)
TENCENT = Site("Tencent", "https://proxy.finance.qq.com")
EASTMONEY = Site("Eastmoney", "https://push2his.eastmoney.com")
EASTMONEY_DATA = Site("Eastmoney", "https://datacenter-web.eastmoney.com")
SINA = Site("Sina", "https://finance.sina.com.cn")
SITES = (CSINDEX, TENCENT, EASTMONEY, EASTMONEY_DATA, SINA)

# Tencent gives up to 640 rows and Eastmoney 500 rates, which this many days stay under.
DAYS_A_PAGE = np.timedelta64(600, "D")

_BAR = ("date", "open", "close", "high", "low", "volume(lots)")


class QuotePage(NamedTuple):
    request: Request
    read: Callable[[bytes], pd.DataFrame]


Quotes = Callable[[str, np.datetime64, np.datetime64], QuotePage]
"""From a symbol, the first day and the last."""


def csindex_index(symbol: str, first: np.datetime64, last: np.datetime64) -> QuotePage:
    query = {"indexCode": symbol, "startDate": compact(first), "endDate": compact(last)}
    headings = {
        "tradeDate": "date",
        "indexCode": "symbol",
        **{name: name for name in ("open", "high", "low", "close")},
        "tradingVol": "volume",
        "tradingValue": "成交金额(亿元)",
    }

    def read(raw: bytes) -> pd.DataFrame:
        return pd.DataFrame(_json(raw)["data"], columns=[*headings]).rename(columns=headings)

    return QuotePage(Request(CSINDEX, "/csindex-home/perf/index-perf", query), read)


def tencent_bars(symbol: str, first: np.datetime64, last: np.datetime64) -> QuotePage:
    """The last, empty, parameter asks for unadjusted prices. Adjusted ones have another key."""
    code = _with_exchange(symbol)
    query = {"_var": "kline_day", "param": f"{code},day,{first},{last},640,"}

    def read(raw: bytes) -> pd.DataFrame:
        bars = _json(raw)["data"][code]["day"]
        rows = pd.DataFrame([bar[: len(_BAR)] for bar in bars], columns=[*_BAR])
        # Only here, and only on the STAR market, volumes are not in lots.
        return rows.rename(columns={_BAR[-1]: "volume(shares)"}) if code[:4] == "sh68" else rows

    return QuotePage(Request(TENCENT, "/ifzqgtimg/appstock/app/newfqkline/get", query), read)


def eastmoney_bars(symbol: str, first: np.datetime64, last: np.datetime64) -> QuotePage:
    query = {
        "secid": f"{int(_with_exchange(symbol).startswith('sh'))}.{symbol[:6]}",
        "fields1": "f1,f2,f3,f4,f5,f6",
        "fields2": "f51,f52,f53,f54,f55,f56",
        "ut": "7eea3edcaed734bea9cbfc24409ed989",  # The same for every visitor of its pages.
        "klt": "101",  # Daily.
        "fqt": "0",  # Unadjusted.
        "beg": compact(first),
        "end": compact(last),
    }

    def read(raw: bytes) -> pd.DataFrame:
        bars = _json(raw)["data"]["klines"]
        return pd.DataFrame([bar.split(",")[: len(_BAR)] for bar in bars], columns=[*_BAR])

    return QuotePage(Request(EASTMONEY, "/api/qt/stock/kline/get", query), read)


def eastmoney_shibor(_: str, first: np.datetime64, last: np.datetime64) -> QuotePage:
    overnight = '(MARKET_CODE="001")(CURRENCY_CODE="CNY")(INDICATOR_ID="001")'
    query = {
        "reportName": "RPT_IMP_INTRESTRATEN",
        "columns": "REPORT_DATE,IR_RATE",
        "filter": f"{overnight}(REPORT_DATE>='{first}')(REPORT_DATE<='{last}')",
        "sortColumns": "REPORT_DATE",
        "sortTypes": "-1",
        "pageNumber": "1",
        "pageSize": "500",
        "source": "WEB",
        "client": "WEB",
    }

    def read(raw: bytes) -> pd.DataFrame:
        rows = [(row["REPORT_DATE"][:10], row["IR_RATE"]) for row in _json(raw)["result"]["data"]]
        return pd.DataFrame(rows, columns=["date", "rate_pct"])

    return QuotePage(Request(EASTMONEY_DATA, "/api/data/v1/get", query), read)


def sina_actions(symbol: str) -> QuotePage:
    """A fund's `cash` and `split` over its whole life, from running totals of each."""

    def read(raw: bytes) -> pd.DataFrame:
        totals = sorted((row["d"], float(row["u"]), float(row["s"])) for row in _json(raw)["data"])
        rows = pd.DataFrame([("1900-01-01", 0.0, 1.0), *totals], columns=["date", "paid", "units"])
        split = (rows["units"] / rows["units"].shift()).round(8)
        # Beside a split, the payment is given for each new unit.
        cash = (rows["paid"].diff() * split).round(6)
        if not (np.isfinite(cash) & (cash >= 0) & (split > 0))[1:].all():
            raise ValueError("The cumulative dividends decrease.")
        return pd.DataFrame({"date": pd.to_datetime(rows["date"]), "cash": cash, "split": split})[
            1:
        ]

    return QuotePage(Request(SINA, f"/realstock/company/{_with_exchange(symbol)}/hfq.js"), read)


def sina_factors(symbol: str) -> QuotePage:
    """A share's cumulative adjustment `factor`, from each `date` on."""

    def read(raw: bytes) -> pd.DataFrame:
        levels = sorted((row["d"], float(row["f"])) for row in _json(raw)["data"])
        rows = pd.DataFrame(levels, columns=["date", "factor"]).astype({"date": "datetime64[ms]"})
        if rows.empty or not (rows["factor"] > 0).all():
            raise ValueError("The reply has no usable adjustment factor.")
        return rows

    return QuotePage(Request(SINA, f"/realstock/company/{_with_exchange(symbol)}/hfq.js"), read)


def _with_exchange(symbol: str) -> str:
    """`sz000001` for `000001.SZ`, and `sh000001` for the index."""
    in_shenzhen = symbol.startswith(("1", "3")) or (is_share(symbol) and symbol.startswith("0"))
    return ("sz" if in_shenzhen else "sh") + symbol[:6]


def _json(raw: bytes) -> Any:
    """The object in a reply, which may be a line of JavaScript that names it."""
    text = raw.decode("utf-8", "replace")
    return json.JSONDecoder().raw_decode(text, text.index("{"))[0]
