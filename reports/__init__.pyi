from .pages.comparison_page import compare
from .pages.investor_page import Investor
from .pages.returns_page import returns_tearsheet
from .pages.run_page import tearsheet
from .pages.sweep_page import sweep_report
from .rendering.folders import check_report_folder
from .rendering.page import Report
from .statistics.accuracy import forecast_errors
from .statistics.cash import cash_figures
from .statistics.enhancing import enhancement_figures
from .statistics.hedging import hedge_figures, hedge_years
from .statistics.return_files import read_returns
from .statistics.returns import daily_returns
from .statistics.savings import forecast_gains, saving
from .statistics.trading import performance

__all__ = [
    "Investor",
    "Report",
    "cash_figures",
    "check_report_folder",
    "compare",
    "daily_returns",
    "enhancement_figures",
    "forecast_errors",
    "forecast_gains",
    "hedge_figures",
    "hedge_years",
    "performance",
    "read_returns",
    "returns_tearsheet",
    "saving",
    "sweep_report",
    "tearsheet",
]
