"""A mirror of every site that a fetch reads, serving a store's tables in each site's layout.

with Mirror(tables) as site:
    paper_step(account, day, fetch=True, mirror=site.url)
"""

import io
import json
import re
import zipfile
from functools import partial

import pandas as pd
from loopback import Loopback, Reply

from basisline.data import Downloader
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.data.tables import TABLES

INDEX, RATE = "/csindex-home/perf/index-perf", "/api/data/v1/get"
TENCENT, EASTMONEY = "/ifzqgtimg/appstock/app/newfqkline/get", "/api/qt/stock/kline/get"
ERROR_PAGE = b"<!DOCTYPE html><html><body>No such page</body></html>"
_HEADINGS = {
    "contract": "合约代码",
    **{"open": "今开盘", "high": "最高价", "low": "最低价", "volume": "成交量"},
    **{"open_interest": "持仓量", "close": "今收盘", "settle": "今结算"},
}


def daily_path(day):
    day = day.replace("-", "")
    return f"/sj/hqsj/rtj/{day[:6]}/{day[6:]}/{day}_1.csv"


def zip_path(month):
    month = month.replace("-", "")
    return f"/sj/historysj/{month}/zip/{month}.zip"


def payouts_path(fund):
    return f"/realstock/company/{fund}/hfq.js"


def without_waiting(monkeypatch):
    """Has fetches in this process note their waits, in the list returned, and not sleep."""
    waits = []
    quick = partial(Downloader, pause_s=0, sleep=waits.append)
    monkeypatch.setattr("basisline.data.fetching.fetcher.Downloader", quick)
    return waits


def _stored(code):
    """The store's symbol for `sz000001`, and one that it lacks if the exchange is wrong."""
    if re.fullmatch(r"sh(000|[56]\d\d)\d{3}|sz(00[1-4]|[13]\d\d)\d{3}", code):
        return code[2:]
    return f"{code[2:]}.{code[:2].upper()}"


