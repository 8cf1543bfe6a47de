"""The investor's page on a run, which has none of the config's names."""

import pandas as pd

from ...engine import Run
from ...strategies import Hold
from ..rendering.page import Report
from ..rendering.words import Words
from ..statistics.benchmarks import index_treatment
from ..statistics.returns import track_of
from ..statistics.summary import findings
from .investor_page import Investor, Origin, investor_report
from .roster import roster


def plain_labels(run: Run, say: Words) -> dict[str, str]:
    """For the report's strategy, and for a benchmark that only buys and holds."""
    benchmark = str(run.config.report.passive)
    labels = {str(run.config.report.strategy): say("the_strategy")}
    if type(plan := run.plans.get(benchmark)) is Hold:
        held = plan.holding
        if index_treatment(run).get(benchmark) == "index":
            held = run.config.spec.total_return_symbol(held)
        labels[benchmark] = say("unhedged") if held in run.config.portfolios else say.name(held)
    return labels


def run_fact_sheet(
    run: Run,
    investor: Investor,
    title: str,
    description: str | None,
    warnings: list[str],
    say: Words,
) -> Report[pd.DataFrame]:
    track, does = track_of(run), roster(run, say)
    opening = [description or say("strategy_does", does=does[track.lead])]
    opening += [say("benchmark_described", does=does[track.benchmark])] if track.benchmark else []
    origin = Origin(title, opening, warnings, say.worded(run.manifest.note_messages), findings(run))
    return investor_report(track, origin, investor, say)
