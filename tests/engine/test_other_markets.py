"""Hedges outside China: CME's futures on real and made-up prices, and a user's own exchange."""

import datetime as dt
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from accounts import assert_equals_run, step
from plain_us_ledger import ES, Terms, assert_reconciles

from basisline.data import InputError, Store, check_store, import_files
from basisline.data.exchange.calendar import load_calendar
from basisline.data.exchange.contracts import contract_code, expiry_of, listed_months
from basisline.data.tables import TABLES
from basisline.engine import Config, Run, carry_sheet, load_config, paper_fill, paper_init, run
from basisline.engine.paper import clock
from basisline.reports.statistics.accuracy import by_tenor

MOON = str(Path(__file__).parents[2] / "examples" / "moon_exchange.toml")


def made_up(market, product, first, last):
    """An index, its total return, and futures that stand 4% a year above it."""
    calendar = load_calendar(market)
    days, terms = calendar.between(first, last), calendar.spec.products[product]
    walk = np.random.default_rng(0).normal(0, 0.01, len(days)).cumsum()
    level, index = np.round(3000 * np.exp(walk), 2), terms["index"]
    months = listed_months(days, calendar)
    left = (expiry_of(months, calendar) - days[:, None]).astype(float)
    closes = (np.round(level[:, None] * (1 + 0.04 * left / 365) * 2) / 2).ravel()
    total = np.round(level * (1 + np.arange(len(days)) / 15_000), 2)
    spots = {index: level, calendar.spec.total_return_symbol(index): total}
    futures = {
        "date": days.repeat(months.shape[1]),
        "contract": [contract_code(product, month) for month in months.ravel()],
        **{"close": closes, "settle": closes},
        **dict.fromkeys(("volume", "open_interest"), np.round(1e6 / (1 + left / 30)).ravel()),
    }
    return [
        pd.DataFrame(futures),
        *(pd.DataFrame({"date": days, "symbol": k, "close": v}) for k, v in spots.items()),
        pd.DataFrame({"date": days, "rate_pct": 3.0 + np.arange(len(days)) / 997}),
        pd.DataFrame({"date": days, "symbol": index, "yield_pct": 1.7}),
    ]


def hedged(spot, holding, product, start, **hedge):
    strategies = {"hedge": {"holding": holding, **hedge}}
    tables = {"spot": spot, "product": product, "forecast_from": start, "strategies": strategies}
    return Config.parse(tables | {"account": {"cash": 30_000_000}, "models": {"parity": {}}})


def tables_of(store):
    return {name: Store(store).table(name) for name in TABLES}


