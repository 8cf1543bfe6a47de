"""Forecasters and their features. torch and numba load only when a model runs."""

from .baselines import NoChange, Parity
from .catalogue import MODELS, YARDSTICK
from .combination import Combination
from .decomposition import ceemdan
from .forecaster import Feature, Forecaster, Learner, ShortHistoryError, Stage, State, Target
from .sf_transformer import SFTransformer

__all__ = [
    "MODELS",
    "YARDSTICK",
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
