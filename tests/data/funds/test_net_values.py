from contextlib import suppress
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from message_codes import pattern

from basisline.data import ImpossibleDataError, InputError
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.data.funds.net_values import read_net_values

DAYS = pd.DatetimeIndex(shanghai_calendar().between("2021-01-01", "2022-12-31"), name="净值日期")
PAYOUTS, SPLITS = {60: 0.15, 200: 0.02, 400: 0.08}, {300: 2.2}
TELLERS = ("复权净值", "累计净值", "日增长率", "分红送配")


def fund(seed=0, deviation=0.01, payouts=PAYOUTS, splits=SPLITS):
    """Every column as a fund publishes it, and `worth`, from a holder's own books."""
    rows, price, held, scale, paid = [], 2.0, 1.0, 1.0, 0.3
    for at, move in enumerate(np.random.default_rng(seed).normal(0, deviation, len(DAYS))):
        cash, split, before = payouts.get(at, 0), splits.get(at, 1), price
        price = round((price * (1 + move) - cash) / split, 4)
        held, paid, scale = held * (split + cash / price), paid + cash * scale, scale * split
        words = (
            f"每份派现金{cash}元" if cash else f"每份基金份额折算{split}份" if split != 1 else ""
        )
        growth = round(100 * ((price * split + cash) / before - 1), 2)
        levels = round(1.3 * held * price, 4), round(price * scale + paid, 4)
        rows.append((price, *levels, growth, words, held * price))
    return pd.DataFrame(rows, DAYS, ["单位净值", *TELLERS, "worth"])


FUND = fund()


@pytest.fixture
def read(tmp_path):
    def read(table, **options):
        table.drop(columns="worth", errors="ignore").to_csv(tmp_path / "fund.csv")
        return read_net_values(tmp_path / "fund.csv", **options)

    return read


def assert_earned(values, table, tolerance=3e-4):
    worth = table["worth"][values.price.index]
    np.testing.assert_allclose(
        (1 + values.returns.fillna(0)).cumprod(), worth / worth.iloc[0], tolerance
    )
    held = values.price * values.splits.cumprod()
    np.testing.assert_allclose(held / held.iloc[0], worth / worth.iloc[0], tolerance)


@pytest.mark.parametrize(
    "others", [c for n in range(1, 5) for c in combinations(TELLERS, n)], ids=str
)
def test_any_mix_of_columns_gives_what_the_holder_earned_on_the_units_own_scale(read, others):
    values = read(FUND[["单位净值", *others]][::-1])
    assert_earned(values, FUND)
    assert values.price.tolist() == FUND["单位净值"].tolist()
    assert (values.events, {*values.evidence}, values.warnings) == (4, {*others}, ())


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("teller", TELLERS[:3])
def test_later_starts_calm_funds_and_blanks_change_nothing(read, teller, seed):
    rng = np.random.default_rng(seed)
    table = fund(seed, [0.001, 0.015][seed % 2])[rng.integers(0, 350) :]
    blank = (rng.random(len(table)) < 0.05) & (table["分红送配"] == "").to_numpy()
    blank[[0, -1]] = False
    assert_earned(
        read(table[["单位净值"]].assign(**{teller: table[teller].mask(blank)})), table, 6e-4
    )


@pytest.mark.parametrize(
    "headings",
    [
        ("nav_date", "unit_nav", "accum_nav", "adj_nav"),
        ("PRICE_DATE", "F_NAV_UNIT", "F_NAV_ACCUMULATED", "F_NAV_ADJUSTED"),
        ("Date", "NAV", "NAV_acc", "NAV_adj"),
        ("day", "net_value", "sum_value", "refactor_net_value"),
        ("Date", "NAV per share", "Cumulative NAV", "Adjusted NAV"),
        ("估值日期", "基金份额净值(元)", "累计单位净值(元)", "复权单位净值(元)"),
        ("日期", "净值", "份额累计净值", "单位净值(后复权)"),
    ],
)
@pytest.mark.parametrize("teller", [2, 3])
def test_vendors_headings_are_known_and_an_announcement_is_not_the_date(read, headings, teller):
    table = (
        FUND[["单位净值", "累计净值", "复权净值"]].reset_index().set_axis(headings, axis="columns")
    )
    table = table.iloc[:, [0, 1, teller]].set_axis((DAYS + pd.Timedelta(days=1)).rename("ann_date"))
    values = read(table.assign(ts_code="000001.OF", net_asset=5e8))
    assert values.price.index.tolist() == DAYS.tolist()
    assert_earned(values, FUND)