@pytest.fixture(scope="module")
def us_store(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("us")
    result = import_files(real_data / "us", folder)
    assert not result.notes and not result.skipped
    return folder


def test_the_us_files_hold_nothing_impossible_and_lack_no_contract(us_store):
    found = check_store(us_store)
    assert found.calendar.name == "XNYS"
    assert {fault.kind for fault in found.faults} == {"blank"}


def test_es_hedge_equals_a_plain_ledger_through_march_2020(us_store):
    held = {"kind": "hedge", "holding": "SPXT", "roll_days_before": 0}
    changes = {"forecast_from": "2020-01-01", "end": "2020-04-03", "window_days": 300}
    changes |= {"models.sf-transformer.steps": 2, "strategies.to-expiry": held}
    result = run(load_config("es-hedge", changes), us_store, jobs=1)
    assert_reconciles(result, tables_of(us_store), ES)
    fills = result.fills[result.fills.strategy == "front-month"]
    # 70 million dollars of the index at 3,235 is 430 lots, where CFFEX would have allowed 10 a day.
    assert fills[fills.instrument == "ES2003"].quantity.iloc[0] == -430
    assert fills[fills.reason == "roll"].date.unique().tolist() == [pd.Timestamp("2020-03-12")]
    last_day = result.fills.query("instrument == 'ES2003' and date >= '2020-03-20'")
    # A hedge that is held to the last day cannot be rolled at its close, and is settled.
    assert last_day[["phase", "price"]].to_numpy().tolist() == [["delivery", 2437.98]]


def test_a_final_settlement_at_the_open_is_no_close_and_has_no_basis(us_store):
    sheet = carry_sheet(us_store, "2020-03-20").set_index("contract")
    assert np.isnan(sheet.basis["ES2003"])
    assert sheet.basis["ES2006"] == pytest.approx(2288.5 - 2304.92)
    assert Store(us_store).market().as_of("2020-03-20").listed("ES")["settle"][0] == 2437.98


def test_a_paper_account_in_es_equals_its_backtest_across_an_expiry(us_store, tmp_path):
    config = hedged("SPX", "SPXT", "ES", "2020-03-02").model_copy(
        update={"start": dt.date(2020, 3, 19)}
    )
    paper_init(tmp_path, config, us_store)
    for day in ("03-19", "03-20", "03-23", "03-24"):
        assert str(step(tmp_path, f"2020-{day}").sheet.date) == f"2020-{day}"
    whole = run(config.model_copy(update={"end": dt.date(2020, 3, 24)}), us_store, jobs=1)
    assert_equals_run(tmp_path, whole)


@pytest.mark.parametrize(
    ("product", "spot", "holding", "start", "terms"),
    [
        ("NQ", "NDX", "XNDX", "1999-11-01", Terms(20, "1.30", {"1999": 2500})),
        ("MES", "SPX", "SPXT", "2025-11-03", Terms(5, "0.30", {"2025": 1188})),
    ],
)
def test_other_products_and_years_roll_and_reconcile(
    tmp_path, product, spot, holding, start, terms
):
    first = np.datetime64(start)
    import_files(made_up("XNYS", product, first - 40, first + 90), tmp_path)
    result = run(hedged(spot, holding, product, start), tmp_path, jobs=1)
    assert_reconciles(result, tables_of(tmp_path), terms)
    year = int(start[:4])
    rolled = result.fills[result.fills.reason == "roll"].instrument
    assert rolled.tolist() == [f"{product}{year % 100}12", f"{product}{(year + 1) % 100:02}03"]
    assert not result.manifest.warnings


def test_what_is_usual_on_cme_raises_no_alarm_and_a_typo_still_does(tmp_path):
    """A stale last trade, a holiday session, a transfer of open interest, and a rise of 14%."""
    futures, *others = made_up("XNYS", "ES", "2008-08-01", "2008-10-31")
    for rows in (futures, *others[:2]):
        prices = rows.columns.intersection(["close", "settle"])
        rows.loc[rows.date >= "2008-10-13", prices] *= 1.14
    thin = (futures.contract == "ES0903") & (futures.date == "2008-10-06")
    stale = futures.close[thin] * 1.06
    futures = futures.assign(open=stale, high=stale, low=stale)
    futures.loc[thin, ["close", "volume", "open_interest"]] = [stale.item(), 2, 10]
    labor_day = futures[futures.date == "2008-08-29"].assign(date=pd.Timestamp("2008-09-01"))
    assert not import_files([futures, labor_day, *others], tmp_path).notes
    assert {fault.kind for fault in check_store(tmp_path).faults} == {"blank"}
    typo = futures[thin].assign(settle=futures.settle * 1.1)
    with pytest.raises(InputError, match="ES0903 on 2008-10-06"):
        import_files(typo, tmp_path, replace=True)


def test_contracts_are_scored_by_their_place_in_the_markets_own_cycle():
    day, codes = pd.Timestamp("2020-01-02"), ["ES2003", "ES2006", "ES2012"]
    rows = pd.DataFrame({"subject": codes, "origin": day, "actual": 1.0})
    rules = load_config("es-hedge").trading_rules()
    assert [name[-1] for name in by_tenor(rows, rules).subject] == ["1", "2", "4"]


@pytest.fixture(scope="module")
def moon_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("moon")
    import_files(made_up(MOON, "LUN", "2023-12-01", "2024-03-29"), folder, calendar=MOON)
    return folder


MOON_HEDGE = hedged("MOON50", "MOON50R", "LUN", "2024-02-01")


def test_one_file_adds_an_exchange(moon_store, tmp_path):
    assert not check_store(moon_store).faults
    result = run(MOON_HEDGE, moon_store, tmp_path, jobs=1)
    terms = Terms(100, "33.3", {"2020": 20_000, "2024-03-11": 30_000}, basket_bp=3, unit="1")
    assert_reconciles(result, tables_of(moon_store), terms)
    # February's last Thursday is a holiday, and each roll is two sessions before the expiry.
    rolls = result.fills[result.fills.reason == "roll"].date.unique()
    assert rolls.strftime("%m-%d").tolist() == ["02-26", "03-26"]
    saved = Run.load(tmp_path)
    assert (saved.config.spec.currency, saved.manifest.sessions_a_year) == ("XTS", 258)
    assert run(saved.config, moon_store, jobs=1).equity.equals(result.equity)
    assert carry_sheet(moon_store, "2024-03-01").contract.tolist() == [
        "LUN2403",
        "LUN2404",
        "LUN2405",
    ]


def test_a_config_of_one_market_refuses_anothers_data(moon_store):
    with pytest.raises(InputError, match=r"XNYS.*XLUN"):
        run(MOON_HEDGE.model_copy(update={"market": "XNYS"}), moon_store, jobs=1)


@pytest.mark.parametrize(
    ("market", "product", "symbols", "closes_utc", "local", "code"),
    [
        # New York moves its clocks on 10 March 2024, and Auckland is 13 hours ahead.
        ("XNYS", "ES", ("SPX", "SPXT"), "2024-03-08T21:00", "16:00", "ESH24"),
        ("XNYS", "ES", ("SPX", "SPXT"), "2024-03-11T20:00", "16:00", "ESM24"),
        (MOON, "LUN", ("MOON50", "MOON50R"), "2024-03-11T04:00", "17:00", "LUN2403"),
    ],
)
def test_a_session_is_due_from_its_own_markets_close(
    tmp_path, monkeypatch, market, product, symbols, closes_utc, local, code
):
    store, account, day = tmp_path / "store", tmp_path / "account", closes_utc[:10]
    import_files(made_up(market, product, "2024-01-02", "2024-03-15"), store, calendar=market)
    close = dt.datetime.fromisoformat(f"{closes_utc}Z")
    monkeypatch.setattr(clock, "now", lambda: close - dt.timedelta(minutes=1))
    paper_init(account, hedged(*symbols, product, "2024-03-01", roll_days_before=3), store, day)
    assert step(account, None).sheet is None
    monkeypatch.setattr(clock, "now", lambda: close)
    sheet = step(account, None).sheet
    assert set(sheet.orders.written_at) == {pd.Timestamp(f"{day} {local}")}
    order = sheet.rows()[-1]
    assert order["code"] == code and dt.datetime.fromisoformat(order["written_at"]) == close
    monkeypatch.setattr(clock, "now", lambda: close + dt.timedelta(days=4))
    assert paper_fill(account, sheet.session, code, 0) is None
