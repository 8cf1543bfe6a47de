"""Downloads, against a local server with the sources' layouts and faults."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from message_codes import pattern
from mirror import (
    EASTMONEY,
    ERROR_PAGE,
    INDEX,
    RATE,
    TENCENT,
    Mirror,
    daily_path,
    payouts_path,
    zip_path,
)

from basisline.data import Downloader, InputError, Source, Store, fetch, import_files, set_calendar
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.data.fetching.fetcher import last_published
from basisline.data.tables import TABLES

DAYS = shanghai_calendar().between("2024-01-02", "2024-02-29").astype(str).tolist()
ZIP = zip_path("2024-01")
IF, FUND, CSI300 = Source("futures", "IF"), Source("spot", "510300"), Source("spot", "000300")
TOTAL = Source("spot", "H00300")


def tables(days=DAYS):
    """A future's close is 3000 plus the day of the month."""
    dates = pd.DataFrame({"date": pd.to_datetime(days)})
    futures = dates.assign(contract="IF2403", close=3000 + dates.date.dt.day, settle=3000, volume=7)
    index = {"open": 3010, "high": 3012, "low": 3009, "close": 3011, "volume": 12e9}
    fund = {"open": 3.01, "high": 3.04, "low": 3.0, "close": 3.03, "volume": 5000}
    spots = {"000300": index, "510300": fund, "159919": fund}
    paid = {"date": ["2023-01-16", "2024-01-03"], "symbol": "510300", "cash": [0.1, 0.015]}
    return {
        "futures": futures,
        "options": futures.assign(contract="IO2403-C-3000", close=50, settle=51),
        "spot": pd.concat(dates.assign(symbol=symbol, **bar) for symbol, bar in spots.items()),
        "distributions": pd.DataFrame(paid),
        "rates": dates.assign(rate_pct=0.2),
    }


class Site(Mirror):
    def fetch(self, end="2024-01-08", series=(IF,), timeout_s=20, pause_s=0, **options):
        self.asked, self.queries, self.waits = [], [], []
        downloader = Downloader(timeout_s, pause_s, attempts=3, sleep=self.waits.append)
        options = {"start": "2024-01-01", "end": end, "mirror": self.url, **options}
        options |= {"series": dict.fromkeys(series, "2009-01-01")} if series else {}
        return fetch(self.store.folder, downloader=downloader, **options)

    def days(self, table="futures"):
        return self.store.table(table).date.astype(str).tolist()


@pytest.fixture
def site(tmp_path):
    with Site(tables()) as site:
        site.store = Store(tmp_path / "store")
        yield site


def test_a_lagging_zip_is_completed_by_daily_files_and_then_only_new_days_are_asked(site):
    site.zipped_through, steps = "2024-01-04", []
    site.fetch("2024-01-05", progress=lambda *step: steps.append(step))
    assert site.asked == [ZIP, daily_path("2024-01-05")]
    assert steps == [("CFFEX", done, 4) for done in (1, 2, 3, 4)]
    assert site.fetch().tables["added"].to_dict() == {"futures": 1, "options": 1}
    assert site.asked == [daily_path("2024-01-08")]
    assert site.fetch().tables.empty
    assert site.asked == []
    assert site.store.table("futures").close.tolist() == [3002, 3003, 3004, 3005, 3008]


def test_an_absent_zip_is_not_waited_for_and_costs_the_daily_files_no_attempts(site):
    site.zipped_through, site.faults = "2023-12-31", {daily_path("2024-01-08"): [503]}
    site.fetch()
    assert (site.waits, site.days()) == ([2], DAYS[:5])


def test_a_file_that_lacks_a_product_is_not_asked_for_again_unless_it_is_fresh(site, monkeypatch):
    today = np.datetime64("2024-01-08")
    monkeypatch.setattr("basisline.data.fetching.fetcher.last_published", lambda now: today)
    notes = site.fetch(series=None, only="cffex").notes
    assert re.findall(r"\d+-\d+-\d+", notes[0]) == ["2024-01-02", "2024-01-03", "2024-01-04"]
    site.fetch(series=None, only="cffex")
    assert site.asked == [daily_path("2024-01-08"), daily_path("2024-01-05")]


