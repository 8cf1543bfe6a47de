"""Market data: importing and downloading it, the store, and the market as known on a day."""

from ..wording import Message
from .checks.checker import check_store
from .checks.import_checks import vouch
from .errors import ImpossibleDataError, InputError
from .exchange.calendar import Calendar
from .fetching.downloads import Downloader
from .fetching.fetcher import fetch
from .importing.holidays import set_calendar
from .importing.importer import ImportResult, import_files
from .market.builder import build_market
from .market.market import Market, Source
from .market.synthetic import Synthetic, synthetic_market, synthetic_tables
from .settings import Settings
from .store import Store

__all__ = [
    "Calendar",
    "Downloader",
    "ImportResult",
    "ImpossibleDataError",
    "InputError",
    "Market",
    "Message",
    "Settings",
    "Source",
    "Store",
    "Synthetic",
    "build_market",
    "check_store",
    "fetch",
    "import_files",
    "set_calendar",
    "synthetic_market",
    "synthetic_tables",
    "vouch",
]
