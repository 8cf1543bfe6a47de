"""The tearsheet of any series of returns or values."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...data import InputError
from ...data.funds.net_values import net_values_of
from ...data.table_formats import as_json
from ..rendering.page import Block, Page, Report
from ..rendering.words import Words
from ..statistics.benchmark_files import benchmark_of, index_code
from ..statistics.benchmarks import MAX_DIVIDEND_YIELD
from ..statistics.return_files import Returns, named_returns, read_returns
from ..statistics.returns import Track, performance_stats
from ..statistics.spacing import (
    YEAR,
    day_before,
    refuse_left_out_days,
    spans_of,
    without_filled_down,
)
from .investor_page import Audience, Origin, checked_description, investor_of, investor_report
from .key_figures import beside_benchmark, return_figures
from .return_blocks import (
    BRIEF,
    TERMINAL,
    growth_chart,
    returns_tab,
    shared_dates_note,
    strategy_table,
    summary_blocks,
    years_block,
)
from .verdicts import drawdown_answer, profit_answer

GivenReturns = Returns | pd.Series | str | Path

# The longest that the exchanges close for.
_MAX_AGE = pd.Timedelta(days=11)


def returns_tearsheet(
    returns: GivenReturns,
    benchmark: GivenReturns | None = None,
    out: str | Path | None = None,
    language: str = "en",
    *,
    rate_pct: float = 0,
    periods: int | None = None,
    title: str | None = None,
    names: Mapping[str, str] | None = None,
    audience: Audience = "desk",
    benchmark_yield_pct: float | None = None,
    store: str | Path | None = None,
    description: str | None = None,
) -> Report[pd.DataFrame]:
    """Write a report on any track record, such as a fund's net asset values.

    Parameters
    ----------
    returns, benchmark : str, Path or Series
        Simple returns or values, by date. Without a benchmark, it is compared with cash.
    out, language, title, names, audience, description
        As for `tearsheet`.
    rate_pct : float, default 0
        The risk-free rate, in percent a year.
    periods : int, optional
        The number of returns in a year. By default it is inferred from the dates.
    benchmark_yield_pct : float, optional
        Dividends to add to the benchmark, in percent a year. Give 0 if it includes them.
    store : str or Path, optional
        A store with the total return index to use in place of a benchmark that is a price index.

    Returns
    -------
    Report
        Its `findings` are one table of figures, with a row for each series.

    Examples
    --------
    >>> from arch.data import nasdaq, sp500
    >>> closes = (data.load()["2018":]["Close"] for data in (nasdaq, sp500))
    >>> fund, index = (one.pct_change().dropna() for one in closes)
    >>> report = returns_tearsheet(fund.rename("fund"), index.rename("index"), rate_pct=2)
    >>> round(float(report.findings.loc["fund", "beta"]), 1)
    1.2
    """
    if not -10 <= rate_pct <= 100 or not (periods is None or 1 <= periods <= 366):
        raise InputError("`rate_pct=` must be from -10 to 100, and `periods=` from 1 to 366.")
    if not 0 <= (benchmark_yield_pct or 0) <= 20:
        raise InputError("`benchmark_yield_pct=` must be from 0 to 20.")
    description = checked_description(description)
    say, series, index = Words(language), [_opened(returns, "strategy")], None
    if benchmark is not None:
        index = benchmark_of(_opened(benchmark, "benchmark"), series[0], store, benchmark_yield_pct)
        passive = index.returns
        name = (
            say("benchmark_of", benchmark=passive.name) if passive.name == series[0].name else None
        )
        series.append(replace(passive, name=name or passive.name))
    # A file's name is the user's, even where a built-in strategy has it too.
    typed = {
        given.name: given.name for given in series if given.name not in ("strategy", "benchmark")
    }
    if index and (code := index_code(index.returns)) and say.name(code) != series[0].name:
        typed[series[1].name] = say.name(code)
    say = say.renaming({**typed, **(names or {})}, (given.name for given in series))
    series = series if periods else [_observed(given) for given in series]
    table, days = _aligned(series)
    notes = [note for given in series for note in _notes(given, days, given is series[0], say)]
    track = _paired(
        _track(*_aligned(series[:1]), rate_pct, periods), table, days, rate_pct, periods
    )
    if index:
        most = MAX_DIVIDEND_YIELD * (index.dividends == "unknown")
        track, values = replace(track, missing_yield=most), {"source": index.source, "most": most}
        notes.append(say(f"dividends_{index.dividends}", subject=track.benchmark, **values))
    # It names an option, so it is for the terminal and the JSON alone.
    advice = [say("dividends_advice")] * bool(track.missing_yield)
    title = title or say.name(track.lead)
    warnings = say.worded(
        dict.fromkeys(text for given in series for text in given.reading.warnings)
    )
    opening = [
        *filter(None, [description]),
        say("benchmark_is", benchmark=track.benchmark or say("cash")),
    ]
    if investor := investor_of(audience):
        origin = Origin(title, opening, warnings, notes + advice, rate_pct=rate_pct)
        return investor_report(track, origin, investor, say).save(out)
    figures, lead, periods = performance_stats(track), track.lead, round(track.whole.periods)
    tab, extra = returns_tab(track, figures, say)
    first, last = track.whole.began, track.whole.returns.index[-1]
    shared = shared_dates_note(track, say)
    all_notes = [*shared, *notes, *advice]
    volatility = beside_benchmark("volatility", track, figures, say)
    page = Page(
        say,
        title,
        say("file_subtitle", first=first, last=last, periods=periods, rate=f"{rate_pct:g}%"),
        [profit_answer(figures, lead, track.benchmark, say), drawdown_answer(track, say)],
        [Block("", [*summary_blocks(track, say), years_block(track, say)])],
        warnings,
        figures={"": [*return_figures(track, figures, say), volatility]},
        brief=[
            Block("", strategy_table(figures, TERMINAL, say, strategy="")),
            Block("", [*advice, *notes]),
        ],
        description=[*opening, *shared],
        chart=say.block("growth", growth_chart(track)),
        tabs=[tab, say.block("notes", notes)],
    )
    metrics = {"sessions_a_year": periods, "strategy": lead, "benchmark": track.benchmark}
    metrics |= {"strategies": as_json(figures, "index"), **extra, "notes": all_notes}
    return Report(figures, page, metrics, table=figures[[*BRIEF[1:]]]).save(out)


def _opened(source: GivenReturns, role: str) -> Returns:
    if isinstance(source, pd.DataFrame):
        raise InputError(f"The {role} must be a Series. Take one column of the DataFrame.")
    if isinstance(source, pd.Series):
        name = role if source.name is None else str(source.name)
        return named_returns(net_values_of(source, f"The {role}"), name, f"The {role}")
    return source if isinstance(source, Returns) else read_returns(source)


def _observed(given: Returns) -> Returns:
    if given.reading.unit != "value":
        refuse_left_out_days(given.name, given.values.index)
    return replace(given, values=without_filled_down(given.values))


def _aligned(series: list[Returns]) -> tuple[pd.DataFrame, pd.DatetimeIndex]:
    """The returns, and the dates that they share, of which the first may only be a start.

    Those are the strategy's dates, or the benchmark's if they are further apart. The other is
    valued as of each, so no return is lost or moved earlier. A date on which it has nothing new is
    passed over, since a stale value would hide how the two move together.
    """
    gaps = [_usual_gap(given.values.index) for given in series]
    days = series[gaps[-1] > 2 * gaps[0]].values.index
    # A week or a month may be dated on its last calendar day, which is after its last close.
    slack = pd.Timedelta(days=min(max(gaps) // 3, 4))
    levels = pd.DataFrame(
        {
            given.name: (1 + given.values.fillna(0))
            .cumprod()
            .reindex(days, method="ffill", tolerance=_MAX_AGE)
            .where(days <= given.values.index[-1] + slack)
            for given in series
        }
    ).dropna()
    latest = [given.values.index.searchsorted(levels.index, "right") for given in series]
    levels = levels.iloc[np.flatnonzero((np.diff(latest, prepend=-1) > 0).all(axis=0))]
    table = levels.pct_change()
    if len(table) and max(gaps) <= 2 * min(gaps):
        table.iloc[0] = [given.values.get(table.index[0], np.nan) for given in series]
    if len(table := table.dropna()) < 2:
        spans = (
            f"{s.name}: {s.values.index[0].date()} to {s.values.index[-1].date()}" for s in series
        )
        raise InputError(f"The two series share too few dates ({'; '.join(spans)}).")
    return table, pd.DatetimeIndex(levels.index)


def _usual_gap(days: pd.Index) -> int:
    return round(np.median(np.diff(days.to_numpy()) / np.timedelta64(1, "D")))


def _paired(
    full: Track, table: pd.DataFrame, days: pd.DatetimeIndex, rate_pct: float, periods: int | None
) -> Track:
    """`table` has the returns between the `days` that `full` shares with its benchmark."""
    if table.index.equals(full.returns.index):
        return _track(table, days, rate_pct, periods)
    rows = np.diff(full.returns.index.searchsorted(days, "right")).mean()
    return replace(_track(table, days, rate_pct, periods and periods / rows), full_history=full)


def _track(
    table: pd.DataFrame, shared: pd.DatetimeIndex, rate_pct: float, periods: float | None
) -> Track:
    days, first = pd.DatetimeIndex(table.index), shared[0]
    days = days.insert(0, first if first < days[0] else day_before(days))
    spans = pd.Series(1 / periods, table.index) if periods else spans_of(days)
    excess = table.sub((1 + rate_pct / 100) ** spans - 1, axis="index")
    lead, *others = table.columns
    elapsed = None if periods else (days[-1] - days[0]) / YEAR
    return Track(table, excess, lead, others[0] if others else None, spans, elapsed, days[0])


def _notes(given: Returns, shared: pd.DatetimeIndex, is_lead: bool, say: Words) -> list[str]:
    reading, dates = given.reading, given.values.dropna().index
    inside = dates[(dates >= shared[0]) & (dates <= shared[-1])]
    notes = [say(f"read_as_{reading.unit}", subject=given.name, column=reading.column)]
    if reading.evidence:
        columns = say.listed(say("quoted", text=heading) for heading in reading.evidence)
        notes.append(say("events", subject=given.name, columns=columns, count=reading.events))
    counts = {
        "overruled": reading.overruled,
        "blanks": reading.blanks,
        "filled": len(reading.returns) - len(given.values),
        "carried": int((~shared.isin(given.values.index)).sum()),
        # The lead's own figures leave out none.
        "unshared": 0 if is_lead else len(dates) - len(inside),
        "joined": len(inside.difference(shared)),
    }
    return notes + [say(key, subject=given.name, count=n) for key, n in counts.items() if n]
