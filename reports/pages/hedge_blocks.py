"""A run's tabs on hedges, on enhanced indices, and on the cash that futures took."""

from collections.abc import Iterable

import pandas as pd

from ...data.table_formats import TextTable
from ...strategies.config import LINEAR_DECAY
from ..rendering import charts
from ..rendering.page import Block
from ..rendering.words import Words
from ..statistics.enhancing import excess_so_far
from ..statistics.episodes import worst_weeks
from ..statistics.hedging import hedge_ratios, product_ratios
from ..statistics.summary import Findings
from .year_tables import Columns, columns_of, year_table

HEDGES = (
    *("strategy", "hedge_ratio", "yearly_cost", "tracking_error", "worst_week", "book_drawdown"),
    *("cash_weekly", "margin_calls", "cash_raising_days"),
)
_YEARS = (
    "strategy",
    "year",
    "yearly_cost",
    "book_return",
    "tracking_error",
    "worst_week",
    "cash_weekly",
)
_SALES = ("strategy", "date", "holding_sold", "futures_cut", "call_avoided")
GAPS = ("cost_saved", "cost_saved_interval", "saving", "saving_interval")
_EXCESS = ("strategy", "cagr", "index_cagr", "excess", "excess_interval", "tracking_error")
_SOURCES = ("excess_drawdown", "discount_earned", "interest_earned", "other_excess")
_WEEK = ("week_ending", "week_return", "holding_return", "week_cost")
_PEAK = ("date", "cash_share", "cash_amount", "margin", "losses")
_CALLS = (
    "strategy",
    "margin_calls",
    "cash_raising_days",
    "first_call",
    "last_call",
    "least_spare",
    "least_spare_date",
)
_LIMIT_MOVE = ("strategy", "limit_move_cash", "limit_move_call", "worst_limit_move_call")
_STATED = (
    *("strategy", "mean_cash_needed", "peak_cash_needed", "peak_cash_date", "cash_needed"),
    *("cash_held", "cash_nights", "cash_breaches", "breach_rate", "kupiec_p", "forced_days"),
)


def hedge_table(found: Findings, say: Words) -> Block:
    """The hedges side by side, with the report's strategy first."""
    rows, lead = hedges_with_calls(found), found.run.config.report.strategy
    return say.block(
        "hedges", say.table(rows.sort_index(key=lambda k: k != lead, kind="stable"), *HEDGES)
    )


def hedge_tab(found: Findings, say: Words) -> Block:
    run, lead, palette = found.run, str(found.run.config.report.strategy), _palette(found)
    if not found.books:
        return Block("", None)
    ratios = hedge_ratios(run)
    hedged = _only(found.hedges, ratios.columns)
    costs = pd.DataFrame({name: found.books[name]["book_cost"].cumsum() for name in hedged.index})
    mix = product_ratios(run, lead)
    mix = charts.lines(
        mix if mix.shape[1] > 1 else mix[[]], ".2f", stackgroup="all", line={"width": 0}
    )
    weeks = say.table(worst_weeks(found.books[lead]), *_WEEK) if found.is_hedge(lead) else None
    costs_by_year = columns_of(found.hedge_years, "yearly_cost", say)
    blocks = [
        say.block("cost_so_far", charts.lines(costs, ".2%", palette), half=True),
        say.block("cost_years", year_table(found, say, costs_by_year), half=True),
        say.block("hedge_ratio", charts.lines(ratios, ".2f", palette), half=True),
        say.block("cost_and_tightness", _cost_chart(hedged, palette, say), half=True),
        say.block("mixes", _mixes(found, hedged.index, say), half=True),
        say.block("mix", mix, half=True, lead=lead),
        say.block("worst_weeks", weeks, lead=lead),
        *_saving_blocks(found, list(found.books), say),
        say.block("hedge_years", say.table(found.hedge_years, *_YEARS, "cash_99"), folded=True),
    ]
    return say.block("hedging", blocks)


