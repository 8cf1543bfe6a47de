import json
from functools import partial

import pandas as pd
import pytest
from command_line import basisline
from experiments import quick_tables
from message_codes import says
from mirror import Mirror, without_waiting

from basisline.data import Store

_ALIKE = {"000300": ("000016", "000905", "000852"), "H00300": ("H00016", "H00905", "H00852")}


@pytest.fixture
def site():
    tables = quick_tables(start="2022-03-01", end="2022-04-12")
    spot = tables["spot"]
    copies = [
        spot[spot.symbol == symbol].assign(symbol=other)
        for symbol, others in {**_ALIKE, "510300": ("510050",)}.items()
        for other in others
    ]
    with Mirror(tables | {"spot": pd.concat([spot, *copies])}) as site:
        yield site


@pytest.fixture
def fetch(tmp_path, monkeypatch, capsys):
    without_waiting(monkeypatch)
    store = f"--store={tmp_path / 'store'}"
    return partial(basisline, monkeypatch, capsys, "data", "fetch", store, "--start=2022-04-06")


def test_a_fetch_fills_a_store_and_then_has_nothing_to_do(fetch, site, tmp_path):
    done = fetch("--end=2022-04-12", "--mirror", site.url + "/", "--json")
    added = {name: counts["added"] for name, counts in json.loads(done.out)["tables"].items()}
    assert (done.status, added["futures"], added["spot"], added["rates"]) == (0, 5 * 4, 5 * 10, 5)
    wanted = site.tables["futures"].query("date >= '2022-04-06'").reset_index(drop=True)
    pd.testing.assert_frame_equal(Store(tmp_path / "store").table("futures"), wanted)
    site.asked.clear()
    assert "is up to date" in fetch("--end=2022-04-12", "--mirror", site.url).out
    assert not site.asked


def test_each_half_can_be_fetched_alone_and_the_exchange_has_its_own_mirror(fetch, site, tmp_path):
    done = fetch("--end=2022-04-06", "--only=cffex", "--cffex-url", site.url)
    assert (done.status, len(site.asked)) == (0, 1) and "futures: 4 read, 4 added" in done.out
    done = fetch("--end=2022-04-07", "--only=akshare", "--mirror", site.url)
    assert "spot: 20 read, 20 added" in done.out and "futures:" not in done.out
    site.tables["futures"]["volume"] += 1
    done = fetch("--end=2022-04-06", "--only=cffex", "--cffex-url", site.url, "--replace")
    assert "futures: 4 read, 0 added, 4 changed" in done.out


def test_a_day_that_did_not_come_exits_with_2_and_the_rest_is_saved(fetch, site, tmp_path):
    site.lost = {"2022-04-07"}
    done = fetch("--end=2022-04-08", "--mirror", site.url)
    assert done.status == 2 and says(done.err, "fetching.failed", name="CFFEX", days="2022-04-07")
    assert Store(tmp_path / "store").table("futures").date.dt.day.unique().tolist() == [6, 8]


def test_a_slip_in_the_options_is_named(fetch, site):
    assert "begins with http://" in fetch("--mirror", site.url.removeprefix("http://")).err
    assert "is after the end" in fetch("--end=2022-04-01", "--mirror", site.url).err
