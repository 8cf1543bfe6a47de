"""Whole runs of top-k: against an independent ledger, through time, and from a config."""

import datetime as dt
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from plain_ledger import assert_reconciles

from basisline.data import (
    InputError,
    Store,
    Synthetic,
    build_market,
    import_files,
    synthetic_market,
)
from basisline.data.market.synthetic import synthetic_tables
from basisline.engine import Config, Run, run
from basisline.engine.inputs.validation import market_to_run
from basisline.engine.runner import make_forecasts, trade
from basisline.engine.setup.experiment import build_experiment
from basisline.models import Ranker

SETTINGS = Synthetic(start=dt.date(2021, 1, 1), end=dt.date(2021, 12, 31), members=30)


class Reversal(Ranker):
    def fit(self, history, seed):
        return {}

    def predict(self, state, history):
        closes = history.universe()["last"]
        return 1 - closes[-1] / closes[-6]


def config(start=dt.date(2021, 5, 6), hold=10, strategies=None, **others):
    top_k = {"kind": "top-k", "model": "reversal", "hold": hold}
    usual = {"long": top_k, "neutral": top_k | {"hedge": {"contract": "carry"}}}
    return Config(
        spot="000300",
        product="IF",
        forecast_from=start,
        refit="year",
        models={"reversal": {"kind": Reversal}},
        strategies=strategies or usual,
        account={"cash": 3e7, "kind": "hedge"},
        **({"synthetic": SETTINGS} if "universe" not in others else {}) | others,
    )


@pytest.fixture(scope="module")
def synthetic_run(tmp_path_factory):
    return run(config(), jobs=1, cache=tmp_path_factory.mktemp("cache"))


def test_equity_equals_an_independent_ledger_to_the_fen(synthetic_run):
    assert_reconciles(synthetic_run, synthetic_tables(SETTINGS))
    assert synthetic_run.equity["distributions"].sum() > 0
    assert {"split", "refused"} <= {*synthetic_run.events["kind"]}
    assert synthetic_run.exposure.groupby("strategy")["futures_value"].min()["neutral"] < -1e7


def test_later_prices_and_members_change_no_earlier_trade(synthetic_run, tmp_path):
    early = run(config(), synthetic_market(SETTINGS).as_of("2021-08-10"), jobs=1, cache=tmp_path)
    for table in ("fills", "equity"):
        whole = getattr(synthetic_run, table).query("date <= '2021-08-10'")
        pd.testing.assert_frame_equal(getattr(early, table), whole.reset_index(drop=True))


def test_a_saved_config_runs_again_as_it_was(synthetic_run, tmp_path):
    synthetic_run.save(tmp_path / "run")
    hedge = Run.load(tmp_path / "run").plans["neutral"].hedge
    assert (hedge.ratio, hedge.target_beta, hedge.product) == ("target-beta", 0, "IF")
    assert build_experiment(synthetic_run.config).config == synthetic_run.config


def test_other_scores_are_not_answered_from_the_cache(tmp_path):
    experiment = build_experiment(config(dt.date(2021, 12, 27)))
    market = market_to_run(experiment, None)
    tables = make_forecasts(experiment, market, 1, tmp_path)
    opposite = replace(tables, scores=tables.scores.assign(score=-tables.scores["score"]))
    first, second = (trade(experiment, market, one, 1, tmp_path) for one in (tables, opposite))
    assert not {*first.fills["instrument"][:10]} & {*second.fills["instrument"][:10]}


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"model": "no-change"}, "no-change"),
        ({"model": "reversl"}, "reversal"),
        ({"hedge": {}, "holding_share": 0.5}, "hedge.holding_share"),
        ({"hedge": {"ratio": "fixed", "target_beta": 0.2}}, "mine.hedge.target_beta"),
        ({"hedge": {"target_volatility": 5}}, "target_volatility_pct"),
        ({"hedge": {"ratio": "beta"}}, "mine.hedge.ratio"),
        ({"hedge": {"holding": "510300"}}, "holding"),
        ({"hedge": {}, "short": 5}, "short"),
        ({"short": 5}, "short_sales"),
        ({"exposure_days": 60}, "exposure_days"),
        ({"max_beta_exposure": 20}, "max_beta_exposure"),
    ],
)
def test_a_mistake_in_its_settings_is_named(settings, named):
    mistaken = config(strategies={"mine": {"kind": "top-k", "model": "reversal"} | settings})
    with pytest.raises(InputError, match=named):
        run(mistaken, jobs=1)


def test_it_needs_a_universe():
    with pytest.raises(InputError, match="universe"):
        build_experiment(config(synthetic=Synthetic()).model_copy(update={"models": {}}))


def test_real_shares_equal_the_ledger_through_the_summer_of_2015(real_data, real_store, tmp_path):
    """Half the market was suspended in July, and most of the rest was locked at a limit."""
    prices = pd.read_parquet(real_data / "shares" / "prices.parquet")
    symbols = prices["symbol"].unique()[::12]
    prices = prices[prices["symbol"].isin(symbols)].astype({"date": "datetime64[s]"})
    prices = prices.query("'2015-01-01' < date < '2015-09-30'")
    prices.to_parquet(tmp_path / "prices.parquet")
    import_files([tmp_path / "prices.parquet"], tmp_path / "store")
    shares = Store(tmp_path / "store")
    tables = {
        name: pd.concat([real_store.table(name), shares.table(name)]).query("date < '2015-09-30'")
        for name in ("spot", "futures", "factors", "distributions", "rates", "dividend_yields")
    }
    members = shares.table("spot")["symbol"].unique().tolist()
    result = run(config(dt.date(2015, 6, 1), universe=members), build_market(tables), jobs=1)
    factors = shares.table("factors")
    splits = factors.assign(split=factors["ex_factor"]).query("split > 0 and split != 1")
    assert_reconciles(result, tables | {"splits": splits})
    causes = " ".join(result.events["message"])
    assert all(code in causes for code in ("events.locked", "events.no_price", "events.split"))


def test_the_manuals_strategy_ends_with_the_five_best(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/reference/backtrader.md").read_text("utf-8")
    code = re.search(r"(?s)```python\n(import backtrader as bt\s+class FiveBest.*?)```", manual)[1]
    (tmp_path / "five.py").write_text(code.replace('"ridge"', '"reversal"'))
    five = {"kind": f"{tmp_path / 'five.py'}:FiveBest", "feeds": ["000300"]}
    result = run(config(dt.date(2021, 12, 20), strategies={"five": five}), jobs=1)
    best = result.scores.query("date == '2021-12-30'").nlargest(5, "score")["symbol"]
    assert {*result.positions.query("date == '2021-12-31'")["instrument"]} == {*best}
