"""Config, walk-forward, cache, broker, ledger, backtest, paper account, audit and sweep."""

from ..models import YARDSTICK
from .audit_runner import Audit, audit
from .carry import carry_sheet
from .config import (
    LANGUAGES,
    Config,
    bundled_configs,
    bundled_text,
    dotted,
    load_config,
    parse_changes,
)
from .dask_cluster import cluster
from .paper_account import paper_init
from .paper_entries import paper_cash, paper_fill
from .paper_orders import Sheet
from .paper_standing import Status, paper_status
from .paper_stepping import Step, paper_step
from .run_folder import Manifest, Run
from .runner import run, without_strategies
from .sweep_runner import Sweep, sweep
from .terms import Terms
from .walk_forward import Progress

__all__ = [
    "LANGUAGES",
    "YARDSTICK",
    "Audit",
    "Config",
    "Manifest",
    "Progress",
    "Run",
    "Sheet",
    "Status",
    "Step",
    "Sweep",
    "Terms",
    "audit",
    "bundled_configs",
    "bundled_text",
    "carry_sheet",
    "cluster",
    "dotted",
    "load_config",
    "paper_cash",
    "paper_fill",
    "paper_init",
    "paper_status",
    "paper_step",
    "parse_changes",
    "run",
    "sweep",
    "without_strategies",
]
