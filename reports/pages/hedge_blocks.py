"""The parts of a run's page on hedges, on enhanced indices, and on what forecasts added to them."""

import numpy as np
import pandas as pd

from ...data.table_formats import TextTable
from ...strategies.plan import RUN_OFF
from ..rendering import charts
from ..rendering.page import Block
from ..rendering.words import Words
from ..statistics.enhancing import excess_so_far
from ..statistics.hedging import hedge_ratios, product_ratios
from ..statistics.summary import Findings

_HEDGES = (
    *("strategy", "yearly_cost", "book_return", "tracking_error", "book_drawdown", "cash_daily"),
    *("cash_weekly", "cash_monthly", "cash_99", "cash_breaches"),
    *("limit_move_cash", "limit_move_call", "worst_limit_move_call"),
)
_BRIEF = ("strategy", "yearly_cost", "tracking_error", "cash_weekly")
_YEARS = (
    "strategy",
    "year",
    "yearly_cost",
    "book_return",
    "tracking_error",
    "cash_weekly",
    "cash_99",
)
_GAPS = ("cost_saved", "cost_saved_low", "cost_saved_high", "saving", "saving_low", "saving_high")
_EXCESS = (
    "strategy",
    "cagr",
    "index_cagr",
    "excess",
    "excess_low",
    "excess_high",
    "tracking_error",
)
_SOURCES = ("excess_drawdown", "discount_earned", "interest_earned")


def hedge_blocks(found: Findings, say: Words) -> list[Block]:
    run, lead = found.run, str(found.run.config.report.strategy)
    palette = charts.colours(run.config.strategies, run.config.report.benchmark)
    hedged = found.hedges.filter(list(hedge_ratios(run)), axis="index")
    mix = product_ratios(run, lead)
    mix = charts.lines(
        mix if mix.shape[1] > 1 else mix[[]], ".2f", stackgroup="all", line={"width": 0}
    )
    return [
        say.block("hedges", say.table(found.hedges, *_HEDGES)),
        say.block("cost_and_tightness", _cost_chart(hedged, palette, say), half=bool(mix)),
        say.block("mix", mix, half=True, lead=lead),
        say.block("hedge_years", say.table(found.hedge_years, *_YEARS), folded=True),
        say.block("savings", _gaps_table(found.savings, "against", say)),
        say.block("enhancements", say.table(found.enhancements, *_EXCESS, *_SOURCES)),
        say.block("excess_so_far", charts.lines(excess_so_far(run), ".1%", palette)),
        say.block("forecast_gains", _gains_table(found, say)),
    ]


def hedge_brief(found: Findings, say: Words) -> list[Block]:
    """Those that fit a terminal."""
    cash = {"cash_weekly": say.heading("weekly_cash")}
    return [
        say.block("hedges", say.table(found.hedges, *_BRIEF, **cash)),
        say.block("enhancements", say.table(found.enhancements, *_EXCESS)),
        say.block("forecast_gains", _gains_table(found, say)),
    ]


def control_verdicts(found: Findings, strategy: str, say: Words) -> list[str]:
    """A choice of contract goes by its cost, and a ratio by its profit."""
    lines = []
    for row in found.forecast_gains.to_dict("records"):
        figure = "cost_saved" if row["control"] == RUN_OFF else "saving"
        mean, low, high = (row[figure + end] for end in ("", "_low", "_high"))
        if row["strategy"] != strategy or np.isnan(mean):
            continue
        outcome = "clear" if low * high > 0 else "unknown" if np.isnan(low) else "unproven"
        key = f"{figure}_{'more' if mean > 0 else 'less' if mean < 0 else 'same'}"
        told = say(key, size=say.figure(figure, abs(mean)))
        lines.append(told + say(f"gain_{outcome}") if mean else told)
    return lines


def _gains_table(found: Findings, say: Words) -> TextTable:
    rows = found.forecast_gains
    rows = rows.assign(control=[say(f"control_{name}") for name in rows.get("control", ())])
    return _gaps_table(rows, "control", say)


def _gaps_table(rows: pd.DataFrame, other: str, say: Words) -> TextTable:
    return say.table(rows, "strategy", other, *_GAPS, saving=say.heading("return_added"))


def _cost_chart(hedged: pd.DataFrame, palette: dict[str, str], say: Words) -> charts.Chart | None:
    if len(hedged) < 2:
        return None
    axes = {name: say.heading(name) for name in ("tracking_error", "yearly_cost")}
    return charts.points(hedged[[*axes]].rename(columns=axes), palette)