@pytest.mark.parametrize("columns", [["复权净值"], ["累计净值", "复权净值", "日增长率"]])
def test_an_adjusted_value_needs_no_other(read, columns):
    assert_earned(read(FUND[columns]), FUND)


@pytest.mark.parametrize("columns", [["日增长率"], ["累计净值", "日增长率"]])
def test_daily_growth_alone_compounds_but_not_on_weekly_rows(read, columns):
    np.testing.assert_allclose(read(FUND[columns]).returns, FUND["日增长率"] / 100)
    with pytest.raises(InputError, match="a day's return"):
        read(FUND[columns][::5])


@pytest.mark.parametrize("spell", [lambda g: g / 100, lambda g: g.map("{:.2f}%".format)])
def test_growth_may_be_in_fractions_or_have_signs(read, spell):
    assert_earned(read(FUND[["单位净值"]].assign(日增长率=spell(FUND["日增长率"]))), FUND)


@pytest.mark.parametrize("seed", range(8))
def test_a_days_rate_that_matches_a_calm_weeks_move_by_chance_invents_no_payout(read, seed):
    moves = np.random.default_rng(seed).normal(0.0001, 0.0008, len(DAYS))
    price = pd.Series((1 + moves).cumprod(), DAYS).round(3)
    rows = pd.DataFrame({"单位净值": price, "日增长率": (100 * price.pct_change()).round(2)})[::5]
    for weeks in (40, 60, len(rows)):
        assert read(rows[:weeks]).events == 0


def test_weekly_rows_take_a_weeks_growth_and_pass_over_a_days(read):
    weekly = FUND[::5].assign(日增长率=lambda rows: (100 * rows["worth"].pct_change()).round(2))
    assert_earned(read(weekly[["单位净值", "日增长率"]]), FUND)
    assert_earned(read(FUND[["单位净值", "累计净值", "日增长率"]][::5]), FUND)
    calm = fund(payouts={}, splits={})
    values = read(calm[["单位净值", "日增长率"]][::5])
    assert_earned(values, calm)
    assert values.warnings[0].code == "funds.payouts_unknown"
    with pytest.raises(ImpossibleDataError, match=pattern("funds.hidden_payout")):
        read(FUND[["单位净值", "日增长率"]][::5])


def test_a_missing_row_and_a_rate_left_at_zero_lose_no_return(read):
    table = FUND[["单位净值", "日增长率"]].drop(DAYS[[30, 150]])
    table.loc[DAYS[100:110], "日增长率"] = 0
    values = read(table)
    assert_earned(values, FUND)
    assert values.overruled == 12


def test_a_payout_on_a_flat_day_is_still_one(read):
    table = fund(payouts={}, splits={})[["单位净值", "日增长率"]][:80]
    table.loc[DAYS[79]] = table["单位净值"].iloc[78] - 0.3, 0
    assert read(table).returns.iloc[-1] == pytest.approx(0)


@pytest.mark.parametrize(
    ("words", "price", "growth"),
    [
        ("每份派现金0.1000元", 0.95, 0.05),
        ("每10份派现金1元", 0.95, 0.05),
        ("10派1.00元", 0.95, 0.05),
        ("每份基金份额分拆2份", 0.51, 0.02),
        ("拆分比例1:2.5", 0.42, 0.05),
        ("每份基金份额折算0.5份", 2.04, 0.02),
    ],
)
def test_payouts_and_splits_in_words(read, words, price, growth):
    table = pd.DataFrame({"单位净值": [1, 1, price], "分红送配": ["", "", words]}, DAYS[:3])
    assert read(table).returns.iloc[-1] == pytest.approx(growth)


def test_payouts_made_before_the_file_begins_do_not_soften_a_fall(read):
    table = pd.DataFrame({"单位净值": [1, 1, 0.9, 0.945], "累计净值": [3, 3, 2.9, 2.945]}, DAYS[:4])
    for column in (None, "累计净值"):
        assert read(table, column=column).returns[1:].tolist() == pytest.approx([0, -0.1, 0.05])


def test_a_few_rows_after_a_split_are_enough(read):
    assert_earned(read(FUND[["单位净值", "累计净值"]][350:353]), FUND)


