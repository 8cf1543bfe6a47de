"""A futures broker in decimals, which shares no code with the engine, and its statements.

broker = FuturesBroker(tables, "2022-04-07", 30_000_000, {"IF2204": -50})
day = broker.settle("2022-04-08", [("IF2204", -3, 4100.2)], transfer=1_000_000)
path.write_bytes(ctp_text(day).encode("gbk"))
"""
# ruff: noqa: RUF001

from collections import Counter
from dataclasses import dataclass, replace
from decimal import Decimal

import pandas as pd
from openpyxl import Workbook
from plain_ledger import MARGIN_COLUMN, MARGIN_ROWS, MULTIPLIER, dated, exact

FEE_RATE, ADD_ON_PCT = Decimal("0.000025"), 2
RULE = "-" * 100


@dataclass(frozen=True)
class Period:
    """`trades` are date, contract, lots, price and fee; `cash` is date, type and amount."""

    date: str
    opening: Decimal
    equity: Decimal
    margin: Decimal
    trades: list
    cash: list
    delivery_fee: Decimal
    held: dict
    settles: dict
    client: str = "00880123"

    def moved(self, *types):
        return sum(amount for _, kind, amount in self.cash if kind in types)

    @property
    def profit(self):
        paid_in = sum(row[-1] for row in self.cash) - self.trade_fees - self.delivery_fee
        return self.equity - self.opening - paid_in

    @property
    def trade_fees(self):
        return sum(trade[-1] for trade in self.trades)


def month_of(days):
    trades, cash = ([row for day in days for row in getattr(day, k)] for k in ("trades", "cash"))
    whole = {"opening": days[0].opening, "delivery_fee": sum(day.delivery_fee for day in days)}
    return replace(days[-1], date=days[0].date[:7], trades=trades, cash=cash, **whole)


class FuturesBroker:
    """It charges its own fee rate, a yuan for each trade's order, and 100 a lot for delivery."""

    def __init__(self, tables, day, equity, held=()):
        self.bars = tables["futures"].astype({"date": str}).set_index(["date", "contract"])
        self.equity, self.held = exact(equity), Counter(dict(held))
        self.marks = {code: exact(self.bars.settle[day, code]) for code in self.held}

    def price(self, day, code, share=0.5):
        """On a tick, that far from the day's low to its high."""
        low, high = self.bars.loc[(day, code), ["low", "high"]]
        return round(low + int((high - low) * share * 5) / 5, 1)

    def settle(self, day, trades=(), transfer=0, expiring=()):
        opening, rows, sides, delivery_fee = self.equity, [], [Decimal(0), Decimal(0)], Decimal(0)
        for code, lots, *given in trades:
            price, size = exact(given[0] if given else self.price(day, code)), MULTIPLIER[code[:2]]
            fee = round(abs(lots) * price * size * FEE_RATE, 2)
            self.equity += lots * size * (self.marks.setdefault(code, price) - price) - fee
            self.held[code] += lots
            rows.append((day, code, lots, price, fee))
        for code in [code for code, lots in self.held.items() if lots]:
            lots, size = self.held[code], MULTIPLIER[code[:2]]
            mark = exact(self.bars.settle[day, code])
            self.equity += lots * size * (mark - self.marks[code])
            self.marks[code] = mark
            if code in expiring:
                delivery_fee += 100 * abs(self.held.pop(code))
                continue
            percent = Decimal(dated(MARGIN_ROWS, pd.Timestamp(day))[MARGIN_COLUMN[code[:2]]])
            sides[lots < 0] += abs(lots) * size * mark * (percent + ADD_ON_PCT) / 100
        cash = [(day, "银期转账", exact(transfer)), (day, "中金所申报费", -Decimal(len(rows)))]
        cash = [row for row in cash if row[2]]
        self.equity += sum(row[2] for row in cash) - delivery_fee
        held = {code: lots for code, lots in self.held.items() if lots}
        settles = {code: self.marks[code] for code in held}
        return Period(
            day, opening, self.equity, max(sides), rows, cash, delivery_fee, held, settles
        )


