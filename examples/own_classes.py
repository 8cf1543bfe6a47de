"""Runs a forecaster and a strategy of your own. A notebook can define both in its cells."""

from forecast_strategy import FollowTheForecast
from own_forecaster import BasisSignal

import basisline as bl
from basisline.data import Synthetic

follow = {
    "kind": FollowTheForecast,
    "feeds": ["IF"],
    "forecast_feeds": [{"model": "basis", "subject": "000300", "horizon": 1}],
}
config = bl.Config(
    spot="000300",
    product="IF",
    forecast_from="2022-01-01",
    models={"basis": {"kind": BasisSignal}},
    strategies={"follow": follow, "hold": {"holding": "H00300"}},
)
result = bl.run(config, bl.synthetic_market(Synthetic(predictability=0.15)))
print(result.tearsheet("runs/own-classes"))
