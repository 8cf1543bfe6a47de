"""All of a run's figures on its universe."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ....data.table_formats import as_json
from ....engine import Run
from ....engine.member_table import EXPOSURES, HORIZONS
from ..inference import ratio_estimate
from ..multiple_testing import Sample, family_p_values
from .attribution import FACTORS, PARTS, attributions
from .information import daily_mean
from .panel import ScorePanel
from .scoring import QUINTILE_COLUMNS, DailyScores, Scorer

Frames = Mapping[str, pd.DataFrame]
_BP = 1e4
_ICS = ("ic", "rank_ic")


@dataclass(frozen=True)
class RankingFindings:
    """A figure `x` has its 95% interval in `x_low` and `x_high`, and its p-value in `x_p`."""

    ic: pd.DataFrame
    """By model or variant, at one day. `family_p` is the rank IC's, allowing for the models."""
    ic_horizons: pd.DataFrame
    ic_years: pd.DataFrame
    quintiles: pd.DataFrame
    """By model and horizon: annualised returns over the members' mean, before costs."""
    score_exposures: pd.DataFrame
    comparisons: pd.DataFrame
    """The `model`'s mean IC less that of the one it is set `against`, on the days both have."""
    attribution: pd.DataFrame
    """By strategy and part: the mean `annual` return, and the `contribution` to the total."""
    held_exposures: pd.DataFrame
    daily_ic: Frames
    daily_attribution: Frames

    def as_dict(self) -> dict[str, Any]:
        tables = [field.name for field in fields(self) if field.type is pd.DataFrame]
        return {name: as_json(getattr(self, name)) for name in tables}


def ranking_findings(run: Run) -> RankingFindings | None:
    """Evaluate a run's scores, and split the returns of the strategies that held members.

    Parameters
    ----------
    run : Run
        Cut to the days that are reported.

    Returns
    -------
    RankingFindings or None
        None for a run without a universe. A model's variants have only the IC at one day.

    Examples
    --------
    >>> ranking_findings(Run.load("runs/neutral")).ic_years  # doctest: +SKIP
    """
    if run.members.empty:
        return None
    panel, year = ScorePanel.of(run.members), run.manifest.sessions_a_year
    scorer, models, daily = Scorer(panel), dict[str, DailyScores](), dict[str, pd.DataFrame]()
    for name, rows in run.scores.groupby("model", sort=False):
        name, scores = str(name), panel.wide(rows["date"], rows["symbol"], rows["score"])
        if name in run.config.models:
            models[name] = scorer.daily(scores)
        days = models[name].by_horizon[HORIZONS[0]] if name in models else scorer.ic(scores)
        daily[name] = days[[*_ICS]].dropna()
    by_horizon = [
        ({"model": name, "horizon": horizon}, days, horizon)
        for name, one in models.items()
        for horizon, days in one.by_horizon.items()
    ]
    main, split = {name: daily[name] for name in models}, attributions(run, panel)
    family = _family_p(main)
    return RankingFindings(
        pd.DataFrame(
            {"model": name, **_ic(days), "family_p": family.get(name, np.nan)}
            for name, days in daily.items()
        ),
        pd.DataFrame(key | _ic(days, horizon) for key, days, horizon in by_horizon),
        pd.DataFrame(_ic_years(main)),
        pd.DataFrame(key | _quintiles(days, horizon, year) for key, days, horizon in by_horizon),
        pd.DataFrame(
            {"model": name, **_means(one.exposures, one.exposures)} for name, one in models.items()
        ),
        pd.DataFrame(_comparisons(daily, [*models])),
        pd.DataFrame(_attribution(split, year)),
        pd.DataFrame(_held_exposures(split)),
        daily,
        split,
    )


def _means(days: pd.DataFrame, columns: Iterable[Any], horizon: int = 1) -> dict[str, float]:
    figures = {}
    for name in columns:
        mean = daily_mean(days[name], horizon)
        figures |= {**mean.named(name), f"{name}_p": mean.p_value}
    return figures


def _ic(days: pd.DataFrame, horizon: int = 1) -> dict[str, Any]:
    """`icir` is the daily IC's mean over its standard deviation, not annualised."""
    ratios = {f"{k}ir": days[k].mean() / (days[k].std() or np.nan) for k in _ICS}
    return {"scored_days": days["ic"].count(), **_means(days, _ICS, horizon), **ratios}


def _family_p(daily: Frames) -> dict[str, float]:
    samples = [Sample(one.index.to_numpy(), one["rank_ic"].to_numpy(), 1) for one in daily.values()]
    return dict(zip(daily, family_p_values(samples), strict=True))


def _ic_years(daily: Frames) -> Iterator[dict[str, Any]]:
    for name, days in daily.items():
        for year, part in days.groupby(pd.DatetimeIndex(days.index).year):
            yield {"model": name, "year": year, **_ic(part)}


def _quintiles(days: pd.DataFrame, horizon: int, year: int) -> dict[str, Any]:
    """The break-even cost is on the value traded: each replacement is a sale and a purchase."""
    returns = days[QUINTILE_COLUMNS].assign(long_short=days["q5"] - days["q1"]) * year / horizon
    top = days[["q5", "turnover"]].dropna().to_numpy()
    break_even = ratio_estimate(top[:, 0] * _BP, 2 * top[:, 1], horizon)
    return {
        **_means(returns, returns, horizon),
        "replaced": days["turnover"].mean(),
        **break_even.named("break_even_bp"),
    }


def _comparisons(daily: Frames, models: list[str]) -> Iterator[dict[str, Any]]:
    variants = [(one, name) for one in models for name in daily if name.startswith(f"{one}/")]
    for model, against in (*combinations(models, 2), *variants):
        gaps = (daily[model] - daily[against]).dropna().add_suffix("_gap")
        yield {"model": model, "against": against, "scored_days": len(gaps), **_means(gaps, gaps)}


def _attribution(split: Frames, year: int) -> Iterator[dict[str, Any]]:
    for name, days in split.items():
        parts = days[[*PARTS, *FACTORS]].assign(total=days[[*PARTS]].sum(axis="columns"))
        for part, daily in parts.items():
            annual = _means((daily * year).to_frame("annual"), ["annual"])
            total = (daily * days["growth"]).sum()
            yield {"strategy": name, "part": part, **annual, "contribution": total}


def _held_exposures(split: Frames) -> Iterator[dict[str, Any]]:
    for name, days in split.items():
        invested = days.dropna(subset=f"held_{EXPOSURES[0]}")
        means = {exposure: invested[f"held_{exposure}"].mean() for exposure in EXPOSURES}
        yield {"strategy": name, **means, "net_beta": invested["net_beta"].mean()}