def test_a_money_funds_daily_payouts_add_up(read):
    table = pd.DataFrame({"单位净值": 1.0, "累计净值": 1 + 0.00005 * np.arange(400)}, DAYS[:400])
    assert (1 + read(table.round(4)).returns).prod() == pytest.approx(1.00005**399, abs=2e-4)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (FUND[["累计净值"]], "changes are not returns"),
        (FUND[["单位净值"]][250:], "line 52 .*" + pattern("funds.hidden_payout")),
        (
            fund(deviation=0.0005)[["单位净值"]][100:250],
            "line 102 .*" + pattern("funds.hidden_payout"),
        ),
        (
            FUND[["单位净值"]].assign(累计净值=FUND["单位净值"] + 1)[250:350],
            "line 52 .*" + pattern("funds.hidden_payout"),
        ),
        (FUND[["单位净值", "分红送配"]].replace("每份派现金0.02元", "见公告"), "line 202 "),
    ],
)
def test_what_cannot_be_known_is_refused_with_its_cause(read, table, message):
    with pytest.raises(InputError, match=message):
        read(table)


@pytest.mark.parametrize("others", [(), *((one,) for one in TELLERS), TELLERS], ids=str)
@pytest.mark.parametrize(
    ("rows", "factor"), [([120], 0.1), ([120], 1.1), ([120, 121], 10), ([149], 0.1)]
)
def test_a_wrong_value_is_refused_by_its_line(read, others, rows, factor):
    table = fund(payouts={}, splits={})[["单位净值", *others]][:150]
    table.iloc[rows, 0] *= factor
    with pytest.raises(ImpossibleDataError, match=f"line {rows[0] + 2} .*(Correct|Add a column)"):
        read(table)


@pytest.mark.parametrize(
    ("column", "wrong"), [("复权净值", 0.25), ("累计净值", 2.9), ("日增长率", 15)]
)
def test_a_wrong_number_in_another_column_is_no_payout(read, column, wrong):
    table = FUND[["单位净值", column]]
    table.loc[DAYS[120], column] = wrong
    with pytest.raises(ImpossibleDataError, match="line 122 "):
        read(table)


def test_a_real_crash_passes_if_the_growth_or_the_market_shows_it(read):
    value = fund(deviation=0.005, payouts={}, splits={})["单位净值"]
    value = value.mask(DAYS[200] <= DAYS, 0.92 * value)
    index = pd.DataFrame({"000300": 4000 * value})
    assert read(value.to_frame(), indices=index).events == 0
    assert read(value.to_frame().assign(日增长率=100 * value.pct_change())).events == 0
    with pytest.raises(ImpossibleDataError):
        read(value.to_frame(), indices=index * 0 + 4000)


def test_zeros_before_the_fund_began_are_padding_and_later_ones_are_wrong(read):
    table = FUND[["复权净值"]].mask(np.c_[DAYS[9] > DAYS], 0)
    assert read(table).price.index[0] == DAYS[9]
    with pytest.raises(ImpossibleDataError, match=r"line 32 .* above 0"):
        read(table.mask(np.c_[DAYS[30] == DAYS], 0))


def test_the_real_funds_earn_their_compounded_growth(real_data):
    paths = sorted((real_data / "funds").glob("*.csv"))
    assert len(paths) == 8
    for path in paths:
        table, values = pd.read_csv(path, index_col=0, parse_dates=True), read_net_values(path)
        price, growth = table["单位净值"], table["日增长率"] / 100
        # While two of them reported weekly, the site gives 0 for each change in value.
        is_lacking = (growth == 0) & (price.diff() != 0) & (price.index.diff().days > 3)
        is_lacking &= price.index.day_of_week < 5
        is_lacking &= ~price.index.is_year_end
        expected = (1 + growth.mask(is_lacking, price.pct_change())).prod()
        assert is_lacking.sum() == values.overruled == {"001050": 11, "001588": 1}.get(path.stem, 0)
        # A thousand rates that are each rounded to 0.01% add up to an error of 0.1%.
        assert (1 + values.returns).prod() == pytest.approx(expected, rel=0.002)
        assert values.warnings == ()


@pytest.mark.parametrize("decimals", [2, 6])
def test_a_close_earns_what_its_adjusted_close_or_its_factor_shows(read, decimals):
    close = (100 * FUND["单位净值"]).round(2)
    factor = FUND["worth"] / FUND["单位净值"]
    yahoo = pd.DataFrame({"Close": close, "Adj Close": (close * factor / 3).round(decimals)})
    yahoo["Stock Splits"] = 4.0 * (DAYS[20] == DAYS)
    for table in (yahoo, pd.DataFrame({"close": close, "adj_factor": factor})):
        assert_earned(read(table), FUND)


