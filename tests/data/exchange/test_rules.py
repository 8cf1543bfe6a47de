import datetime as dt

import pandas as pd
import pytest

from basisline.data import InputError, build_market
from basisline.data.exchange.rules import in_force, load_rules
from basisline.engine.accounting.instruments import Instruments


def margin(rules, product, day, kind="speculative", short=False):
    table = rules.product(product).margin_pct
    return in_force(table, dt.date.fromisoformat(day)).percent(kind, short)


def test_margin_depends_on_the_date_the_account_and_the_side():
    rules = load_rules()
    assert margin(rules, "IF", "2015-09-04") == 30
    assert margin(rules, "IF", "2015-09-07") == 40
    assert margin(rules, "IF", "2015-09-07", "hedge") == 20
    assert [margin(rules, "IC", "2015-07-09", short=short) for short in (False, True)] == [10, 30]


def test_a_user_adds_a_date_or_a_product():
    own = {"index": "X", "multiplier": 10, "margin_pct": {"2020-01-01": 8}}
    rules = load_rules({"products": {"IF": {"margin_pct": {"2024-01-01": 30}}, "XX": own}})
    assert [margin(rules, "IF", day) for day in ("2023-12-31", "2024-01-01")] == [12, 30]
    assert (rules.product("XX").tick, margin(rules, "XX", "2021-01-01")) == (0.2, 8)


def test_a_misspelt_rule_is_refused():
    with pytest.raises(InputError, match="Did you mean 'multiplier'"):
        load_rules({"products": {"IF": {"multipler": 1}}})


def test_margins_agree_with_a_vendors_record_since_2020(real_data):
    rules, rows = load_rules(), pd.read_csv(real_data / "reference/wind_margin.csv", dtype=str)
    rows = rows[rows.TRADE_DT >= "2021"]
    assert len(rows) > 50
    for code, day, long, _ in rows.itertuples(index=False):
        assert margin(rules, code[:2], day) == float(long), (code, day)


def test_a_margin_rise_is_known_from_its_notice_and_otherwise_from_its_day():
    def known(product, day, evening):
        days = map(dt.date.fromisoformat, (day, evening))
        return load_rules().product(product).margin_on(*days).percent("speculative", short=True)

    assert [known("IF", "2015-09-07", f"2015-09-0{day}") for day in (1, 2)] == [30, 40]
    assert [known("IC", "2015-07-08", f"2015-07-0{day}") for day in (7, 8)] == [10, 20]


@pytest.mark.parametrize("code", ["520500", "530050", "551000", "589000", "161725", "501018"])
def test_a_listed_fund_trades_in_lots_and_pays_no_stamp_duty(code):
    rules = load_rules().spot(code)
    assert (rules.lot, rules.tick, max(rules.stamp_duty_bp.values())) == (100, 0.001, 0)


@pytest.mark.parametrize(
    ("code", "uppers"),
    [("159915", [2.2, 2.4]), ("159949", [2.2, 2.4]), ("588000", [2.4, 2.4]), ("159919", [2.2] * 2)],
)
def test_star_funds_have_a_limit_of_20_percent_and_chinext_funds_from_august_2020(code, uppers):
    days = pd.to_datetime(["2020-08-20", "2020-08-21", "2020-08-24"])
    market = build_market({"spot": pd.DataFrame({"date": days, "symbol": code, "close": 2.0})})
    spot = Instruments(market, load_rules({"spots": {"fund": {"fee_bp": 3}}})).spot(code)
    assert [spot.bars[day].upper for day in days.date[1:]] == uppers
    assert spot.rules.fee_bp == 3