def enhancement_tab(found: Findings, say: Words) -> Block:
    years = found.enhancement_years
    earned = columns_of(years, "discount_earned", say)
    blocks = [
        say.block("enhancements", say.table(found.enhancements, *_EXCESS, *_SOURCES)),
        say.block(
            "excess_so_far", charts.lines(excess_so_far(found.enhanced), ".1%", _palette(found))
        ),
        say.block(
            "excess_years", year_table(found, say, columns_of(years, "excess", say)), half=True
        ),
        say.block("discount_years", year_table(found, say, earned), half=True),
        *_saving_blocks(found, list(found.enhanced), say),
    ]
    return say.block("enhancing", blocks)


def cash_tab(found: Findings, say: Words) -> Block:
    lead, peaks = found.run.config.report.strategy, found.cash_peaks
    needs = {k: days["cash_weekly"] for k, days in found.books.items() if found.is_hedge(k)}
    episodes = found.cash_episodes
    peaks = peaks.assign(top_up=[say(f"top_up_{name}") for name in peaks["top_up"]])
    others = episodes[episodes["strategy"] != lead]
    sales = found.cash_raising
    sales = sales.assign(call_avoided=[say("yes" if k else "no") for k in sales["call_avoided"]])
    blocks = [
        say.block("cash_needs", charts.lines(pd.DataFrame(needs), ".1%", _palette(found))),
        say.block(
            "cash_episodes", say.table(episodes.drop(index=others.index), *_PEAK), lead=str(lead)
        ),
        say.block("margin_calls", say.table(found.margin_calls, *_CALLS)),
        say.block("cash_figure", say.table(found.cash, *_STATED)),
        say.block("forced_sales", say.table(sales, *_SALES), folded=True),
        say.block("cash_peaks", say.table(peaks, "strategy", "top_up", *_PEAK), folded=True),
        say.block("other_episodes", say.table(others, "strategy", *_PEAK), folded=True),
        say.block("limit_moves", say.table(_only(found.hedges, needs), *_LIMIT_MOVE), folded=True),
    ]
    return say.block("cash_and_margin", blocks)


def hedges_with_calls(found: Findings) -> pd.DataFrame:
    days = found.margin_calls[["margin_calls", "cash_raising_days"]]
    return found.hedges.join(days.reindex(found.hedges.index, fill_value=0))


def _only(rows: pd.DataFrame, strategies: Iterable[str]) -> pd.DataFrame:
    return rows[rows.index.isin([*strategies])]


def _palette(found: Findings) -> dict[str, str]:
    config = found.run.config
    return charts.colours(config.strategies, config.report.passive, config.report.strategy)


def _mixes(found: Findings, hedges: Iterable[str], say: Words) -> TextTable | None:
    """Each hedge's mean ratio in each product, if there are several."""
    means = pd.DataFrame({name: product_ratios(found.run, name).mean() for name in hedges}).T
    if means.shape[1] < 2:
        return None
    rows = [
        [say.name(str(name)), *(say.figure("hedge_ratio", ratio) for ratio in row)]
        for name, row in means.fillna(0).iterrows()
    ]
    return TextTable(
        [say.heading("strategy"), *means.columns], [False] + [True] * means.shape[1], rows
    )


def _saving_blocks(found: Findings, names: list[str], say: Words) -> list[Block]:
    return [
        say.block("savings", say.table(_only(found.savings, names), "strategy", "against", *GAPS)),
        _savings_by_year(found, names, say),
    ]


def _savings_by_year(found: Findings, names: list[str], say: Words) -> Block:
    choices, gains = (
        rows[rows["strategy"].isin(names)]
        for rows in (found.saving_years, found.forecast_gain_years)
    )
    is_basis = gains["control"] == LINEAR_DECAY
    parts: list[Columns] = [
        columns_of(choices, "cost_saved", say, "saved_against"),
        columns_of(gains[is_basis], "cost_saved", say, "saved_by_basis"),
        columns_of(gains[~is_basis], "saving", say, "added_by_index"),
    ]
    return say.block("saving_years", year_table(found, say, *parts), folded=True)


def _cost_chart(hedged: pd.DataFrame, palette: dict[str, str], say: Words) -> charts.Chart | None:
    if len(hedged) < 2:
        return None
    axes = {name: say.heading(name) for name in ("tracking_error", "yearly_cost")}
    return charts.points(hedged[[*axes]].rename(columns=axes), palette)
