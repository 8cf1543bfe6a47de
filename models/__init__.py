"""Forecasters and their features. torch and numba load only when a model runs."""

from .baselines import NoChange, Parity
from .combination import Combination
from .decomposition import ceemdan
from .forecaster import Feature, Forecaster, Learner, ShortHistoryError, Stage, State, Target
from .sf_transformer import SFTransformer

__all__ = [
    "Combination",
    "Feature",
    "Forecaster",
    "Learner",
    "NoChange",
    "Parity",
    "SFTransformer",
    "ShortHistoryError",
    "Stage",
    "State",
    "Target",
    "ceemdan",
]
