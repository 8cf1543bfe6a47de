"""The built-in models, by the names that configs use."""

from .baselines import NoChange, Parity
from .combination import Combination
from .forecaster import Forecaster
from .sf_transformer import SFTransformer

YARDSTICK = "no-change"
MODELS: dict[str, type[Forecaster]] = {
    YARDSTICK: NoChange,
    "parity": Parity,
    "sf-transformer": SFTransformer,
    "combination": Combination,
}
