"""A universe's members, from a local mirror, and tickers, from a stand-in for yfinance."""

import inspect
import sys

import numpy as np
import pandas as pd
import pytest
import yfinance
from command_line import basisline
from mirror import EASTMONEY, TENCENT, Mirror, payouts_path
from yfinance.scrapers.history import PriceHistory

from basisline.data import Downloader, InputError, Store, fetch
from basisline.data.exchange.calendar import load_calendar
from basisline.data.exchange.spec import load_spec
from basisline.data.fetching.yahoo import last_closed

DAYS = pd.DatetimeIndex(load_calendar().between("2024-01-02", "2024-02-29"))
EX_DATE = DAYS[12]


def bars(symbol, days, close):
    prices = dict.fromkeys(("open", "high", "low", "close"), close)
    return pd.DataFrame({"date": days, "symbol": symbol, **prices, "volume": 1200})


@pytest.fixture
def site(tmp_path):
    suspended = DAYS.delete(range(10, 14))
    spot = [
        bars("000001.SZ", suspended, np.where(suspended < EX_DATE, 12.0, 10.0)),
        bars("688981", DAYS[20:], 50),
        bars("000001", DAYS, 3000),
    ]
    splits = pd.DataFrame({"date": [EX_DATE], "symbol": "000001.SZ", "split": 1.2})
    (members := tmp_path / "members.csv").write_text(
        "symbol,from,to\n000001,2020-01-02,\n688981,2024-02-20,\n600001,2020-01-02,2024-01-05\n"
    )
    with Mirror({"spot": pd.concat(spot), "splits": splits}) as site:
        site.store = Store(tmp_path / "store")
        site.fetch = lambda end: fetch(
            site.store.folder,
            start=DAYS[0],
            end=end,
            series={},
            universe=members,
            mirror=site.url,
            downloader=Downloader(pause_s=0, attempts=1),
        )
        yield site


def assert_complete(site):
    shares = site.tables["spot"].query("symbol != '000001'").reset_index(drop=True)
    pd.testing.assert_frame_equal(site.store.table("spot"), shares)
    steps = site.store.market().spot("000001.SZ")["split"]
    assert steps == pytest.approx(np.where(DAYS[14] == DAYS, 1.2, 1))


@pytest.mark.parametrize("down", [TENCENT, EASTMONEY])
def test_members_arrive_as_traded_and_a_delisted_one_is_only_noted(site, down):
    site.down = {down}
    notes = site.fetch(DAYS[-1]).notes
    assert_complete(site)
    assert any(note.startswith("600001") for note in notes)


def test_a_step_between_two_fetches_is_kept_and_a_suspension_is_no_failure(site):
    for end in (DAYS[9], DAYS[13], DAYS[-1]):
        site.fetch(end)
    assert_complete(site)
    site.asked.clear()
    site.fetch(DAYS[-1])
    assert TENCENT not in site.asked


def test_a_members_prices_wait_for_its_factors(site):
    site.faults = {payouts_path("sz000001"): [500]}
    with pytest.raises(InputError, match=r"000001\.SZ"):
        site.fetch(DAYS[-1])
    assert {*site.store.table("spot")["symbol"]} == {"688981"}
    site.fetch(DAYS[-1])
    assert_complete(site)


SESSIONS = pd.DatetimeIndex(load_calendar("XNYS").between("2022-09-26", "2022-10-14"), name="Date")
# It pays 2 on the fourth day, and splits in two on the eleventh.
TRADED = np.array([100.0] * 3 + [98.0] * 7 + [49.0] * 5)


class Ticker:
    """Yahoo divides prices and dividends by later splits, and multiplies volumes by them."""

    def __init__(self, ticker):
        self.zone = {"BRK-B": "America/New_York", "KO": "America/New_York"}.get(ticker)
        self.zone = "Europe/London" if ticker.endswith(".L") else self.zone

    def history(self, **options):
        inspect.signature(PriceHistory.history).bind(self, **options)
        if not self.zone:
            return pd.DataFrame()
        at = np.arange(len(SESSIONS))
        later = np.where(at < 10, 2, 1)
        adjusted = TRADED / later * np.where(at < 3, 0.98, 1)
        close = adjusted if options["auto_adjust"] else TRADED / later
        columns = dict.fromkeys(("Open", "High", "Low", "Close"), close)
        columns |= {"Adj Close": adjusted, "Volume": 500 * later}
        columns |= {"Dividends": 1.0 * (at == 3), "Stock Splits": 2.0 * (at == 10)}
        return pd.DataFrame(columns, SESSIONS.tz_localize(self.zone))[options.get("start") :]


@pytest.fixture
def yahoo(monkeypatch):
    monkeypatch.setattr(yfinance, "Ticker", Ticker)


def test_yahoos_prices_are_stored_as_traded_however_the_downloads_are_cut(yahoo, tmp_path):
    for end in ("2022-09-28", "2022-10-05", None):
        fetch(tmp_path, yahoo=["ko"], end=end)
    market = Store(tmp_path).market()
    held = market.spot("KO")
    assert market.calendar.name == "XNYS"
    assert held["close"].tolist() == TRADED.tolist()
    assert {*held["volume"]} == {500}
    earned = (held["close"] * held["split"] + held["distribution"])[1:] / held["close"][:-1]
    assert earned == pytest.approx(1)


def test_members_outside_china_come_from_yahoo_under_their_own_symbols(yahoo, tmp_path):
    with pytest.raises(InputError, match="NOPE"):
        fetch(tmp_path, universe=["BRK.B", "NOPE", "KO"])
    assert {*Store(tmp_path).table("spot")["symbol"]} == {"BRK.B", "KO"}


def test_a_market_that_is_not_bundled_must_be_named(yahoo, tmp_path):
    with pytest.raises(InputError, match="Europe/London"):
        fetch(tmp_path, yahoo=["VOD.L"])
    assert not Store(tmp_path).exists()


def test_a_session_that_is_still_trading_is_left_out():
    new_york = load_spec("XNYS")
    assert str(last_closed(new_york, pd.Timestamp("2024-01-03 20:00Z"))) == "2024-01-02"
    assert str(last_closed(new_york, pd.Timestamp("2024-01-03 22:30Z"))) == "2024-01-03"


def test_without_yfinance_the_extra_is_named(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "yfinance", None)
    with pytest.raises(InputError, match=r"basisline\[yahoo\]"):
        fetch(tmp_path, yahoo=["KO"])


def test_the_command_takes_several_tickers(yahoo, tmp_path, monkeypatch, capsys):
    basisline(monkeypatch, capsys, "data", "fetch", "--yahoo", "KO", "BRK-B", "--store", tmp_path)
    assert {*Store(tmp_path).table("spot")["symbol"]} == {"BRK-B", "KO"}
