"""Contracts, exchange rules, the calendar, the store and the synthetic market."""

from .announcements import with_announced_dividends
from .black_scholes import call_price
from .calendar import Calendar, Day, Period, shanghai_calendar, to_day
from .contracts import contract_code, expiry_of, listed_months, month_of, product_of, years_between
from .dividends import dividend_sources, expected_dividends
from .errors import InputError, suggest
from .files import write_atomically
from .gaps import MAX_PRICE_AGE, fill_forward
from .importer import ImportResult, import_files
from .main_contract import next_main
from .market import Market, Source
from .market_builder import build_market
from .portfolio import with_portfolio
from .rules import SESSIONS_A_YEAR, AccountKind, Product, Rules, SpotRules, in_force, load_rules
from .settings import Settings, merge
from .store import Store
from .synthetic import Synthetic, synthetic_market, synthetic_tables
from .tables import TABLES
from .volatility import VOLATILITY_DAYS, trailing_volatility

__all__ = [
    "MAX_PRICE_AGE",
    "SESSIONS_A_YEAR",
    "TABLES",
    "VOLATILITY_DAYS",
    "AccountKind",
    "Calendar",
    "Day",
    "ImportResult",
    "InputError",
    "Market",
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
    "contract_code",
    "dividend_sources",
    "expected_dividends",
    "expiry_of",
    "fill_forward",
    "import_files",
    "in_force",
    "listed_months",
    "load_rules",
    "merge",
    "month_of",
    "next_main",
    "product_of",
    "shanghai_calendar",
    "suggest",
    "synthetic_market",
    "synthetic_tables",
    "to_day",
    "trailing_volatility",
    "with_announced_dividends",
    "with_portfolio",
    "write_atomically",
    "years_between",
]
