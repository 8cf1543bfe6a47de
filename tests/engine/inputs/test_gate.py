"""One wrong value either stops a command, or does not move its result."""

import json
import zlib

import numpy as np
import pandas as pd
import pytest
from experiments import plain_config, quick_tables
from message_codes import says
from typer.testing import CliRunner

from basisline.cli.app import app
from basisline.data import (
    ImpossibleDataError,
    InputError,
    Store,
    Synthetic,
    build_market,
    check_store,
    import_files,
    synthetic_tables,
    vouch,
)
from basisline.data.checks.impossible import refuse_impossible
from basisline.data.exchange.rules import load_rules
from basisline.engine import audit, carry_sheet, paper_init, paper_step, run, sweep
from basisline.reports import performance

BAR = ["open", "high", "low", "close"]
DAY, LAST = pd.Timestamp("2022-01-12"), pd.Timestamp("2022-01-28")
HEDGE = {"kind": "hedge", "holding": "H00300", "contract": "carry"}
FUND = {"kind": "hedge", "holding": "510300", "contract": "main"}


@pytest.fixture(scope="module")
def tables():
    made = quick_tables(start="2021-10-01", end=str(LAST.date()), predictability=0)
    return {name: rows.reset_index(drop=True) for name, rows in made.items()}


def config(**changes):
    settings = {"forecast_from": "2021-12-01", "refit": "month", "models": {"parity": {}}}
    return plain_config(**settings | {"strategies": {"hedge": HEDGE, "fund": FUND}} | changes)


def changed(tables, table, where, factor, columns=BAR, day=DAY):
    rows = tables[table].copy()
    rows.loc[rows.eval(where) & (rows.date == day), columns] *= factor
    return tables | {table: rows}


def stored(folder, tables):
    Store(folder).write(tables)
    return folder


def swapped_digits(values, _):
    """4264.4 for 4624.4: the second digit changes places with one that is far from it."""
    scale = 10 ** np.floor(np.log10(values.abs()) - 1)
    return values + np.where(values / scale % 10 < 5, 3.6, -3.6) * scale


WRONG = {
    "ten times": lambda values, _: values * 10,
    "a tenth": lambda values, _: values / 10,
    "a hundred times": lambda values, _: values * 100,
    "a hundredth": lambda values, _: values / 100,
    "8% high": lambda values, _: values * 1.08,
    "8% low": lambda values, _: values * 0.92,
    "swapped digits": swapped_digits,
    "zero": lambda values, _: values * 0,
    "blank": lambda values, _: values * np.nan,
    "yesterday's": lambda _, earlier: earlier,
}
PLACES = [
    *(("futures", "contract == 'IF2202'", [c]) for c in (*BAR, "settle", "open_interest")),
    ("futures", "contract == 'IF2202'", ["volume"]),
    ("futures", "contract == 'IF2202'", [*BAR, "settle"]),
    ("futures", "contract == 'IF2206'", [*BAR, "settle"]),
    *(("spot", f"symbol == '{s}'", c) for s in ("000300", "510300") for c in (["close"], BAR)),
    ("spot", "symbol == '510300'", ["open"]),
    ("spot", "symbol == '510300'", ["volume"]),
    ("spot", "symbol == 'H00300'", ["close"]),
    *(("options", "type == 'C'", [c]) for c in ("close", "strike", "volume")),
    ("rates", "rate_pct > 0", ["rate_pct"]),
    ("dividend_yields", "yield_pct > 0", ["yield_pct"]),
    ("distributions", "cash > 0", ["cash"]),
    ("splits", "split > 0", ["split"]),
]


def planted(tables, table, where, columns, kind):
    rng = np.random.default_rng(zlib.crc32(repr((table, where, columns, kind)).encode()))
    rows = tables[table].copy()
    own = rows[rows.eval(where)]
    at = rng.choice(own.index[own.date.between("2022-01-01", "2022-01-27")])
    earlier = own.shift().fillna(own).loc[[at], columns]
    rows.loc[[at], columns] = WRONG[kind](rows.loc[[at], columns], earlier)
    return tables | {table: rows}, rows.date[at]


def results(tables, cache):
    market = build_market(tables)
    result = run(config(), market, jobs=1, cache=cache)
    return (
        result.equity.set_index("date").equity,
        result.forecasts.groupby("model").forecast.mean(),
        market,
    )


@pytest.fixture(scope="module")
def sound(tables, tmp_path_factory):
    unsplit = pd.DataFrame({"date": [DAY], "symbol": "510300", "split": 1.0})
    tables = tables | {"splits": unsplit}
    return tables, *results(tables, tmp_path_factory.mktemp("cache"))


