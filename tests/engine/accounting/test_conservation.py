"""Random orders on a synthetic market never create or destroy money."""

from collections import Counter

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from experiments import plain_config, quick_tables
from plain_ledger import assert_reconciles

from basisline.data import build_market
from basisline.data.tables import TABLES
from basisline.engine import run

PRICES = ["open", "high", "low", "close"]
STYLES = [bt.Order.Market, bt.Order.Close, bt.Order.Limit, bt.Order.Stop]


class Gambler(bt.Strategy):
    params = (("seed", 0), ("named", False))

    def start(self):
        self.rng = np.random.default_rng(self.p.seed)

    def next(self):
        rng, (fund, future) = self.rng, self.datas
        assert self.getposition(future).size == sum(self.broker.lots("IF").values())
        for _ in range(rng.integers(3)):
            feed, terms = (
                (fund, future)[rng.integers(2)],
                {"valid": [None, bt.Order.DAY][rng.integers(2)]},
            )
            if feed is future and self.p.named:
                terms["contract"] = str(rng.choice(self.broker.history.listed("IF")["contract"]))
            price = feed.raw_close[0] if "contract" in terms else feed.close[0]
            (self.buy, self.sell)[rng.integers(2)](
                feed,
                size=int(rng.integers(1, 9)) * (20_000 if feed is fund else 1),
                exectype=STYLES[rng.integers(4)],
                price=price * rng.uniform(0.99, 1.01),
                **terms,
            )


@pytest.mark.parametrize("seed", range(4))
def test_random_orders_conserve_money_every_day(seed):
    tables = {name: TABLES[name].typed(rows) for name, rows in quick_tables(seed=seed).items()}
    futures = tables["futures"]
    missing = (np.random.default_rng(seed).random(len(futures)) < 0.02) & (
        futures.open_interest > 20_000
    )
    tables["futures"] = futures[~missing]
    # One unit of the fund becomes 2.837 from the middle of the run, so units are left over.
    spot, day = tables["spot"], pd.Timestamp("2021-11-10")
    spot.loc[(spot.symbol == "510300") & (spot.date >= day), PRICES] /= 2.837
    tables["distributions"].loc[tables["distributions"].date > day, "cash"] /= 2.837
    tables["splits"] = pd.DataFrame({"date": [day], "symbol": "510300", "split": 2.837})
    gambler = {"kind": f"{__file__}:Gambler", "feeds": ["510300", "IF"]}
    config = plain_config(
        forecast_from="2021-02-01",
        account={
            "cash": 4e6,
            "max_volume_share": 2e-4,
            "unfilled": ["carry", "lapse"][seed % 2],
            "fee_multiple": 1 + seed,
            "margin_add_on_pct": seed,
        },
        strategies={
            "main": {**gambler, "params": {"seed": seed}},
            "named": {**gambler, "params": {"seed": seed, "named": True}},
        },
    )
    result = run(config, build_market(tables), jobs=1)
    assert_reconciles(result, tables)
    kinds = Counter(result.events.kind) + Counter(result.fills.reason)
    assert (
        min(kinds[kind] for kind in ("split", "refused", "partial", "forced", "roll", "expiry")) > 0
    )
    futures = result.fills[result.fills.instrument != "510300"]
    fee_bp = 1e4 * (futures.fee - 1) / (300 * futures.quantity.abs() * futures.price) / (1 + seed)
    assert fee_bp.max() == pytest.approx(3.45, abs=0.01)
    assert (result.positions.query("instrument == '510300'").quantity > 0).all()
