"""backtrader strategies: forecasts in, orders out."""

from .buy_signal import BuySignal
from .config import ForecastFeed, StrategyConfig
from .enhance import Enhance
from .hedging.ratios import Hedge
from .hold import Hold
from .long_short import LongShort
from .top_k.settings import TopK

__all__ = [
    "BuySignal",
    "Enhance",
    "ForecastFeed",
    "Hedge",
    "Hold",
    "LongShort",
    "StrategyConfig",
    "TopK",
]
