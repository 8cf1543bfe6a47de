import numpy as np

from basisline.data import Market
from basisline.models import Forecaster, State


class BasisSignal(Forecaster):
    def fit(self, history: Market, seed: int) -> State:
        spot, future = (np.log(history.bars(name)["last"]) for name in self.subjects)
        basis = np.nan_to_num(future - spot)
        lines = [np.polyfit(basis[:-h], spot[h:] - spot[:-h], 1) for h in self.horizons]
        return {"lines": np.array(lines)}

    def predict(self, state: State, history: Market) -> np.ndarray:
        spot, future = (history.bars(name)["last"][-1] for name in self.subjects)
        moves = state["lines"] @ [np.log(future / spot), 1]
        return np.outer([spot, future], np.exp(moves))  # prices, by subject and horizon
