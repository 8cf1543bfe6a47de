"""The page of a sweep that ranks forecasts by their errors."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...data.table_formats import TextTable, as_json
from ...engine import ForecastSweep
from ..rendering import charts
from ..rendering.page import Answer, Block, Page, Report
from ..rendering.words import Words
from ..statistics.forecast_sweep_summary import (
    ForecastSweepFindings,
    ForecastWalk,
    forecast_sweep_findings,
)
from ..statistics.sweep_summary import HINDSIGHT, WALKED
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
from .verdicts import LEVEL, p_text

_SUSPICIOUS_RATIO = 0.9


def forecast_sweep_report(sweep: ForecastSweep, say: Words) -> Report[ForecastSweepFindings]:
    config, found = sweep.config, forecast_sweep_findings(sweep)
    labels = {key: key.removeprefix(f"models.{sweep.model}.") for key in config.sweep}
    labels = {key: label.removeprefix("regressor_settings.") for key, label in labels.items()}
    board, exact = shown_board(found.leaderboard, labels), exact_board(found.leaderboard, labels)
    varied, csv = varied_in(board, labels), leaderboard_file(exact)
    origins = sweep.spot.trials.index.unique("origin")
    span = {"first": origins.min(), "last": origins.max(), "origins": len(origins)}
    maps = heat_maps(board.assign(saved=100 * (1 - board["mse_ratio"])), "saved", varied, say)
    ranking = _ranking(found, board.head(LISTED), labels, say)
    notes = say.block("notes", say.worded(sweep.note_messages))
    page = Page(
        say,
        say.name(config.title),
        say("errors_subtitle", count=len(board), model=sweep.model, spot=config.spot, **span),
        [
            _luck(board, varied, say),
            overfitting_answer(found.overfitting, board["mse_ratio"].iloc[0] < 1, say),
            _walked(found.walk, say),
        ],
        [
            say.block("error_leaderboard", leaderboard_blocks(ranking, csv, say)),
            say.block("error_maps", maps),
            say.block("error_walk", found.walk and _walk_blocks(found.walk, board, varied, say)),
            notes,
        ],
        [*([say("synthetic")] if sweep.synthetic else []), *say.worded(sweep.warning_messages)],
        brief=[say.block("best_trials", _ranking(found, board.head(IN_BRIEF), varied, say)), notes],
    )
    return Report(found, page, _metrics(found, exact), [csv])


def _ranking(
    found: ForecastSweepFindings, board: pd.DataFrame, keys: dict[str, str], say: Words
) -> TextTable:
    each = {f"mse_ratio_{h}": say("at_horizon", horizon=h) for h in found.horizons}
    each = each if len(each) > 1 else {}
    board = board.assign(
        **{k: [say.figure("mse_ratio", ratio) for ratio in board[k]] for k in each}
    )
    figures = ("mse_ratio", "p_value", "spa_p", *each, *board.columns.intersection(["basis_ratio"]))
    table = say.table(board, "trial", *keys, *figures, **keys, **each)
    return replace(table, numeric=[True, *[False] * len(keys), *[True] * len(figures)])


def _luck(board: pd.DataFrame, keys: dict[str, str], say: Words) -> Answer:
    ratio, question = board["mse_ratio"].iloc[0], say("best_question", count=len(board))
    values = {"trial": board.index[0], "settings": best_settings(board, keys, say)}
    best = say("least_error", **values, ratio=say.figure("mse_ratio", ratio))
    if not ratio < 1:
        return Answer(question, "worse", say("none_beat"), [best, say("none_beat_because")])
    answer = best_answer(board, keys, best, say)
    suspicion = [say("errors_suspicious")] * bool(ratio < _SUSPICIOUS_RATIO)
    return replace(answer, lines=[*answer.lines, *suspicion])


def _walked(walk: ForecastWalk | None, say: Words) -> Answer:
    question = say("error_walk_question")
    if walk is None:
        return Answer(question, "unknown", say("luck_unknown"), [say("walk_unknown")])
    ratios = {name: say.figure("mse_ratio", ratio) for name, ratio in _walk_ratios(walk).items()}
    lines = [say("error_walk", first=walk.choices.index[0], **ratios)]
    if np.isnan(walk.p_value):
        outcome = "unknown" if walk.gains[WALKED].any() else "unproven"
    else:
        lines.append(say("error_walk_doubt", p=p_text(walk.p_value)))
        is_ahead = walk.gains[WALKED].mean() > 0
        outcome = "unproven" if walk.p_value >= LEVEL else "better" if is_ahead else "worse"
    return Answer(question, outcome, say(f"forecast_{outcome}"), lines)


def _walk_ratios(walk: ForecastWalk) -> dict[str, float]:
    ratios = 1 - walk.gains.mean()
    return {"mse_ratio": float(ratios[WALKED]), "hindsight_ratio": float(ratios[HINDSIGHT])}


def _walk_blocks(
    walk: ForecastWalk, board: pd.DataFrame, keys: dict[str, str], say: Words
) -> list[Block]:
    saved = (walk.gains.cumsum() / len(walk.gains)).rename(columns=say.term)
    choices = walk.choices.to_frame().join(board, on="trial")
    return [
        say.block("error_saved", charts.lines(saved, ".2%")),
        say.block("choices", say.table(choices, "date", "trial", *keys, **keys), folded=True),
    ]


def _metrics(found: ForecastSweepFindings, exact: pd.DataFrame) -> dict[str, Any]:
    sweep, walk = found.sweep, found.walk
    headline = {"luck_p_value": found.luck, "overfitting_probability": found.overfitting}
    return {
        "synthetic": sweep.synthetic,
        "model": sweep.model,
        "trials": len(exact),
        "best_is_beyond_luck": bool(found.luck < LEVEL),
        **as_json(pd.DataFrame([headline]))[0],
        "walk_forward": walk
        and {
            **as_json(pd.DataFrame([{**_walk_ratios(walk), "p_value": walk.p_value}]))[0],
            "choices": {f"{day:%Y-%m-%d}": trial for day, trial in walk.choices.to_dict().items()},
        },
        "leaderboard": as_json(exact),
        "notes": sweep.notes,
    }
