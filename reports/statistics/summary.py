"""All of a run's figures."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd

from ...data.table_formats import as_json
from ...engine import Run
from ...engine.run_folder import RUN_TABLES
from ...wording import Message
from .accuracy import basis_errors, forecast_errors
from .benchmarks import with_index_returns
from .cash import cash_figures
from .enhancing import enhanced_days, enhancement_figures, enhancement_years
from .episodes import cash_episodes, cash_peaks, cash_raising, margin_calls
from .hedging import Books, books_of, hedge_figures, hedge_years
from .learning import input_effects, network_gains
from .ranking.findings import RankingFindings, ranking_findings
from .savings import choice_gaps, control_gaps, gap_figures, gap_years
from .trading import performance, strategy_years


@dataclass(frozen=True)
class Findings:
    run: Run
    """With only the forecasts that are reported."""
    errors: pd.DataFrame
    basis_errors: pd.DataFrame
    network_gains: pd.DataFrame
    input_effects: pd.DataFrame
    strategies: pd.DataFrame
    hedges: pd.DataFrame
    cash: pd.DataFrame
    savings: pd.DataFrame
    hedge_years: pd.DataFrame
    enhancements: pd.DataFrame
    forecast_gains: pd.DataFrame
    profit: pd.DataFrame
    events: pd.DataFrame
    """A row a cause: the `count` of its events, and the `first` one's day, reason and message."""
    strategy_years: pd.DataFrame
    saving_years: pd.DataFrame
    forecast_gain_years: pd.DataFrame
    enhancement_years: pd.DataFrame
    cash_peaks: pd.DataFrame
    cash_episodes: pd.DataFrame
    margin_calls: pd.DataFrame
    cash_raising: pd.DataFrame
    books: Books
    """The days of each strategy in `hedges`."""
    enhanced: Books
    """The days of each strategy in `enhancements`."""
    ranking: RankingFindings | None
    """None for a run without a universe."""

    @property
    def spot_errors(self) -> pd.DataFrame:
        """The config's own models on its spot, without their variants."""
        config, errors = self.run.config, self.errors
        return errors[(errors["subject"] == config.spot) & errors["model"].isin([*config.models])]

    @property
    def pooled_basis(self) -> pd.DataFrame:
        """The config's models on all contracts of a product together, which is the `subject`."""
        rows = self.basis_errors
        products = rows["subject"].astype(str).str.removesuffix(" all months")
        is_kept = (products != rows["subject"]) & rows["model"].isin([*self.run.config.models])
        return rows.assign(subject=products)[is_kept]

    @property
    def purpose(self) -> Literal["hedge", "enhance"] | None:
        """What the report's strategy is for, if not just a return."""
        lead = self.run.config.report.strategy
        return "hedge" if self.is_hedge(lead) else "enhance" if lead in self.enhanced else None

    def is_hedge(self, strategy: str | None) -> bool:
        """It was short futures against a holding."""
        return strategy in self.books and bool(self.books[strategy]["margin"].any())

    def as_dict(self) -> dict[str, Any]:
        config = self.run.config
        return {
            "synthetic": self.run.manifest.synthetic,
            "sessions_a_year": self.run.manifest.sessions_a_year,
            "strategy": config.report.strategy,
            "benchmark": config.report.benchmark,
            "strategies": as_json(self.strategies, "index"),
            "forecasts": as_json(self.errors),
            "basis": as_json(self.basis_errors),
            "network_gains": as_json(self.network_gains),
            "input_effects": as_json(self.input_effects),
            "hedges": as_json(self.hedges, "index"),
            "cash": as_json(self.cash, "index"),
            "savings": as_json(self.savings, "index"),
            "hedge_years": as_json(self.hedge_years),
            "enhancements": as_json(self.enhancements, "index"),
            "forecast_gains": as_json(self.forecast_gains),
            "strategy_years": as_json(self.strategy_years),
            "saving_years": as_json(self.saving_years),
            "forecast_gain_years": as_json(self.forecast_gain_years),
            "enhancement_years": as_json(self.enhancement_years),
            "cash_peaks": as_json(self.cash_peaks),
            "cash_episodes": as_json(self.cash_episodes),
            "margin_calls": as_json(self.margin_calls, "index"),
            "cash_raising": as_json(self.cash_raising),
            "profit": as_json(self.profit, "index"),
            "events": as_json(self.events.drop(columns="message")),
            "universe": self.ranking.as_dict() if self.ranking else None,
            "notes": self.run.manifest.notes,
        }


