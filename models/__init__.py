"""Forecasters and their features. torch and numba load only when a model runs."""

from .catalogue import BASELINE, MODELS
from .combination.band_regression import BandSettings
from .combination.method import Combination
from .emd.decomposition import ceemdan
from .forecaster import (
    Column,
    Feature,
    Forecaster,
    Learner,
    ShortHistoryError,
    Stacker,
    Stage,
    State,
    Target,
)
from .outside.chronos import Chronos
from .outside.file import ForecastFile
from .outside.regressor import Regressor
from .ranking.ranker import Ranker, forward_returns
from .volatility import volatility_forecast

__all__ = [
    "BASELINE",
    "MODELS",
    "BandSettings",
    "Chronos",
    "Column",
    "Combination",
    "Feature",
    "ForecastFile",
    "Forecaster",
    "Learner",
    "Ranker",
    "Regressor",
    "ShortHistoryError",
    "Stacker",
    "Stage",
    "State",
    "Target",
    "ceemdan",
    "forward_returns",
    "volatility_forecast",
]
