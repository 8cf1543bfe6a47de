"""The tearsheet: one HTML file that needs nothing else, and its figures as JSON."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from ..data import SESSIONS_A_YEAR, write_atomically
from ..engine import Run
from . import tables
from .charts import forecast_charts, strategy_charts
from .quantstats_sheet import DRAWDOWNS, FIGURES, Sheet, quantstats_sheet
from .returns import daily_returns, excess_returns
from .summary import Findings, findings, plain
from .tables import TextTable, formatted, text_table

_MIN_SHEET_DAYS = 60


@dataclass(frozen=True)
class Report:
    findings: Findings
    metrics: dict[str, Any]
    html: str


def tearsheet(run: Run | str | Path, out: str | Path | None = None) -> Report:
    """The report on a run or a run folder. `out` gets `report.html` and `metrics.json`."""
    found = findings(run if isinstance(run, Run) else Run.load(run))
    sheet, metrics = _sheet(found), found.as_dict()
    if sheet:
        metrics["tearsheet"] = {
            "figures": plain(sheet.figures.T),
            "years": plain(sheet.years),
            "drawdowns": plain(sheet.drawdowns, "records"),
        }
    report = Report(found, metrics, _render(found, sheet))
    if out is not None:
        text = json.dumps(metrics, indent=2, ensure_ascii=False)
        write_atomically(Path(out, "metrics.json"), text.encode())
        write_atomically(Path(out, "report.html"), report.html.encode())
    return report


def _sheet(found: Findings) -> Sheet | None:
    """None for a strategy that never traded, or hardly ran: quantstats cannot draw those."""
    run, focus = found.run, found.run.config.report
    if focus.strategy is None or not (run.fills["strategy"] == focus.strategy).any():
        return None
    returns, excess = (
        table[[focus.strategy, focus.benchmark]].set_axis(["strategy", "benchmark"], axis="columns")
        for table in (daily_returns(run), excess_returns(run))
    )
    return quantstats_sheet(returns, excess) if len(returns) >= _MIN_SHEET_DAYS else None


def _sheet_tables(found: Findings, sheet: Sheet) -> dict[str, TextTable]:
    focus = found.run.config.report
    names = [str(focus.strategy), str(focus.benchmark)]
    figures = pd.concat(
        [found.strategies.loc[names].T.set_axis(sheet.figures.columns, axis=1), sheet.figures]
    )
    headline = ("total_return", "cagr", "volatility", "max_drawdown", "sharpe", "alpha", "beta")
    rows = [
        [label, *(formatted(value, style) for value in figures.loc[key])]
        for key, (label, style) in {
            **{k: tables.PERFORMANCE[k] for k in headline},
            **FIGURES,
        }.items()
    ]
    years = {"date": ("Year", ""), "strategy": (names[0], ".1%"), "benchmark": (names[1], ".1%")}
    return {
        "Key performance metrics": TextTable(["", *names], [False, True, True], rows),
        "Returns by year": text_table(sheet.years, years),
        "Worst drawdowns": text_table(sheet.drawdowns, DRAWDOWNS),
    }


def _render(found: Findings, sheet: Sheet | None) -> str:
    from plotly.offline import get_plotlyjs

    run = found.run
    days = run.equity["date"] if len(run.equity) else run.forecasts["origin"]
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    return templates.get_template("page.html").render(
        config=run.config,
        manifest=run.manifest,
        first_day=f"{days.min():%Y-%m-%d}",
        last_day=f"{days.max():%Y-%m-%d}",
        sessions_a_year=SESSIONS_A_YEAR,
        verdicts=found.verdicts(),
        performance=text_table(found.strategies, tables.PERFORMANCE),
        strategy_charts=strategy_charts(found),
        forecast_charts=forecast_charts(found),
        errors={k: text_table(rows, tables.ERRORS) for k, rows in found.errors.groupby("subject")},
        hedges=text_table(found.hedges, tables.HEDGES),
        savings=text_table(found.savings, tables.SAVINGS),
        profit=text_table(found.profit, tables.PROFIT),
        events=text_table(found.events, tables.EVENTS),
        sheet_charts=sheet.charts if sheet else {},
        sheet_tables=_sheet_tables(found, sheet) if sheet else {},
        plotly=get_plotlyjs(),
    )
