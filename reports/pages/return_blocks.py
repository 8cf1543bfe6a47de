"""The parts of a page that any series of returns has."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ...data.table_formats import TextTable, as_json
from ..rendering import charts
from ..rendering.page import Block, ShadedTable
from ..rendering.words import Words
from ..statistics.history import by_month, net_values, worst_drawdowns
from ..statistics.quantstats_sheet import MIN_PERIODS, quantstats_figures
from ..statistics.returns import Track, by_year, drawdowns, rolling_year
from .verdicts import p_text

PERFORMANCE = (
    *("strategy", "total_return", "cagr", "volatility", "max_drawdown", "sharpe"),
    *("sharpe_interval", "probabilistic_sharpe", "alpha", "alpha_p", "beta"),
)
BRIEF = ("strategy", "cagr", "max_drawdown", "sharpe", "alpha", "alpha_p", "beta")
_KEY_METRICS = ("total_return", "cagr", "volatility", "max_drawdown", "sharpe")
_A_YEAR = {"day": 250, "week": 52, "month": 12, "quarter": 4}


def beside_benchmark(
    column: str, track: Track, figures: pd.DataFrame, say: Words
) -> tuple[str, str, str]:
    own, *theirs = (say.figure(column, figures.loc[name, column]) for name in track.pair)
    key = "its_shared_figure" if track.own else "its_figure"
    yardstick = say(key, benchmark=track.benchmark, figure=theirs[0]) if theirs else ""
    return say.heading(column), own, yardstick


def key_figures(track: Track, figures: pd.DataFrame, say: Words) -> list[tuple[str, str, str]]:
    """The first screen's, each with the benchmark's beside it."""

    def text(name: str, column: str) -> str:
        return say.figure(column, figures.loc[name, column])

    lead = track.lead
    shown = [beside_benchmark(k, track, figures, say) for k in ("cagr", "sharpe", "max_drawdown")]
    p = figures["alpha_p"][lead]
    test = "" if pd.isna(p) else p_text(p)
    if pd.notna(figures["alpha_from_dividends"][lead]):
        test = say("may_be_dividends")
    shown.append((say.heading("alpha"), text(lead, "alpha"), test))
    if "break_even_bp" in figures:
        paid = say("paid", cost=text(lead, "cost_bp"))
        shown.append((say.heading("break_even_bp"), text(lead, "break_even_bp"), paid))
    return shown


def growth_blocks(returns: pd.DataFrame, benchmark: str | None, say: Words) -> list[Block]:
    return _value_blocks((1 + returns).cumprod(), returns.apply(drawdowns), benchmark, say)


def shared_dates_note(track: Track, say: Words) -> list[str]:
    """Says so if the benchmark's figures, alpha and beta are on fewer dates than the lead's."""
    if track.own is None:
        return []
    span = {"first": track.began, "last": track.returns.index[-1]}
    counts = {"shared": len(track.returns), "count": len(track.own.returns)}
    return [say("shared_dates", lead=track.lead, benchmark=track.benchmark, **span, **counts)]


def _value_blocks(
    values: pd.DataFrame, falls: pd.DataFrame, benchmark: str | None, say: Words
) -> list[Block]:
    palette, growth = charts.colours(values.columns, benchmark), values - 1
    return [
        say.block("growth", charts.lines(growth, ".2%", palette)),
        say.block("drawdown", charts.lines(falls, ".2%", palette)),
    ]


def return_sections(
    track: Track, figures: pd.DataFrame, say: Words, verdict: Sequence[str] = (), *more: Block
) -> tuple[list[Block], dict[str, Any]]:
    """Two sections, and the figures in them that are not among `figures`.

    The first begins with the lines of a `verdict`, and ends with `more`.
    """
    years, sheet = by_year(track), quantstats_figures(track)
    names: dict[str, Any] = {"lead": track.lead, "benchmark": track.benchmark or say("cash")}
    beside = ("benchmark_return", "difference") if track.benchmark else ()
    yearly = say.table(
        years,
        *("year", "periods", "total_return", *beside, "max_drawdown", "sharpe"),
        total_return=say.name(track.lead),
        benchmark_return=say.name(names["benchmark"]),
    )
    values = net_values(track, *track.returns.columns)
    growth, falls = _value_blocks(values, values / values.cummax() - 1, track.benchmark, say)
    table = say.table(figures, *PERFORMANCE)
    overview = [
        Block("", [*verdict, *shared_dates_note(track, say)]),
        growth,
        say.block("performance", table, periods=round(track.whole.periods), **names),
        falls,
        say.block("years", yearly, **names),
        *more,
    ]
    worst = worst_drawdowns(net_values(track.whole)[track.lead])
    further = {"drawdowns": as_json(worst)}
    if sheet is None:
        metrics = Block("", say("no_sheet", periods=MIN_PERIODS, **names))
    else:
        metrics = say.block("key_metrics", _key_metrics(track, figures, sheet, say), half=True)
        further["figures"] = as_json(sheet.T, "index")
    histogram, *rolling = _sheet_charts(track, say)
    tearsheet = [
        months_block(by_month(track.whole.returns[track.lead]), track.lead, say),
        metrics,
        Block("", [drawdowns_block(worst, track.lead, say), histogram], half=sheet is not None),
        *rolling,
    ]
    extra = {"years": as_json(years, "index"), "tearsheet": further}
    return [say.block("returns", overview), say.block("sheet", tearsheet)], extra


def months_block(months: pd.DataFrame, lead: str, say: Words) -> Block:
    """With each year's total, which is shaded on a scale of its own."""
    totals = (1 + months).prod(axis="columns") - 1
    shades = pd.concat([months / months.abs().max().max(), totals / totals.abs().max()], axis=1)
    rows = [
        [
            str(year),
            *("" if pd.isna(v) else say.figure("month_pct", 100 * v) for v in (*own, total)),
        ]
        for year, own, total in zip(months.index, months.to_numpy(), totals, strict=True)
    ]
    headings = [say.heading("year"), *say("months").split(), say.heading("whole_year")]
    shades = [[0.0, *own] for own in shades.fillna(0).to_numpy().tolist()]
    table = ShadedTable(headings, [False, *[True] * 13], rows, shades)
    return say.block("months", table, lead=lead)


