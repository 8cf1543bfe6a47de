"""A small synthetic universe, and a ranker that knows the form of its planted signal."""

import numpy as np

from basisline.data import Synthetic, synthetic_market
from basisline.engine import Config
from basisline.models import Ranker

SETTINGS = Synthetic(start="2020-10-01", end="2022-03-31", members=20, member_signal=0.4)
MARKET = synthetic_market(SETTINGS)


class Planted(Ranker):
    """The last days' move continues on high volume, and reverses on low."""

    days: int = 5

    @property
    def lookback(self):
        return 60

    def fit(self, history, seed):
        return {}

    def predict(self, state, history):
        bars = history.universe()
        moves = bars["last"][-1] / bars["last"][-1 - self.days]
        activity = bars["volume"][-1] - np.nanmedian(bars["volume"], axis=0)
        return np.sign(moves - np.nanmean(moves[bars["member"][-1]])) * np.sign(activity)


def universe_config(model, **tables):
    settings = {"spot": "000300", "product": "IF", "forecast_from": "2021-10-08"}
    account = {"cash": 3e7}
    return Config(
        **settings | {"synthetic": SETTINGS, "account": account} | tables, models={"m": model}
    )
