"""The bundled configs and the worst of 2015 and 2024, on real prices, against the plain ledger."""

import shutil

import backtrader as bt
import pandas as pd
import pytest
from experiments import SMALL_COMBINATION, SMALL_TRANSFORMER, plain_config
from plain_ledger import assert_reconciles

from basisline.data import Store, import_files
from basisline.data.funds.portfolio import with_portfolio
from basisline.data.tables import TABLES
from basisline.engine import load_config, run
from basisline.reports import enhancement_figures

THIN = {"holding_share": 0.8, "raise_cash": False}


@pytest.fixture(scope="module")
def tables(real_store):
    return tables_of(real_store)


@pytest.mark.parametrize("name", ["if-hedge", "ic-hedge", "ih-hedge"])
def test_a_bundled_hedge_equals_the_plain_ledger_on_every_day(real_market, tables, name):
    small = {"models.sf-transformer": SMALL_TRANSFORMER, "refit": "year"}
    result = run(load_config(name, small), real_market, jobs=1)
    assert set(result.fills.strategy) == {"unhedged", "front-month", "carry", "forecast"}
    assert_reconciles(result, tables)
    for strategy in ("front-month", "carry"):
        exposure = result.exposure[result.exposure.strategy == strategy].iloc[1:]
        assert (-exposure.futures_value / exposure.holding_value).between(0.8, 1.1).all()


def test_the_bundled_signal_equals_the_plain_ledger(real_market, tables):
    result = run(
        load_config("csi300-signal", {"models.combination": SMALL_COMBINATION}), real_market, jobs=1
    )
    assert_reconciles(result, tables)
    assert result.equity.query("strategy == 'buy-and-hold'").distributions.astype(bool).sum() == 3


@pytest.mark.parametrize(("product", "index"), [("IF", "000300"), ("IC", "000905")])
def test_fixed_hedges_reconcile_through_the_2015_crash(real_market, tables, product, index):
    hedge = {"kind": "hedge", "holding": "H" + index[1:]}
    config = plain_config(
        spot=index,
        product=product,
        forecast_from="2015-05-04",
        end="2016-03-31",
        strategies={
            "hedger": {**hedge, "account": {"kind": "hedge"}},
            "speculator": {**hedge, **THIN, "at": "open"},
            "seller": {**hedge, **THIN, "account": {"margin_call": "sell-holding"}},
        },
    )
    result = run(config, real_market, jobs=1)
    assert_reconciles(result, tables)
    day = result.equity.merge(result.exposure).set_index(["date", "strategy"]).loc["2015-09-08"]
    rates = -day.margin / day.futures_value
    assert (rates["hedger"], rates["speculator"]) == pytest.approx((0.22, 0.42))
    reasons = " ".join(result.events.reason)
    assert all(
        cause in reasons for cause in ("locked at the limit", "opening limit", "margin call")
    )


class Spreader(bt.Strategy):
    """Long IF against IM, whose side grows to be the larger, with a day trade in it every week."""

    def next(self):
        large, small = self.datas
        self.order_target_size(large, 10)
        if len(self) % 40 == 1:
            self.sell(small, size=1)
        if len(self) % 5 == 0:
            self.buy(small, size=3, exectype=bt.Order.Close, parent=self.sell(small, size=3))


@pytest.fixture(scope="module")
def store(real_data, real_store, tmp_path_factory):
    """To the end of 2024."""
    store = Store(shutil.copytree(real_store.folder, tmp_path_factory.mktemp("2024") / "store"))
    import_files([real_data / "market-2024"], store.folder)
    return store


def tables_of(store):
    return {name: store.table(name) for name in TABLES if name != "options"}


def without_models(name, **changes):
    return load_config(name, changes).model_copy(update={"models": {}})


def test_a_fund_that_pays_out_reconciles_in_each_mix_from_before_im_lists(real_data, store):
    file = real_data / "funds" / "163406.csv"
    changes = {"forecast_from": "2022-06-01", "portfolios.fund": str(file)}
    config = without_models("fund-hedge", **changes)
    config = config.model_copy(update={"strategies": dict([*config.strategies.items()][:2])})
    result, market, tables = run(config, store.folder, jobs=1), store.market(), tables_of(store)
    rows = pd.DataFrame(with_portfolio(market, "fund", file).spot("fund"))
    rows = rows.assign(date=market.days, symbol="fund").dropna(subset="close")
    own = {"spot": pd.concat([tables["spot"], rows]), "splits": rows.query("split != 1")}
    assert_reconciles(result, tables | own)
    assert {*result.fills.query("strategy == 'cheapest'").instrument.str[:2]} > {"IF", "IC"}


def test_the_bundled_enhancement_reconciles_and_earns_the_discount(store):
    result = run(without_models("ic-enhance", forecast_from="2023-01-01"), store.folder, jobs=1)
    assert_reconciles(result, tables_of(store))
    assert (enhancement_figures(result).excess > 0.01).tolist() == [True, True]


def test_im_reconciles_from_its_listing_through_both_squeezes_of_2024(store):
    hedge = {"kind": "hedge", "holding": "H00852", "holding_share": 0.8}
    config = plain_config(
        spot="000852",
        product="IM",
        forecast_from="2022-07-25",
        strategies={
            "hedger": {**hedge, "account": {"kind": "hedge", "margin_add_on_pct": 3}},
            "seller": {**hedge, **THIN, "account": {"margin_call": "sell-holding"}},
            "spreader": {"kind": Spreader, "feeds": ["IF", "IM"]},
        },
    )
    result = run(config, store.folder, jobs=1)
    assert_reconciles(result, tables_of(store))
    forced = result.fills.query("reason == 'margin call' and date > '2024-09-23'")
    assert set(forced.strategy) == {"hedger", "seller"}
    net = result.exposure.query("strategy == 'spreader'").futures_value
    assert net.min() < 0 < net.max()