def drawdowns_block(worst: pd.DataFrame, lead: str, say: Words) -> Block:
    ends = [
        say("not_recovered") if pd.isna(day) else say.figure("end", day) for day in worst["end"]
    ]
    table = say.table(worst.assign(end=ends), "start", "low", "end", "depth", "days")
    return say.block("worst_drawdowns", table, lead=lead)


def _key_metrics(track: Track, figures: pd.DataFrame, sheet: pd.DataFrame, say: Words) -> TextTable:
    together = pd.concat([figures.loc[track.pair, list(_KEY_METRICS)].T, sheet])
    usual = (name for name, count in _A_YEAR.items() if 0.8 < track.whole.periods / count < 1.5)
    period = say.term(next(usual, "period"))
    rows = [
        [say.heading(str(key)).format(period=period), *(say.figure(str(key), v) for v in values)]
        for key, values in together.iterrows()
    ]
    return TextTable(["", *map(say.name, track.pair)], [False, *(True for _ in track.pair)], rows)


def _sheet_charts(track: Track, say: Words) -> list[Block]:
    palette = charts.colours(track.returns.columns, track.benchmark)
    series = {**track.returns[track.pair], track.lead: track.whole.returns[track.lead]}
    months = pd.DataFrame({name: by_month(own).stack() for name, own in series.items()})
    histogram = charts.histogram(months.dropna(how="all"), palette)
    histogram = charts.with_axes(histogram, say.heading("month_return"), say("number_of_months"))
    styles = {"sharpe": ".2f", "volatility": ".1%", "beta": ".2f"}
    blocks = [say.block("histogram", histogram)]
    for name, table in rolling_year(track).items():
        chart = charts.lines(table, styles[name], palette)
        chart = charts.with_axes(chart, say.heading("date"), say.heading(name))
        blocks.append(say.block(f"rolling_{name}", chart, half=True))
    return blocks
