"""Adjustment factors. All figures are made up, but for the last test's."""

import numpy as np
import pandas as pd
import pytest

from basisline.data import ImpossibleDataError, InputError, Store, import_files
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.engine import Config, run

DAYS = pd.DatetimeIndex(shanghai_calendar().between("2022-01-01", "2022-12-31"), name="date")
CASH, SPLITS = {30: 0.9, 90: 0.05, 150: 1.2, 210: 0.4}, {150: 1.3, 180: 4}


def share(splits=SPLITS):
    """`factor` follows the exchange's rule: the last close over the ex-date's reference price."""
    rows, close, factor = [], 80.0, 2.5
    for at, move in enumerate(np.random.default_rng(0).normal(0, 0.01, len(DAYS))):
        cash, split = CASH.get(at, 0), splits.get(at, 1)
        reference = (close - cash) / split
        factor, close = factor * (close / reference), round(reference * (1 + move), 2)
        rows.append((close, cash, split, factor))
    return pd.DataFrame(rows, DAYS, ["close", "cash", "split", "factor"])


SHARE = share()
PRICES, FACTORS = SHARE[["close"]], SHARE[["factor"]]
DIVIDENDS, LISTED_SPLITS = SHARE.query("cash > 0")[["cash"]], SHARE.query("split != 1")[["split"]]


def yahoo(rows, first=0, actions=False, decimals=6):
    """As downloaded on the last day of `rows`."""
    later = rows["split"][::-1].cumprod()[::-1] / rows["split"]
    adjusted = rows["close"] * rows["factor"] / rows["factor"].iloc[-1]
    table = pd.DataFrame({"Close": rows["close"] / later, "Adj Close": adjusted}).round(decimals)
    table["Volume"] = 1000 * later
    if actions:
        table["Dividends"] = rows["cash"] / later / rows["split"]
        table["Stock Splits"] = rows["split"].replace(1, 0)
    return table[first:]


@pytest.fixture
def load(tmp_path):
    def load(*frames, symbol="ABC", **options):
        """Imports them in turn."""
        for frame in frames:
            load.result = import_files(frame, tmp_path / "store", symbol, **options)
        return Store(tmp_path / "store").market().spot(symbol)

    return load


def assert_earns(bars, rows=SHARE, tolerance=1e-3):
    growth = (bars["close"] * bars["split"] + bars["distribution"])[1:] / bars["close"][:-1]
    worth = (rows["close"] * rows["factor"]).to_numpy()
    assert growth.prod() == pytest.approx(worth[-1] / worth[0], rel=tolerance)


@pytest.mark.parametrize(
    "heading", ["factor", "adj_factor", "复权因子", "S_DQ_ADJFACTOR", "复权因子_AdjFactor"]
)
def test_a_factors_steps_become_units(load, heading):
    bars = load(PRICES.assign(**{heading: SHARE["factor"]})[::-1])
    np.testing.assert_allclose(2.5 * bars["split"].cumprod(), SHARE["factor"])
    assert bars["close"].tolist() == SHARE["close"].tolist()


@pytest.mark.parametrize("heading", ["Adj Close", "adjClose", "收盘价(后复权)", "Adjprcwd"])
@pytest.mark.parametrize("decimals", [3, 4, 6])
def test_the_rounding_of_an_adjusted_close_is_no_dividend(load, heading, decimals):
    adjusted = (SHARE["close"] * SHARE["factor"] / SHARE["factor"].iloc[-1]).round(decimals)
    bars = load(PRICES.assign(**{heading: adjusted}))
    assert np.flatnonzero(bars["split"] != 1).tolist() == sorted({*CASH, *SPLITS})
    assert_earns(bars, tolerance=1e-4)


def test_a_holder_earns_the_adjusted_close_and_is_warned_only_without_it(load, tmp_path):
    config = {"spot": "ABC", "forecast_from": "2022-01-04", "account": {"rate_pct": 0, "cash": 1e9}}
    config |= {"rules": {"spots": {"free": {"prefixes": ["ABC"]}}}, "models": {}}
    config |= {
        "strategies": {"hold": {"holding": "ABC", "holding_share": 0.9, "rebalance_band": 1}}
    }
    rows, config = share(splits={}), Config.parse(config)
    load(rows[["close"]])
    warned = run(config, tmp_path / "store", jobs=1).manifest.warning_messages
    assert [message.code for message in warned] == ["inputs.no_distributions"]
    load(yahoo(rows).drop(columns="Volume"))
    done = run(config, tmp_path / "store", jobs=1)
    held = done.positions.set_index("date").eval("quantity * price")
    worth = (rows["close"] * rows["factor"])[held.index]
    np.testing.assert_allclose(held / held.iloc[0], worth / worth.iloc[0], rtol=1e-4)
    assert not done.manifest.warning_messages


@pytest.mark.parametrize(
    "files",
    [
        (SHARE,),
        (SHARE[["close", "cash", "split"]],),
        (FACTORS, PRICES),
        (SHARE[["close", "factor"]], DIVIDENDS),
        (DIVIDENDS, SHARE[["close", "factor"]]),
        (LISTED_SPLITS, PRICES, FACTORS),
        (DIVIDENDS, LISTED_SPLITS, PRICES, FACTORS),
        (SHARE[["close", "factor"]], LISTED_SPLITS, DIVIDENDS[1:3]),
        (SHARE[["close", "factor"]], DIVIDENDS.shift(-1, "B")),
        (SHARE[["close", "factor"]], DIVIDENDS.shift(20, "D"), LISTED_SPLITS),
    ],
    ids=range(10),
)
def test_a_dividend_counts_once_however_it_is_given(load, files):
    assert_earns(load(*files))