@pytest.mark.parametrize(("table", "where", "columns"), PLACES, ids=str)
def test_one_wrong_value_stops_the_work_or_does_not_move_it(tmp_path, sound, table, where, columns):
    tables, equity, forecasts, market = sound
    for kind in WRONG:
        wrong, day = planted(tables, table, where, columns, kind)
        try:
            other_equity, other_forecasts, other = results(wrong, tmp_path)
        except InputError as error:
            named = (day.date(), market.as_of(day).tomorrow)
            assert any(f" on {one} has" in str(error) for one in named), kind
            continue
        # On a day with no price, a position keeps its last value. That is counted as an event.
        priced = (other_equity.index != day) | (kind not in ("zero", "blank"))
        assert np.abs(other_equity / equity - 1)[priced].max() < 0.01, kind
        assert abs(other_equity.iloc[-1] / equity.iloc[-1] - 1) < 0.005, kind
        assert np.abs(other_forecasts / forecasts - 1).max() < 0.001, kind
        carries = (carry_sheet(one, LAST).carry_pct for one in (market, other))
        assert np.abs(np.subtract(*carries)).max() < 0.5, kind


@pytest.mark.parametrize(
    ("table", "where", "factor", "columns", "named"),
    [
        ("spot", "symbol == '000300'", 0.1, BAR, "spot 000300 on 2022-01-12"),
        ("spot", "symbol == '000300'", 0.98, BAR, "spot 000300 on 2022-01-12"),
        ("spot", "symbol == 'H00300'", 1.08, ["close"], "spot H00300 on 2022-01-12"),
        ("futures", "contract == 'IF2203'", 0.92, ["settle"], "futures IF2203 on 2022-01-12"),
        ("rates", "rate_pct > 0", 10, ["rate_pct"], "rates on 2022-01-12"),
    ],
)
def test_an_import_refuses_the_wrong_row_by_name_and_stores_nothing(
    tmp_path, tables, table, where, factor, columns, named
):
    earlier = {name: rows[rows.date < DAY] for name, rows in tables.items()}
    store = Store(stored(tmp_path, earlier))
    evening = [r[r.date == DAY] for r in changed(tables, table, where, factor, columns).values()]
    with pytest.raises(ImpossibleDataError, match=f":\n  {named}"):
        import_files([rows for rows in evening if len(rows)], tmp_path, rates="percent")
    assert store.table("spot").date.max() < DAY


def test_old_faults_do_not_block_an_import_and_are_mended_one_at_a_time(tmp_path, tables):
    wrong = changed(tables, "spot", "symbol == 'H00300'", 1.08)
    stored(tmp_path, changed(wrong, "futures", "contract == 'IF2203'", 0.9, ["settle"]))
    import_files(tables["spot"][tables["spot"].date == DAY], tmp_path, replace=True)
    assert {f.series for f in check_store(tmp_path).findings if f.stops} == {"IF"}


def test_every_command_that_computes_stops_at_a_stored_fault(tmp_path, tables):
    store = stored(tmp_path / "store", changed(tables, "spot", "symbol == '000300'", 0.1))
    grid = {"strategies.hedge.share": [0.5, 1]}
    for command in (
        lambda: run(config(), store),
        lambda: run(config(), Store(store).market()),
        lambda: sweep(config(sweep=grid), store),
        lambda: audit(config(), store),
        lambda: carry_sheet(store),
    ):
        with pytest.raises(ImpossibleDataError, match=r"(?s)000300 on 2022-01-12.*replace=True"):
            command()


def test_a_wrong_index_is_not_blamed_on_its_futures_funds_or_options(tmp_path, tables):
    stored(tmp_path, changed(tables, "spot", "symbol == '000300'", 0.1))
    stopping = {(f.table, f.series) for f in check_store(tmp_path).findings if f.stops}
    assert stopping == {("spot", "000300")}


def test_a_fault_after_the_end_or_in_another_series_stops_nothing(tmp_path, tables):
    market = build_market(changed(tables, "spot", "symbol == '510300'", 0.1))
    assert len(run(config(end="2022-01-11"), market, jobs=1).fills)
    assert len(run(config(strategies={"hedge": HEDGE}), market, jobs=1).fills)


