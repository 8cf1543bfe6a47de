"""`paper step --fetch`, against a mirror."""

import shutil

import pytest
from accounts import HEDGE, assert_equals_run, backtest, step
from command_line import basisline
from experiments import cut, plain_config, quick_tables
from message_codes import says
from mirror import INDEX, RATE, TENCENT, Mirror, daily_path, payouts_path, without_waiting

from basisline.data import InputError, Store, build_market
from basisline.engine import paper_init


@pytest.fixture
def site(tables, monkeypatch):
    with Mirror(tables) as site:
        site.waits = without_waiting(monkeypatch)
        yield site


@pytest.fixture
def own_store(tables, tmp_path):
    """Through 7 April, less three days of March. Options are left out."""
    held = {name: rows for name, rows in cut(tables, "2022-04-07").items() if name != "options"}
    held["futures"] = held["futures"].query("not '2022-03-08' <= date <= '2022-03-10'")
    Store(tmp_path / "store").write(held)
    return tmp_path / "store"


@pytest.fixture
def fetching(site, own_store, tmp_path):
    """Steps an account with these settings, which starts on 6 April."""

    def run(until, settings=None, **options):
        if not (tmp_path / "own").exists():
            config = plain_config(start="2022-04-06", **settings or {"strategies": {"h": HEDGE}})
            paper_init(tmp_path / "own", config, own_store)
        site.asked, site.queries = [], []
        return step(tmp_path / "own", until, fetch=True, mirror=site.url, **options)

    return run


def test_an_evening_asks_only_for_the_accounts_series_on_days_not_booked(fetching, site):
    assert fetching("2022-04-07").sheet and site.asked == []
    done = fetching("2022-04-08")
    assert (len(done.booked), done.warnings, done.notices) == (1, [], [])
    assert len(site.asked) == 4 and {RATE, INDEX, daily_path("2022-04-08")} <= {*site.asked}
    assert "H00300" in {query.get("indexCode") for query in site.queries}
    assert fetching("2022-04-08").sheet and site.asked == []


def test_an_account_in_a_fund_gets_its_prices_and_payments_and_no_futures(fetching, site):
    hold = {"kind": "hold", "holding": "510300", "account": {"rate_pct": 1}}
    assert fetching("2022-04-08", {"spot": "510300", "product": None, "strategies": {"h": hold}})
    assert site.asked == [payouts_path("sh510300"), TENCENT]


def test_an_account_fed_by_downloads_equals_the_backtest(
    site, hedge_config, tmp_path, monkeypatch, capsys
):
    site.tables = tables = quick_tables(start="2021-01-01", end="2022-04-29")
    del tables["dividend_yields"]  # No site has them, so they come from a year's total return.
    market = build_market(tables)
    Store(tmp_path / "store").write(cut(tables, "2022-03-15"))
    paper_init(tmp_path / "own", hedge_config, tmp_path / "store")
    for day in ("2022-04-07", "2022-04-08", "2022-04-20"):
        options = (f"--until={day}", "--jobs=1", "--fetch", "--mirror", site.url)
        assert basisline(monkeypatch, capsys, "paper", "step", tmp_path / "own", *options)[0] == 0
    assert_equals_run(tmp_path / "own", backtest(hedge_config, market, "2022-04-20"))


def test_days_that_the_exchange_cannot_serve_do_not_keep_todays_orders_back(fetching, site):
    site.lost = {"2022-04-08", "2022-04-11", "2022-04-12"}
    done = fetching("2022-04-13")
    assert done.sheet and "CFFEX 下载失败" in done.warnings[0].text("zh")
    site.waits.clear()
    assert fetching("2022-04-14").sheet
    assert (site.waits, len(site.asked)) == ([], 4)


def test_a_site_that_is_down_is_a_warning_beside_what_the_day_lacks(fetching, site):
    site.down = {RATE}
    done = fetching("2022-04-08")
    assert (done.sheet, [*map(str, done.missing)]) == (None, ["'rates' rows (close)"])
    assert says(done.warnings[1], "fetching.failed", name="SHIBOR", days="2022-04-08")
    assert "Eastmoney" in str(done.warnings[1])


def test_a_download_that_breaks_off_is_not_booked_across(fetching, site, tmp_path):
    fetching("2022-04-07")
    site.down = {"/sj/historysj/202204", "/sj/hqsj/rtj/202204"}
    with pytest.raises(InputError, match=r"CFFEX .* 16 .* 2022-04-08 .* 2022-04-29"):
        fetching("2022-05-06")
    before = shutil.copytree(tmp_path / "own", tmp_path / "before")
    assert step(before, "2022-05-06", fetch=True, mirror=site.url, accept_gaps=True).booked
    site.down = set()
    done = fetching("2022-05-06")
    assert (len(done.booked), done.warnings) == (18, [])


def test_a_mirror_without_a_fetch_is_refused(account, site):
    with pytest.raises(InputError, match="fetch=True"):
        step(account, "2022-04-08", cffex_url=site.url)
