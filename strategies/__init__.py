"""backtrader strategies: forecasts in, orders out."""

from .buy_signal import BuySignal
from .carry import run_off, yearly_carry
from .desk import Desk
from .hedge import Hedge
from .hold import Hold
from .long_short import LongShort
from .plan import ForecastFeed, Plan

__all__ = [
    "BuySignal",
    "Desk",
    "ForecastFeed",
    "Hedge",
    "Hold",
    "LongShort",
    "Plan",
    "run_off",
    "yearly_carry",
]