def test_listed_dividends_stay_cash_beside_a_factor_that_has_them_or_lacks_them(load):
    rows = share(splits={})
    for factor in (1, rows["factor"]):
        bars = load(DIVIDENDS, rows[["close"]].assign(factor=factor), replace=True)
        assert bars["distribution"].tolist() == rows["cash"].tolist()
        assert {*bars["split"]} == {1}


@pytest.mark.parametrize("first", [60, 89, 90, 99])
@pytest.mark.parametrize("order", [1, -1])
def test_a_later_download_on_another_scale_changes_no_earlier_day(load, first, order):
    rows = share(splits={})
    early, late = yahoo(rows[:100]), yahoo(rows, first)
    before = load([early, late][::order][0])
    after = load([early, late][::order][1])
    assert np.flatnonzero(after["split"] != 1).tolist() == [*CASH]
    assert_earns(after, rows, 1e-6)
    assert order < 0 or after[:100].tobytes() == before.tobytes()
    load(late)
    assert not load.result.tables[["added", "changed"]].to_numpy().any()


def test_downloads_that_share_no_day_invent_no_dividend_and_say_so(load):
    rows = share(splits={})
    bars = load(yahoo(rows[:100]), yahoo(rows, 100))
    assert_earns(bars, rows, 1e-6)
    assert "share no day" in load.result.notes[-1]


def test_a_dividend_on_a_downloads_first_day_is_taken_from_its_column(load):
    rows = share(splits={})
    assert_earns(load(yahoo(rows[:150]), yahoo(rows, 150, actions=True)), rows)


def test_a_factor_that_comes_a_day_at_a_time_keeps_its_steps(load):
    rows = SHARE[["close", "factor"]][148:153]
    assert_earns(load(*(rows[at : at + 1] for at in range(5))), rows, 1e-9)
    assert not load.result.notes


def test_an_export_of_the_table_can_be_imported_again(load, tmp_path):
    rows = share(splits={})
    load(yahoo(rows[:100]), yahoo(rows, 80))
    table = Store(tmp_path / "store").table("factors")
    import_files(table, tmp_path / "other")
    pd.testing.assert_frame_equal(Store(tmp_path / "other").table("factors"), table)


def test_yahoos_restated_prices_are_stored_as_traded_if_it_lists_the_splits(load):
    bars = load(yahoo(SHARE[:100], actions=True), yahoo(SHARE, 90, actions=True))
    np.testing.assert_allclose(bars["close"], SHARE["close"], rtol=1e-6)
    assert ({*bars["volume"]}, bars["split"][180]) == ({1000}, 4)
    assert_earns(bars)


def test_yahoos_restated_prices_earn_the_same_without_the_splits(load):
    assert_earns(load(yahoo(SHARE)), tolerance=1e-6)


@pytest.mark.parametrize("first", [90, 99, 100])
def test_prices_that_yahoo_restated_since_the_last_download_do_not_join_it(load, first):
    load(yahoo(SHARE[:100]))
    with pytest.raises(InputError, match=r"0\.19\d+ times .* whole history"):
        load(yahoo(SHARE, first), replace=True)
    assert_earns(load(yahoo(SHARE), replace=True), tolerance=1e-6)


def test_a_wrong_step_can_be_replaced(load):
    right = SHARE[["close", "factor"]]
    load(right.assign(factor=right["factor"].mask(DAYS[60] <= DAYS, 1.02 * right["factor"])))
    with pytest.raises(InputError, match="replace=True"):
        load(right)
    assert_earns(load(right, replace=True), tolerance=1e-9)


def test_a_factor_that_cannot_be_true_is_refused(load):
    slip = SHARE["factor"].mask(DAYS[60] == DAYS, 1.02 * SHARE["factor"])
    with pytest.raises(InputError, match=r"line 62: .* \+2\.0% and then back"):
        load(PRICES.assign(factor=slip))
    with pytest.raises(ImpossibleDataError, match="does not jump"):
        load(SHARE.assign(close=SHARE["close"] * SHARE["factor"])[["close", "factor"]])


@pytest.mark.parametrize(
    "columns",
    [
        {"factor": np.random.default_rng(0).lognormal(size=len(DAYS))},
        {"前复权收盘价": share({})["close"] - (SHARE["cash"].sum() - SHARE["cash"].cumsum())},
        {"dividend": 1.5},
    ],
)
def test_a_column_that_only_looks_like_one_is_skipped(load, columns):
    bars = load(share({})[["close"]].assign(**columns))
    assert ({*bars["split"]}, {*bars["distribution"]}) == ({1}, {0})
    assert f"'{next(iter(columns))}'" in load.result.skipped[-1]


def test_adjusted_prices_that_are_taken_on_purpose_get_no_factor(load):
    rows = FACTORS.assign(close_hfq=SHARE["close"] * SHARE["factor"])
    assert_earns(load(rows, adjusted=True), tolerance=1e-9)


def test_real_shares_earn_their_close_times_their_factor(real_data, tmp_path):
    wanted = [("symbol", "in", ["600519", "600000", "002252", "300223"])]
    rows = pd.read_parquet(real_data / "shares/prices.parquet", filters=wanted)
    import_files(rows, tmp_path, vouch=True)
    market = Store(tmp_path).market()
    for symbol, own in rows.groupby("symbol"):
        units = market.spot(symbol)["split"].prod()
        assert units == pytest.approx(own["factor"].iloc[-1] / own["factor"].iloc[0])
