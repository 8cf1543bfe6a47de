"""The page of a sweep. What differs by objective is in `sweep_objectives`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...data.table_formats import TextTable, as_csv, as_json
from ...engine.sweeps.results import ForecastSweep, RankingSweep, Sweep
from ..rendering.folders import LEADERBOARD
from ..rendering.page import Block, Download, Page, Report
from ..rendering.words import Words
from ..statistics.inference import LEVEL
from ..statistics.sweep_summary import SweepFindings, sweep_findings
from .sweep_blocks import Board, json_figures
from .sweep_objectives import PARTS

_LISTED, _LEADERS, _IN_BRIEF = 500, 10, 5


def sweep_report(
    sweep: Sweep | ForecastSweep | RankingSweep,
    out: str | Path | None = None,
    language: str | None = None,
) -> Report[SweepFindings]:
    """Rank a sweep's trials, and test whether the best of them is more than luck.

    Parameters
    ----------
    sweep
        What `sweep` returned.
    out
        A folder for `report.html`, `metrics.json` and `leaderboard.csv`.
    language
        "en" or "zh". By default, the config's.

    Examples
    --------
    >>> grid = {"strategies.hedge.share": [0.5, 0.75, 1]}
    >>> swept = sweep(Config(**dict(config) | {"sweep": grid}), "store", jobs=1)
    >>> len(sweep_report(swept).findings.leaderboard)
    3
    """
    config, found = sweep.config, sweep_findings(sweep)
    say = Words(language or config.report.language, config.spec.currency)
    if isinstance(sweep, Sweep):
        prefix, subject = f"strategies.{config.report.strategy}.", _strategy_metrics(sweep, found)
    else:
        prefix, subject = f"models.{sweep.model}.", {"model": sweep.model}
    labels = {k: k.removeprefix(prefix).removeprefix("regressor_settings.") for k in config.sweep}
    shown, exact = (
        found.leaderboard.assign(**{key: found.leaderboard[key].map(text) for key in labels})
        for text in (_shown, _named_class)
    )
    varied = {key: label for key, label in labels.items() if shown[key].nunique() > 1}
    parts = PARTS[found.objective](found, Board(shown, varied, say))

    def ranking(count: int, keys: dict[str, str], figures: tuple[str, ...]) -> TextTable:
        rows = shown.head(count)
        texts = {k: [say.figure(found.objective, v) for v in rows[k]] for k in parts.headings}
        table = say.table(rows.assign(**texts), "trial", *keys, *figures, **keys, **parts.headings)
        return replace(table, numeric=[not 0 < at <= len(keys) for at in range(len(table.numeric))])

    table, exact = ranking(_LISTED, labels, parts.columns), exact.reset_index()
    csv, others = Download(LEADERBOARD, as_csv(exact)), table.rows[_LEADERS:]
    leaderboard = [
        Block("", replace(table, rows=table.rows[:_LEADERS])),
        say.block("other_trials", replace(table, rows=others), folded=True, count=len(others)),
    ]
    notes = say.block("notes", say.worded(sweep.note_messages))
    benchmark = config.report.passive or say("cash")
    page = Page(
        say,
        say.name(config.title),
        parts.subtitle,
        parts.answers,
        [say.block(parts.title, leaderboard, benchmark=benchmark), *parts.sections, notes],
        [say("synthetic")] * sweep.synthetic
        + say.worded(sweep.warning_messages)
        + _ruin(sweep, say),
        brief=[say.block("best_trials", ranking(_IN_BRIEF, varied, parts.brief)), notes],
        downloads=[csv],
    )
    choices = found.walk.choices.to_dict() if found.walk else {}
    metrics = {
        "synthetic": sweep.synthetic,
        "trials": len(exact),
        "ranked_by": found.objective,
        "best_is_beyond_luck": bool(found.luck < LEVEL),
        **json_figures(luck_p_value=found.luck, overfitting_probability=found.overfitting),
        **subject,
        "walk_forward": found.walk
        and {**parts.walk, "choices": {f"{day:%Y-%m-%d}": trial for day, trial in choices.items()}},
        "leaderboard": as_json(exact),
        "notes": sweep.notes,
    }
    return Report(found, page, metrics, [csv], table=found.leaderboard).save(out)


def _strategy_metrics(sweep: Sweep, found: SweepFindings) -> dict[str, Any]:
    deflated = found.leaderboard["deflated_sharpe"].iloc[0]
    return {
        "strategy": sweep.config.report.strategy,
        "benchmark": sweep.config.report.passive,
        "sessions_a_year": sweep.sessions_a_year,
        **json_figures(luck_hurdle=found.expected_max_sharpe, deflated_sharpe=deflated),
    }


def _ruin(sweep: object, say: Words) -> list[str]:
    if not isinstance(sweep, Sweep) or (lowest := sweep.strategy.equity.min()).min() > 0:
        return []
    count = (lowest <= 0).sum()
    return [say("trials_insolvent", count=count, trial=lowest.idxmin(), amount=-lowest.min())]


def _shown(value: object) -> str:
    if isinstance(value, float):
        return np.format_float_positional(value, 6, fractional=False, trim="-")
    return str(_named_class(value))


def _named_class(value: object) -> object:
    """A class as its name, and an estimator as its `repr`."""
    if isinstance(value, type):
        return value.__name__
    return repr(value) if hasattr(value, "fit") else value
