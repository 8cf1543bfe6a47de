"""Sheets of an account's total worth, with money paid in and out."""

import numpy as np
import pandas as pd
import pytest

from basisline.data import InputError
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.data.funds.net_values import read_net_values

DAYS = pd.DatetimeIndex(shanghai_calendar().between("2022-01-01", "2022-08-31"), name="date")
_RNG = np.random.default_rng(0)
NAV = pd.Series((1 + _RNG.normal(-0.001, 0.008, len(DAYS))).cumprod(), DAYS)
IN = pd.Series(20_000.0 * (np.arange(len(DAYS)) % 20 == 7), DAYS)
OUT = pd.Series(35_000.0 * (np.arange(len(DAYS)) % 50 == 27), DAYS)
UNITS = 500_000 + ((IN - OUT) / NAV).cumsum()
TOTAL = UNITS * NAV


@pytest.fixture
def read(tmp_path):
    def read(columns, rows=None, **options):
        pd.DataFrame(columns)[:rows].to_csv(tmp_path / "account.csv")
        return read_net_values(tmp_path / "account.csv", **options)

    return read


@pytest.mark.parametrize(
    "columns",
    [
        {"总资产": TOTAL, "我的净值": NAV, "申购": IN, "赎回": OUT, "总份额": UNITS},
        {"总资产": TOTAL, "我的净值": NAV, "基准净值": NAV**2},
        {"净值": NAV, "总资产": TOTAL, "入金": IN},
        {"nav": 100 * NAV / NAV.iloc[0], "deposits": IN},
        {"NAV": 412 * NAV, "Shares Outstanding": UNITS / 1000},
        {"NAV": 25.3 * NAV, "Net Flows": IN - OUT},
        {"close": 4000 * NAV, "净申购": IN - OUT},
        {"总资产": TOTAL, "总份额": UNITS},
        {"资产净值(万元)": TOTAL / 1e4, "申购金额(元)": IN, "赎回金额(元)": OUT},
        {"客户权益": TOTAL, "入金": IN.replace(0, np.nan), "出金": -OUT},
        {"市值": TOTAL / 2, "总资产": TOTAL, "银证转账": IN - OUT},
        {"总资产": TOTAL, "累计投入": 500_000 + (IN - OUT).cumsum()},
        {"Equity": TOTAL, "Deposits": IN, "Withdrawals": OUT},
        {"NAV": TOTAL, "Deposits/Withdrawals": IN - OUT},
        {"value": TOTAL, "cash_flow": IN - OUT},
        {"Portfolio Value": TOTAL, "Net Contributions": IN - OUT},
    ],
    ids=lambda columns: ",".join(columns),
)
def test_money_paid_in_or_out_is_no_return(read, columns):
    np.testing.assert_allclose(read(columns).returns, NAV.pct_change(), atol=1e-7)
    for rows in (5, 30):
        np.testing.assert_allclose(read(columns, rows).price, read(columns).price[:rows])


@pytest.mark.parametrize("options", [{"column": "总资产"}, {"column": "总资产", "unit": "value"}])
def test_naming_the_total_does_not_count_its_flows(read, options):
    columns = {"总资产": TOTAL, "我的净值": NAV, "申购": IN, "赎回": OUT}
    np.testing.assert_allclose(read(columns, **options).returns, NAV.pct_change())


def test_a_flow_on_a_row_with_no_value_counts_in_the_next(read):
    values = read({"总资产": TOTAL.mask(DAYS[7] == DAYS), "出入金": IN - OUT})
    assert values.returns[DAYS[8]] == pytest.approx(NAV.iloc[8] / NAV.iloc[6] - 1, abs=1e-3)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"总资产": TOTAL, "出入金": OUT - IN}, "line .*'总资产'.*'出入金'"),
        ({"总资产": TOTAL, "出入金": (IN - OUT).shift(-1)}, "line .*'总资产'.*'出入金'"),
        ({"总资产": TOTAL, "本周银行转入合计": IN}, "'本周银行转入合计'.*'总资产'"),
        ({"总资产": TOTAL, "申购": IN, "转入": IN}, "'(申购|转入)'.*'总资产'"),
        ({"总资产": TOTAL, "当日盈亏": TOTAL.diff() - IN + OUT}, "line 9 .*'总资产'.*'当日盈亏'"),
        ({"equity": TOTAL, "return": NAV.pct_change()}, "line 9 .* `column=`.*'return'"),
        (
            {"总资产": TOTAL, "累计盈亏": TOTAL - (IN - OUT).cumsum()},
            "line 9 .*'总资产'.*'累计盈亏'",
        ),
        ({"总资产": TOTAL, "累计收益率(%)": 100 * NAV - 100}, "line 9 .* `column=`"),
        ({"pnl": TOTAL.diff()}, "amounts of money"),
        ({"累计收益": TOTAL - 500_000}, "amounts of money"),
        ({"市值": TOTAL / 2, "可用资金": TOTAL / 2}, "each purchase and sale"),
        ({"equity": TOTAL, "close": 4000 * NAV}, "`column=`"),
    ],
)
def test_flows_that_cannot_be_taken_out_are_refused(read, columns, message):
    with pytest.raises(InputError, match=message):
        read(columns)


def test_a_total_that_its_profits_explain_is_read_as_it_is(read):
    total = 500_000 * NAV
    for other in (
        {"当日盈亏": total.diff()},
        {"累计收益率": NAV - 1},
        {"日收益率": (100 * NAV.pct_change()).round(2)},
    ):
        np.testing.assert_allclose(read({"总资产": total, **other}).returns, NAV.pct_change())
