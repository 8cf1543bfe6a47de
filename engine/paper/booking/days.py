"""Takes new and corrected rows into the journal, then forecasts and books the days they touch."""

import datetime as dt
from dataclasses import dataclass, replace
from pathlib import Path

from ....data import Market
from ....data.exchange.calendar import to_day
from ....data.market.market import UNIVERSE
from ....wording import Message
from ...cache import hash_of, open_cache
from ...code.versions import version_of
from ...forecasting.forecast_table import ModelTables
from ...forecasting.walk_forward import Progress, model_version
from ...inputs.notes import data_notes, data_warnings
from ...runner import forecast_tables
from ...setup.experiment import Experiment
from ..account import PaperAccount
from ..journal.corrections import Corrections, record_corrections
from ..journal.market import drop_unused_series, first_seen, record_market, record_series
from ..journal.members import first_panel_change
from ..journal.notices import record_step
from ..journal.settings import record_place
from .forecasts import record_forecasts
from .models import advance_models
from .scores import record_scores
from .strategies import book_days


@dataclass(frozen=True)
class Booked:
    market: Market
    first: dt.date
    """The first day that was booked, or booked again. After the last, if none was."""
    notices: list[Message]


def book(
    paper: PaperAccount,
    fresh: Market,
    corrected: Corrections,
    cache: str | Path | None,
    jobs: int | None,
    progress: Progress,
) -> Booked:
    """Through the last day of `fresh`, or the last that is booked."""
    journal, experiment, seen = paper.journal, paper.experiment, paper.seen
    new_from = seen.today + 1 if seen else fresh.days[0]
    has_moved = record_place(journal, paper.settings)
    if seen:
        seen = drop_unused_series(journal, experiment, seen)
        record_corrections(journal, seen, corrected)
    if fresh.today >= new_from:
        record_market(journal, fresh, seen)
    market = first_seen(journal)
    assert market is not None
    market = replace(market, lazy=fresh.lazy and fresh.lazy.on(market.days))
    since = {source: part.dates[0] for source, part in corrected.items()}
    if seen and (changed := first_panel_change(seen, market, since)) is not None:
        since[UNIVERSE] = changed
    with open_cache(cache) as results:
        model_states = advance_models(journal, experiment, market, results, jobs, progress, since)
    tables = forecast_tables(experiment, market, model_states)
    forecasts, notices = record_forecasts(journal, tables, market.today, new_from)
    scores, moved = record_scores(journal, tables.scores, market.today, new_from)
    again = [day for part in corrected.values() for day in part.dates if day >= to_day(paper.start)]
    first = min([new_from, *again]).astype(dt.date)
    departures, diagnostics = book_days(
        paper, market, ModelTables(forecasts, tables.details, [], scores), first
    )
    notices += [*moved, *departures]
    # What a user's strategy read without naming it is on record from now on.
    record_series(journal, market.lazy.taken if market.lazy else {})

    # A model's paths and a strategy's kind are part of the version.
    code, last = _code_version(experiment), journal.last("steps")
    changes = journal.rows("changes", "entry > :since", since=last.get("entry", 0))
    is_reset = has_moved or any(row.key.endswith((".kind", ".path", ".model")) for row in changes)
    if last.get("code", code) != code and not is_reset:
        notices.insert(0, Message.of("paper.code_changed", day=market.today))
    # The journal keeps no word of how its rows were read.
    booked_market = replace(fresh, days=market.days, series=market.series)
    notices += data_warnings(experiment, booked_market)
    record_step(
        journal, code, [*data_notes(experiment, booked_market), *tables.notes, *diagnostics]
    )
    return Booked(market, first, notices)


def _code_version(experiment: Experiment) -> str:
    return hash_of(
        version_of([spec.plan for spec in experiment.strategies.values()]),
        [model_version(model) for model in experiment.models.values()],
    )
