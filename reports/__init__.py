"""Statistics, charts and tearsheets."""

from .accuracy import forecast_errors
from .hedging import hedge_figures, saving
from .page import Report, tearsheet
from .returns import daily_returns, performance
from .summary import Findings, findings
from .tables import TextTable, summary_tables

__all__ = [
    "Findings",
    "Report",
    "TextTable",
    "daily_returns",
    "findings",
    "forecast_errors",
    "hedge_figures",
    "performance",
    "saving",
    "summary_tables",
    "tearsheet",
]
