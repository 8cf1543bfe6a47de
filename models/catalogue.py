"""The built-in models, by the names that configs use."""

from .baselines import ArbitrageFree, NoChange, Parity
from .combination.method import Combination
from .forecaster import Forecaster
from .outside.chronos import Chronos
from .outside.file import ForecastFile
from .outside.regressor import Regressor
from .sf.transformer import SFLSTM, SFMLP, PriceLSTM, PriceMLP, PriceTransformer, SFTransformer
from .statistical import Drift, Garch, Ridge

BASELINE = "no-change"
MODELS: dict[str, type[Forecaster]] = {
    "sf-transformer": SFTransformer,
    "sf-lstm": SFLSTM,
    "sf-mlp": SFMLP,
    "transformer": PriceTransformer,
    "lstm": PriceLSTM,
    "mlp": PriceMLP,
    "combination": Combination,
    BASELINE: NoChange,
    "parity": Parity,
    "arbitrage-free": ArbitrageFree,
    "drift": Drift,
    "ridge": Ridge,
    "garch": Garch,
    "file": ForecastFile,
    "regressor": Regressor,
    "chronos": Chronos,
}
