"""The two models with `fit` and `predict`, as fronts on the walk-forward's stages."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ..data import Calendar, InputError, Market
from ..data.errors import suggest
from ..data.exchange.calendar import to_day
from ..data.files import write_atomically
from ..data.market.splits import without_splits
from ..models import MODELS
from .cache import empty_cache, open_cache
from .compute.workers import all_cores
from .forecasting.forecast_table import tabulate
from .forecasting.loss_table import Curves, loss_table
from .forecasting.walk_forward import Timeline, WalkForward, WalkForwardState, Weights, stages_of
from .inputs.default_config import default_subjects
from .inputs.prices import checked_files, price_market, price_tables
from .inputs.validation import check_market, latest_market
from .setup.config import Config
from .setup.experiment import Experiment, build_experiment

_FORMAT, _ABOUT = 1, "model.json"
_RUN_SETTINGS = {"horizons": (1,), "spot": None, "window_days": 0, "seed": 0}
_COLUMNS = ["horizon", "target_date", "forecast", "lo80", "hi80", "lo95", "hi95"]


@dataclass(frozen=True)
class _Fit:
    day: np.datetime64
    market: str
    product: str | None
    inputs: list[str]
    states: dict[str, bytes]
    """By the name of the stage."""


@dataclass(frozen=True)
class _OneRefit(Timeline):
    """Fits on the day of the first forecast, and never again."""

    def refit_dates(self, calendar: Calendar, through: np.datetime64) -> np.ndarray:
        return np.array([self.forecast_from])


class Estimator:
    """A model that is fitted once, as the walk-forward fits it on its first refit date."""

    kind: ClassVar[str]

    def __init__(self, **params: Any) -> None:
        self._params: dict[str, Any] = {}
        self.set_params(**params)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return every setting, with the defaults filled in.

        Parameters
        ----------
        deep : bool
            Has no effect. scikit-learn's `clone` passes it.
        """
        return self._defaults() | self._params

    def set_params(self, **params: Any) -> Self:
        """Change settings, and forget any fit.

        Parameters
        ----------
        **params
            The constructor's settings. Their values are checked by `fit`.
        """
        for name in params.keys() - (known := self._defaults()).keys():
            raise InputError(f"Unknown setting '{name}'. {suggest(name, known)}")
        self._params |= params
        self._fit: _Fit | None = None
        return self

    def fit(
        self,
        prices: Any,
        inputs: Mapping[str, Any] | None = None,
        *,
        jobs: int | None = None,
        cache: str | Path | None = None,
    ) -> Self:
        """Learns from the prices through their last row.

        Parameters
        ----------
        prices : DataFrame, Series, path, Market, or a list or dict of DataFrames
            Daily bars or closes. Futures, options and rates are used if they are among them.
        inputs : dict, optional
            Your own dated series by name, as under a config's `[inputs]`.
        jobs : int, optional
            Worker processes. By default, all cores.
        cache : str or Path, optional
            The folder where features and fits are kept. By default, your user cache.
        """
        experiment, market = self._open(prices, inputs or {}, None)
        model, config = experiment.models[self.kind], experiment.config
        timeline = _OneRefit(market.today, "year", config.window_days or None)
        with open_cache(cache) as results:
            walk = WalkForward(timeline, config.seed, results, jobs or all_cores())
            model_states = walk.resume(self.kind, model, without_splits(market), WalkForwardState())
        stages = stages_of(model)
        states = {stages[at].name: weights.state for at, weights in model_states.weights.items()}
        product, names = config.product, [*(inputs or {})]
        self._fit = _Fit(market.today, market.spec.reference, product, names, states)
        return self

    def predict(self, prices: Any, inputs: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Forecasts the spot from the last row of `prices`, without fitting again.

        Parameters
        ----------
        prices, inputs
            As for `fit`. They may not end before the prices that it was fitted on. The days since
            then give the live errors that shrink the forecast and calibrate its intervals.

        Returns
        -------
        pandas.DataFrame
            `horizon` in sessions, `target_date`, and `forecast, lo80, hi80, lo95, hi95` in prices.
        """
        fit = self._fitted()
        if {*(inputs or {})} != {*fit.inputs}:
            raise InputError(f"The model was fitted with the inputs {fit.inputs}. Give the same.")
        experiment, market = self._open(prices, {k: (inputs or {})[k] for k in fit.inputs}, fit)
        if market.today < fit.day:
            raise InputError(
                f"The prices end on {market.today}, and the model has seen them to {fit.day}, so "
                "its forecast would look ahead. For past forecasts, use `run`."
            )
        first = market.days[market.days.searchsorted(fit.day)]
        model, config = experiment.models[self.kind], experiment.config
        names = [stage.name for stage in stages_of(model)]
        kept = {names.index(stage): Weights(first, state) for stage, state in fit.states.items()}
        with empty_cache() as scratch:
            # Nothing is fitted, so no features are needed for a training window.
            walk = WalkForward(_OneRefit(first, "year", 1), config.seed, scratch, 1)
            model_states = walk.resume(
                self.kind, model, without_splits(market), WalkForwardState((), kept)
            )
        rows = tabulate(self.kind, model, model_states.outputs[-1], market, first).forecasts
        rows = rows[(rows["model"] == self.kind) & (rows["subject"] == config.spot)]
        rows = rows[rows["origin"] == market.today].reset_index(drop=True)
        if not len(rows) or rows[_COLUMNS].isna().any(axis=None):
            raise InputError(
                f"The {len(market.days):,} sessions to {market.today} are too few for a forecast. "
                "Give the earlier prices too."
            )
        return rows[_COLUMNS]

    @property
    def losses(self) -> pd.DataFrame:
        """The fit's training and validation losses, laid out as `Run.losses`."""
        fit = self._fitted()
        curves = (Curves.of(stage, fit.day, state) for stage, state in fit.states.items())
        return loss_table((self.kind, curve) for curve in curves)

    def save(self, path: str | Path) -> None:
        """Write the settings and the fit to one zip file, of JSON and safetensors.

        Parameters
        ----------
        path : str or Path
            The file to write.
        """
        fit, content = self._fitted(), io.BytesIO()
        about = {"format": _FORMAT, "kind": self.kind, "params": self._params}
        about |= {"fit": {**vars(fit), "day": str(fit.day), "states": [*fit.states]}}
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr(_ABOUT, json.dumps(about, indent=2, default=_as_json))
            for stage, state in fit.states.items():
                archive.writestr(f"{stage}.safetensors", state)
        write_atomically(Path(path), content.getvalue())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a saved model. Nothing is unpickled.

        Parameters
        ----------
        path : str or Path
            The file that `save` wrote.
        """
        try:
            with zipfile.ZipFile(path) as archive:
                about = json.loads(archive.read(_ABOUT))
                fit, found = about["fit"], (about["kind"], about["format"])
                states = {name: archive.read(f"{name}.safetensors") for name in fit["states"]}
        except (OSError, zipfile.BadZipFile, KeyError, ValueError) as error:
            raise InputError(f"'{path}' is not a saved model: {error}") from None
        if found != (cls.kind, _FORMAT):
            raise InputError(
                f"'{path}' holds a {found[0]} in format {found[1]}, and {cls.__name__} reads a "
                f"{cls.kind} in format {_FORMAT}."
            )
        model = cls(**about["params"])
        model._fit = _Fit(**fit | {"day": to_day(fit["day"]), "states": states})
        return model

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in self._params.items())})"

    def _fitted(self) -> _Fit:
        if self._fit is None:
            raise InputError(f"This {type(self).__name__} is not fitted. Call `fit(prices)` first.")
        return self._fit

    def _defaults(self) -> dict[str, Any]:
        fields = MODELS[self.kind].model_fields
        names = [name for name, field in fields.items() if not field.exclude and name != "inputs"]
        return _RUN_SETTINGS | {k: fields[k].get_default(call_default_factory=True) for k in names}

    def _open(
        self, prices: Any, inputs: Mapping[str, Any], fit: _Fit | None
    ) -> tuple[Experiment, Market]:
        """The checked market through the spot's last close, and the model on it."""
        defaults = self._defaults()
        settings = {k: v for k, v in self._params.items() if not np.array_equal(v, defaults[k])}
        given = {name: settings.pop(name) for name in _RUN_SETTINGS if name in settings}
        if not isinstance(market := prices, Market):
            tables = price_tables(checked_files(prices), given.get("spot"))
            market = price_market(tables, fit and fit.market)
        subjects = default_subjects(market, given.get("spot"))
        if fit and fit.product and subjects.get("product") != fit.product:
            raise InputError(f"The model was fitted with {fit.product} futures. Give them too.")
        config = {
            **given,
            **subjects,
            **({"product": fit.product} if fit else {}),
            "market": market.spec.reference,
            "forecast_from": market.today.item(),
            "inputs": inputs,
            "models": {self.kind: settings | {"inputs": [*inputs]}},
        }
        experiment = build_experiment(Config.parse(config))
        market = latest_market(experiment, market)
        check_market(experiment, market)
        return experiment, market


class SFTransformer(Estimator):
    """The SF-Transformer, fitted once on a series of daily bars or closes.

    Parameters
    ----------
    horizons : sequence of int, default (1,)
        In sessions.
    spot : str, optional
        The symbol to forecast, if the prices have several.
    window_days : int, default 0
        The latest sessions that the fit sees; 0 for all.
    seed : int, default 0
        Fixes the random numbers in training.
    **params
        Any setting of `[models.sf-transformer]`, such as `steps` or `width`.

    Examples
    --------
    >>> from arch.data import sp500
    >>> prices = sp500.load()["2016":]
    >>> model = SFTransformer(horizons=(1, 5), steps=0).fit(prices, jobs=1)
    >>> model.predict(prices)["target_date"].astype(str).tolist()
    ['2019-01-02', '2019-01-08']
    """

    kind = "sf-transformer"


class Combination(Estimator):
    """The combination method, fitted once. It forecasts the next close alone.

    Its error-correction stage learns from past forecasts, so only `run` switches that on.

    Parameters
    ----------
    spot, window_days, seed
        As for `SFTransformer`.
    **params
        Any setting of `[models.combination]`, such as `window` or `regressor`.

    Examples
    --------
    >>> from arch.data import sp500
    >>> closes = sp500.load()["Close"]["2018":]
    >>> Combination(window=32, trials=2).fit(closes, jobs=1).predict(closes)["horizon"].tolist()
    [1]
    """

    kind = "combination"


def _as_json(value: Any) -> Any:
    if not isinstance(value, np.generic | np.ndarray | range):
        raise InputError(f'{value!r} cannot be saved. Name a regressor as "module:Class".')
    return np.asarray(value).tolist()