@pytest.mark.parametrize("level", ["复权净值", "累计净值"])
def test_a_payout_counts_once_if_one_column_is_blank_on_its_day(read, level):
    table = FUND[["单位净值", level, "日增长率"]]
    table.loc[DAYS[60:62], level] = np.nan
    assert_earned(read(table), FUND)


@pytest.mark.parametrize("teller", TELLERS[1:3])
@pytest.mark.parametrize("payout", [0.02, 0.15])
@pytest.mark.parametrize("row", [1, 2, 3])
def test_a_payout_in_the_first_rows_is_counted_or_refused(read, teller, payout, row):
    for seed in range(3):
        table = fund(seed, payouts={row: payout}, splits={})[:40]
        try:
            values = read(table[["单位净值", teller]])
        except ImpossibleDataError:
            assert (payout, row) == (0.02, 1)
        else:
            assert_earned(values, table)


def messy_fund(seed):
    """With any spacing, rounding and mix of columns, with blanks, and with habits that change."""
    rng = np.random.default_rng(seed)
    payouts = {at: rng.choice([0.003, 0.02, 0.1]) for at in rng.integers(1, 330, 5)}
    table = fund(seed, rng.choice([0.001, 0.012]), payouts, {rng.integers(1, 330): 1.7})
    first, change = rng.integers(0, 100), rng.integers(110, 300)
    gaps = rng.choice([1, 5], 2)
    table = table.iloc[[*range(first, change, gaps[0]), *range(change, 330, gaps[1])]]
    own = (100 * table["worth"].pct_change()).round(2)
    is_own = (table.index < DAYS[rng.integers(first, 480)]) == rng.choice([True, False])
    table["日增长率"] = table["日增长率"].mask(is_own, own) / rng.choice([1, 100])
    table.loc[: DAYS[rng.choice([0, change])], [*table][:3]] = table.iloc[:, :3].round(3)
    table.loc[rng.choice(table.index, 2), "单位净值"] += rng.choice([0, 0.002, -0.004])
    table = table[["单位净值", *rng.choice(TELLERS, rng.integers(1, 3), replace=False)]]
    return table.mask(rng.random(table.shape) < rng.choice([0, 0.05]))


def prefixes_agree(read, table, ends):
    """Those that are not refused read as the longest of them does. Returns how many those are."""
    readings = []
    for end in sorted({*ends, len(table)}):
        with suppress(InputError):
            readings.append(read(table[:end]))
    for short, name in product(readings[:-1], ("price", "splits", "returns")):
        own = getattr(short, name)
        np.testing.assert_allclose(getattr(readings[-1], name)[: len(own)], own, 1e-12, 1e-14)
    return len(readings)


@pytest.mark.parametrize("seeds", np.arange(24).reshape(3, -1), ids=str)
def test_later_rows_change_no_earlier_one(read, seeds):
    counts = []
    for seed in seeds:
        table = messy_fund(seed)
        ends = [3, 8, *np.random.default_rng(seed).integers(9, len(table), 5)]
        counts.append(prefixes_agree(read, table, ends))
    assert np.mean(counts) > 5


@pytest.mark.parametrize("seed", range(6))
def test_a_weeks_rate_that_becomes_a_days_keeps_the_last_payout_and_invents_none(read, seed):
    table = fund(seed, payouts={100: 0.2}, splits={})[:200:5]
    own = (100 * table["worth"].pct_change()).round(2)
    table["日增长率"] = table["日增长率"].mask(DAYS[100] >= table.index, own)
    assert_earned(read(table[["单位净值", "日增长率"]][:21]), table)
    try:
        assert_earned(read(table[["单位净值", "日增长率"]]), table)
    except ImpossibleDataError as refusal:
        assert "line 23 " in str(refusal)


def test_later_rows_of_the_real_funds_change_no_earlier_one(read, real_data):
    for path in sorted((real_data / "funds").glob("*.csv")):
        table = pd.read_csv(path, index_col=0)
        events = np.flatnonzero(read(table).splits != 1)[:2]
        ends = {5, 20, 60, 500, *(events + 1), *(events + 2)}
        assert prefixes_agree(read, table, ends) == len(ends) + 1


def test_a_fund_that_was_renamed_is_one_series(read):
    assert_earned(read(FUND[["复权净值"]].assign(名称=np.where(DAYS < "2022", "旧", "新"))), FUND)