def ctp_text(period):
    """The order fee is among the transfers."""
    p, date = period, period.date.replace("-", "")
    lines = [
        f"{'某某期货有限公司':^80}",
        f"{'制表时间 Creation Date：20261231':>90}",
        RULE,
        f"{'交易结算单(盯市) Settlement Statement(MTM)':^90}",
        f"客户号 Client ID：  {p.client:<16}客户名称 Client Name：测试账户",
        f"日期 Date：{date}",
        "",
        "       资金状况  币种：人民币  Account Summary  Currency：CNY",
        RULE,
        f"期初结存 Balance b/f：{p.opening:20.2f}  基础保证金 Initial Margin：{0:16.2f}",
        f"出 入 金 Deposit/Withdrawal：{p.moved('银期转账', '中金所申报费'):13.2f}"
        f"  期末结存 Balance c/f：{p.equity:20.2f}",
        f"平仓盈亏 Realized P/L：{0:18.2f}  持仓盯市盈亏 MTM P/L：{p.profit:18.2f}",
        f"行权手续费 Exercise Fee：{0:17.2f}  货币质押保证金占用 FX Pledge Occ.：{0:9.2f}",
        f"手 续 费 Commission：{p.trade_fees:21}  客户权益 Client Equity：：{p.equity:.2f}",
        f"交割手续费 Delivery Fee：{p.delivery_fee}  保证金占用 Margin Occupied：{p.margin:.2f}",
        f"权利金收入 Premium received：{0:.2f}  风 险 度 Risk Degree：{p.margin / p.equity:18.2%}",
    ]
    lines += _ctp_table(
        "出入金明细 Deposit/Withdrawal",
        "发生日期|出入金类型|入金|出金|说明",
        "Date|Type|Deposit|Withdrawal|Note",
        [(day.replace("-", ""), kind, max(n, 0), max(-n, 0), "") for day, kind, n in p.cash],
    )
    trades = [
        (
            *(day.replace("-", ""), "中金所", "股指", code, "买  " if lots > 0 else "  卖", "保"),
            *(price, abs(lots), abs(lots) * price * 300, "开", fee, 0, 0, number),
        )
        for number, (day, code, lots, price, fee) in enumerate(p.trades, 70001)
    ]
    lines += _ctp_table(
        "成交记录 Transaction Record",
        "成交日期|交易所|品种|合约|买/卖|投/保|成交价|手数|成交额|开平|手续费|平仓盈亏|权利金收支|成交序号",
        "Date|Exchange|Product|Instrument|B/S|S/H|Price|Lots|Turnover|O/C|Fee|P/L|Premium|No.",
        trades,
    )
    lines += _ctp_table(
        "平仓明细 Position Closed",
        "平仓日期|合约|买/卖|手数|开仓价|成交价|平仓盈亏",
        "Close Date|Instrument|B/S|Lots|Pos. Open Price|Trans. Price|Realized P/L",
        [(row[0], row[3], row[4], row[7], row[6], row[6], 0) for row in trades if "买" in row[4]],
    )
    lines += _ctp_table(
        "持仓明细 Positions Detail",
        "合约|开仓日期|买/卖|持仓量|开仓价|结算价",
        "Instrument|Open Date|B/S|Position|Pos. Open Price|Settlement Price",
        [(k, date, "卖买"[n > 0], abs(n), 1, p.settles[k]) for k, n in p.held.items()],
    )
    lines += _ctp_table(
        "持仓汇总 Positions",
        "品种|合约|买持|买均价|卖持|卖均价|昨结算|今结算|投/保",
        "Product|Instrument|Long Pos.|Avg Buy|Short Pos.|Avg Sell|Prev. Sttl|Sttl Today|S/H",
        [
            ("股指", k, max(n, 0), 0, max(-n, 0), 0, 1, p.settles[k], "保")
            for k, n in p.held.items()
        ],
    )
    return "\r\n".join([*lines, "", "注：若对本结算单有异议，请于下一交易日开市前提出。", ""])


