"""The tearsheet of one run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...data import InputError
from ...engine import Run
from ...engine.backtests.controls import without_price_warnings
from ..rendering.page import Block, Page, Report
from ..rendering.words import Words
from ..statistics.benchmarks import index_treatment
from ..statistics.returns import track_of
from ..statistics.summary import Findings, findings, span_of
from .forecast_blocks import basis_table, forecast_section, ratio_table
from .hedge_blocks import cash_section, enhancement_section, hedge_brief, hedge_section
from .investor_page import Audience, investor_of, investor_report
from .learning_blocks import gain_summary
from .return_blocks import BRIEF, key_figures, return_sections
from .roster import roster
from .trading_blocks import event_section, trading_section
from .verdicts import insolvency_warnings, return_answer, run_answers, strategy_doubt
from .year_tables import columns_of, year_table


def tearsheet(
    run: Run | str | Path,
    out: str | Path | None = None,
    language: str | None = None,
    *,
    title: str | None = None,
    names: Mapping[str, str] | None = None,
    audience: Audience = "desk",
) -> Report[Any]:
    """The report on a run or a run folder. `out` gets `report.html` and `metrics.json`.

    `language` is "en" or "zh"; by default, the config's `report.language`. `names` gives
    strategies and models other labels. The `audience` "investor", or an `Investor` with fees and
    a logo, gets two pages, whose `findings` are a table of figures.
    """
    run = run if isinstance(run, Run) else Run.load(run)
    config, say = run.config, Words(language or run.config.report.language)
    say = say.renaming(names, [*config.strategies, *config.models])
    title, warnings = title or say.name(config.title), _warnings(run, say)
    if investor := investor_of(audience):
        if run.equity["date"].nunique() < 3:
            raise InputError("An investor's page needs a run that traded for three days or more.")
        notes = say.worded(run.manifest.note_messages)
        track = track_of(run)
        warnings += insolvency_warnings(run, say, *track.pair)
        return investor_report(track, investor, title, warnings, notes, say).save(out)
    found = findings(run)
    metrics, sections, figures = found.as_dict(), [forecast_section(found, say)], []
    if len(found.strategies):
        track = track_of(run)
        years = year_table(found, say, columns_of(found.strategy_years, "total_return", say))
        years = say.block("return_years", years if len(found.strategies) > 2 else None)
        verdict = _return_verdict(found, track.lead, say) if found.purpose else []
        (returns, sheet), extra = return_sections(track, found.strategies, say, verdict, years)
        hedges, enhanced = hedge_section(found, say), enhancement_section(found, say)
        cash, trading = cash_section(found, say), trading_section(found, say)
        sections = {
            "hedge": [hedges, cash, *sections, returns, enhanced],
            "enhance": [enhanced, cash, *sections, returns, hedges],
            None: [returns, *sections, hedges, enhanced, cash],
        }[found.purpose] + [trading, sheet]
        metrics |= extra
        figures = [] if found.purpose else key_figures(track, found.strategies, say)
    first, last = span_of(run)
    page = Page(
        say,
        title,
        say("run_subtitle", first=first, last=last, refit=say.term(config.refit)),
        run_answers(found, say),
        [*sections, event_section(found, say)],
        [*warnings, *insolvency_warnings(run, say)],
        figures,
        _brief(found, say),
        roster(found, say),
    )
    return Report(found, page, metrics, run=run).save(out)


def _return_verdict(found: Findings, lead: str, say: Words) -> list[str]:
    """For a page whose first screen asks other things."""
    doubt = strategy_doubt(found.strategies, lead, say)
    return [*return_answer(found, lead, say).lines, *doubt.evidence]


def _warnings(run: Run, say: Words) -> list[str]:
    market = run.config.synthetic
    made_up = say("planted" if market and market.predictability else "synthetic")
    treated = (name for name, how in index_treatment(run).items() if how != "lacking")
    credited = {run.plans[name].instruments()[0] for name in treated}
    told = without_price_warnings(run.manifest.warning_messages, credited)
    return [made_up] * run.manifest.synthetic + say.worded(told)


def _brief(found: Findings, say: Words) -> list[Block]:
    config, counts = found.run.config, found.events.groupby("kind")["count"].sum()
    events = say.listed(say("counted", count=n, kind=say.term(str(k))) for k, n in counts.items())
    notes = say.worded(found.run.manifest.note_messages)
    notes += [say("event_counts", events=events)] if events else []
    passive = config.report.passive or say("cash")
    forecasts = [
        say.block("basis_ratios", basis_table(found.pooled_basis, say)),
        say.block("ratios", ratio_table(found.spot_errors, say), spot=config.spot),
    ]
    returns = say.block("brief", say.table(found.strategies, *BRIEF, "fills"), benchmark=passive)
    blocks = (
        [*hedge_brief(found, say), *forecasts, returns]
        if found.purpose
        else [*forecasts, gain_summary(found, say), returns, *hedge_brief(found, say)]
    )
    return [*blocks, say.block("notes", notes)]
