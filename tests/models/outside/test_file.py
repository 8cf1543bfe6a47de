import numpy as np
import pandas as pd
import pytest
from experiments import plain_config, quick_tables
from message_codes import says
from own_signals import closes_of, own_rows, saved

from basisline.data import InputError, build_market
from basisline.engine import Run, audit, load_config, run
from basisline.reports import tearsheet

TABLES = quick_tables(start="2022-01-01", end="2022-08-31")
MARKET = build_market(TABLES)
CLOSES = closes_of(MARKET)
DAY, CLOSE = "2022-06-01", CLOSES["2022-06-01"]
LONG_SHORT = {"kind": "long-short", "model": "desk", "horizon": 1}


@pytest.fixture
def ran(tmp_path):
    def with_file(text, unit=None, market=MARKET, **settings):
        (tmp_path / "desk.csv").write_text(text, "utf-8")
        desk = {"kind": "file", "path": str(tmp_path / "desk.csv"), "unit": unit}
        return run(plain_config(models={"desk": desk}, **settings), market, jobs=1)

    return with_file


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        (f"date,forecast\n{DAY},{CLOSE * 1.005}", None),
        (f"date,return\n{DAY},0.005", None),
        (f"date,return\n{DAY},0.5%", None),
        (f"Date,Return (%)\n{DAY},0.5", None),
        (f"date,return\n{DAY},0.5", "percent"),
        (f"origin,target_date,subject,horizon,return\n{DAY},2022-06-02,300,1,0.005", None),
        ("日期,标的,期限,预测收益率\n2022/6/1 18:30,000300.SH,1.0,0.005\n2022/6/2,,,", None),
    ],
)
def test_each_way_to_write_a_forecast_gives_the_same_row(ran, text, unit):
    result = ran(text, unit, horizons=[1, 5])
    (row,) = result.forecasts.query("model == 'desk'").itertuples()
    assumed = [
        code
        for code in ("no_subjects", "no_horizons")
        if says(result.manifest.notes, f"signals.{code}")
    ]
    assert len(assumed) == (2 if text.partition("\n")[0].count(",") == 1 else 0)
    assert (row.subject, row.origin, row.horizon) == ("000300", pd.Timestamp(DAY), 1)
    assert row.forecast == pytest.approx(CLOSE * 1.005)
    assert row.actual == CLOSES["2022-06-02"] and row.lo95 < row.lo80 < row.forecast < row.hi80


def test_it_forecasts_the_main_and_the_listed_contracts_and_counts_what_it_leaves_out(ran):
    rows = [(DAY, "if", 5, 4000), (DAY, "IF2207", 1, 4001), (DAY, "IC", 1, 1), (DAY, "IF", 9, 1)]
    rows = [(*row[:3], row[3] / 4000 * CLOSE) for row in [*rows, ("2022-06-04", "IF", 1, 4000)]]
    text = pd.DataFrame(rows, columns=["date", "subject", "horizon", "forecast"]).to_csv()
    result = ran(text, horizons=[1, 5])
    own = result.forecasts.query("model == 'desk'").set_index(["subject", "horizon"]).forecast
    assert own.to_dict() == pytest.approx({("IF", 5): CLOSE, ("IF2207", 1): CLOSE * 4001 / 4000})
    notes = " ".join(result.manifest.notes)
    assert says(notes, "signals.other_subjects", count=2, first=DAY)
    assert says(notes, "signals.closed_days", count=1, first="2022-06-04")


def test_a_price_is_in_its_own_days_units_across_a_split(ran):
    spot = TABLES["spot"].copy()
    later = (spot.symbol == "510300") & (spot.date >= "2022-05-10")
    spot.loc[later, ["open", "high", "low", "close"]] /= 2
    splits = pd.DataFrame({"date": ["2022-05-10"], "symbol": ["510300"], "split": [2.0]})
    market = build_market(TABLES | {"spot": spot, "splits": splits})
    given = closes_of(market, "510300")["2022-05-05":"2022-05-12"] * 1.01
    result = ran(given.rename("forecast").to_csv(), market=market, spot="510300", product=None)
    assert own_rows(result, "desk", "510300").forecast.tolist() == pytest.approx(given.tolist())


