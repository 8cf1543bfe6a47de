from .results import ForecastSweep

__all__ = ["ForecastSweep"]
