import pandas as pd
import pytest
from experiments import quick_tables
from three_products import three_tables

from basisline.data import Store, check_store
from basisline.engine.runnable_dates import readiness

DAY = pd.Timestamp("2021-03-10")
BAR = ["open", "high", "low", "close"]


@pytest.fixture(scope="module")
def tables():
    return quick_tables(end="2021-04-30")


def faults(folder, tables):
    Store(folder).write(tables)
    return {(f.kind, f.series, f.days[0]) for f in check_store(folder).faults}


def test_sound_data_has_no_fault(tmp_path, tables):
    assert faults(tmp_path, tables) == set()


def scaled(factor, columns=BAR):
    return lambda rows, own: rows.assign(
        **{c: rows[c].mask(own, rows[c] * factor) for c in columns}
    )


def dropped(rows, own):
    return rows[~own]


def on_saturday(rows, own):
    return pd.concat([rows, rows[own].assign(date=pd.Timestamp("2021-03-13"))])


def repeated(rows, own):
    earlier = rows.groupby("symbol")[[*BAR, "volume"]].shift()
    return rows.assign(**{c: rows[c].mask(own, earlier[c]) for c in earlier})


@pytest.mark.parametrize(
    ("table", "where", "change", "found"),
    [
        ("spot", "symbol == '510300' and date == @DAY", dropped, "missing days"),
        ("spot", "symbol == '510300' and date == @DAY", on_saturday, "closed days"),
        ("spot", "symbol == '510300' and date == @DAY", scaled(0.95, ["high"]), "impossible bar"),
        ("spot", "symbol == '510300' and date >= @DAY", scaled(0.85), "limit"),
        ("spot", "symbol == '510300' and date >= @DAY", scaled(100), "unit jump"),
        ("spot", "symbol == '510300' and date >= @DAY", scaled(0.01, ["volume"]), "unit jump"),
        ("spot", "symbol == '510300' and date == @DAY", scaled(0), "zero"),
        ("spot", "symbol == '510300' and date == @DAY", repeated, "stale"),
        ("spot", "symbol == 'H00300' and date == @DAY", scaled(0.999), "total return"),
        ("futures", "contract == 'IF2106' and date == @DAY", dropped, "missing contracts"),
        ("futures", "contract == 'IF2106' and date == @DAY", scaled(1.2, ["high"]), "limit"),
        ("rates", "date >= @DAY", scaled(0.01, ["rate_pct"]), "unit jump"),
        ("options", "date == @DAY", scaled(0, ["close"]), "zero"),
    ],
)
def test_a_planted_fault_is_found_and_nothing_else(tmp_path, tables, table, where, change, found):
    rows = tables[table].reset_index(drop=True)
    planted = tables | {table: change(rows, rows.eval(where))}
    day = "2021-03-13" if found == "closed days" else "2021-03-10"
    assert {(kind, days) for kind, _, days in faults(tmp_path, planted)} == {(found, day)}


def test_futures_far_from_their_index_are_found(tmp_path, tables):
    futures = scaled(1.5, [*BAR, "settle"])(tables["futures"], tables["futures"].close > 0)
    found = faults(tmp_path, tables | {"futures": futures})
    assert found == {("basis", "IF", "2021-01-04 to 2021-04-30")}


def test_the_real_datas_known_faults_are_found_among_few_others(real_store):
    result = check_store(real_store.folder)
    found = {(f.kind, f.series, day) for f in result.faults for day in f.days}
    assert found >= {
        ("blank", "IH", "2015-04-16 to 2018-12-28"),
        ("blank", "IH", "2015-04-16 to 2019-12-31"),
        ("final settlement", "IC", "2019-01-18"),
        ("final settlement", "IC", "2019-02-15"),
        ("closed days", "H00300", "2018-06-18"),
        ("closed days", "H00905", "2018-06-18"),
        ("total return", "H00300", "2010-01-25"),
        ("total return", "H00905", "2010-01-25"),
        ("missing days", "000300", "2021-11-24"),
        ("zero", "000300", "2021-12-30"),
        ("zero", "000300", "2023-08-28"),
    }
    assert result.coverage.set_index(["table", "series"]).missing["options", "510050"] == 8
    assert len(result.faults) < 16
    assert not any(finding.stops for finding in result.findings)


def test_each_config_is_told_its_dates_or_what_it_lacks(tmp_path):
    tables = quick_tables(end="2022-06-30")
    Store(tmp_path).write({name: rows for name, rows in tables.items() if name != "options"})
    verdicts = {verdict.config: verdict for verdict in readiness(tmp_path)}
    # A year of history ends in January 2022, and the next refit is in April.
    assert verdicts["if-hedge"][1:3] == ("2022-04-01", "2022-06-30")
    assert "2022-04-01" in verdicts["if-hedge"].remark
    assert verdicts["ic-hedge"].first is None
    assert "'futures' rows for IC" in verdicts["ic-hedge"].remark


def test_a_new_product_can_run_from_its_listing_on_what_older_ones_teach(tmp_path):
    Store(tmp_path).write(three_tables())
    verdicts = {verdict.config: verdict for verdict in readiness(tmp_path)}
    assert verdicts["im-hedge"][1:4] == ("2022-07-25", "2022-10-31", "")