class Mirror(Loopback):
    """`asked` lists the paths, and `queries` their parameters.

    It has nothing after `through`, and no exchange file for the days in `lost`. The zips stop at
    `zipped_through`. `faults` lists what a path gives before its page: a status, other bytes,
    "silence", "drop" or "cut". A path that begins like one in `down` always drops.
    Sina dates a split `split_lead` sessions before its ex-date.
    """

    def __init__(self, tables):
        self.tables = {name: TABLES[name].typed(rows) for name, rows in tables.items()}
        self.through = self.zipped_through = "2099-12-31"
        self.lost, self.down, self.faults, self.asked, self.queries = set(), set(), {}, [], []
        self.split_lead = 0

    def answer(self, request):
        path = request.path
        if path == "/error.html":
            return Reply(ERROR_PAGE)
        self.asked.append(path)
        self.queries.append(request.query)
        fault = self.faults[path].pop(0) if self.faults.get(path) else None
        if fault == "silence":
            self.closing.wait()
        if fault in ("silence", "drop") or path.startswith(tuple(self.down)):
            return None
        if isinstance(fault, int):
            return Reply(b"", fault, {"Retry-After": 7} if fault == 429 else {})
        if isinstance(fault, bytes):
            return Reply(fault)
        if not (page := self._page(path, request.query)):
            return Reply(b"", 302, {"Location": "/error.html"})
        return Reply(page[:-9], 200, {"Content-Length": len(page)}) if fault else Reply(page)

    def _page(self, path, query):
        if found := re.fullmatch(r"/sj/hqsj/rtj/(\d{6})/(\d\d)/\1\2_1\.csv", path):
            return self._daily_file(pd.Timestamp(found[1] + found[2]))
        if found := re.fullmatch(r"/sj/historysj/(\d{6})/zip/\1\.zip", path):
            return self._month_file(pd.Timestamp(found[1] + "01"))
        if found := re.fullmatch(r"/realstock/company/(sh5\d{5}|sz1\d{5})/hfq\.js", path):
            return self._payouts(found[1]).encode()
        if found := re.fullmatch(r"/realstock/company/(sh6\d{5}|sz[03]\d{5})/hfq\.js", path):
            return self._factors(found[1])
        pages = {INDEX: self._index, RATE: self._rate}
        pages |= {TENCENT: self._tencent, EASTMONEY: self._eastmoney}
        return pages[path](query).encode() if path in pages else None

    def _rows(self, table, first, last, symbol=None):
        rows = self.tables.get(table, TABLES[table].empty())
        rows = rows[
            rows.date.between(pd.Timestamp(first), min(map(pd.Timestamp, (last, self.through))))
        ]
        return rows[rows.symbol == symbol] if symbol else rows

    def _daily_file(self, day):
        futures, options = (self._rows(table, day, day) for table in ("futures", "options"))
        if futures.empty or str(day.date()) in self.lost:
            return None
        rows = pd.concat([futures, options[options.contract.str.match("[IHM]O")]])[[*_HEADINGS]]
        rows = rows.assign(contract=rows.contract + "  ").rename(columns=_HEADINGS)
        return (rows.to_csv(index=False) + "合计,,,,,,,\n").encode("gbk")

    def _month_file(self, first):
        days = pd.bdate_range(
            first, min(first + pd.offsets.MonthEnd(), pd.Timestamp(self.zipped_through))
        )
        files = {f"{day:%Y%m%d}_1.csv": file for day in days if (file := self._daily_file(day))}
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, file in files.items():
                archive.writestr(name, file)
        return packed.getvalue() if files else None

    def _index(self, query):
        """With the false row that the publisher dates on the first day asked for."""
        first = query["startDate"]
        rows = self._rows("spot", first, query["endDate"], query["indexCode"])
        rows = rows.assign(date=rows.date.dt.strftime("%Y%m%d"), tradingValue=rows.volume * 15e-8)
        if len(rows) and rows.date.iloc[0] != first:
            rows = pd.concat([rows.head(1).assign(date=first), rows])
        names = {"date": "tradeDate", "symbol": "indexCode", "volume": "tradingVol"}
        data = rows.rename(columns=names).assign(indexNameCn="指数").to_json(orient="records")
        return f'{{"code": "200", "msg": "Success", "data": {data}}}'

    def _rate(self, query):
        pattern = r"""\(MARKET_CODE="001"\)\(CURRENCY_CODE="CNY"\)\(INDICATOR_ID="001"\)"""
        span = re.fullmatch(
            pattern + r"\(REPORT_DATE>='(.*)'\)\(REPORT_DATE<='(.*)'\)", query["filter"]
        )
        rows = self._rows("rates", *span.groups())[::-1].head(min(int(query["pageSize"]), 500))
        data = [{"REPORT_DATE": str(day), "IR_RATE": rate} for day, rate in rows.to_numpy()]
        return json.dumps({"result": {"data": data} if data else None, "success": bool(data)})

    def _bars(self, symbol, first, last, lot=100):
        """The close comes before the high, and volumes are in lots."""
        return [
            [
                f"{row.date:%F}",
                *map(str, (row.open, row.close, row.high, row.low, row.volume / lot)),
            ]
            for row in self._rows("spot", first, last, symbol).itertuples()
        ]

    def _tencent(self, query):
        code, _, first, last, count, adjustment = query["param"].split(",")
        lot = 1 if code.startswith("sh68") else 100
        bars = self._bars(_stored(code), first, last, lot)[-min(int(count), 640) :]
        data = {code: {f"{adjustment}day": [[*bar, {}, "1.00", "0.00"] for bar in bars]}}
        return f"{query['_var']}={json.dumps({'code': 0, 'msg': '', 'data': data})}"

    def _eastmoney(self, query):
        market, symbol = query["secid"].split(".")
        is_known = (query["klt"], query["fqt"]) == ("101", "0")
        bars = self._bars(
            _stored({"0": "sz", "1": "sh"}[market] + symbol), query["beg"], query["end"]
        )
        data = {"klines": [",".join(bar) for bar in bars]} if is_known else None
        return json.dumps({"rc": 0, "data": data})

    def _factors(self, code):
        """From the day of listing, and from each ex-date. The tables' splits are the steps."""
        prices, splits = (
            self._rows(table, "1990-01-01", "2099-12-31", _stored(code))
            for table in ("spot", "splits")
        )
        if prices.empty:
            return None
        steps = zip(splits.date.dt.date, splits.split.cumprod(), strict=True)
        levels = [("1900-01-01", 1), (prices.date.min().date(), 1), *steps]
        data = [{"d": str(day), "f": f"{level:.16f}"} for day, level in levels[::-1]]
        return f"var {code}hfq={json.dumps({'total': len(data), 'data': data})}".encode()

    def _payouts(self, code):
        """Running totals of the cash, which is for a new unit beside a split, and of the units."""
        paid, splits = (
            self._rows(table, "1990-01-01", "2099-12-31", code[2:]).set_index("date")
            for table in ("distributions", "splits")
        )
        listed = shanghai_calendar().shift(splits.index.to_numpy("datetime64[D]"), -self.split_lead)
        ratios = splits.split.set_axis(pd.DatetimeIndex(listed))
        rows = pd.DataFrame({"cash": paid.cash, "split": ratios}).sort_index()[: self.through]
        rows = rows.fillna({"cash": 0, "split": 1})
        totals = zip(
            rows.index.date, rows.split.cumprod(), (rows.cash / rows.split).cumsum(), strict=True
        )
        data = [
            {"d": str(day), "f": "1", "s": f"{s:.16f}", "u": f"{u:.16f}"}
            for day, s, u in [("1900-01-01", 1, 0), *totals][::-1]
        ]
        return f"var {code}hfq={json.dumps({'data': data})}\n/* {{a comment}} */"
