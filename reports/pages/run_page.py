"""The tearsheet of one run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...data import InputError
from ...engine import Run
from ..rendering.page import Block, Page, Report
from ..rendering.words import Words
from ..statistics.returns import track_of
from ..statistics.summary import Findings, findings, span_of
from .forecast_blocks import forecast_section, ratio_table
from .hedge_blocks import hedge_brief
from .investor_page import Audience, investor_of, investor_report
from .learning_blocks import gain_summary
from .return_blocks import BRIEF, key_figures, return_sections
from .trading_blocks import event_section, trading_section
from .verdicts import run_answers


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
        return investor_report(track_of(run), investor, title, warnings, notes, say).save(out)
    found = findings(run)
    metrics, sections, figures = found.as_dict(), [forecast_section(found, say)], []
    if len(found.strategies):
        track = track_of(run)
        (returns, sheet), extra = return_sections(track, found.strategies, say)
        sections = [returns, *sections, trading_section(found, say), sheet]
        metrics, figures = metrics | extra, key_figures(track, found.strategies, say)
    first, last = span_of(run)
    page = Page(
        say,
        title,
        say("run_subtitle", first=first, last=last, refit=say.term(config.refit)),
        run_answers(found, say),
        [*sections, event_section(found, say)],
        warnings,
        figures,
        _brief(found, say),
    )
    return Report(found, page, metrics, run=run).save(out)


def _warnings(run: Run, say: Words) -> list[str]:
    market = run.config.synthetic
    made_up = say("planted" if market and market.predictability else "synthetic")
    return [made_up] * run.manifest.synthetic + say.worded(run.manifest.warning_messages)


def _brief(found: Findings, say: Words) -> list[Block]:
    config, counts = found.run.config, found.events.groupby("kind")["count"].sum()
    events = say.listed(f"{count:,} {say.term(str(kind))}" for kind, count in counts.items())
    notes = say.worded(found.run.manifest.note_messages)
    notes += [say("event_counts", events=events)] if events else []
    passive = config.report.passive or say("cash")
    return [
        say.block("ratios", ratio_table(found.spot_errors, say), spot=config.spot),
        gain_summary(found, say),
        say.block("brief", say.table(found.strategies, *BRIEF, "fills"), benchmark=passive),
        *hedge_brief(found, say),
        say.block("notes", notes),
    ]