def _ctp_table(title, chinese, english, rows):
    def line(cells):
        return "|" + "|".join(f"{cell:>10}" for cell in cells) + "|"

    head = [line(text.split("|")) for text in (chinese, english)]
    total = line([f"共{len(rows):4}条"] + [""] * chinese.count("|"))
    table = ["", f"{title:^90}", RULE, *head, RULE, *map(line, rows), RULE, total, RULE]
    return [*table, "买---Buy   卖---Sell"] if rows else []


def cfmmc_sheets(period, by_trade=False):
    """The order fee is within the day's fees. A day's trades are both summed up and listed."""
    p, is_month = period, len(period.date) == 7
    name, this = ("客户交易结算月报", "当月") if is_month else ("客户交易结算日报", "当日")
    head = [
        [f"{name}({'逐笔对冲' if by_trade else '逐日盯市'})"],
        [],
        ["基本资料"],
        [
            "客户期货期权内部资金账户",
            None,
            p.client,
            None,
            "交易月份" if is_month else "交易日期",
            None,
            p.date,
        ],
        ["客户名称", None, "测试账户", None, "查询时间", None, "2026-12-31 09:00:00"],
        [],
    ]
    fees = p.trade_fees + p.delivery_fee - p.moved("中金所申报费")
    floating = 123_456 * by_trade
    main = [
        *head,
        ["期货期权账户资金状况"],
        [
            "上月结存" if is_month else "上日结存",
            None,
            p.opening - floating,
            None,
            "客户权益",
            None,
            p.equity,
        ],
        [f"{this}存取合计", None, p.moved("银期转账"), None, "保证金占用", None, p.margin],
        ["平仓盈亏" if by_trade else f"{this}盈亏", None, p.profit],
        [f"{this}结存", None, p.equity - floating],
        [f"{this}手续费", None, fees, None, "风险度", None, "22.00%"],
        [],
        ["期货期权账户出入金明细（单位：人民币）"],
        ["发生日期", "入金", "出金", "方式", "摘要"],
        *([day, max(n, 0), max(-n, 0), kind] for day, kind, n in p.cash if kind == "银期转账"),
        ["合计"],
        [],
        ["其它资金明细（单位：人民币）"],
        ["发生日期", "交易所", "类型", "金额", "备注"],
    ]
    for day, kind, amount in p.cash:
        main += [[day, "中金所", kind, amount], ["合计", None, kind, amount]] * (kind != "银期转账")
    headings = [
        "合约",
        "买/卖",
        "投机（一般）/套保/套利",
        "成交价",
        "手数",
        "成交额",
        None,
        "开/平",
        "手续费",
        "平仓盈亏",
    ]
    trades = [
        [code, "买" if lots > 0 else " 卖", "套保", price, abs(lots), 0, None, "开", fee, "--"]
        for _, code, lots, price, fee in p.trades
    ]
    total = ["合计", None, None, None, sum(row[4] for row in trades)]
    main += [] if is_month else [[], ["期货成交汇总"], headings, *trades, total]
    main += [
        *(
            [],
            ["期货持仓汇总"],
            ["合约", "买持仓", "买均价", "卖持仓", "卖均价", "昨结算价", "今结算价"],
        ),
        *(
            [k, max(n, 0) or None, None, max(-n, 0) or None, 1, 1, p.settles[k]]
            for k, n in p.held.items()
        ),
        ["合计"],
    ]
    dates = [[trade[0]] * is_month for trade in p.trades]
    details = [*head, ["成交明细"], ["交易日期"] * is_month + headings]
    details += [*(date + row for date, row in zip(dates, trades, strict=True)), ["合计"]]
    return {name: main, "成交明细": details}


def save_ctp(path, period):
    path.write_bytes(ctp_text(period).encode("gbk"))
    return path


def save_workbook(path, sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path
