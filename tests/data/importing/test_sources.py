"""qlib's folders, files named by ticker, and DataFrames. The figures are made up."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from basisline.data import ImpossibleDataError, InputError, Store, import_files
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.data.exchange.spec import load_spec
from basisline.data.funds.net_values import read_net_values
from basisline.data.importing.prices import read_prices
from basisline.data.signals.inputs import InputFile
from basisline.data.signals.members import read_members

DAYS = pd.DatetimeIndex(shanghai_calendar().between("2022-03-01", "2022-04-15"), name="Date")
CLOSES = pd.Series(20 + np.arange(len(DAYS)) % 7 / 100, DAYS).round(2)
FIELDS = ["Close", "High", "Low", "Open", "Volume"]


def closes(tables):
    return tables["spot"].pivot(index="date", columns="symbol", values="close")


def download(*tickers, fields=FIELDS):
    """As `yfinance.download` returns it."""
    columns = {
        (field, ticker): CLOSES * (at + 1) * (1000 if field == "Volume" else 1)
        for field in fields
        for at, ticker in enumerate(tickers)
    }
    return pd.DataFrame(columns).rename_axis(columns=["Price", "Ticker"])


ONE = {
    "a series": CLOSES,
    "a series with a name": CLOSES.rename("my prices"),
    "a series named by its code": CLOSES.rename("SPY"),
    "dates without a name": CLOSES.rename_axis(None).to_frame("close"),
    "dates as text": CLOSES.set_axis(DAYS.strftime("%Y-%m-%d")).to_frame("Close"),
    "a column of dates": CLOSES.to_frame("close").reset_index(),
    "periods": CLOSES.to_period("D").to_frame("close"),
    "New York time": CLOSES.tz_localize("America/New_York").to_frame("Close"),
    "single precision": CLOSES.astype("float32"),
    "newest first": CLOSES[::-1],
    "a download": download("SPY"),
}
SEVERAL = {
    "a download": download("LOW", "MSFT"),
    "a download by ticker": download("LOW", "MSFT").swaplevel(axis="columns").sort_index(axis=1),
    "a download, not adjusted": download("LOW", "MSFT", fields=["Adj Close", *FIELDS]),
    "its closes": download("LOW", "MSFT")["Close"],
    "long": download("LOW", "MSFT").stack(),
    "a long series": download("LOW", "MSFT")["Close"].stack(),
}


@pytest.mark.parametrize("layout", ONE)
def test_one_series_is_read_in_any_layout(layout):
    found = closes(read_prices(ONE[layout], unnamed="SPY").tables)
    assert found["SPY"].to_dict() == CLOSES.to_dict()


@pytest.mark.parametrize("layout", SEVERAL)
def test_several_series_are_read_in_any_layout(layout):
    found = closes(read_prices(SEVERAL[layout]).tables)
    assert found.to_dict() == {"LOW": CLOSES.to_dict(), "MSFT": (2 * CLOSES).to_dict()}


def test_a_lone_column_holds_closes_where_prices_are_asked_for(tmp_path):
    (path := tmp_path / "fred.csv").write_text("DATE,SP500\n2022-07-01,3825.33\n2022-07-04,.\n")
    assert closes(read_prices(path).tables)["SP500"].tolist() == [3825.33]
    with pytest.raises(InputError):
        import_files(path, tmp_path / "store", "SP500")


def test_a_note_on_many_files_is_given_once():
    notes = read_prices([CLOSES.rename(f"00000{n}") for n in range(1, 9)]).notes
    assert sum(".SZ" in note for note in notes) == 1


def test_prices_are_kept_and_checked_on_days_when_shanghai_is_closed():
    prices = pd.Series(100.0, pd.bdate_range("2022-09-28", "2022-10-12"))
    found = read_prices(prices, "SPX")
    assert len(found.tables["spot"]) == len(prices)
    assert not found.notes
    with pytest.raises(ImpossibleDataError, match="2022-10-04"):
        read_prices(prices.mask(prices.index == "2022-10-04", 1000), "SPX")


@pytest.mark.parametrize("stems", [["BRK.B"], ["^GSPC", "0700.HK"], ["aapl", "ko", "msft"]])
def test_a_file_is_of_the_ticker_that_it_is_named_after(tmp_path, stems):
    for stem in stems:
        CLOSES.rename("close").to_csv(tmp_path / f"{stem}.csv.gz")
    assert {*closes(read_prices(tmp_path).tables)} == {stem.upper() for stem in stems}


@pytest.mark.parametrize("stem", ["data", "202203", "history 2022"])
def test_a_word_or_a_month_is_no_ticker(tmp_path, stem):
    CLOSES.rename("close").to_csv(tmp_path / f"{stem}.csv")
    with pytest.raises(InputError, match="symbol="):
        read_prices(tmp_path)


def test_an_input_and_a_portfolio_may_be_a_series():
    assert InputFile(path=CLOSES).read("mood", load_spec())["value"].tolist() == CLOSES.tolist()
    assert read_net_values(CLOSES.to_frame("nav")).price.tolist() == CLOSES.tolist()


def dump(folder, symbol, start, **fields):
    (folder / "calendars").mkdir(exist_ok=True)
    (folder / "calendars/day.txt").write_text("\n".join(DAYS.strftime("%Y-%m-%d")))
    (own := folder / "features" / symbol).mkdir(parents=True, exist_ok=True)
    for name, values in fields.items():
        np.append(start, values).astype("<f4").tofile(own / f"{name}.day.bin")


def test_a_qlib_folder_gives_the_traded_prices_and_the_factors_steps(tmp_path):
    traded, factor = np.full(25, 21.19), np.full(25, 0.0471)
    traded[10:], factor[10:], traded[5] = 10.61, 2 * 0.0471, np.nan
    dump(tmp_path, "sz000905", 3, close=traded * factor, factor=factor, volume=1200 / factor)
    dump(tmp_path, "sh000905", 0, close=[1, 1.01], factor=[1 / 6000, 1 / 6000])
    dump(tmp_path, "aapl", 0, close=[1, 1.01])
    tables = read_prices(tmp_path).tables
    share = tables["spot"].query("symbol == '000905.SZ'")
    assert share["date"].tolist() == DAYS[3:28].delete(5).tolist()
    assert share["close"].tolist() == [21.19] * 9 + [10.61] * 15
    assert {*share["volume"]} == {1200}
    assert closes(tables)["000905"].dropna().tolist() == [6000, 6060]
    steps = tables["factors"].query("ex_factor > 1")
    assert steps[["date", "symbol", "ex_factor"]].to_numpy().tolist() == [
        [DAYS[13], "000905.SZ", 2]
    ]
    assert {*tables["adjusted"]["symbol"]} == {"AAPL"}


def test_members_may_be_a_dataframe_or_one_of_qlibs_lists(tmp_path):
    dump(tmp_path, "sh600000", 0, close=[1, 1])
    (listed := tmp_path / "instruments/csi300.txt").parent.mkdir()
    listed.write_text("SH600000\t2005-04-08\t2022-03-31\nSZ000001\t2010-01-04\t2022-04-15\n")
    spells = read_members(listed)
    assert spells.astype(str).to_numpy().tolist() == [
        ["600000", "2005-04-08", "2022-03-31"],
        ["000001.SZ", "2010-01-04", "2022-04-15"],
    ]
    spells.loc[1, "to"] = pd.NaT
    pd.testing.assert_frame_equal(read_members(spells), spells)


def test_a_qlib_file_that_outruns_its_calendar_is_refused(tmp_path):
    dump(tmp_path, "sh600000", len(DAYS) - 1, close=[1, 1])
    with pytest.raises(InputError, match=r"close\.day\.bin"):
        read_prices(tmp_path)


def test_a_real_qlib_folder_agrees_with_the_same_shares_as_a_table():
    folder = Path(os.environ.get("BASISLINE_TEST_DATA", "")) / "shares"
    if not (folder / "qlib-sample").is_dir():
        pytest.skip("needs BASISLINE_TEST_DATA")
    rows = pd.read_parquet(folder / "prices.parquet", filters=[("symbol", "=", "000002")])
    ours, theirs = (
        read_prices(source).tables["spot"].set_index(["symbol", "date"]).loc["000002.SZ"][:"2012"]
        for source in (folder / "qlib-sample", rows)
    )
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-6)


PAID = pd.DataFrame({"date": DAYS[[10]], "symbol": "KO", "cash": 0.5})
ACTIONS = {
    "cash": PAID,
    "split": PAID.rename(columns={"cash": "split"}).assign(split=1.1),
    "factor": pd.DataFrame({"symbol": "KO", "factor": np.where(DAYS[10] <= DAYS, 1.02, 1)}, DAYS),
}
ADJUSTED = {
    "on the user's word": (CLOSES.rename("KO"), True),
    "by its heading": (CLOSES.to_frame("Adj Close").assign(symbol="KO"), True),
    "as yfinance downloads it": (download("KO"), False),
}


def booked(store):
    bars = Store(store).market().spot("KO")
    return int(((bars["distribution"] > 0) | (bars["split"] != 1)).sum())


@pytest.mark.parametrize(("prices", "action"), [*zip(ADJUSTED, ACTIONS, strict=True)])
@pytest.mark.parametrize("order", [1, -1])
def test_what_adjusted_prices_hold_is_not_booked_again(tmp_path, prices, action, order):
    for rows, adjusted in [ADJUSTED[prices], (ACTIONS[action], False)][::order]:
        result = import_files(rows, tmp_path, adjusted=adjusted)
    assert booked(tmp_path) == 0
    assert any("not booked" in note for note in result.notes)
    import_files(CLOSES.rename("KO") + 0.05, tmp_path, replace=True)
    assert booked(tmp_path) == 1


def test_a_dividend_counts_once_traded_prices_take_over(tmp_path):
    import_files(CLOSES[:10].rename("KO"), tmp_path, adjusted=True)
    import_files([CLOSES[10:].rename("KO"), PAID], tmp_path)
    assert booked(tmp_path) == 1


def test_the_mark_on_adjusted_prices_survives_a_copy_of_the_tables(tmp_path):
    import_files([CLOSES.rename("KO"), PAID], tmp_path / "old", adjusted=True)
    import_files([*(tmp_path / "old").glob("*.parquet")], tmp_path / "new")
    assert booked(tmp_path / "new") == 0
