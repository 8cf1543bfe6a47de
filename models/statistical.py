"""The baselines that learn a little: drift, ridge regression and GARCH. They forecast no future."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..data import Market, Source
from ..data.market.volatility import trailing_volatility
from .baselines import Baseline
from .forecaster import ShortHistoryError, State
from .outside.features import past_moves
from .validation import later_moves, purged_split

_MIN_SAMPLES = 100
_LAGS = np.array([1, 5, 21, 60])
_PENALTIES = (1e2, 1e3, 1e4, 1e5, 1e6)
_GARCH_DAYS = 500


class _Univariate(Baseline):
    """Fitted to each symbol's closes by themselves."""

    @property
    def subjects(self) -> tuple[str, ...]:
        products = dict(self.target.known)
        return self.target.spot, *(name for name in self.other_subjects if name not in products)

    @property
    def requires(self) -> Sequence[Source]:
        return (Source("spot", self.target.spot),)

    @property
    def reads(self) -> Sequence[Source]:
        return [Source("spot", symbol) for symbol in self.subjects]

    def fit(self, history: Market, seed: int) -> State:
        """Only the config's spot must have enough history. Other symbols join at a later refit."""
        state = {}
        for symbol in self.subjects:
            try:
                state[symbol] = self._fit(history.spot(symbol)["last"])
            except ShortHistoryError:
                if symbol == self.target.spot:
                    raise
        return state

    def predict(self, state: State, history: Market) -> np.ndarray:
        # The prices, and then any details, by symbol and horizon.
        rows = np.full((2 if self.details else 1, len(self.subjects), len(self.horizons)), np.nan)
        for at, symbol in enumerate(self.subjects):
            if symbol in state:
                rows[:, at] = self._forecast(state[symbol], history.spot(symbol)["last"])
        return rows.ravel()

    @abstractmethod
    def _fit(self, closes: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _forecast(self, parameters: np.ndarray, closes: np.ndarray) -> np.ndarray: ...


class Drift(_Univariate):
    """The last close, growing at the window's mean log return."""

    @property
    def lookback(self) -> int:
        return 1

    def _fit(self, closes: np.ndarray) -> np.ndarray:
        return np.array(_log_returns(closes, _MIN_SAMPLES).mean())

    def _forecast(self, parameters: np.ndarray, closes: np.ndarray) -> np.ndarray:
        return closes[-1] * np.exp(parameters * np.array(self.horizons))


class Ridge(_Univariate):
    """Each horizon's return, from those of the last day, week, month and quarter."""

    @property
    def lookback(self) -> int:
        return int(_LAGS.max()) + 1

    def _fit(self, closes: np.ndarray) -> np.ndarray:
        from sklearn.linear_model import RidgeCV

        steps = max(self.horizons)
        origins = np.arange(self.lookback - 1, len(closes) - steps)
        inputs, volatility = _past_returns(closes, origins)
        labels = later_moves(closes, origins, steps).cumsum(axis=1) / volatility
        known = np.isfinite(np.hstack([inputs, labels])).all(axis=1)
        if (found := int(known.sum())) < (needed := _MIN_SAMPLES + 2 * steps):
            raise ShortHistoryError(found, needed)
        split = [tuple(map(np.flatnonzero, purged_split(origins[known], steps)))]
        search: Any = RidgeCV(_PENALTIES, fit_intercept=False, cv=split)  # pyright: ignore[reportArgumentType]
        slopes = [search.fit(inputs[known], labels[known, h - 1]).coef_ for h in self.horizons]
        return np.array(slopes).T

    def _forecast(self, parameters: np.ndarray, closes: np.ndarray) -> np.ndarray:
        inputs, volatility = _past_returns(closes, np.array([len(closes) - 1]))
        return closes[-1] * np.exp(inputs @ parameters * volatility)


class Garch(_Univariate):
    """A random walk with the normal intervals of a GARCH(1,1): the baseline for intervals."""

    @property
    def lookback(self) -> int:
        return _GARCH_DAYS

    @property
    def details(self) -> tuple[str, ...]:
        suffixes = "", *(f"/{symbol}" for symbol in self.subjects[1:])
        return tuple(f"deviation_{h}{suffix}" for suffix in suffixes for h in self.horizons)

    def _fit(self, closes: np.ndarray) -> np.ndarray:
        fitted = _garch(_log_returns(closes, _MIN_SAMPLES)).fit(disp="off", show_warning=False)
        return fitted.params.to_numpy()

    def _forecast(self, parameters: np.ndarray, closes: np.ndarray) -> np.ndarray:
        horizons = np.array(self.horizons)
        model = _garch(_log_returns(closes)).fix(parameters)
        variances = model.forecast(horizon=max(self.horizons)).variance.to_numpy()[-1].cumsum()
        last = np.full(len(horizons), closes[-1])
        return np.array([last, np.sqrt(variances[horizons - 1]) / 100])


def _log_returns(closes: np.ndarray, needed: int = 0) -> np.ndarray:
    returns = np.diff(np.log(closes))
    if (found := int(np.isfinite(returns).sum())) < needed:
        raise ShortHistoryError(found, needed)
    return returns[np.isfinite(returns)]


def _past_returns(closes: np.ndarray, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In standard deviations; and the daily volatility, as a column."""
    volatility = trailing_volatility(closes)[origins]
    return past_moves(closes, origins, volatility, _LAGS), volatility[:, None]


def _garch(returns: np.ndarray) -> Any:
    """In percent, which its optimiser needs."""
    from arch import arch_model

    return arch_model(100 * returns, mean="zero", rescale=False)
