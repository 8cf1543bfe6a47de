from .data import InputError, Market, Source, Store, import_files, synthetic_market
from .engine import Combination, Config, Run, SFTransformer, audit, load_config, run, sweep
from .models import Forecaster, Ranker
from .reports import Report, compare, returns_tearsheet, tearsheet

__version__: str
__all__ = [
    "Combination",
    "Config",
    "Forecaster",
    "InputError",
    "Market",
    "Ranker",
    "Report",
    "Run",
    "SFTransformer",
    "Source",
    "Store",
    "audit",
    "compare",
    "import_files",
    "load_config",
    "returns_tearsheet",
    "run",
    "sweep",
    "synthetic_market",
    "tearsheet",
]
