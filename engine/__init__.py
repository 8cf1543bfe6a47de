"""Config, walk-forward, cache, broker, ledger and backtest."""

from ..models import YARDSTICK
from .config import Config, bundled_configs, bundled_text, load_config, parse_changes
from .run_folder import Manifest, Run
from .runner import run, without_strategies
from .terms import Terms
from .walk_forward import Progress

__all__ = [
    "YARDSTICK",
    "Config",
    "Manifest",
    "Progress",
    "Run",
    "Terms",
    "bundled_configs",
    "bundled_text",
    "load_config",
    "parse_changes",
    "run",
    "without_strategies",
]