def test_the_gaps_of_an_earlier_version_hold_and_a_damaged_record_is_ignored(site):
    site.fetch("2024-01-02")
    (site.store.folder / "gaps.json").write_text(json.dumps({"CFFEX": ["2024-01-03"]}))
    (site.store.folder / "failures.json").write_text("[1]")
    site.fetch("2024-01-04")
    assert site.asked == [daily_path("2024-01-04")]


@pytest.mark.parametrize(
    "fault", [503, b"", ERROR_PAGE, "cut", "drop", "合约代码,今收盘\n".encode("gbk")]
)
def test_a_passing_fault_is_retried_after_longer_and_longer_waits(site, fault):
    site.faults[daily_path(DAYS[0])] = [fault, fault]
    site.fetch("2024-01-02")
    assert site.waits == [2, 4]
    assert site.store.table("futures").close.tolist() == [3002]


def test_silence_times_out_and_a_request_to_slow_down_is_obeyed(site):
    site.faults[daily_path(DAYS[0])] = ["silence", 429]
    site.fetch("2024-01-02", timeout_s=0.5)
    assert site.waits == [2, 7]


def test_requests_to_one_site_are_spaced(site):
    site.fetch("2024-01-04", (IF, CSI300, Source("rates")), pause_s=1000)
    assert site.waits == pytest.approx([1000, 1000], abs=100)


def test_old_days_that_cannot_be_had_keep_nothing_out_and_are_not_waited_for_twice(site):
    site.lost = set(DAYS[5:8])
    with pytest.raises(InputError, match=r"2024-01-09, 2024-01-10, 2024-01-11\. .* web page"):
        site.fetch("2024-02-01")
    assert site.asked[0] == daily_path("2024-02-01")
    assert (site.waits, site.days()) == ([2, 4], DAYS[:5] + DAYS[8:23])

    assert "still nothing for 2024-01-09" in site.fetch("2024-02-02").notes[0]
    assert (site.waits, site.asked) == ([], [*map(daily_path, ["2024-02-02", *DAYS[7:4:-1]])])

    site.lost.clear()
    assert site.fetch("2024-02-02").notes == ()
    assert site.days() == DAYS[:24]


def test_each_hole_has_its_turn_though_others_keep_failing(site):
    site.lost, site.down = set(DAYS[:7]), {ZIP}
    with pytest.raises(InputError, match="7 days from 2024-01-02 to 2024-01-10"):
        site.fetch("2024-01-11")
    site.lost.remove(DAYS[0])
    for _ in range(3):
        site.fetch("2024-01-11")
        assert len([path for path in site.asked if path != ZIP]) <= 4
    assert site.days() == [DAYS[0], DAYS[7]]


def test_the_newest_day_stays_an_error_until_it_comes(site):
    site.through = "2024-01-05"
    for _ in range(2):
        with pytest.raises(
            InputError, match=pattern("fetching.failed", name="CFFEX", days="2024-01-08")
        ):
            site.fetch()
        assert (site.waits, site.days()) == ([2, 4], DAYS[:4])


def test_a_users_holiday_is_not_asked_for(site, tmp_path):
    (tmp_path / "closed.txt").write_text("2024-01-03\n")
    set_calendar(site.store.folder, holidays=tmp_path / "closed.txt")
    site.fetch("2024-01-04")
    assert site.asked == [daily_path("2024-01-04"), daily_path("2024-01-02")]


def test_a_dead_site_is_waited_for_once_and_given_up(site):
    site.down = {"/"}
    with pytest.raises(InputError, match="CFFEX, with 12 days untried") as failure:
        site.fetch("2024-01-31", (IF, TOTAL, Source("spot", "H00905")))
    assert site.waits == [2, 4, 2, 4]
    assert not site.store.folder.exists() and "127.0.0.1" not in str(failure.value)


