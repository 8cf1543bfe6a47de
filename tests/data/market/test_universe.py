"""Membership by date, and the members' adjusted bars."""

import numpy as np
import pandas as pd
import pytest

from basisline.data import InputError
from basisline.data.market.builder import build_market
from basisline.data.signals.members import read_members, with_universe

DAYS = pd.bdate_range("2023-03-06", periods=5)
MEMBERS = """symbol,from,to
600002,2023-03-09,
000001,2020-01-01,2023-03-07
000001,2023-03-10,
600001,2023-03-05,
600009,2020-01-01,
"""


def market_with(members, tmp_path):
    closes = {
        "600001": [10, 9, None, 5, 6],
        "600002": [7] * 5,
        "000001.SZ": [3] * 5,
        "000001": [3e3] * 5,
    }
    spot = pd.DataFrame(closes, DAYS).rename_axis(index="date", columns="symbol").stack().dropna()
    tables = {
        "spot": spot.rename("close").reset_index().assign(volume=100.0),
        "distributions": pd.DataFrame({"date": DAYS[1:3], "symbol": "600001", "cash": [1, 0.5]}),
        "splits": pd.DataFrame({"date": DAYS[3:4], "symbol": "600001", "split": 2.0}),
    }
    (tmp_path / "members.csv").write_text(members, "utf-8")
    return with_universe(build_market(tables), read_members(tmp_path / "members.csv"))


def test_a_symbol_is_a_member_on_both_ends_of_each_spell_and_a_share_is_not_the_index(tmp_path):
    market = market_with(MEMBERS, tmp_path)
    assert market.symbols == ("000001.SZ", "600001", "600002")
    assert market.universe()["member"].T.tolist() == [[1, 1, 0, 0, 1], [1] * 5, [0, 0, 0, 1, 1]]
    assert (market.universe()["close"][:, 0] == 3).all()


def test_prices_have_dividends_reinvested_also_those_paid_in_a_suspension(tmp_path):
    """One share becomes 10/9 on the second day. Each of those gets 0.5, and then splits in two."""
    bars = market_with(MEMBERS, tmp_path).universe()[:, 1]
    resumed = 10 / 9 * (2 * 5 + 0.5)
    np.testing.assert_allclose(bars["close"], [10, 10, np.nan, resumed, resumed * 1.2], rtol=1e-6)
    assert bars["last"][2] == 10
    np.testing.assert_array_equal(bars["volume"], [100, 100, np.nan, 50, 50])
    np.testing.assert_array_equal(bars["turnover"], [1000, 900, np.nan, 500, 600])


def test_an_earlier_view_is_the_same_whoever_joins_later(tmp_path):
    without = MEMBERS.replace("600002,2023-03-09,\n", "").replace("000001,2023-03-10,\n", "")
    views = [market_with(text, tmp_path).as_of("2023-03-08") for text in (MEMBERS, without)]
    assert views[0].symbols == views[1].symbols == ("000001.SZ", "600001")
    assert views[0].digest() == views[1].digest()


@pytest.mark.parametrize(
    "saved",
    [
        MEMBERS.replace("symbol,from,to", "Ticker,start_date,end_date").replace("-", "/"),
        MEMBERS.replace("symbol,from,to", "证券代码,纳入日期,剔除日期").replace("000001", "1"),
        "\ufeff" + MEMBERS.replace("000001", "SZ000001").replace("\n6", "\nSH6").replace(",", "\t"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_universe(saved, tmp_path):
    assert market_with(saved, tmp_path).digest() == market_with(MEMBERS, tmp_path).digest()


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (MEMBERS + "600003,2023-03-09,2023-03-08\n", "line 7"),
        (MEMBERS + "600003,2023-13-09,\n", "2023-13-09"),
        ("date,symbol\n2023-03-06,600001\n2023-03-06,600002\n", "from"),
        ("symbol\n600007\n600008\n", "600007"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(text, named, tmp_path):
    with pytest.raises(InputError, match=named):
        market_with(text, tmp_path)
