"""Contracts, exchange rules, the calendar, the store and the synthetic market."""

from ..wording import LANGUAGES, Language, Message
from .checks.checker import check_store
from .checks.import_checks import vouch
from .checks.impossible import refuse_impossible
from .errors import ImpossibleDataError, InputError, suggest
from .exchange.calendar import Calendar, Day, Period, load_calendar, shanghai_calendar, to_day
from .exchange.contracts import (
    contract_code,
    expiry_of,
    listed_months,
    month_of,
    product_of,
    years_between,
)
from .exchange.rules import (
    AccountKind,
    Product,
    Rules,
    SpotRules,
    in_force,
    load_rules,
)
from .exchange.spec import MarketSpec, load_spec
from .fetching.downloads import Downloader
from .fetching.fetcher import fetch
from .files import write_atomically, write_together
from .importing.holidays import set_calendar
from .importing.importer import ImportResult, import_files
from .market.black_scholes import call_price
from .market.builder import build_market
from .market.dividends import dividend_sources, expected_dividends
from .market.gaps import fill_forward
from .market.main_contract import next_main
from .market.market import Market, Source
from .market.splits import without_splits
from .market.synthetic import Synthetic, synthetic_market, synthetic_tables
from .market.volatility import VOLATILITY_DAYS, trailing_volatility
from .settings import Settings, merge
from .store import Store
from .tables import TABLES

__all__ = [
    "LANGUAGES",
    "TABLES",
    "VOLATILITY_DAYS",
    "AccountKind",
    "Calendar",
    "Day",
    "Downloader",
    "ImportResult",
    "ImpossibleDataError",
    "InputError",
    "Language",
    "Market",
    "MarketSpec",
    "Message",
    "Period",
    "Product",
    "Rules",
    "Settings",
    "Source",
    "SpotRules",
    "Store",
    "Synthetic",
    "build_market",
    "call_price",
    "check_store",
    "contract_code",
    "dividend_sources",
    "expected_dividends",
    "expiry_of",
    "fetch",
    "fill_forward",
    "import_files",
    "in_force",
    "listed_months",
    "load_calendar",
    "load_rules",
    "load_spec",
    "merge",
    "month_of",
    "next_main",
    "product_of",
    "refuse_impossible",
    "set_calendar",
    "shanghai_calendar",
    "suggest",
    "synthetic_market",
    "synthetic_tables",
    "to_day",
    "trailing_volatility",
    "vouch",
    "without_splits",
    "write_atomically",
    "write_together",
    "years_between",
]