def findings(run: Run) -> Findings:
    """Forecasts count from the config's `start`, as trades do.

    An account on its first day has no return yet, so only its forecasts are reported.
    """
    first, last = span_of(run)
    run = between(run, first, last)
    if first == last:
        traded = (name for name in RUN_TABLES if "strategy" in getattr(run, name))
        run = replace(run, **{name: getattr(run, name)[:0] for name in traded})
    run = with_index_returns(run)
    spot, rules = run.config.spot, run.config.trading_rules()
    profit = run.profit.groupby("strategy", sort=False).sum(numeric_only=True)
    books, enhanced = books_of(run), enhanced_days(run)
    choices, controls, raised = choice_gaps(run), control_gaps(run), cash_raising(run)
    return Findings(
        run,
        forecast_errors(run.forecasts, spot, rules),
        basis_errors(run.forecasts, spot, rules=rules),
        network_gains(run.forecasts, spot, rules),
        input_effects(run.details),
        performance(run),
        hedge_figures(run, books),
        cash_figures(run),
        gap_figures(run, choices, "against").set_index("strategy"),
        hedge_years(run, books),
        enhancement_figures(run, enhanced),
        gap_figures(run, controls, "control"),
        profit.assign(total=profit.sum(axis="columns")),
        _by_cause(run.events),
        strategy_years(run),
        gap_years(run, choices, "against"),
        gap_years(run, controls, "control"),
        enhancement_years(run, enhanced),
        cash_peaks(books),
        cash_episodes(books),
        margin_calls(run, raised),
        raised,
        books,
        enhanced,
        ranking_findings(run),
    )


def _by_cause(events: pd.DataFrame) -> pd.DataFrame:
    causes = {text: _cause(Message.from_json(text)) for text in events["message"].unique()}
    alike = events.groupby(["strategy", "kind", events["message"].map(causes)], sort=False)
    counted = events.assign(count=alike["date"].transform("size"), first=events["date"])
    columns = ["strategy", "kind", "reason", "count", "first", "message"]
    return counted.loc[alike.cumcount() == 0, columns].reset_index(drop=True)


def _cause(message: Message) -> str:
    """Its code and those of its parts, whatever the amounts. A user's own text has only itself."""
    parts = [_cause(part) for part in message.values.values() if isinstance(part, Message)]
    return f"{message.code}{parts}" if message.code else str(message)


def span_of(run: Run) -> tuple[pd.Timestamp, pd.Timestamp]:
    """The first and the last day that are reported."""
    days = run.equity["date"] if len(run.equity) else run.forecasts["origin"]
    days = days[days >= pd.Timestamp(run.config.start or run.config.forecast_from)]
    return days.min(), days.max()


def between(run: Run, first: pd.Timestamp, last: pd.Timestamp) -> Run:
    """What happened from the close of `first` to the close of `last`."""
    tables = {}
    for name in RUN_TABLES:
        rows = getattr(run, name)
        days = rows["origin" if "origin" in rows else "date"]
        is_flow = name in ("fills", "profit")
        tables[name] = rows[days.between(first, last, "right" if is_flow else "both")]
    forecasts = tables["forecasts"]
    known = forecasts["actual"].where(forecasts["target_date"] <= last)
    return replace(run, **tables | {"forecasts": forecasts.assign(actual=known)})