def test_an_interrupted_fetch_keeps_what_it_had(site):
    def interrupt(step, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        site.fetch(progress=interrupt)
    assert site.store.table("futures").close.tolist() == [3005, 3008]


def test_stored_values_stand_and_their_blanks_are_filled(site):
    own = pd.DataFrame({"date": ["2024-01-02"], "contract": "IF2403", "close": 2999})
    import_files(own, site.store.folder)
    assert "1 values differ" in site.fetch("2024-01-02").notes[0]
    assert site.store.table("futures")[["close", "settle"]].to_numpy().tolist() == [[2999, 3000]]


def test_replace_with_a_start_asks_again_for_what_the_store_holds(site):
    old = pd.DataFrame({"date": DAYS[:2], "symbol": "000300", "close": 3011, "volume": 1.2e16})
    import_files(old, site.store.folder)
    site.fetch("2024-01-03")
    site.tables["futures"].loc[0, "close"] = 3001
    changed = site.fetch("2024-01-03", (IF, CSI300), replace=True).tables["changed"]
    assert changed.to_dict() == {"futures": 1, "options": 0, "spot": 2}
    assert site.store.table("futures").close.tolist() == [3001, 3003]
    assert set(site.store.table("spot").volume) == {1.2e10}


def test_today_is_asked_for_only_from_the_evening_in_beijing():
    assert last_published(pd.Timestamp("2024-01-03 09:59Z")) == np.datetime64("2024-01-02")
    assert last_published(pd.Timestamp("2024-01-03 10:00Z")) == np.datetime64("2024-01-03")


@pytest.mark.parametrize("down", [TENCENT, EASTMONEY])
def test_indices_funds_and_the_rate_are_stored_as_the_sites_have_them(site, down):
    site.down = {down}
    wanted = (CSI300, FUND, Source("spot", "159919"), Source("rates"), Source("spot", "SPY"))
    site.fetch("2024-02-29", wanted)
    for table in ("spot", "distributions", "rates"):
        pd.testing.assert_frame_equal(site.store.table(table), site.tables[table])
    assert site.fetch("2024-02-29", wanted).tables.empty and not site.asked


@pytest.mark.parametrize("fault", [ERROR_PAGE, b'{"data": null}', b'{"data": []}', b'{"data": 1}'])
def test_a_reply_without_rows_is_a_failure_and_not_a_gap(site, fault):
    site.faults, site.down = {INDEX: [fault] * 3, RATE: [fault] * 3}, {TENCENT, EASTMONEY}
    with pytest.raises(InputError, match=r"(?s)000300 .* CSIndex sent .*SHIBOR "):
        site.fetch(series=(CSI300, Source("rates")))
    assert site.fetch(series=(CSI300, Source("rates"))).tables["added"].tolist() == [5, 5]


def test_a_funds_day_that_the_first_site_lacks_comes_from_the_second(site):
    bars = {"data": {"sh510300": {"day": [["2024-01-02", "3.01", "3.02", "3.04", "3", "50"]]}}}
    site.faults[TENCENT] = [json.dumps(bars).encode()]
    site.fetch("2024-01-03", (FUND,))
    assert (site.waits, site.store.table("spot").close.tolist()) == ([], [3.02, 3.03])


def test_a_funds_prices_wait_for_its_distributions(site):
    site.down = {payouts_path("sh510300")}
    with pytest.raises(
        InputError, match="510300 .*" + pattern("fetching.not_reached", site="Sina")
    ):
        site.fetch(series=(FUND,))
    assert not site.store.exists()


def test_a_day_between_a_sites_rows_is_its_own_gap_and_a_later_one_is_late(site):
    site.fetch("2024-01-02", (FUND,))
    site.tables["spot"] = site.tables["spot"].query("not '2024-01-03' <= date <= '2024-01-04'")
    assert "lacks rows on 2024-01-03" in site.fetch("2024-01-03", (FUND,)).notes[0]
    site.through = "2024-01-05"
    with pytest.raises(
        InputError,
        match="2024-01-08.*" + pattern("fetching.ends", site="Tencent", day="2024-01-05"),
    ):
        site.fetch(series=(FUND,))
    site.through = "2024-01-08"
    site.fetch(series=(FUND,))
    assert site.days("spot") == ["2024-01-02", "2024-01-05", "2024-01-08"]


def test_a_long_history_comes_whole_in_pages_and_its_faults_do_not_keep_today_out(tmp_path):
    days = shanghai_calendar().between("2019-01-01", "2024-01-08").astype(str).tolist()
    with Site(tables(days)) as site:
        site.store, site.faults = Store(tmp_path), {RATE: [None, 500, 500, 500]}
        site.down = {EASTMONEY}
        with pytest.raises(InputError, match=pattern("fetching.failed", name="SHIBOR")):
            site.fetch(series=(FUND, Source("rates")), start=days[0])
        assert (site.days("spot"), site.days("rates")[-1]) == (days, days[-1])
        site.fetch(series=(FUND, Source("rates")), start=days[0])
        assert site.days("rates") == days


INDICES = [Source("spot", x + code) for code in ("00300", "00016", "00905", "00852") for x in "0H"]


@pytest.fixture
def indices(tmp_path):
    days = shanghai_calendar().between("2021-06-01", "2024-01-08")
    closes = (pd.DataFrame({"date": days, "symbol": name, "close": 3000}) for _, name in INDICES)
    with Site(
        {"spot": pd.concat(closes).assign(open=3000, high=3000, low=3000, volume=1e10)}
    ) as site:
        site.store = Store(tmp_path)
        yield site


@pytest.mark.parametrize(("down", "count"), [((), 4), ((TENCENT,), 4), ((TENCENT, EASTMONEY), 8)])
def test_the_index_publisher_is_asked_once_for_what_no_other_site_has(indices, down, count):
    indices.down = {*down}
    indices.fetch(series=INDICES, start="2021-06-01")
    assert indices.asked.count(INDEX) == count
    assert len(indices.store.table("spot")) == len(indices.tables["spot"])


@pytest.mark.parametrize(("fault", "count"), [(403, 1), (503, 8)])
def test_a_ban_is_not_retried_and_none_is_provoked(indices, fault, count):
    indices.fetch(series=INDICES)
    wanted = [*INDICES, *(Source("spot", f"H3000{digit}") for digit in "123" if fault == 503)]
    indices.faults[INDEX] = [fault] * 99
    for _ in range(1 + (fault == 403)):
        with pytest.raises(InputError, match=r"CSIndex .* Wait an hour"):
            indices.fetch(series=wanted, start="2023-12-01")
        assert indices.asked.count(INDEX) == count
    assert indices.store.table("spot", ["000905"]).date.min() == pd.Timestamp("2023-12-01")
    indices.faults.clear()
    assert indices.fetch(series=INDICES, start="2023-12-01").tables.loc["spot", "added"] == 4 * 21


@pytest.mark.parametrize("lead", [0, 1])
@pytest.mark.parametrize("ratio", [1.14539, 0.2803])
@pytest.mark.parametrize("ends", [DAYS[-1:], DAYS[3:7]])
def test_a_funds_split_is_stored_on_the_day_that_its_price_jumps(site, lead, ratio, ends):
    spot, bar = site.tables["spot"], ["open", "high", "low", "close"]
    spot.loc[(spot.symbol == "510300") & (spot.date >= DAYS[5]), bar] = (spot[bar] / ratio).round(3)
    split = pd.DataFrame({"date": ["2015-04-15", DAYS[5]], "symbol": "510300", "split": [3, ratio]})
    site.tables["splits"], site.split_lead = TABLES["splits"].typed(split), lead
    for site.through in ends:
        notes = site.fetch(site.through, (FUND,)).notes
        assert not [note for note in notes if "move of over" in note]
    stored = site.store.table("splits")
    assert (stored.date.astype(str).tolist(), stored.split.tolist()) == ([DAYS[5]], [ratio])


def test_cash_beside_a_split_is_stored_for_an_old_unit(site):
    totals = [
        {"d": "2024-01-03", "s": "2.5", "u": "0.1"},
        {"d": "2023-01-16", "s": "1", "u": "0.04"},
    ]
    site.faults[payouts_path("sh510300")] = [json.dumps({"data": totals}).encode()]
    site.fetch("2024-01-02", (FUND,))
    assert site.store.table("distributions").cash.tolist() == [0.04, 0.15]
