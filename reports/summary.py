"""All of a run's figures, and what they come to in plain words."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..data import SESSIONS_A_YEAR
from ..engine import YARDSTICK, Run
from .accuracy import forecast_errors
from .hedging import hedge_figures, savings
from .returns import performance

_LEVEL = 0.05
_T_CRITICAL = 1.96
_SUSPICIOUS_RATIO = 0.9


@dataclass(frozen=True)
class Findings:
    run: Run
    errors: pd.DataFrame
    strategies: pd.DataFrame
    hedges: pd.DataFrame
    savings: pd.DataFrame
    profit: pd.DataFrame
    events: pd.DataFrame

    def verdicts(self) -> list[str]:
        """Did each model beat no-change, and the strategy its passive alternative?"""
        config = self.run.config
        on_spot = self.errors[self.errors["subject"] == config.spot]
        lines = [
            _forecast_verdict(name, on_spot[on_spot["model"] == name], self.run)
            for name in config.models
            if name != YARDSTICK
        ]
        lead, benchmark = config.report.strategy, config.report.benchmark
        if lead and benchmark and lead != benchmark:
            lines.append(_strategy_verdict(lead, benchmark, self.strategies))
        return lines

    def as_dict(self) -> dict[str, Any]:
        """Plain values for JSON. Returns are fractions, and an undefined figure is null."""
        config = self.run.config
        return {
            "title": config.title,
            "synthetic": self.run.manifest.synthetic,
            "sessions_a_year": SESSIONS_A_YEAR,
            "strategy": config.report.strategy,
            "benchmark": config.report.benchmark,
            "verdicts": self.verdicts(),
            "strategies": plain(self.strategies),
            "forecasts": plain(self.errors, "records"),
            "hedges": plain(self.hedges),
            "savings": plain(self.savings),
            "profit": plain(self.profit),
            "events": plain(self.events, "records"),
            "notes": self.run.manifest.notes,
        }


def findings(run: Run) -> Findings:
    profit = run.profit.groupby("strategy", sort=False).sum(numeric_only=True)
    # Amounts differ from day to day, and would give each event a row of its own.
    causes = run.events.assign(
        reason=run.events["reason"].str.replace(r"\d[\d,.]*", "n", regex=True)
    )
    events = causes.groupby(["strategy", "kind", "reason"], sort=False)["date"]
    return Findings(
        run,
        forecast_errors(run.forecasts),
        performance(run),
        hedge_figures(run),
        savings(run),
        profit.assign(total=profit.sum(axis="columns")),
        events.agg(count="size", first=lambda dates: str(dates.iloc[0])[:10]).reset_index(),
    )


def plain(table: pd.DataFrame, orient: Any = "index") -> Any:
    return json.loads(table.to_json(orient=orient, double_precision=15, date_format="iso"))


def _forecast_verdict(model: str, rows: pd.DataFrame, run: Run) -> str:
    tested = rows.dropna(subset="p_value")
    if len(rows) and (rows["mse_ratio"] == 1).all():
        return f"{model} gave the same forecasts of {run.config.spot} as no-change."
    if tested.empty:
        return f"{model} has too few matured forecasts of {run.config.spot} to judge."
    low, high = rows["mse_ratio"].min(), rows["mse_ratio"].max()
    spread = f"{low:.3f}" if len(rows) == 1 else f"{low:.3f} to {high:.3f}"
    size = f"Its squared error on {run.config.spot} was {spread} times no-change's."
    # Each horizon is another chance to be lucky, so the level is shared out among them.
    clear = tested[tested["p_value"] < _LEVEL / len(tested)]
    wins = clear[clear["mse_ratio"] < 1]["horizon"].tolist()
    if wins:
        days = ", ".join(map(str, wins)) + (" day" if wins == [1] else " days")
        doubt = low < _SUSPICIOUS_RATIO and not run.manifest.synthetic
        warning = " A gain this large on real prices is usually a leak." if doubt else ""
        return f"{model} beat no-change beyond chance at {days}. {size}{warning}"
    if len(clear):
        return f"{model} did worse than no-change beyond chance. {size}"
    return f"{model} did not beat no-change beyond chance. {size}"


def _strategy_verdict(lead: str, benchmark: str, strategies: pd.DataFrame) -> str:
    own, passive = strategies.loc[lead].to_dict(), strategies.loc[benchmark].to_dict()
    if not own["fills"]:
        return (
            f"The strategy {lead} never traded. {benchmark} returned {passive['cagr']:.1%} a year."
        )
    returns = (
        f"The strategy {lead} returned {own['cagr']:.1%} a year after costs, "
        f"and {benchmark} {passive['cagr']:.1%}."
    )
    if np.isnan(own["alpha_t"]):
        return f"{returns} There is too little to tell whether that is luck."
    judgement = "could be luck, so no edge is shown"
    if abs(own["alpha_t"]) > _T_CRITICAL:
        judgement = f"is a {'gain' if own['alpha'] > 0 else 'loss'} beyond chance"
    return (
        f"{returns} Its alpha, {own['alpha']:+.1%} a year (t = {own['alpha_t']:.1f}), {judgement}."
    )
