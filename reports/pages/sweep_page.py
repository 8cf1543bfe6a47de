"""The page of a sweep."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...data.table_formats import as_json
from ...engine import ForecastSweep, Sweep
from ..rendering.page import Answer, Block, Page, Report
from ..rendering.words import Words
from ..statistics.sweep_summary import (
    HINDSIGHT,
    PASSIVE,
    WALKED,
    SweepFindings,
    Walk,
    is_ranked_by_cost,
    sweep_findings,
)
from .forecast_sweep_page import forecast_sweep_report
from .hedge_sweep_blocks import cost_parts
from .return_blocks import PERFORMANCE, growth_blocks
from .sweep_blocks import (
    IN_BRIEF,
    LISTED,
    best_answer,
    best_settings,
    exact_board,
    heat_maps,
    leaderboard_blocks,
    leaderboard_file,
    overfitting_answer,
    shown_board,
    varied_in,
)
from .verdicts import LEVEL, strategy_answer

_HEDGE = ("yearly_cost", "tracking_error")
_LAST = ("cagr", "max_drawdown", "fills", "refused")


def sweep_report(
    sweep: Sweep | ForecastSweep, out: str | Path | None = None, language: str | None = None
) -> Report[Any]:
    """`out` gets `report.html`, `metrics.json` and `leaderboard.csv`."""
    say = Words(language or sweep.config.report.language)
    if isinstance(sweep, ForecastSweep):
        return forecast_sweep_report(sweep, say).save(out)
    return _strategy_report(sweep, say).save(out)


def _strategy_report(sweep: Sweep, say: Words) -> Report[SweepFindings]:
    config = sweep.config
    found, lead = sweep_findings(sweep), str(config.report.strategy)
    passive = config.report.passive or say("cash")
    labels = {key: key.removeprefix(f"strategies.{lead}.") for key in config.sweep}
    board, exact = shown_board(found.leaderboard, labels), exact_board(found.leaderboard, labels)
    varied, csv = varied_in(board, labels), leaderboard_file(exact)
    if is_ranked_by_cost(sweep):
        key, leading, others = "cost_leaderboard", (*_HEDGE, "spa_p"), ("alpha",)
        answers, sections = cost_parts(found, board, varied, say)
    else:
        key, others = "leaderboard", ("deflated_sharpe", "alpha", "sharpe")
        leading = ("edge", "spa_p", *(_HEDGE if sweep.hedge else ()))
        answers, sections = _edge_parts(found, board, varied, passive, say)
    ranking = say.table(board.head(LISTED), "trial", *labels, *leading, *others, *_LAST, **labels)
    brief = say.table(board.head(IN_BRIEF), "trial", *varied, *leading, "cagr", **varied)
    first, last = sweep.strategy.equity.index[[0, -1]]
    notes = say.block("notes", say.worded(sweep.note_messages))
    page = Page(
        say,
        say.name(config.title),
        say("sweep_subtitle", count=len(board), lead=lead, first=first, last=last),
        answers,
        [
            say.block(key, leaderboard_blocks(ranking, csv, say), benchmark=passive),
            *sections,
            notes,
        ],
        _warnings(sweep, say),
        brief=[say.block("best_trials", brief), notes],
    )
    return Report(found, page, _metrics(found, exact), [csv])


def _edge_parts(
    found: SweepFindings, board: pd.DataFrame, keys: dict[str, str], passive: str, say: Words
) -> tuple[list[Answer], list[Block]]:
    walk = _named(found.walk, {PASSIVE: passive}, say) if isinstance(found.walk, Walk) else None
    answers = [
        _luck(board, keys, passive, say),
        overfitting_answer(found.overfitting, board["edge"].iloc[0] > 0, say),
        _walked(walk, say),
    ]
    return answers, [
        say.block("maps", heat_maps(board, "edge", keys, say), benchmark=passive),
        say.block("walk", _walk_blocks(walk, board, keys, say) if walk else None),
    ]


def _warnings(sweep: Sweep, say: Words) -> list[str]:
    lowest = sweep.strategy.equity.min()
    ruin = say(
        "trials_insolvent", count=(lowest <= 0).sum(), trial=lowest.idxmin(), amount=-lowest.min()
    )
    told = say.worded(sweep.warning_messages)
    return [say("synthetic")] * sweep.synthetic + told + [ruin] * bool(lowest.min() <= 0)


def _luck(board: pd.DataFrame, keys: dict[str, str], passive: str, say: Words) -> Answer:
    best, question = board.iloc[0], say("best_question", count=len(board))
    if np.isnan(best["edge"]):
        return Answer(question, "unknown", say("luck_unknown"), [say("best_unknown")])
    values = {"trial": board.index[0], "settings": best_settings(board, keys, say)}
    line = say(
        "best_trial", **values, **say.figures(best, "edge", "cagr", "alpha"), benchmark=passive
    )
    if "yearly_cost" in best:
        line += say("run_hedged", **say.figures(best, *_HEDGE))
    if best["edge"] <= 0:
        edges = say.span("edge", board["edge"].min(), best["edge"])
        because = say("no_edge_because", edges=edges, benchmark=passive)
        return Answer(question, "worse", say("no_edge"), [line, because])
    return best_answer(board, keys, line, say)


def _walked(walk: Walk | None, say: Words) -> Answer:
    question = say("walk_question")
    if walk is None:
        return Answer(question, "unknown", say("luck_unknown"), [say("walk_unknown")])
    answer = strategy_answer(walk.figures, walk.track.lead, walk.track.benchmark, say)
    since = say("walk_since", first=walk.choices.index[0])
    return replace(answer, question=question, lines=[since, *answer.lines])


def _named(walk: Walk, names: dict[str, str], say: Words) -> Walk:
    """With its series under the names that the page uses."""
    ours = {name: say.term(name) for name in (WALKED, HINDSIGHT)}
    names = {key: name for key, name in names.items() if name not in ours.values()} | ours
    track = walk.track
    track = replace(
        track,
        returns=track.returns.rename(columns=names),
        excess=track.excess.rename(columns=names),
        lead=names[WALKED],
        benchmark=track.benchmark and names.get(PASSIVE, PASSIVE),
    )
    return Walk(walk.choices, track, walk.figures.rename(index=names))


def _walk_blocks(walk: Walk, board: pd.DataFrame, keys: dict[str, str], say: Words) -> list[Block]:
    choices = walk.choices.to_frame().join(board, on="trial")
    table = say.table(choices, "date", "trial", *keys, **keys)
    return [
        growth_blocks(walk.track.returns, walk.track.benchmark, say)[0],
        Block("", say.table(walk.figures, *PERFORMANCE)),
        say.block("choices", table, folded=True),
    ]


def _metrics(found: SweepFindings, board: pd.DataFrame) -> dict[str, Any]:
    sweep, walk = found.sweep, found.walk
    headline = {
        "luck_p_value": found.luck,
        "luck_hurdle": found.expected_max_sharpe,
        "deflated_sharpe": board["deflated_sharpe"].iloc[0],
        "overfitting_probability": found.overfitting,
    }
    return {
        "synthetic": sweep.synthetic,
        "strategy": sweep.config.report.strategy,
        "benchmark": sweep.config.report.passive,
        "sessions_a_year": sweep.sessions_a_year,
        "trials": len(board),
        "ranked_by": "yearly_cost" if is_ranked_by_cost(sweep) else "edge",
        "best_is_beyond_luck": bool(found.luck < LEVEL),
        **as_json(pd.DataFrame([headline]))[0],
        "walk_forward": walk
        and {
            **(
                {"strategies": as_json(walk.figures, "index")}
                if isinstance(walk, Walk)
                else as_json(pd.DataFrame([walk.saving.named("cost_saved")]))[0]
            ),
            "choices": {f"{day:%Y-%m-%d}": trial for day, trial in walk.choices.to_dict().items()},
        },
        "leaderboard": as_json(board),
        "notes": sweep.notes,
    }