@pytest.mark.parametrize(
    ("text", "settings", "told"),
    [
        (f"date,return\n{DAY},0.06", {}, 'unit = "percent".* 0.06%.*unit = "fraction".* 6%'),
        (f"date,return\n{DAY},1.002", {"unit": "fraction"}, r"line 2: '1.002' is \+100% from"),
        (f"date,return\n{DAY},1%", {"unit": "fraction"}, 'Remove unit = "fraction"'),
        (f"date,forecast\n{DAY},0.002", {}, "line 2: '0.002'.* -100%"),
        (f"date,forecast\n{DAY},{CLOSE * 1.4}", {}, r"\+40% from that day's close"),
        (f"date,forecast\n{DAY},1%", {}, "name the column return"),
        (f"date,forecast,return\n{DAY},{CLOSE},0", {}, "and not both"),
        (f"date,signal\n{DAY},1", {}, "date, signal.*forecast.*return"),
        (f"date,return\n{DAY},0\n{DAY},0.01", {}, "line 3: 2022-06-01 has another"),
        (f"date,return\n{DAY},0", {"horizons": [5, 21]}, r"\[5, 21\].*horizon"),
        (f"date,horizon,return\n{DAY},0,0", {}, "line 2.*'horizon'.*'0'"),
        (f"date,subject,return\n{DAY},IC,0", {}, " IC .* 1,.* 000300"),
        ("date,return\n2022-06,0", {}, "'2022-06'.*whole date"),
        ("date,return\n", {}, "has no forecast yet"),
        ("date,return\n2022-03-01,0", {}, "2022-04-01.*forecast_from"),
        (
            f"date,return\n{DAY},0",
            {"horizons": [1, 5], "strategies": {"s": LONG_SHORT | {"horizon": 5}}},
            "'s' .*000300.*horizon 5",
        ),
    ],
)
def test_what_is_ambiguous_is_refused(ran, text, settings, told):
    with pytest.raises(InputError, match=told):
        ran(text, **settings)


def test_a_models_forecasts_from_a_file_are_scored_and_traded_as_they_were(ran):
    strategies = {"s": LONG_SHORT | {"full_signal": 0.01}}
    made = run(plain_config(models={"desk": {"kind": "parity"}}, strategies=strategies), MARKET)
    again = ran(made.forecasts.query("model == 'desk'").to_csv(), strategies=strategies)
    pd.testing.assert_frame_equal(again.forecasts, made.forecasts)
    pd.testing.assert_frame_equal(again.equity, made.equity)
    assert len(made.fills) > 2


def test_the_report_and_the_audit_say_that_its_timing_is_not_known(tmp_path):
    oracle = CLOSES.pct_change().shift(-1).rename("return").to_frame()
    saved(oracle, tmp_path / "desk.csv")
    text = 'spot = "000300"\nforecast_from = 2022-04-01\n[models.desk]\nkind = "file"\n'
    (tmp_path / "c.toml").write_text(text + 'path = "desk.csv"')
    config = load_config(tmp_path / "c.toml")
    found = audit(config, TABLES, jobs=1)
    assert found.checks.query("fault != ''")["check"].tolist() == ["plausible accuracy"]
    assert says(found.limits[0], "signals.unaudited")
    run(config, MARKET, tmp_path / "run", jobs=1)
    (tmp_path / "desk.csv").unlink()
    warnings = tearsheet(Run.load(tmp_path / "run")).page.warnings
    assert says(warnings, "signals.unaudited") and says(warnings, "signals.too_good")


def test_an_edited_file_is_not_answered_from_the_cache(ran):
    for change in (0.001, -0.002):
        result = ran((CLOSES * 0 + change).rename("return").to_csv())
        rows = own_rows(result, "desk")
        assert np.allclose(rows.forecast / rows["last"], 1 + change)
        assert not any(says(warning, "signals.too_good") for warning in result.manifest.warnings)
