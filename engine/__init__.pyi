from .accounting.terms import AccountConfig
from .auditing.auditor import Audit, audit
from .cache import prune_cache
from .carry_sheet import carry_sheet
from .dask_cluster import cluster
from .estimators import Combination, SFTransformer
from .forecasting.walk_forward import Progress
from .inputs.default_config import load_config
from .next_session import Signals
from .paper.account import paper_init
from .paper.amending.history import History, paper_history
from .paper.amending.revise import Revision, paper_revise
from .paper.amending.settings import Changed, paper_set
from .paper.entries import paper_cash, paper_fill
from .paper.orders import StandingOrders
from .paper.statements.importing import Reconciliation, paper_statement
from .paper.status import Status, paper_status
from .paper.step import Step, paper_step
from .run_folder import Manifest, Run
from .runner import run, without_strategies
from .setup.config import Config, bundled_configs, bundled_text, dotted, parse_changes
from .sweeps.results import ForecastSweep, RankingSweep, Sweep
from .sweeps.sweeper import sweep

__all__ = [
    "AccountConfig",
    "Audit",
    "Changed",
    "Combination",
    "Config",
    "ForecastSweep",
    "History",
    "Manifest",
    "Progress",
    "RankingSweep",
    "Reconciliation",
    "Revision",
    "Run",
    "SFTransformer",
    "Signals",
    "StandingOrders",
    "Status",
    "Step",
    "Sweep",
    "audit",
    "bundled_configs",
    "bundled_text",
    "carry_sheet",
    "cluster",
    "dotted",
    "load_config",
    "paper_cash",
    "paper_fill",
    "paper_history",
    "paper_init",
    "paper_revise",
    "paper_set",
    "paper_statement",
    "paper_status",
    "paper_step",
    "parse_changes",
    "prune_cache",
    "run",
    "sweep",
    "without_strategies",
]