def test_a_step_on_a_fault_exits_with_1_and_goes_on_once_it_is_mended(tmp_path, tables):
    store = stored(tmp_path / "store", changed(tables, "spot", "symbol == '000300'", 0.1))
    account = tmp_path / "account"
    paper_init(account, config(), store, "2022-01-10")
    assert len(paper_step(account, "2022-01-11", jobs=1).booked) == 2
    done = CliRunner().invoke(app, ["paper", "step", str(account), "--until=2022-01-12", "--json"])
    told = json.loads(done.stdout)
    assert (done.exit_code, told["orders"]) == (1, [])
    assert "000300 on 2022-01-12" in told["impossible"]
    assert not (account / "orders" / "2022-01-13.csv").exists()
    import_files(tables["spot"][tables["spot"].date == DAY], store, replace=True)
    assert paper_step(account, DAY, jobs=1).booked == [DAY.date()]


def test_a_vouch_is_recorded_and_holds_for_those_figures_only(tmp_path, tables):
    def settled(factor):
        return changed(tables, "futures", "contract == 'IF2206'", factor, ["settle"], LAST)

    stored(tmp_path, settled(0.95))
    with pytest.raises(InputError, match="No row of 'IF2203'"):
        vouch(tmp_path, "IF2203", [LAST])
    vouch(tmp_path, "IF2206", [LAST], "the exchange's notice")
    notes = run(config(), tmp_path, jobs=1).manifest.notes
    assert any("IF2206 on 2022-01-28" in n and "the exchange's notice" in n for n in notes)
    assert not check_store(tmp_path).faults
    stored(tmp_path, settled(0.94))
    with pytest.raises(ImpossibleDataError):
        run(config(), tmp_path)


def test_an_import_can_vouch(tmp_path, tables):
    wrong = changed(tables, "rates", "rate_pct > 0", 10, ["rate_pct"], LAST)["rates"]
    import_files(wrong, tmp_path, vouch=True)
    assert [(row.code, row.day) for row in Store(tmp_path).vouched()] == [("rates", "2022-01-28")]


@pytest.mark.parametrize(("table", "symbol"), [("spot", "H00300"), ("spot", "000300")])
def test_a_run_ends_with_the_first_needed_price_that_does(tables, table, symbol):
    rows = tables[table]
    short = build_market(tables | {table: rows[(rows.symbol != symbol) | (rows.date <= DAY)]})
    result = run(config(), short, jobs=1)
    whole = run(config(end=DAY.date()), build_market(tables), jobs=1)
    pd.testing.assert_frame_equal(result.equity, whole.equity)
    assert "ends early, on 2022-01-12" in result.manifest.warnings[0]
    assert symbol in result.manifest.warnings[0]
    assert not whole.manifest.warnings


def test_rates_that_end_early_or_have_a_hole_flatter_no_sharpe(tables):
    rates = tables["rates"]
    result = run(config(), build_market(tables | {"rates": rates[rates.date < "2021-12-01"]}))
    # The rate of 30 November is carried for 30 sessions.
    assert result.equity.date.max() == DAY
    assert result.risk_free.risk_free.min() > 0
    assert len(performance(result)) == 2
    holed = rates[~rates.date.between("2021-10-15", "2021-12-20")]
    with pytest.raises(InputError, match=r"'rates'.* 14 sessions.* 2021-12-01"):
        run(config(), build_market(tables | {"rates": holed}))


def test_missing_distributions_and_total_returns_are_told_of(tables):
    spot = tables["spot"]
    market = build_market(
        tables | {"spot": spot[spot.symbol != "H00300"], "distributions": spot[:0]}
    )
    result = run(config(strategies={"fund": FUND | {"contract": "carry"}}), market, jobs=1)
    assert "no distributions of 510300" in result.manifest.warnings[0]
    assert says(result.manifest.warnings[1], "inputs.no_total_return", total="H00300")
    assert "H00300" in carry_sheet(market).attrs["warnings"][0]


def test_a_yield_dated_on_a_closed_day_serves_from_the_next_session(tables):
    month_end = pd.DataFrame({"date": ["2021-10-31"], "symbol": "000300", "yield_pct": 3.0})
    market = build_market(tables | {"dividend_yields": month_end})
    assert np.isnan(market.as_of("2021-10-29").dividend_yield("000300")[-1])
    assert market.as_of("2021-11-01").dividend_yield("000300")[-1] == 0.03


@pytest.mark.parametrize("seed", range(3))
def test_synthetic_tables_raise_no_alarm(seed):
    market = build_market(synthetic_tables(Synthetic(seed=seed, predictability=0.15 * seed)))
    refuse_impossible(market, market.series, load_rules())


def test_real_prices_raise_no_alarm_through_2015_and_october_2024(real_data, tmp_path):
    for folder in ("market", "market-2024"):
        assert not [n for n in import_files(real_data / folder, tmp_path).notes if "stop" in n]
    market = Store(tmp_path).market()
    assert str(market.today) == "2024-12-31"
    refuse_impossible(market, market.series, load_rules())
