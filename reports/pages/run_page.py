"""The tearsheet of one run."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ...data import InputError
from ...data.table_formats import TextTable
from ...engine import Config, Run
from ...engine.backtests.controls import without_price_warnings
from ...wording import LANGUAGES, Message, catalogue
from ..rendering.page import Answer, Block, Page, Report
from ..rendering.words import Words
from ..statistics.benchmark_choice import against, market_benchmark
from ..statistics.benchmarks import index_treatment
from ..statistics.returns import Track, track_of
from ..statistics.summary import Findings, findings, span_of
from .forecast_blocks import errors_beside_returns, forecast_chart, forecast_tab, ratio_blocks
from .forecast_verdict import featured_forecast, forecast_answer, leak_warnings
from .hedge_blocks import cash_tab, enhancement_tab, hedge_tab, hedge_table, hedges_with_calls
from .investor_page import Audience, checked_description, investor_of
from .key_figures import forecast_figures, run_figures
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
from .roster import introduction, roster
from .run_fact_sheet import plain_labels, run_fact_sheet
from .trading_blocks import downloads, notes_tab, trading_tab
from .universe_blocks import universe_summary, universe_tab
from .universe_verdict import universe_answer
from .verdicts import answer, insolvency_warnings, run_profit_answer, run_risk_answer, unhedged_twin
from .year_tables import columns_of, year_table

_TABS = (universe_tab, hedge_tab, enhancement_tab, cash_tab, forecast_tab, trading_tab, notes_tab)
_HEDGE_BRIEF = ("yearly_cost", "tracking_error", "cash_weekly", "margin_calls")


def tearsheet(
    run: Run | str | Path,
    out: str | Path | None = None,
    language: str | None = None,
    *,
    title: str | None = None,
    names: Mapping[str, str] | None = None,
    audience: Audience = "desk",
    benchmark: str | None = None,
    description: str | None = None,
    store: str | Path | None = None,
) -> Report[Any]:
    """Write the report on a run.

    Parameters
    ----------
    run : Run or path
        A run, or its folder.
    out : path, optional
        The folder for `report.html` and `metrics.json`. Without one, nothing is saved.
    language : {"en", "zh"}, optional
        By default, the config's `report.language`.
    title : str, optional
        In place of the config's.
    names : dict, optional
        Other labels for strategies and models, by their names in the config.
    audience : {"desk", "investor"} or Investor
        An investor gets a fact sheet of two pages. An `Investor` adds fees and a logo.
    benchmark : str, optional
        Another of the run's strategies, or an index. By default, the config's `report.benchmark`
        for the desk, and the run's index for an investor.
    description : str, optional
        What the strategy does, in place of the sentence that is written from its settings.
    store : path, optional
        Where to find an index that the run does not have.

    Returns
    -------
    Report
        Its `findings` are the run's tables of figures. A fact sheet's are one table.

    Examples
    --------
    >>> report = tearsheet(result, "runs/sheet", audience="investor")
    >>> report.html.startswith("<!")
    True
    """
    run = run if isinstance(run, Run) else Run.load(run)
    config, description = run.config, checked_description(description)
    say = Words(language or config.report.language, config.spec.currency)
    investor, compared = investor_of(audience), run
    if investor or benchmark:
        if run.equity["date"].nunique() < 3:
            wanted = "An investor's page" if investor else "A benchmark"
            raise InputError(f"{wanted} needs a run that traded for three days or more.")
        chosen = _unlabelled(benchmark, config) if benchmark else market_benchmark(run, store)
        compared = against(run, chosen, store)
    labels = {old: say.name(new) for old, new in config.report.names.items()}
    labels |= plain_labels(compared, say) if investor else {}
    say = say.relabelled(labels).renaming(names, [*compared.config.strategies, *config.models])
    title, warnings = title or say.name(config.title), _warnings(compared, say)
    if investor:
        shown = map(str, (config.report.strategy, compared.config.report.benchmark))
        warnings += insolvency_warnings(run, say, *shown)
        return run_fact_sheet(compared, investor, title, description, warnings, say).save(out)
    found = findings(compared)
    report = _traded(found, description, say) if len(found.strategies) else _untraded(found, say)
    warnings += [*insolvency_warnings(run, say), *leak_warnings(found, say)]
    page = replace(report.page, title=title, warnings=warnings)
    return replace(report, page=page, run=run).save(out)


def run_verdict(found: Findings, say: Words) -> list[Answer]:
    """Whether it made money, whether the model helped, and its main risk."""
    model = universe_answer(found, say) or forecast_answer(found, say)
    if not len(found.strategies):
        too_early = answer("profit", "unknown", "no_return", ["first_day"], {}, say)
        return [too_early, model] if found.run.config.strategies else [model]
    track = track_of(found.run)
    return [
        run_profit_answer(found, track.lead, say),
        model,
        run_risk_answer(found, track, say),
    ]


def _unlabelled(name: str, config: Config) -> str:
    """A benchmark may be given as a page shows it, such as `CSI 300`."""
    labels = [pair for language in LANGUAGES for pair in catalogue(language)["labels"].items()]
    keys = {label.casefold(): key for key, label in (*labels, *config.report.names.items())}
    return name if name in config.strategies else keys.get(name.casefold(), name)


def _traded(found: Findings, description: str | None, say: Words) -> Report[Findings]:
    run, track = found.run, track_of(found.run)
    (first, last), lead = span_of(run), track.lead
    figures = found.strategies.loc[[*dict.fromkeys([*track.pair, *found.strategies.index])]]
    benchmark = track.benchmark or say("cash")
    years = year_table(found, say, columns_of(found.strategy_years, "total_return", say))
    years = say.block("return_years", years if len(figures) > 2 else None, half=True)
    returns, extra = returns_tab(
        track, figures, say, replace(years_block(track, say), half=bool(years)), years
    )
    forecasts = [
        replace(forecast_chart(found, say), half=True),
        errors_beside_returns(found, track, say),
    ]
    summary = [
        *summary_blocks(track, say),
        *(universe_summary(found, say) or forecasts),
        say.block("strategies", strategy_table(figures, BRIEF, say), benchmark=benchmark),
        hedge_table(found, say),
    ]
    capital = say.money(figures["starting_equity"][lead])
    is_paper = any(Message.given(k).code == "paper.evenings" for k in run.manifest.note_messages)
    page = Page(
        say,
        "",
        say(
            "paper_subtitle" if is_paper else "run_subtitle",
            first=first,
            last=last,
            capital=capital,
        ),
        run_verdict(found, say),
        [Block("", summary)],
        figures=run_figures(found, track, say),
        brief=[
            Block("", _brief_table(found, figures, say)),
            *universe_summary(found, say)[:1],
            _brief_notes(found, say),
        ],
        description=[*introduction(run, description, say), *shared_dates_note(track, say)],
        chart=say.block("growth", growth_chart(track, *_charted(found, track))),
        tabs=[returns, *(tab(found, say) for tab in _TABS)],
        roster={say.name(name): does for name, does in roster(run, say).items()},
        downloads=downloads(run, say),
    )
    return Report(found, page, found.as_dict() | extra, table=_key_table(found, figures))


def _untraded(found: Findings, say: Words) -> Report[Findings]:
    first, last = span_of(found.run)
    page = Page(
        say,
        "",
        say("forecast_subtitle", first=first, last=last, refit=say.term(found.run.config.refit)),
        run_verdict(found, say),
        [Block("", [*universe_summary(found, say), *ratio_blocks(found, say)])],
        figures=forecast_figures(found, *featured_forecast(found), say),
        brief=[*universe_summary(found, say), *ratio_blocks(found, say), _brief_notes(found, say)],
        chart=forecast_chart(found, say),
        tabs=[universe_tab(found, say), forecast_tab(found, say), notes_tab(found, say)],
    )
    columns = ["mse_ratio", "p_value", "mape", "hit_rate", "coverage80", "coverage95", "origins"]
    errors = found.spot_errors.set_index(["model", "horizon"])[columns].sort_index()
    return Report(found, page, found.as_dict(), table=errors)


def _charted(found: Findings, track: Track) -> list[str]:
    """The lead and its benchmark, and for a hedge, its holding without the hedge."""
    unhedged = unhedged_twin(found.run, track.lead) if found.purpose == "hedge" else None
    return [*dict.fromkeys(filter(None, [*track.pair, unhedged]))]


def _key_table(found: Findings, figures: pd.DataFrame) -> pd.DataFrame:
    table = figures[[*BRIEF[1:]]]
    return table.join(hedges_with_calls(found)[[*_HEDGE_BRIEF]]) if len(found.hedges) else table


def _brief_table(found: Findings, figures: pd.DataFrame, say: Words) -> TextTable:
    if found.purpose != "hedge":
        return strategy_table(figures, TERMINAL, say)
    table = _key_table(found, figures).join(figures[["years", "total_return"]])
    return strategy_table(table, ("strategy", "cagr", "sharpe", "max_drawdown", *_HEDGE_BRIEF), say)


def _brief_notes(found: Findings, say: Words) -> Block:
    counts = found.events.groupby("kind")["count"].sum()
    events = say.listed(say("counted", count=n, kind=say.term(str(k))) for k, n in counts.items())
    lines = [say("event_counts", events=events)] if events else []
    return Block("", [*lines, *say.worded(found.run.manifest.note_messages)])


def _warnings(run: Run, say: Words) -> list[str]:
    market = run.config.synthetic
    made_up = say("planted" if market and market.predictability else "synthetic")
    treated = (name for name, how in index_treatment(run).items() if how != "lacking")
    credited = {run.plans[name].instruments()[0] for name in treated}
    messages = without_price_warnings(run.manifest.warning_messages, credited)
    return [made_up] * run.manifest.synthetic + say.worded(messages)
