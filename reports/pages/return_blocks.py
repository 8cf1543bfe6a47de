"""The parts of a page that any series of returns has."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ...data.table_formats import TextTable, as_json
from ..rendering import charts
from ..rendering.page import Block, ShadedTable
from ..rendering.words import Words
from ..statistics.history import by_month, net_values, worst_drawdowns
from ..statistics.quantstats_sheet import quantstats_figures
from ..statistics.returns import Track, by_year, drawdowns, headline_return, rolling_year

PERFORMANCE = (
    *("strategy", "total_return", "cagr", "volatility", "max_drawdown", "sharpe"),
    *("sharpe_interval", "probabilistic_sharpe", "alpha", "alpha_t", "alpha_p", "beta"),
)
BRIEF = ("strategy", "cagr", "volatility", "sharpe", "max_drawdown", "alpha", "alpha_t", "beta")
TERMINAL = ("strategy", "cagr", "sharpe", "max_drawdown", "alpha", "alpha_t")
_KEY_METRICS = ("total_return", "cagr", "volatility", "max_drawdown", "sharpe")
_A_YEAR = {"day": 250, "week": 52, "month": 12, "quarter": 4}


def strategy_table(
    figures: pd.DataFrame, columns: Sequence[str], say: Words, **headings: str
) -> TextTable:
    """With the total return in place of the annual one, if the record is under a year."""
    gain = headline_return(figures["years"].max())
    return say.table(figures, *(gain if k == "cagr" else k for k in columns), **headings)


def palette_of(track: Track) -> dict[str, str]:
    return charts.colours(track.returns.columns, track.benchmark, track.lead)


def growth_blocks(returns: pd.DataFrame, palette: dict[str, str], say: Words) -> list[Block]:
    """The cumulative return and the drawdown of each column."""
    return [
        say.block("growth", charts.lines((1 + returns).cumprod() - 1, ".2%", palette)),
        say.block("drawdown", charts.lines(returns.apply(drawdowns), ".2%", palette)),
    ]


def growth_chart(track: Track, *names: str) -> charts.Chart:
    """Of `names`, or of the lead and its benchmark."""
    return charts.lines(net_values(track, *names) - 1, ".2%", palette_of(track))


def drawdown_chart(track: Track, *names: str) -> charts.Chart:
    values = net_values(track, *names)
    return charts.lines(values / values.cummax() - 1, ".2%", palette_of(track))


def shared_dates_note(track: Track, say: Words) -> list[str]:
    """Says so if the benchmark's figures, alpha and beta are on fewer dates than the lead's."""
    if track.full_history is None:
        return []
    span = {"first": track.began, "last": track.returns.index[-1]}
    counts = {"shared": len(track.returns), "count": len(track.full_history.returns)}
    return [say("shared_dates", lead=track.lead, benchmark=track.benchmark, **span, **counts)]


def summary_blocks(track: Track, say: Words) -> list[Block]:
    """The drawdown and the monthly heatmap, side by side."""
    months = months_table(by_month(track.whole.returns[track.lead]), say)
    return [
        say.block("drawdown", drawdown_chart(track), half=True),
        say.block("months", months, half=True),
    ]


def years_block(track: Track, say: Words) -> Block:
    beside = ("benchmark_return", "difference") if track.benchmark else ()
    table = say.table(
        by_year(track),
        *("year", "total_return", *beside, "max_drawdown", "sharpe"),
        total_return=say.name(track.lead),
        benchmark_return=say.name(track.benchmark or ""),
    )
    return say.block("years", table, lead=track.lead)


def returns_tab(
    track: Track, figures: pd.DataFrame, say: Words, *more: Block
) -> tuple[Block, dict[str, Any]]:
    """The tab, with `more` under its first table, and its figures that `figures` lacks."""
    worst, sheet = worst_drawdowns(net_values(track.whole)[track.lead]), quantstats_figures(track)
    further, metrics = {"drawdowns": as_json(worst)}, None
    if sheet is not None:
        further["figures"] = as_json(sheet.T, "index")
        metrics = _key_metrics(track, figures, sheet, say)
    everyone = [*track.returns.columns] if track.returns.shape[1] > len(track.pair) else []
    histogram, *rolling = _distribution_charts(track, say)
    performance = say.table(figures, *PERFORMANCE, strategy="")
    benchmark, periods = track.benchmark or say("cash"), round(track.whole.periods)
    blocks = [
        say.block("performance", performance, benchmark=benchmark, periods=periods),
        *more,
        say.block("growth", growth_chart(track, *everyone) if everyone else None, half=True),
        say.block("drawdown", drawdown_chart(track, *everyone) if everyone else None, half=True),
        say.block("key_metrics", metrics, half=True),
        Block("", [drawdowns_block(worst, track.lead, say), histogram], half=bool(metrics)),
        *rolling,
    ]
    extra = {"years": as_json(by_year(track), "index"), "tearsheet": further}
    return say.block("returns", blocks), extra


def months_table(months: pd.DataFrame, say: Words, **beside: pd.Series) -> ShadedTable:
    """In percent. Each year's total is shaded on its own scale, and has the columns `beside` it."""
    totals = (1 + months).prod(axis="columns") - 1
    shades = pd.concat([months / months.abs().max().max(), totals / totals.abs().max()], axis=1)
    cells = months.assign(total=totals, **beside).to_numpy()
    rows = [
        [str(year), *("" if pd.isna(v) else say.figure("month_pct", 100 * v) for v in row)]
        for year, row in zip(months.index, cells, strict=True)
    ]
    headings = ["", *say("months").split(), *map(say.heading, ("whole_year", *beside))]
    shades = [[0.0, *row, *[0.0] * len(beside)] for row in shades.fillna(0).to_numpy().tolist()]
    return ShadedTable(headings, [False, *[True] * cells.shape[1]], rows, shades)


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
        [say.heading(str(key), period=period), *(say.figure(str(key), v) for v in values)]
        for key, values in together.iterrows()
    ]
    return TextTable(["", *map(say.name, track.pair)], [False, *(True for _ in track.pair)], rows)


def _distribution_charts(track: Track, say: Words) -> list[Block]:
    """The histogram of monthly returns, and then each figure over a trailing year."""
    palette = palette_of(track)
    series = {**track.returns[track.pair], track.lead: track.whole.returns[track.lead]}
    months = pd.DataFrame({name: by_month(returns).stack() for name, returns in series.items()})
    histogram = charts.histogram(months.dropna(how="all"), palette)
    histogram = charts.with_axes(histogram, say.heading("month_return"), say("number_of_months"))
    styles = {"sharpe": ".2f", "volatility": ".1%", "beta": ".2f"}
    rolling = [
        say.block(f"rolling_{name}", charts.lines(table, styles[name], palette), half=True)
        for name, table in rolling_year(track).items()
    ]
    return [say.block("histogram", histogram), *rolling]
