"""Shenzhen's shares and Shanghai's indices have the same numbers. The figures are made up."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from basisline.data import ImpossibleDataError, InputError, Store, check_store, import_files
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.data.importing.prices import read_prices

DAYS = pd.DatetimeIndex(shanghai_calendar().between("2022-03-01", "2022-04-15"), name="date")


def bars(symbol, level, **more):
    close = (level * np.cumprod(1 + np.random.default_rng(0).normal(0, 0.01, len(DAYS)))).round(2)
    return pd.DataFrame({"date": DAYS, "symbol": symbol, "close": close, **more})


def levels(store):
    return Store(store).table("spot").groupby("symbol")["close"].first().round(-1).to_dict()


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ({"000905": 10}, {"000905.SZ": 10}),
        ({"000905": 6000}, {"000905": 6010}),
        ({"000012.SH": 200}, {"000012": 200}),
        ({"000905": 6000, "000905.SZ": 10}, {"000905": 6010, "000905.SZ": 10}),
        (
            {"600000": 10, "000661": 200, "000001": 3000, "000300": 4000},
            {"600000": 10, "000661.SZ": 200, "000001": 3000, "000300": 4010},
        ),
    ],
)
@pytest.mark.parametrize("layout", ["long", "wide", "folder"])
def test_a_share_and_an_index_with_the_same_digits_stay_apart(tmp_path, given, stored, layout):
    source = long = pd.concat([bars(*one) for one in given.items()], ignore_index=True)
    if layout == "wide":
        source = long.pivot(index="date", columns="symbol", values="close")
    elif layout == "folder":
        (source := tmp_path / "files").mkdir()
        for symbol, rows in long.groupby("symbol"):
            rows.drop(columns="symbol").to_csv(source / f"{symbol}.csv", index=False)
    import_files(source, tmp_path / "store")
    assert levels(tmp_path / "store") == stored


def test_a_code_that_fits_either_is_refused_until_it_is_settled(tmp_path):
    both = pd.concat([bars("000905", 10), bars("000905", 6000)], ignore_index=True)
    for rows in (bars("000661", 200), both):
        with pytest.raises(InputError, match=r"\.SZ.*\.SH.*codes="):
            import_files(rows, tmp_path)
    import_files(bars("000661", 200), tmp_path, codes="shares")
    import_files(bars("000661", 300), tmp_path, codes="indices")
    assert levels(tmp_path) == {"000661.SZ": 200, "000661": 300}


def test_a_file_that_spells_out_the_index_leaves_the_bare_code_to_the_share(tmp_path):
    import_files(pd.concat([bars("000661", 200), bars("000661.SH", 300)]), tmp_path)
    assert levels(tmp_path) == {"000661.SZ": 200, "000661": 300}


def test_only_a_share_pays_out(tmp_path):
    import_files(bars("000661", 200, factor=np.where(DAYS[9] < DAYS, 1.01, 1)), tmp_path)
    import_files(pd.DataFrame({"date": DAYS[:1], "symbol": "000905", "cash": 0.1}), tmp_path)
    assert {*Store(tmp_path).table("factors")["symbol"]} == {"000661.SZ"}
    assert {*Store(tmp_path).table("distributions")["symbol"]} == {"000905.SZ"}


def test_a_shares_bar_may_recur_but_not_with_its_volume(tmp_path):
    bar = {"open": 17.35, "high": 17.85, "low": 17.15, "close": 17.18}
    rows = pd.DataFrame({"date": DAYS[:2], "symbol": "000002", **bar, "volume": 5000})
    with pytest.raises(ImpossibleDataError):
        import_files(rows, tmp_path)
    import_files(rows.assign(volume=[5000, 6000]), tmp_path)


@pytest.mark.parametrize(
    ("symbol", "suspended", "is_stopped"),
    [("600000", False, True), ("600000", True, False), ("300750", False, False)],
)
def test_a_share_keeps_to_its_boards_limit(tmp_path, symbol, suspended, is_stopped):
    rows = bars(symbol, 10, volume=500, factor=np.where(DAYS[9] < DAYS, 1.01, 1))
    rows.loc[20:, "close"] = (rows["close"] * 1.15).round(2)
    rows.loc[19, "volume"] *= not suspended
    assert stops(rows, tmp_path) == is_stopped


@pytest.mark.parametrize(("symbol", "faults"), [("600000", set()), ("510300", {"missing days"})])
def test_a_shares_suspension_is_no_fault(tmp_path, symbol, faults):
    import_files(bars(symbol, 10).drop([5, 6]), tmp_path)
    found = check_store(tmp_path)
    assert {fault.kind for fault in found.faults} == faults
    assert found.coverage["missing"].tolist() == [2]


def test_a_volume_that_is_rounded_to_lots_agrees_with_the_exact_one(tmp_path):
    import_files(bars("600000", 10, volume=7_720_584), tmp_path)
    assert not import_files(bars("600000", 10, volume=7_720_600), tmp_path).tables["changed"].any()
    with pytest.raises(InputError, match="volume"):
        import_files(bars("600000", 10, volume=7_720_700), tmp_path)


@pytest.fixture(scope="module")
def real():
    path = Path(os.environ.get("BASISLINE_TEST_DATA", "")) / "shares/prices.parquet"
    if not path.is_file():
        pytest.skip("needs BASISLINE_TEST_DATA")
    codes = ["000001", "000661", "000717", "002195", "300750", "600519", "688981"]
    return pd.read_parquet(path, filters=[("symbol", "in", codes)])


def stops(rows, store):
    try:
        import_files(rows, store)
    except InputError:
        return True
    return any(fault.stops for fault in check_store(store).faults)


def test_real_shares_raise_no_alarm(real, tmp_path):
    assert not stops(real, tmp_path)
    assert {"000001.SZ", "000661.SZ"} < levels(tmp_path).keys()


@pytest.mark.parametrize(
    ("columns", "times", "lasts"),
    [
        (["close"], 1.08, False),
        (["open", "high", "low", "close"], 10, False),
        (["open", "high", "low", "close"], 2, False),
        (["factor"], 1.02, False),
        (["factor"], 2, True),
        (["factor"], 1.2, True),
        (["factor"], 0.85, True),
        (["open", "high", "low", "close"], 1.2, False),
    ],
)
def test_a_planted_price_or_factor_is_caught(real, tmp_path, columns, times, lasts):
    rows = real[real["symbol"] == "000001"].reset_index(drop=True)[:1500]
    rows.loc[1000 : None if lasts else 1000, columns] *= times
    assert stops(rows, tmp_path)


def test_a_high_price_among_shares_that_may_be_adjusted_is_not_taken_for_an_index():
    rows = pd.concat([bars("600000", 10), bars("000661", 2000)])
    with pytest.raises(InputError, match=r"000661\.SZ"):
        read_prices(rows)


def test_a_frame_from_qlib_has_adjusted_prices_so_its_factor_is_not_booked():
    rows = bars("SH600000", 10, factor=np.where(DAYS[9] < DAYS, 1.01, 1))
    tables = read_prices(rows.set_index(["symbol", "date"]).add_prefix("$")).tables
    assert {*tables} == {"spot", "adjusted"}
