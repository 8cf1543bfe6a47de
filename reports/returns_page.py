"""The tearsheet of any series of returns or values."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..data import SESSIONS_A_YEAR, InputError
from .page import Page, Report
from .return_blocks import BRIEF, key_figures, return_sections
from .return_files import Returns, as_returns, read_returns
from .returns import Track, judged
from .tables import plain
from .verdicts import luck_answer, strategy_answer, strategy_doubt
from .words import Words

Source = Returns | pd.Series | str | Path

# Returns a year, by the usual number of days between two of them.
_PERIODS = {range(1, 2): SESSIONS_A_YEAR, range(6, 9): 52, range(28, 34): 12, range(89, 94): 4}
# The longest that the exchanges close for.
_MAX_AGE = pd.Timedelta(days=11)
_YEAR_SLACK = 0.12


def returns_tearsheet(
    returns: Source,
    benchmark: Source | None = None,
    out: str | Path | None = None,
    language: str = "en",
    *,
    rate_pct: float = 0,
    periods: int | None = None,
) -> Report[pd.DataFrame]:
    """Each is a file, or a Series by date, of simple returns or of values.

    `rate_pct` is the yearly risk-free rate. `periods` a year are by default read off the dates.
    """
    if not -10 <= rate_pct <= 100 or not (periods is None or 1 <= periods <= 366):
        raise InputError("--rate-pct must be from -10 to 100, and --periods from 1 to 366.")
    say, series = Words(language), [_opened(returns, "strategy")]
    if benchmark is not None:
        passive = _opened(benchmark, "benchmark")
        name = say("benchmark_of", name=passive.name) if passive.name == series[0].name else None
        series.append(replace(passive, name=name or passive.name))
    table, notes = _aligned(series, say)
    periods = periods or _periods(pd.DatetimeIndex(table.index))
    excess = table - ((1 + rate_pct / 100) ** (1 / periods) - 1)
    lead, *others = table.columns
    track = Track(table, excess, lead, others[0] if others else None, periods)
    figures = judged(track)
    sections, extra = return_sections(track, figures, say)
    first, last = (say.figure("date", day) for day in table.index[[0, -1]])
    page = Page(
        say,
        lead,
        say("file_subtitle", first=first, last=last, periods=periods, rate=f"{rate_pct:g}%"),
        [
            strategy_answer(figures, lead, track.benchmark, say),
            luck_answer([strategy_doubt(figures, lead, say)], say),
        ],
        [*sections, say.block("notes", notes)],
        figures=key_figures(track, figures, say),
        brief=[say.block("figures", say.table(figures, *BRIEF)), say.block("notes", notes)],
    )
    metrics = {"sessions_a_year": periods, "strategy": lead, "benchmark": track.benchmark}
    metrics |= {"strategies": plain(figures), **extra, "notes": notes}
    return Report(figures, page, metrics).save(out)


def _opened(source: Source, role: str) -> Returns:
    if isinstance(source, pd.DataFrame):
        raise InputError(f"The {role} must be a Series. Take one column of the DataFrame.")
    if isinstance(source, pd.Series):
        name = role if source.name is None else str(source.name)
        return as_returns(source, None, name, f"The {role}")
    return source if isinstance(source, Returns) else read_returns(source)


def _aligned(series: list[Returns], say: Words) -> tuple[pd.DataFrame, list[str]]:
    """On the strategy's dates, or the benchmark's if those are further apart.

    The other is valued as of each of those dates, so no return is lost or moved earlier.
    """
    gaps = [_usual_gap(one.values.index) for one in series]
    days = series[gaps[-1] > 2 * gaps[0]].values.index
    # A week or a month may be dated on its last calendar day, which is after its last close.
    slack = pd.Timedelta(days=min(max(gaps) // 3, 4))
    levels = pd.DataFrame(
        {
            one.name: (1 + one.values.fillna(0))
            .cumprod()
            .reindex(days, method="ffill", tolerance=_MAX_AGE)
            .where(days <= one.values.index[-1] + slack)
            for one in series
        }
    ).dropna()
    table = levels.pct_change()
    if len(table) and max(gaps) <= 2 * min(gaps):
        table.iloc[0] = [one.values.get(table.index[0], np.nan) for one in series]
    if len(table := table.dropna()) < 2:
        spans = (
            f"{s.name}: {s.values.index[0].date()} to {s.values.index[-1].date()}" for s in series
        )
        raise InputError(f"The two series share too few dates ({'; '.join(spans)}).")
    notes = []
    for one in series:
        own = one.values.dropna().index
        inside = own[(own >= levels.index[0]) & (own <= levels.index[-1])]
        counts = {
            "blanks": one.blanks,
            "carried": len(levels.index.difference(one.values.index)),
            "unshared": len(own) - len(inside),
            "joined": len(inside.difference(levels.index)),
        }
        notes.append(say(f"read_as_{one.unit}", name=one.name, column=one.values.name or one.name))
        notes += [say(key, name=one.name, count=count) for key, count in counts.items() if count]
    return table, notes


def _usual_gap(days: pd.Index) -> int:
    return round(np.median(np.diff(days.to_numpy()) / np.timedelta64(1, "D")))


def _periods(days: pd.DatetimeIndex) -> int:
    gap, years = _usual_gap(days), (days[-1] - days[0]).days / 365.25
    periods = next((count for gaps, count in _PERIODS.items() if gap in gaps), None)
    if gap == 1 and (days.day_of_week >= 5).mean() > 0.2:
        periods = 365
    if periods is None or (years > 1 and abs((len(days) - 1) / years / periods - 1) > _YEAR_SLACK):
        raise InputError(
            f"There are {(len(days) - 1) / years:.0f} returns a year, which is not daily, weekly, "
            "monthly or quarterly. Add the dates that are left out, with 0 for a flat day, or "
            "give the number with --periods."
        )
    return periods
