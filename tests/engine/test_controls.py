"""A strategy that reads forecasts is set against the same rule without them."""

import pandas as pd
import pytest
from experiments import plain_config
from three_products import market_of, three_tables

from basisline.engine import Run, run
from basisline.reports import forecast_gains, hedge_figures, tearsheet

HEDGE = {"kind": "hedge", "holding": "H00300"}
CARRY, RATIO = HEDGE | {"contract": "carry"}, HEDGE | {"ratio": "forecast"}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """The file knows the next 21 sessions, in which December's contract loses 2% of its price."""
    tables, path = three_tables(), tmp_path_factory.mktemp("controls") / "signals.csv"
    futures, spot = tables["futures"].copy(), tables["spot"].query("symbol == '000300'")
    premium = -(futures.date - pd.Timestamp("2022-08-01")).dt.days.clip(0, 30) / 1500
    for price in ("open", "high", "low", "close", "settle"):
        futures[price] = (futures[price] * (1 + premium * (futures.contract == "IF2212"))).round()
    closes = futures[futures.contract.str.startswith("IF")].pivot_table("close", "date", "contract")
    closes["000300"] = spot.set_index("date").close
    moves = (closes.shift(-21) / closes - 1).stack().dropna().rename_axis(["date", "subject"])
    moves.rename("return").reset_index().assign(horizon=21).to_csv(path, index=False)
    config = plain_config(
        forecast_from="2022-08-01",
        end="2022-09-09",
        horizons=[21],
        models={"desk": {"kind": "file", "path": str(path), "unit": "fraction"}},
        strategies={
            "carry": CARRY | {"carry_model": "desk"},
            "carry's twin": CARRY | {"carry_model": ""},
            "ratio": RATIO | {"model": "desk"},
            "ratio's twin": RATIO | {"model": "no-change"},
            "no model": CARRY,
        },
    )
    return run(config, market_of(tables | {"futures": futures}), jobs=1)


def test_only_a_strategy_that_read_forecasts_has_a_control(result):
    rows = forecast_gains(result)[["strategy", "control"]]
    assert rows.to_numpy().tolist() == [["carry", "run-off"], ["ratio", "no-change"]]


@pytest.mark.parametrize("name", ["carry", "ratio"])
def test_a_control_is_the_same_rule_run_without_the_forecasts(result, name):
    twin = f"{name}'s twin"
    control = result.controls.query("strategy == @name").equity.tolist()
    assert control == result.equity.query("strategy == @twin").equity.tolist()
    assert control != result.equity.query("strategy == @name").equity.tolist()

    figures, gain = hedge_figures(result), forecast_gains(result).set_index("strategy").loc[name]
    gap = figures.loc[name] - figures.loc[twin]
    assert [gain.cost_saved, gain.saving] == pytest.approx([-gap.yearly_cost, gap.book_return])


def test_forecasts_that_know_the_future_are_shown_to_add(result):
    gains = forecast_gains(result).set_index("strategy")
    assert gains.cost_saved["carry"] > 0.01 and gains.saving["ratio"] > 0.01
    assert f"{100 * gains.cost_saved['carry']:.2f}%" in tearsheet(result).html


def test_controls_are_saved_with_the_run(result, tmp_path):
    result.save(tmp_path / "run")
    pd.testing.assert_frame_equal(Run.load(tmp_path / "run").controls, result.controls)
