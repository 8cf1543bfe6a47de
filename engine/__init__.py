"""Config, walk-forward, cache, broker, ledger and backtest."""

from ..models import YARDSTICK
from .config import (
    LANGUAGES,
    Config,
    bundled_configs,
    bundled_text,
    dotted,
    load_config,
    parse_changes,
)
from .run_folder import Manifest, Run
from .runner import run, without_strategies
from .sweep_runner import Sweep, sweep
from .terms import Terms
from .walk_forward import Progress

__all__ = [
    "LANGUAGES",
    "YARDSTICK",
    "Config",
    "Manifest",
    "Progress",
    "Run",
    "Sweep",
    "Terms",
    "bundled_configs",
    "bundled_text",
    "dotted",
    "load_config",
    "parse_changes",
    "run",
    "sweep",
    "without_strategies",
]
