"""Retrain forecasts as time passes, trade them, and see whether that beat doing nothing.

This folder installs as the package `basisline` itself. Its names are listed in `__init__.pyi`,
and each is loaded when it is first used, so the import takes no time.

Examples
--------
>>> import basisline as bl
>>> bl.load_config("sp500-signal").spot
'SPX'
"""

from lazy_loader import attach_stub

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
